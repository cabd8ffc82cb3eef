//! The shared memory that marked applications and memsat both attach.
//!
//! It holds only atomics, starts as zeros and is never locked, so a process can die at any point without harm to
//! the others, and what it had counted survives.

use core::ffi::CStr;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

/// Holds the board's System V identifier and its token, as `ID:TOKEN`.
pub const BOARD_VARIABLE: &CStr = c"MEMSAT_MARKERS";
/// The MPI rank to which a process's times belong.
pub const RANK_VARIABLE: &CStr = c"MEMSAT_RANK";

pub const MOST_REGIONS: usize = 16_384;
/// One for each region on each thread that enters it.
pub const MOST_SLOTS: usize = 131_072;
pub const NAME_BYTES: usize = 112;

#[repr(C)]
pub struct Board {
    /// A launcher may carry the variable to another host, where the identifier means something else.
    pub token: AtomicU64,
    pub regions_used: AtomicU32,
    pub slots_used: AtomicU32,
    /// Not 0 once a thread could not enter a region because the board was full.
    pub dropped: AtomicU64,
    /// One more than each region's index, in order of first use; set once its name is written.
    pub order: [AtomicU32; MOST_REGIONS],
    /// A hash table, never more than two thirds full.
    pub regions: [Region; MOST_REGIONS * 3 / 2],
    pub slots: [Slot; MOST_SLOTS],
    /// One for each slot.
    pub last_calls: [LastCall; MOST_SLOTS],
}

#[repr(C, align(64))]
pub struct Region {
    /// Of the whole tag; 0 marks a free entry.
    pub hash: AtomicU64,
    /// See [`OpenTime`].
    pub open: AtomicU64,
    pub name: [AtomicU8; NAME_BYTES],
}

/// Written by one thread only.
#[repr(C, align(64))]
pub struct Slot {
    /// One more than the region's index.
    pub region: AtomicU32,
    pub rank: AtomicU32,
    pub calls: AtomicU64,
    pub nanos: AtomicU64,
    /// 0 while closed.
    pub started: AtomicU64,
    pub bytes: AtomicU64,
    /// The part of `bytes` that was declared as written.
    pub written_bytes: AtomicU64,
    /// Not 0 if some bytes were declared as a total, which leaves the mix unknown.
    pub unsplit: AtomicU8,
    /// Not 0 after a start while open, or a stop while closed.
    pub unbalanced: AtomicU8,
    /// Not 0 after a brief call: the next one stays out of the region's [`OpenTime`], which all threads contend for.
    pub brief: AtomicU8,
    /// The part of `nanos` that stayed out of it.
    pub private_nanos: AtomicU64,
}

/// Whose a slot is, and when its last finished call ran. That places a watchpoint's hit, which memsat sees a little late.
#[repr(C, align(64))]
pub struct LastCall {
    pub pid: AtomicU32,
    pub thread: AtomicU32,
    pub started: AtomicU64,
    pub stopped: AtomicU64,
    /// Those that were declared in all calls. The slot's own cache line is full.
    pub flops: AtomicU64,
}

/// How long a region has been open on any thread, in one word so that one compare-and-swap updates it.
///
/// The low bits count the threads inside. The rest hold the total in units of 16 ns, good for 52 days, less the
/// time of opening while any thread is inside.
#[derive(Clone, Copy)]
pub struct OpenTime(pub u64);

impl OpenTime {
    const THREAD_BITS: u32 = 16;
    const UNIT_BITS: u32 = 4;

    pub fn threads(self) -> u64 {
        self.0 & ((1 << Self::THREAD_BITS) - 1)
    }

    pub fn stamp(nanos: u64) -> u64 {
        nanos >> Self::UNIT_BITS << Self::THREAD_BITS
    }

    // Each side of the board uses only its half of these.
    #[allow(dead_code)]
    pub fn enter(self, now: u64) -> Self {
        Self(self.0.wrapping_add(1).wrapping_sub(if self.threads() == 0 { Self::stamp(now) } else { 0 }))
    }

    #[allow(dead_code)]
    pub fn leave(self, now: u64) -> Self {
        Self(self.0.wrapping_sub(1).wrapping_add(if self.threads() == 1 { Self::stamp(now) } else { 0 }))
    }

    #[allow(dead_code)]
    pub fn nanos(self, now: u64) -> u64 {
        let total = self.0.wrapping_add(if self.threads() > 0 { Self::stamp(now) } else { 0 }) as i64;
        // Racing threads can leave a total a little below zero.
        ((total >> Self::THREAD_BITS).max(0) as u64) << Self::UNIT_BITS
    }
}
