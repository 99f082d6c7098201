//! The ways in which a command fails, and their exit codes.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use crate::output::diagnose;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The input was refused, and the reasons have been printed.
    Refused,
    UsageOrIo(String),
    /// Whoever read the output has had enough.
    ClosedPipe,
}

impl Failure {
    pub fn about(subject: impl Display, error: impl Display) -> Self {
        Self::UsageOrIo(format!("{subject}: {error}"))
    }

    pub fn writing(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::about("standard output", error),
        }
    }

    pub fn report(self) -> ExitCode {
        match self {
            Self::ClosedPipe => ExitCode::SUCCESS,
            Self::Refused => ExitCode::from(1),
            Self::UsageOrIo(message) => {
                diagnose(format_args!("error: {message}"));
                ExitCode::from(2)
            }
        }
    }
}

/// A closed pipe must not turn a refusal into a success.
pub fn verdict(is_valid: bool, printed: Outcome) -> Outcome {
    match printed {
        Ok(()) | Err(Failure::ClosedPipe) if !is_valid => Err(Failure::Refused),
        other => other,
    }
}
