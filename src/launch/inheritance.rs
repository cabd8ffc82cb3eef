//! What memsat was started with, and hands on to the application as if it were not there.

use super::signals::{self, SignalSet};
use memsat_stream::CpuMask;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);
static STREAM_WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Rust's runtime ignores SIGPIPE and opens closed streams before `main`, so this runs earlier still.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_AT_LOAD: extern "C" fn() = note_at_load;

extern "C" fn note_at_load() {
    PIPE_WAS_IGNORED.store(signals::is_ignored(libc::SIGPIPE), Relaxed);
    for (descriptor, closed) in (0..).zip(&STREAM_WAS_CLOSED) {
        // SAFETY: the call only reads a descriptor's flags.
        closed.store(unsafe { libc::fcntl(descriptor, libc::F_GETFD) } < 0, Relaxed);
    }
}

#[derive(Clone, Copy)]
pub struct Inherited {
    descriptor_limit: Rlimit,
    held_signals: SignalSet,
    child_signal_ignored: bool,
}

impl Inherited {
    /// Notes what memsat changes in its own process, and holds every signal back from here on.
    pub fn take_over() -> Self {
        let child_signal_ignored = signals::is_ignored(libc::SIGCHLD);
        // Ignoring it would discard the application's status.
        signals::set_ignored(libc::SIGCHLD, false);
        Self {
            descriptor_limit: getrlimit(Resource::Nofile),
            held_signals: SignalSet::all().hold_only(),
            child_signal_ignored,
        }
    }

    /// Gives it all back to the child, pins that, and takes `CAP_PERFMON` away.
    pub fn hand_to(self, command: &mut Command, cpus: Option<CpuMask>) {
        let before_exec = move || {
            setrlimit(Resource::Nofile, self.descriptor_limit)?;
            // Dropping it from the inheritable set drops it from the ambient set too.
            if let Some(mut sets) =
                capabilities(None).ok().filter(|sets| sets.inheritable.contains(CapabilitySet::PERFMON))
            {
                sets.inheritable.remove(CapabilitySet::PERFMON);
                set_capabilities(None, sets)?;
            }
            for (descriptor, _) in (0..).zip(&STREAM_WAS_CLOSED).filter(|(_, closed)| closed.load(Relaxed)) {
                // SAFETY: nothing in the child uses the stream before the program replaces it.
                unsafe { libc::close(descriptor) };
            }
            signals::set_ignored(libc::SIGPIPE, PIPE_WAS_IGNORED.load(Relaxed));
            signals::set_ignored(libc::SIGCHLD, self.child_signal_ignored);
            self.held_signals.hold_only();
            cpus.as_ref().map_or(Ok(()), CpuMask::apply)
        };
        // SAFETY: the closure only makes system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(before_exec) };
    }
}

/// Leaves stdin and stdout to the application, so that the other end of a pipe sees when it closes them.
pub fn let_go_of_streams() {
    if let Ok(nothing) = std::fs::File::options().read(true).write(true).open("/dev/null") {
        let _ = (rustix::stdio::dup2_stdin(&nothing), rustix::stdio::dup2_stdout(&nothing));
    }
}
