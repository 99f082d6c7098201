//! A `Stream` of bytes as a `Stream` of events.

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::{FusedStream, Stream};

use super::encoder::Encoder;
use crate::journal::Version;
use crate::stream::{Reader, Step};

/// Reads a response body, as from reqwest's `bytes_stream`, and yields an encoder's events. It needs
/// no runtime, and reads no further than it is polled.
///
/// An error of the body becomes a [`Code::ProviderError`](crate::Code::ProviderError), with the usual
/// rollback. Its text reaches the UI, so strip what it must not show: reqwest's errors name the URL,
/// until `without_url`. The body is dropped at the response's last event, and nothing after that is read.
///
/// ```
/// use futures_util::{FutureExt, StreamExt, stream};
/// use jsofar::{AgUi, EventStream, Reader};
///
/// let body = stream::iter([Ok(r#"data: {"choices": [{"delta": {"content": "Hi"}}]}"#), Ok("\n\n"), Err("reset")]);
/// let events = EventStream::new(body, Reader::new(), AgUi::new("thread-1", "run-1"));
/// let events: Vec<_> = events.collect().now_or_never().unwrap();
/// assert_eq!(events.last().unwrap().kind(), "RUN_ERROR");
/// ```
#[must_use = "a stream does nothing until it is polled"]
pub struct EventStream<S, E: Encoder> {
    body: Option<Pin<Box<S>>>,
    reader: Reader,
    encoder: E,
    ready: VecDeque<E::Event>,
    finishes_encoder: bool,
    /// How far the turn has been searched for verdicts, if they cancel.
    searched: Option<Version>,
}

impl<S, E: Encoder> EventStream<S, E> {
    /// `encoder` is a [`TurnEvents`](crate::TurnEvents), an [`AgUi`](crate::AgUi) or a
    /// [`StepLog`](crate::StepLog).
    pub fn new(body: S, mut reader: Reader, mut encoder: E) -> Self {
        reader.stop_at_the_last_event();
        let ready = encoder.update(&reader).into();
        Self { body: Some(Box::pin(body)), reader, encoder, ready, finishes_encoder: true, searched: None }
    }

    /// Does not end an AG-UI run with the body, so that tool results and more responses can follow.
    pub fn leaving_the_run_open(self) -> Self {
        Self { finishes_encoder: false, ..self }
    }

    /// [Cancels](Self::cancel) as soon as a call or the answer is certain to be refused, so that the rest is not paid for.
    pub fn cancelling_on_a_verdict(self) -> Self {
        Self { searched: Some(Version::default()), ..self }
    }

    /// Makes what pacing has held back the next events. Call it on a timer to bound the delay.
    pub fn flush(&mut self) {
        self.ready.extend(self.encoder.flush(&self.reader));
    }

    /// Drops the body, as on an early verdict. The remaining events roll back what was open.
    pub fn cancel(&mut self) {
        if self.body.is_some() {
            self.reader.cancel();
            self.end();
        }
    }

    /// The reader, with the turn and the state so far.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// The reader and the encoder, to go on with the next response, or to resume one that broke off.
    pub fn into_parts(self) -> (Reader, E) {
        (self.reader, self.encoder)
    }

    fn has_a_new_verdict(&mut self) -> bool {
        self.searched.as_mut().is_some_and(|searched| {
            let turn = self.reader.turn();
            turn.changed_steps(searched).filter_map(Step::call).any(|call| call.verdict().is_some())
                || turn.answer().is_some_and(|answer| answer.verdict().is_some())
        })
    }

    fn end(&mut self) {
        self.body = None;
        self.reader.end_of_body();
        if self.finishes_encoder {
            self.ready.extend(self.encoder.finish(&mut self.reader))
        } else {
            self.flush()
        }
    }
}

impl<S, E: Encoder> Unpin for EventStream<S, E> {}

impl<S, B, F, E> Stream for EventStream<S, E>
where
    S: Stream<Item = Result<B, F>>,
    B: AsRef<[u8]>,
    F: Display,
    E: Encoder,
{
    type Item = E::Event;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<E::Event>> {
        let this = self.get_mut();
        while this.ready.is_empty()
            && let Some(body) = &mut this.body
        {
            match ready!(body.as_mut().poll_next(context)) {
                Some(Ok(bytes))
                    if this.reader.push(bytes.as_ref()).is_ok() && !this.reader.turn().is_over() =>
                {
                    this.ready.extend(this.encoder.update(&this.reader));
                    if this.has_a_new_verdict() {
                        this.cancel();
                    }
                }
                Some(Err(error)) => {
                    this.reader.fail(&error.to_string());
                    this.end();
                }
                _ => this.end(),
            }
        }
        Poll::Ready(this.ready.pop_front())
    }
}

impl<S, E: Encoder> FusedStream for EventStream<S, E>
where
    Self: Stream,
{
    fn is_terminated(&self) -> bool {
        self.body.is_none() && self.ready.is_empty()
    }
}

impl<S, E: Encoder> fmt::Debug for EventStream<S, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventStream").field("reader", &self.reader).finish_non_exhaustive()
    }
}
