//! How a rerun's memory grows, which tells when its start-up is over.

use crate::machine::Root;
use crate::machine::load::{thread_seconds, ticks_to_seconds};
use crate::machine::processes::{Lineage, Stat};
use crate::thresholds::{SOME_PAGES, STARTED_UP};
use std::time::Duration;

const SHORTEST_PAUSE: f64 = 0.01;
/// Times what a look costs, so that looking takes a hundredth of a core.
const PAUSE_FOR_COST: f64 = 100.0;
/// Of the run so far: a long one needs no finer times.
const PAUSE_FOR_AGE: f64 = 0.01;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moment {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub resident_bytes: u64,
}

#[derive(Default)]
pub struct Growth(Vec<Moment>);

impl Growth {
    /// Looks at all of our descendants, `seconds` after their start. Returns the time until the next look.
    pub fn look(&mut self, seconds: f64) -> Duration {
        let (root, before) = (Root::live(), thread_seconds());
        let mut moment = Moment { seconds, ..Moment::default() };
        let processes = Lineage::new(&root).tree(std::process::id());
        for stat in processes.iter().skip(1).filter_map(|process| Stat::of_process(&root, process.pid)) {
            moment.cpu_seconds += ticks_to_seconds(stat.ticks + stat.children_ticks);
            moment.resident_bytes += stat.resident_bytes;
        }
        self.0.push(moment);
        let for_cost = PAUSE_FOR_COST * (thread_seconds() - before);
        Duration::from_secs_f64(SHORTEST_PAUSE.max(for_cost).max(PAUSE_FOR_AGE * seconds))
    }

    pub fn largest_bytes(&self) -> u64 {
        self.0.iter().map(|moment| moment.resident_bytes).max().unwrap_or(0)
    }

    /// When it came to hold nearly all of its memory. A small program has no start-up that would show.
    pub fn started_up(&self) -> Moment {
        let resident_bytes = (STARTED_UP * self.largest_bytes() as f64) as u64;
        let index = self.0.iter().position(|moment| moment.resident_bytes >= resident_bytes.max(SOME_PAGES));
        let Some(index) = index else { return Moment::default() };
        let (before, after) = (self.0[..index].last().copied().unwrap_or_default(), self.0[index]);
        let part = resident_bytes.saturating_sub(before.resident_bytes) as f64
            / (after.resident_bytes - before.resident_bytes) as f64;
        let between = |of: fn(Moment) -> f64| of(before) + part * (of(after) - of(before));
        Moment { seconds: between(|it| it.seconds), cpu_seconds: between(|it| it.cpu_seconds), resident_bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn start_up_ends_where_nine_tenths_of_the_memory_are_held() {
        let startup = |megabytes: &[u64]| {
            let moment = |(at, size): (u32, &u64)| Moment {
                seconds: at.into(),
                cpu_seconds: 0.0,
                resident_bytes: size * 1_000_000,
            };
            Growth((1..).zip(megabytes).map(moment).collect()).started_up().seconds
        };
        assert_eq!([startup(&[10, 500, 1000, 1000, 20]), startup(&[1000, 1000]), startup(&[1, 2, 9])], [2.8, 0.9, 0.0]);
    }
}
