//! Holding any parser's partial values to the promises.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::gate::named;
use crate::json::{Parser, Printable, check_prefix, clip, push_pointer_key};

named! {
    /// A promise that a [`Checker`] can see broken.
    Promise {
        /// Each value is a prefix of the next.
        NothingIsTakenBack = "nothing is taken back",
        /// A value does not change once a later one has begun.
        OneValueGrowsAtATime = "one value grows at a time",
        /// All that the text so far makes certain is shown.
        EverythingCertainIsShown = "everything certain is shown",
        /// The final value is the text's own, and there is none if the text is no JSON.
        FinishingNeverRepairs = "finishing never repairs",
    }
}

/// Which promise broke, at which delta and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{promise}\" broke at delta {delta}, at \"{}\": {}", Printable(.pointer), Printable(.detail))]
pub struct BrokenPromise {
    promise: Promise,
    delta: usize,
    pointer: String,
    detail: String,
}

impl BrokenPromise {
    /// The promise.
    pub fn promise(&self) -> Promise {
        self.promise
    }

    /// The delta's index, from 0. For the final value, the number of deltas.
    pub fn delta(&self) -> usize {
        self.delta
    }

    /// The JSON Pointer of the value.
    pub fn pointer(&self) -> &str {
        &self.pointer
    }
}

/// Checks the values that any parser or UI reducer shows, one delta at a time. Each costs its size.
///
/// ```
/// use jsofar::testing::{Checker, Promise};
/// use serde_json::json;
///
/// let mut checker = Checker::new();
/// checker.see(r#"{"n": 1"#, Some(&json!({"n": 1})))?;
/// let broken = checker.see("2", Some(&json!({"n": 12}))).unwrap_err();
/// assert_eq!((broken.promise(), broken.delta(), broken.pointer()), (Promise::NothingIsTakenBack, 1, "/n"));
/// # Ok::<(), jsofar::testing::BrokenPromise>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Checker {
    text: Vec<u8>,
    deltas: usize,
    shown: Option<Value>,
    /// For each object that has changed, the keys whose values may still grow.
    growing: HashMap<String, Vec<String>>,
    reference: Option<Parser>,
}

impl Checker {
    /// A checker that lets a parser show a value late.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also demands that everything certain is shown at once.
    #[must_use]
    pub fn with_everything_certain(self, demands: bool) -> Self {
        Self { reference: demands.then(Parser::new), ..self }
    }

    /// Takes a delta, and what was shown after it; `None` if nothing was.
    ///
    /// # Errors
    ///
    /// If that breaks a promise.
    pub fn see(&mut self, delta: impl AsRef<[u8]>, shown: Option<&Value>) -> Result<(), BrokenPromise> {
        self.text.extend(delta.as_ref());
        let certain = self.reference.as_mut().and_then(|reference| {
            // After an error, the last good value is still certain.
            let _ = reference.push_bytes(delta.as_ref());
            Some(reference.value()?.to_value())
        });
        let outcome = self.follow(shown).and_then(|()| {
            self.demand_prefix(Promise::EverythingCertainIsShown, certain.as_ref(), shown, "was shown as")
        });
        (self.shown, self.deltas) = (shown.cloned(), self.deltas + 1);
        outcome
    }

    /// Takes the final value; `None` if the parser refused the text.
    ///
    /// # Errors
    ///
    /// If that takes something back, or is not what serde_json makes of the text.
    pub fn finish(mut self, last: Option<&Value>) -> Result<(), BrokenPromise> {
        let truth: Option<Value> = serde_json::from_slice(&self.text).ok();
        self.demand_prefix(Promise::FinishingNeverRepairs, truth.as_ref(), last, "was finished as")?;
        self.demand_prefix(Promise::FinishingNeverRepairs, last, truth.as_ref(), "was made of")?;
        last.map_or(Ok(()), |last| self.follow(Some(last)))
    }

    fn follow(&mut self, now: Option<&Value>) -> Result<(), BrokenPromise> {
        let before = self.shown.take();
        self.demand_prefix(Promise::NothingIsTakenBack, before.as_ref(), now, "became")?;
        let mut pointer = String::new();
        let mut changed = before.as_ref().zip(now);
        while let Some(pair) = changed {
            changed = match pair {
                (Value::Array(before), Value::Array(now)) if !before.is_empty() => {
                    pointer += &format!("/{}", before.len() - 1);
                    before.last().zip(now.get(before.len() - 1))
                }
                (Value::Object(before), Value::Object(now)) => {
                    self.grown_member(before, now, &mut pointer)?
                }
                _ => None,
            };
        }
        Ok(())
    }

    /// Moves the pointer to the one member that has changed, if any has.
    fn grown_member<'v>(
        &mut self,
        before: &'v Map<String, Value>,
        now: &'v Map<String, Value>,
        pointer: &mut String,
    ) -> Result<Option<(&'v Value, &'v Value)>, BrokenPromise> {
        let grown: Vec<&String> = before.keys().filter(|&key| now.get(key) != before.get(key)).collect();
        let has_ended = |key: &&&String| self.growing.get(pointer).is_some_and(|keys| !keys.contains(key));
        if let Some(key) = grown.iter().find(has_ended).or(grown.get(1)) {
            push_pointer_key(pointer, key);
            let detail = "it grew together with another member, or after a later one had begun".to_owned();
            return Err(self.broken(Promise::OneValueGrowsAtATime, pointer, detail));
        }
        let added: Vec<String> = now.keys().filter(|&key| !before.contains_key(key)).cloned().collect();
        let growing = if added.is_empty() { grown.iter().copied().cloned().collect() } else { added };
        if !growing.is_empty() {
            self.growing.insert(pointer.clone(), growing);
        }
        Ok(grown.first().and_then(|&key| {
            push_pointer_key(pointer, key);
            before.get(key).zip(now.get(key))
        }))
    }

    fn demand_prefix(
        &self,
        promise: Promise,
        part: Option<&Value>,
        whole: Option<&Value>,
        verb: &str,
    ) -> Result<(), BrokenPromise> {
        let pointer = match (part, whole) {
            (Some(part), Some(whole)) => {
                check_prefix(part, whole).err().map(|fault| fault.pointer().to_owned())
            }
            (part, _) => part.map(|_| String::new()),
        };
        let Some(pointer) = pointer else { return Ok(()) };
        let [part, whole] = [part, whole].map(|root| match root.and_then(|root| root.pointer(&pointer)) {
            Some(value) => clip(&value.to_string(), 80).into_owned(),
            None => "nothing".to_owned(),
        });
        Err(self.broken(promise, &pointer, format!("{part} {verb} {whole}")))
    }

    fn broken(&self, promise: Promise, pointer: &str, detail: String) -> BrokenPromise {
        BrokenPromise { promise, delta: self.deltas, pointer: pointer.to_owned(), detail }
    }
}
