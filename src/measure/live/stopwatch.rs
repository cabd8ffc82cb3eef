//! A real team's timer, with the counters around it.

use crate::counters::Meter;
use crate::measure::bench::{Counting, Stopwatch};
use crate::stats::most;
use memsat_stream::{Team, Timer, Tuning};

pub struct LiveStopwatch<'a, 'arrays> {
    pub team: &'a Team,
    pub timer: &'a mut Timer<'arrays>,
    pub meter: &'a mut Meter,
    pub array_bytes: u64,
}

impl Stopwatch for LiveStopwatch<'_, '_> {
    fn elements(&self) -> u64 {
        self.timer.elements()
    }

    fn array_bytes(&self) -> u64 {
        self.array_bytes
    }

    fn sample_slices(&mut self, tunings: &[Tuning]) -> Vec<f64> {
        self.timer.sample_slices(tunings)
    }

    fn sample(&mut self, samples: usize, passes: u64) -> Vec<f64> {
        self.timer.sample(samples, passes)
    }

    fn sample_counted(&mut self, samples: usize, passes: u64) -> (Vec<f64>, Option<Counting>) {
        if self.meter.is_empty() {
            return (self.sample(samples, passes), None);
        }
        let mut seconds = Vec::new();
        // A single pass is not repeated for the counters' sake, since it may only be to learn how long one takes.
        let window =
            self.meter.around(samples as u64 * passes > 1, || seconds.extend(self.timer.sample(samples, passes)));
        let counting =
            Counting { counted: window.counted(seconds.len() as u64 * passes), channels: window.channels(true) };
        (seconds, Some(counting))
    }

    fn clock_ghz(&mut self) -> Option<f64> {
        // On all threads at once, since the clock falls with the number of busy cores.
        self.team.each(|_| most((0..3).filter_map(|_| memsat_stream::estimated_clock_ghz())))[0]
    }
}
