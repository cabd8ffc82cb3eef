//! The runs of an application that `check` measures: the watched one, and the reruns of `--scale`.

pub mod command;
mod growth;
pub mod scale;
#[cfg(test)]
mod scale_tests;
mod watch;

pub use watch::{Job, Markers, Saving, Start, watch_command, watch_process};
