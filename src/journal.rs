//! Which of many items changed since a version, at the cost of those that did.

use std::sync::atomic::{AtomicU64, Ordering};

/// A moment in one journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    journal: u64,
    tick: u64,
}

#[derive(Debug)]
pub(crate) struct Journal {
    now: Version,
    /// The item that was touched last, and so at the present tick.
    latest: Option<usize>,
    /// The others: ticks in rising order, each with the item that it touched.
    entries: Vec<(u64, usize)>,
    /// The tick of each item's last entry. An entry with an older one is stale.
    last_entered: Vec<u64>,
}

impl Default for Journal {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let now = Version { journal: NEXT.fetch_add(1, Ordering::Relaxed), tick: 0 };
        Self { now, latest: None, entries: Vec::new(), last_entered: Vec::new() }
    }
}

impl Clone for Journal {
    /// A clone may diverge, so the original's versions are foreign to it.
    fn clone(&self) -> Self {
        let now = Version { tick: self.now.tick, ..Self::default().now };
        Self {
            now,
            latest: self.latest,
            entries: self.entries.clone(),
            last_entered: self.last_entered.clone(),
        }
    }
}

impl Journal {
    #[inline]
    pub fn now(&self) -> Version {
        self.now
    }

    /// The present, for this journal's own use. Copying a whole version just after a touch stalls the CPU.
    #[inline]
    pub fn tick(&self) -> u64 {
        self.now.tick
    }

    #[inline]
    pub fn at(&self, tick: u64) -> Version {
        Version { tick, ..self.now }
    }

    #[inline]
    pub fn owns(&self, version: Version) -> bool {
        version.journal == self.now.journal
    }

    #[inline]
    pub fn latest(&self) -> Option<usize> {
        self.latest
    }

    #[inline]
    pub fn touch(&mut self, item: usize) {
        if let Some(earlier) = self.latest.replace(item).filter(|&earlier| earlier != item) {
            self.enter(earlier);
        }
        self.now.tick += 1;
    }

    /// Touches the [`latest`](Self::latest) item again, with no branch on whether to.
    #[inline(always)]
    pub fn touch_latest_if(&mut self, has_changed: bool) {
        self.now.tick += u64::from(has_changed);
    }

    fn enter(&mut self, item: usize) {
        if item >= self.last_entered.len() {
            self.last_entered.resize(item + 1, 0);
        }
        self.last_entered[item] = self.now.tick;
        if self.entries.len() > 2 * self.last_entered.len() {
            self.entries.retain(|&(tick, item)| self.last_entered[item] == tick);
        }
        self.entries.push((self.now.tick, item));
    }

    #[inline]
    pub fn touched_since(&self, item: usize, since: u64) -> bool {
        let tick = if self.latest == Some(item) { Some(&self.now.tick) } else { self.last_entered.get(item) };
        tick.is_some_and(|&tick| tick > since)
    }

    /// The items touched after `version`, each once; for another journal's version, all of them.
    #[inline]
    pub fn since(&self, version: Version) -> impl Iterator<Item = usize> {
        let seen = if self.owns(version) { version.tick } else { 0 };
        let unseen = self.entries.iter().rev().take_while(|&&(tick, _)| tick > seen).count();
        let mut entries = self.entries[self.entries.len() - unseen..].iter();
        let mut latest = self.latest.filter(|_| self.now.tick > seen);
        let is_current =
            |&&(tick, item): &&(u64, usize)| self.last_entered[item] == tick && self.latest != Some(item);
        std::iter::from_fn(move || entries.find(is_current).map(|&(_, item)| item).or_else(|| latest.take()))
    }
}
