//! The brief test of a node, on sound, faulty and busy models.

use crate::measure::health;
use crate::measure::model::{Burst, ModelBench, ModelNode};
use crate::plan::HealthPlan;
use crate::record::{Channel, Dimms, Domain, FaultKind, Health, Record, SocketChannels, Untested};
use crate::testing::models::*;

fn test_with(node: &ModelNode, baseline: Option<&Record>, peak_gbs: Option<f64>) -> Record {
    let mut blank = node.blank_record();
    blank.machine.dimms = peak_gbs.map(|gbs| Dimms { typed_gbs: Some(gbs), ..Dimms::default() });
    blank.health = Some(Health { tolerance: crate::thresholds::HEALTH_TOLERANCE, ..Health::default() });
    let plan = HealthPlan::new(&blank.machine, node.room(), None, baseline);
    assert!(baseline.is_none_or(|baseline| plan.as_ref().unwrap().enter_baseline(&mut blank, baseline)));
    let record = health::test(plan, blank, &mut ModelBench::new(node), &mut Unwatched).record;
    assert!(record.summary.seconds < Some(4.5), "{}: {:?} s", node.name, record.summary.seconds);
    record
}

fn test(node: &ModelNode) -> Record {
    test_with(node, None, None)
}

fn faults(record: &Record) -> Vec<(FaultKind, Domain)> {
    let health = record.health.as_ref().unwrap();
    assert_eq!(health.healthy, Some(health.findings.is_empty()), "{}: {:?}", record.machine.host, health.not_tested);
    health.findings.iter().map(|finding| (finding.kind, finding.domain)).collect()
}

/// Prints the longest times, for the manual.
fn sound_ones_pass_and_weak_sockets_are_named(nodes: &[ModelNode], seeds: u64) {
    for node in nodes {
        let (baseline, mut longest) = (default_run(node), [0.0; 2]);
        for seed in 0..seeds {
            let record =
                test_with(&ModelNode { seed, ..node.clone() }, Some(&baseline).filter(|_| seed % 2 == 0), None);
            assert_eq!(faults(&record), [], "{} with seed {seed}", node.name);
            longest[0] = record.summary.seconds.unwrap().max(longest[0]);
        }
        let last = Domain::Socket(node.sockets - 1);
        let mut socket_factors = vec![1.0; node.sockets as usize];
        socket_factors[node.sockets as usize - 1] = 0.8;
        let weak = test_with(&ModelNode { socket_factors, ..node.clone() }, Some(&baseline), None);
        let mut expected = vec![(FaultKind::BelowTwin, last), (FaultKind::BelowBaseline, last)];
        expected.retain(|(kind, _)| node.sockets > 1 || *kind == FaultKind::BelowBaseline);
        // Cores that do not fill the memory do not miss a fifth of it.
        let is_full = baseline
            .summary
            .saturation
            .iter()
            .any(|it| it.domain == last && it.whole.full_cores.is_some() && !it.whole.links_full);
        let found = Vec::from_iter(faults(&weak).into_iter().filter(|(_, domain)| domain.is_socket()));
        assert!(found == expected || !is_full, "{}: {found:?}", node.name);
        longest[1] = weak.summary.seconds.unwrap();
        println!("{}: {longest:.2?} s of model time, sound and weak; {found:?}", node.name);
    }
}

#[test]
fn sound_nodes_pass_and_a_socket_at_four_fifths_is_named() {
    let nodes =
        [monolithic(), clustered(), chiplets(), chiplets_in_domains(), streaming_stores(), hybrid(), too_few_cores()];
    sound_ones_pass_and_weak_sockets_are_named(&nodes, 4);
}

#[test]
#[ignore = "needs MEMSAT_DATA"]
fn models_of_real_servers_pass_a_hundred_times() {
    sound_ones_pass_and_weak_sockets_are_named(&super::models_in_data(), 100);
}

#[test]
fn only_a_full_memory_is_convicted_by_its_peak() {
    let both = [0, 1].map(|socket| (FaultKind::BelowPeak, Domain::Socket(socket)));
    assert_eq!(faults(&test_with(&monolithic(), None, Some(410.0))), []);
    assert_eq!(faults(&test_with(&ModelNode { domain_gbs: 90.0, ..monolithic() }, None, Some(410.0))), both);
    assert_eq!(faults(&test_with(&ModelNode { domain_gbs: 180.0, ..chiplets() }, None, Some(920.0))), both);
    assert_eq!(faults(&test_with(&too_few_cores(), None, Some(410.0))), []);
    for (domains_per_socket, chiplets_per_domain) in [(1, 2), (2, 1)] {
        let links_full = ModelNode { cores_per_socket: 16, domains_per_socket, chiplets_per_domain, ..chiplets() };
        assert_eq!(faults(&test_with(&links_full, None, Some(920.0))), []);
    }
}

#[test]
fn a_baseline_excuses_sockets_that_were_built_unlike_and_records_of_the_test_can_be_compared() {
    let uneven = ModelNode { socket_factors: vec![1.0, 0.7], ..monolithic() };
    assert_eq!(faults(&test(&uneven)), [(FaultKind::BelowTwin, Domain::Socket(1))]);
    assert_eq!(faults(&test_with(&uneven, Some(&test(&uneven)), None)), []);
    let records = [1.0, 1.0, 0.2].map(|factor| test(&ModelNode { socket_factors: vec![factor], ..streaming_stores() }));
    let nodes = crate::analysis::fleet::compare(&Vec::from_iter(&records), None);
    assert_eq!(Vec::from_iter(nodes.iter().map(|node| node.outlier)), [false, false, true]);
}

#[test]
fn a_guest_is_not_drained_for_what_its_neighbours_may_have_taken() {
    let baseline = test(&monolithic());
    let as_guest = |factor: f64| {
        let mut record =
            test_with(&ModelNode { socket_factors: vec![factor; 2], ..monolithic() }, Some(&baseline), None);
        record.health.as_mut().unwrap().neighbours_may_take = Some(crate::thresholds::NEIGHBOURS_MAY_TAKE);
        crate::analysis::derive(&mut record);
        record.health.unwrap()
    };
    assert_eq!([1.0, 0.7, 0.5].map(|factor| as_guest(factor).healthy), [Some(true), None, Some(false)]);
    assert!(as_guest(0.7).not_tested.unwrap().to_string().contains("of the baseline, which other guests"));
}

#[test]
fn a_slow_core_is_named() {
    let record = test(&ModelNode { faulty_cpus: "40".parse().unwrap(), ..monolithic() });
    assert!(faults(&record).contains(&(FaultKind::SlowCores, Domain::Socket(1))));
    assert!(super::text(&record).contains("on socket 1, CPU 40 runs at as little as"));
}

#[test]
fn a_passing_disturbance_is_measured_away_and_other_work_is_never_a_fault() {
    let beside =
        |burst: Burst| test_with(&ModelNode { bursts: vec![burst], ..monolithic() }, Some(&test(&monolithic())), None);
    assert_eq!(faults(&beside(Burst { seconds: 2.0, loss: 0.4, ..Burst::default() })), []);
    assert_eq!(faults(&beside(Burst { seconds: 0.25, loss: 0.4, other_cores: 9.0, ..Burst::default() })), []);
    for (from, other_cores) in [(0.0, 1.0), (0.0, 30.0), (0.31, 1.0), (0.31, 30.0)] {
        let health = beside(Burst { from, seconds: 99.0, loss: 0.5, other_cores, ..Burst::default() }).health.unwrap();
        assert!(health.healthy.is_none() && health.findings.is_empty(), "{health:?}");
        assert!(matches!(health.not_tested.unwrap().found(), Some(Untested::Busy { .. })));
    }
    for tenths in 5..40 {
        let one_process =
            Burst { from: 0.31, seconds: 0.1 * f64::from(tenths), loss: 0.5, other_cores: 1.0, ..Burst::default() };
        assert_ne!(beside(one_process).health.unwrap().healthy, Some(false), "{tenths}");
    }
    for node in [ModelNode { remote_pages: 0.5, ..monolithic() }, ModelNode { gib_per_socket: 0, ..monolithic() }] {
        assert_eq!(test(&node).health.unwrap().healthy, None);
    }
}

#[test]
fn a_dead_channel_is_a_fault_but_a_node_that_was_bought_half_full_is_not() {
    let with_live = |live: [usize; 2]| {
        let mut record = test(&monolithic());
        let channel = |gbs| Channel { name: String::new(), gbs: Some(gbs) };
        let view = |(socket, live)| {
            let channels = (0..8).map(|index| channel(if index < live { 20.0 } else { 0.0 })).collect();
            SocketChannels { socket, expected: Some(8), under_load: true, channels }
        };
        record.counters.channels = (0..).zip(live).map(view).collect();
        crate::analysis::derive(&mut record);
        Vec::from_iter(faults(&record).into_iter().map(|(_, domain)| domain.to_string())).join(" ")
    };
    assert_eq!([[8, 8], [4, 4], [7, 7], [8, 6]].map(with_live), ["", "", "socket0 socket1", "socket1"]);
}
