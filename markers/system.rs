//! The few C library calls that the markers need, all of which glibc 2.17 has.

use crate::board::Board;
use core::ffi::{CStr, c_char, c_int, c_long, c_ulong, c_void};
use core::sync::atomic::Ordering::Relaxed;

const CLOCK_MONOTONIC: c_int = 1;
const MOST_CPUS: usize = 8192;

#[link(name = "c")]
unsafe extern "C" {
    safe fn clock_gettime(clock: c_int, time: &mut [c_long; 2]) -> c_int;
    pub safe fn abort() -> !;
    pub safe fn getpid() -> c_int;
    pub safe fn sched_getcpu() -> c_int;
    pub safe fn pthread_self() -> usize;
    pub safe fn pthread_atfork(
        prepare: Option<extern "C" fn()>,
        parent: Option<extern "C" fn()>,
        child: Option<extern "C" fn()>,
    ) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    fn getenv(name: *const c_char) -> *const c_char;
    fn sched_setaffinity(thread: c_int, bytes: usize, mask: *const c_ulong) -> c_int;
    fn shmat(id: c_int, at: *const c_void, flags: c_int) -> *mut c_void;
    fn shmdt(at: *const c_void) -> c_int;
}

/// Nanoseconds on the clock that all processes share.
pub fn now() -> u64 {
    let mut time = [0; 2];
    clock_gettime(CLOCK_MONOTONIC, &mut time);
    time[0] as u64 * 1_000_000_000 + time[1] as u64
}

/// glibc has had `gettid` only since 2.30. Other architectures have no watchpoints to use it for.
pub fn thread_id() -> u32 {
    let number = if cfg!(target_arch = "x86_64") {
        186
    } else if cfg!(target_arch = "aarch64") {
        178
    } else {
        return 0;
    };
    // SAFETY: this system call takes no argument, and cannot fail.
    unsafe { syscall(number) as u32 }
}

/// The cycle counter, where it is finer and cheaper than the clock.
pub fn cycles() -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction.
    return Some(unsafe { core::arch::x86_64::_rdtsc() });
    #[cfg(not(target_arch = "x86_64"))]
    None
}

pub fn with_variable<T>(name: &CStr, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    // SAFETY: the name ends with a NUL, and so does a value that is not null.
    let value = unsafe { CStr::from_ptr(getenv(name.as_ptr()).as_ref()?) };
    read(value.to_str().ok()?)
}

pub fn attach_board(id: c_int, token: u64) -> Option<&'static Board> {
    // SAFETY: any segment is long enough for the token. One that holds it has the board's size, every bit pattern is a
    // valid board, and it is never detached.
    unsafe {
        let address = shmat(id, core::ptr::null(), 0);
        if address as isize == -1 {
            return None;
        }
        let board = address.cast::<Board>();
        if (*board).token.load(Relaxed) != token {
            shmdt(address);
            return None;
        }
        Some(&*board)
    }
}

pub fn pin(cpu: c_int) -> bool {
    const BITS: usize = c_ulong::BITS as usize;
    let mut mask: [c_ulong; MOST_CPUS / BITS] = [0; _];
    let Some(word) = mask.get_mut(cpu as usize / BITS) else { return false };
    *word = 1 << (cpu as usize % BITS);
    // SAFETY: the kernel reads only the given number of bytes.
    unsafe { sched_setaffinity(0, size_of_val(&mask), mask.as_ptr()) == 0 }
}
