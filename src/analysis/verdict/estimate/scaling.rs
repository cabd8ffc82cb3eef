//! The speedup that a code would have on more cores of this node, as a range.
//!
//! Each core asks for some traffic, and a NUMA domain carries a smooth minimum of their sum and its capacity. The lower
//! end has the most traffic that the estimate allows and a soft knee, and the upper end the least and a sharp one.

use super::super::path::{Mix, Paths};
use super::prediction::MOST_DEMAND;
use super::profile::Profile;
use super::rates::Rate;
use super::team::Team;
use crate::analysis::ceiling;
use crate::record::{Bound, Check, Evidence, PredictedSpeedup, Reference};
use crate::stats::{median, most};
use crate::thresholds::{KNEE_SHARPNESS, MORE_CACHE, NEARLY_ALL, NEARLY_FULL, SATURATED, SCALING_LOSS, SLOWER};
use std::collections::BTreeSet;

/// One end of the range.
struct End {
    sharpness: f64,
    /// In GB/s: what one core asks for, and what one domain carries.
    demand: f64,
    capacity: f64,
    /// Of the parallel part, on the cores that it had.
    speedup_now: f64,
    /// Of the time on one core.
    serial_share: f64,
    /// The cores that it had, and the share that it loses of each further one.
    cores_now: f64,
    loss: f64,
}

pub struct Curve {
    ends: [End; 2],
    /// Of the largest domain, and of each.
    pub domain_cores: usize,
    pub domains: Vec<usize>,
    /// Those that the run had threads in.
    pub domains_used: usize,
    /// Memory would not hold it back, and the run does not show what would.
    pub is_upper_bound: bool,
}

fn carried(demand: f64, capacity: f64, sharpness: f64) -> f64 {
    demand / (1.0 + (demand / capacity).powf(sharpness)).powf(1.0 / sharpness)
}

/// The one of demand and capacity that gives this traffic with the other.
fn counterpart(traffic: f64, other: f64, sharpness: f64) -> f64 {
    traffic / (1.0 - (traffic / other).min(NEARLY_FULL).powf(sharpness)).powf(1.0 / sharpness)
}

/// For a reference that did not saturate: the least that explains how far it falls short of a straight line.
fn least_capacity(reference: &Reference) -> Option<f64> {
    let one = reference.scan.iter().find(|point| point.cores == 1)?;
    let last = reference.scan.last()?;
    Some(counterpart(last.model_gbs, one.model_gbs * last.cores as f64, KNEE_SHARPNESS[0]))
}

impl End {
    fn parallel_speedup(&self, cores: usize, domains: f64) -> f64 {
        let working = cores as f64 - self.loss * (cores as f64 - self.cores_now).max(0.0);
        carried(working * self.demand, domains * self.capacity, self.sharpness)
            / carried(self.demand, self.capacity, self.sharpness)
    }

    fn with_serial_part(&self, speedup: f64) -> f64 {
        1.0 / (self.serial_share + (1.0 - self.serial_share) / speedup)
    }
}

/// What the job moves while its cores are at work, in GB/s: at most, likely, and at least.
fn traffic(paths: &Paths, check: &Check, profile: &Profile, team: &Team) -> Option<([f64; 3], Option<f64>)> {
    let estimate = check.estimate.as_ref()?;
    let samples = &check.samples[check.samples.len() - profile.work.len()..];
    let whole = crate::record::timeline::join_all(samples)?;
    let scale = team.cores / estimate.busy_cores.max(1e-9);
    if let Some(gbs) = whole.total_gbs().filter(|_| paths.trusted) {
        return Some(([scale * gbs; 3], estimate.counted_gbs.map(|read| read / gbs).filter(|it| it.is_finite())));
    }
    let rate =
        Rate { loaded: estimate.loaded_gbs?, low: estimate.low, high: estimate.high, written: estimate.written_gbs? };
    let [low, high] = rate.traffic_range();
    Some(([high, rate.traffic(), low].map(|gbs| scale * gbs), rate.read_share()))
}

impl Curve {
    /// `None` without a reference, for a job that mostly sleeps, and where its traffic is not known.
    pub fn of(paths: &Paths, check: &Check, profile: &Profile, team: &Team) -> Option<Self> {
        let domains = paths.record.stream.iter().filter(|reference| reference.domain.is_numa());
        let references: Vec<&Reference> =
            domains.map(|it| paths.fit_reference(it.domain, false)).collect::<Option<_>>()?;
        let cores_of = |reference: &Reference| paths.record.machine.topology.cores_in(&reference.allowed);
        let domain_cores = references.iter().map(|it| cores_of(it)).max().filter(|&cores| cores > 0)?;
        let work_seconds: f64 = profile.work.iter().map(|(moment, _)| moment.seconds).sum();
        let ([most_gbs, likely_gbs, least_gbs], read_share) =
            traffic(paths, check, profile, team).filter(|_| 2.0 * team.seconds > work_seconds)?;

        let reached =
            median(references.iter().filter_map(|it| Some(ceiling::for_mix(it, &[], false, read_share)?.high)))?;
        let capacities = match references.iter().all(|reference| reference.knee.saturates()) {
            true => [reached, MORE_CACHE * reached],
            false => [least_capacity(references[0])?.max(reached), f64::INFINITY],
        };
        let footprint = paths.footprint(&check.samples[check.samples.len() - profile.work.len()..]);
        let path = paths.overall(&footprint, Mix { read_share, ..Mix::default() }).filter(|path| path.is_limit);
        // A run that saturated its path has shown how much it asks for at least.
        let full_gbs =
            path.as_ref().filter(|_| check.saturated_share >= Some(NEARLY_ALL)).map_or(0.0, |it| it.ceiling.high);
        let least_gbs = least_gbs.max(full_gbs.min(likely_gbs));
        let most_demand = MOST_DEMAND * profile.core.of_reference.unwrap_or(profile.core.most_gbs);
        let end = |gbs: f64, capacity: f64, sharpness: f64, serial_seconds: f64, parallel_seconds: f64| {
            let capacity_now =
                path.as_ref().map_or(capacity * (team.physical_cores / domain_cores as f64).ceil(), |it| {
                    it.ceiling.high * (capacity / reached).min(MORE_CACHE)
                });
            let asked = counterpart(gbs, capacity_now, sharpness).min(most_demand * team.physical_cores);
            let demand = (asked.max(gbs.min(capacity_now)) / team.physical_cores).max(1e-9);
            let speedup_now =
                carried(team.physical_cores * demand, capacity_now, sharpness) / carried(demand, capacity, sharpness);
            let serial_share = serial_seconds / (serial_seconds + parallel_seconds.max(1e-9) * speedup_now);
            End { sharpness, demand, capacity, speedup_now, serial_share, cores_now: team.physical_cores, loss: 0.0 }
        };
        let serial_seconds = (team.serial_seconds() + team.gpu_seconds).min(team.seconds);
        // The set-up, and the time asleep, may or may not shrink with more cores.
        let other_seconds = (profile.run_seconds - team.seconds).max(0.0);
        let [soft, sharp] = KNEE_SHARPNESS;
        let ends = [
            End {
                loss: SCALING_LOSS,
                ..end(most_gbs, capacities[0], soft, serial_seconds + other_seconds, team.seconds - serial_seconds)
            },
            end(least_gbs, capacities[1], sharp, serial_seconds, profile.run_seconds - serial_seconds),
        ];
        let stays_below = likely_gbs / team.physical_cores * (domain_cores as f64) < SATURATED * reached;
        let is_upper_bound = stays_below && !check.bound.is_memory() || check.bound == Bound::Waiting;
        let domains_used = BTreeSet::from_iter(footprint.occupied().iter().map(|group| group.numa)).len();
        Some(Self {
            ends,
            domain_cores,
            domains: references.into_iter().map(cores_of).collect(),
            domains_used,
            is_upper_bound,
        })
    }

    fn range(&self, speedup: impl Fn(&End) -> f64) -> [f64; 2] {
        let [low, high] = self.ends.each_ref().map(speedup);
        [if self.is_upper_bound { 1.0 } else { low.min(high).max(1.0) }, high.max(low).max(1.0)]
    }

    /// Over one core.
    pub fn at(&self, cores: usize) -> [f64; 2] {
        let domains = cores.div_ceil(self.domain_cores) as f64;
        self.range(|end| end.with_serial_part(end.parallel_speedup(cores, domains)))
    }

    /// Over the run as it was, with these cores spread over all domains.
    pub fn gain(&self, cores: usize) -> [f64; 2] {
        let speedup = |end: &End| end.with_serial_part(end.parallel_speedup(cores, self.domains.len() as f64));
        self.range(|end| speedup(end) / end.with_serial_part(end.speedup_now))
    }
}

/// Puts the curve into the check, and beside the reruns of `--scale`.
pub fn enter(curve: Option<&Curve>, check: &mut Check) {
    let points = |curve: &Curve| {
        let whole_domains = (2..=curve.domains.len()).map(|count| curve.domains[..count].iter().sum());
        let counts = (1..=curve.domains[0]).chain(whole_domains);
        Vec::from_iter(counts.map(|cores| (cores, curve.at(cores))).map(|(cores, [low, high])| PredictedSpeedup {
            cores,
            low,
            high,
        }))
    };
    check.scaling = curve.map_or(Vec::new(), points);
    check
        .estimate
        .iter_mut()
        .for_each(|it| it.scaling_is_upper_bound = curve.is_some_and(|curve| curve.is_upper_bound));
    let Some(reruns) = &mut check.scale else { return };
    let base = reruns.base_cores();
    for point in &mut reruns.points {
        point.predicted = curve.map(|curve| {
            let [own, of_base] = [point.cores.max(1), base].map(|cores| curve.at(cores));
            let [low, high] = [0, 1].map(|end| own[end] / of_base[end]);
            [low.min(high), high.max(low)]
        });
    }
}

/// Where the reruns of `--scale` gained less than the curve.
pub fn shortfall(check: &Check) -> Option<Evidence> {
    let last = check.scale.as_ref().filter(|reruns| !reruns.disturbed)?.points.last()?;
    let speedup = most(last.speedup.into_iter().chain(last.work_speedup))?;
    let predicted = last.predicted.filter(|&[low, _]| low > 1.0 && speedup * SLOWER < low)?;
    Some(Evidence::BelowPrediction { cores: last.cores, speedup, predicted })
}
