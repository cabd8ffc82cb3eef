//! memsat answers one question: is memory bandwidth the limit here?
//!
//! Its interface is the command line and the JSON that it writes; `docs/architecture.md` maps the modules.

mod analysis;
mod archive;
mod cli;
mod counters;
#[cfg(test)]
mod fuzz;
mod import;
mod launch;
mod machine;
mod measure;
mod plan;
mod record;
mod report;
mod saving;
mod series;
mod stats;
#[cfg(test)]
mod testing;
mod text;
mod thresholds;
mod usage;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
