//! The experiment of `--scale`.

use super::*;

/// A code whose speedup stops at `plateau`, with this many of 16 cores busy and these slowdowns.
fn scaled(plateau: f64, busy: f64, loaded: f64, copies: f64, resident_mib: u64) -> Verdict {
    let point = |cores: usize| ScalePoint {
        cores,
        seconds: vec![1.0 / plateau.min(cores as f64)],
        busy_cores: busy.min(cores as f64),
        ..ScalePoint::default()
    };
    let points = (1..=16).map(point).collect();
    let scaling = Scaling {
        domain: Domain::Numa(0),
        points,
        beside_compute: vec![1.0],
        beside_memory: vec![loaded],
        beside_copies: vec![copies],
        ..Scaling::default()
    };
    uncounted(|check| {
        (check.scale, check.seconds, check.resident_bytes) = (Some(scaling), 1.0, Some(resident_mib << 20))
    })
    .verdict
}

#[test]
fn the_experiment_convicts_only_when_everything_agrees() {
    assert_eq!(scaled(7.0, 16.0, 2.0, 2.3, 4000), Saturated);
    assert_eq!(scaled(16.0, 16.0, 1.0, 1.0, 4000), NotSaturated, "compute-bound");
    assert_eq!(scaled(1.0, 0.01, 1.0, 1.0, 4), NotSaturated, "asleep");
    assert_eq!(scaled(7.0, 16.0, 1.0, 1.02, 4000), NotSaturated, "a spinning wait");
    assert_eq!(scaled(7.0, 7.0, 2.0, 2.3, 4000), Inconclusive, "a serial part or a lock");
    assert_eq!(scaled(3.0, 16.0, 2.0, 5.3, 4000), Inconclusive, "flat before the reference");
    assert_eq!(scaled(7.0, 16.0, 1.8, 1.2, 4000), Inconclusive, "bound by latency");
    assert_eq!(scaled(7.0, 16.0, 2.0, 2.3, 30), Inconclusive, "living in L3");
}

#[test]
fn one_slow_control_run_clears_nothing() {
    let verdict = |control: &[f64]| {
        let point =
            |cores, seconds| ScalePoint { cores, seconds: vec![seconds], busy_cores: 2.0, ..ScalePoint::default() };
        let scaling = Scaling {
            points: vec![point(1, 1.0), point(2, 0.8)],
            beside_compute: control.into(),
            beside_memory: vec![1.5],
            beside_copies: vec![1.5],
            ..Scaling::default()
        };
        uncounted(|check| (check.scale, check.seconds) = (Some(scaling), 1.0)).verdict
    };
    assert_eq!([verdict(&[1.5]), verdict(&[1.5, 1.5])], [Inconclusive, NotSaturated]);
}

#[test]
fn an_experiment_beside_other_work_clears_only_what_scales_or_sleeps() {
    let verdicts = |speedup: f64, busy_cores| {
        [false, true].map(|disturbed| {
            let point =
                |cores, seconds| ScalePoint { cores, seconds: vec![seconds], busy_cores, ..ScalePoint::default() };
            let scaling = Scaling {
                points: vec![point(1, 1.0), point(2, 1.0 / speedup)],
                beside_compute: vec![2.0; 3],
                beside_memory: vec![2.0; 3],
                beside_copies: vec![2.0; 3],
                disturbed,
                ..Scaling::default()
            };
            uncounted(|check| (check.scale, check.seconds) = (Some(scaling), 1.0)).verdict
        })
    };
    assert_eq!([verdicts(0.94, 1.0), verdicts(1.0, 0.08)], [[NotSaturated, Inconclusive]; 2]);
    assert_eq!([verdicts(2.0, 2.0), verdicts(1.0, 0.001)], [[NotSaturated; 2]; 2]);
}

#[test]
fn an_impossible_ratio_voids_the_experiment() {
    assert_eq!(scaled(7.0, 16.0, 1.0, 0.95, 4000), NotSaturated);
    assert_eq!(scaled(7.0, 16.0, 1.0, 0.79, 4000), Inconclusive, "faster beside its copies");
    assert_eq!(scaled(7.0, 16.0, 0.79, 1.0, 4000), Inconclusive, "faster beside memory load");
    let on_two_cores = |seconds| {
        let point =
            |cores, seconds| ScalePoint { cores, seconds: vec![seconds], busy_cores: 2.0, ..ScalePoint::default() };
        let scaling = Scaling { points: vec![point(1, 10.0), point(2, seconds)], ..Scaling::default() };
        uncounted(|check| check.scale = Some(scaling))
    };
    assert_eq!(on_two_cores(4.5).verdict, NotSaturated);
    assert!(on_two_cores(1.0).verdict == Inconclusive && says(&on_two_cores(1.0), "void"));
}
