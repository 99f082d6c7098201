//! What the predictor asks of declared tools, whether or not the `schema` feature is on.

use std::fmt::Debug;

use super::issue::Issue;
use crate::json::{Parser, Partial};

pub(crate) trait Judge: Debug + Send + Sync {
    /// A watch over one text of the named tool; `None` if the tool has no schema.
    fn watch(&self, tool: &str) -> Result<Option<Box<dyn Watch>>, Box<Issue>>;

    /// Every issue with a finished call. `blank` says that `{}` stands for no text at all.
    fn judge(&self, tool: &str, arguments: Partial<'_>, blank: bool) -> Vec<Issue>;
}

pub(crate) trait Watch: Debug + Send + Sync {
    /// The first violation that the text so far makes certain.
    fn advance(&mut self, parser: &Parser) -> Option<&Issue>;
}
