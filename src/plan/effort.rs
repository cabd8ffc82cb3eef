//! How often a step repeats its samples.

use crate::analysis::rates;
use crate::record::Timing;

/// A point whose median is known to this relative error is not visited again: a knee turns on a percent or two.
const SETTLED: f64 = 0.005;
/// A visit takes up to twice this many samples; more and shorter ones would only fill the record.
const SAMPLES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    /// The most times to go round all points or kernels.
    pub rounds: usize,
    /// The fewest on each visit to one.
    pub samples: usize,
    /// The least time that a visit's samples take together.
    pub visit_seconds: f64,
    /// After two rounds, none begins once the step has taken this long.
    pub soft_limit_seconds: f64,
    /// A pass this long needs no warm-up and no second sample, and most multiplexed counters have had their turn.
    pub long_pass_seconds: f64,
}

/// How a visit divides its time.
pub struct Sampling {
    pub samples: usize,
    pub passes_each: u64,
}

impl Effort {
    /// A pass over fewer bytes that takes so long has been held up, and says nothing of the next.
    const LONG_PASS_BYTES: f64 = (1 << 30) as f64;

    /// Whether one such pass is a visit by itself.
    pub fn is_long_pass(&self, seconds: f64, bytes: f64) -> bool {
        seconds >= self.long_pass_seconds && bytes >= Self::LONG_PASS_BYTES
    }

    pub const fn new(rounds: usize, samples: usize, visit_seconds: f64) -> Self {
        Self { rounds, samples, visit_seconds, soft_limit_seconds: f64::INFINITY, long_pass_seconds: 0.1 }
    }

    /// For a reference that someone waits for. Multiplexed counters take turns every few milliseconds.
    pub const fn brief(rounds: usize, samples: usize, visit_seconds: f64) -> Self {
        Self { long_pass_seconds: 0.03, ..Self::new(rounds, samples, visit_seconds) }
    }

    /// The same with visits that are long enough for multiplexed counters.
    pub fn for_counters(self) -> Self {
        Self { visit_seconds: self.visit_seconds.max(self.long_pass_seconds), ..self }
    }

    pub fn sampling(&self, pass_seconds: f64) -> Sampling {
        let passes = ((self.visit_seconds / pass_seconds).ceil() as u64).max(self.samples as u64);
        let passes_each = (passes / SAMPLES).max(1);
        Sampling { samples: passes.div_ceil(passes_each) as usize, passes_each }
    }

    /// Whether a point or kernel is to be visited in the round of this number, counted from 0.
    pub fn wants_visit(&self, timing: &Timing, round: usize, seconds_taken: f64) -> bool {
        let visits = timing.visits.len();
        if visits > round {
            return false;
        }
        visits < 2 || seconds_taken < self.soft_limit_seconds && rates::error(timing).is_none_or(|it| it > SETTLED)
    }
}
