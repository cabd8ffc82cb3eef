//! Socket-wide counters that are reopened every hour, so that they can run for months.
//!
//! AMD's memory controllers have counters that stop at 2^48 in place of wrapping, which takes a busy channel four
//! days. Only kernels with commit 2492e5aba2be reset them in time, but on every kernel a new event starts from zero.

use super::meter::{Count, Counter};
use std::io;

/// How long one event is kept open.
const LIFETIME_NANOSECONDS: u64 = 3600 * 1_000_000_000;
/// From here on such a counter may have stopped, or the kernel may have taken its growth for a negative number.
const SATURATION_RISK: u64 = 1 << 47;

type Open = Box<dyn Fn() -> io::Result<Box<dyn Counter>>>;

/// The totals of a series of events that follow each other, as if they were one.
pub struct Reopening {
    open: Open,
    can_saturate: bool,
    current: Box<dyn Counter>,
    /// Added to the current event's value, time enabled and time running.
    offsets: [u64; 3],
}

fn fields(count: Count) -> Option<[u64; 3]> {
    let [enabled, running] = count.times?;
    Some([count.value, enabled, running])
}

impl Reopening {
    pub fn new(pmu: &str, open: Open) -> io::Result<Self> {
        Ok(Self { current: open()?, open, can_saturate: pmu.starts_with("amd_umc"), offsets: [0; 3] })
    }

    /// The new event goes on from `totals`. What passes between the two readings is left out of the count and of its
    /// times alike, so a rate is not affected. The old event stays if there is no new one.
    fn reopen(&mut self, totals: [u64; 3]) -> Option<()> {
        let mut next = (self.open)().ok()?;
        let start = fields(next.count()?)?;
        self.offsets = std::array::from_fn(|field| totals[field].wrapping_sub(start[field]));
        self.current = next;
        Some(())
    }
}

impl Counter for Reopening {
    fn count(&mut self) -> Option<Count> {
        let own = fields(self.current.count()?)?;
        let totals = std::array::from_fn(|field| own[field].wrapping_add(self.offsets[field]));
        let [own_value, age, _] = own;
        if age >= LIFETIME_NANOSECONDS {
            // If this fails, the next reading tries again.
            self.reopen(totals);
        }
        let may_have_stopped = self.can_saturate && own_value >= SATURATION_RISK;
        let [value, enabled, running] = totals;
        (!may_have_stopped).then_some(Count { value, times: Some([enabled, running]) })
    }
}
