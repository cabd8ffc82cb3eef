//! Each sample of a run with its estimated rate, and the path that this takes.

use super::super::path::{MemoryPath, Mix, Paths};
use super::rates::{self, Core, Rate};
use super::witness::{self, Slowdown};
use super::{setup, usages};
use crate::analysis::load::is_other_load;
use crate::record::{Check, Pattern, Sample, SampleEstimate, Usage};
use crate::thresholds::{FOREIGN, IDLE_CORES, SAMPLED_SECONDS};
use std::ops::Range;

/// One function in one pattern.
pub struct Part {
    pub symbol: Option<usize>,
    pub pattern: Pattern,
    /// Of the moment's CPU time.
    pub share: f64,
    /// Of one core while it is there.
    pub rate: Rate,
}

pub struct Moment {
    pub seconds: f64,
    pub cores: f64,
    /// Whether any sample speaks for it. If not, its one part could load anything.
    pub is_known: bool,
    pub parts: Vec<Part>,
    /// Of all its cores.
    pub rate: Rate,
    pub path: Option<MemoryPath>,
    pub slowdown: Option<Slowdown>,
    pub has_other_load: bool,
    /// They may get little CPU time, but want more.
    pub runnable_threads: usize,
}

pub struct Moments {
    pub all: Vec<Moment>,
    /// Those after the set-up.
    pub work: Range<usize>,
    pub core: Core,
}

impl Moment {
    fn of(
        paths: &Paths,
        sample: &Sample,
        usage: Option<&[Usage]>,
        slowdown: Option<Slowdown>,
        core: Core,
        cache_bytes: u64,
    ) -> Self {
        let unknown = [Usage { pattern: Pattern::Unpaced, share: 1.0, ..Usage::default() }];
        let (cores, usages) = (sample.busy_cores(), usage.unwrap_or(&unknown));
        let all: f64 = usages.iter().map(|usage| usage.share).sum();
        let fits_in_cache = usage.is_some() && (1..cache_bytes).contains(&sample.resident_bytes);
        let part = |usage: &Usage| {
            let (pattern, rate) = rates::widen(usage, core, fits_in_cache);
            Part { symbol: usage.symbol, pattern, share: usage.share / all, rate }
        };
        let mut parts = Vec::from_iter(usages.iter().map(part));
        let uncapped = Rate::sum(parts.iter().map(|part| part.rate.times(part.share * cores)));
        let footprint = paths.footprint(std::slice::from_ref(sample));
        let on_path = |read_share| paths.overall(&footprint, Mix { read_share, ..Mix::default() });
        let read_limit = on_path(Some(1.0)).filter(|path| path.is_limit).map_or(f64::MAX, |path| path.ceiling.high);
        let rate = uncapped.at_most(read_limit);
        parts.iter_mut().for_each(|part| part.rate = part.rate.times((rate.loaded / uncapped.loaded).min(1.0)));
        let foreign_cores: f64 = sample.sockets.iter().map(|socket| socket.foreign_cores).sum();
        Self {
            slowdown,
            has_other_load: is_other_load(foreign_cores, FOREIGN, cores + foreign_cores),
            runnable_threads: sample.runnable_threads,
            seconds: sample.seconds,
            cores,
            is_known: usage.is_some(),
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

    pub fn cpu_seconds(&self) -> f64 {
        self.seconds * self.cores
    }

    pub fn for_sample(&self) -> Option<SampleEstimate> {
        let by_symbol =
            self.parts.iter().map(|part| (part.symbol, part.rate.traffic() * part.share * self.cores)).collect();
        let estimate = SampleEstimate { by_symbol, loaded_gbs: self.rate.loaded, high: self.rate.traffic_range()[1] };
        (self.is_known || self.cores < IDLE_CORES).then_some(estimate)
    }
}

impl Moments {
    /// `None` if the run was too brief to be sampled.
    pub fn of(paths: &Paths, check: &Check) -> Option<Self> {
        let core = Core::of(paths, check);
        let usages = usages::of(check);
        let cache_bytes = paths.record.machine.topology.cache_reach(&check.cpus_used);
        let moment = |((sample, usage), slowdown): ((&Sample, &Option<Vec<Usage>>), _)| {
            Moment::of(paths, sample, usage.as_deref(), slowdown, core, cache_bytes)
        };
        let all = Vec::from_iter(check.samples.iter().zip(&usages).zip(witness::slowdowns(check, core)).map(moment));
        let sleeps = all.iter().map(Moment::cpu_seconds).sum::<f64>() < IDLE_CORES * check.seconds;
        (check.seconds >= SAMPLED_SECONDS && (sleeps || usages.iter().any(Option::is_some))).then_some(Self {
            all,
            work: setup::work(check),
            core,
        })
    }

    /// After the set-up, each with its place in the run.
    pub fn work(&self) -> impl Iterator<Item = (usize, &Moment)> + Clone {
        self.all.iter().enumerate().take(self.work.end).skip(self.work.start)
    }
}
