//! What samples of the application say: its traffic as a range, and what holds it back.

mod arrays;
mod bounds;
mod contention;
mod flops;
mod functions;
mod gains;
mod moments;
mod prediction;
mod profile;
mod rates;
mod regions;
mod run;
mod saturation;
mod scaling;
mod setup;
mod summary;
mod team;
mod totals;
mod usages;
mod watched;

pub use scaling::shortfall;

use super::opinion::Opinion;
use super::path::Paths;
use super::stretches::{self, Label};
use crate::record::{Advice, Bound, Check, Estimated, Evidence, Phase, Verdict};
use crate::thresholds::{IDLE_CORES, SAMPLED_SECONDS};
use profile::Profile;
use run::Moments;
use scaling::Curve;
use team::Team;

/// A run's samples as estimates, or why there are none.
pub struct Estimates(Result<Moments, Option<Estimated>>);

/// Whether a reference would add to what the samples say.
pub fn needs_reference(check: &Check) -> bool {
    let is_sampled = check.sampling.as_ref().is_some_and(|sampling| sampling.obstacle().is_none());
    let works = check.samples.iter().any(|sample| sample.busy_cores() >= IDLE_CORES);
    is_sampled && works && check.seconds >= SAMPLED_SECONDS
}

impl Estimates {
    pub fn of(paths: &Paths, check: &Check) -> Self {
        let Some(sampling) = check.sampling.as_ref().filter(|_| check.start_error.is_none()) else {
            return Self(Err(None));
        };
        Self(match sampling.obstacle() {
            Some(obstacle) => Err(Some(obstacle)),
            None => Moments::of(paths, check).ok_or(Some(Estimated::TooBrief)),
        })
    }

    pub fn opinion(&self, paths: &Paths, check: &Check) -> Option<Opinion> {
        let lack = match &self.0 {
            Ok(moments) => return Some(saturation::judge(paths, check, moments)),
            Err(lack) => lack.clone()?,
        };
        let advice = match lack {
            Estimated::NoMethod(refused) => Advice::AllowSampling(refused),
            Estimated::TooBrief => Advice::CheckALongerRun,
            _ => Advice::RepeatOnAnIdleNode,
        };
        Some(Opinion::undecided(Evidence::Estimated(lack), advice))
    }

    /// Fills in the bound, the estimate, the functions and the phases, once the verdict stands. `verdicts` has one for each sample,
    /// unless the verdict is of the run as a whole.
    pub fn conclude(&self, paths: &Paths, check: &mut Check, verdicts: &[Verdict]) {
        let is_full = Vec::from_iter(
            (0..check.samples.len()).map(|it| *verdicts.get(it).unwrap_or(&check.verdict) == Verdict::Saturated),
        );
        let by_verdict = |is_full: bool| if is_full { Bound::Bandwidth } else { Bound::Unknown };
        let label = |(index, &is_full): (usize, &bool)| Label {
            verdict: verdicts.get(index).copied().unwrap_or_default(),
            bound: by_verdict(is_full),
            is_setup: false,
        };
        let mut labels = Vec::from_iter(is_full.iter().enumerate().map(label));
        check.bound = by_verdict(check.verdict == Verdict::Saturated);
        check.estimate = None;
        check.functions.clear();
        check.arrays.clear();
        check.gains.clear();
        scaling::enter(None, check);
        check.regions.iter_mut().for_each(|region| region.loaded_gb = None);
        let Ok(Moments { all, setup_length, core, watched }) = &self.0 else {
            check.phases = stretches::phases(check, &labels);
            return;
        };
        let judged = Vec::from_iter(all.iter().zip(is_full));
        for (index, label) in labels.iter_mut().enumerate() {
            label.bound = bounds::of_span(&judged[index..=index], *core);
            label.is_setup = index < *setup_length;
        }
        let work = &judged[*setup_length..];
        check.bound = bounds::of_span(work, *core);
        let estimate = summary::estimate(paths, check, work, *core, watched.as_ref());
        let symbols = functions::short_symbols(check);
        check.functions = functions::of(check, &symbols, work, *core, watched.as_ref(), &estimate);
        if let Some(watched) = watched.as_ref().filter(|_| estimate.loaded_gbs.is_some()) {
            regions::estimate(&mut check.regions, all, watched);
        }
        check.estimate = Some(estimate);
        let places = functions::places(&symbols, &check.functions);
        check
            .samples
            .iter_mut()
            .zip(all)
            .for_each(|(sample, moment)| sample.estimate = Some(moment.for_sample(&places)));
        let profile = Profile::of(check, symbols, work, *core, watched.as_ref());
        look_ahead(paths, check, &profile);
        check.phases = stretches::phases(check, &labels).into_iter().map(|it| describe(it, &judged, *core)).collect();
    }
}

/// Fills in the flops, the arrays, the scaling curve and the gains.
fn look_ahead(paths: &Paths, check: &mut Check, profile: &Profile) {
    let team = Team::of(paths, check, profile);
    check.estimate.iter_mut().for_each(|estimate| estimate.cores = team.physical_cores as usize);
    flops::enter(check, profile);
    let curve = Curve::of(paths, check, profile, &team);
    scaling::enter(curve.as_ref(), check);
    check.arrays = arrays::of(profile, paths.record.machine.topology.numa_nodes.len() <= 1);
    check.gains = gains::of(paths, check, profile, &team, curve.as_ref());
}

/// Gives a phase its bound and its rate, by the rules for the run.
fn describe(phase: Phase, all: &[bounds::Judged], core: rates::Core) -> Phase {
    let times = phase.start_seconds..phase.start_seconds + phase.seconds;
    let span =
        Vec::from_iter(all.iter().copied().filter(|(it, _)| times.contains(&(it.start_seconds + it.seconds / 2.0))));
    Phase { bound: bounds::of_span(&span, core), loaded_gbs: summary::loaded_gbs(&span, core), ..phase }
}
