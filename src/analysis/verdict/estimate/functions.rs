//! The work after the set-up, function by function.

use super::bounds::Judged;
use super::moments::Part;
use super::rates::Core;
use super::totals::{Totals, measured_seconds};
use super::watched::Watched;
use crate::record::{Bound, Check, Estimate, Function, Pattern, Symbol};
use crate::thresholds::MOSTLY_UNKNOWN;
use memsat_profiler::names;
use std::collections::BTreeMap;

const MOST_FUNCTIONS: usize = 50;

/// The copies that a compiler has made of one function are one.
#[derive(Default)]
struct Joined<'a> {
    totals: Totals,
    /// Each copy with its number and its CPU time.
    copies: BTreeMap<&'a Symbol, (Option<usize>, f64)>,
    /// Of the CPU time, that whose rate is shared with other small functions.
    pooled_seconds: f64,
}

/// The sampled functions under their short names.
pub fn short_symbols(check: &Check) -> Vec<Symbol> {
    let symbols = check.sampling.as_ref().map_or(&[][..], |sampling| &sampling.symbols);
    symbols.iter().zip(names::distinct(symbols)).map(|(symbol, name)| Symbol { name, ..symbol.clone() }).collect()
}

/// For each of `symbols`, its place in `functions`.
pub fn places(symbols: &[Symbol], functions: &[Function]) -> Vec<Option<usize>> {
    let is_of =
        |function: &Function, it: &Symbol| function.symbol.name == it.name && function.symbol.library == it.library;
    symbols.iter().map(|symbol| functions.iter().position(|function| is_of(function, symbol))).collect()
}

pub fn of(
    check: &Check,
    short: &[Symbol],
    work: &[Judged],
    core: Core,
    watched: Option<&Watched>,
    estimate: &Estimate,
) -> Vec<Function> {
    let symbols = check.sampling.as_ref().map_or(&[][..], |sampling| &sampling.symbols);
    let stand_ins =
        [(Pattern::Kernel, "[kernel]"), (Pattern::Unsampled, "[not sampled]"), (Pattern::Unlocated, "[code not read]")]
            .map(|(pattern, name)| (pattern, Symbol { name: name.into(), ..Symbol::default() }));
    let mut by_name = BTreeMap::<[&String; 2], Joined>::new();
    let has_own_rate = |part: &Part| !part.is_watched || watched.is_some_and(|it| it.has_own_rate(part.symbol));
    for judged in work {
        for part in &judged.0.parts {
            let stand_in = stand_ins.iter().find(|(pattern, _)| *pattern == part.pattern).map(|(_, it)| (it, it));
            let Some((short, whole)) = part.symbol.and_then(|it| short.get(it).zip(symbols.get(it))).or(stand_in)
            else {
                continue;
            };
            let joined = by_name.entry([&short.name, &short.library]).or_default();
            joined.totals.add(&if has_own_rate(part) { part.by_itself() } else { *part }, judged, core);
            let cpu_seconds = part.share * judged.0.cpu_seconds();
            joined.copies.entry(whole).or_insert((part.symbol, 0.0)).1 += cpu_seconds;
            joined.pooled_seconds += if has_own_rate(part) { 0.0 } else { cpu_seconds };
        }
    }
    let seconds = measured_seconds(work, core);
    let all = Totals::of(work, core);
    let gbs_for_gigabyte = match estimate.counted_gbs.filter(|_| estimate.shares_out_counts) {
        Some(counted_gbs) => counted_gbs / all.gigabytes.max(1e-9),
        None => 1.0 / seconds,
    };
    let function = |([name, _], joined): ([&String; 2], Joined)| {
        let total = Some(joined.totals).filter(|total| total.cpu_seconds > 0.0)?;
        let (whole, (number, _)) = joined.copies.into_iter().max_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
        let bound = total.bound();
        let is_mostly_unknown =
            total.unmeasured_seconds.max(joined.pooled_seconds) >= MOSTLY_UNKNOWN * total.cpu_seconds;
        let is_unseen = is_mostly_unknown || total.gigabytes == 0.0 && bound != Bound::Compute;
        let loaded_gbs = (!is_unseen).then_some(gbs_for_gigabyte * total.gigabytes);
        let loaded_gb = loaded_gbs.map(|gbs| gbs * seconds);
        let error = watched.and_then(|watched| watched.error_since(number, estimate.setup_seconds));
        let reason = total.unknown_shares(total.cpu_seconds).first().map(|it| it.reason);
        Some(Function {
            symbol: Symbol { name: name.clone(), ..whole.clone() },
            full_name: whole.name.clone(),
            share: total.cpu_seconds / all.cpu_seconds,
            seconds: total.seconds,
            loaded_gbs,
            running_gbs: loaded_gb.map(|gb| gb / total.cpu_seconds),
            loaded_gb,
            loaded_gb_error: loaded_gb.zip(error).map(|(gb, error)| gb * error),
            bound,
            reason: reason.filter(|_| bound == Bound::Unknown),
            cores: total.cpu_seconds / total.seconds.max(1e-9),
            ..Function::default()
        })
    };
    let mut functions = Vec::from_iter(by_name.into_iter().filter_map(function));
    functions.sort_by(|a, b| b.share.total_cmp(&a.share));
    functions.truncate(MOST_FUNCTIONS);
    functions
}
