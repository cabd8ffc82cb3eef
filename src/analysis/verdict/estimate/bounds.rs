//! What holds back a function, and a stretch of the run. The run as a whole and each phase go by the same rule.

use super::moments::{Moment, Part};
use super::rates::{Core, Rate};
use crate::record::{Bound, BoundShare, Estimate, Pattern, Unmeasured};
use crate::thresholds::{
    CROWDED, CROWDING_CORES, MEMORY_BOUND, MIXED_BOUND, MOSTLY_WAITING, NEAR_LIMIT, RUN_SHARE, SECOND_BOUND,
    SHARE_OF_FULL_PATH, SOME_LOAD,
};
use std::collections::BTreeMap;

/// A moment, and whether the verdict is that it saturated its path.
pub type Judged<'a> = (&'a Moment, bool);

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

/// Code computes only if even the upper end of its rate is low.
pub fn of_part(part: &Part, moment: &Moment, core: Core, is_full: bool) -> Bound {
    match (part.pattern, by_rate(part.rate, moment, core, is_full)) {
        (Pattern::Waiting | Pattern::Spare, _) => Bound::Waiting,
        (Pattern::Kernel, _) => Bound::Idle,
        (Pattern::Unsampled, _) => Bound::Unknown,
        (Pattern::Scattered, bound) if bound != Some(Bound::Bandwidth) => Bound::Latency,
        (_, Some(bound)) => bound,
        (Pattern::Strided, _) if part.rate.loaded > SOME_LOAD * core.gbs => {
            if part.may_be_a_chance_hit() {
                Bound::Unknown
            } else {
                Bound::Latency
            }
        }
        _ if part.rate.high <= core.low_gbs() && !part.is_unseen() || moment.is_counted_low => Bound::Compute,
        _ => Bound::Unknown,
    }
}

/// Why a part's bound is unknown.
pub fn reason(part: &Part, core: Core) -> Unmeasured {
    match part.pattern {
        _ if part.is_watched && part.rate.high > core.low_gbs() => Unmeasured::FewHits,
        Pattern::Strided if part.may_be_a_chance_hit() => Unmeasured::FewHits,
        Pattern::Running | Pattern::Gathering | Pattern::Striding if !part.is_watched => Unmeasured::NotWatched,
        Pattern::Unsampled => Unmeasured::NotSampled,
        Pattern::Unlocated => Unmeasured::CodeNotRead,
        Pattern::Unseen => Unmeasured::NoBurst,
        Pattern::Touched => Unmeasured::OnlyPages,
        _ if part.rate.high <= core.low_gbs() => Unmeasured::NearFullPath,
        _ => Unmeasured::NotFollowed,
    }
}

/// A moment's time by what holds it back. The shares add up to 1.
fn of_moment(&(moment, is_full): &Judged, core: Core) -> Vec<(Bound, f64)> {
    if is_full {
        return vec![(Bound::Bandwidth, 1.0)];
    }
    let bound = |part: &Part| match of_part(part, moment, core, false) {
        Bound::Compute if moment.is_serial => Bound::Idle,
        bound => bound,
    };
    let mut shares = Vec::from_iter(moment.time_shares().map(|(part, share)| (bound(part), share)));
    shares.push((Bound::Idle, (1.0 - shares.iter().map(|it| it.1).sum::<f64>()).max(0.0)));
    shares
}

/// The two bounds of bandwidth count as one, under the name of the commoner.
pub fn shares(span: &[Judged], core: Core) -> Vec<BoundShare> {
    let mut seconds = BTreeMap::<Bound, f64>::new();
    for judged in span {
        for (bound, share) in of_moment(judged, core) {
            *seconds.entry(bound).or_default() += share * judged.0.seconds;
        }
    }
    let of_memory = [Bound::Bandwidth, Bound::CoreBandwidth].map(|it| (it, seconds.remove(&it).unwrap_or(0.0)));
    seconds.insert(Bound::commonest(of_memory), of_memory[0].1 + of_memory[1].1);
    let all: f64 = seconds.values().sum();
    let spent = seconds.into_iter().filter(|&(_, own)| own > 1e-9 * all);
    let mut shares = Vec::from_iter(spent.map(|(bound, own)| BoundShare { bound, share: own / all }));
    shares.sort_by(|a, b| b.share.total_cmp(&a.share));
    shares
}

/// The shares of a moment's time that were not shown to load little, by their bounds.
fn not_low(judged: &Judged, core: Core) -> Vec<(Bound, f64)> {
    let (moment, is_full) = *judged;
    // Scattered loads have no upper end to speak of, yet nearly every code has a few.
    let scattered: f64 = moment.time_shares().filter(|it| it.0.pattern == Pattern::Scattered).map(|it| it.1).sum();
    let is_apart = |pattern| {
        matches!(pattern, Pattern::Kernel | Pattern::Waiting)
            || pattern == Pattern::Scattered && scattered < SECOND_BOUND
    };
    let own_code = Vec::from_iter(moment.time_shares().filter(|(part, _)| !is_apart(part.pattern)));
    let high_gbs: f64 = own_code.iter().map(|(part, share)| share * part.rate.high.max(part.rate.written)).sum();
    // Sleeping and waiting must not dilute a stream.
    if !is_full && high_gbs <= core.low_gbs() * own_code.iter().map(|it| it.1).sum::<f64>() {
        // Most codes that compute have some loop that streams. Only time that was not seen at all still counts.
        let is_unseen =
            |part: &Part| !part.is_watched && matches!(part.pattern, Pattern::Unsampled | Pattern::Unlocated);
        let unseen = moment.time_shares().filter(|(part, _)| is_unseen(part));
        return unseen.map(|(_, share)| (Bound::Unknown, share)).collect();
    }
    of_moment(judged, core).into_iter().filter(|(bound, _)| bound.may_load_much()).collect()
}

/// That of most of the time, but `compute` or `idle` only if nearly all of it was shown to load little.
pub fn of_span(span: &[Judged], core: Core) -> Bound {
    let shares = shares(span, core);
    let commonest = Bound::commonest(shares.iter().map(|it| (it.bound, it.share)));
    let waits_much = shares.iter().any(|it| it.bound == Bound::Waiting && it.share >= MOSTLY_WAITING);
    if waits_much && commonest != Bound::Bandwidth {
        return Bound::Waiting;
    }
    if !matches!(commonest, Bound::Compute | Bound::Idle) {
        return commonest;
    }
    // A brief phase on many cores is little of the time, but much of the CPU time.
    let weights: [fn(&Moment) -> f64; 2] = [|it| it.seconds, |it| it.seconds * it.working_cores().max(1.0)];
    let objection = |weight: fn(&Moment) -> f64| {
        let all: f64 = span.iter().map(|judged| weight(judged.0)).sum();
        let weighted = |judged| {
            Vec::from_iter(not_low(judged, core).into_iter().map(|(bound, share)| (bound, share * weight(judged.0))))
        };
        let against = Vec::from_iter(span.iter().flat_map(weighted));
        (against.iter().map(|it| it.1).sum::<f64>() > RUN_SHARE * all).then(|| Bound::commonest(against))
    };
    weights.into_iter().find_map(objection).unwrap_or(commonest)
}

/// By what it loads while its own code runs: time in the kernel or in waiting only dilutes that.
pub fn is_borderline(bound: Bound, estimate: &Estimate) -> bool {
    let apart = estimate.bounds.iter().filter(|it| matches!(it.bound, Bound::Idle | Bound::Waiting));
    let running = 1.0 - apart.map(|it| it.share).sum::<f64>();
    estimate.of_cores.is_some_and(|share| match bound {
        // Each core may load little of what it could alone, and all together still much of what their path carries.
        Bound::Compute => share / running >= MIXED_BOUND.start,
        Bound::CoreBandwidth => MIXED_BOUND.contains(&(share / running)),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strides_are_the_bound_only_if_more_than_a_chance_hit_shows_them() {
        let core = Core { gbs: 40.0, most_gbs: 50.0, of_reference: None, of_probe: None };
        let moment = Moment { cores: 1.0, ..Moment::default() };
        let with_lower_end = |low| {
            let rate = Rate { loaded: 1.6, low, high: 5.0, written: 0.0 };
            Part { symbol: None, pattern: Pattern::Strided, share: 1.0, rate, own_high: 5.0, is_watched: true }
        };
        let bounds = [0.8, 0.04].map(|low| of_part(&with_lower_end(low), &moment, core, false));
        assert_eq!(bounds, [Bound::Latency, Bound::Unknown]);
        assert_eq!(reason(&with_lower_end(0.04), core), Unmeasured::FewHits);
    }

    #[test]
    fn code_that_takes_much_of_its_path_is_never_plainly_compute_bound() {
        let at = |share| is_borderline(Bound::Compute, &Estimate { of_cores: Some(share), ..Estimate::default() });
        assert_eq!([0.1, 0.2, 0.4].map(at), [false, true, true]);
    }
}
