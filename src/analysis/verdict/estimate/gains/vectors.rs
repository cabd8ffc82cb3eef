//! Scalar arithmetic that leaves the memory mostly idle.

use super::super::super::path::Paths;
use super::super::profile::{Profile, largest};
use super::Saving;
use crate::record::{Bound, Change, Check, Function, Symbol};
use crate::thresholds::{FAR_UNDER_ROOF, MOST_OF_TIME, NEAR_SCALAR_PEAK};

/// The most speedup of one function: that of the arithmetic's roof, or up to what a core can load.
fn most_speedup(paths: &Paths, profile: &Profile, function: &Function) -> Option<f64> {
    let (core, precision) = (paths.record.roofs.as_ref()?.measured.first()?, function.flops.precision?);
    let [scalar, vector] = [false, true].map(|is_vector| core.gflops(precision, is_vector));
    // Where little of its time can be arithmetic, vectors would not be what it lacks.
    let computes = function.flops.running_gflops? >= NEAR_SCALAR_PEAK * scalar && scalar > 0.0;
    let is_plain = function.flops.lanes() == Some(1) && function.flops.flops_doubt.is_none();
    let to_memory = profile.core.most_gbs / function.running_gbs?;
    let is_far_under = function.running_gbs? <= FAR_UNDER_ROOF * profile.core.gbs
        && matches!(function.bound, Bound::Compute | Bound::CoreBandwidth | Bound::Unknown);
    (computes && is_plain && is_far_under).then(|| (vector / scalar).min(to_memory))
}

fn mostly_calls(profile: &Profile, function: &Function) -> bool {
    let own = profile.tallies.values().filter(|tally| profile.symbols[tally.symbol].name == function.symbol.name);
    let seconds =
        own.flat_map(|tally| &tally.loops).filter(|it| it.has_calls || it.in_loop.is_none()).map(|it| it.cpu_seconds);
    seconds.sum::<f64>() > MOST_OF_TIME * function.share * profile.all.cpu_seconds
}

pub fn scalar_loop(paths: &Paths, check: &Check, profile: &Profile) -> Option<Saving> {
    let saved = |it| most_speedup(paths, profile, it).map(|speedup| (it, it.seconds * (1.0 - 1.0 / speedup)));
    let (function, most) = largest(check.functions.iter().filter(|it| !mostly_calls(profile, it)).filter_map(saved))?;
    let (file, line) = function.loops.first().map(|it| (it.file.clone(), it.line))?;
    Some(Saving {
        change: Change::Vectorise {
            function: Symbol { file, line, ..function.symbol.clone() },
            gflops: function.flops.running_gflops?,
        },
        functions: vec![function.symbol.name.clone()],
        // Each iteration may need the one before.
        seconds: [0.0, most],
    })
}
