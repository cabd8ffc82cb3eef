//! Latency in code whose loop cannot be followed, such as an interpreter's or a hash table's.
//!
//! Samples pile up on the instruction after a load that keeps missing, while a register points all over a large heap.

use super::motion;
use super::pace::Glimpse;
use crate::stats::median;
use std::collections::BTreeMap;
use std::ops::Range;

/// At one instruction, in a burst of about a hundred.
const PILE: usize = 7;
/// Where Linux puts a process's data.
const HEAP: Range<u64> = 1 << 22..1 << 48;

fn points_all_over(values: &[u64], cache_bytes: f64) -> bool {
    let are_pointers = values.iter().all(|value| HEAP.contains(value) && value % 8 == 0);
    let usual_step = median(values.windows(2).map(|pair| pair[0].abs_diff(pair[1]) as f64)).unwrap_or(0.0);
    let turns_back = values.windows(3).filter(|it| (it[0] < it[1]) != (it[1] < it[2])).count() >= values.len() / 3;
    are_pointers && turns_back && usual_step > cache_bytes / 4.0 && motion::extent(values.into()) > cache_bytes
}

/// Those of the candidate samples that wait for such a load.
pub fn find(glimpses: &[Glimpse], candidates: impl Iterator<Item = usize>, cache_bytes: f64) -> Vec<usize> {
    let mut piles: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    candidates.for_each(|sample| piles.entry(glimpses[sample].address).or_default().push(sample));
    let is_stalled = |pile: &Vec<usize>| {
        let values = |register: usize| {
            pile.iter().map(|&sample| glimpses[sample].registers.get(register).copied()).collect::<Option<Vec<u64>>>()
        };
        pile.len() >= PILE && (0..).map_while(values).any(|values| points_all_over(&values, cache_bytes))
    };
    piles.into_values().filter(is_stalled).flatten().collect()
}
