//! Each sample of a run with its estimated rate, and the path that this takes.

use super::super::path::{MemoryPath, Mix, Paths};
use super::contention::Slowdown;
use super::rates::{self, Core, Rate};
use super::watched::Watched;
use crate::analysis::load::is_other_load;
use crate::record::{Pattern, Sample, SampleEstimate, Usage};
use crate::thresholds::{AWAKE_CORES, FOREIGN, IDLE_CORES, MEMORY_BOUND, NEAR_LIMIT, OPEN_RANGE, SCATTERED_GBS};

/// One function in one pattern.
#[derive(Clone, Copy)]
pub struct Part {
    pub symbol: Option<usize>,
    pub pattern: Pattern,
    /// Of the moment's CPU time.
    pub share: f64,
    /// Of one core while it is there, with the range that holds for a sum over parts.
    pub rate: Rate,
    /// Its upper end by itself.
    pub own_high: f64,
    /// Whether its rate is from watchpoints.
    pub is_watched: bool,
}

impl Part {
    /// Whether its rate could be anything. That of the kernel is known to be no part of the estimate.
    pub fn is_unmeasured(&self, core: Core) -> bool {
        let is_open = self.rate.high > core.low_gbs().max(OPEN_RANGE * self.rate.loaded);
        self.is_unseen() || self.pattern != Pattern::Kernel && is_open
    }

    /// Nothing is known of its loads, even on a core so slow that all it can load is little.
    pub fn is_unseen(&self) -> bool {
        !self.is_watched
            && matches!(self.pattern, Pattern::Running | Pattern::Gathering | Pattern::Striding | Pattern::Unsampled)
    }

    /// One such hit in a line that is used in part stands for gigabytes, but leaves the lower end near nothing.
    pub fn may_be_a_chance_hit(&self) -> bool {
        self.is_watched && self.rate.low < SCATTERED_GBS
    }

    /// For a statement on this part alone.
    pub fn by_itself(&self) -> Self {
        Self { rate: Rate { high: self.own_high, ..self.rate }, ..*self }
    }
}

pub fn parts(sample: &Sample, usages: &[Usage], watched: Option<&Watched>, core: Core, cache_bytes: u64) -> Vec<Part> {
    let all: f64 = usages.iter().map(|usage| usage.share).sum();
    let fits_in_cache = (1..cache_bytes).contains(&sample.resident_bytes);
    let total = watched.and_then(|watched| watched.total_in(sample));
    let part = |usage: &Usage| {
        let found = watched.and_then(|watched| watched.rate(sample, usage, core));
        let (pattern, own) = found.unwrap_or_else(|| rates::widen(usage, core, fits_in_cache));
        let pooled = total.filter(|_| found.is_some()).map(|total| total.range_of(own, 1.0, pattern.may_skip_words()));
        let rate = pooled.unwrap_or(own).at_most(core.most_gbs);
        Part {
            symbol: usage.symbol,
            pattern,
            share: usage.share / all,
            rate,
            own_high: own.high,
            is_watched: found.is_some(),
        }
    };
    usages.iter().map(part).collect()
}

#[derive(Default)]
pub struct Moment {
    pub start_seconds: f64,
    pub seconds: f64,
    pub cores: f64,
    pub parts: Vec<Part>,
    /// Of all its cores.
    pub rate: Rate,
    pub path: Option<MemoryPath>,
    pub slowdown: Option<Slowdown>,
    pub has_other_load: bool,
    /// They may get little CPU time, but want more.
    pub runnable_threads: usize,
    pub blocked_threads: f64,
    /// It keeps one core busy, in a run that has a parallel part.
    pub is_serial: bool,
    /// Trusted counters show little traffic for each busy core.
    pub is_counted_low: bool,
}

impl Moment {
    pub fn of(paths: &Paths, sample: &Sample, mut parts: Vec<Part>, slowdown: Option<Slowdown>, core: Core) -> Self {
        let cores = sample.busy_cores();
        let uncapped = Rate::sum(parts.iter().map(|part| part.rate.times(part.share * cores)));
        let footprint = paths.footprint(std::slice::from_ref(sample));
        let on_path = |read_share| paths.overall(&footprint, Mix { read_share, ..Mix::default() });
        let read_limit = on_path(Some(1.0)).filter(|path| path.is_limit).map_or(f64::MAX, |path| path.ceiling.high);
        let rate = uncapped.at_most(read_limit);
        parts.iter_mut().for_each(|part| part.rate = part.rate.times((rate.loaded / uncapped.loaded).min(1.0)));
        // Many cores that fill a path each get little.
        let counted_limit = on_path(None).map_or(0.0, |path| NEAR_LIMIT * path.ceiling.low);
        let foreign_cores: f64 = sample.sockets.iter().map(|socket| socket.foreign_cores).sum();
        Self {
            slowdown,
            has_other_load: is_other_load(foreign_cores, FOREIGN, cores + foreign_cores),
            runnable_threads: sample.runnable_threads,
            blocked_threads: sample.blocked_threads,
            is_serial: false,
            is_counted_low: paths.trusted
                && sample.total_gbs().is_some_and(|gbs| gbs < MEMORY_BOUND * core.gbs * cores && gbs < counted_limit),
            start_seconds: sample.start_seconds,
            seconds: sample.seconds,
            cores,
            parts,
            rate,
            path: on_path(rate.read_share()),
        }
    }

    pub fn limit(&self) -> Option<&MemoryPath> {
        self.path.as_ref().filter(|path| path.is_limit)
    }

    pub fn working_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.pattern != Pattern::Spare)
    }

    pub fn working_cores(&self) -> f64 {
        self.cores * self.working_parts().map(|part| part.share).sum::<f64>()
    }

    /// The share of its wall time that a part stands for.
    pub fn time_share(&self, part: &Part) -> f64 {
        let cores = self.working_cores();
        let is_starved = self.runnable_threads > 0 && cores >= IDLE_CORES;
        let awake = if is_starved || cores >= AWAKE_CORES { 1.0 } else { cores };
        if part.pattern == Pattern::Spare { 0.0 } else { awake * part.share * self.cores / cores.max(1e-9) }
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.seconds * self.cores
    }

    /// Each working part with its share of the moment's wall time. What the shares lack of 1 is spent asleep.
    pub fn time_shares(&self) -> impl Iterator<Item = (&Part, f64)> {
        self.working_parts().map(|part| (part, self.time_share(part)))
    }

    /// The share of its CPU time whose rate could be anything.
    pub fn unmeasured_share(&self, core: Core) -> f64 {
        self.parts.iter().filter(|part| part.is_unmeasured(core)).map(|part| part.share).sum()
    }

    /// `places` has each symbol's place in the check's functions.
    pub fn for_sample(&self, places: &[Option<usize>]) -> SampleEstimate {
        let loads =
            |part: &Part| (part.symbol.and_then(|it| *places.get(it)?), part.rate.loaded * part.share * self.cores);
        SampleEstimate { by_function: self.parts.iter().map(loads).collect(), high: self.rate.high }
    }
}
