//! Each kind of evidence.

use super::*;
use crate::analysis::verdict::adopt_reference;
use crate::record::timeline::join_all;

#[test]
fn a_regions_flags_follow_from_its_times() {
    let flags = |threads, overlap, most| {
        let (overlap_seconds, most_seconds) = (Some(overlap), Some(most));
        let region = Region { seconds: 2.0, threads, overlap_seconds, most_seconds, ..Region::default() };
        let record = reference_record(&TWO_SOCKETS, "0-31", false);
        judged(record, phase(4.0, &[1.0, 0.0], &[]), |check| check.regions = vec![region]).regions.remove(0).flags
    };
    assert_eq!([flags(2, 0.1, 2.0), flags(1, 0.0, 4.0)], [[], []]);
    assert_eq!([flags(2, 0.5, 2.0), flags(2, 0.0, 4.0)], [[RegionFlag::Overlaps], [RegionFlag::BriefCalls]]);
}

#[test]
fn a_saturated_phase_is_found_behind_a_long_set_up_on_its_socket_alone() {
    let run = |seconds| {
        [phase(60.0, &[1.0, 0.0], &[Some(3.0), Some(0.1)]), phase(seconds, &[16.0, 0.0], &[Some(57.0), Some(0.1)])]
            .concat()
    };
    let check = counted(run(10.0));
    assert_eq!(
        (check.verdict, check.sockets[0].verdict, check.sockets[1].verdict),
        (Saturated, Saturated, NotSaturated)
    );
    assert!(
        (check.saturated_share.unwrap() - 1.0 / 7.0).abs() < 0.01
            && says(&check, "with 6 cores, where the application keeps 16")
    );
    assert_eq!(counted(run(3.0)).verdict, NotSaturated);
}

#[test]
fn one_full_numa_domain_of_four_is_saturated_and_named() {
    let record = || reference_record(&FOUR_DOMAINS, "0-63", true);
    let one = judged(record(), phase(5.0, &[0.0, 0.0, 16.0, 0.0], &[Some(58.0)]), |_| {});
    assert!(one.verdict == Saturated && one.evidence[0].to_string().contains("NUMA domain 2"), "{:?}", one.evidence);
    let everywhere = || phase(5.0, &[16.0; 4], &[Some(58.0)]);
    assert_eq!(judged(record(), everywhere(), |_| {}).verdict, NotSaturated);
    let first_touch = judged(record(), everywhere(), |check| check.pages_by_node = [(0, 1 << 34), (1, 1 << 20)].into());
    assert!(first_touch.verdict == Saturated && says(&first_touch, "Nearly all pages are on NUMA domain 0"));
}

#[test]
fn one_chiplets_link_is_a_path_of_its_own() {
    let chiplets = Node { groups_per_domain: 8, ..Node::default() };
    let on_one = phase(5.0, &[0.0, 8.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], &[Some(39.0)]);
    let check = judged(reference_record(&chiplets, "0-63", true), on_one, |_| {});
    assert!(
        check.verdict == Saturated && check.evidence[0].to_string().contains("one L3 group's link"),
        "{:?}",
        check.evidence
    );
}

#[test]
fn eight_cores_of_64_at_their_own_limit_are_not_saturated() {
    let wide = Node { cores_per_group: 64, ..Node::default() };
    let run = |allowed| judged(reference_record(&wide, allowed, true), phase(5.0, &[8.0], &[Some(80.0)]), |_| {});
    assert!(run("0-7").verdict == Inconclusive && says(&run("0-7"), "draws all that its cores can"));
    assert_eq!(run("0-63").verdict, NotSaturated);
}

#[test]
fn other_load_withholds_the_verdict_only_where_the_application_is() {
    let run = |busy_socket: usize| {
        let mut samples = phase(5.0, &[8.0, 0.0], &[Some(58.0), Some(58.0 * busy_socket as f64)]);
        samples.iter_mut().for_each(|sample| sample.sockets[busy_socket].foreign_cores = 8.0);
        counted(samples)
    };
    assert!(run(0).verdict == Inconclusive && says(&run(0), "other load"));
    assert_eq!((run(1).verdict, run(1).sockets[1].verdict), (Saturated, NotSaturated));
    let mut record = reference_record(&TWO_SOCKETS, "0-31", true);
    record.counters.idle = vec![SocketTraffic { total_gbs: Some(20.0), ..Default::default() }];
    assert_eq!(judged(record, phase(5.0, &[8.0, 0.0], &[Some(58.0), Some(0.0)]), |_| {}).verdict, Inconclusive);
}

#[test]
fn a_low_total_clears_although_it_includes_other_load() {
    let mut samples = phase(5.0, &[8.0, 0.0], &[Some(40.0), Some(0.0)]);
    samples.iter_mut().for_each(|sample| sample.sockets[0].foreign_cores = 8.0);
    assert_eq!(counted(samples).verdict, NotSaturated);
}

#[test]
fn counts_decide_nothing_when_unchecked_missing_short_or_of_a_failed_run() {
    let full = |seconds| phase(seconds, &[16.0, 0.0], &[Some(58.0), Some(0.0)]);
    let mut failed = reference_record(&TWO_SOCKETS, "0-31", true);
    failed.counters.self_check[0].finding = Finding::Doubled;
    let shown = judged(failed.clone(), full(5.0), |_| {});
    assert_eq!((shown.verdict, shown.sockets[0].traffic.total_gbs.map(f64::round)), (Inconclusive, Some(58.0)));
    assert_eq!(judged(failed, full(5.0), |check| check.trust_counters = true).verdict, Saturated);
    assert_eq!(counted(full(0.5)).verdict, Inconclusive);
    let low = || phase(5.0, &[16.0, 0.0], &[Some(5.0), Some(0.0)]);
    assert_eq!(counted([low(), phase(5.0, &[16.0, 0.0], &[None, None])].concat()).verdict, Inconclusive);
    assert_eq!(
        judged(reference_record(&TWO_SOCKETS, "0-31", true), low(), |check| check.exit_status = Some(139)).verdict,
        Inconclusive
    );
}

#[test]
fn a_reference_of_other_hardware_decides_nothing() {
    let mut record = Record::new(TWO_SOCKETS.machine());
    adopt_reference(&mut record, &reference_record(&FOUR_DOMAINS, "0-63", false), ReferenceSource::Cache);
    let origin = record.check.take().unwrap().reference;
    let check = judged(record, phase(5.0, &[16.0, 0.0], &[None, None]), |check| {
        (check.reference, check.declared_bytes) = (origin, Some(1))
    });
    assert!(check.verdict == Inconclusive && says(&check, "sockets: 1 there, 2 here"));
}

#[test]
fn declared_bytes_convict_at_the_ceiling_and_clear_only_where_no_phase_could_hide() {
    let at = |gbs: u64| uncounted(|check| check.declared_bytes = Some(gbs * 10_000_000_000)).verdict;
    assert_eq!([at(2), at(30), at(56), at(200)], [NotSaturated, Inconclusive, Saturated, Inconclusive]);
    let small =
        uncounted(|check| (check.declared_bytes, check.resident_bytes) = (Some(560_000_000_000), Some(20 << 20)));
    assert_eq!((small.verdict, uncounted(|_| {}).verdict), (Inconclusive, Inconclusive));
}

#[test]
fn last_level_misses_convict_but_never_clear() {
    let at = |gbs| {
        let core = Some(CoreTraffic { memory_reads_gbs: Some(gbs), ..Default::default() });
        uncounted(|check| check.samples.iter_mut().for_each(|sample| sample.core = core.clone())).verdict
    };
    assert_eq!([at(55.0), at(0.1)], [Saturated, Inconclusive]);
}

#[test]
fn regions_are_judged_by_counts_or_bytes_and_flagged_where_counts_cannot_tell() {
    let full = phase(5.0, &[16.0, 0.0], &[Some(58.0), Some(0.0)]);
    let region = |covered: bool, flags: &[RegionFlag]| Region {
        seconds: 4.0,
        covered: covered.then(|| join_all(&full[..14]).unwrap()),
        flags: flags.into(),
        ..Region::default()
    };
    let regions = vec![region(true, &[]), region(false, &[]), region(true, &[RegionFlag::Overlaps])];
    let check = judged(reference_record(&TWO_SOCKETS, "0-31", true), full.clone(), |check| check.regions = regions);
    let seen: Vec<_> =
        check.regions.iter().map(|it| (it.verdict, it.gbs.is_some(), it.flags.first().copied())).collect();
    assert_eq!(
        seen,
        [
            (Saturated, true, None),
            (Inconclusive, false, Some(RegionFlag::TooShort)),
            (Inconclusive, false, Some(RegionFlag::Overlaps))
        ]
    );
    let declared = |gigabytes: u64| {
        uncounted(|check| {
            check.regions = vec![Region { declared_bytes: Some(gigabytes * 1_000_000_000), ..region(false, &[]) }]
        })
    };
    assert_eq!(
        [230, 100].map(|it| (declared(it).verdict, declared(it).regions[0].verdict)),
        [(Saturated, Saturated), (Inconclusive, NotSaturated)]
    );
}

#[test]
fn a_region_whose_time_is_a_lower_bound_is_not_saturated() {
    let verdict = |flags: &[RegionFlag]| {
        let region =
            Region { seconds: 4.0, declared_bytes: Some(230_000_000_000), flags: flags.into(), ..Region::default() };
        uncounted(|check| check.regions = vec![region]).verdict
    };
    assert_eq!([verdict(&[]), verdict(&[RegionFlag::BriefCalls])], [Saturated, Inconclusive]);
}

#[test]
fn a_full_link_is_named() {
    let mut samples = phase(5.0, &[16.0, 0.0], &[Some(12.0), Some(0.0)]);
    samples.iter_mut().for_each(|sample| sample.ports_gbs = vec![12.0]);
    let port = Port { name: "mlx5_0/1".into(), link_gbs: Some(12.5), ..Port::default() };
    let check = judged(reference_record(&TWO_SOCKETS, "0-31", true), samples, |check| check.ports = vec![port]);
    assert!(says(&check, "mlx5_0/1 (12.5 GB/s) is full for 100% of the run, and the memory is not"));
}

#[test]
fn a_reference_with_any_flaw_neither_convicts_nor_clears() {
    use Flaw::*;
    for flaw in [Incomplete, NotValidated, OneProcess, InCache, RemotePages, Disturbed, Beaten] {
        for gbs in [2, 56] {
            let mut record = reference_record(&TWO_SOCKETS, "0-31", false);
            record.stream.iter_mut().for_each(|reference| reference.flaws.push(flaw));
            let declare = |check: &mut Check| check.declared_bytes = Some(gbs * 10_000_000_000);
            let check = judged(record, phase(10.0, &[16.0, 0.0], &[None, None]), declare);
            assert!(check.verdict == Inconclusive && says(&check, "not fit to judge by"), "{flaw:?}");
        }
    }
}

#[test]
fn a_full_path_beside_a_barely_used_one_is_not_cleared() {
    let domains = phase(5.0, &[16.0, 1.0, 0.0, 0.0], &[Some(68.0)]);
    assert_eq!(judged(reference_record(&FOUR_DOMAINS, "0-63", true), domains, |_| {}).verdict, Inconclusive);
    let chiplets = |busy: [f64; 2], change: fn(&mut Record)| {
        let mut record = reference_record(&Node { groups_per_domain: 8, ..Node::default() }, "0-63", true);
        change(&mut record);
        judged(record, phase(5.0, &[&busy[..], &[0.0; 6]].concat(), &[Some(39.0)]), |_| {}).verdict
    };
    assert_eq!([chiplets([8.0, 8.0], |_| {}), chiplets([8.0, 0.2], |_| {})], [NotSaturated, Inconclusive]);
    let rome = |record: &mut Record| {
        record.machine.cpu =
            CpuIdentity { vendor: "AuthenticAMD".into(), family: Some(0x17), model: Some(0x31), ..Default::default() }
    };
    assert_eq!(chiplets([8.0, 8.0], rome), Inconclusive, "two groups on one link");
    let unsure = |record: &mut Record| {
        record
            .stream
            .iter_mut()
            .filter(|it| it.domain.is_link())
            .for_each(|it| drop(it.scan.drain(1..it.scan.len() - 1)))
    };
    assert_eq!(chiplets([8.0, 0.0], unsure), Inconclusive, "a link that may be full");
}

#[test]
fn memory_without_a_reference_is_not_judged_by_anothers() {
    let run = |gbs, node| {
        let samples = phase(5.0, &[16.0, 0.0], &[Some(gbs), Some(0.0)]);
        judged(reference_record(&TWO_SOCKETS, "0-31", true), samples, |it| it.pages_by_node = [(node, 1 << 34)].into())
    };
    assert_eq!(
        [run(58.0, 0), run(58.0, 7), run(150.0, 0)].map(|it| it.verdict),
        [Saturated, Inconclusive, Inconclusive]
    );
}

#[test]
fn a_region_that_ranks_enter_in_turns_does_not_clear_the_run() {
    let verdict = |thread_seconds| {
        let (thread_seconds, declared_bytes) = (Some(thread_seconds), Some(180_000_000_000));
        uncounted(|it| it.regions = vec![Region { seconds: 9.9, thread_seconds, declared_bytes, ..Region::default() }])
            .verdict
    };
    assert_eq!([verdict(9.9), verdict(3.0)], [NotSaturated, Inconclusive]);
}

#[test]
fn the_advice_names_the_phase_the_cores_and_the_idle_socket() {
    let low = || phase(20.0, &[1.0, 0.0], &[Some(3.0), Some(0.1)]);
    let check = counted([low(), phase(10.0, &[16.0, 0.0], &[Some(60.0), Some(0.1)]), low()].concat());
    for words in
        ["phase ran from 20.0 s to 30.0 s", "with 6 cores, where the application keeps 16", "Socket 1 sat idle"]
    {
        assert!(says(&check, words), "{words}: {:?}", check.advice);
    }
    let everywhere = counted(phase(10.0, &[16.0; 2], &[Some(60.0); 2]));
    assert!(!says(&everywhere, "sat idle") && !says(&everywhere, "ran from"));
}

#[test]
fn more_cores_are_asked_for_only_where_there_are_more() {
    let asks = |allowed| {
        let mut record = reference_record(&Node { cores_per_group: 64, ..Node::default() }, allowed, true);
        record.stream.iter_mut().for_each(|reference| reference.scan.truncate(2));
        let full = record.stream[0].kernels[0].measured_gbs;
        let check = judged(record, phase(5.0, &[8.0], &[full]), |_| {});
        (says(&check, "draws all that its cores can"), says(&check, "with all cores allowed"))
    };
    assert_eq!([asks("0-7"), asks("0-63")], [(true, true), (true, false)]);
}

#[test]
fn a_self_check_of_other_events_is_not_inherited() {
    let mut reference = reference_record(&TWO_SOCKETS, "0-31", true);
    reference.counters.user_events = vec!["A".into()];
    let inherits = |events: &[&str]| {
        let mut record = reference.clone();
        record.counters.user_events = events.iter().map(|&event| event.into()).collect();
        adopt_reference(&mut record, &reference, ReferenceSource::Cache);
        !record.counters.self_check.is_empty()
    };
    assert_eq!([inherits(&["A"]), inherits(&["B"]), inherits(&["A", "B"]), inherits(&[])], [true, false, false, false]);
}
