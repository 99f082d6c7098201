//! Finding a turn's JSON answer in the model's last word, and giving it its verdict.

mod scanner;

use super::builder::TurnBuilder;
use super::settling::leniency_warnings;
use crate::gate::{Code, Ending, Issue, Stop};
use crate::json::{Document, push_piece};
use crate::predict::{Draft, Drafts, ToolCall};
use crate::stream::turn::{Answer, StepKind};
pub(super) use scanner::Scanner;
use scanner::{Found, Loose};

#[derive(Clone, Debug)]
pub(in crate::stream) struct AnswerFinder {
    pub key: String,
    scanner: Scanner,
    candidate: Candidate,
    /// The text since the last draft, unless it began as an object or an array.
    word: String,
    /// The values in the prose since the last fence: their number, and the latest with its text.
    loose: (usize, Loose, String),
    /// The number of the reply that is being read.
    reply: usize,
}

/// Where the value that is being predicted stands in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Candidate {
    None,
    Bare,
    AfterPreamble,
    InOpenFence,
    InClosedFence,
    OneOfSeveral,
}

impl Default for AnswerFinder {
    fn default() -> Self {
        Self {
            key: "answer".to_owned(),
            scanner: Scanner::default(),
            candidate: Candidate::None,
            word: String::new(),
            loose: Default::default(),
            reply: 0,
        }
    }
}

fn ambiguity() -> Issue {
    Issue::new(Code::AnswerAmbiguous, "the text holds more than one JSON value")
}

impl AnswerFinder {
    pub(super) fn read(&mut self, text: &str, builder: &mut TurnBuilder) {
        self.turn_to_the_reply(builder);
        if self.candidate != Candidate::Bare {
            push_piece(&mut self.word, text);
        }
        let mut scanner = std::mem::take(&mut self.scanner);
        scanner.scan(text, builder.options.lenient, &mut |found| self.take(found, builder));
        self.scanner = scanner;
    }

    fn turn_to_the_reply(&mut self, builder: &mut TurnBuilder) {
        if self.reply != builder.reply.number {
            self.start_over(builder);
        }
    }

    /// The text so far was written on the way to the last word.
    pub(super) fn start_over(&mut self, builder: &mut TurnBuilder) {
        self.drop_the_draft(builder);
        *self = Self { key: std::mem::take(&mut self.key), reply: builder.reply.number, ..Self::default() };
    }

    fn drop_the_draft(&mut self, builder: &mut TurnBuilder) {
        if builder.drop_the_answer() {
            builder.warn(Code::PredictionRevised, "what was shown as the answer was a draft");
        }
        self.candidate = Candidate::None;
    }

    fn take(&mut self, found: Found<'_>, builder: &mut TurnBuilder) {
        let is_whole = || {
            let value = builder.answer_draft().and_then(|draft| draft.parser().value());
            value.is_some_and(|value| value.is_complete())
        };
        match (found, self.candidate) {
            (_, Candidate::OneOfSeveral) => {}
            (Found::Json(text), candidate) => {
                let (count, _, loose_text) = &mut self.loose;
                if *count > 0 {
                    push_piece(loose_text, text);
                }
                if *count == usize::from(candidate == Candidate::AfterPreamble) {
                    self.grow(text, builder);
                }
            }
            (Found::LeadingValue, _) => self.start(Candidate::Bare, builder),
            (Found::LooseValue(loose), candidate) => {
                self.loose = (self.loose.0 + 1 + usize::from(loose.is_in_brackets), loose, String::new());
                // One within a sentence is more often an example, so it waits for the end.
                let is_likely = self.loose.0 == 1 && loose.starts_a_line && loose.is_plainly_json;
                if candidate == Candidate::None && is_likely {
                    self.start(Candidate::AfterPreamble, builder);
                }
            }
            (Found::ClosingFence, _) => self.candidate = Candidate::InClosedFence,
            (Found::OpeningFence, candidate) => {
                self.loose = Default::default();
                match candidate {
                    Candidate::None | Candidate::AfterPreamble => self.drop_the_draft(builder),
                    // A bare text that came to no value was prose.
                    Candidate::Bare if !is_whole() => {}
                    _ => return self.find_several(builder),
                }
                self.start(Candidate::InOpenFence, builder);
            }
        }
    }

    fn find_several(&mut self, builder: &mut TurnBuilder) {
        self.candidate = Candidate::OneOfSeveral;
        builder.with_the_answer(&self.key, |drafts, place, answer| {
            drafts.roll_back(place);
            answer.verdict.get_or_insert_with(ambiguity);
        });
    }

    fn start(&mut self, candidate: Candidate, builder: &mut TurnBuilder) {
        self.candidate = candidate;
        builder.drop_the_answer();
        builder.with_the_answer(&self.key, |_, _, _| {});
    }

    fn grow(&self, text: &str, builder: &mut TurnBuilder) {
        builder.with_the_answer(&self.key, |drafts, place, answer| {
            let text = if answer.raw.is_empty() { text.trim_ascii_start() } else { text };
            push_piece(&mut answer.raw, text);
            drafts.push(place, text);
            // A bare text that is malformed may be prose before a fence.
            let draft = &drafts[place];
            let is_answer = self.candidate != Candidate::Bare
                || (draft.is_sound() && !draft.arguments_so_far().is_empty());
            if answer.verdict.is_none() && is_answer {
                answer.verdict = draft.verdict().cloned().map(Issue::of_an_answer);
            }
        });
    }

    /// Decides what only the end of the text can show.
    fn read_the_end(&mut self, builder: &mut TurnBuilder) {
        let (word, (count, loose, text)) = (std::mem::take(&mut self.word), std::mem::take(&mut self.loose));
        let word = word.trim_start_matches('\u{feff}').trim_ascii();
        let is_json = |text: &str| Document::parse_with(text, builder.options).is_ok();
        let ends_with_work = builder.reply.last_step.is_some_and(|step| is_work(builder, step));
        let ends_with_a_value = self.scanner.ends_with_a_loose_value() && !ends_with_work;
        match self.candidate {
            Candidate::Bare => {}
            // A bare scalar looks like prose until the text ends.
            _ if !word.starts_with('`') && is_json(word) => {
                self.start(Candidate::Bare, builder);
                self.grow(word, builder);
            }
            Candidate::None | Candidate::AfterPreamble if !ends_with_a_value => self.drop_the_draft(builder),
            Candidate::None | Candidate::AfterPreamble if count > 1 => self.find_several(builder),
            Candidate::None => {
                self.start(Candidate::AfterPreamble, builder);
                self.grow(&text, builder);
            }
            Candidate::InClosedFence if ends_with_a_value && loose.is_plainly_json => {
                self.find_several(builder)
            }
            _ => {}
        }
    }

    /// `damage` is why any part of the text may be missing or there twice.
    pub(super) fn settle(&mut self, builder: &mut TurnBuilder, ending: &Ending, damage: Option<Issue>) {
        if builder.reply.content > 0 {
            self.turn_to_the_reply(builder);
        }
        self.read_the_end(builder);
        let first_step = builder.reply.first_step.unwrap_or_default();
        let has_work = (first_step..builder.turn.steps.len()).any(|step| is_work(builder, step));
        let is_prose = self.candidate == Candidate::None
            || (self.candidate == Candidate::Bare
                && builder
                    .answer_draft()
                    .is_some_and(|draft| !draft.is_sound() && draft.arguments_so_far().is_empty()));
        if has_work && is_prose {
            builder.drop_the_answer();
            return;
        }
        let (objection, strict, mut warnings) =
            (self.objection(builder, ending, damage), builder.strict, Vec::new());
        builder.with_the_answer(&self.key, |drafts, place, answer| {
            let checked =
                match objection.map_or_else(|| drafts.check(place, &answer.raw), |issue| Err(issue.into())) {
                    Ok(checked) => checked,
                    Err(issues) => {
                        return drafts.refuse(
                            place,
                            answer,
                            issues.iter().map(|issue| ending.explain(issue)).collect(),
                        );
                    }
                };
            warnings = leniency_warnings(&checked.leniencies);
            if self.candidate == Candidate::AfterPreamble {
                warnings.push(Issue::new(
                    Code::AnswerAfterPreamble,
                    "the answer came after prose, with no code fence",
                ));
            }
            if strict && !warnings.is_empty() {
                drafts.refuse(place, answer, std::mem::take(&mut warnings));
            } else {
                drafts.accept(place, answer, checked.whole(None));
            }
        });
        builder.turn.warnings.extend(warnings);
    }

    /// Why the answer is refused whatever its text says.
    fn objection(&self, builder: &TurnBuilder, ending: &Ending, damage: Option<Issue>) -> Option<Issue> {
        let verdict = builder.turn.answer.as_ref().and_then(|answer| answer.verdict().cloned());
        let parser = builder.answer_draft().map(Draft::parser);
        // The parser refuses what is plainly unfinished, and names the place. A number may just look whole.
        let may_be_accepted = parser.is_some_and(|parser| parser.clone().finish().is_ok());
        let is_over = ending.is_normal()
            || self.candidate == Candidate::InClosedFence
            || (matches!(ending, Ending::Stopped(..))
                && self.candidate != Candidate::AfterPreamble
                && parser.is_some_and(|parser| parser.is_complete() && parser.value().is_some()));
        match self.candidate {
            _ if builder.turn.is_paused => {
                Some(Issue::new(Code::AnswerMissing, "the turn is paused, so the answer is yet to come"))
            }
            Candidate::None => {
                Some(Issue::new(Code::AnswerMissing, "the text is no JSON value, and has no JSON code fence"))
            }
            Candidate::OneOfSeveral => Some(ambiguity()),
            _ if *ending == Ending::Interrupted(Some(Stop::Cancelled)) && verdict.is_some() => verdict,
            _ if damage.is_some() => damage,
            _ if !may_be_accepted => None,
            _ if is_over => ending.disownment(),
            _ => Some(ending.cut_off(Code::AnswerNotJson, "before the answer was known to be over")),
        }
    }
}

/// Whether the step is for the client to run.
fn is_work(builder: &TurnBuilder, step: usize) -> bool {
    matches!(builder.turn.steps[step].kind, StepKind::Call | StepKind::Unsupported)
}

impl TurnBuilder {
    fn answer_draft(&self) -> Option<&Draft> {
        Some(&self.drafts[self.turn.answer.as_ref().and(self.answer_draft)?])
    }

    /// Says whether there was one.
    fn drop_the_answer(&mut self) -> bool {
        let place = self.turn.answer.take().and(self.answer_draft);
        place.into_iter().for_each(|place| {
            self.drafts.roll_back(place);
            self.drafts.forget(place);
        });
        place.is_some()
    }

    /// Changes the answer, which begins under `key` if there is none, and tells the turn of its issues.
    #[inline]
    pub(super) fn with_the_answer(
        &mut self,
        key: &str,
        change: impl FnOnce(&mut Drafts, usize, &mut ToolCall),
    ) {
        let Answer(answer) = self.turn.answer.get_or_insert_with(|| {
            self.answer_draft = Some(self.drafts.open_answer(self.answer_draft, key));
            Answer::default()
        });
        change(&mut self.drafts, self.answer_draft.unwrap_or_default(), answer);
        for issue in answer.issues() {
            if !self.turn.issues.contains(issue) {
                self.turn.issues.push(issue.clone());
            }
        }
    }
}
