//! When to watch, so that the job loses no more than a fixed share of its time.

/// Of the run's time.
pub const SHARE: f64 = 0.007;
/// What may be spent ahead, and what may be saved up.
const ADVANCE_SECONDS: f64 = 0.005;
const MOST_SAVED_SECONDS: f64 = 0.05;
/// A window ends early once it is this far over the budget.
const MOST_DEBT_SECONDS: f64 = 0.015;
const SHORTEST_WAIT_SECONDS: f64 = 0.02;

pub struct Budget {
    /// The time up to which it has been credited.
    seconds: f64,
    balance: f64,
}

impl Budget {
    pub fn new(now: f64) -> Self {
        Self { seconds: now, balance: ADVANCE_SECONDS }
    }

    pub fn charge(&mut self, now: f64, cost_seconds: f64) {
        self.balance = (self.balance + SHARE * (now - self.seconds)).min(MOST_SAVED_SECONDS) - cost_seconds;
        self.seconds = now;
    }

    /// How long to wait before a window that costs this much.
    pub fn wait_seconds(&self, cost_seconds: f64) -> f64 {
        // Waking up has a cost too, so a brief wait would never end.
        Some((cost_seconds.min(MOST_SAVED_SECONDS / 2.0) - self.balance) / SHARE)
            .filter(|&it| it > SHORTEST_WAIT_SECONDS)
            .unwrap_or(0.0)
    }

    /// How long a window may go on that takes this share of the job's time.
    pub fn affordable_seconds(&self, slowdown: f64) -> f64 {
        let left = self.balance + MOST_DEBT_SECONDS;
        if left > 0.0 { left / (slowdown - SHARE).max(0.0) } else { 0.0 }
    }
}
