//! Sampled applications on modelled nodes, through the real reference and the real analysis.

use super::{models_in_data, text, truth};
use crate::analysis::{derive, is_fit};
use crate::measure::model::ModelNode;
use crate::measure::model::node::Seat;
use crate::plan::{Depth, Options, Plan};
use crate::record::{Bound, Check, Method, Pattern, Record, Sample, Sampling, Symbol, TimedRead, Usage, Verdict};
use crate::testing::models;
use memsat_profiler::analysis::{Exposure, Line, Touches, Window};

/// A stencil with regular stores, for ten seconds.
#[derive(Clone, Copy)]
struct Application {
    cores: usize,
    /// Of a core's bandwidth, which each of its cores asks for.
    demand: f64,
    /// What samples show of its traffic, over the truth.
    error: f64,
}

const STENCIL: Application = Application { cores: 2, demand: 1.0, error: 1.0 };

/// As a launcher fills a node by default, but dealt over the first domain's chiplets.
fn seats_in_order(node: &ModelNode) -> Vec<Seat> {
    let mut seats = node.seats();
    let first_of = |chiplet: u32| node.seats().iter().find(|seat| seat.chiplet == chiplet).unwrap().core;
    seats.sort_by_cached_key(|seat| (seat.domain, seat.core - first_of(seat.chiplet)));
    seats
}

/// What watchpoints show of ten seconds in which each core sweeps two grids, and writes one.
fn stencil_windows(loaded_gbs: f64, cores: usize) -> Vec<Window> {
    const SECONDS: f64 = 0.25;
    let bytes = (1e9 * loaded_gbs * cores as f64 * SECONDS / 4.0) as f32;
    let touches = |is_write| Touches {
        symbol: Some(0),
        is_write,
        pause_seconds: 0.1,
        bytes,
        burst_hits: 1.0,
        neighbour_seconds: vec![0.0; 3],
        ..Touches::default()
    };
    let line = |is_written: bool| Line {
        touches: [touches(false)].into_iter().chain(is_written.then(|| touches(true))).collect(),
        ..Line::default()
    };
    let window = |index: u32| Window {
        start_seconds: SECONDS * f64::from(index),
        seconds: SECONDS,
        cache_bytes: 2e6 * cores as f32,
        memory_bytes: 1e8 * (loaded_gbs * cores as f64) as f32,
        word_count: 4,
        line_count: 4,
        exposure: vec![Exposure { symbol: Some(0), cpu_seconds: (SECONDS * cores as f64) as f32 }],
        lines: [false, true, false, true].map(line).into(),
    };
    (0..40).map(window).collect()
}

impl Application {
    /// Each core's traffic. With `contention probe`, the first asks for all that a core can.
    fn traffic(self, node: &ModelNode, seats: &[Seat], contention: bool) -> Vec<f64> {
        let mut demands = node.demands(seats);
        demands.iter_mut().skip(usize::from(contention)).for_each(|demand| *demand *= self.demand);
        node.carried(seats, &demands, true)
    }

    fn run(self, node: &ModelNode, reference: &Record) -> Record {
        let seats = &seats_in_order(node)[..self.cores];
        let gbs = self.error * self.traffic(node, seats, false).iter().sum::<f64>() / self.cores as f64;
        let usage = Usage { symbol: Some(0), pattern: Pattern::Running, share: 1.0, ..Usage::default() };
        let groups = reference.machine.topology.core_groups();
        let own_cores = Vec::from_iter(
            groups.iter().map(|group| seats.iter().filter(|it| group.cpus.contains(it.core)).count() as f64),
        );
        let sample = |index: u32| Sample {
            start_seconds: 0.2 * f64::from(index),
            seconds: 0.2,
            own_cores: own_cores.clone(),
            resident_bytes: 64 << 30,
            usage: vec![usage],
            contention: index.is_multiple_of(5).then(|| TimedRead { numa: 0, gbs: self.traffic(node, seats, true)[0] }),
            ..Sample::default()
        };
        let sampling = Sampling {
            method: Some(Method::Watchpoints),
            line_bytes: 64,
            windows: stencil_windows(gbs * 2.0 / 3.0, self.cores),
            self_check: Some(1.0),
            symbols: vec![Symbol { name: "relax".into(), library: "heat".into(), ..Symbol::default() }],
            contention_alone_gbs: Some(self.traffic(node, &seats[..1], true)[0]),
            ..Sampling::default()
        };
        let check = Check {
            seconds: 10.0,
            programs: vec!["heat".into()],
            exit_status: Some(0),
            samples: (0..50).map(sample).collect(),
            cpus_used: seats.iter().map(|seat| seat.core).collect(),
            sampling: Some(sampling),
            ..Check::default()
        };
        let mut record = Record { check: Some(check), ..reference.clone() };
        derive(&mut record);
        record
    }

    /// The fewest of the first domain's cores that get 90% of what the reference's can.
    fn fills_at(self, node: &ModelNode) -> Option<usize> {
        let seats = Vec::from_iter(seats_in_order(node).into_iter().filter(|seat| seat.domain == 0));
        let plateau_gbs = truth::of_socket(node).plateau_gbs / f64::from(node.domains_per_socket);
        (1..=seats.len())
            .find(|&cores| self.traffic(node, &seats[..cores], false).iter().sum::<f64>() >= 0.9 * plateau_gbs)
    }
}

/// Only the multiples of a domain's chiplets are tried, since the curve takes the cores to be spread evenly.
fn assert_curve_holds(node: &ModelNode, application: Application, check: &Check) {
    let seats = seats_in_order(node);
    let traffic = |cores: usize| application.traffic(node, &seats[..cores], false).iter().sum::<f64>();
    assert_eq!(check.scaling.last().unwrap().cores, seats.len(), "{}", node.name);
    for point in check.scaling.iter().filter(|point| point.cores % node.chiplets_per_domain as usize == 0) {
        let truth = traffic(point.cores) / traffic(1);
        assert!((0.85 * point.low..=1.15 * point.high).contains(&truth), "{}: {truth} outside {point:?}", node.name);
    }
}

/// Of the codes of `apps/scaling.csv`, those that load their memory.
const LOADING: [&str; 5] = ["pot3d", "tealeaf", "clvleaf", "hpgmgfv", "weather"];

#[test]
#[ignore = "needs the folder that MEMSAT_DATA names"]
fn one_rank_of_a_counted_code_predicts_its_speedup_on_a_domain() {
    let table = std::fs::read_to_string(std::env::var("MEMSAT_DATA").unwrap() + "/apps/scaling.csv").unwrap();
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let rows: Vec<(String, usize, f64, f64, f64, f64)> = reader.deserialize().map(Result::unwrap).collect();
    // A Xeon 8360Y with two NUMA domains in each socket.
    let node = ModelNode {
        cores_per_socket: 36,
        domains_per_socket: 2,
        core_gbs: 20.0,
        domain_gbs: 77.0,
        write_factor: 1.0,
        sharpness: 4.0,
        noise: 0.0,
        counters: false,
        ..models::monolithic()
    };
    let reference = models::measure(&node, &Options::for_check(false));
    for (code, _, seconds, read_gbs, write_gbs, _) in rows.iter().filter(|row| row.1 == 1) {
        let mut record = Application { cores: 1, ..STENCIL }.run(&node, &reference);
        let windows = &mut record.check.as_mut().unwrap().sampling.as_mut().unwrap().windows;
        *windows = stencil_windows(*read_gbs, 1);
        let writes = windows.iter_mut().flat_map(Window::touches_mut).filter(|touches| touches.is_write);
        writes.for_each(|touches| touches.bytes *= (2.0 * write_gbs / read_gbs) as f32);
        derive(&mut record);
        let check = record.check.as_ref().unwrap();
        let estimate = check.estimate.as_ref().unwrap();
        let is_loading = LOADING.contains(&code.as_str());
        assert_eq!(estimate.scaling_is_upper_bound, !is_loading, "{code}");
        for (_, ranks, own_seconds, ..) in rows.iter().filter(|row| row.0 == *code && [4, 9, 18].contains(&row.1)) {
            let point = check.scaling[ranks - 1];
            let counted = seconds / own_seconds;
            let ratio = (point.low * point.high).sqrt() / counted;
            println!("{code} on {ranks}: {:.2} to {:.2} for {counted:.2}, {ratio:.2}", point.low, point.high);
            assert!(if is_loading { (0.85..=1.15).contains(&ratio) } else { counted <= point.high * 1.01 }, "{code}");
        }
        let report = text(&record);
        assert!(
            is_loading
                || estimate.fills_range.is_none() && report.contains("upper bound") && !report.contains("stop gaining")
        );
    }
}

/// All that a first check measures after its job must take under ten seconds, and give the rates that more time would.
fn check_first_reference(node: &ModelNode) {
    for counters in [false, true] {
        let node = &ModelNode { counters, ..node.clone() };
        let brief = models::measure(node, &Options::for_check(false));
        let full = models::measure(node, &Options { depth: Depth::Full, ..Options::for_check(false) });
        let roofs = models::carry(node, &Plan::roofs(&brief.machine, node.room()).unwrap());
        let seconds = brief.summary.seconds.unwrap() + roofs.summary.seconds.unwrap();
        println!("{}, counters {counters}: {seconds:.1} s", node.name);
        assert!(seconds < 10.0 && is_fit(&brief), "{}: {seconds} s, {:?}", node.name, brief.warnings);
        for (brief, full) in brief.stream.iter().zip(&full.stream) {
            let what = format!("{} of {}, counters {counters}", brief.domain, node.name);
            assert_eq!(brief.knee.saturates(), full.knee.saturates(), "{what}");
            for kernel in &brief.kernels {
                let same = full.kernels.iter().find(|it| (&it.name, it.stores) == (&kernel.name, kernel.stores));
                let ratio = kernel.model_gbs / same.unwrap().model_gbs;
                assert!((ratio - 1.0).abs() < 0.02 + 3.0 * node.noise, "{what}: {} at {ratio}", kernel.name);
            }
        }
    }
}

fn check_applications(node: &ModelNode) {
    check_first_reference(node);
    let node = &ModelNode { counters: false, ..node.clone() };
    let (reference, all_cores, name) =
        (models::measure(node, &Options::for_check(false)), node.cores() as usize, &node.name);
    let judged = |application: Application| application.run(node, &reference).check.unwrap();
    let saturates =
        reference.stream.iter().filter(|it| it.domain.is_numa()).all(|it| it.knee.saturates() && it.flaws.is_empty());
    if node.allowed_cpus.is_some() || !saturates {
        println!("{name}: its reference is a lower bound");
        assert_eq!(judged(Application { cores: all_cores, ..STENCIL }).verdict, Verdict::Inconclusive, "{name}");
        return;
    }
    let full = judged(Application { cores: all_cores, ..STENCIL });
    assert_eq!(
        (full.verdict, full.bound, full.functions[0].bound),
        (Verdict::Saturated, Bound::Bandwidth, Bound::Bandwidth),
        "{name}: {:?}",
        full.evidence
    );

    for application in [STENCIL, Application { demand: 0.6, ..STENCIL }] {
        let (few, truth) = (judged(application), application.fills_at(node));
        assert_curve_holds(node, application, &few);
        let estimate = few.estimate.unwrap();
        println!(
            "{name}: {:?}, {:?}; fills at {:?} {:?}, truly at {truth:?}",
            few.verdict, few.bound, estimate.fills_at_cores, estimate.fills_range
        );
        // Two cores of a chiplet fill its link, and those of a desktop its memory.
        if truth > Some(3) || truth.is_none() {
            assert!(
                few.bound == Bound::CoreBandwidth && few.verdict != Verdict::Saturated,
                "{name}: {:?}",
                few.evidence
            );
        }
        let domain_cores = all_cores as f64 / f64::from(node.sockets * node.domains_per_socket);
        let [found, truth] = [estimate.fills_at_cores, truth].map(|cores| cores.map_or(domain_cores, |it| it as f64));
        assert!((found / truth - 1.0).abs() <= 0.25, "{name}: {found} against {truth}");
    }

    // All cores together ask for a third of what the memory gives.
    let demand =
        node.domain_gbs * f64::from(node.sockets * node.domains_per_socket) / 3.0 / node.core_gbs / all_cores as f64;
    let light = Application { cores: all_cores, demand, error: 1.0 };
    assert_eq!(judged(light).verdict, Verdict::NotSaturated, "{name}");
    let inflated = judged(Application { error: 3.0, ..light });
    assert!(
        inflated.verdict == Verdict::Inconclusive && inflated.bound != Bound::Bandwidth,
        "{name}: {:?}",
        inflated.evidence
    );
    let missed = judged(Application { cores: all_cores, demand: 1.0, error: 0.2 });
    assert!(
        missed.verdict != Verdict::Saturated
            && (missed.verdict == Verdict::Inconclusive || STENCIL.fills_at(node) > Some(all_cores / 4)),
        "{name}"
    );
}

#[test]
fn a_stencil_is_convicted_on_all_cores_and_predicted_from_two() {
    use models::*;
    [monolithic(), clustered(), chiplets(), chiplets_in_domains(), streaming_stores(), too_few_cores()]
        .iter()
        .for_each(check_applications);
}

#[test]
#[ignore = "needs the folder that MEMSAT_DATA names"]
fn the_same_on_models_of_real_servers() {
    models_in_data().iter().for_each(check_applications);
}

#[test]
fn a_first_reference_finds_the_plateau_in_noise() {
    for node in [models::monolithic(), models::clustered(), models::chiplets()] {
        let full = |seed| {
            let node = ModelNode { noise: 0.05, seed, ..node.clone() };
            let reference = models::measure(&node, &Options::for_check(false));
            Application { cores: node.cores() as usize, ..STENCIL }.run(&node, &reference).check.unwrap().verdict
        };
        let verdicts = Vec::from_iter((0..10).map(full));
        let saturated = verdicts.iter().filter(|&&it| it == Verdict::Saturated).count();
        assert!(saturated >= 9 && !verdicts.contains(&Verdict::NotSaturated), "{}: {verdicts:?}", node.name);
    }
}

#[test]
fn the_report_leads_with_the_bound_and_the_prediction() {
    let node = models::monolithic();
    let reference = models::measure(&node, &Options::for_check(false));
    let report = text(&STENCIL.run(&node, &reference));
    let wanted = [
        "Memory-bound: heat loads 20 GB/s (19 to 21, estimated) on 2 cores, 75% of what they can.",
        "It would stop gaining at about 13 (12 to 13) of the 32 cores of socket 0.",
        "relax 100% 200 10 bandwidth heat",
        "Run relax on 26 cores in place of 2",
    ];
    assert!(wanted.iter().all(|words| report.contains(words)), "{report}");
}

#[test]
fn the_roofs_are_those_of_the_cores_in_use() {
    let node = models::monolithic();
    let reference = models::measure(&node, &Options { profile: true, ..Options::for_check(false) });
    let of_node = reference.roofs.clone().unwrap();
    let [one, all] = &of_node.measured[..] else { panic!("one core and all are measured") };
    assert!(one.cores == 1 && all.cores == 64 && of_node.in_use.peak_gflops == all.peak_gflops);
    assert!(
        all.peak_gflops < 0.9 * 64.0 * one.peak_gflops
            && all.cache_gbs.len() == 3
            && all.cache_gbs[1] > 2.0 * all.cache_gbs[2],
        "{all:?}"
    );

    let roofs = |cores| Application { cores, ..STENCIL }.run(&node, &reference).roofs.unwrap();
    let [two, socket] = [2, 32].map(roofs);
    assert!(two.in_use.cores == 2 && two.in_use.peak_gflops == 2.0 * one.peak_gflops);
    let is_near = |found: Option<f64>, wanted: f64| (found.unwrap() / wanted - 1.0).abs() < 0.15;
    assert!(
        is_near(two.memory_gbs, 2.0 * node.core_gbs) && is_near(socket.memory_gbs, node.domain_gbs),
        "{two:?} {socket:?}"
    );
    assert!(is_near(of_node.memory_gbs, 2.0 * node.domain_gbs), "{of_node:?}");
}
