//! Whether memsat's own reads beside the application were slowed as they are on a full memory.

use super::super::path::Paths;
use super::rates::Core;
use crate::record::{Check, Reference};
use crate::stats::{least, median, most};
use crate::thresholds::{KNEE_SHARE, PROBE_OF_REFERENCE, SLOWER};
use std::collections::BTreeMap;

/// The median of this many is taken, since one burst may meet an interrupt.
const READINGS: usize = 3;

/// How many times as long the contention probe's reads took as alone.
#[derive(Clone, Copy)]
pub struct Slowdown {
    pub usual: f64,
    /// On the NUMA domain where they were slowest.
    pub worst: f64,
}

/// The median rate of those nearest to a time. Each is a time and a rate.
fn around(readings: &[(f64, f64)], seconds: f64) -> Option<f64> {
    let after = readings.partition_point(|&(at, _)| at < seconds);
    let first = after.saturating_sub(READINGS / 2).min(readings.len().saturating_sub(READINGS));
    median(readings[first..].iter().take(READINGS).map(|&(_, gbs)| gbs))
}

/// For each sample.
pub fn slowdowns(check: &Check, core: Core) -> Vec<Option<Slowdown>> {
    // A process that was only attached to runs on, so the contention probe may never have been alone.
    let alone_gbs = most(core.of_probe.into_iter().chain(core.of_reference.map(|gbs| PROBE_OF_REFERENCE * gbs)));
    let (mut all, mut by_domain) = (Vec::new(), BTreeMap::<u32, Vec<_>>::new());
    for (seconds, contention) in
        check.samples.iter().filter_map(|it| Some((it.start_seconds, it.contention.filter(|it| it.gbs > 0.0)?)))
    {
        all.push((seconds, contention.gbs));
        by_domain.entry(contention.numa).or_default().push((seconds, contention.gbs));
    }
    let slowdown = |seconds: f64| {
        let slowest = least(by_domain.values().filter_map(|readings| around(readings, seconds)))?;
        Some(Slowdown { usual: alone_gbs? / around(&all, seconds)?, worst: alone_gbs? / slowest })
    };
    check.samples.iter().map(|sample| slowdown(sample.start_seconds)).collect()
}

/// What each of the reference's cores has lost at the knee, less a margin.
pub fn slowdown_when_full(paths: &Paths) -> f64 {
    let at_knee = |reference: &Reference| {
        let (knee, one) = (&reference.knee, reference.scan.iter().find(|point| point.cores == 1)?);
        Some(one.model_gbs * knee.knee_cores? as f64 / (KNEE_SHARE * knee.plateau_gbs?))
    };
    let domains = paths.record.stream.iter().filter(|reference| reference.domain.is_numa());
    let fit = domains.filter_map(|reference| paths.fit_reference(reference.domain, false));
    (KNEE_SHARE * median(fit.filter_map(at_knee)).unwrap_or(0.0)).max(SLOWER)
}
