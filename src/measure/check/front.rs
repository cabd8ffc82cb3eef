//! The process that the user started, which only stands in for the application. A child of it, the watcher, does the work.
//!
//! The watcher's descendants are then exactly the job, without the children that a shell may have left to the front.
//! And a signal that reaches both was sent to the whole group, so the application has it already.

use super::inheritance::let_go_of_streams;
use super::relay::{self, Message};
use super::signals::{self, SignalSet};
use crate::machine::Root;
use crate::machine::processes::Stat;
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, getppid, set_parent_process_death_signal, waitpid};
use std::time::Duration;

/// `pkill memsat` must find the front alone, or its signal would pass for the whole group's.
const WATCHER_NAME: &std::ffi::CStr = c"watch";

#[derive(Clone, Copy)]
pub struct Front {
    pub pid: u32,
    /// The process that would be the application's parent without memsat.
    pub parent: u32,
}

fn parent() -> u32 {
    Pid::as_raw(getppid()) as u32
}

/// Returns only in the watcher. Signals must be held, and no thread started.
pub fn split() -> Result<Front> {
    let front = Front { pid: std::process::id(), parent: parent() };
    // SAFETY: this process has one thread, so the child may go on like any program.
    match unsafe { libc::fork() } {
        ..0 => Err(std::io::Error::last_os_error()).context("cannot start a process; see `ulimit -u`"),
        0 => {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            anyhow::ensure!(parent() == front.pid, "memsat was killed");
            rename();
            Ok(front)
        }
        watcher => stand_in(watcher as u32),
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

fn stand_in(watcher: u32) -> ! {
    let_go_of_streams();
    loop {
        let Some(received) = SignalSet::all().wait(Duration::from_secs(3600)) else { continue };
        if received.signal == libc::SIGCHLD {
            follow(watcher);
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

/// Ends or stops as the watcher has.
fn follow(watcher: u32) {
    let changed = waitpid(Pid::from_raw(watcher as i32), WaitOptions::NOHANG | WaitOptions::UNTRACED);
    let Ok(Some((_, status))) = changed else { return };
    if let Some(signal) = status.stopping_signal().or(status.terminating_signal()) {
        signals::act_by_default(signal);
    }
    if let Some(code) = signals::shell_status(status) {
        std::process::exit(code);
    }
}
