//! How many hits a watchpoint may take. A word that is used all the time would otherwise get millions.

use crate::analysis::least_lifetime;

/// Enough for the neighbours of a stencil.
pub const FULL_GRANT: u32 = 8;
/// Enough to see whether a word is still hot, or a read and then a write.
const SMALL_GRANT: u32 = 2;
/// Each wait of a hot word is this many times the one before.
const BACKOFF: f64 = 3.0;
/// Each wait costs a wake-up.
const SHORTEST_WAIT_SECONDS: f64 = 2e-4;

/// A word that is used again this soon cannot have left the cache.
pub fn hot_pause(cache_bytes: f64, busy_cores: f64) -> f64 {
    least_lifetime(cache_bytes, busy_cores).max(SHORTEST_WAIT_SECONDS)
}

/// Of one watchpoint in one thread.
#[derive(Clone)]
pub struct Grant {
    hits_left: u32,
    /// Since the last hit or grant.
    quiet_since: f64,
    has_paused: bool,
    wait_seconds: f64,
}

impl Grant {
    pub fn new(now: f64) -> Self {
        Self { hits_left: FULL_GRANT, quiet_since: now, has_paused: false, wait_seconds: 0.0 }
    }

    /// Returns whether the hit came after a pause.
    pub fn note_hit(&mut self, seconds: f64, hot_pause: f64) -> bool {
        let is_after_pause = seconds - self.quiet_since >= hot_pause;
        self.has_paused |= is_after_pause;
        self.quiet_since = self.quiet_since.max(seconds);
        self.hits_left = self.hits_left.saturating_sub(1);
        if self.hits_left == 0 {
            self.wait_seconds = if self.has_paused { 0.0 } else { (BACKOFF * self.wait_seconds).max(hot_pause) };
        }
        is_after_pause
    }

    pub fn hits_left(&self) -> u32 {
        self.hits_left
    }

    /// When it used up its hits, if it has none.
    pub fn blind_since(&self) -> Option<f64> {
        (self.hits_left == 0).then_some(self.quiet_since)
    }

    pub fn due(&self) -> Option<f64> {
        Some(self.blind_since()? + self.wait_seconds)
    }

    pub fn next_hits(&self) -> u32 {
        if self.has_paused { FULL_GRANT } else { SMALL_GRANT }
    }

    pub fn renew(&mut self, now: f64) {
        self.hits_left = self.next_hits();
        self.quiet_since = now;
        self.has_paused = false;
    }

    /// It stays blind to the end of the window.
    pub fn give_up(&mut self) {
        self.wait_seconds = f64::INFINITY;
    }
}
