//! What holds back a function, a sample and the work as a whole.

use super::moments::{Moment, Moments, Part};
use super::rates::{Core, Rate};
use crate::record::{Bound, BoundShare, Estimate, Pattern};
use crate::thresholds::{
    AWAKE_CORES, CHANGED_LOAD, CROWDED, CROWDING_CORES, IDLE_CORES, MEMORY_BOUND, MIXED_BOUND, MOSTLY_WAITING,
    NEAR_LIMIT, RUN_SHARE, SHARE_OF_FULL_PATH, SOME_LOAD,
};
use std::collections::BTreeMap;

/// Of one core of this moment, if its rate alone tells.
fn by_rate(rate: Rate, moment: &Moment, core: Core, is_full: bool) -> Option<Bound> {
    let limit = moment.limit().map(|path| path.ceiling.low);
    let usual_gbs = moment.rate.traffic() / moment.working_cores().max(1.0);
    let takes_its_share = rate.traffic() > 0.0 && rate.traffic() >= SHARE_OF_FULL_PATH * usual_gbs;
    // On a crowded memory, no core can load what it could alone.
    let slowdown = moment.slowdown.map(|it| it.usual).filter(|&it| it >= CROWDED);
    // Writing back a line that it has loaded does not hold a core up a second time.
    let loads_much = rate.loaded.max(rate.written) >= MEMORY_BOUND * core.gbs / slowdown.unwrap_or(1.0);
    let crowds_itself = slowdown.is_some() && moment.working_cores() >= CROWDING_CORES && !moment.has_other_load;
    if is_full && takes_its_share || loads_much && crowds_itself && limit.is_none() {
        Some(Bound::Bandwidth)
    } else if loads_much {
        Some(Bound::CoreBandwidth)
    } else {
        // Near a full path, a slow core may be computing or queueing.
        limit.filter(|limit| takes_its_share && moment.rate.traffic() >= NEAR_LIMIT * limit).map(|_| Bound::Unknown)
    }
}

pub fn of_part(part: &Part, moment: &Moment, core: Core, is_full: bool) -> Bound {
    match (part.pattern, by_rate(part.rate, moment, core, is_full)) {
        (Pattern::Waiting | Pattern::Spare, _) => Bound::Waiting,
        (Pattern::Kernel, _) => Bound::Idle,
        (Pattern::Scattered, bound) if bound != Some(Bound::Bandwidth) => Bound::Latency,
        (_, Some(bound)) => bound,
        (Pattern::Strided, _) if part.rate.loaded > SOME_LOAD * core.gbs => Bound::Latency,
        (Pattern::Unpaced, _) => Bound::Unknown,
        // Marking small pages slows a stream, to half its pace in a virtual machine.
        (Pattern::Touched, _) if part.rate.high >= MEMORY_BOUND * core.gbs => Bound::Unknown,
        _ => Bound::Compute,
    }
}

fn of_moment(moment: &Moment, core: Core, is_full: bool, is_serial: bool) -> Bound {
    let shares = || {
        moment
            .working_parts()
            .map(|part| (of_part(part, moment, core, is_full), part.share * moment.cores / moment.working_cores()))
    };
    let waiting: f64 = shares().filter(|&(bound, _)| bound == Bound::Waiting).map(|(_, share)| share).sum();
    let commonest = Bound::commonest(shares());
    let is_starved = moment.runnable_threads > 0 && moment.working_cores() >= IDLE_CORES;
    if moment.working_cores() < AWAKE_CORES && !is_starved {
        Bound::Idle
    } else if is_full {
        Bound::Bandwidth
    } else if is_serial && moment.runnable_threads <= 1 {
        Bound::Idle
    } else if waiting >= MOSTLY_WAITING {
        Bound::Waiting
    } else if commonest == Bound::Latency {
        commonest
    } else {
        by_rate(moment.rate.times(1.0 / moment.working_cores()), moment, core, false).unwrap_or(commonest)
    }
}

pub fn of_samples(moments: &Moments, is_full: &[bool]) -> Vec<Bound> {
    let is_parallel = |moment: &&Moment| moment.working_cores() >= 2.0 - CHANGED_LOAD;
    let seconds = |moments: &mut dyn Iterator<Item = &Moment>| moments.map(|moment| moment.seconds).sum::<f64>();
    let has_parallel_part =
        seconds(&mut moments.all.iter().filter(is_parallel)) >= RUN_SHARE * seconds(&mut moments.all.iter());
    let bound = |(moment, &is_full): (&Moment, &bool)| {
        of_moment(moment, moments.core, is_full, has_parallel_part && moment.working_cores() <= 1.0 + CHANGED_LOAD)
    };
    moments.all.iter().zip(is_full).map(bound).collect()
}

pub fn of_work(moments: &Moments, of_samples: &[Bound]) -> Bound {
    Bound::commonest(moments.work().map(|(index, moment)| (of_samples[index], moment.seconds)))
}

/// For adding up: where no burst has shown a part's pace, its rate of 0 says nothing.
pub fn of_seen_part(part: &Part, moment: &Moment, core: Core, is_full: bool) -> Bound {
    if part.pattern == Pattern::Unseen { Bound::Unknown } else { of_part(part, moment, core, is_full) }
}

/// The two bounds of bandwidth count as one, under the name of the commoner.
pub fn shares(moments: &Moments, is_full: &[bool]) -> Vec<BoundShare> {
    let mut seconds = BTreeMap::<Bound, f64>::new();
    for (index, moment) in moments.work().filter(|(_, moment)| moment.is_known) {
        for part in moment.working_parts() {
            let bound = of_seen_part(part, moment, moments.core, is_full[index]);
            *seconds.entry(bound).or_default() += part.share * moment.cpu_seconds();
        }
    }
    let of_memory = [Bound::Bandwidth, Bound::CoreBandwidth].map(|it| (it, seconds.remove(&it).unwrap_or(0.0)));
    seconds.insert(Bound::commonest(of_memory), of_memory[0].1 + of_memory[1].1);
    let all: f64 = seconds.values().sum();
    let spent = seconds.into_iter().filter(|&(_, own)| own > 0.0);
    let mut shares = Vec::from_iter(spent.map(|(bound, own)| BoundShare { bound, share: own / all }));
    shares.sort_by(|a, b| b.share.total_cmp(&a.share));
    shares
}

/// By what it loads while its own code runs: time in the kernel or in waiting only dilutes that.
pub fn is_borderline(bound: Bound, estimate: &Estimate) -> bool {
    let apart = estimate.bounds.iter().filter(|it| matches!(it.bound, Bound::Idle | Bound::Waiting));
    let running = 1.0 - apart.map(|it| it.share).sum::<f64>();
    matches!(bound, Bound::Compute | Bound::CoreBandwidth)
        && estimate.of_cores.is_some_and(|share| MIXED_BOUND.contains(&(share / running)))
}
