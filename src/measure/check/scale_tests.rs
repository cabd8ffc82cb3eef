//! The experiment of `--scale` on modelled codes, where there are enough cores for a plateau.

use super::scale::{self, Repeatable, Rerun};
use crate::analysis::derive;
use crate::measure::bench::Totals;
use crate::measure::model::{ModelBench, ModelNode};
use crate::plan::reruns::RerunPlan;
use crate::plan::{BufferPlan, Options};
use crate::record::{Check, Verdict};
use crate::testing::models::{Unwatched, chiplets, measure, monolithic};
use anyhow::Result;
use memsat_stream::Pressure;

/// A code by what its one second on one core is spent on.
#[derive(Clone, Copy, Default)]
struct Program {
    streaming: f64,
    computing: f64,
    /// How many threads can work at once, behind a lock or in a serial part.
    most_threads: Option<usize>,
    /// Whether the others keep their cores busy meanwhile.
    spins: bool,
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
        let working = self.working(own);
        let seats = self.bench.seats_of(&[working, others].concat());
        let gbs = self.node.carried(&seats, &self.node.demands(&seats), true)[0];
        let seconds = (self.code.streaming * self.node.core_gbs / gbs + self.code.computing) / working.len() as f64;
        Rerun { seconds, cpu_seconds: seconds * if self.code.spins { own.len() } else { working.len() } as f64 }
    }
}

impl Repeatable for Modelled {
    fn totals(&self) -> Totals {
        crate::measure::Bench::totals(&self.bench)
    }

    fn run(&mut self, copies: &[&[u32]]) -> Result<Rerun> {
        Ok(self.rerun(copies[0], &copies[1..].concat()))
    }

    fn make_room(&mut self, _: &BufferPlan, _: usize) -> Result<()> {
        Ok(())
    }

    fn run_beside(&mut self, cpu: u32, neighbours: &[u32], pressure: Pressure) -> Result<Rerun> {
        Ok(self.rerun(&[cpu], if matches!(pressure, Pressure::Compute) { &[] } else { neighbours }))
    }
}

fn verdict(node: &ModelNode, code: Program) -> Verdict {
    let mut record = measure(node, &Options::for_check());
    let plan = RerunPlan::new(&record.machine, node.room(), None).unwrap();
    let mut application = Modelled { code, node: node.clone(), bench: ModelBench::new(node) };
    let scale = Some(scale::run(&plan, &mut application, &mut Unwatched));
    record.check =
        Some(Check { seconds: 1.0, exit_status: Some(0), resident_bytes: Some(1 << 34), scale, ..Check::default() });
    derive(&mut record);
    record.check.unwrap().verdict
}

#[test]
fn a_stencil_is_convicted_and_no_impostor_is() {
    let stencil = Program { streaming: 1.0, ..Program::default() };
    let arithmetic = Program { computing: 1.0, ..Program::default() };
    for node in [monolithic(), chiplets()] {
        assert_eq!(verdict(&node, stencil), Verdict::Saturated, "{}", node.name);
        assert_eq!(verdict(&node, arithmetic), Verdict::NotSaturated);
        for (most_threads, spins) in [(1, false), (1, true), (4, false), (4, true)] {
            let held_back = |code| verdict(&node, Program { most_threads: Some(most_threads), spins, ..code });
            assert_eq!(held_back(arithmetic), Verdict::NotSaturated);
            assert_ne!(held_back(stencil), Verdict::Saturated, "{most_threads} threads on {}", node.name);
        }
    }
}
