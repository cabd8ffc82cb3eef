//! When to watch, and for how long, so that the job loses no more than a fixed share of its time.

/// Of the run's time.
const SHARE: f64 = 0.009;
/// What may be spent ahead, and what may be saved up.
const ADVANCE_SECONDS: f64 = 0.005;
const MOST_SAVED_SECONDS: f64 = 0.05;
/// A window ends early once it is this far over the budget.
const MOST_DEBT_SECONDS: f64 = 0.015;
const SHORTEST_WAIT_SECONDS: f64 = 0.02;
const SHORTEST_WINDOW_SECONDS: f64 = 0.04;
const LONGEST_WINDOW_SECONDS: f64 = 4.0;
/// A window shows no load until a line's lifetime in the cache has passed, so it lasts for several.
const LIFETIMES: f64 = 6.0;
const LONGEST_LIFETIME_SECONDS: f64 = 0.15;
/// Times what its arming takes, which a whole window costs. A window is long enough to pay for itself.
const COST_OF_ARMING: f64 = 1.5;
/// Of the time for which the job has run unchanged. Windows that span whole iterations count more evenly than short ones.
const USUAL_OF_AGE: f64 = 0.02;
/// Where lines are used in part, it takes many of them to tell how much.
const USUAL_OF_AGE_IF_PARTIAL: f64 = 0.004;
const MOST_OF_AGE: f64 = 0.3;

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

    /// How long to wait before a window that takes this long to arm.
    pub fn wait_seconds(&self, arming_seconds: f64) -> f64 {
        // Waking up has a cost too, so a brief wait would never end.
        Some((arming_seconds.min(MOST_SAVED_SECONDS / 2.0) - self.balance) / SHARE)
            .filter(|&it| it > SHORTEST_WAIT_SECONDS)
            .unwrap_or(0.0)
    }

    /// How long a window may go on that takes this share of the job's time.
    pub fn affordable_seconds(&self, slowdown: f64) -> f64 {
        let left = self.balance + MOST_DEBT_SECONDS;
        if left > 0.0 { left / (slowdown - SHARE).max(0.0) } else { 0.0 }
    }

    /// `lifetime` is a rough guess at a line's, and `arming_seconds` what it took to start the last window.
    pub fn window_seconds(age: f64, lifetime: f64, arming_seconds: f64, has_partial_lines: bool) -> f64 {
        let usual = age * if has_partial_lines { USUAL_OF_AGE_IF_PARTIAL } else { USUAL_OF_AGE };
        let wanted = (LIFETIMES * lifetime.min(LONGEST_LIFETIME_SECONDS))
            .max(usual)
            .max(COST_OF_ARMING * arming_seconds / SHARE);
        wanted.min(MOST_OF_AGE * age).clamp(SHORTEST_WINDOW_SECONDS, LONGEST_WINDOW_SECONDS)
    }
}
