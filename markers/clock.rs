//! The shared clock, read cheaply: between calls that follow each other closely, the cycle counter carries it on.

use crate::system;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// About 0.1 ms. The real clock is read at least that often, which bounds what a jump of the counter can cost.
const FRESH_CYCLES: u64 = 1 << 18;
/// A reading of the real clock that takes longer was interrupted.
const READING_CYCLES: u64 = 1 << 11;
const RATE_BITS: u32 = 24;

/// Used by one thread only.
#[repr(align(64))]
pub struct Clock {
    /// The counter and the real clock at one moment.
    cycles: AtomicU64,
    nanos: AtomicU64,
    /// Nanoseconds a cycle, in fixed point; 0 until two readings have shown it.
    rate: AtomicU64,
}

impl Clock {
    pub const fn new() -> Self {
        Self { cycles: AtomicU64::new(0), nanos: AtomicU64::new(0), rate: AtomicU64::new(0) }
    }

    #[inline(always)]
    pub fn now(&self) -> u64 {
        let Some(cycles) = system::cycles() else { return system::now() };
        let (since, rate) = (cycles.wrapping_sub(self.cycles.load(Relaxed)), self.rate.load(Relaxed));
        if since < FRESH_CYCLES && rate != 0 {
            return self.nanos.load(Relaxed) + ((since * rate) >> RATE_BITS);
        }
        self.read_afresh(cycles, since)
    }

    #[inline(never)]
    fn read_afresh(&self, cycles: u64, since: u64) -> u64 {
        let nanos = system::now();
        if since >= FRESH_CYCLES {
            let is_sharp = system::cycles().is_some_and(|after| after.wrapping_sub(cycles) < READING_CYCLES);
            let passed = nanos.wrapping_sub(self.nanos.load(Relaxed));
            let is_known = is_sharp && since < 2 * FRESH_CYCLES;
            self.rate.store(if is_known { (passed << RATE_BITS) / since } else { 0 }, Relaxed);
            self.cycles.store(if is_sharp { cycles } else { 0 }, Relaxed);
            self.nanos.store(nanos, Relaxed);
        }
        nanos
    }
}
