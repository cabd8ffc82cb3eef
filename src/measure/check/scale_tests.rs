//! The experiment of `--scale` on modelled codes, where there are enough cores for a plateau.

use super::growth::Moment;
use super::scale::{self, Repeatable, Rerun};
use crate::analysis::derive;
use crate::measure::bench::Totals;
use crate::measure::model::{ModelBench, ModelNode};
use crate::plan::reruns::RerunPlan;
use crate::plan::{BufferPlan, Options};
use crate::record::{Check, CpuSet, Verdict};
use crate::testing::models::{Unwatched, chiplets, measure, monolithic};
use anyhow::Result;
use memsat_stream::Pressure;

/// A code by what its seconds on one core are spent on.
#[derive(Clone, Copy)]
struct Program {
    streaming: f64,
    computing: f64,
    /// How many threads can work at once, behind a lock or in a serial part.
    most_threads: Option<usize>,
    /// Whether the others keep their cores busy meanwhile.
    spins: bool,
    /// Seconds of arithmetic on one core: amid the work, and before it.
    serial: f64,
    startup: f64,
    /// The core counts that it takes, if not all.
    accepts: Option<fn(usize) -> bool>,
}

struct Modelled {
    code: Program,
    node: ModelNode,
    bench: ModelBench,
}

impl Modelled {
    fn working<'a>(&self, cpus: &'a [u32]) -> &'a [u32] {
        &cpus[..self.code.most_threads.unwrap_or(usize::MAX).min(cpus.len())]
    }

    /// One copy on `own`, while `others` stream too.
    fn rerun(&self, own: &[u32], others: &[u32]) -> Rerun {
        if self.code.accepts.is_some_and(|accepts| !accepts(own.len())) {
            return Rerun { status: 1, ..Rerun::default() };
        }
        let working = self.working(own);
        let seats = self.bench.seats_of(&[working, others].concat());
        let gbs = self.node.carried(&seats, &self.node.demands(&seats), true)[0];
        let seconds = (self.code.streaming * self.node.core_gbs / gbs + self.code.computing) / working.len() as f64;
        let alone = self.code.serial + self.code.startup;
        let busy = |working: usize| if self.code.spins { own.len() } else { working } as f64;
        Rerun {
            seconds: seconds + alone,
            cpu_seconds: seconds * busy(working.len()) + alone * busy(1),
            started_up: Moment {
                seconds: self.code.startup,
                cpu_seconds: self.code.startup * busy(1),
                resident_bytes: 0,
            },
            ..Rerun::default()
        }
    }
}

impl Repeatable for Modelled {
    fn totals(&self) -> Totals {
        crate::measure::Bench::totals(&self.bench)
    }

    fn run(&mut self, copies: &[&[u32]]) -> Result<Rerun> {
        Ok(self.rerun(copies[0], &copies[1..].concat()))
    }

    fn make_room(&mut self, _: &BufferPlan, _: usize, _: u64) -> Result<()> {
        Ok(())
    }

    fn run_beside(&mut self, cpus: &[u32], neighbours: &[u32], pressure: Pressure) -> Result<Rerun> {
        Ok(self.rerun(cpus, if matches!(pressure, Pressure::Compute) { &[] } else { neighbours }))
    }
}

const STENCIL: Program = Program {
    streaming: 8.0,
    computing: 0.0,
    most_threads: None,
    spins: false,
    serial: 0.0,
    startup: 0.0,
    accepts: None,
};
const ARITHMETIC: Program = Program { streaming: 0.0, computing: 32.0, ..STENCIL };

fn checked(node: &ModelNode, code: Program, counts: Option<CpuSet>) -> Check {
    let mut record = measure(node, &Options::for_check(false));
    let plan = RerunPlan::new(&record.machine, node.room(), None, counts.as_ref()).unwrap();
    let mut application = Modelled { code, node: node.clone(), bench: ModelBench::new(node) };
    let scale = Some(scale::run(&plan, &mut application, &mut Unwatched));
    record.check =
        Some(Check { seconds: 0.5, exit_status: Some(0), resident_bytes: Some(1 << 34), scale, ..Check::default() });
    derive(&mut record);
    record.check.unwrap()
}

fn verdict(node: &ModelNode, code: Program) -> Verdict {
    checked(node, code, None).verdict
}

#[test]
fn a_stencil_is_convicted_and_no_impostor_is() {
    for node in [monolithic(), chiplets()] {
        assert_eq!(verdict(&node, STENCIL), Verdict::Saturated, "{}", node.name);
        assert_eq!(verdict(&node, ARITHMETIC), Verdict::NotSaturated);
        for (most_threads, spins) in [(1, false), (1, true), (4, false), (4, true)] {
            let locked = |code| verdict(&node, Program { most_threads: Some(most_threads), spins, ..code });
            assert_eq!(locked(ARITHMETIC), Verdict::NotSaturated);
            assert_ne!(locked(STENCIL), Verdict::Saturated, "{most_threads} threads on {}", node.name);
        }
        // These level off about where the reference does.
        for spins in [false, true] {
            assert_eq!(verdict(&node, Program { most_threads: Some(16), spins, ..ARITHMETIC }), Verdict::NotSaturated);
            for serial in [1.0, 4.0, 16.0] {
                assert_eq!(verdict(&node, Program { serial, spins, ..ARITHMETIC }), Verdict::NotSaturated);
                let with_some_traffic = Program { serial, spins, streaming: 0.3, ..ARITHMETIC };
                assert_ne!(verdict(&node, with_some_traffic), Verdict::Saturated, "{serial} s on {}", node.name);
            }
        }
    }
}

#[test]
fn a_serial_start_up_hides_no_stencil_and_is_not_taken_for_spinning() {
    let after = |startup, code| checked(&monolithic(), Program { startup, spins: true, ..code }, None);
    assert_eq!(after(10.0, STENCIL).verdict, Verdict::Saturated);
    let computing = after(10.0, ARITHMETIC);
    assert!(computing.verdict == Verdict::NotSaturated && !computing.evidence[0].to_string().contains("spinning"));
    let mostly = after(200.0, STENCIL);
    assert!(mostly.verdict == Verdict::Inconclusive && mostly.evidence[0].to_string().contains("96% of a run"));
}

#[test]
fn counts_that_a_program_refuses_are_left_out() {
    let even = |code, counts: Option<&str>| {
        let code = Program { accepts: Some(|cores| cores % 2 == 0), ..code };
        checked(&monolithic(), code, counts.map(|counts| counts.parse().unwrap()))
    };
    let chosen = even(STENCIL, Some("1-4,8,12,16,20,24,28,32"));
    let scaling = chosen.scale.unwrap();
    assert_eq!((chosen.verdict, scaling.base_cores(), scaling.refused_cores), (Verdict::Saturated, 2, vec![1, 3]));
    assert_eq!(even(ARITHMETIC, None).verdict, Verdict::NotSaturated);
    let only_few = Program { accepts: Some(|cores| cores <= 3), ..STENCIL };
    assert_eq!(verdict(&monolithic(), only_few), Verdict::Inconclusive);
}

#[test]
fn the_forecast_is_near_the_time_that_the_reruns_take_and_knows_the_room() {
    let (node, watched_seconds) = (monolithic(), 0.5);
    let plan = RerunPlan::new(&node.blank_record().machine, node.room(), None, None).unwrap();
    let sample = crate::record::Sample { seconds: watched_seconds, own_cores: vec![32.0; 2], ..Default::default() };
    let watched = |gib: u64| Check {
        seconds: watched_seconds,
        samples: vec![sample.clone()],
        resident_bytes: Some(gib << 30),
        ..Check::default()
    };
    let scaling = checked(&node, Program { serial: 1.0, ..ARITHMETIC }, None).scale.unwrap();
    let beside = [scaling.beside_compute, scaling.beside_memory, scaling.beside_copies].concat();
    let taken: f64 = scaling.points.iter().flat_map(|point| &point.seconds).chain(&beside).sum();
    let forecast = |gib| plan.forecast(&watched(gib), node.room());
    assert!((forecast(1).seconds / taken - 1.0).abs() < 0.1, "{:?} against {taken}", forecast(1));
    assert_eq!([1, 8].map(|gib| forecast(gib).shortage.is_some()), [false, true]);
}
