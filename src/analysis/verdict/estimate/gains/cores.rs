//! More cores, or the same speed on fewer.

use super::super::scaling::{Curve, shortfall};
use super::super::team::Team;
use super::gain;
use crate::record::{Bound, Change, Check, Function, Gain, Symbol};
use crate::thresholds::{FEWER_CORES, KNEE_SHARE};

fn top_function(check: &Check) -> Option<Symbol> {
    let works = |it: &&Function| !it.symbol.library.is_empty() && it.bound != Bound::Waiting;
    check.functions.iter().find(works).map(|function| function.symbol.clone())
}

fn names(check: &Check) -> Vec<String> {
    top_function(check).into_iter().map(|symbol| symbol.name).collect()
}

/// In each domain.
fn useful_cores(check: &Check, curve: &Curve) -> usize {
    check
        .estimate
        .as_ref()
        .and_then(|estimate| estimate.fills_at_cores)
        .unwrap_or(curve.domain_cores)
        .min(curve.domain_cores)
}

pub fn more(check: &Check, team: &Team, curve: &Curve) -> Option<Gain> {
    let from = team.physical_cores as usize;
    let in_each = useful_cores(check, curve);
    let cores = curve.domains.iter().map(|&own| own.min(in_each)).sum::<usize>().max(from);
    let domains = curve.domains.len();
    let is_contradicted = shortfall(check).is_some() || matches!(check.bound, Bound::Idle | Bound::Waiting);
    let [low, high] = curve.gain(cores);
    // A run on one core does not show that its work can be divided.
    let low = if from == 1 { 1.0 } else { low };
    ((cores > from || curve.domains_used < domains.min(from)) && !is_contradicted).then(|| {
        gain(Change::MoreCores { function: top_function(check), cores, from, domains }, names(check), [low, high])
    })
}

pub fn fewer(check: &Check, team: &Team, curve: &Curve) -> Option<Gain> {
    let from = team.physical_cores as usize;
    let cores = useful_cores(check, curve) * curve.domains_used.max(1);
    let is_full = check.bound == Bound::Bandwidth && cores as f64 <= (1.0 - FEWER_CORES) * team.physical_cores;
    // Whatever part of its time is not bound by the memory takes longer on fewer cores.
    let of_memory = check.estimate.as_ref()?.share_of(Bound::Bandwidth);
    let low = 1.0 / (of_memory / KNEE_SHARE + (1.0 - of_memory) * team.physical_cores / cores as f64);
    (is_full && low > 1.0 - FEWER_CORES).then(|| gain(Change::FewerCores { cores, from }, names(check), [low, 1.0]))
}
