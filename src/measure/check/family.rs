//! The processes that memsat starts, and everything that they start in turn.

use super::processes::descendants;
use super::system::{ENDING, Inherited, Signals};
use crate::record::CpuSet;
use anyhow::{Context, Result};
use memsat_stream::CpuMask;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};
use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How long processes that outlive the application get to end by themselves, and then after SIGTERM.
pub const GRACE: Duration = Duration::from_secs(2);

/// How to start the application.
#[derive(Clone, Default)]
pub struct Launch {
    pub command: Vec<OsString>,
    pub cpus: Option<CpuSet>,
    pub environment: Vec<(String, OsString)>,
    /// A repeat cannot have the input that the first run consumed, unless it is a file.
    pub repeat: bool,
}

/// A process that we started ourselves.
#[derive(Clone, Copy)]
pub struct Ended {
    /// 128 plus the number of a signal that ended it.
    pub status: i32,
    pub at: Instant,
}

pub struct Family {
    signals: Signals,
    inherited: Inherited,
    running: Vec<Pid>,
    /// For the caller to take.
    pub ended: Vec<Ended>,
    /// A signal has asked us to end.
    pub interrupted: bool,
    has_children: bool,
}

impl Family {
    pub fn new(inherited: Inherited) -> Self {
        // Orphans then become our children, so that they are still watched, and none is left behind.
        let _ = set_child_subreaper(Some(getpid()));
        Self {
            signals: Signals::hold(),
            inherited,
            running: Vec::new(),
            ended: Vec::new(),
            interrupted: false,
            has_children: false,
        }
    }

    pub fn start(&mut self, launch: &Launch) -> Result<()> {
        let (program, arguments) = launch.command.split_first().context("no command was given")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(launch.environment.iter().cloned());
        if launch.repeat {
            let stdin = std::path::Path::new("/proc/self/fd/0");
            command.stdin(
                stdin.is_file().then(|| std::fs::File::open(stdin).ok()).flatten().map_or(Stdio::null(), Stdio::from),
            );
        }
        self.signals.prepare(&mut command, self.inherited, launch.cpus.as_ref().map(|cpus| CpuMask::new(cpus.iter())));
        let child = command.spawn().with_context(|| {
            format!("cannot start {}; check its permissions and its path (./NAME in this folder)", program.display())
        })?;
        self.running.push(Pid::from_child(&child));
        self.has_children = true;
        Ok(())
    }

    /// Whether a process that we started ourselves still runs.
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn has_children(&self) -> bool {
        self.has_children
    }

    /// Sleeps until a signal comes or a child ends, at most for `timeout`. Signals are passed on.
    pub fn wait(&mut self, timeout: Duration) {
        if let Some(received) = self.signals.wait(timeout).filter(|received| received.signal != Signal::CHILD) {
            self.interrupted |= ENDING.contains(&received.signal);
            for &pid in self.running.iter().filter(|_| !received.from_terminal) {
                let _ = kill_process(pid, received.signal);
            }
        }
        self.has_children = loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if self.running.contains(&pid) => {
                    self.running.retain(|&running| running != pid);
                    let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                    self.ended.push(Ended { status: code.unwrap_or(1), at: Instant::now() });
                }
                Ok(Some(_)) => {}
                Ok(None) => break true,
                Err(_) => break false,
            }
        };
    }

    /// Waits for what was started, and for what it leaves: for ever, or for the grace period.
    pub fn wait_for_all(&mut self, wait_children: bool) {
        while self.is_running() || wait_children && self.has_children && !self.interrupted {
            self.wait(GRACE);
        }
        self.linger(GRACE, None);
        self.end_leftovers();
    }

    fn linger(&mut self, time: Duration, repeating: Option<Signal>) {
        let deadline = Instant::now() + time;
        while self.has_children && Instant::now() < deadline {
            if let Some(signal) = repeating {
                signal_descendants(signal);
            }
            self.wait(Duration::from_millis(20));
        }
    }

    /// Ends the processes that outlived the application, and returns how many there were.
    pub fn end_leftovers(&mut self) -> usize {
        let leftovers = if self.has_children { signal_descendants(Signal::TERM) } else { 0 };
        self.linger(GRACE, None);
        self.linger(GRACE, Some(Signal::KILL));
        leftovers
    }
}

fn signal_descendants(signal: Signal) -> usize {
    let others = descendants(&[std::process::id()]).into_iter().filter(|process| process.pid != std::process::id());
    others
        .filter_map(|process| Pid::from_raw(process.pid as i32))
        .filter(|&pid| kill_process(pid, signal).is_ok())
        .count()
}
