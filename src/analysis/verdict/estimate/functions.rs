//! The work after the set-up, function by function.

use super::bounds::Judged;
use super::moments::Part;
use super::rates::Core;
use super::totals::{Totals, measured_seconds};
use super::watched::Watched;
use crate::record::{Bound, Check, Estimate, Function, Pattern, Symbol};
use crate::thresholds::MOSTLY_UNKNOWN;
use std::collections::{BTreeMap, BTreeSet};

const MOST_FUNCTIONS: usize = 50;

pub fn of(check: &Check, work: &[Judged], core: Core, watched: Option<&Watched>, estimate: &Estimate) -> Vec<Function> {
    let symbols = check.sampling.as_ref().map_or(&[][..], |sampling| &sampling.symbols);
    let stand_ins =
        [(Pattern::Kernel, "[kernel]"), (Pattern::Unsampled, "[not sampled]"), (Pattern::Unlocated, "[code not read]")]
            .map(|(pattern, name)| (pattern, Symbol { name: name.into(), ..Symbol::default() }));
    let mut by_symbol = BTreeMap::<&Symbol, Totals>::new();
    let mut pooled = BTreeSet::new();
    let has_own_rate = |part: &Part| !part.is_watched || watched.is_some_and(|it| it.has_own_rate(part.symbol));
    for judged in work {
        for part in &judged.0.parts {
            let stand_in = stand_ins.iter().find(|(pattern, _)| *pattern == part.pattern).map(|(_, symbol)| symbol);
            if let Some(symbol) = part.symbol.and_then(|number| symbols.get(number)).or(stand_in) {
                by_symbol.entry(symbol).or_default().add(
                    &if has_own_rate(part) { part.by_itself() } else { *part },
                    judged,
                    core,
                );
                if !has_own_rate(part) {
                    pooled.insert(symbol);
                }
            }
        }
    }
    let seconds = measured_seconds(work, core);
    let all = Totals::of(work, core);
    let gbs_for_gigabyte = match estimate.counted_gbs.filter(|_| estimate.shares_out_counts) {
        Some(counted_gbs) => counted_gbs / all.gigabytes.max(1e-9),
        None => 1.0 / seconds,
    };
    let function = |(symbol, total): (&Symbol, Totals)| {
        let bound = Bound::prevailing(&total.bounds);
        let is_mostly_unknown = total.unmeasured_seconds >= MOSTLY_UNKNOWN * total.cpu_seconds;
        let is_unseen =
            is_mostly_unknown || total.gigabytes == 0.0 && bound != Bound::Compute || pooled.contains(symbol);
        let loaded_gbs = (!is_unseen).then_some(gbs_for_gigabyte * total.gigabytes);
        let loaded_gb = loaded_gbs.map(|gbs| gbs * seconds);
        Function {
            symbol: symbol.clone(),
            share: total.cpu_seconds / all.cpu_seconds,
            loaded_gbs,
            running_gbs: loaded_gb.map(|gb| gb / total.cpu_seconds),
            loaded_gb,
            bound,
            reason: total
                .unknown_shares(total.cpu_seconds)
                .first()
                .map(|it| it.reason)
                .filter(|_| bound == Bound::Unknown),
        }
    };
    let mut functions =
        Vec::from_iter(by_symbol.into_iter().filter(|(_, total)| total.cpu_seconds > 0.0).map(function));
    functions.sort_by(|a, b| b.share.total_cmp(&a.share));
    functions.truncate(MOST_FUNCTIONS);
    functions
}
