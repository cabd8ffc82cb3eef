//! All moments of a run, with its serial parts and its set-up marked.

use super::super::path::Paths;
use super::moments::{Moment, parts};
use super::rates::Core;
use super::watched::Watched;
use super::{contention, setup, usages};
use crate::record::{Check, Sample, Usage};
use crate::thresholds::{CHANGED_LOAD, RUN_SHARE, SAMPLED_SECONDS};

pub struct Moments {
    pub all: Vec<Moment>,
    /// How many of the first are set-up.
    pub setup_length: usize,
    pub core: Core,
    pub watched: Option<Watched>,
}

fn mark_serial(moments: &mut [Moment]) {
    let parallel = moments.iter().filter(|moment| moment.working_cores() >= 2.0 - CHANGED_LOAD);
    let all_seconds: f64 = moments.iter().map(|moment| moment.seconds).sum();
    if parallel.map(|moment| moment.seconds).sum::<f64>() >= RUN_SHARE * all_seconds {
        for moment in moments {
            moment.is_serial = moment.working_cores() <= 1.0 + CHANGED_LOAD && moment.runnable_threads <= 1;
        }
    }
}

impl Moments {
    /// `None` if the run was too brief to be sampled.
    pub fn of(paths: &Paths, check: &Check) -> Option<Self> {
        let core = Core::of(paths, check);
        let usages = usages::of(check);
        let watched = Watched::of(check);
        let cache_bytes = paths.record.machine.topology.cache_reach(&check.cpus_used);
        let moment = |((sample, usages), slowdown): ((&Sample, &Vec<Usage>), _)| {
            Moment::of(paths, sample, parts(sample, usages, watched.as_ref(), core, cache_bytes), slowdown, core)
        };
        let mut all =
            Vec::from_iter(check.samples.iter().zip(&usages).zip(contention::slowdowns(check, core)).map(moment));
        mark_serial(&mut all);
        // A process that was attached to has its start behind it.
        let setup_length = if check.pid.is_some() { 0 } else { setup::length(&all, core) };
        (check.seconds >= SAMPLED_SECONDS && !all.is_empty()).then_some(Self { all, setup_length, core, watched })
    }
}
