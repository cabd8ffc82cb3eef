//! What each stretch between two samples of a burst swept, and in which pattern.

use super::motion::{self, Density, Motion, Sighting, Step};
use super::pace::{Glimpse, Rates};
use super::recent::{BySize, DENSE, Lane, Recent};
use super::replay::LINE;
use super::{stalls, trails};
use crate::record::Pattern;
use crate::stats::most;
use std::ops::Range;

/// Of about a hundred samples.
const FEWEST_HOPS: usize = 20;
const FEWEST_LOOSE_STREAMS: usize = 8;
/// Of a scattered operand's samples, which must fall just after it for the loop to be waiting for it.
const AWAITED: f64 = 0.3;
/// A chain of dependent loads gets a line in about this time.
const LATENCY_SECONDS: f64 = 100e-9;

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
    /// Both of its ends are in a loop that was followed.
    is_in_one_loop: bool,
    /// Where the operands point, at its end, that are known to load less than the range that they cross.
    sparing: Vec<u64>,
    scattered_rate: f64,
    pattern: Option<Pattern>,
}

impl Slot {
    fn shows(&mut self, pattern: Pattern) {
        self.pattern = self.pattern.max(Some(pattern));
    }
}

pub struct Burst<'a> {
    glimpses: &'a [Glimpse<'a>],
    slots: Vec<Slot>,
}

impl<'a> Burst<'a> {
    pub fn new(glimpses: &'a [Glimpse<'a>]) -> Self {
        Self { glimpses, slots: glimpses.iter().map(|_| Slot::default()).collect() }
    }

    pub fn scattered_rate(&self, sample: usize) -> f64 {
        self.slots[sample].scattered_rate
    }

    pub fn head(&self, sample: usize) -> u64 {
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
            slot.is_in_one_loop |= step.to.sample == step.from.sample + 1;
        }
    }

    fn enter_scattered(&mut self, sightings: &[Sighting], miss_share: f64, iteration_rate: Option<f64>) {
        let operand = sightings[0].operand;
        let is_awaited =
            sightings.iter().filter(|it| it.operand.is_awaited).count() as f64 >= AWAITED * sightings.len() as f64;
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
            if operand.is_contiguous() {
                slot.shows(Pattern::Unpaced);
            } else {
                slot.scattered_rate += miss_share * accesses * LINE as f64;
                slot.shows(if is_awaited { Pattern::Scattered } else { Pattern::Partial });
            }
        }
    }

    fn enter_sparing(&mut self, sightings: &[Sighting]) {
        sightings.iter().for_each(|it| self.slots[it.sample].sparing.push(it.operand.address));
    }

    pub fn enter_loop(&mut self, operands: &[&Vec<Sighting>], own_share: f64, cache_bytes: f64) {
        let motions = Vec::from_iter(operands.iter().map(|sightings| motion::of(sightings, cache_bytes)));
        let iterations = |motion: &Motion| {
            let Motion::Sweeps(steps, Some(pace)) = motion else { return None };
            let (stride, density) = (steps.first()?.to.operand.stride.unsigned_abs(), Density::of(steps));
            (stride > 0)
                .then(|| pace * own_share.min(if density.is_strided { 1.0 } else { density.share }) / stride as f64)
        };
        let iteration_rate = most(motions.iter().filter_map(iterations));
        for (sightings, motion) in operands.iter().zip(motions) {
            match motion {
                Motion::None => {}
                Motion::Cached => {
                    sightings.iter().for_each(|it| self.slots[it.sample].shows(Pattern::Contiguous));
                    // A few sightings of a slow stream fit in the cache too.
                    if sightings.len() >= FEWEST_HOPS {
                        self.enter_sparing(sightings);
                    }
                }
                Motion::Scattered(miss_share) => self.enter_scattered(sightings, miss_share, iteration_rate),
                Motion::Sweeps(steps, pace) => {
                    let alone = Density::of(&steps);
                    if alone.share < 1.0 {
                        self.enter_sparing(sightings);
                    }
                    let mut density = alone.at_most(own_share);
                    // An operand without a stride may skip lines, but touches at most one in each iteration.
                    if let Some((rate, pace)) = iteration_rate.zip(pace).filter(|_| sightings[0].operand.stride == 0) {
                        density.share = (rate * LINE as f64 / pace).min(1.0);
                    }
                    for sighting in sightings.iter() {
                        if density.outruns_prefetcher && sighting.operand.is_awaited {
                            self.slots[sighting.sample].shows(Pattern::Strided);
                        } else if !density.is_strided {
                            self.slots[sighting.sample].shows(Pattern::Contiguous);
                        }
                    }
                    steps.into_iter().for_each(|step| self.enter_step(step, density));
                }
            }
        }
    }

    pub fn enter_trails(&mut self) {
        for trails::Step { sample, range, is_written } in
            trails::find(self.glimpses, |it| !self.slots[it].is_in_one_loop)
        {
            let head = self.head(sample);
            let slot = &mut self.slots[sample];
            if slot.sparing.contains(&range.end) {
                continue;
            }
            slot.sweeps.push(Sweep { lane: DENSE, range, share: 1.0, is_loaded: true, is_written });
            slot.followed.push(head);
            slot.shows(Pattern::Partial);
        }
    }

    /// Streams that were each seen too seldom to follow may load anything, if together they outgrow the cache.
    pub fn enter_hops(&mut self, cache_bytes: f64) {
        let stream = |sample: usize| {
            let mut operands =
                self.glimpses[sample].view.as_ref().filter(|_| self.slots[sample].pattern.is_none())?.operands.iter();
            Some((sample, operands.find(|it| it.is_contiguous() && !it.is_aside)?.address))
        };
        let (samples, addresses): (Vec<usize>, Vec<u64>) = (0..self.slots.len()).filter_map(stream).unzip();
        if samples.len() >= FEWEST_LOOSE_STREAMS && motion::extent(addresses) > cache_bytes {
            samples.into_iter().for_each(|sample| self.slots[sample].shows(Pattern::Unpaced));
        }
    }

    pub fn enter_stalls(&mut self, cache_bytes: f64) {
        let unexplained =
            (0..self.slots.len()).filter(|&it| self.pattern(it) == Pattern::Partial && !self.is_followed(it));
        for sample in stalls::find(self.glimpses, unexplained, cache_bytes) {
            self.slots[sample].scattered_rate = LINE as f64 / LATENCY_SECONDS;
            self.slots[sample].shows(Pattern::Scattered);
        }
    }

    pub fn rates(&mut self, capacities: BySize) -> Vec<Rates> {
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

    pub fn is_followed(&self, sample: usize) -> bool {
        self.slots[sample].followed.contains(&self.head(sample))
    }

    pub fn pattern(&self, sample: usize) -> Pattern {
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
