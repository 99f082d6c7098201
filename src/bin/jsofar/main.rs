//! The `jsofar` command line.

mod args;
mod excerpt;
mod failure;
mod files;
mod gate;
mod input;
mod output;
mod parse;
mod predict;
mod screen;
mod selftest;
#[cfg(feature = "serve")]
mod serve;

use std::process::ExitCode;

use clap::Parser as _;

use args::{Cli, Command};

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Parse(args) => parse::run(&args),
        Command::Predict(args) => predict::run(&args),
        Command::Gate(args) if args.selftest => selftest::run(),
        Command::Gate(args) => gate::run(&args),
        #[cfg(feature = "serve")]
        Command::Serve(args) => serve::run(&args),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
