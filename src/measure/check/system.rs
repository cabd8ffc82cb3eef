//! Signals, and what a child must inherit as if memsat were not there. All of `check`'s process `unsafe` is here.

use memsat_stream::CpuMask;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

/// The signals that ask a program to end.
pub const ENDING: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];

/// Whether whoever started us had this signal ignored, as `nohup` does.
pub fn is_ignored(signal: i32) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills in the old one, and zeros are a valid `sigaction`.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// Whether a signal to end waits behind [`Signals::hold`].
pub fn asked_to_end() -> bool {
    let mut pending = MaybeUninit::<libc::sigset_t>::zeroed();
    // SAFETY: `sigpending` fills in the set before it is read.
    unsafe {
        libc::sigpending(pending.as_mut_ptr()) == 0
            && ENDING.iter().any(|it| libc::sigismember(pending.as_ptr(), it.as_raw()) == 1)
    }
}

/// What memsat changes in its own process, noted first.
#[derive(Clone, Copy)]
pub struct Inherited {
    descriptor_limit: Rlimit,
}

impl Inherited {
    pub fn note() -> Self {
        Self { descriptor_limit: getrlimit(Resource::Nofile) }
    }
}

pub struct Received {
    pub signal: Signal,
    /// The terminal sends its signals to the application too.
    pub from_terminal: bool,
}

/// Holds signals back for the rest of the process's life, to be collected with [`Signals::wait`].
pub struct Signals {
    held: libc::sigset_t,
    original: libc::sigset_t,
}

impl Signals {
    pub fn hold() -> Self {
        let passed_on = ENDING.into_iter().chain([Signal::USR1, Signal::USR2, Signal::ALARM, Signal::WINCH]);
        let (mut held, mut original) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
        // SAFETY: both sets are initialised by the calls that are given them. An ignored SIGCHLD would discard the
        // application's status.
        unsafe {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::sigemptyset(held.as_mut_ptr());
            for signal in passed_on.chain([Signal::CHILD]).map(Signal::as_raw).filter(|&signal| !is_ignored(signal)) {
                libc::sigaddset(held.as_mut_ptr(), signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, held.as_ptr(), original.as_mut_ptr());
            Self { held: held.assume_init(), original: original.assume_init() }
        }
    }

    pub fn wait(&self, timeout: Duration) -> Option<Received> {
        let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
        let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
        // SAFETY: the pointers are valid for the call, and zeros are a valid `siginfo_t`.
        let (number, code) =
            unsafe { (libc::sigtimedwait(&self.held, info.as_mut_ptr(), &timeout), info.assume_init().si_code) };
        Some(Received { signal: Signal::from_named_raw(number)?, from_terminal: code == libc::SI_KERNEL })
    }

    /// Gives the child the original signal mask and descriptor limit, pins it, and takes `CAP_PERFMON` away.
    pub fn prepare(&self, command: &mut Command, inherited: Inherited, cpus: Option<CpuMask>) {
        let original = self.original;
        let before_exec = move || {
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            setrlimit(Resource::Nofile, inherited.descriptor_limit)?;
            // Dropping it from the inheritable set drops it from the ambient set too.
            if let Some(mut sets) =
                capabilities(None).ok().filter(|sets| sets.inheritable.contains(CapabilitySet::PERFMON))
            {
                sets.inheritable.remove(CapabilitySet::PERFMON);
                set_capabilities(None, sets)?;
            }
            // SAFETY: `original` is an initialised set.
            unsafe { libc::sigprocmask(libc::SIG_SETMASK, &original, std::ptr::null_mut()) };
            cpus.as_ref().map_or(Ok(()), CpuMask::apply)
        };
        // SAFETY: the closure only makes system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(before_exec) };
    }
}
