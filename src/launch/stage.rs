//! How far the job has got, in memory that the front and the watcher share, so that it outlasts a crash of the watcher.

use anyhow::{Context, Result};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    NotStarted,
    /// It may be running, under a process number that is not known yet.
    Starting,
    Running {
        pid: u32,
    },
    Exited {
        code: i32,
    },
    Killed {
        signal: i32,
    },
}

/// Zeros mean that nothing has happened yet.
#[repr(C)]
pub struct SharedStage {
    stage: AtomicI64,
    watcher_is_done: AtomicBool,
}

impl SharedStage {
    /// Children that are forked later see the same memory.
    pub fn new() -> Result<&'static Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping is page-aligned and holds zeros, which are valid atomics. It is never unmapped.
        let shared = unsafe {
            let address = libc::mmap(std::ptr::null_mut(), size_of::<Self>(), protection, flags, -1, 0);
            (address != libc::MAP_FAILED).then(|| &*address.cast::<Self>())
        };
        shared.ok_or_else(std::io::Error::last_os_error).context("cannot map a page of memory; see `ulimit -v`")
    }

    /// The kind and its number share one word, so that no crash can come between the two.
    pub fn set(&self, stage: Stage) {
        let (kind, number): (i64, i64) = match stage {
            Stage::NotStarted => (0, 0),
            Stage::Starting => (1, 0),
            Stage::Running { pid } => (2, pid.into()),
            Stage::Exited { code } => (3, code.into()),
            Stage::Killed { signal } => (4, signal.into()),
        };
        self.stage.store(number << 8 | kind, SeqCst);
    }

    pub fn get(&self) -> Stage {
        let word = self.stage.load(SeqCst);
        let number = (word >> 8) as i32;
        match word & 0xff {
            0 => Stage::NotStarted,
            1 => Stage::Starting,
            2 => Stage::Running { pid: number as u32 },
            3 => Stage::Exited { code: number },
            _ => Stage::Killed { signal: number },
        }
    }

    /// From here on, the way in which the watcher ends is the way in which memsat should end.
    pub fn set_watcher_done(&self) {
        self.watcher_is_done.store(true, SeqCst);
    }

    pub fn watcher_is_done(&self) -> bool {
        self.watcher_is_done.load(SeqCst)
    }
}
