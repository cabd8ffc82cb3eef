//! The set-up: a start that is spent largely asleep or in the kernel, on loading, reading input and page faults.

use super::bounds;
use super::moments::Moment;
use super::rates::Core;
use crate::record::Pattern;
use crate::thresholds::{LONGEST_SETUP, SAMPLED_SECONDS, SETUP_IDLE};

/// A run's first threads are not sampled yet.
fn is_early(moment: &Moment) -> bool {
    moment.start_seconds + moment.seconds < SAMPLED_SECONDS
}

/// The time of a moment that is spent asleep or in the kernel.
fn idle_seconds(moment: &Moment) -> f64 {
    let is_idle = |pattern| pattern == Pattern::Kernel || pattern == Pattern::Unsampled && is_early(moment);
    let awake: f64 = moment.time_shares().filter(|(part, _)| !is_idle(part.pattern)).map(|(_, share)| share).sum();
    (1.0 - awake) * moment.seconds
}

/// The number of moments that are set-up. None is set apart that would keep the run from being compute-bound or idle.
pub fn length(moments: &[Moment], core: Core) -> usize {
    let length = idle_start(moments, core);
    let early = moments[..length].iter().take_while(|moment| is_early(moment)).count();
    let may_load_much = |first: usize| {
        bounds::of_span(&Vec::from_iter(moments[first..].iter().map(|moment| (moment, false))), core).may_load_much()
    };
    if may_load_much(early) && !may_load_much(length) { early } else { length }
}

fn idle_start(moments: &[Moment], core: Core) -> usize {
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
