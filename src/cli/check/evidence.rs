//! What `check` gathers after the watched run: the experiment and the reference.

use super::Args;
use crate::analysis::verdict;
use crate::archive::cache;
use crate::cli::console::{self, Progress};
use crate::cli::measuring;
use crate::machine::{Root, memory};
use crate::measure::check::command::RepeatedCommand;
use crate::measure::check::{self, Family, scale};
use crate::plan::Options;
use crate::plan::reruns::RerunPlan;
use crate::record::{Concern, Machine, MissingEvidence, Record, ReferenceSource, Scaling};
use crate::report::notes;
use anyhow::Result;

pub struct FoundReference {
    pub record: Record,
    pub from: ReferenceSource,
}

/// The cached reference, or a new one if there is something to judge and the node is free to measure.
fn find_reference(args: &Args, record: &mut Record, node_is_busy: bool) -> Result<Option<FoundReference>> {
    let cached = if node_is_busy {
        cache::widest(&record.machine)
    } else {
        cache::exact(&record.machine, record.counters.source)
    };
    if let Some(record) = cached {
        return Ok(Some(FoundReference { record, from: ReferenceSource::Cache }));
    }
    if node_is_busy || !record.complete || !verdict::needs_reference(record) {
        return Ok(None);
    }
    let plan = measuring::plan(&record.machine, &Options::for_check())?;
    if !args.json {
        console::note(&notes::measuring_reference(plan.estimate()));
    }
    let measured = measuring::measure(&record.machine, Some(&args.events), &plan)?;
    measured.outcome?;
    if let Err(error) = cache::offer(&measured.record) {
        record.warnings.push(Concern::NotCached { error: format!("{error:#}") }.into());
    }
    Ok(Some(FoundReference { record: measured.record, from: ReferenceSource::Measured }))
}

fn experiment(args: &Args, machine: &Machine, family: &mut Family) -> Result<Scaling> {
    let plan = RerunPlan::new(machine, memory::room(&Root::live()), args.repeats)?;
    if !args.json {
        console::note(notes::RERUNNING);
    }
    let (bench, _) = measuring::bench(machine, None)?;
    Ok(scale::run(&plan, &mut RepeatedCommand { command: &args.command, family, bench }, &mut Progress::new()?))
}

/// A failure here costs evidence, never the record.
pub fn gather(
    args: &Args,
    record: &mut Record,
    family: &mut Family,
    given: Option<FoundReference>,
    node_is_busy: bool,
) {
    let lost = |what, error: anyhow::Error| Concern::EvidenceMissing { what, error: format!("{error:#}") }.into();
    if let Some(check) =
        record.check.as_mut().filter(|check| args.scale && check.exit_status == Some(0) && !family.interrupted)
    {
        match experiment(args, &record.machine, family) {
            Ok(scaling) => check.scale = Some(scaling),
            Err(error) => record.warnings.push(lost(MissingEvidence::Experiment, error)),
        }
        record.complete = !family.interrupted && !check::asked_to_end();
    }
    let found = if given.is_some() { Ok(given) } else { find_reference(args, record, node_is_busy) };
    match found {
        Ok(Some(reference)) => verdict::adopt_reference(record, &reference.record, reference.from),
        Ok(None) => {}
        Err(error) => record.warnings.push(lost(MissingEvidence::Reference, error)),
    }
}
