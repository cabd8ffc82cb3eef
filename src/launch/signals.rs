//! The C library's signal calls, for any signal number.

use rustix::process::WaitStatus;
use std::mem::MaybeUninit;
use std::time::Duration;

/// The signals that ask a program to end.
pub const ENDING: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
/// Those that stop it, and can be held back.
pub const STOPPING: [i32; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

#[derive(Clone, Copy)]
pub struct SignalSet(libc::sigset_t);

pub struct Received {
    pub signal: i32,
    /// 0 for the kernel, and so for the terminal.
    pub sender: u32,
    /// What came with it, if it was sent with [`queue`].
    pub value: Option<usize>,
}

impl SignalSet {
    fn filled_by(fill: impl FnOnce(*mut libc::sigset_t)) -> Self {
        let mut set = MaybeUninit::zeroed();
        fill(set.as_mut_ptr());
        // SAFETY: zeros are the empty set, and `fill` leaves a valid one.
        Self(unsafe { set.assume_init() })
    }

    pub fn all() -> Self {
        // SAFETY: the pointer is valid for the call.
        Self::filled_by(|set| _ = unsafe { libc::sigfillset(set) })
    }

    pub fn of(signals: &[i32]) -> Self {
        // SAFETY: the pointer is valid for the call.
        Self::filled_by(|set| signals.iter().for_each(|&signal| _ = unsafe { libc::sigaddset(set, signal) }))
    }

    pub fn pending() -> Self {
        // SAFETY: the pointer is valid for the call.
        Self::filled_by(|set| _ = unsafe { libc::sigpending(set) })
    }

    pub fn contains(&self, signal: i32) -> bool {
        // SAFETY: the set is initialised.
        unsafe { libc::sigismember(&self.0, signal) == 1 }
    }

    fn change_mask(&self, how: i32) -> Self {
        // SAFETY: both pointers are valid for the call.
        Self::filled_by(|earlier| _ = unsafe { libc::pthread_sigmask(how, &self.0, earlier) })
    }

    /// Holds these signals back and no others, and returns those that were held before.
    pub fn hold_only(&self) -> Self {
        self.change_mask(libc::SIG_SETMASK)
    }

    pub fn release(&self) -> Self {
        self.change_mask(libc::SIG_UNBLOCK)
    }

    /// Takes one of these signals, which must be held.
    pub fn wait(&self, timeout: Duration) -> Option<Received> {
        let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
        let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
        // SAFETY: the pointers are valid for the call, zeros are a valid `siginfo_t`, and its fields are plain numbers.
        unsafe {
            let signal = libc::sigtimedwait(&self.0, info.as_mut_ptr(), &timeout);
            let info = info.assume_init();
            let sender = if info.si_code > 0 { 0 } else { info.si_pid() as u32 };
            let value = (info.si_code == libc::SI_QUEUE).then(|| info.si_value().sival_ptr as usize);
            (signal > 0).then_some(Received { signal, sender, value })
        }
    }
}

pub fn is_ignored(signal: i32) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills in the old one, and zeros are a valid `sigaction`.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// Otherwise the signal has its default action.
pub fn set_ignored(signal: i32, ignored: bool) {
    // SAFETY: neither action runs any code of ours.
    unsafe { libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// Whether the process was there to take it.
pub fn send(pid: u32, signal: i32) -> bool {
    // SAFETY: the call takes no pointer.
    pid > 0 && unsafe { libc::kill(pid as i32, signal) == 0 }
}

pub fn send_to_group(group: u32, signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::killpg(group as i32, signal) };
}

pub fn queue(pid: u32, signal: i32, value: usize) {
    // SAFETY: the value is never used as a pointer.
    unsafe { libc::sigqueue(pid as i32, signal, libc::sigval { sival_ptr: value as *mut _ }) };
}

/// As a shell shows it: 128 plus the number of a signal that ended the process. `None` if it has not ended.
pub fn shell_status(status: WaitStatus) -> Option<i32> {
    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal))
}

/// Lets a signal end or stop this process, as it did the application. No core is dumped over the application's.
pub fn act_by_default(signal: i32) {
    if signal != libc::SIGSTOP && !STOPPING.contains(&signal) {
        let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    }
    set_ignored(signal, false);
    send(std::process::id(), signal);
    SignalSet::of(&[signal]).release().hold_only();
}
