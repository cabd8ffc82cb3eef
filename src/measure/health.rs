//! Carries out the brief test of a node.

use super::bench::Bench;
use super::rounds::{unvisited, visit};
use super::run::{Interrupted, Measured, place};
use super::session::{Observer, Session};
use crate::analysis::derive;
use crate::plan::HealthPlan;
use crate::record::{CoreSpeed, Half, Health, Record};
use anyhow::{Result, ensure};

fn health(record: &mut Record) -> &mut Health {
    record.health.get_or_insert_default()
}

/// Looks twice, since whatever started the test may still be ending.
fn is_quiet(session: &mut Session, record: &mut Record) -> bool {
    (0..2).any(|_| {
        let before = session.bench.totals();
        session.bench.idle(HealthPlan::IDLE_SECONDS);
        let load = session.bench.totals().since(&before);
        health(record).idle.push(load);
        HealthPlan::can_test_beside(&load)
    })
}

fn time_cores(session: &mut Session, cpus: &[u32], cores: &mut Vec<CoreSpeed>) -> Result<()> {
    cores.extend(cpus[cores.len()..].iter().map(|&cpu| CoreSpeed { cpu, gflops: Vec::new() }));
    if !cpus.is_empty() {
        let samples = session.bench.probe_cores(cpus, HealthPlan::CORES_SECONDS)?;
        cores.iter_mut().zip(samples).for_each(|(core, sample)| core.gflops.push(sample.gflops));
    }
    Ok(())
}

fn time_halves(session: &mut Session, plan: &HealthPlan, record: &mut Record) -> Result<()> {
    for (domain, workload) in plan.wanted_halves(record) {
        let mut run = unvisited(workload);
        visit(session, &mut run, HealthPlan::EFFORT)?;
        health(record).halves.push(Half { domain, timing: run.timing });
    }
    Ok(())
}

fn follow(session: &mut Session, plan: &HealthPlan, record: &mut Record) -> Result<()> {
    let start = session.seconds();
    if record.is_throttled() || !is_quiet(session, record) {
        return Ok(());
    }
    record.buffers = place(session, &plan.buffers)?;
    let mut runs = Vec::from_iter(plan.parts.iter().map(|part| unvisited(part.whole.clone())));
    let (mut rounds, mut round_seconds) = (0, 0.0);
    while HealthPlan::wants_round(record, rounds, session.seconds() - start, round_seconds) {
        ensure!(!session.is_stopped(), Interrupted);
        // Beside a whole team, a single other process does not show.
        if HealthPlan::is_doubtful(record) && !is_quiet(session, record) {
            break;
        }
        session.look();
        let begun = session.seconds();
        time_cores(session, &plan.cores, &mut health(record).cores)?;
        runs.iter_mut().try_for_each(|run| visit(session, run, HealthPlan::EFFORT))?;
        plan.enter(record, &runs);
        (rounds, round_seconds) = (rounds + 1, session.seconds() - begun);
        time_halves(session, plan, record)?;
    }
    Ok(())
}

/// `blank` describes the bench's machine and counters. What keeps the kernels from running is a result too.
pub fn test(plan: Result<HealthPlan>, blank: Record, bench: &mut dyn Bench, observer: &mut dyn Observer) -> Measured {
    let (start, topology) = (bench.totals(), blank.machine.topology.clone());
    let mut record = Record { complete: true, ..blank };
    let followed = plan.and_then(|plan| follow(&mut Session::new(bench, &topology, observer), &plan, &mut record));
    let mut outcome = Ok(());
    match followed {
        Ok(()) => {}
        Err(error) if error.is::<Interrupted>() => (record.complete, outcome) = (false, Err(error)),
        Err(error) if matches!(error.downcast_ref(), Some(memsat_stream::Error::Invalid(_))) => {
            health(&mut record).wrong_data = true
        }
        Err(error) => health(&mut record).error = Some(format!("{error:#}")),
    }
    record.summary.seconds = Some(bench.totals().since(&start).seconds);
    derive(&mut record);
    Measured { record, outcome }
}
