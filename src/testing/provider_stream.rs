//! Generated responses of any provider, each with its true result.

use std::fmt;

use arbitrary::{Arbitrary, Result, Unstructured};
use proptest::prelude::Strategy;
use serde_json::Value;

use super::cuts::Cuts;
use super::script::Script;
use super::{from_bytes, one_in};
use crate::stream::Dialect;

macro_rules! choices {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
        }
    };
}

choices! {
    /// An oddity of real servers that changes no result.
    Quirk {
        /// The body begins with a byte order mark.
        ByteOrderMark,
        /// Lines end with CRLF.
        Crlf,
        /// A proxy has put SSE comments between the events.
        Comments,
        /// No blank line follows the last SSE event.
        NoLastBlankLine,
        /// Chat's fragments have no index.
        IndexMissing,
        /// Chat repeats a call's id and name with each fragment.
        NameRepeated,
        /// Chat's calls take turns.
        Interleaved,
        /// Chat ends with `stop`, although there are calls.
        FinishReasonWrong,
        /// The arguments are a string that holds the object.
        ArgumentsEncodedTwice,
        /// The whole arguments come again after their fragments.
        ArgumentsResent,
        /// The arguments follow a `{}`.
        ArgumentsAfterPlaceholder,
    }
}

choices! {
    /// What goes wrong in a response's last call. Where calls come whole, that call is lost.
    Fault {
        /// The token limit cuts it off.
        TokenLimit,
        /// The connection drops.
        Dropped,
        /// The provider reports an error.
        ProviderError,
        /// Its arguments are no JSON, although the response ends normally.
        Malformed,
        /// One of its events is garbled.
        UnreadableEvent,
        /// A proxy sends the whole response again in place of its ending, so no call may be run. Ollama's
        /// streams cannot show that, and are dropped instead.
        Restarted,
    }
}

/// Which streams to generate.
///
/// ```
/// use jsofar::testing::{Fault, Quirk, Streams};
///
/// let streams = Streams::new().with_quirks(Quirk::ALL).with_faults(&[Fault::TokenLimit]);
/// proptest::proptest!(|(stream in streams.strategy())| {
///     let mut reader = jsofar::Reader::new();
///     stream.chunks().into_iter().try_for_each(|chunk| reader.push(chunk))?;
///     let runnable = reader.finish().calls().map(|call| call.arguments().map(|value| value.to_value()));
///     assert!(runnable.eq(stream.calls().iter().map(|call| call.arguments().cloned())));
/// });
/// ```
#[derive(Clone, Debug, Default)]
pub struct Streams {
    dialect: Option<Dialect>,
    quirks: Vec<Quirk>,
    faults: Vec<Fault>,
}

impl Streams {
    /// Clean streams of every dialect, with one to three calls.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this dialect.
    #[must_use]
    pub fn with_dialect(self, dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// Each stream has some of these quirks, as far as they fit its dialect and each other.
    #[must_use]
    pub fn with_quirks(self, quirks: &[Quirk]) -> Self {
        Self { quirks: quirks.to_vec(), ..self }
    }

    /// Each stream has one of these faults.
    #[must_use]
    pub fn with_faults(self, faults: &[Fault]) -> Self {
        Self { faults: faults.to_vec(), ..self }
    }

    /// The streams as a proptest strategy.
    pub fn strategy(&self) -> impl Strategy<Value = ProviderStream> + use<> {
        let streams = self.clone();
        from_bytes(move |bytes| streams.generate(bytes))
    }

    /// One stream, from a fuzzer's bytes.
    ///
    /// # Errors
    ///
    /// If `arbitrary` can make nothing of the bytes.
    pub fn generate(&self, bytes: &mut Unstructured<'_>) -> Result<ProviderStream> {
        let dialect = self.dialect.map_or_else(|| bytes.choose(Dialect::ALL).copied(), Ok)?;
        let mut script = Script::new(dialect, bytes.choose(&self.faults).ok().copied());
        for &quirk in &self.quirks {
            if one_in(bytes, 2)? {
                script.add_if_it_fits(quirk);
            }
        }
        let cuts = bytes.arbitrary()?;
        script.write(bytes)?;
        Ok(ProviderStream { body: script.body(), script, cuts })
    }
}

/// One response's body, with what a correct reader makes of it. From a fuzzer's bytes, it may have any
/// dialect, quirks and fault.
#[derive(Clone)]
pub struct ProviderStream {
    script: Script,
    body: Vec<u8>,
    cuts: Cuts,
}

impl ProviderStream {
    /// Its dialect.
    pub fn dialect(&self) -> Dialect {
        self.script.dialect
    }

    /// The quirks that it has.
    pub fn quirks(&self) -> &[Quirk] {
        &self.script.quirks
    }

    /// Its fault. A turn has issues exactly if there is one.
    pub fn fault(&self) -> Option<Fault> {
        self.script.fault
    }

    /// The whole body: AWS's frames for Bedrock, JSON Lines for Ollama, and otherwise SSE.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The body cut between any two bytes.
    pub fn chunks(&self) -> Vec<&[u8]> {
        self.cuts.of_bytes(&self.body)
    }

    /// Each event's payload, as a client that does the framing would give it.
    pub fn events(&self) -> Vec<String> {
        self.script.events.iter().map(super::wire::payload).collect()
    }

    /// The text that the model wrote beside its calls.
    pub fn text(&self) -> &str {
        &self.script.text
    }

    /// Its calls, in order.
    pub fn calls(&self) -> &[ExpectedCall] {
        &self.script.calls
    }
}

impl Arbitrary<'_> for ProviderStream {
    fn arbitrary(bytes: &mut Unstructured<'_>) -> Result<Self> {
        let faults = if one_in(bytes, 2)? { Fault::ALL } else { &[] };
        Streams::new().with_quirks(Quirk::ALL).with_faults(faults).generate(bytes)
    }
}

impl fmt::Debug for ProviderStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "ProviderStream({}, {:?}, {:?}, {:?})",
            self.dialect(),
            self.quirks(),
            self.fault(),
            self.cuts
        )?;
        self.events().iter().try_for_each(|event| writeln!(f, "{event}"))
    }
}

/// A call of a [`ProviderStream`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpectedCall {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: Option<Value>,
}

impl ExpectedCall {
    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments to run it with; `None` if it must not be run.
    pub fn arguments(&self) -> Option<&Value> {
        self.arguments.as_ref()
    }
}
