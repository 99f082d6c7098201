//! Putting decoded events together into a turn. The rules here hold for every dialect.

mod calls;
mod doubts;
mod ending;
mod joining;
mod piece;
mod prose;
mod reason;
mod release;

pub(super) use calls::{CallRef, Needs, Progress};
pub(super) use piece::Piece;
pub(super) use reason::Reason;

use super::turn::{Step, StepKind, Turn};
use crate::gate::{Code, Issue};
use crate::options::Options;
use crate::predict::Predictor;
use calls::Draft;
use ending::Ending;
use prose::Prose;

/// What a step or a dialect's table entry costs beside its text, so that tiny ones are bounded too.
const ENTRY_BYTES: usize = 128;

#[derive(Debug)]
pub(super) struct Assembler {
    pub turn: Turn,
    pub predictor: Predictor,
    pub options: Options,
    pub strict: bool,
    pub expected_calls: Option<usize>,
    /// The limit that ended the reading.
    pub exceeded: Option<Issue>,
    /// Stands in for a response id that never comes.
    pub fingerprint: u64,
    /// Counts all that doing again would change: text kept, and finish reasons.
    pub effects: u64,
    drafts: Vec<Draft>,
    client_calls: usize,
    prose: Prose,
    ending: Ending,
    retained: usize,
}

impl Assembler {
    pub fn new(options: Options) -> Self {
        // The turn's limit covers the calls, and ends the whole turn rather than one of them.
        let predictor = Predictor::with_options(options.max_turn_bytes(usize::MAX));
        Self {
            turn: Turn::new(),
            predictor,
            options,
            strict: false,
            expected_calls: None,
            exceeded: None,
            fingerprint: 0,
            effects: 0,
            drafts: Vec::new(),
            client_calls: 0,
            prose: Prose::default(),
            ending: Ending::default(),
            retained: 0,
        }
    }

    pub fn needs_id(&self) -> bool {
        self.turn.id.is_none()
    }

    pub fn set_id(&mut self, id: Option<impl Into<String>>) {
        if self.needs_id() {
            self.turn.id = id.map(Into::into);
        }
    }

    /// Providers send running totals, which are not to be added up.
    pub fn set_usage(&mut self, input: Option<u64>, output: Option<u64>) {
        if input.or(output).is_some() {
            let usage = self.turn.usage.get_or_insert_default();
            // A later count may leave the cached tokens out.
            usage.input_tokens = usage.input_tokens.max(input.unwrap_or(0));
            usage.output_tokens = output.filter(|&count| count > 0).unwrap_or(usage.output_tokens);
        }
    }

    /// Keeps a client-run item that is no function call, or its later and fuller form.
    pub fn keep_unsupported(&mut self, step: Option<usize>, kind: &str, raw: &str) -> usize {
        let step = step.unwrap_or_else(|| {
            let detail = format!(
                "the client is to run a \"{}\" item, which is no function call",
                crate::json::clip(kind, 80)
            );
            self.report_warning(Issue::new(Code::UnsupportedCall, detail));
            self.add_step(StepKind::Unsupported)
        });
        self.charge(raw.len());
        raw.clone_into(&mut self.turn.steps[step].content);
        step
    }

    pub fn extend_unsupported(&mut self, step: usize, raw: &str) {
        self.charge(raw.len() + 1);
        self.turn.steps[step].content.extend(["\n", raw]);
    }

    /// Warns of the whole turn, once for each code.
    pub fn warn(&mut self, code: Code, detail: &str) {
        if self.ending.warned.insert(code) {
            self.report_warning(Issue::new(code, detail));
        }
    }

    fn report_warning(&mut self, warning: Issue) {
        if self.strict { self.turn.issues.push(warning) } else { self.turn.warnings.push(warning) }
    }

    /// Counts an entry in one of a dialect's tables against the turn's limit.
    pub fn charge_entry(&mut self, bytes: usize) {
        self.charge(bytes + ENTRY_BYTES);
    }

    #[inline]
    fn charge(&mut self, bytes: usize) {
        self.effects += 1;
        self.retained += bytes;
        if self.retained > self.options.max_turn_bytes {
            self.exceed(format!(
                "the turn is over the limit of {} bytes (max_turn_bytes)",
                self.options.max_turn_bytes
            ));
        }
    }

    /// The reader ends the turn once the current event has been dealt with.
    #[cold]
    pub fn exceed(&mut self, detail: String) {
        self.exceeded.get_or_insert_with(|| Issue::new(Code::LimitExceeded, detail));
    }

    fn add_step(&mut self, kind: StepKind) -> usize {
        self.charge_entry(0);
        self.note_content();
        let index = self.turn.steps.len();
        self.turn.steps.push(Step {
            index,
            kind,
            content: String::new(),
            signature: None,
            item_id: None,
            call: None,
        });
        self.turn.journal.touch(index);
        index
    }
}
