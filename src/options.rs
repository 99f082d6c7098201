//! The limits and leniencies that all three ways in share.

const MIB: usize = 1 << 20;

/// What to do when an object names a key twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DuplicateKeys {
    /// Fail, naming the key: a UI would show one value and the tool would get another.
    #[default]
    Reject,
    /// Keep the last value in the first one's place, and report a replacement.
    Last,
}

/// Limits and leniencies. The defaults are strict, and far above real use.
///
/// ```
/// use jsofar::{Options, Parser};
///
/// let mut parser = Parser::with_options(Options::new().max_depth(2));
/// let error = parser.push("[[[").unwrap_err();
/// assert_eq!(error.to_string(), "nesting is over the limit of 2 (max_depth) at byte 2, in /0/0");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub(crate) max_depth: usize,
    pub(crate) max_text_bytes: usize,
    pub(crate) max_event_bytes: usize,
    pub(crate) max_calls: usize,
    pub(crate) max_turn_bytes: usize,
    pub(crate) max_values: usize,
    pub(crate) max_tree_bytes: usize,
    pub(crate) duplicate_keys: DuplicateKeys,
    pub(crate) lenient: bool,
}

impl Options {
    /// serde and `serde_json::Value` recurse, even to drop a value. This depth fits a 2 MiB stack
    /// in a debug build.
    pub(crate) const DEPTH_CEILING: usize = 512;
    /// The tape numbers its nodes in 29 bits, and a node takes two bytes of text or more.
    pub(crate) const TEXT_CEILING: usize = 1000 * MIB;

    /// The defaults.
    pub const fn new() -> Self {
        Self {
            max_depth: 127,
            max_text_bytes: 16 * MIB,
            max_event_bytes: 32 * MIB,
            max_calls: 1024,
            max_turn_bytes: 64 * MIB,
            max_values: 3_000_000,
            max_tree_bytes: 64 * MIB,
            duplicate_keys: DuplicateKeys::Reject,
            lenient: false,
        }
    }

    /// For text that comes from the caller, or that has passed the caller's limits already.
    pub(crate) const fn widest() -> Self {
        Self::new().max_depth(usize::MAX).max_text_bytes(usize::MAX)
    }

    /// How deep containers may nest. The default is 127, as in serde_json.
    ///
    /// It stops at 512, so that no value can overflow the stack when it is converted or dropped.
    #[must_use]
    pub const fn max_depth(mut self, depth: usize) -> Self {
        self.max_depth = if depth < Self::DEPTH_CEILING { depth } else { Self::DEPTH_CEILING };
        self
    }

    /// The size of one JSON text, such as one call's arguments. The default is 16 MiB, and it stops
    /// at 1,000 MiB.
    #[must_use]
    pub const fn max_text_bytes(mut self, bytes: usize) -> Self {
        self.max_text_bytes = if bytes < Self::TEXT_CEILING { bytes } else { Self::TEXT_CEILING };
        self
    }

    /// The size of one event in a provider's stream. The default is 32 MiB.
    #[must_use]
    pub const fn max_event_bytes(mut self, bytes: usize) -> Self {
        self.max_event_bytes = bytes;
        self
    }

    /// The calls in one turn, or open at once in a predictor. The default is 1,024.
    #[must_use]
    pub const fn max_calls(mut self, calls: usize) -> Self {
        self.max_calls = calls;
        self
    }

    /// All the text that one turn, or one predictor, retains. The default is 64 MiB.
    #[must_use]
    pub const fn max_turn_bytes(mut self, bytes: usize) -> Self {
        self.max_turn_bytes = bytes;
        self
    }

    /// The JSON values in one event, and in all the calls of one turn or predictor. A value takes
    /// more memory than its text, so this bounds memory. The default is 3,000,000.
    #[must_use]
    pub const fn max_values(mut self, values: usize) -> Self {
        self.max_values = values;
        self
    }

    /// The memory that a call may take as the `serde_json::Value` that a schema is checked against. The
    /// default is 64 MiB, which holds about 100,000 small objects or a million numbers.
    #[must_use]
    pub const fn max_tree_bytes(mut self, bytes: usize) -> Self {
        self.max_tree_bytes = bytes;
        self
    }

    /// What to do with a repeated key. The default is to reject it.
    #[must_use]
    pub const fn duplicate_keys(mut self, policy: DuplicateKeys) -> Self {
        self.duplicate_keys = policy;
        self
    }

    /// Accepts what loses nothing and needs no guess: raw newlines and tabs in strings, trailing
    /// commas, and a code fence around the value. Each use is reported, and cut-off text is still
    /// refused. Off by default.
    #[must_use]
    pub const fn lenient(mut self, lenient: bool) -> Self {
        self.lenient = lenient;
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
