//! What to change, and what the whole run would gain. Each kind is a function from the profile to a range of saved time.

mod cores;
mod faults;
mod layout;
mod pages;
mod sweeps;
mod threads;
mod traffic;
mod vectors;

use super::super::path::Paths;
use super::profile::Profile;
use super::rates::Rate;
use super::scaling::Curve;
use super::team::Team;
use crate::record::{Change, Check, Gain};
use crate::thresholds::{LEAST_GAIN, MOST_SAVED, NEARLY_ALL};

const MOST_GAINS: usize = 3;

/// A change, with the least and the most wall time that it would save.
pub struct Saving {
    change: Change,
    functions: Vec<String>,
    seconds: [f64; 2],
}

fn gain(change: Change, functions: Vec<String>, [low, high]: [f64; 2]) -> Gain {
    let arrays = change.array().cloned().map(Into::into).into_iter().collect();
    Gain { kind: change.kind(), low: low.min(high), high, functions, arrays, change: change.into() }
}

/// The least and the most speedup at which the memory would be full, for a change that moves the same bytes.
fn headroom(paths: &Paths, profile: &Profile) -> [f64; 2] {
    let limited = || profile.work.iter().filter_map(|(moment, _)| Some((moment, moment.limit()?.ceiling.high)));
    let speedup = |traffic: fn(Rate) -> f64| {
        let needed_seconds: f64 = limited().map(|(moment, gbs)| moment.seconds * traffic(moment.rate) / gbs).sum();
        (profile.run_seconds / needed_seconds.max(1e-9)).max(1.0)
    };
    // Threads that now wait may have other domains to draw on.
    let domains = paths.record.machine.topology.domains().len().max(1) as f64;
    let has_serial_time = profile.work.iter().any(|(moment, _)| moment.is_serial);
    [
        NEARLY_ALL * speedup(Rate::traffic),
        speedup(|it| it.traffic_range()[0]) * if has_serial_time { domains } else { 1.0 },
    ]
}

impl Saving {
    fn into_gain(self, run_seconds: f64, limits: [f64; 2]) -> Gain {
        let [low, high] = self.seconds.map(|seconds| 1.0 / (1.0 - (seconds / run_seconds).clamp(0.0, MOST_SAVED)));
        gain(self.change, self.functions, [low.min(limits[0]).max(1.0), high.min(limits[1])])
    }
}

fn is_worth_it(gain: &Gain) -> bool {
    (gain.low * gain.high).sqrt() >= LEAST_GAIN
}

pub fn of(paths: &Paths, check: &Check, profile: &Profile, team: &Team, curve: Option<&Curve>) -> Vec<Gain> {
    let of_bytes = [
        sweeps::repeated(check, profile),
        layout::partial_lines(check, profile),
        layout::write_allocate(paths, profile, team),
        pages::remote(paths, profile),
    ];
    let of_time = [
        faults::repeated(check, profile),
        pages::small(paths, check, profile),
        vectors::scalar_loop(paths, check, profile),
    ];
    let of_time = of_time.into_iter().flatten().chain(threads::savings(profile, team));
    let headroom = headroom(paths, profile);
    let of_bytes = of_bytes.into_iter().flatten().map(|saving| saving.into_gain(check.seconds, [f64::INFINITY; 2]));
    let mut gains = Vec::from_iter(of_bytes.chain(of_time.map(|saving| saving.into_gain(check.seconds, headroom))));
    gains.retain(is_worth_it);

    // More threads would only stand in each other's way.
    let is_held_up = gains.iter().any(|gain| gain.kind.is_between_threads());
    if let Some(curve) = curve {
        gains.extend(cores::more(check, team, curve).filter(|gain| !is_held_up && is_worth_it(gain)));
        gains.extend(cores::fewer(check, team, curve));
    }
    gains.sort_by(|a, b| b.low.total_cmp(&a.low).then(b.high.total_cmp(&a.high)));
    gains.truncate(MOST_GAINS);
    gains
}
