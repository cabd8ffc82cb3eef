//! Does the application saturate memory? The strongest evidence that decides gives the verdict.

mod adoption;
mod assessment;
mod coreless;
mod counted;
mod declared;
mod estimate;
pub mod experiment;
mod footprint;
mod gaps;
mod memory_path;
mod opinion;
mod path;
mod regions;
mod relief;
mod startup;
mod stretches;
mod surroundings;
#[cfg(test)]
mod tests;

pub use adoption::{adopt_reference, needs_reference, needs_roofs, uses_coreless_memory};

use crate::record::timeline::join_all;
use crate::record::{Advice, Check, Evidence, Gap, Record, Sample, SocketResult, Source, Verdict, Worded};
use estimate::Estimates;
use opinion::Opinion;
use path::Paths;

/// Whether all of the application's work was in sight. A pause hides none of it.
pub(super) fn was_seen_whole(record: &Record, check: &Check) -> bool {
    gaps::all(record, check).all(|gap| matches!(gap, Gap::Paused { .. } | Gap::RerunsDidLess { .. }))
}

/// Fills in the verdicts of `record.check` from its samples and the record's reference.
pub(super) fn judge(record: &mut Record) {
    let Some(mut check) = record.check.take() else { return };
    check.sockets = socket_means(&check);
    let gflops = |flops: Option<f64>, seconds: f64| Some(flops? / seconds / 1e9).filter(|it| it.is_finite());
    check.gflops = gflops(check.declared_flops, check.seconds).filter(|_| was_seen_whole(record, &check));
    check.regions.iter_mut().for_each(|region| region.gflops = gflops(region.declared_flops, region.seconds));
    if let Some(scaling) = &mut check.scale {
        experiment::complete(scaling);
    }
    let (paths, gap) = (Paths::new(record, &check), gaps::all(record, &check).next());
    let estimates = Estimates::of(&paths, &check);
    let mut opinions = opinions(&paths, &mut check, &estimates, gap.is_none());
    let deciding = opinions.iter().position(|opinion| opinion.verdict != Verdict::Inconclusive);
    opinions[..=deciding.unwrap_or(0)].rotate_right(1);
    (check.verdict, check.saturated_share) = (opinions[0].verdict, opinions[0].saturated_share);
    estimates.conclude(&paths, &mut check, &opinions[0].by_sample);
    if let Some(gap) = gap {
        gaps::withhold(&mut check);
        opinions.insert(usize::from(check.verdict == Verdict::Saturated), gaps::opinion(gap));
    }
    let mut advice = Vec::new();
    if let Some(job) = check.job.as_ref().filter(|_| record.stream.is_empty()) {
        advice.push(Advice::JudgeTheJobLater { folder: job.folder.clone() });
    }
    let advising = if deciding.is_some() { &opinions[..1] } else { &opinions[..] };
    advice.extend(advising.iter().flat_map(|opinion| opinion.advice.clone()));
    if deciding.is_none() && check.start_error.is_none() {
        advice.extend(what_would_decide(record, &check));
    }
    let mut evidence: Vec<Evidence> = opinions.into_iter().flat_map(|opinion| opinion.evidence).collect();
    evidence.extend(estimate::shortfall(&check));
    for note in surroundings::notes(&paths, &mut check) {
        evidence.push(note.evidence);
        advice.extend(note.advice);
    }
    advice.dedup();
    check.evidence = evidence.into_iter().map(Worded::from).collect();
    check.advice = advice.into_iter().map(Worded::from).collect();
    record.check = Some(check);
}

/// At least one, the strongest kind of evidence first.
fn opinions(paths: &Paths, check: &mut Check, estimates: &Estimates, is_whole: bool) -> Vec<Opinion> {
    if let Some(error) = check.start_error.clone() {
        return vec![Opinion::new(Verdict::Inconclusive, Evidence::NothingRan { error })];
    }
    let mut opinions = Vec::new();
    opinions.extend(counted::judge(paths, check));
    opinions.extend(regions::judge(paths, check));
    opinions.extend(declared::judge(paths, check, is_whole));
    opinions.extend(experiment::judge(paths, check));
    // An estimate does not overrule the doubts of better evidence.
    if opinions.is_empty() {
        opinions.extend(estimates.opinion(paths, check));
    }
    if let Some(misses) = counted::judge_core_misses(paths, check) {
        opinions.insert(if misses.verdict == Verdict::Saturated { 0 } else { opinions.len() }, misses);
    }
    if opinions.is_empty() {
        opinions.push(Opinion::new(Verdict::Inconclusive, Evidence::NothingMeasured));
    }
    opinions
}

fn socket_means(check: &Check) -> Vec<SocketResult> {
    let Some(first) = check.samples.first() else { return Vec::new() };
    let mean = |index: usize| {
        let is_counted = |sample: &&Sample| sample.sockets.get(index).is_some_and(|it| it.traffic.total_gbs.is_some());
        let whole = join_all(check.samples.iter().filter(is_counted)).unwrap_or(first.clone());
        let traffic = whole.sockets[index].traffic.clone();
        SocketResult { bytes: traffic.total_gbs.map(|gbs| gbs * 1e9 * whole.seconds), traffic, ..Default::default() }
    };
    (0..first.sockets.len()).map(mean).collect()
}

fn what_would_decide(record: &Record, check: &Check) -> Vec<Advice> {
    let mut advice = Vec::new();
    if record.counters.source.is_none_or(|source| source == Source::CoreMisses) {
        // Where samples show it to be memory-bound, their own advice names what would decide.
        if !adoption::declares_bytes(check) && !check.bound.is_memory() {
            advice.push(Advice::DeclareBytes);
        }
        if check.scale.is_none() && check.job.is_none() && check.pid.is_none() && !check.bound.is_memory() {
            advice.push(Advice::TryScale);
        }
        advice.extend(record.counters.obstacle.iter().map(|obstacle| Advice::GetCounters(obstacle.fix.clone())));
    }
    advice
}
