//! The bytes that one thread loaded during each sample of a burst.

use super::motion::{self, Density, Motion, Sighting, Step};
use super::recent::{DENSE, Lane, Recent};
use super::replay::{LINE, View};
use crate::record::Pattern;
use crate::stats::{mean, most};
use std::collections::BTreeMap;
use std::ops::Range;

/// The first part of a burst only shows what is in the cache.
const WARM_UP: usize = 5;
/// Of a scattered operand's samples, which must fall just after it for the loop to be waiting for it.
const AWAITED: f64 = 0.3;
/// A chain of dependent loads gets a line in about this time.
const LATENCY_SECONDS: f64 = 100e-9;

pub struct Glimpse {
    /// The thread's CPU time.
    pub seconds: f64,
    pub view: Option<View>,
}

/// In bytes a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    pub pattern: Pattern,
    pub loaded: f64,
    pub written: f64,
}

struct Sweep {
    lane: Lane,
    range: Range<u64>,
    share: f64,
    is_loaded: bool,
    is_written: bool,
}

/// The time from one sample to the next.
#[derive(Default)]
struct Slot {
    sweeps: Vec<Sweep>,
    /// The loops whose operands were followed through it.
    followed: Vec<u64>,
    scattered_rate: f64,
    pattern: Option<Pattern>,
}

impl Slot {
    fn shows(&mut self, pattern: Pattern) {
        self.pattern = self.pattern.max(Some(pattern));
    }
}

struct Burst<'a> {
    glimpses: &'a [Glimpse],
    slots: Vec<Slot>,
}

impl Burst<'_> {
    fn head(&self, sample: usize) -> u64 {
        self.glimpses[sample].view.as_ref().map_or(0, |view| view.head)
    }

    /// Shares a step out over the slots that it spans.
    fn enter_step(&mut self, step: Step, density: Density) {
        let (operand, head) = (step.to.operand, self.head(step.to.sample));
        let at = |sample: usize| {
            let part =
                (self.glimpses[sample].seconds - step.from.seconds) / (step.to.seconds - step.from.seconds).max(1e-9);
            step.from.operand.address.wrapping_add_signed((part * step.bytes()) as i64)
        };
        for sample in step.from.sample + 1..=step.to.sample {
            let (from, to, slot) = (at(sample - 1), at(sample), &mut self.slots[sample]);
            let (lane, range) = (density.lane(operand), from.min(to)..from.max(to));
            slot.sweeps.push(Sweep {
                lane,
                range,
                share: density.share,
                is_loaded: operand.is_loaded,
                is_written: operand.is_written,
            });
            slot.followed.push(head);
        }
    }

    fn enter_scattered(&mut self, sightings: &[Sighting], miss_share: f64, iteration_rate: Option<f64>) {
        let operand = sightings[0].operand;
        let is_awaited =
            sightings.iter().filter(|it| it.operand.is_awaited).count() as f64 >= AWAITED * sightings.len() as f64;
        let is_contiguous = (1..=4 * LINE * operand.lines.len() as u64).contains(&operand.stride.unsigned_abs());
        let accesses = iteration_rate.filter(|_| operand.is_indirect || operand.stride != 0);
        let accesses = accesses.unwrap_or(if is_awaited { 1.0 / LATENCY_SECONDS } else { 0.0 });
        for sighting in sightings {
            let slot = &mut self.slots[sighting.sample];
            if is_contiguous {
                slot.shows(Pattern::Unpaced);
            } else {
                slot.scattered_rate += miss_share * accesses * LINE as f64;
                slot.shows(if is_awaited { Pattern::Scattered } else { Pattern::Partial });
            }
        }
    }

    fn enter_loop(&mut self, operands: &[&Vec<Sighting>], cache_bytes: f64) {
        let motions = Vec::from_iter(operands.iter().map(|sightings| motion::of(sightings, cache_bytes)));
        let iterations = |motion: &Motion| {
            let Motion::Sweeps(steps, Some(pace)) = motion else { return None };
            let (stride, density) = (steps.first()?.to.operand.stride.unsigned_abs(), Density::of(steps));
            (stride > 0).then(|| pace * if density.is_strided { 1.0 } else { density.share } / stride as f64)
        };
        let iteration_rate = most(motions.iter().filter_map(iterations));
        for (sightings, motion) in operands.iter().zip(motions) {
            match motion {
                Motion::None => {}
                Motion::Cached => sightings.iter().for_each(|it| self.slots[it.sample].shows(Pattern::Contiguous)),
                Motion::Scattered(miss_share) => self.enter_scattered(sightings, miss_share, iteration_rate),
                Motion::Sweeps(steps, pace) => {
                    let mut density = Density::of(&steps);
                    // An operand without a stride may skip lines, but touches at most one in each iteration.
                    if let Some((rate, pace)) = iteration_rate.zip(pace).filter(|_| sightings[0].operand.stride == 0) {
                        density.share = (rate * LINE as f64 / pace).min(1.0);
                    }
                    let pattern = if density.is_strided { Pattern::Strided } else { Pattern::Contiguous };
                    sightings
                        .iter()
                        .filter(|it| !density.is_strided || it.operand.is_awaited)
                        .for_each(|it| self.slots[it.sample].shows(pattern));
                    steps.into_iter().for_each(|step| self.enter_step(step, density));
                }
            }
        }
    }

    /// What each slot loaded and wrote, in bytes a second.
    fn rates(&mut self, cache_bytes: f64) -> Vec<[f64; 2]> {
        let mut caches = [Recent::new(cache_bytes), Recent::new(cache_bytes)];
        let mut rates = vec![[0.0; 2]];
        for (slot, pair) in self.slots.iter_mut().skip(1).zip(self.glimpses.windows(2)) {
            slot.sweeps.sort_by_key(|sweep| sweep.lane != DENSE);
            let mut bytes = [0.0; 2];
            for sweep in &slot.sweeps {
                for which in [0, 1].into_iter().filter(|&which| [sweep.is_loaded, sweep.is_written][which]) {
                    bytes[which] += sweep.share * caches[which].sweep(sweep.lane, sweep.range.clone()) as f64;
                }
            }
            caches.iter_mut().for_each(|cache| cache.pass(bytes[0].max(bytes[1])));
            rates.push(bytes.map(|bytes| bytes / (pair[1].seconds - pair[0].seconds).max(1e-6)));
        }
        rates
    }
}

/// One for each sample after the warm-up, with its number, if the thread has this much cache.
pub fn pace(glimpses: &[Glimpse], cache_bytes: f64) -> Vec<(usize, Pace)> {
    let mut sightings: BTreeMap<(u64, u64), Vec<Sighting>> = BTreeMap::new();
    for (sample, Glimpse { seconds, view }) in glimpses.iter().enumerate() {
        for (head, operand) in view.iter().flat_map(|view| view.operands.iter().map(|it| (view.head, it))) {
            let known = sightings.entry((head, operand.site)).or_default();
            if known.last().is_none_or(|last| last.sample < sample) {
                known.push(Sighting { sample, seconds: *seconds, operand });
            }
        }
    }
    let mut burst = Burst { glimpses, slots: glimpses.iter().map(|_| Slot::default()).collect() };
    for of_loop in Vec::from_iter(&sightings).chunk_by(|(a, _), (b, _)| a.0 == b.0) {
        burst.enter_loop(&Vec::from_iter(of_loop.iter().map(|(_, sightings)| *sightings)), cache_bytes);
    }
    let (rates, counted) = (burst.rates(cache_bytes), glimpses.len() / WARM_UP..glimpses.len());
    let is_followed = |sample: usize| burst.slots[sample].followed.contains(&burst.head(sample));
    // Where a pass begins, its step is unknown, and is taken to be like the loop's others.
    let usual = |head: u64, which: usize| {
        mean(counted.clone().filter(|&it| burst.head(it) == head && is_followed(it)).map(|it| rates[it][which]))
    };
    let pace = |sample: usize| {
        let (slot, view) = (&burst.slots[sample], glimpses[sample].view.as_ref());
        let rate = |which| {
            view.filter(|_| !is_followed(sample))
                .and_then(|view| usual(view.head, which))
                .unwrap_or(rates[sample][which])
        };
        let of_view = match view {
            Some(view) if view.spins => Pattern::Waiting,
            Some(view) if view.awaits_gather => Pattern::Unpaced,
            Some(view) if !view.is_partial && (slot.pattern.is_some() || view.operands.is_empty()) => {
                Pattern::Contiguous
            }
            _ => Pattern::Partial,
        };
        let pattern = slot.pattern.map_or(of_view, |pattern| pattern.max(of_view));
        (sample, Pace { pattern, loaded: rate(0) + slot.scattered_rate, written: rate(1) })
    };
    counted.clone().map(pace).collect()
}
