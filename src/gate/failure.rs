//! What a provider's error means for the caller: its HTTP status, and whether asking again may help.

/// What is known of a failure. By default that is nothing, as for a broken connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Failure {
    pub status: Option<u16>,
    /// The same request would fail again, whatever the status says.
    is_lasting: bool,
}

impl Failure {
    pub const LASTING: Self = Self { status: None, is_lasting: true };

    /// `signs` are an error's statuses, codes and types, the most exact first. A status that is
    /// given as a number outranks one that a word stands for.
    pub fn of<'a>(signs: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut stated, mut implied) = (Self::default(), Self::default());
        for sign in signs {
            stated.status = stated.status.or(sign.parse().ok().filter(|status| (400..600).contains(status)));
            implied = implied.or(Self::of_word(sign));
        }
        stated.or(implied)
    }

    /// Gateways pass one provider's words through another's format, so one table serves all.
    fn of_word(sign: &str) -> Self {
        let word = sign.to_ascii_lowercase().replace(['_', '-'], "");
        #[rustfmt::skip]
        let status = match word.trim_end_matches("error").trim_end_matches("exception") {
            // OpenAI reports an empty account with the status of a rate limit.
            "insufficientquota" => return Self { status: Some(429), is_lasting: true },
            "invalidrequest" | "badrequest" | "invalidargument" | "failedprecondition" | "outofrange"
            | "validation" | "contextlengthexceeded" | "invalidprompt" | "contentfilter"
            | "contentpolicyviolation" | "servicequotaexceeded" => 400,
            "authentication" | "unauthenticated" | "invalidapikey" => 401,
            "billing" => 402,
            "permission" | "permissiondenied" | "accessdenied" => 403,
            "notfound" | "modelnotfound" | "resourcenotfound" => 404,
            "modeltimeout" => 408,
            "requesttoolarge" => 413,
            "modelstream" => 424,
            "ratelimit" | "ratelimitexceeded" | "toomanyrequests" | "resourceexhausted" | "throttling"
            | "modelnotready" => 429,
            "server" | "internal" | "internalserver" => 500,
            "unavailable" | "serviceunavailable" | "serverisoverloaded" | "slowdown" => 503,
            "deadlineexceeded" | "gatewaytimeout" => 504,
            "overloaded" => 529,
            // Only as Anthropic spells them, since `APIError` and `TimeoutError` are classes of any cause.
            _ if sign == "api_error" => 500,
            _ if sign == "timeout_error" => 504,
            _ => return Self::default(),
        };
        Self { status: Some(status), is_lasting: false }
    }

    /// With what `other` adds to it.
    pub fn or(self, other: Self) -> Self {
        Self { status: self.status.or(other.status), is_lasting: self.is_lasting || other.is_lasting }
    }

    pub fn is_retryable(self) -> bool {
        !self.is_lasting && matches!(self.status, None | Some(408 | 409 | 424 | 425 | 429 | 500 | 502..))
    }
}

impl serde::Serialize for Failure {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;

        let mut failure = serializer.serialize_struct("Failure", 2)?;
        failure.serialize_field("status", &self.status)?;
        failure.serialize_field("retryable", &self.is_retryable())?;
        failure.end()
    }
}
