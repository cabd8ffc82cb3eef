//! Whose page faults to sample. One thread is enough, since threads and ranks of one program allocate alike.

use super::{Selection, Thread, slowdown};
use crate::samples::Hardware;

/// Locked memory is allowed by the CPU. With more threads than this for each but the first, timers and watchpoints need it all.
const THREADS_FOR_CPU: usize = 16;
const THREADS_FOR_FIRST_CPU: usize = 2;
/// Times the sampled thread's faults, which another must take to replace it. A change in mid-allocation loses arrays.
const LEAD: u64 = 4;
/// Fewer in a turn are no reason to change.
const FEWEST_FAULTS: u64 = 32;

/// `by_switches` is the share of the job's time that events take when its threads are switched.
pub fn are_affordable(hardware: &Hardware, selection: &Selection, by_switches: f64) -> bool {
    let most_threads = THREADS_FOR_FIRST_CPU + THREADS_FOR_CPU * hardware.cpu_count.saturating_sub(1);
    selection.threads().count() <= most_threads && slowdown::timer_seconds(by_switches).is_none()
}

/// The thread to sample in place of the current one, if any.
pub fn next_thread(threads: &[Thread], current: Option<u32>) -> Option<&Thread> {
    let of_current = threads.iter().find(|thread| Some(thread.id) == current).map_or(0, |thread| thread.faults);
    threads.iter().max_by_key(|thread| thread.faults).filter(|it| it.faults > FEWEST_FAULTS.max(LEAD * of_current))
}
