//! The process that the user started, which only stands in for the application. A child of it, the watcher, does the work.
//!
//! The watcher's descendants are then exactly the job, without the children that a shell may have left to the front.
//! And a signal that reaches both was sent to the whole group, so the application has it already.
//! If the watcher crashes, the job goes on as the front's child.

use super::inheritance::let_go_of_streams;
use super::relay::{self, Message};
use super::signals::{self, SignalSet};
use super::stage::{SharedStage, Stage};
use crate::machine::Root;
use crate::machine::processes::Stat;
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, getppid, set_child_subreaper, set_parent_process_death_signal, waitpid,
};
use std::time::Duration;

/// `pkill memsat` must find the front alone, or its signal would pass for the whole group's.
const WATCHER_NAME: &std::ffi::CStr = c"watch";
/// How soon the front notices that the job has started, and leaves stdin and stdout to it.
const START_POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub struct Front {
    pub pid: u32,
    /// The process that would be the application's parent without memsat.
    pub parent: u32,
}

fn parent() -> u32 {
    Pid::as_raw(getppid()) as u32
}

/// The process in which [`split`] has returned.
pub enum Half {
    Watcher(Front),
    /// The watcher has crashed or been killed, with this status, or could not be started.
    Front(Option<i32>),
}

impl Front {
    pub fn is_gone(self) -> bool {
        parent() != self.pid
    }

    /// Has the kernel end the watcher when the front is killed or, while there is a job to end first, only wake it.
    pub fn tie_watcher(self, has_job: bool) {
        let _ = set_parent_process_death_signal(Some(if has_job { Signal::CONT } else { Signal::KILL }));
        if !has_job && self.is_gone() {
            signals::send(std::process::id(), libc::SIGKILL);
        }
    }
}

/// Signals must be held, and no thread started. If the watcher ends in order, the front ends in the same way.
pub fn split(shared: &SharedStage, starts_job: bool) -> Half {
    let front = Front { pid: std::process::id(), parent: parent() };
    let _ = set_child_subreaper(Some(getpid()));
    // SAFETY: this process has one thread, so the child may go on like any program.
    match unsafe { libc::fork() } {
        ..0 => Half::Front(None),
        0 => {
            front.tie_watcher(false);
            rename();
            Half::Watcher(front)
        }
        watcher => Half::Front(Some(stand_in(watcher as u32, shared, starts_job))),
    }
}

fn rename() {
    unsafe extern "C" {
        static program_invocation_name: *mut u8;
    }
    let _ = rustix::thread::set_name(WATCHER_NAME);
    let length = std::env::args_os().next().map_or(0, |name| name.len());
    // SAFETY: the C library points this at the first argument, which is writable and which nothing else holds.
    let name = unsafe { std::slice::from_raw_parts_mut(program_invocation_name, length) };
    name.fill(b' ');
    name.iter_mut().zip(WATCHER_NAME.to_bytes()).for_each(|(to, &letter)| *to = letter);
}

/// Returns the status of a watcher that did not end in order.
fn stand_in(watcher: u32, shared: &SharedStage, starts_job: bool) -> i32 {
    let mut holds_streams = true;
    loop {
        // Until the job has started, the front may have to start it itself.
        if holds_streams && (!starts_job || !matches!(shared.get(), Stage::NotStarted | Stage::Starting)) {
            let_go_of_streams();
            holds_streams = false;
        }
        let timeout = if holds_streams { START_POLL } else { Duration::from_secs(3600) };
        let Some(received) = SignalSet::all().wait(timeout) else { continue };
        if received.signal == libc::SIGCHLD {
            if let Some(status) = follow(watcher, shared) {
                return status;
            }
        } else if received.sender != watcher {
            relay::tell(watcher, Message { signal: received.signal, pid: received.sender });
            if received.signal == libc::SIGCONT {
                signals::send(watcher, libc::SIGCONT);
            }
        } else if let Some(stop) = Message::carried_by(&received) {
            // The application may have been continued since.
            if Stat::of_process(&Root::live(), stop.pid).is_none_or(|stat| stat.state == 'T') {
                signals::act_by_default(stop.signal);
            }
        }
    }
}

/// Ends or stops as the watcher has, unless that has crashed.
fn follow(watcher: u32, shared: &SharedStage) -> Option<i32> {
    let (_, status) = waitpid(Pid::from_raw(watcher as i32), WaitOptions::NOHANG | WaitOptions::UNTRACED).ok()??;
    let code = signals::shell_status(status);
    if code.is_some() && !shared.watcher_is_done() {
        return code;
    }
    if let Some(signal) = status.stopping_signal().or(status.terminating_signal()) {
        signals::act_by_default(signal);
    }
    std::process::exit(code?)
}
