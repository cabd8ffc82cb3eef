//! Two checks of one application: what has changed, and what is only noise.

use super::verdict::was_seen_whole;
use super::{comparable, staleness};
use crate::record::{Bound, Check, Function, Record, Sample};
use crate::thresholds::{BLUNT_GATE, COUNTED_ERROR, NOISE_ERRORS, RUNS_DIFFER, RUNS_DIFFER_IN_GUEST, SAMPLES_A_SECOND};
use serde::Serialize;

#[derive(Serialize)]
pub struct Side {
    pub seconds: f64,
    pub loaded_gb: Option<f64>,
    pub bound: Bound,
}

#[derive(Serialize)]
pub struct FunctionChange {
    pub name: String,
    /// Null where it was not among a run's functions.
    pub before: Option<Side>,
    pub after: Option<Side>,
    /// Whether each difference is within the noise. Null where it is not known.
    pub seconds_are_noise: Option<bool>,
    pub loaded_is_noise: Option<bool>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Bytes {
    pub before_gb: f64,
    pub after_gb: f64,
    /// A smaller difference may be noise.
    pub noise_gb: f64,
    /// Whether they are the counted reads and writes, and not the estimated loads.
    pub counted: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    Within,
    Over,
    TooNoisy,
    Unknown,
}

#[derive(Serialize)]
pub struct BytesGate {
    pub tolerance: f64,
    pub passed: bool,
    pub outcome: GateOutcome,
}

#[derive(Serialize)]
pub struct Comparison {
    /// How many times as fast the second run was, if both were watched from start to end and ended well.
    pub speedup: Option<f64>,
    pub speedup_is_noise: Option<bool>,
    /// The second run's reference over the first's, if they are of one node, whose own speed has changed.
    pub node_speedup: Option<f64>,
    pub bytes: Option<Bytes>,
    /// By their longer time.
    pub functions: Vec<FunctionChange>,
    pub bytes_gate: Option<BytesGate>,
}

impl Bytes {
    pub fn is_noise(self) -> bool {
        (self.after_gb - self.before_gb).abs() <= self.noise_gb
    }
}

/// Gigabytes with their standard error.
fn counted(record: &Record, check: &Check) -> Option<(f64, f64)> {
    let sockets = Vec::from_iter(check.sockets.iter().map(|socket| socket.traffic.socket));
    let is_trusted = check.is_counted() && (check.trust_counters || record.counters.passed_on(&sockets));
    let bytes: f64 = check.sockets.iter().map(|socket| socket.bytes).sum::<Option<f64>>().filter(|_| is_trusted)?;
    Some((bytes / 1e9, COUNTED_ERROR * bytes / 1e9))
}

/// With the set-up, which each run cuts elsewhere. Where no load was seen, the error follows from the upper end.
fn estimated(check: &Check) -> Option<(f64, f64)> {
    let estimate = check.estimate.as_ref()?;
    let gb = estimate.loaded_gb?;
    let to_upper_end = estimate.high * (check.seconds - estimate.setup_seconds) - gb;
    // What the cache spares of scattered loads is estimated anew in each run, which their count's error leaves out.
    let error =
        estimate.loaded_gb_error.filter(|_| check.bound != Bound::Latency).unwrap_or(to_upper_end / NOISE_ERRORS);
    let in_setup = check.samples.iter().filter(|it| it.start_seconds + it.seconds / 2.0 < estimate.setup_seconds);
    let loaded =
        |it: &Sample| Some(it.seconds * it.estimate.as_ref()?.by_function.iter().map(|part| part.1).sum::<f64>());
    let setup_gb: f64 = in_setup.filter_map(loaded).sum();
    Some((gb + setup_gb, error * (1.0 + if gb > 0.0 { setup_gb / gb } else { 0.0 })))
}

fn bytes(runs: [(&Record, &Check); 2]) -> Option<Bytes> {
    let [before, after] = runs.map(|(record, check)| counted(record, check));
    let of_counters = before.zip(after);
    let ((before_gb, before_error), (after_gb, after_error)) =
        of_counters.or(estimated(runs[0].1).zip(estimated(runs[1].1)))?;
    Some(Bytes {
        before_gb,
        after_gb,
        noise_gb: NOISE_ERRORS * before_error.hypot(after_error),
        counted: of_counters.is_some(),
    })
}

fn gate(bytes: Option<Bytes>, tolerance: f64) -> BytesGate {
    let outcome = match bytes {
        None => GateOutcome::Unknown,
        Some(it) if it.after_gb - it.before_gb > (tolerance * it.before_gb).max(it.noise_gb) => GateOutcome::Over,
        Some(it) if it.after_gb + it.noise_gb > (1.0 + tolerance.max(BLUNT_GATE)) * it.before_gb => {
            GateOutcome::TooNoisy
        }
        Some(_) => GateOutcome::Within,
    };
    BytesGate { tolerance, passed: outcome == GateOutcome::Within, outcome }
}

/// Each function with its counterpart. A short name depends on which other functions were sampled, so it comes second.
pub fn pairs(checks: [&Check; 2]) -> Vec<[Option<&Function>; 2]> {
    let mut pairs = Vec::from_iter(checks[0].functions.iter().map(|it| [Some(it), None]));
    let mut unpaired = Vec::from_iter(&checks[1].functions);
    let names: [fn(&Function) -> &str; 2] = [|it| &it.full_name, |it| &it.symbol.name];
    for name in names {
        for [before, after] in pairs.iter_mut().filter(|pair| pair[1].is_none()) {
            let place = unpaired.iter().position(|&it| before.map(name) == Some(name(it)));
            *after = place.map(|place| unpaired.remove(place));
        }
    }
    pairs.extend(unpaired.into_iter().map(|it| [None, Some(it)]));
    let seconds = |pair: &[Option<&Function>; 2]| pair.iter().flatten().map(|it| it.seconds).fold(0.0, f64::max);
    pairs.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    pairs
}

/// `runs_differ` is the share by which any two runs' times may.
fn function_change([before, after]: [Option<&Function>; 2], runs_differ: f64) -> FunctionChange {
    let side = |it: &Function| Side { seconds: it.seconds, loaded_gb: it.loaded_gb, bound: it.bound };
    let both = before.zip(after);
    let seconds_are_noise = both.map(|(a, b)| {
        let sampling_error = ((a.seconds + b.seconds) / SAMPLES_A_SECOND).sqrt();
        (a.seconds - b.seconds).abs() <= (NOISE_ERRORS * sampling_error).hypot(runs_differ * a.seconds.max(b.seconds))
    });
    let loaded_is_noise = both.and_then(|(a, b)| {
        // A function in which no load was caught is as uncertain as the other, or has none in either.
        let error = a
            .loaded_gb_error
            .or(b.loaded_gb_error)
            .unwrap_or(0.0)
            .hypot(b.loaded_gb_error.or(a.loaded_gb_error).unwrap_or(0.0));
        Some((a.loaded_gb? - b.loaded_gb?).abs() <= NOISE_ERRORS * error)
    });
    FunctionChange {
        name: before.or(after).map_or(String::new(), |it| it.symbol.name.clone()),
        before: before.map(side),
        after: after.map(side),
        seconds_are_noise,
        loaded_is_noise,
    }
}

/// Whether both ran on one node, with the same settings.
pub fn are_of_one_node(before: &Record, after: &Record) -> bool {
    before.machine.host == after.machine.host && before.machine.traits() == after.machine.traits()
}

fn node_speedup(before: &Record, after: &Record) -> Option<f64> {
    let own_triad = |record: &Record, other| {
        let is_own = !comparable::has_borrowed_reference(record, std::iter::once(other));
        record.best_triad_gbs().filter(|_| is_own)
    };
    let speedup = own_triad(after, before)? / own_triad(before, after)?;
    (are_of_one_node(before, after) && staleness::has_changed(&after.machine, speedup)).then_some(speedup)
}

/// `None` unless both are checks.
pub fn compare(before: &Record, after: &Record, bytes_tolerance: Option<f64>) -> Option<Comparison> {
    let runs = [(before, before.check.as_ref()?), (after, after.check.as_ref()?)];
    let checks = runs.map(|(_, check)| check);
    let has_guest = runs.iter().any(|(record, _)| record.machine.settings.virtual_machine);
    let runs_differ = if has_guest { RUNS_DIFFER_IN_GUEST } else { RUNS_DIFFER };
    let are_whole = runs.iter().all(|(record, check)| check.ended_well() && was_seen_whole(record, check));
    let speedup = Some(checks[0].seconds / checks[1].seconds).filter(|speedup| are_whole && speedup.is_finite());
    let bytes = bytes(runs).filter(|_| are_whole);
    Some(Comparison {
        speedup,
        speedup_is_noise: speedup.map(|speedup| speedup.max(1.0 / speedup) <= 1.0 + runs_differ),
        node_speedup: node_speedup(before, after),
        bytes,
        functions: pairs(checks).into_iter().map(|pair| function_change(pair, runs_differ)).collect(),
        bytes_gate: bytes_tolerance.map(|tolerance| gate(bytes, tolerance)),
    })
}
