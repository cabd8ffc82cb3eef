//! What a PETSc log says about bandwidth, imbalance, the network and the GPU.

mod gpu;
mod traffic;

use super::ceiling;
use super::references::{counts_are_checked, deciding_knee};
use crate::record::logs::{Fill, Imbalance, Log, LogFinding, NetworkBar, PetscEvent, RateStanding};
use crate::record::{Ceiling, Domain, Record};
use crate::thresholds::{
    ABOVE_CEILING, BARRIER_STEP_SECONDS, CACHE_PER_THREAD, SATURATED, SEND_SECONDS, UNEQUAL_RANKS,
};
use gpu::runs_on_gpu;

/// Events that wait for other ranks although the log shows no message of theirs.
const WAITING: [&str; 8] = ["Dot", "Norm", "End", "AssemblyBegin", "BuildTwoSided", "Reduce", "Barrier", "Scatter"];

/// What the log itself does not say.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    pub reference: Option<&'a Record>,
    pub nodes: Option<u64>,
    pub gpus: Option<u64>,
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
        let node = self.reference?.fit_reference(Domain::Node)?;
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

/// What the events' rates are set against.
struct Bars {
    cache_per_rank: f64,
    ceiling: Option<Ceiling>,
    gpus_gbs: Option<f64>,
}

/// The event with its computed fields. One that ran on the GPUs has their own rate set against their reference.
fn converted(event: &PetscEvent, stage: &[PetscEvent], log: &Log, bars: &Bars) -> PetscEvent {
    let gbs_at = |mflops: f64| traffic::bytes_per_flop(event, log).map(|bytes| bytes.map(|it| mflops * it / 1e3));
    let rates = event.mflops.and_then(gbs_at);
    let gpu_rates = event.gpu_mflops.filter(|&mflops| mflops > 0.0 && runs_on_gpu(event)).and_then(gbs_at);
    let touched = traffic::touched_between_calls(event, stage, log)
        .filter(|_| !runs_on_gpu(event) && traffic::scalar_bytes(log).is_some());
    let fits_in_cache = touched.map(|bytes| bytes < 2.0 * bars.cache_per_rank);
    let ceiling_gbs = bars.ceiling.filter(|_| fits_in_cache == Some(false)).map(|ceiling| ceiling.high);
    PetscEvent {
        imbalance: imbalance(event),
        gbs: rates.map(|[low, _]| low),
        gbs_high: rates.map(|[_, high]| high),
        gpu_gbs: gpu_rates.map(|[low, _]| low),
        gpu_gbs_high: gpu_rates.map(|[_, high]| high),
        vector_bytes: traffic::vector_bytes(event, log),
        fits_in_cache,
        reference_share: gpu_rates.zip(bars.gpus_gbs).or(rates.zip(ceiling_gbs)).map(|([low, _], bar)| low / bar),
        ..event.clone()
    }
}

/// Fills in the events' computed fields and the log's findings.
pub fn explain(log: &mut Log, context: Context) {
    let bars = Bars {
        cache_per_rank: context.cache_per_rank(log.ranks),
        ceiling: context.ceiling(log.ranks),
        gpus_gbs: context.gpus_gbs(log.ranks),
    };
    let stages = log.events.chunk_by(|a, b| a.stage == b.stage);
    log.events = stages.flat_map(|stage| stage.iter().map(|event| converted(event, stage, log, &bars))).collect();
    let mut findings: Vec<LogFinding> = bandwidth(log, context).into_iter().collect();
    if traffic::scalar_bytes(log).is_none() {
        findings.push(LogFinding::ComplexScalars);
    }
    findings.extend(gpu::findings(log, context));
    findings.extend(imbalances(log));
    findings.extend(network(log));
    findings.into_iter().for_each(|finding| log.note(finding));
}

fn bandwidth(log: &Log, context: Context) -> Option<LogFinding> {
    let converted = log.events.iter().filter(|event| event.gbs.is_some() && event.vector_bytes.is_some());
    let rank = |event: &&PetscEvent| {
        (event.name == "VecAXPY", event.gbs == event.gbs_high && event.reductions == 0.0, event.flop as u64)
    };
    // The GPU's own rate says more, where the log has it.
    let event = converted.max_by_key(rank).filter(|event| event.gpu_gbs.is_none())?;
    let gbs = event.gbs?;
    let standing = if runs_on_gpu(event) {
        RateStanding::OnGpu
    } else if event.fits_in_cache == Some(true) {
        RateStanding::InCache
    } else {
        against_reference(gbs, traffic::footprint(event, log)? < context.cache_per_rank(log.ranks), log, context)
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

    pub fn explained(rows: &str, ranks: u64, context: Context) -> Log {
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
        let finding = |nodes| {
            explained(row, 32, Context { reference: Some(&reference), nodes, gpus: None })
                .findings
                .remove(0)
                .to_string()
        };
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
            [
                "While the GPUs work on VecAXPY, they move 108 GB/s",
                "which is slow",
                "VecAXPY (22%)",
                "launch latency rules for VecAXPY (10.0 µs)"
            ]
            .iter()
            .all(|it| findings.contains(it)),
            "{findings}"
        );
    }
}
