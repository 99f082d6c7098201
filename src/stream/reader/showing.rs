//! For a follower that decides by itself how long a call stays in the state.

use super::Reader;
use crate::predict::Mapping;
use crate::stream::assembly::Outlook;

impl Reader {
    /// `step` must be a call.
    pub(crate) fn outlook(&self, step: usize) -> Outlook {
        self.pipeline.assembly.builder.outlook(step)
    }

    pub(crate) fn keys_of(&self, step: usize) -> impl Iterator<Item = &str> {
        let builder = &self.pipeline.assembly.builder;
        builder.place_of(step).into_iter().flat_map(|place| builder.drafts.keys_of(place))
    }

    /// Takes a call's keys back, and leaves its verdict alone.
    pub(crate) fn withdraw(&mut self, step: usize) {
        if let Some(place) = self.pipeline.assembly.builder.place_of(step) {
            self.drafts().roll_back(place);
        }
    }

    /// For the calls that are named from now on.
    pub(crate) fn set_mapping(&mut self, mapping: Mapping) {
        self.drafts().mapping = mapping;
    }
}
