//! The bytes that one thread loaded during each sample of a burst.

use super::motion::{self, Density, Motion, Sighting, Step};
use super::recent::{BySize, DENSE, Lane, Recent};
use super::replay::{LINE, View};
use super::stalls;
use crate::record::Pattern;
use crate::stats::most;
use std::collections::BTreeMap;
use std::ops::Range;

/// The first part of a burst only shows what is in the cache.
const WARM_UP: usize = 5;
/// Of a scattered operand's samples, which must fall just after it for the loop to be waiting for it.
const AWAITED: f64 = 0.3;
/// A chain of dependent loads gets a line in about this time.
const LATENCY_SECONDS: f64 = 100e-9;

pub struct Glimpse<'a> {
    pub address: u64,
    pub registers: &'a [u64],
    /// The thread's CPU time.
    pub seconds: f64,
    pub view: Option<View>,
}

/// In bytes a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rates {
    pub loaded: BySize,
    pub written: f64,
}

impl Rates {
    fn add(&mut self, other: Self, factor: f64) {
        self.loaded.iter_mut().zip(other.loaded).for_each(|(sum, part)| *sum += factor * part);
        self.written += factor * other.written;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub sample: usize,
    pub pattern: Pattern,
    pub rates: Rates,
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
    glimpses: &'a [Glimpse<'a>],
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
        let is_contiguous = (1..=4 * LINE * operand.line_count()).contains(&operand.stride.unsigned_abs());
        let accesses = iteration_rate.filter(|_| operand.is_indirect || operand.stride != 0);
        for sighting in sightings.iter().filter(|it| !it.operand.is_aside) {
            // An unrolled loop reuses its registers, so each indirect access that is seen stands for some that are not.
            let stands_for =
                self.glimpses[sighting.sample].view.as_ref().filter(|_| operand.is_indirect).map_or(1.0, |view| {
                    1.0 + view.unknown_accesses as f64
                        / view.operands.iter().filter(|it| it.is_indirect).count().max(1) as f64
                });
            let chained = if sighting.operand.is_awaited { 1.0 / LATENCY_SECONDS } else { 0.0 };
            let accesses = accesses.map_or(chained, |rate| stands_for * rate);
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

    fn enter_stalls(&mut self, cache_bytes: f64) {
        let unexplained =
            (0..self.slots.len()).filter(|&it| self.pattern(it) == Pattern::Partial && !self.is_followed(it));
        for sample in stalls::find(self.glimpses, unexplained, cache_bytes) {
            self.slots[sample].scattered_rate = LINE as f64 / LATENCY_SECONDS;
            self.slots[sample].shows(Pattern::Scattered);
        }
    }

    fn rates(&mut self, capacities: BySize) -> Vec<Rates> {
        let (mut lines, mut dirty_lines) = (Recent::new(capacities), Recent::new(capacities));
        let mut all = vec![Rates::default()];
        for (slot, pair) in self.slots.iter_mut().skip(1).zip(self.glimpses.windows(2)) {
            slot.sweeps.sort_by_key(|sweep| sweep.lane != DENSE);
            let (mut rates, per_second) = (Rates::default(), 1.0 / (pair[1].seconds - pair[0].seconds).max(1e-6));
            for Sweep { lane, range, share, is_loaded, is_written } in slot.sweeps.drain(..) {
                let loaded = if is_loaded { lines.sweep(lane, range.clone(), share) } else { BySize::default() };
                dirty_lines.age(if is_written { 0.0 } else { loaded[0] });
                let written = if is_written { dirty_lines.sweep(lane, range, share)[0] } else { 0.0 };
                rates.add(Rates { loaded, written }, per_second);
            }
            all.push(rates);
        }
        all
    }

    fn is_followed(&self, sample: usize) -> bool {
        self.slots[sample].followed.contains(&self.head(sample))
    }

    fn pattern(&self, sample: usize) -> Pattern {
        let of_slot = self.slots[sample].pattern;
        let of_view = match &self.glimpses[sample].view {
            Some(view) if view.spins => Pattern::Waiting,
            Some(view) if view.awaits_gather => Pattern::Unpaced,
            Some(view) if !view.is_partial && (of_slot.is_some() || view.operands.is_empty()) => Pattern::Contiguous,
            _ => Pattern::Partial,
        };
        of_slot.map_or(of_view, |pattern| pattern.max(of_view))
    }
}

/// One for each sample after the warm-up, if the thread has this much cache.
pub fn pace(glimpses: &[Glimpse], capacities: BySize) -> Vec<Pace> {
    let mut sightings: BTreeMap<(u64, u64), Vec<Sighting>> = BTreeMap::new();
    for (sample, Glimpse { seconds, view, .. }) in glimpses.iter().enumerate() {
        for (head, operand) in view.iter().flat_map(|view| view.operands.iter().map(|it| (view.head, it))) {
            let known = sightings.entry((head, operand.site)).or_default();
            if known.last().is_none_or(|last| last.sample < sample) {
                known.push(Sighting { sample, seconds: *seconds, operand });
            }
        }
    }
    let mut burst = Burst { glimpses, slots: glimpses.iter().map(|_| Slot::default()).collect() };
    for of_loop in Vec::from_iter(&sightings).chunk_by(|(a, _), (b, _)| a.0 == b.0) {
        burst.enter_loop(&Vec::from_iter(of_loop.iter().map(|(_, sightings)| *sightings)), capacities[0]);
    }
    burst.enter_stalls(capacities[0]);
    let (rates, counted) = (burst.rates(capacities), glimpses.len() / WARM_UP..glimpses.len());
    let mut followed: BTreeMap<u64, (Rates, f64)> = BTreeMap::new();
    for sample in counted.clone().filter(|&sample| burst.is_followed(sample)) {
        let (sum, count) = followed.entry(burst.head(sample)).or_default();
        sum.add(rates[sample], 1.0);
        *count += 1.0;
    }
    let pace = |sample: usize| {
        let mut own = Rates { loaded: [burst.slots[sample].scattered_rate; 3], written: 0.0 };
        // Where a pass begins, its step is unknown, and is taken to be like the loop's others.
        match followed.get(&burst.head(sample)).filter(|_| !burst.is_followed(sample)) {
            Some(&(sum, count)) => own.add(sum, 1.0 / count),
            None => own.add(rates[sample], 1.0),
        }
        Pace { sample, pattern: burst.pattern(sample), rates: own }
    };
    counted.map(pace).collect()
}
