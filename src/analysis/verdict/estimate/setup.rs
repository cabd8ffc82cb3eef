//! The set-up: a start that is spent largely asleep or in the kernel, on loading, reading input and page faults.

use super::bounds;
use super::moments::Moment;
use super::rates::Core;
use crate::record::Pattern;
use crate::thresholds::{LONGEST_SETUP, SAMPLED_SECONDS, SETUP_IDLE};

/// The time of a moment that is spent asleep or in the kernel. No thread is sampled in a run's first moment.
fn idle_seconds(moment: &Moment) -> f64 {
    let is_early = moment.start_seconds + moment.seconds < SAMPLED_SECONDS;
    let is_idle = |pattern| pattern == Pattern::Kernel || pattern == Pattern::Unsampled && is_early;
    let awake: f64 = moment.time_shares().filter(|(part, _)| !is_idle(part.pattern)).map(|(_, share)| share).sum();
    (1.0 - awake) * moment.seconds
}

/// The number of moments that are set-up.
pub fn length(moments: &[Moment], core: Core) -> usize {
    let all_seconds: f64 = moments.iter().map(|moment| moment.seconds).sum();
    let all_idle: f64 = moments.iter().map(idle_seconds).sum();
    let mut length = 0;
    let mut seconds = 0.0;
    let mut idle = 0.0;
    for (index, moment) in moments.iter().enumerate() {
        seconds += moment.seconds;
        idle += idle_seconds(moment);
        let is_idle = idle_seconds(moment) >= SETUP_IDLE * moment.seconds;
        if seconds > LONGEST_SETUP * all_seconds || !is_idle && bounds::of_span(&[(moment, false)], core).is_memory() {
            break;
        }
        // A code that faults in every step has no set-up to set apart.
        let differs_from_rest = (all_idle - idle) / (all_seconds - seconds) <= idle / seconds / 2.0;
        if is_idle && idle >= SETUP_IDLE * seconds && differs_from_rest {
            length = index + 1;
        }
    }
    length
}
