//! How far the pointers in a thread's registers move during a burst.
//!
//! Where loops could not be followed, finding no traffic proves nothing. This gives such code an upper end, whatever
//! its shape: the memory that its pointers sweep, or hop about in while the core waits.

use crate::counters::timer::Tick;
use crate::stats::median;
use std::collections::BTreeMap;
use std::ops::Range;

/// Where Linux maps large arrays. Counters and 32-bit hashes stay below it, and nearly all 64-bit ones above.
const MAPPED: Range<u64> = 1 << 32..1 << 48;
/// Fewer steps of a register may be between unrelated pointers.
const FEWEST_STEPS: usize = 6;
/// Of a pointer's steps, which go one way if it sweeps.
const ONE_WAY: f64 = 0.8;
/// Times the median: a larger step or gap lies between two arrays.
const LARGEST_STEP: f64 = 4.0;
/// No core sweeps so many bytes between two samples.
const LONGEST_SWEEP: u64 = 64 << 20;
/// Pointers further apart than this are into different parts of the address space.
const LONGEST_HOP: u64 = 4 << 30;
/// So many samples at one instruction, of about a hundred, show that the core waits there.
const PILE: usize = 12;

/// A sample whose loop was not followed.
#[derive(Clone, Copy)]
pub struct Unfollowed<'a> {
    /// Its place in the burst.
    pub index: usize,
    pub function: Option<usize>,
    pub tick: &'a Tick,
}

fn pointer(tick: &Tick, register: usize) -> Option<u64> {
    tick.registers.get(register).copied().filter(|value| MAPPED.contains(value))
}

fn union_bytes(mut ranges: Vec<Range<u64>>) -> f64 {
    ranges.sort_by_key(|range| range.start);
    let mut end = 0;
    let mut bytes = 0.0;
    for range in ranges {
        bytes += range.end.saturating_sub(range.start.max(end)) as f64;
        end = end.max(range.end);
    }
    bytes
}

/// Without those that are far longer than the rest, and none if most are beyond belief.
fn usual(mut ranges: Vec<Range<u64>>, believable_bytes: u64) -> Vec<Range<u64>> {
    let length = |range: &Range<u64>| (range.end - range.start) as f64;
    let middle = median(ranges.iter().map(length)).filter(|&bytes| bytes <= believable_bytes as f64);
    let longest = LARGEST_STEP * middle.unwrap_or(0.0);
    ranges.retain(|range| length(range) <= longest);
    ranges
}

/// The bytes a second that one function's pointers sweep from each sample to the next.
fn swept_rate(samples: &[Unfollowed]) -> f64 {
    let neighbours = samples.windows(2).filter(|pair| pair[0].index + 1 == pair[1].index);
    let pairs = Vec::from_iter(neighbours.map(|pair| (pair[0].tick, pair[1].tick)));
    let mut swept = Vec::new();
    for register in 0..samples[0].tick.registers.len() {
        let steps = pairs.iter().filter_map(|(a, b)| pointer(a, register).zip(pointer(b, register)));
        let steps = Vec::from_iter(steps.filter(|(from, to)| from != to));
        let forwards = steps.iter().filter(|(from, to)| from < to).count();
        if steps.len() >= FEWEST_STEPS && forwards.max(steps.len() - forwards) as f64 >= ONE_WAY * steps.len() as f64 {
            swept
                .extend(usual(steps.into_iter().map(|(from, to)| from.min(to)..from.max(to)).collect(), LONGEST_SWEEP));
        }
    }
    union_bytes(swept) / pairs.iter().map(|(a, b)| b.seconds - a.seconds).sum::<f64>().max(1e-6)
}

/// The memory that the widest pointer of these samples ranges over.
fn widest_bytes(samples: &[Unfollowed]) -> f64 {
    let bytes = |register: usize| {
        let mut addresses = Vec::from_iter(samples.iter().filter_map(|it| pointer(it.tick, register)));
        addresses.sort_unstable();
        addresses.dedup();
        let gaps = Vec::from_iter(addresses.windows(2).map(|pair| pair[0]..pair[1]));
        // A pointer that keeps returning to a few places loads nothing new.
        if 4 * addresses.len() >= 3 * samples.len() { union_bytes(usual(gaps, LONGEST_HOP)) } else { 0.0 }
    };
    (0..samples[0].tick.registers.len()).map(bytes).fold(0.0, f64::max)
}

fn grouped<'a, K: Ord>(samples: &[Unfollowed<'a>], key: fn(&Unfollowed) -> K) -> Vec<Vec<Unfollowed<'a>>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    samples.iter().for_each(|sample| groups.entry(key(sample)).or_default().push(*sample));
    groups.into_values().collect()
}

/// By their places in the burst, the most that these samples may load, in bytes a second.
pub fn upper_rates(samples: &[Unfollowed], period_seconds: f64, cache_bytes: f64) -> BTreeMap<usize, f64> {
    let mut rates = BTreeMap::new();
    for function in grouped(samples, |sample| sample.function) {
        let rate = swept_rate(&function);
        rates.extend(function.iter().map(|sample| (sample.index, rate)));
    }
    for pile in grouped(samples, |sample| sample.tick.address).into_iter().filter(|pile| pile.len() >= PILE) {
        let bytes = widest_bytes(&pile);
        if bytes > cache_bytes {
            let rate = bytes / (pile.len() as f64 * period_seconds);
            pile.iter().for_each(|sample| _ = rates.entry(sample.index).and_modify(|known| *known = rate.max(*known)));
        }
    }
    rates
}

/// Whether a thread stays at a few instructions while none of its registers changes, as when it polls a flag.
pub fn stands_still(ticks: &[Tick]) -> bool {
    const LOOP_BYTES: u64 = 32;
    let is_like_first = |tick: &Tick| {
        let first = &ticks[0];
        tick.address.abs_diff(first.address) < LOOP_BYTES
            && tick.registers == first.registers
            && tick.stack == first.stack
    };
    ticks.iter().all(|tick| !tick.registers.is_empty() && is_like_first(tick))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: u64 = 0x7f00_0000_0000;

    /// The mean, in GB/s, over a hundred samples that are 250 µs apart and spread over so many instructions.
    fn upper_gbs(instructions: u64, mut registers: impl FnMut(u64) -> Vec<u64>) -> f64 {
        let tick = |index: u64| Tick {
            address: index % instructions,
            seconds: index as f64 * 250e-6,
            registers: registers(index),
            stack: Vec::new(),
        };
        let ticks = Vec::from_iter((0..100).map(tick));
        let samples =
            Vec::from_iter(ticks.iter().enumerate().map(|(index, tick)| Unfollowed { index, function: None, tick }));
        upper_rates(&samples, 250e-6, 32e6).values().sum::<f64>() / 100e9
    }

    #[test]
    fn two_pointers_into_one_stream_count_once_in_either_direction() {
        for direction in [1, -1] {
            let at = |index: u64| BASE.wrapping_add_signed(direction * index as i64 * 2_000_000);
            assert_eq!(upper_gbs(50, |index| vec![at(index), at(index) + 4096, BASE, index]).round(), 8.0);
        }
    }

    #[test]
    fn pointers_to_a_few_far_places_are_neither_a_sweep_nor_a_table() {
        for instructions in [1, 50] {
            assert_eq!(upper_gbs(instructions, |index| vec![BASE - ((index % 9) << 36)]), 0.0);
        }
    }

    #[test]
    fn hops_count_only_where_the_core_waits_and_the_cache_is_too_small() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut hopping = |instructions, bytes: u64| {
            upper_gbs(instructions, |index| {
                vec![BASE + ((index % 2) << 33) + random.u64(..bytes), random.u64(..), random.u32(..).into()]
            })
        };
        assert_eq!([hopping(1, 1 << 20), hopping(50, 1 << 30)], [0.0; 2]);
        assert!(hopping(1, 1 << 30) > 20.0);
    }
}
