//! The answer on a quiet node.

use super::{entry, text, truth};
use crate::analysis::{derive, is_fit};
use crate::measure::model::{Allocation, ModelNode};
use crate::plan::{Coverage, Depth, Options};
use crate::record::{Domain, Finding, Record, Shape, Task, WarningKind, WriteAllocate, store};
use crate::testing::models::*;
use crate::testing::seeded;
use proptest::prelude::*;

fn allowing(cpus: &str, node: ModelNode) -> ModelNode {
    ModelNode { allowed_cpus: Some(cpus.parse().unwrap()), ..node }
}

/// What is wrong with a socket's answer. Cores that reach 90% only near their last may be found to scale.
fn fault(node: &ModelNode, record: &Record, socket: u32) -> Option<String> {
    let (truth, found) = (truth::of_socket(node), &entry(record, Domain::Socket(socket)).whole);
    let capacity = f64::from(node.domains_per_socket) * node.domain_gbs * node.write_factor;
    let must_saturate = 3 * truth.full_cores <= 2 * (node.cores_per_socket - node.slow_cores) as usize;
    let is_right = match (found.full_cores, found.plateau_gbs) {
        (Some(cores), Some(gbs)) => {
            let allowed = (0.15 * truth.full_cores as f64).max(truth.step as f64);
            let is_limited = must_saturate || truth.plateau_gbs > 0.85 * capacity;
            is_limited
                && (gbs / truth.plateau_gbs - 1.0).abs() <= 0.05
                && cores.abs_diff(truth.full_cores) as f64 <= allowed
        }
        _ => !must_saturate,
    };
    (!is_right)
        .then(|| format!("{found:?} for {} cores and {:.1} GB/s on {node:?}", truth.full_cores, truth.plateau_gbs))
}

fn check_answer(node: &ModelNode) {
    for counters in [false, true] {
        let node = ModelNode { counters, ..node.clone() };
        let (record, name) = (default_run(&node), &node.name);
        let (seconds, socket) = (record.summary.seconds.unwrap(), &entry(&record, Domain::Socket(0)).whole);
        let truth = truth::of_socket(&node);
        println!(
            "{name}, counters {counters}: {seconds:.1} s, {:?} from {:?} cores ({}) at {:.1?} GB/s ({:.1})",
            socket.verdict, socket.full_cores, truth.full_cores, socket.plateau_gbs, truth.plateau_gbs
        );
        assert!(seconds <= 60.0 && is_fit(&record), "{name}: {seconds} s, {:?}", record.warnings);
        let quick = measure(&node, &Options { depth: Depth::Quick, ..run_options(&node, false) });
        assert_eq!(quick.summary.ranks, record.summary.ranks, "{name}");
        if node.allowed_cpus.is_some() {
            let wider = record.summary.saturation.iter().filter(|entry| !entry.domain.is_numa());
            assert!(wider.map(|it| &it.whole).all(|it| it.verdict == Shape::Inconclusive && it.plateau_gbs.is_none()));
            assert!(record.summary.ranks.is_none_or(|ranks| ranks.cpus.is_empty()), "{name}");
        } else {
            (0..node.sockets).for_each(|socket| assert_eq!(fault(&node, &record, socket), None));
        }
    }
}

/// A verdict other than `saturates` or `inconclusive` is wrong on such a node.
fn check_in_noise(node: &ModelNode) {
    let (truth, mut inconclusive) = (truth::of_socket(node), 0);
    for seed in 0..50 {
        let record = default_run(&ModelNode { seed, ..node.clone() });
        let found = &entry(&record, Domain::Socket(0)).whole;
        inconclusive += usize::from(found.verdict == Shape::Inconclusive);
        let is_near = |cores: usize| 4 * cores.abs_diff(truth.full_cores) <= truth.full_cores;
        assert!(found.verdict != Shape::Scales && found.full_cores.is_none_or(is_near), "seed {seed}: {found:?}");
    }
    println!("{}: {inconclusive} of 50 inconclusive", node.name);
    assert!(inconclusive <= 5);
}

#[test]
fn each_kind_of_node_gets_the_formulas_answer_within_a_minute() {
    let whole =
        [monolithic(), clustered(), chiplets(), chiplets_in_domains(), streaming_stores(), hybrid(), too_few_cores()];
    whole.iter().for_each(check_answer);
}

#[test]
fn noise_gives_no_wrong_verdict_and_seldom_none() {
    check_in_noise(&ModelNode { noise: 0.08, write_allocate: Allocation::UnderLoad, ..monolithic() });
}

#[test]
#[ignore = "needs the folder that MEMSAT_DATA names"]
fn models_of_real_servers() {
    let nodes = super::models_in_data();
    nodes.iter().for_each(check_answer);
    nodes.iter().filter(|node| node.noise > 0.05).for_each(check_in_noise);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: seeded().cases / 8, max_shrink_iters: 0, ..seeded() })]

    #[test]
    fn so_does_any_node(seed: u64) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (domains_per_socket, chiplets_per_domain) = (rng.u32(1..=4), rng.u32(1..=4));
        let has_links = chiplets_per_domain > 1;
        let domain_cores = if has_links { chiplets_per_domain * rng.u32(4..=10) } else { rng.u32(6..=128 / domains_per_socket) };
        let core_gbs = f64::from(rng.u32(9..40));
        let domain_gbs = core_gbs * f64::from(domain_cores) * (0.1 + 1.1 * rng.f64().powi(2));
        let node = ModelNode {
            sockets: rng.u32(1..=2),
            cores_per_socket: domains_per_socket * domain_cores,
            domains_per_socket,
            chiplets_per_domain,
            l3_mib: if has_links { 32 } else { 2 * domains_per_socket * domain_cores },
            core_gbs,
            link_gbs: has_links.then_some(domain_gbs / f64::from(chiplets_per_domain) * (1.0 + 2.0 * rng.f64())),
            domain_gbs,
            sharpness: f64::from(rng.u32(3..=8)),
            write_allocate: [Allocation::Always, Allocation::Never, Allocation::UnderLoad][rng.usize(..3)],
            counters: rng.bool(),
            seed,
            ..monolithic()
        };
        let record = default_run(&node);
        prop_assert_eq!(fault(&node, &record, 0), None);
        prop_assert!(record.summary.seconds <= Some(60.0) && is_fit(&record), "{:?} s on {node:?}", record.summary.seconds);
    }
}

#[test]
fn too_few_cores_do_not_saturate_and_get_no_advice() {
    let record = default_run(&too_few_cores());
    assert!(record.summary.saturation.iter().all(|entry| entry.whole.verdict == Shape::Scales));
    assert!(record.summary.ranks.is_none() && text(&record).contains("does not saturate socket 0"));
}

#[test]
fn a_part_of_a_socket_is_named_as_that_part() {
    let (one_chiplet, uneven) = (allowing("8-15", chiplets()), allowing("0-17", chiplets_in_domains()));
    [&one_chiplet, &uneven].into_iter().for_each(check_answer);
    let record = default_run(&one_chiplet);
    assert!(text(&record).contains("one L3 group of socket 0 (8 of its 80 cores)") && record.summary.ranks.is_none());

    let record = default_run(&uneven);
    let triad = |domain| record.reference(domain).unwrap().best("triad").unwrap().best_gbs;
    assert_eq!(triad(Domain::Socket(0)), triad(Domain::Numa(0)) + triad(Domain::Numa(1)));
}

#[test]
fn where_jacobi_gains_on_a_full_memory_the_headline_says_both() {
    let record = default_run(&clustered());
    let (domain, text) = (&entry(&record, Domain::Numa(0)).whole, text(&record));
    let full = domain.full_cores.unwrap();
    assert!(domain.knee_cores.is_none_or(|knee| knee > full) && domain.gain_when_full > Some(0.15));
    for words in [format!("is full from {full} of 34 cores"), format!("node is full from {} of 200", 6 * full)] {
        assert!(text.contains(&words) && text.contains("read fewer of their lines first under load"), "{text}");
    }
    assert_eq!((record.sweeps.len(), record.sweeps[0].stands_for.len()), (1, 5), "34, 33 and 33 cores are one kind");
}

#[test]
fn modelled_traffic_never_exceeds_what_the_memory_carries() {
    let (node, record) = (streaming_stores(), default_run(&streaming_stores()));
    assert_eq!(record.stream[0].write_allocate, Some(WriteAllocate::Never));
    let kernels = record.stream.iter().flat_map(|reference| &reference.kernels).map(|result| result.model_gbs);
    assert!(
        kernels
            .chain(record.sweeps[0].points.iter().map(|point| point.model_gbs))
            .all(|gbs| gbs < 1.02 * node.domain_gbs)
    );
    assert_eq!(default_run(&monolithic()).stream[0].write_allocate, Some(WriteAllocate::Always));
}

#[test]
fn the_advice_loads_chiplets_evenly_and_leaves_slow_cores_out() {
    let ranks = default_run(&chiplets()).summary.ranks.unwrap();
    let on_chiplet = |chiplet: u32| ranks.cpus.iter().filter(|&&cpu| cpu / 8 == chiplet).count();
    assert!((0..20).all(|chiplet| on_chiplet(chiplet) == 1), "{ranks:?}");
    assert!(default_run(&hybrid()).summary.ranks.unwrap().cpus.iter().all(|&cpu| cpu < 8));
}

#[test]
fn the_sweep_comes_before_twin_domains_and_gets_more_time_than_any() {
    let steps = default_run(&ModelNode { counters: true, ..chiplets_in_domains() }).steps;
    let sweep = steps.iter().position(|step| step.task == Task::Sweep).unwrap();
    let twins = steps.iter().enumerate().filter(|(_, step)| matches!(step.domain, Domain::Numa(1..)));
    assert!(twins.clone().count() >= 9 && steps[sweep].rounds >= Some(3));
    assert!(twins.into_iter().all(|(index, twin)| index > sweep && twin.rounds < steps[sweep].rounds));
}

#[test]
fn a_sweep_of_the_whole_node_checks_the_counters_of_each_socket() {
    let node = ModelNode { counters: true, ..monolithic() };
    let options =
        Options { coverage: Coverage::ForSweeps, sweep_domain: Some(Domain::Node), ..run_options(&node, false) };
    let findings: Vec<Finding> = measure(&node, &options).counters.self_check.iter().map(|it| it.finding).collect();
    assert_eq!(findings, [Finding::Right; 2]);
}

#[test]
fn a_full_run_has_every_experiment_and_reads_the_same_when_loaded() {
    let node = ModelNode { counters: true, ..clustered() };
    let record = measure(&node, &run_options(&node, true));
    assert_eq!((record.sweeps.len(), record.numa_matrix.len()), (3, 36));
    assert!(record.sizes.is_some() && record.latency.is_some() && record.warns_of(WarningKind::Modelled));
    assert!(record.numa_matrix[0].gbs > record.numa_matrix[35 - 5].gbs);

    let json = serde_json::to_string(&record).unwrap();
    let mut loaded = store::parse(&json, "record".as_ref()).unwrap();
    derive(&mut loaded);
    assert!(serde_json::to_string(&loaded).unwrap() == json && text(&loaded) == text(&record));
}

#[test]
fn cores_kept_for_the_system_spoil_no_reference() {
    for node in [allowing("2-63", monolithic()), allowing("1-159", chiplets())] {
        let record = default_run(&node);
        assert!(is_fit(&record) && entry(&record, Domain::Node).part.as_ref().unwrap().fullness.full_cores.is_some());
    }
}

#[test]
fn links_that_are_tighter_than_the_memory_are_named() {
    let record = default_run(&ModelNode { cores_per_socket: 32, chiplets_per_domain: 4, ..chiplets() });
    assert!(
        entry(&record, Domain::Node).whole.links_full && text(&record).contains("the memory behind them may have more")
    );
    assert!(!entry(&default_run(&chiplets()), Domain::Node).whole.links_full);
}

#[test]
fn slow_cores_neither_stand_for_fast_ones_nor_are_overlooked() {
    let apart = default_run(&ModelNode { domains_per_socket: 2, domain_gbs: 40.0, ..hybrid() });
    let full = |numa| entry(&apart, Domain::Numa(numa)).whole.full_cores.unwrap();
    assert!(full(1) >= 2 * full(0));

    // The fast cores have one chiplet, and the slow ones two.
    let node = ModelNode {
        cores_per_socket: 12,
        chiplets_per_domain: 3,
        core_gbs: 30.0,
        link_gbs: Some(55.0),
        domain_gbs: 95.0,
        ..hybrid()
    };
    assert!(entry(&default_run(&node), Domain::Node).whole.plateau_gbs.is_none_or(|gbs| gbs > 70.0));

    let two_fast = ModelNode { cores_per_socket: 10, domain_gbs: 45.0, ..hybrid() };
    assert!(text(&default_run(&two_fast)).contains("no plateau on its 2 fast cores"));
}
