//! Carries out the brief test of a saved reference.

use super::bench::Bench;
use super::rounds::{unvisited, visit};
use super::run::{Interrupted, place};
use super::session::{Observer, Session};
use crate::analysis::staleness;
use crate::plan::RetestPlan;
use crate::record::Machine;
use anyhow::{Result, ensure};

/// The node's rate now, over the reference's. `None` if other work spoilt the test.
pub fn retest(
    plan: &RetestPlan,
    machine: &Machine,
    bench: &mut dyn Bench,
    observer: &mut dyn Observer,
) -> Result<Option<f64>> {
    let mut session = Session::new(bench, &machine.topology, observer);
    place(&mut session, &plan.buffers)?;
    let mut run = unvisited(plan.workload.clone());
    for _ in 0..RetestPlan::MOST_ROUNDS {
        ensure!(!session.is_stopped(), Interrupted);
        visit(&mut session, &mut run, RetestPlan::EFFORT)?;
        if staleness::speed(&plan.earlier, &run.timing).is_some_and(|speed| !staleness::has_changed(machine, speed)) {
            break;
        }
    }
    Ok(staleness::speed(&plan.earlier, &run.timing))
}
