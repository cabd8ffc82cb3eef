//! The kernel's interfaces. Nothing here decides what to sample.

mod copy;
mod event;
mod faults;
pub mod process;
mod stack;
mod timer;
mod watchpoints;

pub use copy::string_copy;
pub use faults::{Faults, RawFault};
pub use stack::RawSample;
pub use timer::{Taken, Timer, Timers, try_timers};
pub use watchpoints::{Kernel, Regions};

use crate::samples::{Loss, Membership};
use rustix::time::{ClockId, clock_gettime};
use std::ops::Range;

pub struct RawHit {
    pub thread: u32,
    /// The word that was accessed.
    pub word_address: u64,
    pub seconds: f64,
    pub cpu: u32,
    pub address: u64,
    pub source: u64,
    pub destination: u64,
    pub regions: Membership,
}

pub struct MemoryMap {
    /// Its mappings that hold data, in order.
    pub ranges: Vec<Range<u64>>,
    pub resident_bytes: u64,
}

/// What watchpoints need of the system. Tests put a modelled job behind it.
pub trait System {
    fn seconds(&self) -> f64;
    /// The CPU time that the calling thread has used.
    fn own_seconds(&self) -> f64;
    fn is_traced(&self, pid: u32) -> bool;
    fn memory_map(&self, pid: u32) -> Option<MemoryMap>;
    /// Those of the addresses that have a page.
    fn present(&self, pid: u32, addresses: &[u64]) -> Vec<u64>;
    /// Each watchpoint switches itself off after so many hits.
    fn arm(&mut self, pid: u32, thread: u32, words: &[u64], hits: u32) -> Result<(), Loss>;
    /// Switches on a watchpoint that has used up its hits. Returns whether it could.
    fn grant(&mut self, thread: u32, word: u64, hits: u32) -> bool;
    /// Of an armed thread, since any earlier time.
    fn cpu_seconds(&self, thread: u32) -> f64;
    /// Returns the hits so far. A hit wakes nobody: the waker could take the core from a thread that is in mid-line.
    fn wait(&mut self, until_seconds: f64) -> Vec<RawHit>;
    /// Removes all watchpoints, and returns the hits that are left.
    fn disarm(&mut self) -> Vec<RawHit>;
    /// Frees what is kept for all other threads.
    fn keep_only(&mut self, threads: &[u32]);
}

fn read_clock(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

pub fn now() -> f64 {
    read_clock(ClockId::Monotonic)
}

pub fn thread_seconds() -> f64 {
    read_clock(ClockId::ThreadCPUTime)
}
