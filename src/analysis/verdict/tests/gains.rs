//! Gains that need many cores, on sockets that give 60 GB/s to cores of 10.

use super::estimates::{crowd, doing, estimated, sampled, streaming, with};
use super::*;
use GainKind::*;
use memsat_profiler::analysis::{ArrayTally, Tally};

fn kinds(check: &Check) -> Vec<GainKind> {
    check.gains.iter().map(|gain| gain.kind).collect()
}

#[track_caller]
fn assert_leads(check: &Check, kind: GainKind, function: &str, speedup: f64) {
    let gain = check.gains.first().expect("there is a gain");
    assert!(
        gain.kind == kind && gain.functions[0] == function && (gain.low..=gain.high).contains(&speedup),
        "{gain:?}"
    );
}

/// A function whose busiest thread has this share of its time.
fn tally(symbol: usize, cpu_seconds: f64, busiest_share: f64) -> Tally {
    Tally { symbol, cpu_seconds, busiest_thread_seconds: busiest_share * cpu_seconds, ..Tally::default() }
}

fn tallied(samples: Vec<Sample>, tallies: &[Tally]) -> Check {
    with(false, samples, |check| check.sampling.as_mut().unwrap().tallies = tallies.into())
}

fn computing(seconds: f64, cores: f64, symbol: usize, blocked_threads: f64) -> Vec<Sample> {
    let samples = sampled(seconds, cores, &[doing(symbol, Pattern::Contiguous, 1.0, 0.1)]);
    samples.into_iter().map(|sample| Sample { blocked_threads, ..sample }).collect()
}

#[test]
fn more_cores_pay_up_to_the_memorys_limit_and_then_fewer_will_do() {
    assert_leads(&estimated(sampled(8.0, 2.0, &[doing(1, Pattern::Contiguous, 1.0, 8.0)])), MoreCores, "solve", 6.0);
    let full = with(false, streaming(), crowd);
    assert_eq!(kinds(&full), [MoreCores, FewerCores]);
    assert_leads(&full, MoreCores, "solve", 1.7);
    assert!(
        full.gains[0].low > 1.2 && full.gains[0].change.to_string().contains("spread over all 2 NUMA"),
        "{:?}",
        full.gains
    );

    let on_both = streaming().into_iter().map(|sample| Sample { own_cores: vec![16.0; 2], ..sample }).collect();
    let all_full = with(false, on_both, |check| {
        crowd(check);
        check.cpus_used = "0-31".parse().unwrap();
    });
    assert!(
        kinds(&all_full) == [FewerCores] && all_full.gains[0].change.to_string().starts_with("16 cores"),
        "{:?}",
        all_full.gains
    );
}

#[test]
fn two_hardware_threads_of_a_core_count_as_one_core() {
    let on_six_cores = with(false, sampled(8.0, 12.0, &[doing(1, Pattern::Contiguous, 1.0, 4.8)]), |check| {
        crowd(check);
        check.cpus_used = "0-5".parse().unwrap();
    });
    assert!(
        on_six_cores.bound == Bound::Bandwidth && !kinds(&on_six_cores).contains(&FewerCores),
        "{:?}",
        on_six_cores.gains
    );
}

#[test]
fn a_code_that_computes_gets_only_an_upper_bound_and_one_that_sleeps_no_curve() {
    let check = estimated(computing(8.0, 4.0, 1, 0.0));
    let last = check.scaling.last().unwrap();
    assert!(
        check.estimate.as_ref().unwrap().scaling_is_upper_bound
            && (last.cores, last.low, last.high.round()) == (32, 1.0, 32.0)
    );
    assert_eq!((check.gains[0].low, check.gains[0].high.round()), (1.0, 8.0));
    let asleep = estimated(computing(8.0, 0.1, 1, 0.0));
    assert!(asleep.scaling.is_empty() && asleep.gains.is_empty());
}

#[test]
fn a_serial_part_uneven_ranks_and_a_lock_are_told_apart_and_get_no_more_cores() {
    let serial = tallied(
        [computing(4.0, 16.0, 1, 0.0), computing(4.0, 1.0, 0, 15.0)].concat(),
        &[tally(0, 4.0, 1.0), tally(1, 64.0, 1.0 / 16.0)],
    );
    assert_leads(&serial, Serial, "read_input", 8.0 / 4.25);
    assert!(serial.scaling.last().unwrap().high < 16.0);

    let half_waiting = [doing(1, Pattern::Contiguous, 0.5, 0.1), doing(2, Pattern::Waiting, 0.5, 0.0)];
    let uneven = tallied(sampled(8.0, 16.0, &half_waiting), &[tally(1, 64.0, 1.0 / 8.0)]);
    assert_leads(&uneven, Waiting, "solve", 2.0);
    assert!(
        uneven.gains[0].change.to_string().contains("wait in MPI_Wait for 50% of the run, while one has more of solve")
    );

    let locked = tallied(computing(8.0, 1.0, 1, 15.0), &[tally(1, 8.0, 1.0 / 16.0)]);
    assert_leads(&locked, Serial, "solve", 16.0);
    assert!(locked.gains[0].change.to_string().contains("16 threads take turns at a lock"));
    assert!([serial, uneven, locked].iter().all(|check| check.gains.len() == 1));
}

#[test]
fn threads_that_queue_for_a_cpu_are_not_said_to_hold_a_lock() {
    let usage = [doing(1, Pattern::Contiguous, 0.5, 0.1), doing(0, Pattern::Waiting, 0.5, 0.0)];
    let names_lock = |runnable_threads| {
        let samples = sampled(8.0, 2.0, &usage).into_iter().map(|it| Sample { runnable_threads, ..it }).collect();
        let check = tallied(samples, &[tally(1, 8.0, 0.5)]);
        check.gains.iter().any(|gain| gain.change.to_string().contains("take turns at a lock"))
    };
    assert_eq!([2, 512].map(names_lock), [true, false]);
}

#[test]
fn what_only_the_choice_of_threads_or_a_stray_sample_suggests_is_not_advised() {
    let seen_once = |tally: Tally| Tally { busiest_thread_error: tally.busiest_thread_seconds, ..tally };
    let usage = [
        doing(1, Pattern::Contiguous, 0.82, 0.1),
        doing(0, Pattern::Contiguous, 0.03, 0.1),
        doing(2, Pattern::Waiting, 0.15, 0.0),
    ];
    let balanced = tallied(sampled(8.0, 16.0, &usage), &[tally(1, 105.0, 0.2), tally(0, 3.8, 1.0)].map(seen_once));
    assert_eq!(kinds(&balanced), [MoreCores]);

    let usage = [doing(1, Pattern::Contiguous, 0.999, 0.1), doing(2, Pattern::Waiting, 0.001, 0.0)];
    let locking = with(false, sampled(8.0, 16.0, &usage), |check| {
        let sampling = check.sampling.as_mut().unwrap();
        sampling.symbols[2].name = "gomp_mutex_lock_slow".into();
        sampling.tallies = vec![tally(1, 128.0, 1.0 / 16.0)];
    });
    assert_eq!(kinds(&locking), [MoreCores]);
}

#[test]
fn spinning_for_a_gpu_does_not_shrink_on_more_cores() {
    let usage = [doing(1, Pattern::Contiguous, 0.65, 0.1), doing(2, Pattern::Waiting, 0.35, 0.0)];
    let check = with(false, sampled(8.0, 1.0, &usage), |check| {
        check.sampling.as_mut().unwrap().symbols[2].library = "libcuda.so.1".into();
    });
    assert_leads(&check, MoreCores, "solve", 2.0);
    assert!(check.gains[0].high < 1.0 / 0.35);
}

#[test]
fn neither_an_idle_pool_nor_input_and_output_is_waiting_for_a_thread() {
    assert_eq!(kinds(&tallied(computing(8.0, 1.0, 1, 15.0), &[tally(1, 8.0, 1.0)])), [MoreCores]);
    let reading = [computing(2.0, 16.0, 1, 0.0), computing(6.0, 4.0, 1, 0.0)].concat();
    assert!(!kinds(&tallied(reading, &[tally(1, 56.0, 1.0 / 16.0)])).iter().any(|kind| kind.is_between_threads()));
}

#[test]
fn balance_gains_no_more_than_the_memory_allows() {
    let usage = [doing(1, Pattern::Contiguous, 0.25, 10.0), doing(2, Pattern::Waiting, 0.75, 0.0)];
    let check = tallied(sampled(8.0, 16.0, &usage), &[tally(1, 32.0, 0.25)]);
    assert_leads(&check, Waiting, "solve", 1.5);
    assert!(check.gains[0].high <= 2.01, "{:?}", check.gains);
}

#[test]
fn remote_pages_cost_only_code_that_loads_much() {
    let remote = |loaded_gbs| {
        with(false, sampled(8.0, 4.0, &[doing(1, Pattern::Contiguous, 1.0, loaded_gbs)]), |check| {
            let sampling = check.sampling.as_mut().unwrap();
            sampling.arrays = vec![Array { name: Some("grid".into()), bytes: 1 << 30, ..Array::default() }];
            let arrays = vec![ArrayTally { array: 0, seconds: 32.0, local_seconds: 8.0, remote_seconds: 24.0 }];
            sampling.tallies = vec![Tally { arrays, ..tally(1, 32.0, 0.25) }];
        })
    };
    let streaming = remote(8.0);
    let gain = streaming.gains.iter().find(|gain| gain.kind == RemotePages).unwrap();
    assert!(gain.change.to_string().starts_with("solve finds 75% of grid (1.1 GB) on another") && gain.low > 1.05);
    assert_eq!((streaming.arrays[0].remote_share, streaming.arrays[0].loaded_gbs), (Some(0.75), None));
    assert!(!kinds(&remote(0.1)).contains(&RemotePages));
}

#[test]
fn time_in_the_kernel_is_blamed_on_page_faults_only_if_there_are_enough_of_them_again_and_again() {
    let faulting = |gigabytes: f64, in_turn_gb: u64, hint_faults: u64| {
        let usage = [doing(1, Pattern::Contiguous, 0.5, 0.1), doing(0, Pattern::Kernel, 0.5, 0.0)];
        let check = with(false, sampled(100.0, 1.0, &usage), |check| {
            check.resident_bytes = Some(1 << 30);
            check.summed_resident_bytes = Some(in_turn_gb << 30);
            check.numa_hint_faults = Some(hint_faults);
            check.samples[0].faults = gigabytes * 1e9 / 4096.0;
            let sampling = check.sampling.as_mut().unwrap();
            sampling.page_costs =
                Some(PageCosts { page_bytes: 4096, small_gbs: 2.0, huge_gbs: 9.0, huge_page_bytes: None });
            sampling.tallies = vec![Tally { small_faults: 1000.0, ..tally(1, 50.0, 1.0) }];
        });
        check.gains.into_iter().find(|gain| gain.kind == PageFaults).map(|gain| (gain.low..=gain.high).contains(&2.0))
    };
    assert_eq!([100.0, 2.0, 1.0].map(|gigabytes| faulting(gigabytes, 1, 0)), [Some(true), None, None]);
    assert_eq!([faulting(100.0, 90, 0), faulting(100.0, 1, 24_200_000)], [None; 2]);
}

#[test]
fn reruns_that_fall_short_of_the_curve_are_named_and_withdraw_more_cores() {
    let rerun = |seconds_on_four: f64| {
        with(false, sampled(8.0, 4.0, &[doing(1, Pattern::Contiguous, 1.0, 5.0)]), |check| {
            let point = |cores, seconds| ScalePoint { cores, seconds: vec![seconds], ..ScalePoint::default() };
            check.scale =
                Some(Scaling { points: vec![point(1, 30.0), point(4, seconds_on_four)], ..Scaling::default() });
        })
    };
    let [fine, short] = [8.0, 20.0].map(rerun);
    let [low, high] = fine.scale.as_ref().unwrap().points[1].predicted.unwrap();
    assert!((low..=high).contains(&3.75) && kinds(&fine) == [MoreCores] && !says(&fine, "would allow"));
    assert!(short.gains.is_empty() && says(&short, "on 4 cores, but it gained 1.5×"), "{:?}", short.evidence);
}
