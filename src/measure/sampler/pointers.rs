//! How far the pointers in a function's registers range during a burst.
//!
//! Where loops could not be followed, finding no traffic proves nothing. Code whose pointers stay in a small region
//! cannot load much, whatever its shape, and that is the evidence that a low rate needs.

use crate::counters::timer::Tick;
use crate::stats::median;
use std::ops::Range;

/// Where Linux maps large arrays. Counters and 32-bit hashes stay below it, and nearly all 64-bit ones above.
const MAPPED: Range<u64> = 1 << 32..1 << 48;
/// Fewer different values of a register may be unrelated pointers.
pub const FEWEST_VALUES: usize = 8;
/// Times the median gap between a register's values: a larger one lies between two arrays.
const LARGEST_GAP: f64 = 4.0;

#[derive(Default)]
pub struct Spread {
    /// The memory that its pointers range over, without overlaps.
    pub bytes: f64,
    /// In bytes a second: the usual distance between two samples of its fastest pointer.
    pub speed: f64,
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

/// The stretches between neighbouring addresses that seem to lie in one array.
fn ranges(mut addresses: Vec<u64>) -> Vec<Range<u64>> {
    addresses.sort_unstable();
    addresses.dedup();
    if addresses.len() < FEWEST_VALUES {
        return Vec::new();
    }
    let gaps = addresses.windows(2).map(|pair| pair[0]..pair[1]);
    let size = |gap: &Range<u64>| (gap.end - gap.start) as f64;
    let usual = median(gaps.clone().map(|gap| size(&gap))).unwrap_or(0.0);
    gaps.filter(|gap| size(gap) <= LARGEST_GAP * usual).collect()
}

pub fn spread(ticks: &[&Tick]) -> Spread {
    let mut covered = Vec::new();
    let mut speed: f64 = 0.0;
    for register in 0..ticks.first().map_or(0, |tick| tick.registers.len()) {
        let values = ticks.iter().filter_map(|tick| Some((tick.seconds, *tick.registers.get(register)?)));
        let pointers = Vec::from_iter(values.filter(|(_, value)| MAPPED.contains(value)));
        let own = ranges(pointers.iter().map(|&(_, address)| address).collect());
        let own_bytes = union_bytes(own.clone());
        // A step from one array to another crosses memory that it never touches.
        let step = |pair: &[(f64, u64)]| {
            (pair[0].1.abs_diff(pair[1].1) as f64).min(own_bytes) / (pair[1].0 - pair[0].0).max(1e-6)
        };
        speed = speed.max(median(pointers.windows(2).map(step)).unwrap_or(0.0));
        covered.extend(own);
    }
    Spread { bytes: union_bytes(covered), speed }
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

    /// Of a hundred samples, 250 µs apart.
    fn spread_of(mut registers: impl FnMut(u64) -> Vec<u64>) -> Spread {
        let tick = |index: u64| Tick {
            address: 0,
            seconds: index as f64 * 250e-6,
            registers: registers(index),
            stack: Vec::new(),
        };
        spread(&Vec::from_iter(Vec::from_iter((0..100).map(tick)).iter()))
    }

    #[test]
    fn two_pointers_into_one_stream_count_once_in_either_direction() {
        for direction in [1, -1] {
            let at = |index: u64| BASE.wrapping_add_signed(direction * index as i64 * 2_000_000);
            let found = spread_of(|index| vec![at(index), at(index) + 4096, BASE, index]);
            assert_eq!(((found.bytes / 1e6).round(), (found.speed / 1e9).round()), (198.0, 8.0));
        }
    }

    #[test]
    fn hashes_and_the_gap_between_two_small_tables_are_no_memory() {
        let mut random = fastrand::Rng::with_seed(1);
        let found = spread_of(|index| {
            vec![BASE + ((index % 2) << 33) + random.u64(..1 << 20), random.u64(..), random.u32(..).into()]
        });
        assert!((1e6..2.1e6).contains(&found.bytes), "{}", found.bytes);
    }
}
