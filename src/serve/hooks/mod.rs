//! Turn hooks, and the registry that runs them.

mod request;
mod response;
mod retry;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

pub use request::RequestContext;
pub use response::ResponseContext;
pub use retry::RetryInvalid;

use super::refusal::Refusal;

/// Any error that a hook gives up with.
pub type HookError = Box<dyn std::error::Error + Send + Sync>;

/// Code that runs on each turn. Implement the methods that you need.
///
/// A hook that fails or panics is logged and skipped, its half-made changes are undone, and the turn
/// goes on.
pub trait Hook: Send + Sync + 'static {
    /// Its name in the log.
    fn name(&self) -> &str {
        std::any::type_name::<Self>()
    }

    /// Whether [`on_request`](Self::on_request) may run on a streamed turn.
    fn is_stream_safe(&self) -> bool {
        false
    }

    /// Whether [`on_response`](Self::on_response) runs on a streamed chat completion too. The client then gets the
    /// events before the first call at once, and the rest, or its replacement, when the hook is done.
    fn holds_calls(&self) -> bool {
        false
    }

    /// May change the messages and the tools. It must not block.
    ///
    /// # Errors
    ///
    /// To have its changes undone.
    fn on_request(&self, _request: &mut RequestContext) -> Result<(), HookError> {
        Ok(())
    }

    /// May replace a successful response, and may call the model again; usage adds up. Write it as an `async fn`.
    fn on_response(&self, _turn: &mut ResponseContext) -> impl Future<Output = Result<(), HookError>> + Send {
        async { Ok(()) }
    }
}

/// [`Hook`] in a form that can be boxed.
trait Erased: Send + Sync {
    fn name(&self) -> &str;
    fn on_request(&self, request: &mut RequestContext) -> Result<(), HookError>;
    fn on_response<'a>(&'a self, turn: &'a mut ResponseContext) -> BoxFuture<'a, Result<(), HookError>>;
}

impl<H: Hook> Erased for H {
    fn name(&self) -> &str {
        Hook::name(self)
    }

    fn on_request(&self, request: &mut RequestContext) -> Result<(), HookError> {
        Hook::on_request(self, request)
    }

    fn on_response<'a>(&'a self, turn: &'a mut ResponseContext) -> BoxFuture<'a, Result<(), HookError>> {
        // Inside the block, a panic before the hook's first await is caught like any other.
        Box::pin(async move { Hook::on_response(self, turn).await })
    }
}

#[derive(Clone)]
struct Entry {
    hook: Arc<dyn Erased>,
    name: String,
    is_stream_safe: bool,
    holds_calls: bool,
}

impl std::fmt::Debug for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Entry {
    /// Logs a failure.
    fn succeeded(&self, outcome: Result<Result<(), HookError>, Box<dyn Any + Send>>) -> bool {
        let reason = match outcome {
            Ok(Ok(())) => return true,
            Ok(Err(error)) => error.to_string(),
            Err(panic) => {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                format!("it panicked: {}", message.unwrap_or_default())
            }
        };
        tracing::warn!(hook = self.name, ?reason, "a hook failed, and was skipped");
        false
    }
}

/// Hooks in the order in which they run. Each sees the changes made before it.
#[derive(Clone, Debug, Default)]
pub struct Hooks(Vec<Entry>);

impl Hooks {
    /// No hooks, so that bytes pass unchanged both ways.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a hook at the end.
    #[must_use]
    pub fn with(mut self, hook: impl Hook) -> Self {
        self.0.push(Entry {
            name: Erased::name(&hook).to_owned(),
            is_stream_safe: hook.is_stream_safe(),
            holds_calls: hook.holds_calls(),
            hook: Arc::new(hook),
        });
        self
    }

    fn running(&self, is_streamed: bool) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.is_stream_safe || !is_streamed)
    }

    pub(super) fn any_run(&self, is_streamed: bool) -> bool {
        self.running(is_streamed).next().is_some() || self.hold_calls()
    }

    pub(super) fn hold_calls(&self) -> bool {
        self.0.iter().any(|entry| entry.holds_calls)
    }

    pub(super) fn on_request(&self, request: RequestContext) -> RequestContext {
        self.running(request.is_streamed()).fold(request, |request, entry| {
            let mut draft = request.clone();
            if entry.succeeded(catch_unwind(AssertUnwindSafe(|| entry.hook.on_request(&mut draft)))) {
                draft
            } else {
                request
            }
        })
    }

    /// Gives the response if it has changed.
    pub(super) async fn on_response(&self, mut turn: ResponseContext) -> Result<Option<Value>, Refusal> {
        let is_streamed = turn.request().is_streamed();
        for entry in self.0.iter().filter(|entry| entry.holds_calls || !is_streamed) {
            let mut draft = turn.clone();
            if entry.succeeded(AssertUnwindSafe(entry.hook.on_response(&mut draft)).catch_unwind().await) {
                turn = draft;
            } else {
                turn.keep_usage_of(draft);
            }
        }
        turn.into_outcome()
    }
}
