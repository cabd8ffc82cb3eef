//! Rates with their ranges, and how far one that did not come from watchpoints can be trusted.

use super::super::path::Paths;
use crate::record::{Check, Pattern, Usage};
use crate::stats::most;
use crate::thresholds::{
    ABOVE_CORE, ABOVE_PROBE, IMPOSSIBLE_PACE, IN_KERNEL, LOADS_OF_TRAFFIC, MIXED_BOUND, UNSEEN_GBS, USUAL_CORE_GBS,
};

/// In GB/s. `low` and `high` are of what is loaded.
#[derive(Clone, Copy, Default)]
pub struct Rate {
    pub loaded: f64,
    pub low: f64,
    pub high: f64,
    pub written: f64,
}

impl Rate {
    pub fn times(self, factor: f64) -> Self {
        Self {
            loaded: factor * self.loaded,
            low: factor * self.low,
            high: factor * self.high,
            written: factor * self.written,
        }
    }

    pub fn sum(rates: impl IntoIterator<Item = Self>) -> Self {
        rates.into_iter().fold(Self::default(), |a, b| Self {
            loaded: a.loaded + b.loaded,
            low: a.low + b.low,
            high: a.high + b.high,
            written: a.written + b.written,
        })
    }

    pub fn at_most(self, loaded: f64) -> Self {
        let high = self.high.min(loaded);
        Self { high, ..self.times((loaded / self.loaded).min(1.0)) }
    }

    pub fn traffic(self) -> f64 {
        self.loaded + self.written
    }

    /// Its two ends, with the writes in proportion.
    pub fn traffic_range(self) -> [f64; 2] {
        let ratio = |end: f64| if self.loaded > 0.0 { (end / self.loaded).min(2.0) } else { 1.0 };
        [self.low, self.high].map(|end| end + ratio(end) * self.written)
    }

    pub fn read_share(self) -> Option<f64> {
        Some(self.loaded / self.traffic()).filter(|share| share.is_finite())
    }

    /// To set against what a core can load.
    pub fn on_core(self) -> f64 {
        self.loaded.max(LOADS_OF_TRAFFIC * self.traffic())
    }
}

/// What one core can load with memory to itself, in GB/s.
#[derive(Clone, Copy)]
pub struct Core {
    pub gbs: f64,
    pub most_gbs: f64,
    /// Its traffic in the reference's triad.
    pub of_reference: Option<f64>,
    pub of_probe: Option<f64>,
}

impl Core {
    /// A core's rate is low up to this. On a slow core it must still lie above what any code may load unseen.
    pub fn low_gbs(self) -> f64 {
        (MIXED_BOUND.end * self.gbs).max(1.5 * UNSEEN_GBS)
    }

    pub fn of(paths: &Paths, check: &Check) -> Self {
        let references = paths.record.stream.iter().filter_map(|it| paths.fit_reference(it.domain, false));
        let of_reference =
            most(references.flat_map(|it| &it.scan).filter(|point| point.cores == 1).map(|point| point.model_gbs));
        let of_probe =
            check.sampling.as_ref().and_then(|sampling| sampling.contention_alone_gbs).filter(|&gbs| gbs > 0.0);
        let of_loads = most(of_reference.map(|gbs| LOADS_OF_TRAFFIC * gbs).into_iter().chain(of_probe));
        let gbs = of_loads.filter(|&gbs| gbs > 0.0).unwrap_or(USUAL_CORE_GBS);
        let most_gbs = of_reference.map_or(ABOVE_PROBE * gbs, |traffic| ABOVE_CORE * traffic.max(gbs));
        Self { gbs, most_gbs, of_reference, of_probe }
    }
}

/// One core's rate while it is in this usage, and the pattern that it counts as.
pub fn widen(usage: &Usage, core: Core, fits_in_cache: bool) -> (Pattern, Rate) {
    use Pattern::*;
    let (pattern, seen) = match usage.pattern {
        Kernel | Waiting | Spare | Unsampled | Unlocated => (usage.pattern, *usage),
        // The resident size leaves out hugetlbfs, so it only excuses what is slow enough to be a loop in the cache.
        pattern if fits_in_cache && !matches!(pattern, Scattered | Hopping) && usage.loaded_gbs < UNSEEN_GBS => {
            (Contiguous, Usage::default())
        }
        Hopping => (Scattered, *usage),
        Contiguous | Partial | Touched if usage.loaded_gbs > IMPOSSIBLE_PACE * core.most_gbs => {
            (Unpaced, Usage::default())
        }
        _ => (usage.pattern, *usage),
    };
    // The factors on the two ends, and the least that the upper end can be.
    let (low, high, unseen_gbs) = match pattern {
        Contiguous | Waiting | Spare => (0.75, 1.25, 0.0),
        Partial => (0.5, 1.5, UNSEEN_GBS),
        Strided => (0.5, 2.5, 0.0),
        // A core can wait for a dozen lines at once, and the samples do not show whether it does.
        Scattered => (0.25, 1.0, core.most_gbs),
        Touched | Unpaced | Unseen | Unlocated | Unsampled | Running | Hopping | Gathering | Striding => {
            (0.5, 1.0, core.most_gbs)
        }
        Kernel => (0.0, 1.0, IN_KERNEL * core.gbs),
    };
    let rate = Rate {
        loaded: seen.loaded_gbs,
        low: low * seen.low,
        high: (high * seen.high).max(unseen_gbs),
        written: seen.written_gbs,
    };
    (pattern, rate.at_most(core.most_gbs))
}
