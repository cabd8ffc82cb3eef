//! Each sample of a run with its estimated rate, and the path that this takes.

use super::super::path::{MemoryPath, Mix, Paths};
use super::rates::{self, Core, Rate};
use crate::record::{Check, Pattern, Sample, SampleEstimate, Usage};
use crate::thresholds::{IDLE_CORES, RESIZED, RUN_SHARE, SAMPLED_SECONDS, SETTLED, SOME_PAGES, SPEAKS_FOR_SECONDS};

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
}

pub struct Moments {
    pub all: Vec<Moment>,
    /// Those before it are the set-up.
    pub first_of_work: usize,
    pub core: Core,
}

fn middle(sample: &Sample) -> f64 {
    sample.start_seconds + sample.seconds / 2.0
}

/// The set-up lasts until the resident size first holds still.
fn first_of_work(check: &Check) -> usize {
    let holds_still = |(index, first): (usize, &Sample)| {
        let later = check.samples[index..]
            .iter()
            .take_while(|it| it.start_seconds < first.start_seconds + SETTLED * check.seconds);
        let leeway = RESIZED * first.resident_bytes.max(SOME_PAGES) as f64;
        let is_late =
            check.seconds - first.start_seconds - first.seconds < SAMPLED_SECONDS.max(RUN_SHARE * check.seconds);
        !is_late
            && later
                .filter(|it| it.resident_bytes > 0)
                .all(|it| it.resident_bytes.abs_diff(first.resident_bytes) as f64 <= leeway)
    };
    // A sample has the size at its end, so the one that reached it is set-up too.
    let reached = check.samples.iter().enumerate().position(holds_still);
    let has_grown =
        |&index: &usize| check.samples[index].resident_bytes > SOME_PAGES && (index > 0 || check.pid.is_none());
    reached.map_or(0, |index| if has_grown(&index) { index + 1 } else { index })
}

impl Moment {
    /// `usage` is that of the sample which speaks for this one.
    fn of(paths: &Paths, sample: &Sample, usage: Option<&[Usage]>, core: Core, cache_bytes: u64) -> Self {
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
        Self {
            seconds: sample.seconds,
            cores,
            is_known: usage.is_some(),
            parts,
            rate,
            path: on_path(rate.read_share()),
        }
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
        let (core, first_of_work) = (Core::of(paths, check), first_of_work(check));
        let is_sampled = |sample: &&Sample| sample.usage.iter().any(|usage| usage.share > 0.0);
        let sampled = Vec::from_iter(check.samples.iter().filter(is_sampled));
        let nearest = |sample: &Sample| {
            let distance =
                |other: &Sample| (middle(other) - middle(sample)).abs() - (other.seconds + sample.seconds) / 2.0;
            let after = sampled.partition_point(|other| other.start_seconds < sample.start_seconds);
            let around = sampled.iter().skip(after.saturating_sub(1)).take(2).rev();
            let itself = sampled.get(after).filter(|it| it.start_seconds == sample.start_seconds);
            let nearest = itself.or(around.min_by(|a, b| distance(a).total_cmp(&distance(b))))?;
            (distance(nearest) <= SPEAKS_FOR_SECONDS.max(RUN_SHARE * check.seconds)).then_some(&nearest.usage[..])
        };
        let cache_bytes = paths.record.machine.topology.cache_reach(&check.cpus_used);
        let all = Vec::from_iter(check.samples.iter().map(|it| Moment::of(paths, it, nearest(it), core, cache_bytes)));
        let sleeps = all.iter().map(Moment::cpu_seconds).sum::<f64>() < IDLE_CORES * check.seconds;
        (check.seconds >= SAMPLED_SECONDS && (sleeps || !sampled.is_empty())).then_some(Self {
            all,
            first_of_work,
            core,
        })
    }

    /// After the set-up, each with its place in the run.
    pub fn work(&self) -> impl Iterator<Item = (usize, &Moment)> + Clone {
        self.all.iter().enumerate().skip(self.first_of_work)
    }
}
