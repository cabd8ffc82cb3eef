//! Sampled runs on cores that move 10 GB/s each, and sockets that give 60.

use super::*;
use crate::analysis::job::merge;
use crate::report::pages;
use crate::report::writers::terminal;
use Pattern::*;
use memsat_profiler::analysis::{Exposure, Window};

const NAMES: [&str; 3] = ["read_input", "solve", "MPI_Wait"];

pub fn doing(symbol: usize, pattern: Pattern, share: f64, loaded_gbs: f64) -> Usage {
    Usage { symbol: Some(symbol), pattern, share, loaded_gbs, low: loaded_gbs, high: loaded_gbs, written_gbs: 0.0 }
}

/// On the first socket, with a contention probe that is not slowed.
pub fn sampled(seconds: f64, cores: f64, usage: &[Usage]) -> Vec<Sample> {
    let fill = |sample| Sample {
        usage: usage.into(),
        resident_bytes: 1 << 34,
        contention: Some(TimedRead { numa: 0, gbs: 10.0 }),
        ..sample
    };
    phase(seconds, &[cores, 0.0], &[None, None]).into_iter().map(fill).collect()
}

fn sampling() -> Sampling {
    let symbols = NAMES.map(|name| Symbol { name: name.into(), library: "app".into(), ..Symbol::default() }).into();
    Sampling {
        method: Some(Method::Addresses),
        self_check: Some(1.0),
        symbols,
        contention_alone_gbs: Some(10.0),
        ..Sampling::default()
    }
}

pub fn with(counted: bool, samples: Vec<Sample>, change: impl FnOnce(&mut Check)) -> Check {
    judged(reference_record(&TWO_SOCKETS, "0-31", counted), samples, |check| {
        (check.sampling, check.cpus_used) = (Some(sampling()), "0-15".parse().unwrap());
        change(check);
    })
}

pub fn estimated(samples: Vec<Sample>) -> Check {
    with(false, samples, |_| {})
}

pub fn crowd(check: &mut Check) {
    check.samples.iter_mut().for_each(|sample| sample.contention = Some(TimedRead { numa: 0, gbs: 3.75 }));
}

pub fn streaming() -> Vec<Sample> {
    sampled(8.0, 16.0, &[doing(1, Contiguous, 1.0, 3.6)])
}

#[test]
fn a_mixed_run_gives_its_shares_and_the_kernel_does_not_hide_a_borderline_loop() {
    let mixed = estimated(sampled(8.0, 2.0, &[doing(0, Scattered, 0.4, 0.5), doing(1, Contiguous, 0.6, 0.1)]));
    let shares = mixed.estimate.as_ref().unwrap().mixed_bounds(mixed.bound);
    assert_eq!(Vec::from_iter(shares.iter().map(|it| it.bound)), [Bound::Compute, Bound::Latency]);

    let half_in_kernel = estimated(sampled(8.0, 2.0, &[doing(0, Kernel, 0.45, 0.0), doing(1, Contiguous, 0.55, 2.0)]));
    assert!(half_in_kernel.estimate.unwrap().is_borderline);
}

#[test]
fn a_stream_whose_pattern_flickers_is_no_part_of_the_computing_before_it() {
    let mut samples = sampled(8.0, 2.0, &[doing(1, Contiguous, 1.0, 0.1)]);
    let half = samples.len() / 2;
    for (index, sample) in samples.iter_mut().enumerate().skip(half) {
        sample.usage = vec![doing(0, if index % 3 == 0 { Scattered } else { Contiguous }, 1.0, 8.0)];
    }
    let phases = Vec::from_iter(estimated(samples).phases.iter().map(|it| (it.bound, it.seconds.round())));
    assert_eq!(phases, [(Bound::Compute, 4.0), (Bound::CoreBandwidth, 4.0)]);
}

#[test]
fn each_pattern_has_its_bound() {
    let cases = [
        (2.0, doing(1, Contiguous, 1.0, 8.0), Bound::CoreBandwidth),
        (2.0, doing(1, Contiguous, 1.0, 0.5), Bound::Compute),
        (2.0, Usage { written_gbs: 1.7, ..doing(1, Contiguous, 1.0, 1.7) }, Bound::Compute),
        (2.0, doing(1, Contiguous, 1.0, 2.5), Bound::CoreBandwidth),
        (2.0, Usage { written_gbs: 8.0, ..doing(1, Contiguous, 1.0, 0.0) }, Bound::CoreBandwidth),
        (2.0, doing(1, Scattered, 1.0, 4.0), Bound::Latency),
        (2.0, doing(1, Strided, 1.0, 1.0), Bound::Latency),
        (2.0, doing(2, Waiting, 1.0, 0.0), Bound::Waiting),
        (2.0, doing(0, Kernel, 1.0, 0.0), Bound::Idle),
        (0.2, doing(1, Contiguous, 1.0, 0.5), Bound::Idle),
        (0.4, doing(1, Contiguous, 1.0, 8.0), Bound::CoreBandwidth),
        (2.0, doing(1, Unpaced, 1.0, 0.0), Bound::Unknown),
        (2.0, doing(1, Contiguous, 1.0, 198.0), Bound::Unknown),
    ];
    for (cores, usage, bound) in cases {
        let check = estimated(sampled(8.0, cores, &[usage]));
        assert_eq!((check.verdict, check.bound), (NotSaturated, bound), "{usage:?}");
        let estimate = check.estimate.unwrap();
        assert_eq!(estimate.loaded_gbs.is_none(), bound == Bound::Unknown || usage.pattern == Kernel);
        let loaded_gbs = estimate.loaded_gbs.unwrap_or(estimate.low);
        assert!(estimate.low <= loaded_gbs && loaded_gbs <= estimate.high && estimate.high <= 11.6 * cores);
    }
}

#[test]
fn a_few_words_without_a_hit_do_not_clear_code_that_skips_words() {
    let window = |index: u32| Window {
        start_seconds: f64::from(index),
        seconds: 0.07,
        cache_bytes: 32e6,
        memory_bytes: 400e6,
        word_count: 4,
        line_count: 4,
        exposure: vec![Exposure { symbol: Some(1), cpu_seconds: 0.07 }],
        lines: Vec::new(),
    };
    let bound = |pattern| {
        let watched = with(false, sampled(4.0, 1.0, &[doing(1, pattern, 1.0, 0.0)]), |check| {
            let windows = (0..4).map(window).collect();
            check.sampling =
                Some(Sampling { method: Some(Method::Watchpoints), line_bytes: 64, windows, ..sampling() });
        });
        watched.bound
    };
    assert_eq!([Running, Striding, Gathering].map(bound), [Bound::Compute, Bound::Unknown, Bound::Unknown]);
}

#[test]
fn the_set_up_and_a_serial_part_are_kept_apart_from_the_work() {
    let reading = sampled(2.0, 1.0, &[doing(0, Contiguous, 0.4, 0.1), doing(0, Kernel, 0.6, 0.0)]);
    let solving = sampled(4.0, 4.0, &[doing(1, Contiguous, 0.75, 8.0), doing(2, Waiting, 0.25, 0.0)]);
    let check = estimated([reading, solving.clone()].concat());
    let (estimate, function) = (check.estimate.unwrap(), &check.functions[0]);
    assert_eq!((check.bound, estimate.setup_seconds, estimate.loaded_gbs), (Bound::CoreBandwidth, 2.0, Some(24.0)));
    assert_eq!((function.symbol.name.as_str(), function.share, check.functions[1].loaded_gbs), ("solve", 0.75, None));
    assert_eq!(
        Vec::from_iter(check.phases.iter().map(|it| (it.is_setup, it.bound))),
        [(true, Bound::Idle), (false, Bound::CoreBandwidth)]
    );

    let writing = sampled(6.0, 1.0, &[doing(0, Contiguous, 1.0, 0.1)]);
    let mostly_serial = estimated([solving, writing].concat());
    assert_eq!(
        (mostly_serial.bound, mostly_serial.estimate.unwrap().share_of(Bound::Idle)),
        (Bound::CoreBandwidth, 0.6)
    );
}

#[test]
fn an_estimate_convicts_only_with_a_probe_that_nothing_else_slows() {
    assert_eq!(with(false, streaming(), crowd).verdict, Saturated);
    let uncrowded = estimated(streaming());
    assert!(uncrowded.verdict == Inconclusive && says(&uncrowded, "took only 1.00× as long"));
    let shared = with(false, streaming(), |check| {
        crowd(check);
        check.samples.iter_mut().for_each(|sample| sample.sockets[0].foreign_cores = 4.0);
    });
    assert!(shared.verdict == Inconclusive && says(&shared, "other processes may be what fills"));
    let unexplained = with(false, sampled(8.0, 16.0, &[doing(1, Contiguous, 1.0, 0.1)]), crowd);
    assert!(unexplained.verdict == Inconclusive && says(&unexplained, "as they would on a full memory"));
}

#[test]
fn a_crowded_memory_is_the_bound_even_without_a_reference() {
    let blank = Record { stream: Vec::new(), ..reference_record(&TWO_SOCKETS, "0-31", false) };
    let check = judged(blank, sampled(8.0, 16.0, &[doing(1, Contiguous, 1.0, 2.0)]), |check| {
        check.sampling = Some(sampling());
        crowd(check);
    });
    assert_eq!((check.verdict, check.bound), (Inconclusive, Bound::Bandwidth));
}

#[test]
fn one_crowded_domain_of_four_keeps_a_low_mean_from_clearing() {
    let mut samples = sampled(8.0, 16.0, &[doing(1, Contiguous, 0.25, 3.6), doing(0, Contiguous, 0.75, 0.0)]);
    for (numa, sample) in (0..4).cycle().zip(&mut samples) {
        sample.contention = Some(TimedRead { numa, gbs: if numa == 2 { 3.75 } else { 10.0 } });
    }
    assert_eq!(estimated(samples).verdict, Inconclusive);
}

#[test]
fn neither_a_shared_cpu_nor_pages_outside_the_resident_size_hide_a_stream() {
    let stream = |change: fn(Sample) -> Sample| {
        sampled(8.0, 1.0, &[doing(1, Contiguous, 1.0, 8.0)]).into_iter().map(change).collect()
    };
    assert_eq!(
        estimated(stream(|it| Sample { own_cores: vec![0.3, 0.0], runnable_threads: 1, ..it })).bound,
        Bound::CoreBandwidth
    );
    assert_eq!(estimated(stream(|it| Sample { resident_bytes: 5 << 20, ..it })).bound, Bound::CoreBandwidth);
}

#[test]
fn a_failed_self_check_and_time_without_samples_clear_nothing() {
    let light = || sampled(8.0, 16.0, &[doing(1, Contiguous, 1.0, 0.1)]);
    assert_eq!(estimated(light()).verdict, NotSaturated);
    let failed = with(false, light(), |check| check.sampling = Some(Sampling { self_check: Some(0.4), ..sampling() }));
    assert!(
        (failed.verdict, failed.bound, &failed.estimate) == (Inconclusive, Bound::Unknown, &None)
            && says(&failed, "40% of its known")
    );
    assert_eq!(estimated([light(), sampled(8.0, 16.0, &[])].concat()).verdict, Inconclusive);
}

#[test]
fn counters_decide_and_functions_share_out_what_they_count() {
    let mut samples = sampled(8.0, 16.0, &[doing(1, Contiguous, 0.5, 3.0), doing(0, Contiguous, 0.5, 1.0)]);
    samples
        .iter_mut()
        .for_each(|sample| sample.sockets.clone_from(&phase(0.25, &[], &[Some(60.0), Some(0.0)])[0].sockets));
    let check = with(true, samples, |_| {});
    let estimate = check.estimate.unwrap();
    assert_eq!(
        (check.verdict, check.bound, estimate.loaded_gbs, estimate.counted_gbs),
        (Saturated, Bound::Bandwidth, Some(32.0), Some(40.0))
    );
    assert_eq!(Vec::from_iter(check.functions.iter().map(|it| it.loaded_gbs)), [Some(10.0), Some(30.0)]);
}

#[test]
fn a_function_keeps_the_pace_of_its_nearest_burst_only_for_a_while() {
    let caught = sampled(0.25, 2.0, &[doing(1, Contiguous, 1.0, 8.0)]);
    let after = |seconds| estimated([caught.clone(), sampled(seconds, 2.0, &[doing(1, Unseen, 1.0, 0.0)])].concat());
    assert_eq!(after(1.75).estimate.unwrap().loaded_gbs, Some(16.0));
    let late = after(7.75);
    assert_eq!((late.bound, late.functions[0].reason), (Bound::Unknown, Some(Unmeasured::NoBurst)));
}

#[test]
fn what_was_not_measured_is_unknown_with_its_reason_and_clears_no_cores_that_could_matter() {
    let cases = [
        (vec![doing(1, Unseen, 1.0, 0.0)], Unmeasured::NoBurst),
        (vec![Usage { high: 6.0, ..doing(1, Partial, 1.0, 0.5) }], Unmeasured::NotFollowed),
        (vec![Usage { high: 9.0, ..doing(1, Contiguous, 1.0, 0.0) }], Unmeasured::NotFollowed),
        (vec![Usage { symbol: None, ..doing(0, Touched, 1.0, 0.1) }], Unmeasured::OnlyPages),
        (vec![Usage { symbol: None, ..doing(0, Unlocated, 1.0, 0.0) }], Unmeasured::CodeNotRead),
        (Vec::new(), Unmeasured::NotSampled),
    ];
    for (usage, reason) in cases {
        let check = estimated(sampled(8.0, 3.0, &usage));
        assert_eq!((check.verdict, check.bound), (Inconclusive, Bound::Unknown), "{reason:?}");
        assert!(says(&check, "was not measured"), "{:?}", check.evidence);
        let estimate = check.estimate.unwrap();
        assert_eq!((estimate.loaded_gbs, estimate.fills_at_cores, estimate.unknown[0].reason), (None, None, reason));
        assert!(
            estimate.high > 25.0 && check.phases.iter().all(|it| it.bound == Bound::Unknown && it.loaded_gbs.is_none())
        );
    }
}

#[test]
fn unsampled_time_takes_no_profile_from_the_time_around_or_beside_it() {
    let computing = |share| sampled(1.0, 2.0, &[doing(1, Contiguous, share, 0.0)]);
    assert_eq!(estimated(computing(0.95)).bound, Bound::Compute);
    for samples in [computing(0.8), [computing(1.0), sampled(0.5, 2.0, &[]), computing(1.0)].concat()] {
        let check = estimated(samples);
        let shares =
            Vec::from_iter(check.functions.iter().map(|it| (it.symbol.name.as_str(), (100.0 * it.share).round())));
        assert_eq!((check.bound, shares), (Bound::Unknown, vec![("solve", 80.0), ("[not sampled]", 20.0)]));
    }
}

#[test]
fn counters_are_evidence_of_low_traffic_where_samples_have_none() {
    let bound = |gbs| {
        let mut samples = sampled(8.0, 4.0, &[doing(1, Unpaced, 1.0, 0.0)]);
        samples.iter_mut().for_each(|it| it.sockets.clone_from(&phase(0.25, &[], &[Some(gbs), Some(0.0)])[0].sockets));
        with(true, samples, |_| {}).bound
    };
    assert_eq!([bound(1.0), bound(30.0)], [Bound::Compute, Bound::Unknown]);
}

#[test]
fn neither_growth_nor_the_length_of_a_run_makes_work_its_set_up() {
    let mut growing = sampled(7.0, 1.0, &[doing(1, Contiguous, 0.9, 8.0), doing(1, Kernel, 0.1, 0.0)]);
    (1..).zip(&mut growing).for_each(|(index, sample)| sample.resident_bytes = index << 28);
    let check = estimated([growing, sampled(3.0, 1.0, &[doing(0, Contiguous, 1.0, 0.0)])].concat());
    assert_eq!((check.bound, check.estimate.unwrap().setup_seconds), (Bound::CoreBandwidth, 0.0));

    let setup_seconds = |faulting: f64, solving: f64| {
        let parts = [(faulting, doing(0, Kernel, 1.0, 0.0)), (solving, doing(1, Contiguous, 1.0, 8.0))];
        estimated(parts.map(|(seconds, usage)| sampled(seconds, 1.0, &[usage])).concat())
            .estimate
            .unwrap()
            .setup_seconds
    };
    assert_eq!([setup_seconds(1.0, 1.5), setup_seconds(1.0, 7.5)], [1.0; 2]);
    assert!(setup_seconds(8.0, 2.0) < 5.0);

    let temporaries = sampled(2.0, 1.0, &[doing(1, Contiguous, 0.7, 8.0), doing(1, Kernel, 0.3, 0.0)]);
    let check = estimated([temporaries, sampled(4.0, 1.0, &[doing(0, Contiguous, 1.0, 0.0)])].concat());
    assert_eq!(check.bound, Bound::CoreBandwidth);
}

#[test]
fn the_headline_the_json_the_phase_and_the_figure_give_one_answer() {
    let mixtures = [
        (
            [(Kernel, 0.4, 0.0), (Contiguous, 0.33, 0.1), (Contiguous, 0.27, 10.0)],
            Bound::CoreBandwidth,
            "Partly memory-bound",
        ),
        ([(Kernel, 0.05, 0.0), (Contiguous, 0.35, 0.1), (Contiguous, 0.6, 8.0)], Bound::CoreBandwidth, "Memory-bound"),
        ([(Kernel, 0.05, 0.0), (Contiguous, 0.9, 0.1), (Contiguous, 0.05, 8.0)], Bound::Compute, "Compute-bound"),
        (
            [(Kernel, 0.05, 0.0), (Contiguous, 0.65, 0.1), (Unpaced, 0.3, 0.0)],
            Bound::Unknown,
            "What bounds it is only partly known",
        ),
    ];
    for (parts, bound, title) in mixtures {
        let usage =
            Vec::from_iter((0..).zip(parts).map(|(symbol, (pattern, share, gbs))| doing(symbol, pattern, share, gbs)));
        let record = Record {
            check: Some(estimated(sampled(8.0, 2.0, &usage))),
            ..reference_record(&TWO_SOCKETS, "0-31", false)
        };
        let check = record.check.as_ref().unwrap();
        assert_eq!((check.bound, Vec::from_iter(check.phases.iter().map(|it| it.bound))), (bound, vec![bound]));
        let page = pages::record_in_full(&record);
        let job = pages::fleet::job(
            &merge(std::slice::from_ref(&record), &[]),
            std::slice::from_ref(&record),
            pages::Detail::Brief,
            &Default::default(),
        );
        let figure = page.figures().find(|(name, _)| *name == "timeline").unwrap().1.svg();
        assert!(figure.contains("Loaded from memory"));
        for text in [terminal::write(&page), terminal::write(&job), figure] {
            assert!(text.contains(title), "{title}: {text}");
        }
    }
}

#[test]
fn a_jobs_functions_are_merged_by_cpu_time() {
    let node = |cores: f64, usage: &[Usage]| Record {
        check: Some(estimated(sampled(8.0, cores, usage))),
        ..Record::default()
    };
    let nodes = [
        node(3.0, &[doing(1, Contiguous, 1.0, 8.0)]),
        node(2.0, &[doing(1, Contiguous, 0.5, 8.0), doing(2, Waiting, 0.5, 0.0)]),
    ];
    let merged = merge(&nodes, &[]);
    let functions =
        Vec::from_iter(merged.functions.iter().map(|it| (it.symbol.name.as_str(), it.share, it.loaded_gbs)));
    assert_eq!(
        (merged.bound, functions),
        (Some(Bound::CoreBandwidth), vec![("solve", 0.8, Some(32.0)), ("MPI_Wait", 0.2, None)])
    );
}
