//! Whether memsat's own reads beside the application were slowed as they are on a full memory.

use super::super::path::Paths;
use super::rates::Core;
use crate::record::{Check, Reference};
use crate::stats::{median, most};
use crate::thresholds::{KNEE_SHARE, SLOWER};

/// An untuned loop reads at least this share of what the reference's one core moves.
const OF_REFERENCE: f64 = 0.5;
/// The median of this many is taken, since one burst may meet an interrupt.
const READINGS: usize = 3;

/// For each sample, from the readings nearest to it.
pub fn slowdowns(check: &Check, core: Core) -> Vec<Option<f64>> {
    // A process that was only attached to runs on, so the witness may never have been alone.
    let alone_gbs = most(core.of_witness.into_iter().chain(core.of_reference.map(|gbs| OF_REFERENCE * gbs)));
    let readings = Vec::from_iter(
        check.samples.iter().filter_map(|it| Some((it.start_seconds, it.witness_gbs.filter(|&gbs| gbs > 0.0)?))),
    );
    let around = |seconds: f64| {
        let after = readings.partition_point(|&(at, _)| at < seconds);
        let first = after.saturating_sub(READINGS / 2).min(readings.len().saturating_sub(READINGS));
        Some(alone_gbs? / median(readings[first..].iter().take(READINGS).map(|&(_, gbs)| gbs))?)
    };
    check.samples.iter().map(|sample| around(sample.start_seconds)).collect()
}

/// What each of the reference's cores has lost at the knee, less a margin.
pub fn slowdown_when_full(paths: &Paths) -> f64 {
    let at_knee = |reference: &Reference| {
        let (knee, one) = (&reference.knee, reference.scan.iter().find(|point| point.cores == 1)?);
        Some(one.model_gbs * knee.knee_cores? as f64 / (KNEE_SHARE * knee.plateau_gbs?))
    };
    let domains = paths.record.stream.iter().filter(|reference| reference.domain.is_numa());
    (KNEE_SHARE * median(domains.filter_map(at_knee)).unwrap_or(0.0)).max(SLOWER)
}
