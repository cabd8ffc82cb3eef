//! How long a window should last, and how often to look at it.

use super::budget::SHARE;

const SHORTEST_SECONDS: f64 = 0.04;
const LONGEST_SECONDS: f64 = 4.0;
/// A window shows no load until a line's lifetime in the cache has passed, so it lasts for several.
const LIFETIMES: f64 = 6.0;
const LONGEST_LIFETIME_SECONDS: f64 = 0.15;
/// While nothing has been visited. A stream that starts must soon be seen in many words.
const QUIET_LIFETIME_SECONDS: f64 = 0.04;
/// Times what its arming takes, which a whole window costs. A window is long enough to pay for itself.
const COST_OF_ARMING: f64 = 1.5;
/// Of the busiest words. A window that spans whole iterations counts every word alike, where a short one hits or misses.
const VISITS: f64 = 3.0;
/// Of the time for which the job has run unchanged: the usual length, the most that visits may ask for, and the most of all.
const USUAL_OF_AGE: f64 = 0.02;
const MOST_OF_AGE_FOR_VISITS: f64 = 0.1;
const MOST_OF_AGE: f64 = 0.3;
/// Where lines are used in part, it takes many of them to tell how much.
const USUAL_OF_AGE_IF_PARTIAL: f64 = 0.004;
/// Of the pause between two visits, for which a watchpoint that has used up its hits may wait to be noticed.
const BLIND_OF_PAUSE: f64 = 0.25;
const SHORTEST_POLL_SECONDS: f64 = 1e-3;
const LONGEST_POLL_SECONDS: f64 = 0.025;
/// What each window leaves of the weight of all before it.
const DECAY: f64 = 0.9;

/// What recent windows showed, roughly.
#[derive(Default)]
pub struct History {
    /// What it took to start one.
    arming_seconds: f64,
    seconds: f64,
    /// How often their visits would have filled the cache.
    fills: f64,
    /// The visits a second of the busiest word.
    visit_rate: f64,
}

impl History {
    pub fn note_arming(&mut self, seconds: f64) {
        self.arming_seconds = self.arming_seconds.midpoint(seconds);
    }

    pub fn note_window(&mut self, seconds: f64, fills: f64, most_visits: u32) {
        self.seconds = DECAY * self.seconds + seconds;
        self.fills = DECAY * self.fills + fills;
        self.visit_rate = (DECAY * self.visit_rate).max(f64::from(most_visits) / seconds.max(SHORTEST_SECONDS));
    }

    pub fn window_seconds(&self, age: f64, has_partial_lines: bool) -> f64 {
        let lifetime = if self.fills > 0.0 {
            (self.seconds / self.fills).min(LONGEST_LIFETIME_SECONDS)
        } else {
            QUIET_LIFETIME_SECONDS
        };
        let usual = match self.visit_rate {
            _ if has_partial_lines => USUAL_OF_AGE_IF_PARTIAL * age,
            0.0 => USUAL_OF_AGE * age,
            rate => (VISITS / rate).clamp(USUAL_OF_AGE * age, MOST_OF_AGE_FOR_VISITS * age),
        };
        let wanted = usual.max(LIFETIMES * lifetime).max(COST_OF_ARMING * self.arming_seconds / SHARE);
        wanted.min(MOST_OF_AGE * age).clamp(SHORTEST_SECONDS, LONGEST_SECONDS)
    }

    /// Of a window that takes this share of the job's time while it lasts.
    pub fn least_cost(&self, slowdown: f64) -> f64 {
        self.arming_seconds + slowdown * SHORTEST_SECONDS
    }

    pub fn poll_seconds(&self) -> f64 {
        (BLIND_OF_PAUSE / self.visit_rate).clamp(SHORTEST_POLL_SECONDS, LONGEST_POLL_SECONDS)
    }
}
