//! The model's own time, with its noise and its bursts of other work.

use super::node::{Burst, ModelNode};
use crate::measure::bench::Totals;

pub struct Clock {
    seconds: f64,
    own_seconds: f64,
    noise: f64,
    rng: fastrand::Rng,
    bursts: Vec<Burst>,
}

impl Clock {
    pub fn new(node: &ModelNode) -> Self {
        let rng = fastrand::Rng::with_seed(node.seed);
        Self { seconds: 0.0, own_seconds: 0.0, noise: node.noise, rng, bursts: node.bursts.clone() }
    }

    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    pub fn pass(&mut self, seconds: f64, busy_threads: usize) {
        self.seconds += seconds;
        self.own_seconds += seconds * busy_threads as f64;
    }

    /// How long something takes now that usually takes `usual`.
    pub fn draw(&mut self, usual: f64) -> f64 {
        // Twelve uniform numbers add up to a nearly normal one with a deviation of 1.
        let normal = (0..12).map(|_| self.rng.f64()).sum::<f64>() - 6.0;
        let ongoing =
            self.bursts.iter().filter(|burst| (burst.from..burst.from + burst.seconds).contains(&self.seconds));
        let speed: f64 = ongoing.map(|burst| 1.0 - burst.loss).product();
        usual * (1.0 + self.noise * normal).max(0.1) / speed.max(0.01)
    }

    pub fn totals(&self, cores: usize) -> Totals {
        let so_far = |part: fn(&Burst) -> f64| {
            self.bursts.iter().map(|burst| part(burst) * (self.seconds - burst.from).min(burst.seconds).max(0.0)).sum()
        };
        Totals {
            seconds: self.seconds,
            cores,
            own_seconds: self.own_seconds,
            other_seconds: so_far(|burst| burst.other_cores),
            stolen_seconds: so_far(|burst| burst.stolen_cores),
            throttled_periods: 0,
        }
    }
}
