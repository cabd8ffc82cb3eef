//! The command line: one thin file for each command.

mod check;
mod compare;
mod console;
mod cores;
mod dimms;
mod doctor;
mod explain;
mod files;
mod gpu;
mod health;
mod help;
mod inputs;
mod knee;
mod measuring;
mod out_dir;
mod output;
mod plot;
mod report;
mod run;
mod sources;
mod stream;
mod sweep;
mod tables;
mod topology;
mod values;
mod watch;

use crate::usage::WrongUsage;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use std::process::ExitCode;

/// A gate that the user asked for was missed.
const GATE_MISSED: u8 = 3;

/// Is memory bandwidth the limit here?
///
/// With no command, memsat does `run`: it measures each socket's bandwidth, finds at how many cores a stencil stops
/// speeding up, and saves a record, plots and a page. It needs no root and no configuration.
#[derive(Parser)]
#[command(name = "memsat", version, args_conflicts_with_subcommands = true, max_term_width = 110)]
#[command(after_help = "Examples:\n  memsat\n  memsat check -- ./app\n  memsat run --full --out node-page\n\n\
    Exit codes: 0 done, whatever the verdict; 1 failed; 2 wrong usage; 3 a gate was missed.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Args,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Stream(stream::Args),
    Sweep(sweep::Args),
    Gpu(gpu::Args),
    Check(check::Args),
    Health(health::Args),
    Watch(watch::Args),
    Cores(cores::Args),
    Topology(topology::Args),
    Doctor(doctor::Args),
    Report(report::Args),
    Plot(plot::Args),
    Compare(compare::Args),
    Explain(explain::Args),
    Knee(knee::Args),
    #[command(name = crate::measure::gpu::CHILD_COMMAND, hide = true)]
    GpuProbe(gpu::ProbeArgs),
    #[command(flatten)]
    Files(files::FileCommand),
}

/// The exit code of a command that did its work.
type Outcome = anyhow::Result<u8>;

pub fn main() -> ExitCode {
    crate::measure::live::share_one_arena();
    let cli = Cli::from_arg_matches(&help::by_job(Cli::command()).get_matches()).unwrap_or_else(|error| error.exit());
    let outcome = match cli.command.unwrap_or(Command::Run(cli.run)) {
        Command::Run(args) => run::main(args),
        Command::Stream(args) => stream::main(args),
        Command::Sweep(args) => sweep::main(args),
        Command::Gpu(args) => gpu::main(args),
        Command::GpuProbe(args) => crate::measure::gpu::serve(args.device, args.cpus).map(|()| 0),
        Command::Check(args) => check::main(args),
        Command::Health(args) => health::main(args),
        Command::Watch(args) => watch::main(args),
        Command::Cores(args) => cores::main(args),
        Command::Topology(args) => topology::main(args),
        Command::Doctor(args) => doctor::main(args),
        Command::Report(args) => report::main(args),
        Command::Plot(args) => plot::main(args),
        Command::Compare(args) => compare::main(args),
        Command::Explain(args) => explain::main(args),
        Command::Knee(args) => knee::main(args),
        Command::Files(command) => files::main(command),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        console::error(&error);
        if error.is::<WrongUsage>() { 2 } else { 1 }
    }))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    #[test]
    fn every_command_has_an_example_that_parses() {
        for command in super::Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<&str> =
                help.lines().filter_map(|line| line.find("memsat ").map(|at| &line[at..])).collect();
            assert!(!examples.is_empty(), "{}", command.get_name());
            for example in examples {
                let words = shlex::split(example.split(" > ").next().unwrap()).unwrap();
                assert!(super::Cli::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
