//! The bytes that one thread loaded during each sample of a burst.

use super::burst::Burst;
use super::copies;
use super::motion::Sighting;
use super::recent::BySize;
use super::replay::View;
use super::siblings::Siblings;
use crate::record::Pattern;
use std::collections::BTreeMap;

/// The first part of a burst only shows what is in the cache.
const WARM_UP: usize = 5;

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
    pub fn add(&mut self, other: Self, factor: f64) {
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

/// One for each sample after the warm-up, if the thread has this much cache.
pub fn pace(glimpses: &mut [Glimpse], siblings: Siblings, capacities: BySize) -> Vec<Pace> {
    copies::unite(glimpses);
    let glimpses = &*glimpses;
    let mut sightings: BTreeMap<(u64, u64), Vec<Sighting>> = BTreeMap::new();
    for (sample, Glimpse { seconds, view, .. }) in glimpses.iter().enumerate() {
        for (head, operand) in view.iter().flat_map(|view| view.operands.iter().map(|it| (view.head, it))) {
            let known = sightings.entry((head, operand.site)).or_default();
            if known.last().is_none_or(|last| last.sample < sample) {
                known.push(Sighting { sample, seconds: *seconds, operand });
            }
        }
    }
    let mut burst = Burst::new(glimpses);
    for of_loop in Vec::from_iter(&sightings).chunk_by(|(a, _), (b, _)| a.0 == b.0) {
        let operands = Vec::from_iter(of_loop.iter().map(|(_, sightings)| *sightings));
        burst.enter_loop(&operands, siblings.own_share(of_loop[0].0.0, &operands), capacities[0]);
    }
    burst.enter_trails();
    burst.enter_hops(capacities[0]);
    burst.enter_stalls(capacities[0]);
    let (rates, counted) = (burst.rates(capacities), glimpses.len() / WARM_UP..glimpses.len());
    let mut followed: BTreeMap<u64, (Rates, f64)> = BTreeMap::new();
    for sample in counted.clone().filter(|&sample| burst.is_followed(sample)) {
        let (sum, count) = followed.entry(burst.head(sample)).or_default();
        sum.add(rates[sample], 1.0);
        *count += 1.0;
    }
    let pace = |sample: usize| {
        let mut own = Rates { loaded: [burst.scattered_rate(sample); 3], written: 0.0 };
        // Where a pass begins, its step is unknown, and is taken to be like the loop's others.
        match followed.get(&burst.head(sample)).filter(|_| !burst.is_followed(sample)) {
            Some(&(sum, count)) => own.add(sum, 1.0 / count),
            None => own.add(rates[sample], 1.0),
        }
        Pace { sample, pattern: burst.pattern(sample), rates: own }
    };
    counted.map(pace).collect()
}
