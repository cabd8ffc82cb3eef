//! What `check` gathers after the watched run: the experiment and the reference.

use super::Args;
use crate::analysis::verdict;
use crate::archive::{self, cache};
use crate::cli::console::{self, Progress};
use crate::cli::measuring;
use crate::machine::{Root, memory};
use crate::measure::check::command::RepeatedCommand;
use crate::measure::check::{self, Family, scale};
use crate::plan::Options;
use crate::plan::reruns::RerunPlan;
use crate::record::{Check, Concern, Machine, MissingEvidence, Record, ReferenceSource, Scaling};
use crate::report::notes;
use anyhow::Result;
use std::path::Path;

pub struct FoundReference {
    record: Record,
    from: ReferenceSource,
}

impl FoundReference {
    pub fn hand_to(&self, check: &mut Record) {
        verdict::adopt_reference(check, &self.record, self.from.clone());
    }

    fn cached(record: Record) -> Self {
        Self { record, from: ReferenceSource::Cache }
    }
}

pub fn given_reference(path: &Path, machine: &Machine) -> Result<FoundReference> {
    let from = ReferenceSource::File(path.display().to_string());
    Ok(FoundReference { record: archive::reference(path, machine)?, from })
}

/// For a memsat that may use only a part of the job's CPUs.
pub fn cached_for_part(machine: &Machine) -> Option<FoundReference> {
    cache::widest(machine).map(FoundReference::cached)
}

/// The cached reference, or a new one if there is something to judge and the node is free to measure.
fn find_reference(args: &Args, record: &mut Record, node_is_busy: bool) -> Result<Option<FoundReference>> {
    if node_is_busy {
        return Ok(cached_for_part(&record.machine));
    }
    if let Some(record) =
        cache::exact(&record.machine, &record.counters).filter(|cached| !verdict::lacks_matrix(record, cached))
    {
        return Ok(Some(FoundReference::cached(record)));
    }
    let was_interrupted = record.check.as_ref().is_some_and(|check| check.disruptions.interrupted);
    if was_interrupted || !verdict::needs_reference(record) {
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

fn experiment(
    args: &Args,
    plan: &RerunPlan,
    machine: &Machine,
    watched: &Check,
    family: &mut Family,
) -> Result<Scaling> {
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
    lacks_reference: bool,
    node_is_busy: bool,
) {
    let lost = |what, error: anyhow::Error| Concern::EvidenceMissing { what, error: format!("{error:#}") }.into();
    if let Some((plan, check)) = plan.zip(record.check.as_mut()).filter(|(_, check)| check.ended_well()) {
        match experiment(args, plan, &record.machine, check, family) {
            Ok(scaling) => check.scale = Some(scaling),
            Err(error) => record.warnings.push(lost(MissingEvidence::Experiment, error)),
        }
        check.disruptions.interrupted = family.interrupted || check::asked_to_end();
        record.complete = check.ended_well();
    }
    family.allow_stops();
    let found = if lacks_reference { find_reference(args, record, node_is_busy) } else { Ok(None) };
    match found {
        Ok(Some(reference)) => reference.hand_to(record),
        Ok(None) => {}
        Err(error) => record.warnings.push(lost(MissingEvidence::Reference, error)),
    }
}
