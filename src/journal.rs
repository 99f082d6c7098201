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
    /// Ticks in rising order, each with the item that it touched.
    entries: Vec<(u64, usize)>,
    /// Each item's last tick. An entry with an older one is stale.
    last_touched: Vec<u64>,
}

impl Default for Journal {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let now = Version { journal: NEXT.fetch_add(1, Ordering::Relaxed), tick: 0 };
        Self { now, entries: Vec::new(), last_touched: Vec::new() }
    }
}

impl Clone for Journal {
    /// A clone may diverge, so the original's versions are foreign to it.
    fn clone(&self) -> Self {
        let now = Version { tick: self.now.tick, ..Self::default().now };
        Self { now, entries: self.entries.clone(), last_touched: self.last_touched.clone() }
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
    pub fn touch(&mut self, item: usize) {
        self.now.tick += 1;
        if item >= self.last_touched.len() {
            self.last_touched.resize(item + 1, 0);
        }
        self.last_touched[item] = self.now.tick;
        match self.entries.last_mut() {
            Some((tick, last)) if *last == item => *tick = self.now.tick,
            _ => self.append(item),
        }
    }

    fn append(&mut self, item: usize) {
        if self.entries.len() > 2 * self.last_touched.len() {
            self.entries.retain(|&(tick, item)| self.last_touched[item] == tick);
        }
        self.entries.push((self.now.tick, item));
    }

    #[inline]
    pub fn touched_since(&self, item: usize, since: u64) -> bool {
        self.last_touched.get(item).is_some_and(|&tick| tick > since)
    }

    /// The items touched after `version`, each once; for another journal's version, all of them.
    pub fn since(&self, version: Version) -> impl Iterator<Item = usize> {
        let seen = if self.owns(version) { version.tick } else { 0 };
        let unseen = self.entries.iter().rev().take_while(|&&(tick, _)| tick > seen).count();
        self.entries[self.entries.len() - unseen..]
            .iter()
            .filter(|&&(tick, item)| self.last_touched[item] == tick)
            .map(|&(_, item)| item)
    }
}
