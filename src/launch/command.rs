//! A command to start, and how it ended.

use super::inheritance::Inherited;
use crate::record::CpuSet;
use anyhow::{Context, Result};
use memsat_stream::CpuMask;
use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::Instant;

/// How to start the application.
#[derive(Clone, Default)]
pub struct Launch {
    pub command: Vec<OsString>,
    pub cpus: Option<CpuSet>,
    pub environment: Vec<(String, OsString)>,
    /// Others will follow, and need stdin and stdout too.
    pub is_one_of_many: bool,
    /// A repeat cannot have the input that the first run consumed, unless it is a file.
    pub repeat: bool,
}

impl Launch {
    /// The program's name, which is safe to save. A word that names no file may be a whole command line with its secrets.
    pub fn program_name(&self) -> String {
        let word = self.command.first().map(|word| word.to_string_lossy()).unwrap_or_default();
        if std::path::Path::new(&*word).exists() {
            return word.into();
        }
        word.split(|letter: char| letter.is_whitespace() || "=:".contains(letter)).next().unwrap_or_default().into()
    }

    pub(super) fn command(&self, inherited: Inherited) -> Result<Command> {
        let (program, arguments) = self.command.split_first().context("no command was given")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(self.environment.iter().cloned());
        if self.repeat {
            let stdin = std::path::Path::new("/proc/self/fd/0");
            let file = if stdin.is_file() { std::fs::File::open(stdin).ok() } else { None };
            command.stdin(file.map_or(Stdio::null(), Stdio::from));
        }
        inherited.hand_to(&mut command, self.cpus.as_ref().map(|cpus| CpuMask::new(cpus.iter())));
        Ok(command)
    }

    pub(super) fn cannot_start(&self) -> String {
        let name = self.program_name();
        let remedy = if self.command.first().is_some_and(|word| *word != *name) {
            "no shell is involved, so give each word apart, put `env` before a variable, or `sh -c` before a pipeline"
        } else {
            "check its permissions and its path (./NAME in this folder)"
        };
        format!("cannot start {name}; {remedy}")
    }
}

/// A process that we started ourselves.
#[derive(Clone, Copy)]
pub struct Ended {
    /// 128 plus the number of a signal that ended it.
    pub status: i32,
    pub signal: Option<i32>,
    pub at: Instant,
}

impl Ended {
    pub(super) fn now(status: i32, signal: Option<i32>) -> Self {
        Self { status, signal, at: Instant::now() }
    }
}
