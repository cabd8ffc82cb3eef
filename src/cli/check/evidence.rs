//! What `check` gathers after the watched run: the experiment and the reference.

use super::Args;
use super::reference::{self, FoundReference, Freedom};
use crate::cli::console::{self, Progress};
use crate::cli::measuring;
use crate::launch::{Family, asked_to_end};
use crate::machine::processes::is_running;
use crate::machine::{Root, memory};
use crate::measure::check::command::{self, RepeatedCommand};
use crate::measure::check::scale;
use crate::plan::reruns::RerunPlan;
use crate::record::{Check, Concern, Machine, MissingEvidence, Record, Scaling};
use crate::report::notes;
use anyhow::{Result, ensure};

fn freedom(check: &Check, family: &Family) -> Freedom {
    let runs_on = family.is_at_work(true) || check.pid.is_some_and(|pid| is_running(&Root::live(), pid));
    match &check.job {
        _ if runs_on => Freedom::Nothing,
        // A launcher waits for a failed rank to end before it ends the others.
        Some(_) if !check.ended_well() || check.disruptions.leftover_processes > 0 => Freedom::Nothing,
        Some(_) => Freedom::BriefTest,
        None => Freedom::Anything,
    }
}

fn experiment(
    args: &Args,
    plan: &RerunPlan,
    machine: &Machine,
    watched: &Check,
    family: &mut Family,
) -> Result<Scaling> {
    ensure!(watched.disruptions.leftover_processes == 0, command::LEFT_RUNNING);
    if !args.json {
        console::note(&notes::forecast(
            &plan.forecast(watched, memory::room_in_domain(&Root::live(), plan.buffer.numa)),
        ));
    }
    let (bench, _) = measuring::bench(machine, None)?;
    let mut command = RepeatedCommand { command: &args.command, family, bench, wait_children: args.wait_children };
    Ok(scale::run(plan, &mut command, &mut Progress::new()?))
}

/// A failure here costs evidence, never the record.
pub fn gather(
    args: &Args,
    plan: Option<&RerunPlan>,
    record: &mut Record,
    family: &mut Family,
    known: Option<FoundReference>,
) {
    let lost = |what, error: anyhow::Error| Concern::EvidenceMissing { what, error: format!("{error:#}") }.into();
    if let Some((plan, check)) = plan.zip(record.check.as_mut()).filter(|(_, check)| check.ended_well()) {
        match experiment(args, plan, &record.machine, check, family) {
            Ok(scaling) => check.scale = Some(scaling),
            Err(error) => record.warnings.push(lost(MissingEvidence::Experiment, error)),
        }
        check.disruptions.interrupted = family.interrupted || asked_to_end();
        record.complete = check.ended_well();
    }
    family.allow_stops();
    let freedom = record.check.as_ref().map_or(Freedom::Nothing, |check| freedom(check, family));
    match reference::find(args, record, known, freedom) {
        Ok(Some(mut reference)) => {
            let roofs = if freedom == Freedom::Anything { reference.add_roofs(record) } else { Ok(()) };
            reference.hand_to(record);
            record.warnings.extend(roofs.err().map(|error| lost(MissingEvidence::Roofs, error)));
        }
        Ok(None) => {}
        Err(error) => record.warnings.push(lost(MissingEvidence::Reference, error)),
    }
}
