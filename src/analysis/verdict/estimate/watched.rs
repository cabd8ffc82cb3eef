//! The rates that watchpoints found, for each function at each time of the run.

use super::rates::{Core, Rate};
use crate::record::{Check, Method, Pattern, Sample, Usage};
use crate::thresholds::{
    HOPPING_SHARE, MEMORY_BOUND, OWN_RATE_SHARE, PARTIAL_LINES, REUSED, SCATTERED_GBS, STRIDED_GBS,
};
use memsat_profiler::analysis::{self, Flow, FlowKey, RegionShare, Traffic};
use memsat_profiler::samples::WORD_BYTES;
use std::collections::{BTreeMap, BTreeSet};

pub struct Watched {
    traffic: Traffic,
    words_in_line: f64,
    /// The functions with time enough for a rate of their own. The others share one.
    major: BTreeSet<usize>,
}

/// Of all watched code together, for one core.
#[derive(Clone, Copy)]
pub struct Total(analysis::Rate);

fn in_gbs(rate: analysis::Rate, may_skip_words: bool) -> Rate {
    let high = if may_skip_words { rate.high_if_scattered } else { rate.high };
    Rate { loaded: rate.loaded, low: rate.low, high, written: rate.written }.times(1e-9)
}

impl Total {
    /// Its relative standard error.
    pub fn error(self) -> Option<f64> {
        Some(self.0.error / self.0.loaded).filter(|error| error.is_finite())
    }

    /// Gives a part of the watched code, on so many cores, the range of the whole. The parts' errors partly cancel.
    pub fn range_of(self, part: Rate, cores: f64, may_skip_words: bool) -> Rate {
        let total = in_gbs(self.0, may_skip_words);
        let low = if total.loaded > 0.0 { part.loaded * total.low / total.loaded } else { 0.0 };
        Rate { low, high: part.loaded + cores * (total.high - total.loaded), ..part }
    }
}

/// Of a function's time in a sample.
fn share_with(pattern: Pattern, symbol: Option<usize>, usages: &[Usage]) -> f64 {
    let own = usages.iter().filter(|it| it.symbol == symbol && it.is_watchable());
    own.clone().filter(|it| it.pattern == pattern).map(|it| it.share).sum::<f64>() / own.map(|it| it.share).sum::<f64>()
}

/// Timer samples show where a core waits for single lines, and watchpoints whether those come from memory.
fn pattern(usage: &Usage, usages: &[Usage], rate: analysis::Rate, core: Core) -> Pattern {
    let gbs = in_gbs(rate, true);
    let loads_much = gbs.loaded >= MEMORY_BOUND * core.gbs;
    let has_partial_lines = rate.line_use <= PARTIAL_LINES;
    let [hops, gathers, strides] = [Pattern::Hopping, Pattern::Gathering, Pattern::Striding]
        .map(|pattern| share_with(pattern, usage.symbol, usages) >= HOPPING_SHARE);
    match usage.pattern {
        // MPI copies messages in the same calls in which it waits.
        Pattern::Waiting | Pattern::Spare if !loads_much => usage.pattern,
        _ if hops && gbs.high >= SCATTERED_GBS && (has_partial_lines || !loads_much) && rate.uses < REUSED => {
            Pattern::Scattered
        }
        _ if gathers && has_partial_lines && gbs.loaded >= SCATTERED_GBS => Pattern::Scattered,
        _ if has_partial_lines && gbs.loaded >= STRIDED_GBS => Pattern::Strided,
        // Watchpoints on a few words can all miss such code.
        _ if gathers => Pattern::Gathering,
        _ if strides => Pattern::Striding,
        Pattern::Unlocated => Pattern::Unlocated,
        _ => Pattern::Running,
    }
}

fn middle(sample: &Sample) -> f64 {
    sample.start_seconds + sample.seconds / 2.0
}

impl Watched {
    pub fn of(check: &Check) -> Option<Self> {
        let sampling = check.sampling.as_ref().filter(|it| it.method == Some(Method::Watchpoints))?;
        let mut seconds = BTreeMap::<Option<usize>, f64>::new();
        for sample in &check.samples {
            for usage in &sample.usage {
                *seconds.entry(usage.symbol).or_default() += usage.share * sample.seconds * sample.busy_cores();
            }
        }
        let least = OWN_RATE_SHARE * seconds.values().sum::<f64>();
        let major = BTreeSet::from_iter(seconds.into_iter().filter(|&(_, own)| own >= least).filter_map(|it| it.0));
        let mut windows = sampling.windows.clone();
        windows.iter_mut().for_each(|window| window.renumber(|number| major.get(&number).copied()));
        Some(Self {
            traffic: Traffic::of(&windows, sampling.line_bytes),
            words_in_line: (sampling.line_bytes / WORD_BYTES) as f64,
            major,
        })
    }

    pub fn own(&self, symbol: Option<usize>) -> Option<usize> {
        symbol.filter(|number| self.major.contains(number))
    }

    pub fn has_own_rate(&self, symbol: Option<usize>) -> bool {
        self.own(symbol).is_some()
    }

    /// One core's rate while it is in one of a sample's usages, and the pattern that this counts as.
    pub fn rate(&self, sample: &Sample, usage: &Usage, core: Core) -> Option<(Pattern, Rate)> {
        let rate = self.traffic.of_function(self.own(usage.symbol), middle(sample)).filter(|_| usage.is_watchable())?;
        let pattern = pattern(usage, &sample.usage, rate, core);
        let mut gbs = in_gbs(rate, pattern.may_skip_words());
        // Scattered loads use about one word of a line, unless a test says otherwise.
        if pattern == Pattern::Scattered && !self.traffic.has_tested_lines() {
            gbs.loaded = (gbs.loaded * self.words_in_line).min(gbs.high);
        }
        Some((pattern, gbs.at_most(core.most_gbs)))
    }

    pub fn total_in(&self, sample: &Sample) -> Option<Total> {
        self.traffic.total_at(middle(sample)).map(Total)
    }

    pub fn total_since(&self, seconds: f64) -> Option<Total> {
        self.traffic.total_since(seconds).map(Total)
    }

    /// The relative standard error of a function's mean rate from a time on.
    pub fn error_since(&self, symbol: Option<usize>, seconds: f64) -> Option<f64> {
        Total(self.traffic.of_function_since(self.own(symbol), seconds)?).error()
    }

    pub fn flows(&self) -> &BTreeMap<FlowKey, Flow> {
        &self.traffic.flows
    }

    pub fn share_in_region(&self, region: u32, symbol: Option<usize>) -> RegionShare {
        self.traffic.share_in_region(region, self.own(symbol))
    }
}
