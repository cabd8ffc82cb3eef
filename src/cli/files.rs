//! Commands that write out what is built into memsat.

use super::output::Force;
use super::{Cli, Outcome, console};
use crate::archive::written;
use crate::measure::markers;
use crate::saving;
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
        #[command(flatten)]
        force: Force,
    },
    /// Print the JSON Schema of the record
    #[command(after_help = "Example:\n  memsat schema > record.schema.json")]
    Schema,
    /// Write the man pages
    #[command(after_help = "Example:\n  memsat man ~/.local/share/man/man1")]
    Man {
        /// Gets one page for each command
        dir: PathBuf,
        #[command(flatten)]
        force: Force,
    },
    /// Print a shell's completions
    #[command(after_help = "Example:\n  memsat completions bash > ~/.local/share/bash-completion/completions/memsat")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn write_man_pages(dir: &Path, force: Force) -> Result<()> {
    std::fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let mut main = Cli::command().disable_help_subcommand(true);
    main.build();
    for command in [&main].into_iter().chain(main.get_subcommands().filter(|command| !command.is_hide_set())) {
        let page = clap_mangen::Man::new(command.clone());
        let mut text = Vec::new();
        page.render(&mut text)?;
        force.write(&dir.join(page.get_filename()), &text)?;
    }
    Ok(())
}

fn install_markers(dir: &Path, force: Force) -> Result<String> {
    let include = dir.join("include");
    let sources = markers::SOURCES.map(|(name, text)| (include.join(name), text.as_bytes()));
    sources.iter().try_for_each(|(file, text)| force.permits_content(file, text))?;
    markers::install_library(dir)?;
    saving::create_guarded_folder(&include)?;
    for (file, text) in sources {
        saving::write_guarded(&file, text)?;
        written::add(text);
    }
    let dir = std::path::absolute(dir)?;
    let dir = shlex::try_quote(dir.to_str().context("the folder's name is not UTF-8")?)?;
    let link = format!("-L{dir}/lib -Wl,-rpath,{dir}/lib -llikwid");
    Ok(format!("cc -DLIKWID_PERFMON -I{dir}/include app.c {link}\ngfortran {dir}/include/likwid.f90 app.f90 {link}\n"))
}

pub fn main(command: FileCommand) -> Outcome {
    let text = match command {
        FileCommand::Markers { dir, force } => install_markers(&dir, force)?,
        FileCommand::Schema => crate::record::SCHEMA.into(),
        FileCommand::Man { dir, force } => write_man_pages(&dir, force).map(|()| String::new())?,
        FileCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "memsat", &mut script);
            String::from_utf8(script)?
        }
    };
    console::print(&text).map(|_| 0)
}
