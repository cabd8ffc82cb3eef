//! From timer samples to a sample's usage. A dense burst gives each function's pace, and sparse samples its time.

use super::pointers::{self, Unfollowed};
use crate::counters::timer::{Taken, Tick};
use crate::measure::loops::{self, Glimpse, Siblings};
use crate::measure::programs::{Located, Owner};
use crate::record::{Pattern, Usage};
use crate::thresholds::FASTEST_CORE_GBS;

/// Fewer show no pace.
const FEWEST_TICKS: usize = 20;
/// Of a thread's CPU time: timers that fire late lose this many samples without any time in the kernel.
const LATE_TIMERS: f64 = 0.04;
/// A thread that has run for fewer periods may have no sample by chance, and not for being in the kernel.
const FEWEST_PERIODS: f64 = 2.0;
/// Of a burst, which a function must take for its pace to be known.
const PACED_SHARE: f64 = 0.05;
/// If smaller functions take this much of a burst together, each gets the pace of them all.
const FLAT_SHARE: f64 = 0.1;

/// The cache that one thread has.
#[derive(Clone, Copy)]
pub struct CacheShare {
    pub fair_bytes: f64,
    pub whole_bytes: f64,
}

/// How a thread's samples wait, if most of them do. Its time in the kernel and in the C library is then waiting too.
fn prevailing_wait(located: &[Located]) -> Option<Pattern> {
    let owned_by = |owner| located.iter().filter(|it| it.owner == owner).count();
    let (runtime, pool) = (owned_by(Owner::Runtime), owned_by(Owner::Pool));
    (runtime + pool > owned_by(Owner::Application) + owned_by(Owner::Blas)).then_some(if pool > runtime {
        Pattern::Spare
    } else {
        Pattern::Waiting
    })
}

/// For code that loads nothing.
fn wait_of(owner: Owner, prevailing: Option<Pattern>) -> Option<Pattern> {
    match owner {
        Owner::Runtime => Some(prevailing.unwrap_or(Pattern::Waiting)),
        Owner::Pool => Some(Pattern::Spare),
        Owner::System => prevailing,
        Owner::Application | Owner::Blas => None,
    }
}

/// A dense burst, with shares that add up to 1 unless it is too short.
pub fn of_loops(ticks: &[Tick], located: Vec<Located>, siblings: Siblings, cache: CacheShare) -> Vec<Usage> {
    if ticks.len() < FEWEST_TICKS {
        return Vec::new();
    }
    let prevailing = prevailing_wait(&located);
    let spins = pointers::stands_still(ticks);
    let places = Vec::from_iter(located.iter().map(|it| (it.symbol, it.owner)));
    let mut glimpses = Vec::from_iter(ticks.iter().zip(located).map(|(tick, it)| Glimpse {
        address: tick.address,
        registers: &tick.registers,
        seconds: tick.seconds,
        view: it.view,
    }));
    let sizes = [cache.fair_bytes, (2.0 * cache.fair_bytes).min(cache.whole_bytes), cache.fair_bytes / 2.0];
    let mut paces = loops::pace(&mut glimpses, siblings, sizes);
    // Such a rate comes of following a number that is no address, so nothing was followed there.
    for pace in paces.iter_mut().filter(|pace| pace.rates.loaded[2].max(pace.rates.written) > 1e9 * FASTEST_CORE_GBS) {
        pace.rates = Default::default();
        pace.pattern = Pattern::Partial;
    }
    let is_in_stream = |pace: &loops::Pace| {
        let operands = glimpses[pace.sample].view.iter().flat_map(|view| &view.operands);
        pace.pattern != Pattern::Partial && operands.into_iter().any(|operand| operand.stride != 0)
    };
    let unfollowed = |pace: &loops::Pace| Unfollowed {
        index: pace.sample,
        function: places[pace.sample].0,
        tick: &ticks[pace.sample],
    };
    let others = Vec::from_iter(paces.iter().filter(|pace| !is_in_stream(pace)).map(unfollowed));
    let period_seconds = (ticks[ticks.len() - 1].seconds - ticks[0].seconds) / (ticks.len() - 1) as f64;
    let upper_rates = pointers::upper_rates(&others, period_seconds, cache.fair_bytes);
    let usage = |pace: &loops::Pace| {
        let (symbol, owner) = places[pace.sample];
        let [loaded_gbs, low, followed_high] = pace.rates.loaded.map(|bytes| bytes / 1e9);
        let wait = wait_of(owner, prevailing).or(spins.then_some(Pattern::Waiting)).filter(|_| loaded_gbs == 0.0);
        let high = followed_high.max(upper_rates.get(&pace.sample).map_or(0.0, |bytes| bytes / 1e9));
        Usage {
            symbol,
            pattern: if symbol.is_none() { Pattern::Unlocated } else { wait.unwrap_or(pace.pattern) },
            share: 1.0 / paces.len() as f64,
            loaded_gbs,
            low,
            high,
            written_gbs: pace.rates.written / 1e9,
        }
    };
    paces.iter().map(usage).collect()
}

/// Sparse samples, each function with the paces that a burst showed of it. The shares add up to 1.
pub fn over_time(taken: &Taken, located: &[Located], paces: &[Usage]) -> Vec<Usage> {
    if located.is_empty() && taken.periods < FEWEST_PERIODS {
        return vec![Usage { pattern: Pattern::Unsampled, share: 1.0, ..Usage::default() }];
    }
    let missing = 1.0 - (taken.ticks.len() + 1) as f64 / taken.periods;
    let in_kernel = if located.is_empty() { 1.0 } else { Some(missing).filter(|&it| it > LATE_TIMERS).unwrap_or(0.0) };
    let (prevailing, share) = (prevailing_wait(located), (1.0 - in_kernel) / located.len() as f64);
    let mut all = vec![Usage { pattern: prevailing.unwrap_or(Pattern::Kernel), share: in_kernel, ..Usage::default() }];
    let of_function = |symbol| Vec::from_iter(paces.iter().filter(|pace| pace.symbol == symbol));
    let total = |paces: &[&Usage]| paces.iter().map(|pace| pace.share).sum::<f64>();
    let small = Vec::from_iter(
        paces.iter().filter(|it| it.pattern < Pattern::Kernel && total(&of_function(it.symbol)) < PACED_SHARE),
    );
    let pooled = Usage::add_up(small.iter().map(|pace| Usage { symbol: None, ..**pace }));
    for &Located { symbol, owner, .. } in located {
        if symbol.is_none() {
            all.push(Usage { pattern: Pattern::Unlocated, share, ..Usage::default() });
            continue;
        }
        let (own, wait) = (of_function(symbol), wait_of(owner, prevailing));
        let known = match wait {
            _ if total(&own) >= PACED_SHARE => own,
            None if total(&small) >= FLAT_SHARE => Vec::from_iter(&pooled),
            _ => Vec::new(),
        };
        all.extend(known.iter().map(|pace| Usage { symbol, share: share * pace.share / total(&known), ..**pace }));
        if known.is_empty() {
            all.push(Usage { symbol, pattern: wait.unwrap_or(Pattern::Unseen), share, ..Usage::default() });
        }
    }
    all
}
