//! Commands that write out what is built into memsat.

use super::{Cli, Outcome, console};
use crate::measure::markers;
use anyhow::{Context, Result};
use clap::CommandFactory;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum FileCommand {
    /// Write the header and library for marking regions on a machine without LIKWID
    #[command(after_help = "Example:\n  memsat markers markers")]
    Markers {
        /// Gets include/ and lib/
        dir: PathBuf,
    },
    /// Print the JSON Schema of the record
    #[command(after_help = "Example:\n  memsat schema > record.schema.json")]
    Schema,
    /// Write the man pages
    #[command(after_help = "Example:\n  memsat man ~/.local/share/man/man1")]
    Man {
        /// Gets one page for each command
        dir: PathBuf,
    },
    /// Print a shell's completions
    #[command(after_help = "Example:\n  memsat completions bash > ~/.local/share/bash-completion/completions/memsat")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn install_markers(dir: &Path) -> Result<String> {
    markers::install(dir)?;
    let dir = std::path::absolute(dir)?;
    let dir = shlex::try_quote(dir.to_str().context("the folder's name is not UTF-8")?)?;
    let link = format!("-L{dir}/lib -Wl,-rpath,{dir}/lib -llikwid");
    Ok(format!("cc -DLIKWID_PERFMON -I{dir}/include app.c {link}\ngfortran {dir}/include/likwid.f90 app.f90 {link}\n"))
}

pub fn main(command: FileCommand) -> Outcome {
    let text = match command {
        FileCommand::Markers { dir } => install_markers(&dir)?,
        FileCommand::Schema => crate::record::SCHEMA.into(),
        FileCommand::Man { dir } => {
            let written = std::fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(Cli::command(), &dir));
            written.with_context(|| format!("cannot write to {}", dir.display()))?;
            String::new()
        }
        FileCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "memsat", &mut script);
            String::from_utf8(script)?
        }
    };
    console::print(&text).map(|_| 0)
}
