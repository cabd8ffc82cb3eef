//! How the addresses of an instruction move from one timer sample to the next, which tells a stream from random access.

use super::thresholds::{
    BEYOND_MEMORY, FEWEST_STEPS, LONGEST_STEP_PERIODS, SAME_SPEED, STEADY_SHARE, STEPS_IN_RANGE, TRAIL_LENGTH,
};
use super::upper_median;
use crate::samples::Batch;
use std::collections::{HashMap, VecDeque};

/// It bounds the memory that a run of ever new code can take.
const MOST_TRAILS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    Unknown,
    /// All its addresses fit in the cache.
    InCache,
    /// In bytes a second.
    Steady(f64),
    Hopping,
}

#[derive(Default)]
struct Trail {
    addresses: VecDeque<u64>,
    /// In bytes a second, with their signs.
    speeds: VecDeque<f64>,
}

pub struct Trails {
    cache_bytes: f64,
    /// The most that the watched processes have had together. `None` without watchpoints.
    memory_bytes: Option<f64>,
    by_site: HashMap<u32, Trail>,
}

fn push<T>(recent: &mut VecDeque<T>, value: T) {
    if recent.len() == TRAIL_LENGTH {
        recent.pop_front();
    }
    recent.push_back(value);
}

impl Trail {
    /// By the median gap between its addresses, so that the space between two arrays does not count.
    fn range_bytes(&self) -> f64 {
        let mut addresses = Vec::from_iter(self.addresses.iter().copied());
        addresses.sort_unstable();
        let gaps = addresses.windows(2).map(|pair| (pair[1] - pair[0]) as f64);
        // The median gap between random points is ln 2 of the mean.
        upper_median(gaps).map_or(0.0, |gap| gap / std::f64::consts::LN_2 * addresses.len() as f64)
    }

    fn steady_speed(&self) -> Option<f64> {
        let like = |speed: f64| self.speeds.iter().filter(move |it| (*it - speed).abs() < SAME_SPEED * speed.abs());
        let commonest = like(*self.speeds.iter().max_by_key(|&&speed| like(speed).count())?);
        let count = commonest.clone().count() as f64;
        (count >= STEADY_SHARE * self.speeds.len() as f64).then(|| commonest.sum::<f64>().abs() / count)
    }
}

impl Trails {
    pub fn new(cache_bytes: f64) -> Self {
        Self { cache_bytes, memory_bytes: None, by_site: HashMap::new() }
    }

    pub fn note_memory(&mut self, bytes: f64) {
        self.memory_bytes = Some(bytes.max(self.memory_bytes.unwrap_or(0.0)));
    }

    pub fn follow(&mut self, batch: &Batch) {
        if self.by_site.len() > MOST_TRAILS {
            self.by_site.clear();
        }
        let mut last = HashMap::new();
        for sample in &batch.samples {
            let Some(address) = sample.pointer else { continue };
            let trail = self.by_site.entry(sample.code.site).or_default();
            push(&mut trail.addresses, address);
            if let Some((seconds, earlier)) = last.insert(sample.code.site, (sample.seconds, address))
                && sample.seconds - seconds <= LONGEST_STEP_PERIODS * batch.period_seconds
            {
                push(&mut trail.speeds, address.wrapping_sub(earlier) as i64 as f64 / (sample.seconds - seconds));
            }
        }
    }

    pub fn motion(&self, site: u32, period_seconds: f64) -> Motion {
        let Some(trail) = self.by_site.get(&site) else { return Motion::Unknown };
        let range_bytes = trail.range_bytes();
        if trail.addresses.len() > FEWEST_STEPS && range_bytes <= self.cache_bytes {
            return Motion::InCache;
        }
        // A load may have overwritten its own index with data.
        let is_no_address = self.memory_bytes.is_some_and(|bytes| range_bytes > BEYOND_MEMORY * bytes);
        match trail.steady_speed() {
            _ if trail.speeds.len() < FEWEST_STEPS => Motion::Unknown,
            Some(speed) if range_bytes >= STEPS_IN_RANGE * speed * period_seconds => Motion::Steady(speed),
            None if !is_no_address => Motion::Hopping,
            _ => Motion::Unknown,
        }
    }
}
