//! What a probe may spend on looks whose cost grows with the job.

use super::Clock;

/// Of one core, unless a probe has its own.
const SHARE: f64 = 0.003;

pub struct Budget {
    share: f64,
    spent: f64,
}

impl Default for Budget {
    fn default() -> Self {
        Self::of(SHARE)
    }
}

impl Budget {
    pub fn of(share: f64) -> Self {
        Self { share, spent: 0.0 }
    }

    /// Whether another look is paid for by `seconds` of the run, and an `advance` of CPU time.
    pub fn allows(&self, seconds: f64, advance: f64) -> bool {
        self.spent <= self.share * seconds + advance
    }

    pub fn charge(&mut self, seconds: f64) {
        self.spent += seconds;
    }

    pub fn spend<T>(&mut self, clock: &dyn Clock, look: impl FnOnce() -> T) -> T {
        let before = clock.cost_seconds();
        let seen = look();
        self.spent += clock.cost_seconds() - before;
        seen
    }
}
