//! What a PETSc log says about bandwidth, imbalance, the network and the GPU.

use super::ceiling;
use super::references::{counts_are_checked, deciding_knee};
use crate::record::logs::{EventValue, Fill, Imbalance, Log, LogFinding, NetworkBar, PetscEvent, RateStanding};
use crate::record::{Ceiling, Domain, Record};
use crate::stats::most;
use crate::thresholds::{
    ABOVE_CEILING, BARRIER_STEP_SECONDS, CACHE_PER_THREAD, GPU_WAITING, LAUNCH_SECONDS, SATURATED, SEND_SECONDS,
    UNEQUAL_RANKS,
};
use std::ops::RangeInclusive;

/// What an event moves, for real doubles.
struct EventTraffic {
    name: &'static str,
    /// Where that is fixed.
    flop_per_element: Option<f64>,
    bytes_per_flop: RangeInclusive<f64>,
}

const fn moves(name: &'static str, flop_per_element: Option<f64>, bytes_per_flop: RangeInclusive<f64>) -> EventTraffic {
    EventTraffic { name, flop_per_element, bytes_per_flop }
}

const TRAFFIC: [EventTraffic; 11] = [
    moves("VecAXPY", Some(2.0), 12.0..=12.0),
    moves("VecAYPX", Some(2.0), 12.0..=24.0),
    moves("VecWAXPY", Some(2.0), 12.0..=32.0),
    moves("VecMAXPY", None, 6.0..=12.0),
    moves("VecScale", Some(1.0), 16.0..=16.0),
    moves("VecPointwiseMult", Some(1.0), 24.0..=32.0),
    moves("VecDot", Some(2.0), 8.0..=8.0),
    moves("VecTDot", Some(2.0), 8.0..=8.0),
    moves("VecMDot", None, 4.0..=8.0),
    moves("VecNorm", Some(2.0), 4.0..=4.0),
    moves("MatMult", None, 6.0..=9.0),
];
/// PETSc has a few hundred.
const STAGE_EVENTS: usize = 1000;
/// The least that a matrix takes: its values alone, as in block formats.
const MATRIX_BYTES_PER_FLOP: f64 = 4.0;
const MATRIX_SWEEPS: [&str; 5] = ["MatMult", "MatMultAdd", "MatMultTranspose", "MatSolve", "MatSOR"];
/// Events that wait for other ranks although the log shows no message of theirs.
const WAITING: [&str; 8] = ["Dot", "Norm", "End", "AssemblyBegin", "BuildTwoSided", "Reduce", "Barrier", "Scatter"];

/// What the log itself does not say.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    pub reference: Option<&'a Record>,
    pub nodes: Option<u64>,
}

impl Context<'_> {
    /// The node count, if it was given or the ranks fit on one node.
    fn nodes(&self, ranks: Option<u64>) -> Option<f64> {
        let fits =
            self.reference.zip(ranks).is_some_and(|(it, ranks)| ranks <= it.machine.topology.online.len() as u64);
        self.nodes.or((fits || ranks == Some(1)).then_some(1)).map(|nodes| nodes as f64)
    }

    /// For the mix of VecAXPY, over all nodes.
    fn ceiling(&self, ranks: Option<u64>) -> Option<Ceiling> {
        let node = self.reference?.reference(Domain::Node).filter(|node| node.flaws.is_empty())?;
        let one = match node.best("axpy") {
            Some(axpy) => Ceiling::exactly(axpy.model_gbs),
            None => ceiling::for_mix(node, &[], false, Some(2.0 / 3.0))?,
        };
        let nodes = self.nodes(ranks)?;
        Some(Ceiling { low: one.low * nodes, high: one.high * nodes })
    }

    fn cache_per_rank(&self, ranks: Option<u64>) -> f64 {
        let share = |record: &Record| {
            let topology = &record.machine.topology;
            Some(topology.cache_reach(&topology.online) as f64 * self.nodes(ranks)? / ranks? as f64)
        };
        self.reference.and_then(share).filter(|&bytes| bytes > 0.0).unwrap_or(CACHE_PER_THREAD as f64)
    }
}

fn runs_on_gpu(event: &PetscEvent) -> bool {
    event.gpu_flop_percent.is_some_and(|percent| percent > 0.0)
}

fn imbalance(event: &PetscEvent) -> Option<Imbalance> {
    // An event that takes under a percent of the run, or microseconds, can have any ratio.
    let matters = event.percent_of_time.is_none_or(|percent| percent >= 1.0) && event.seconds? >= 1e-3;
    let (time, flop) =
        (event.time_ratio.filter(|&ratio| matters && ratio >= UNEQUAL_RANKS)?, event.flop_ratio.unwrap_or(0.0));
    let waits = event.messages > 0.0 || event.reductions > 0.0 || WAITING.iter().any(|part| event.name.contains(part));
    match (waits, time >= UNEQUAL_RANKS * flop) {
        (true, true) => Some(Imbalance::Waiting),
        (false, true) => (flop >= 1.0).then_some(Imbalance::WithoutCommunication),
        (_, false) => (flop >= UNEQUAL_RANKS).then_some(Imbalance::Partition),
    }
}

/// The bytes that one rank passes over in a call, for doubles.
fn footprint(event: &PetscEvent) -> Option<f64> {
    let bytes_per_flop = match TRAFFIC.iter().find(|it| it.name == event.name) {
        // A vector that is written was read too: VecAXPY moves three vectors' bytes, and holds two.
        Some(traffic) if event.name.starts_with("Vec") => traffic.bytes_per_flop.start().min(8.0),
        Some(traffic) => *traffic.bytes_per_flop.start(),
        None => MATRIX_SWEEPS.contains(&event.name.as_str()).then_some(MATRIX_BYTES_PER_FLOP)?,
    };
    (event.count > 0).then(|| bytes_per_flop * event.flop / event.count as f64)
}

/// What a rank touches between two calls: the largest matrix and the largest set of vectors in the event's stage.
fn touched_between_calls(event: &PetscEvent, stage: &[PetscEvent]) -> Option<f64> {
    // A solver has a few vector operations for each product; an event that is called less often seldom comes between.
    let between =
        |other: &PetscEvent| Some(footprint(other)? * (4.0 * other.count as f64 / event.count as f64).min(1.0));
    let is_matrix = |it: &PetscEvent| it.name.starts_with("Mat");
    let largest = |of_matrices: bool| {
        most(stage.iter().take(STAGE_EVENTS).filter(|it| is_matrix(it) == of_matrices).filter_map(between))
    };
    footprint(event)?;
    Some(largest(true).unwrap_or(0.0) + largest(false).unwrap_or(0.0))
}

/// Fills in the events' computed fields and the log's findings.
pub fn explain(log: &mut Log, context: Context) {
    // Complex numbers log other flop counts, so only real ones are converted.
    let scalar = Some(log.scalar_bytes.unwrap_or(8) as f64).filter(|&bytes| bytes <= 8.0 && !log.has_complex_scalars);
    let ceiling = context.ceiling(log.ranks);
    let cache = context.cache_per_rank(log.ranks);
    let stages = log.events.chunk_by(|a, b| a.stage == b.stage);
    let touched: Vec<Option<f64>> =
        stages.flat_map(|stage| stage.iter().map(|event| touched_between_calls(event, stage))).collect();
    for (event, touched) in log.events.iter_mut().zip(touched) {
        event.imbalance = imbalance(event);
        let (Some(traffic), Some(scalar)) = (TRAFFIC.iter().find(|it| it.name == event.name), scalar) else { continue };
        if event.flop <= 0.0 || event.count == 0 {
            continue;
        }
        let least = if log.has_blocks && event.name == "MatMult" {
            MATRIX_BYTES_PER_FLOP
        } else {
            *traffic.bytes_per_flop.start()
        };
        let [least, most] = [least, *traffic.bytes_per_flop.end()].map(|it| it * scalar / 8.0);
        event.gbs = event.mflops.map(|mflops| mflops * least / 1e3);
        event.gbs_high = event.mflops.map(|mflops| mflops * most / 1e3);
        let flop_per_call = event.flop / event.count as f64;
        event.vector_bytes = traffic.flop_per_element.map(|flop| scalar * flop_per_call / flop);
        let fits_in_cache = touched.is_some_and(|bytes| bytes * scalar / 8.0 < 2.0 * cache);
        event.fits_in_cache = Some(fits_in_cache);
        if !fits_in_cache && !runs_on_gpu(event) {
            event.reference_share = event.gbs.zip(ceiling).map(|(gbs, ceiling)| gbs / ceiling.high);
        }
    }
    let mut findings: Vec<LogFinding> = bandwidth(log, context).into_iter().collect();
    if scalar.is_none() {
        findings.push(LogFinding::ComplexScalars);
    }
    findings.extend(imbalances(log));
    findings.extend(network(log));
    findings.extend(gpu(log));
    findings.into_iter().for_each(|finding| log.note(finding));
}

fn bandwidth(log: &Log, context: Context) -> Option<LogFinding> {
    let converted = log.events.iter().filter(|event| event.gbs.is_some() && event.vector_bytes.is_some());
    let rank = |event: &&PetscEvent| {
        (event.name == "VecAXPY", event.gbs == event.gbs_high && event.reductions == 0.0, event.flop as u64)
    };
    let event = converted.max_by_key(rank)?;
    let gbs = event.gbs?;
    let standing = if runs_on_gpu(event) {
        RateStanding::OnGpu
    } else if event.fits_in_cache == Some(true) {
        RateStanding::InCache
    } else {
        against_reference(gbs, footprint(event)? < context.cache_per_rank(log.ranks), log, context)
    };
    Some(LogFinding::EventRate { event: event.name.clone(), gbs, vector_bytes: event.vector_bytes?, standing })
}

fn against_reference(gbs: f64, has_small_vectors: bool, log: &Log, context: Context) -> RateStanding {
    let Some(record) = context.reference else { return RateStanding::NoReference };
    let Some(node) = record.reference(Domain::Node) else { return RateStanding::NoReference };
    if let Some(&flaw) = node.flaws.first() {
        return RateStanding::Unfit(flaw);
    }
    let Some(ceiling) = context.ceiling(log.ranks) else { return RateStanding::NodesUnknown };
    let is_limit = deciding_knee(node, counts_are_checked(record, &node.allowed)).saturates();
    let fill = match gbs / ceiling.high {
        share if share > ABOVE_CEILING => Fill::Impossible,
        _ if has_small_vectors && gbs >= SATURATED * ceiling.low => Fill::PartlyCached,
        share if share >= SATURATED && is_limit => Fill::Saturated,
        share if share >= SATURATED => Fill::AtOwnLimit,
        _ if gbs >= SATURATED * ceiling.low => Fill::Perhaps,
        _ => Fill::Below,
    };
    RateStanding::Against { reference_gbs: ceiling.high, fill }
}

fn imbalances(log: &Log) -> Vec<LogFinding> {
    let mut found = Vec::new();
    for kind in [Imbalance::WithoutCommunication, Imbalance::Partition, Imbalance::Waiting] {
        let mut events: Vec<PetscEvent> = log.events.iter().filter(|it| it.imbalance == Some(kind)).cloned().collect();
        events.sort_by(|a, b| b.seconds.unwrap_or(0.0).total_cmp(&a.seconds.unwrap_or(0.0)));
        if !events.is_empty() {
            found.push(LogFinding::Imbalanced(kind, events));
        }
    }
    found
}

fn network(log: &Log) -> Vec<LogFinding> {
    let against = |seconds: f64, bar: f64| NetworkBar { seconds: bar, missed: seconds > bar };
    let mut found = Vec::new();
    if let Some(seconds) = log.barrier_s {
        let bar = log.ranks.map(|ranks| against(seconds, BARRIER_STEP_SECONDS * (ranks as f64).log2().max(1.0)));
        found.push(LogFinding::Barrier { seconds, ranks: log.ranks, bar });
    }
    if let Some(seconds) = log.zero_size_send_s {
        found.push(LogFinding::EmptySend { seconds, bar: against(seconds, SEND_SECONDS) });
    }
    found
}

fn gpu(log: &Log) -> Vec<LogFinding> {
    let on_gpu = || log.events.iter().filter(|event| runs_on_gpu(event));
    let below = |bar: f64, value: fn(&PetscEvent) -> Option<f64>| -> Vec<EventValue> {
        let valued = on_gpu().filter_map(|event| Some(EventValue { event: event.name.clone(), value: value(event)? }));
        valued.filter(|it| it.value < bar).collect()
    };
    let waiting = below(GPU_WAITING, |event| Some(event.mflops? / event.gpu_mflops.filter(|&rate| rate > 0.0)?));
    let short = below(LAUNCH_SECONDS, |event| Some(event.seconds? / event.count as f64));
    let mut found = Vec::new();
    if !waiting.is_empty() {
        found.push(LogFinding::GpuWaits(waiting));
    }
    if !short.is_empty() {
        found.push(LogFinding::GpuLaunchBound(short));
    }
    if on_gpu().any(|event| event.seconds.is_none()) {
        found.push(LogFinding::GpuUntimed);
    }
    found
}

/// An event that two logs share.
#[derive(serde::Serialize)]
pub struct Change {
    pub name: String,
    pub stage: Option<String>,
    pub seconds: [f64; 2],
    pub mflops: [Option<f64>; 2],
}

/// The largest change of time first.
pub fn compare(first: &Log, second: &Log) -> Vec<Change> {
    let later: std::collections::HashMap<_, _> =
        second.events.iter().map(|event| ((&event.stage, &event.name), event)).collect();
    let change = |a: &PetscEvent| {
        let b = later.get(&(&a.stage, &a.name))?;
        Some(Change {
            name: a.name.clone(),
            stage: a.stage.clone(),
            seconds: [a.seconds?, b.seconds?],
            mflops: [a.mflops, b.mflops],
        })
    };
    let mut changes: Vec<Change> = first.events.iter().filter_map(change).collect();
    changes.sort_by(|a, b| (b.seconds[1] - b.seconds[0]).abs().total_cmp(&(a.seconds[1] - a.seconds[0]).abs()));
    changes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Node, reference_record};

    fn explained(rows: &str, ranks: u64, context: Context) -> Log {
        let mut log = Log { ranks: Some(ranks), ..crate::import::log(rows.into(), "log".as_ref()).unwrap() };
        explain(&mut log, context);
        log
    }

    #[test]
    fn small_vectors_give_no_verdict_and_unequal_speed_points_to_the_cores() {
        let rows = "VecAXPY 1021815 1.0 2.2148e+01 2.1 1.89e+10 1.1 0.0e+00 0.0e+00 0.0e+00 2 4 0 0 0 2 4 0 0 0 207057
            MatSOR 818390 1.0 1.9608e+02 1.5 2.00e+11 1.1 0.0e+00 0.0e+00 0.0e+00 22 40 0 0 0 22 40 0 0 0 247472
            VecNorm 1000 1.0 9.0000e+00 6.0 1.00e+09 1.1 0.0e+00 0.0e+00 1.0e+03 3 1 0 0 9 3 1 0 0 9 100
            MatSolve 1000 1.0 9.0000e+00 1.9 1.00e+09 1.8 0.0e+00 0.0e+00 0.0e+00 3 1 0 0 0 3 1 0 0 0 100";
        let log = explained(rows, 256, Context::default());
        let kinds: Vec<_> = log.events.iter().filter_map(|event| event.imbalance).collect();
        assert_eq!(
            kinds,
            [
                Imbalance::WithoutCommunication,
                Imbalance::WithoutCommunication,
                Imbalance::Waiting,
                Imbalance::Partition
            ]
        );
        assert!(
            ["2,485 GB/s", "74.0 kB per rank, and all that"]
                .iter()
                .all(|words| log.findings[0].to_string().contains(words)),
            "{:?}",
            log.findings
        );
        assert!(log.findings[1].to_string().contains("memsat cores"));
    }

    #[test]
    fn large_vectors_are_set_against_the_reference_times_the_nodes() {
        let reference = reference_record(&Node::default(), "0-7", false);
        let row = "VecAXPY 100 1.0 1.0e+00 1.0 2.00e+09 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 9500";
        let finding =
            |nodes| explained(row, 32, Context { reference: Some(&reference), nodes }).findings.remove(0).to_string();
        assert!(finding(Some(4)).contains("95% of the reference (120 GB/s), so memory is saturated"));
        assert!(finding(Some(8)).contains("does not saturate") && finding(None).contains("give --nodes"));
    }

    #[test]
    fn a_matrix_between_the_calls_takes_the_vectors_out_of_cache() {
        let row = |name: &str, calls: u32, flop: &str| {
            format!("{name} {calls} 1.0 1.0e+00 1.0 {flop} 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 1000\n")
        };
        // Two vectors of 6 MB, and a matrix of 240 MB.
        let axpy = row("VecAXPY", 200, "3.00e+08");
        let fits = |rows: String| explained(&rows, 1, Context::default()).events[0].fits_in_cache;
        assert_eq!(fits(axpy.clone()), Some(true));
        assert_eq!(fits(axpy.clone() + &row("MatMult", 100, "4.00e+09")), Some(false));
        let often = row("VecAXPY", 2000, "3.00e+09");
        assert_eq!(fits(often + &row("MatMult", 1, "4.00e+07")), Some(true), "one product in 2,000 calls");
        assert_eq!(fits(axpy + "--- Event Stage 1: Other\n" + &row("MatMult", 100, "4.00e+09")), Some(true));
    }

    #[test]
    fn block_formats_move_less_and_complex_floats_are_not_doubles() {
        let row = "MatMult 100 1.0 1.0e+00 1.0 4.00e+09 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 1000\n";
        let gbs = |more: &str| explained(&format!("{row}{more}"), 1, Context::default()).events[0].gbs;
        assert_eq!([gbs(""), gbs("-mat_type baij")], [Some(6.0), Some(4.0)]);
        let single = "Compiled with single precision PetscScalar and PetscReal\nsizeof(PetscScalar)";
        assert_eq!([gbs(&format!("{single} 4")), gbs(&format!("{single} 8"))], [Some(3.0), None]);
    }

    #[test]
    fn gpu_calls_and_a_slow_barrier_are_named() {
        let rows = "VecAXPY 1000 1.0 1.0e-02 1.0 2.00e+07 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 2000 9000 0 0.00e+00 0 0.00e+00 100
            Average time for MPI_Barrier(): 0.002";
        let findings: String =
            explained(rows, 16, Context::default()).findings.iter().map(ToString::to_string).collect();
        assert!(
            ["on the GPU", "which is slow", "VecAXPY (22%)", "launch latency rules for VecAXPY (10.0 µs)"]
                .iter()
                .all(|it| findings.contains(it)),
            "{findings}"
        );
    }
}
