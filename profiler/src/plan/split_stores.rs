//! What armed watchpoints cost a job whose stores cross cache lines, as vectors do in an array that is not aligned.
//!
//! Some CPUs add several nanoseconds to each such store, wherever it goes. A loop in the cache may run five times as long.

use super::budget::SHARE;
use super::slowdown::lost_at_split_stores;

/// Of that loss, which the budget is charged, less its own share. Few windows make a poor estimate, so such a job may lose
/// up to three times the budget.
const CHARGED: f64 = 0.5;
/// A large job whose words are seldom visited has no estimate to speak of before so many visits. Until then it is charged
/// only this much, unless its loss is greater than the last.
const FIRST_VISITS: f64 = 200.0;
const CHARGED_AT_FIRST: f64 = 0.12;
const MODERATE_LOSS: f64 = 0.2;
/// What each turn with a window leaves of the weight of all before it, and what each window does.
const DECAY: f64 = 0.8;
const WINDOW_DECAY: f64 = 0.97;
/// Visits that are added to those seen, so that a few unlucky words do not make windows rare.
const BENEFIT_OF_DOUBT: f64 = 2.0;

#[derive(Default)]
pub struct SplitStores {
    /// Since the last turn ended.
    turn_seconds: f64,
    armed_in_turn: f64,
    /// Of recent turns: the time with watchpoints, and the part of that at such stores.
    armed_seconds: f64,
    seconds_at_stores: f64,
    /// Their share of the time without.
    usual_share: f64,
    /// In recent windows.
    visited_bytes: f64,
    cpu_seconds: f64,
    /// What one word stands for.
    word_bytes: f64,
    /// In all windows.
    visits: f64,
}

impl SplitStores {
    pub fn pass(&mut self, seconds: f64, is_armed: bool) {
        self.turn_seconds += seconds;
        self.armed_in_turn += if is_armed { seconds } else { 0.0 };
    }

    pub fn note_window(&mut self, visited_bytes: f64, cpu_seconds: f64, word_bytes: f64) {
        self.word_bytes = word_bytes;
        self.visits += visited_bytes / word_bytes.max(1.0);
        self.visited_bytes = WINDOW_DECAY * self.visited_bytes + visited_bytes;
        self.cpu_seconds = WINDOW_DECAY * self.cpu_seconds + cpu_seconds;
    }

    /// `share` is that of the turn's timer samples which were at such stores.
    pub fn end_turn(&mut self, share: f64) {
        let seconds = std::mem::take(&mut self.turn_seconds);
        let armed = std::mem::take(&mut self.armed_in_turn);
        if armed > 0.0 {
            self.armed_seconds = DECAY * self.armed_seconds + armed;
            self.seconds_at_stores = DECAY * self.seconds_at_stores + (share - self.usual_share) * seconds;
        } else {
            self.usual_share = DECAY * self.usual_share + (1.0 - DECAY) * share;
        }
    }

    /// The share of the job's time that an open window takes.
    fn loss(&self) -> f64 {
        let share = (self.seconds_at_stores / self.armed_seconds.max(1e-9)).clamp(0.0, 1.0);
        share * lost_at_split_stores(self.visited_bytes + BENEFIT_OF_DOUBT * self.word_bytes, self.cpu_seconds)
    }

    pub fn charged_slowdown(&self) -> f64 {
        let is_spared = self.visits < FIRST_VISITS && self.loss() < MODERATE_LOSS;
        (if is_spared { CHARGED_AT_FIRST } else { CHARGED } * self.loss() - SHARE).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Turns of which every other has a window for a quarter of its time, on one core.
    fn slowdown(usual_share: f64, armed_share: f64, loaded_gbs: f64) -> f64 {
        let mut stores = SplitStores::default();
        for armed in [0.0, 0.05].repeat(30) {
            stores.pass(armed, true);
            stores.pass(0.2 - armed, false);
            stores.note_window(1e9 * loaded_gbs * armed, armed, 1e6);
            stores.end_turn(usual_share + (armed_share - usual_share) * armed / 0.2);
        }
        stores.loss()
    }

    #[test]
    fn only_the_time_that_windows_add_is_charged_and_less_of_it_where_the_memory_hides_it() {
        let found =
            [slowdown(0.2, 0.2, 0.0), slowdown(0.05, 0.85, 0.0), slowdown(0.05, 0.55, 6.0), slowdown(0.05, 0.85, 13.0)];
        assert!(
            found.iter().zip([0.0, 0.8, 0.25, 0.0]).all(|(found, wanted)| (found - wanted).abs() < 0.02),
            "{found:?}"
        );
    }

    #[test]
    fn a_moderate_loss_is_charged_in_full_only_once_there_is_an_estimate() {
        let charged = |share: f64, visits: f64| {
            SplitStores {
                armed_seconds: 1.0,
                seconds_at_stores: share,
                cpu_seconds: 1.0,
                visits,
                ..SplitStores::default()
            }
            .charged_slowdown()
        };
        assert!(
            charged(0.1, 10.0) < SHARE
                && charged(0.1, 1000.0) > 5.0 * SHARE
                && charged(0.7, 10.0) == charged(0.7, 1000.0)
        );
    }
}
