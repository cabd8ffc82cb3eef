//! Seeing the job to its end after the watcher has crashed or been killed.

use super::command::{Ended, Launch};
use super::inheritance::Inherited;
use super::signals::{self, ENDING, SignalSet};
use super::stage::Stage;
use crate::machine::Root;
use crate::machine::processes::{Lineage, Stat, is_running};
use anyhow::{Context, Result, bail};
use rustix::process::{Pid, WaitOptions, set_child_subreaper, waitpid};
use std::os::unix::process::CommandExt;
use std::time::Duration;

/// What the front knows once the watcher is gone. The job's first process is then the front's own child.
pub struct Unwatched {
    pub(super) inherited: Inherited,
    pub(super) stage: Stage,
    /// The children that a shell has left to the front, which are no part of the job.
    pub(super) strangers: Vec<u32>,
    /// As a shell would show it. `None` if there never was a watcher.
    pub watcher_status: Option<i32>,
}

pub(super) fn descendants() -> Vec<u32> {
    Lineage::new(&Root::live()).tree(std::process::id()).iter().skip(1).map(|process| process.pid).collect()
}

impl Unwatched {
    /// A job that has not started yet takes this process's place, if there is a `launch`.
    pub fn finish(&self, launch: Option<&Launch>) -> Result<Ended> {
        match (self.stage, launch) {
            (Stage::NotStarted, Some(launch)) => {
                let _ = set_child_subreaper(None);
                Err(launch.command(self.inherited)?.exec()).with_context(|| launch.cannot_start())
            }
            (Stage::NotStarted | Stage::Starting, _) => bail!("there is no result"),
            (Stage::Running { pid }, _) => wait_for(pid),
            (Stage::Exited { code }, _) => Ok(Ended::now(code, None)),
            (Stage::Killed { signal }, _) => Ok(Ended::now(128 + signal, Some(signal))),
        }
    }

    /// Waits for the processes that outlive the command, unless a signal asks memsat to end.
    pub fn wait_for_children(&self) {
        let root = Root::live();
        let is_the_jobs = |pid: u32| {
            !self.strangers.contains(&pid)
                && Stat::of_process(&root, pid).is_some_and(|stat| stat.parent == std::process::id())
        };
        while descendants().into_iter().any(|pid| is_the_jobs(pid) && is_running(&root, pid)) {
            if SignalSet::all().wait(Duration::from_secs(1)).is_some_and(|it| ENDING.contains(&it.signal)) {
                return;
            }
        }
    }
}

fn wait_for(pid: u32) -> Result<Ended> {
    loop {
        let changed = waitpid(Pid::from_raw(pid as i32), WaitOptions::NOHANG | WaitOptions::UNTRACED);
        if let Some((_, status)) = changed.context("the application's status was lost")? {
            match signals::shell_status(status) {
                Some(code) => return Ok(Ended::now(code, status.terminating_signal())),
                None => status.stopping_signal().into_iter().for_each(signals::act_by_default),
            }
        }
        // The terminal signals the whole group. One process alone cannot tell whether any other sender did.
        let received = SignalSet::all().wait(Duration::from_secs(3600));
        if let Some(received) = received.filter(|it| it.signal != libc::SIGCHLD && it.sender != 0) {
            signals::send(pid, received.signal);
        }
    }
}
