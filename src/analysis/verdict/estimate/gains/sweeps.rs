//! Loops that each load from memory what the one before has just used, and that could be one.
//!
//! One loop that sweeps its arrays in every time step is not of this kind. Nor is the step from the last loop back to the first.

use super::super::profile::{Profile, largest, shortened, sums};
use super::Saving;
use super::traffic::{Spared, saved_seconds, total};
use crate::record::{Change, Check, Symbol};
use crate::thresholds::{FEWEST_HITS, FURTHER_LOOP, MOST_LOOPS, SAME_SAVING, SLOWER_LOOP, SWEEPS_TOO};
use memsat_profiler::analysis::Flow;
use std::collections::BTreeMap;

/// What a loop loads again after another.
#[derive(Default)]
struct Pair {
    /// By function, the least and the most.
    spared: BTreeMap<usize, [Spared; 2]>,
    by_array: BTreeMap<Option<usize>, f64>,
    flow: Flow,
}

/// By the earlier loop and the later one.
fn pairs(profile: &Profile) -> BTreeMap<(usize, usize), Pair> {
    let of_loops = profile.flows_by(|key| Some((key.in_loop?, key.array)));
    let functions = functions_of_loops(profile);
    let mut pairs = BTreeMap::<_, Pair>::new();
    for (key, flow) in profile.flows.iter().filter(|(_, flow)| flow.loaded_again > 0.0) {
        let Some(((earlier, later), function)) = key.earlier_loop.zip(key.in_loop).zip(key.function) else { continue };
        let is_scattered =
            [Some(&function), functions.get(&earlier)].into_iter().flatten().any(|&it| profile.is_scattered(it));
        if earlier == later || is_scattered {
            continue;
        }
        let own = of_loops[&(later, key.array)];
        let before = of_loops.get(&(earlier, key.array)).copied().unwrap_or_default();
        // A loop that finds its data in the cache is already blocked with the one that loads it.
        if before.loaded.max(before.written) < SWEEPS_TOO * flow.loaded_again {
            continue;
        }
        // Loads whose earlier use was not seen may or may not be like those whose was.
        let shares = [own.loaded.max(own.loaded_again), own.loaded_again].map(|all| flow.loaded_again / all);
        let pair = pairs.entry((earlier, later)).or_default();
        for (spared, share) in pair.spared.entry(function).or_default().iter_mut().zip(shares) {
            spared.add(share * own.loaded, share * own.written.min(before.written));
        }
        // If the array only carries values from one loop to the other, it need not be written at all.
        if let Some(&writer) = functions.get(&earlier).filter(|_| own.written == 0.0) {
            // A loop that runs once takes over only the last of many writes.
            let carried = shares[1] * (own.loaded / before.written).min(1.0);
            pair.spared.entry(writer).or_default()[1].add(carried * before.overwritten, carried * before.written);
        }
        *pair.by_array.entry(key.array).or_default() += shares[0] * own.loaded;
        pair.flow.include(flow);
    }
    pairs.retain(|_, pair| pair.flow.count >= FEWEST_HITS);
    pairs
}

/// For each loop, the function that most of its traffic goes to.
fn functions_of_loops(profile: &Profile) -> BTreeMap<usize, usize> {
    let by_both = profile.flows_by(|key| key.in_loop.zip(key.function));
    let mut all = Vec::from_iter(by_both.into_iter().map(|(key, flow)| (key, flow.loaded + flow.written)));
    all.sort_by(|a, b| a.1.total_cmp(&b.1));
    all.into_iter().map(|(key, _)| key).collect()
}

fn seconds(profile: &Profile, pairs: &[&Pair]) -> [f64; 2] {
    let mut by_function = BTreeMap::<usize, [Spared; 2]>::new();
    for (&function, ends) in pairs.iter().flat_map(|pair| &pair.spared) {
        let sums = by_function.entry(function).or_default().iter_mut();
        sums.zip(ends).for_each(|(sum, end)| sum.add(end.loaded, end.written));
    }
    let [least, most] =
        total(by_function.into_iter().map(|(function, spared)| saved_seconds(profile, function, spared)));
    [least, SLOWER_LOOP * most]
}

/// The best pair, and the loops before and after it that are worth adding.
fn chain(profile: &Profile, pairs: &BTreeMap<(usize, usize), Pair>) -> Option<Vec<usize>> {
    let worth = BTreeMap::from_iter(pairs.iter().map(|(&loops, pair)| (loops, seconds(profile, &[pair])[0])));
    let (_, most) = largest(worth.clone())?;
    let pause = |loops: &(usize, usize)| pairs[loops].flow.pause_sum / pairs[loops].flow.loaded_again;
    let (best, _) = largest(worth.iter().map(|(&loops, &own)| (loops, own)))?;
    let reverse =
        Some((best.1, best.0)).filter(|it| worth.get(it) >= Some(&(SAME_SAVING * most)) && pause(it) < pause(&best));
    let (first, second) = reverse.unwrap_or(best);
    let mut chain = vec![first, second];
    while chain.len() < MOST_LOOPS {
        let extends = |&(earlier, later): &(usize, usize)| {
            earlier == chain[chain.len() - 1] && !chain.contains(&later)
                || later == chain[0] && !chain.contains(&earlier)
        };
        let further = worth.iter().filter(|(loops, own)| extends(loops) && **own >= FURTHER_LOOP * most);
        match largest(further.map(|(&loops, &own)| (loops, own))) {
            Some(((earlier, later), _)) if later == chain[0] => chain.insert(0, earlier),
            Some(((_, later), _)) => chain.push(later),
            None => break,
        }
    }
    Some(chain)
}

pub fn repeated(check: &Check, profile: &Profile) -> Option<Saving> {
    let pairs = pairs(profile);
    let chain = chain(profile, &pairs)?;
    let place = |number: usize| chain.iter().position(|&it| it == number);
    let is_inside = |&(earlier, later): &(usize, usize)| place(earlier).is_some() && place(earlier) < place(later);
    let inside = Vec::from_iter(pairs.iter().filter(|(loops, _)| is_inside(loops)).map(|(_, pair)| pair));
    let functions = functions_of_loops(profile);
    let describe = |number: &usize| {
        let own = shortened(check.sampling.as_ref()?.loops.get(*number)?);
        let Some(function) = functions.get(number).and_then(|&it| profile.symbols.get(it)) else { return Some(own) };
        Some(if own.line.is_some() { Symbol { name: function.name.clone(), ..own } } else { function.clone() })
    };
    let loops: Vec<Symbol> = chain.iter().map(describe).collect::<Option<_>>()?;
    let flow = Flow::sum(inside.iter().map(|pair| &pair.flow));
    let (array, _) = largest(sums(inside.iter().flat_map(|pair| pair.by_array.clone())))?;
    let mut names = Vec::from_iter(loops.iter().map(|it| it.name.clone()));
    names.dedup();
    Some(Saving {
        functions: names,
        seconds: seconds(profile, &inside),
        change: Change::RepeatedSweeps {
            loops,
            array: profile.array_name(array),
            seconds_apart: flow.pause_sum / flow.loaded_again,
        },
    })
}
