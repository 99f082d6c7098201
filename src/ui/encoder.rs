//! What the encoders have in common.

use crate::stream::Reader;

pub(super) mod sealed {
    pub trait Sealed {}
}

/// One of [`TurnEvents`](crate::TurnEvents), [`AgUi`](crate::AgUi) and [`StepLog`](crate::StepLog),
/// for code that serves any of them. Each has these methods of its own too.
pub trait Encoder: sealed::Sealed {
    /// What it produces.
    type Event;

    /// What is new and due.
    #[must_use]
    fn update(&mut self, reader: &Reader) -> Vec<Self::Event>;

    /// What is new, with anything that was being held back.
    #[must_use]
    fn flush(&mut self, reader: &Reader) -> Vec<Self::Event>;

    /// Finishes the reader, and gives the last events. For [`AgUi`](crate::AgUi), that ends the run.
    #[must_use]
    fn finish(&mut self, reader: &mut Reader) -> Vec<Self::Event>;
}

macro_rules! encoder {
    ($encoder:ty, $event:ty, flushes with $flush:ident) => {
        impl $crate::ui::encoder::sealed::Sealed for $encoder {}

        impl $crate::ui::Encoder for $encoder {
            type Event = $event;

            fn update(&mut self, reader: &Reader) -> Vec<$event> {
                Self::update(self, reader)
            }

            fn flush(&mut self, reader: &Reader) -> Vec<$event> {
                Self::$flush(self, reader)
            }

            fn finish(&mut self, reader: &mut Reader) -> Vec<$event> {
                Self::finish(self, reader)
            }
        }
    };
}
pub(super) use encoder;
