//! How the reading ends, and how it goes on after a break.

use super::Reader;
use crate::gate::{Failure, FinishReason, Stop};
use crate::stream::event::{Event, Sink};
use crate::stream::pipeline::Pipeline;
use crate::stream::resumption::ResumePoint;
use crate::stream::turn::Turn;

impl Reader {
    /// Declares the body over, and lends the final turn. Later pushes are ignored, and it cannot be resumed.
    pub fn finish(&mut self) -> &Turn {
        self.before_the_break = None;
        self.pipeline.drain();
        self.pipeline.close();
        self.turn()
    }

    /// Finishes a response that failed outside its body, such as by a time-out.
    /// `message` becomes a [`Code::ProviderError`](crate::Code::ProviderError), unless the response
    /// had ended already. [`resume`](Self::resume) may still go on with it.
    pub fn fail(&mut self, message: &str) -> &Turn {
        self.fail_with_signs(message, "")
    }

    /// As [`fail`](Self::fail), for a response with this HTTP status, which becomes the issue's
    /// [`status`](crate::Issue::status). Push the body first, so that the provider's own message is kept.
    pub fn fail_with_status(&mut self, message: &str, status: u16) -> &Turn {
        self.fail_with_signs(message, &status.to_string())
    }

    /// `signs` are the statuses, codes and types that an SDK's exception has, with spaces between them.
    #[doc(hidden)]
    pub fn fail_with_signs(&mut self, message: &str, signs: &str) -> &Turn {
        let failure = Failure::of(signs.split(' '));
        self.before_the_break = None;
        self.break_off(|pipeline| {
            if pipeline.turn().is_over() {
                pipeline.assembly.builder.turn.issues.explain_the_failure(failure);
            } else {
                pipeline.assembly.emit(Event::Failed(message, failure));
            }
        })
    }

    /// Finishes a response that the caller stopped reading, as after an early verdict. A call with a
    /// [`verdict`](crate::ToolCall::verdict) is refused for that, rather than as cut off.
    pub fn cancel(&mut self) -> &Turn {
        self.before_the_break = None;
        self.pipeline.assembly.stop(Stop::Cancelled, "");
        self.pipeline.close();
        self.turn()
    }

    /// Readies the reader for a new connection to the same response, and says what to ask that for.
    /// The torn event is dropped, and from now on so is any event that has come before.
    ///
    /// After [`fail`](Self::fail), the calls that the break had cut stream again. Those that it left ready stay so,
    /// as if they had been [released early](Self::with_early_release).
    ///
    /// `None` says that the response is over, or that its events have no ids or numbers to resume from.
    /// The reader is then unchanged: [`finish`](Self::finish) it. SSE ids must not repeat, and other content
    /// under a known id is a [`Code::ProviderError`](crate::Code::ProviderError).
    ///
    /// ```
    /// let event = |id, text| format!("id: {id}\ndata: {{\"choices\": [{{\"delta\": {{\"content\": \"{text}\"}}}}]}}\n\n");
    /// let mut reader = jsofar::Reader::new();
    /// reader.push(event(1, "Hel") + &event(2, "lo")[..20])?;
    /// assert_eq!(reader.resume().unwrap().last_event_id(), Some("1"));
    ///
    /// reader.push(event(1, "Hel") + &event(2, "lo"))?;
    /// assert_eq!(reader.turn().text(), "Hello");
    /// # Ok::<(), jsofar::Issue>(())
    /// ```
    pub fn resume(&mut self) -> Option<ResumePoint> {
        if let Some(before) = self.before_the_break.take() {
            let ended = std::mem::replace(&mut self.pipeline, *before);
            self.pipeline.assembly.succeed(ended.assembly);
        }
        self.pipeline.renew()
    }

    /// As [`finish`](Self::finish), for a body that just stopped: [`resume`](Self::resume) may still go on.
    #[doc(hidden)]
    pub fn end_of_body(&mut self) -> &Turn {
        // A new connection sends an unterminated event again, so that counts only if no connection can follow.
        let goes_on = self.pipeline.can_be_renewed() && {
            let mut drained = self.pipeline.clone();
            drained.drain();
            drained.can_be_renewed()
                && !drained.decoder.has_read_nothing()
                && drained.turn().finish_reason() == FinishReason::None
        };
        self.break_off(|pipeline| {
            if !goes_on {
                pipeline.drain();
            }
        })
    }

    fn break_off(&mut self, end: impl FnOnce(&mut Pipeline)) -> &Turn {
        let before = self.pipeline.can_be_renewed().then(|| Box::new(self.pipeline.clone()));
        end(&mut self.pipeline);
        self.pipeline.close();
        let was_cut = self.pipeline.assembly.was_interrupted
            || matches!(self.turn().finish_reason(), FinishReason::None | FinishReason::Error);
        if let Some(mut before) =
            before.filter(|before| was_cut && before.turn().call_steps.len() == self.turn().call_steps.len())
        {
            before.assembly.keep_what_was_released(&self.pipeline.assembly);
            self.before_the_break = Some(before);
        }
        self.turn()
    }
}
