//! Sums over a stretch of the run.

use super::bounds::{self, Judged};
use super::moments::Part;
use super::rates::Core;
use crate::record::{Bound, Pattern, UnknownShare, Unmeasured};
use crate::thresholds::{IDLE_CORES, NEARLY_ALL};
use std::collections::BTreeMap;

/// Of some code, over a stretch of the run.
#[derive(Default)]
pub struct Totals {
    pub cpu_seconds: f64,
    /// Its part of the wall time.
    pub seconds: f64,
    /// Loaded, and written back.
    pub gigabytes: f64,
    pub written_gigabytes: f64,
    /// The part of `seconds` in which it waits for scattered lines.
    pub scattered_seconds: f64,
    /// CPU time whose rate is not known.
    pub unmeasured_seconds: f64,
    pub kernel_seconds: f64,
    pub bounds: Vec<(Bound, f64)>,
    /// CPU time whose bound is unknown.
    pub unknown: BTreeMap<Unmeasured, f64>,
}

impl Totals {
    pub fn add(&mut self, part: &Part, &(moment, is_full): &Judged, core: Core) {
        let cpu_seconds = part.share * moment.cpu_seconds();
        let bound = bounds::of_part(part, moment, core, is_full);
        self.cpu_seconds += cpu_seconds;
        self.gigabytes += cpu_seconds * part.rate.loaded;
        self.written_gigabytes += cpu_seconds * part.rate.written;
        let seconds = moment.time_share(part) * moment.seconds;
        self.seconds += seconds;
        self.scattered_seconds += if part.pattern == Pattern::Scattered { seconds } else { 0.0 };
        // Scattered loads have a likely rate, however wide its range is.
        if part.is_unmeasured(core) && (part.pattern != Pattern::Scattered || part.rate.loaded == 0.0) {
            self.unmeasured_seconds += cpu_seconds;
        }
        if part.pattern == Pattern::Kernel {
            self.kernel_seconds += cpu_seconds;
        }
        self.bounds.push((bound, cpu_seconds));
        if bound == Bound::Unknown && cpu_seconds > 0.0 {
            *self.unknown.entry(bounds::reason(part, core)).or_default() += cpu_seconds;
        }
    }

    pub fn of(span: &[Judged], core: Core) -> Self {
        let mut totals = Self::default();
        span.iter().for_each(|judged| judged.0.parts.iter().for_each(|part| totals.add(part, judged, core)));
        totals
    }

    pub fn bound(&self) -> Bound {
        Bound::prevailing(&self.bounds)
    }

    /// As shares of `seconds`, the largest first.
    pub fn unknown_shares(&self, seconds: f64) -> Vec<UnknownShare> {
        let mut shares =
            Vec::from_iter(self.unknown.iter().map(|(&reason, own)| UnknownShare { reason, share: own / seconds }));
        shares.sort_by(|a, b| b.share.total_cmp(&a.share));
        shares
    }
}

pub fn wall_seconds(span: &[Judged]) -> f64 {
    span.iter().map(|(moment, _)| moment.seconds).sum::<f64>().max(1e-9)
}

/// The time that a mean rate is taken over. A moment of which nothing is known must not count as one without traffic.
pub fn measured_seconds(span: &[Judged], core: Core) -> f64 {
    let measured = span.iter().filter(|(moment, _)| {
        moment.rate.loaded > 0.0 || moment.unmeasured_share(core) < NEARLY_ALL || moment.cores < IDLE_CORES
    });
    measured.map(|(moment, _)| moment.seconds).sum::<f64>().max(1e-9)
}
