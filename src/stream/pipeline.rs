//! The stages between a response's bytes and its turn.

use super::assembly::Assembly;
use super::decoder::Decoder;
use super::framing::{EventTooLarge, Frame, Framer};
use super::resumption::{ResumePoint, Resumption};
use super::turn::Turn;
use crate::options::Options;

#[derive(Clone, Debug)]
pub(super) struct Pipeline {
    framer: Framer,
    resumption: Resumption,
    pub decoder: Decoder,
    pub assembly: Assembly,
    /// Whether what follows the response's last event is left unread.
    pub stops_at_the_last_event: bool,
}

impl Pipeline {
    pub fn new(options: Options) -> Self {
        Self {
            framer: Framer::new(options.max_event_bytes),
            resumption: Resumption::new(options.max_turn_bytes),
            decoder: Decoder::new(options.max_values),
            assembly: Assembly::new(options),
            stops_at_the_last_event: false,
        }
    }

    #[inline]
    pub fn turn(&self) -> &Turn {
        &self.assembly.builder.turn
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.accepts_more() {
            self.decoder.note_body(bytes);
            let (framer, mut read) = self.stages();
            let framed = framer.push(bytes, &mut read);
            drop(read);
            self.check_size(framed);
        }
    }

    /// How many of these bytes can be pushed without going beyond the end of an event.
    #[inline]
    pub fn next_possible_end(&self, bytes: &[u8]) -> usize {
        if self.accepts_more() { self.framer.next_possible_end(bytes) } else { bytes.len() }
    }

    /// Whether no byte so far waits for the rest of its event.
    #[inline]
    pub fn is_between_events(&self) -> bool {
        self.framer.is_between_events() || !self.accepts_more()
    }

    /// The framer, and what takes each of its frames through the later stages.
    #[inline]
    fn stages(&mut self) -> (&mut Framer, impl FnMut(Frame<'_>)) {
        let Self { framer, resumption, decoder, assembly, stops_at_the_last_event } = self;
        (framer, move |frame| {
            if is_listening(assembly, *stops_at_the_last_event) && resumption.admits(frame, assembly) {
                decoder.read(frame, assembly);
            }
        })
    }

    #[inline]
    fn accepts_more(&self) -> bool {
        is_listening(&self.assembly, self.stops_at_the_last_event)
    }

    #[inline]
    fn check_size(&mut self, framed: Result<(), EventTooLarge>) {
        if framed.is_err() && self.accepts_more() {
            let limit = self.assembly.builder.options.max_event_bytes;
            let detail = format!("an event is over the limit of {limit} bytes (max_event_bytes)");
            self.assembly.builder.exceed(detail);
            self.assembly.end();
        }
    }

    pub fn push_event(&mut self, payload: &str) {
        if self.accepts_more() {
            self.decoder.note_body(payload.as_bytes());
            let (framer, mut read) = self.stages();
            let framed = framer.push_event(payload.as_bytes(), &mut read);
            drop(read);
            self.check_size(framed);
        }
    }

    /// Reads what the framer still holds, since no more will come.
    pub fn drain(&mut self) {
        if self.accepts_more() {
            let (framer, mut read) = self.stages();
            let framed = framer.finish(&mut read);
            drop(read);
            self.check_size(framed);
            if !self.turn().is_over() {
                self.decoder.finish(&mut self.assembly);
            }
        }
    }

    pub fn close(&mut self) {
        self.assembly.end();
        self.assembly.builder.turn.is_final = true;
    }

    pub fn can_be_renewed(&self) -> bool {
        !self.turn().is_over() && self.resumption.point(&self.decoder).is_some()
    }

    /// Drops the event that was torn, and from now on any that has come before.
    pub fn renew(&mut self) -> Option<ResumePoint> {
        let turn = &self.assembly.builder.turn;
        let point = (!turn.is_over()).then(|| self.resumption.renew(&self.decoder, turn.id()))??;
        self.framer = Framer::new(self.assembly.builder.options.max_event_bytes);
        Some(point)
    }
}

#[inline]
fn is_listening(assembly: &Assembly, stops_at_the_last_event: bool) -> bool {
    let turn = &assembly.builder.turn;
    // Past a limit only the end of the run is of interest.
    let is_within_limits = assembly.builder.exceeded.is_none() || assembly.run_events.is_some();
    is_within_limits && !turn.is_final && !(stops_at_the_last_event && turn.is_over)
}
