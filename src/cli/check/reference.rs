//! The reference that a check is judged against: given, cached or measured, and tested against the node as it is now.

use super::Args;
use crate::analysis::{staleness, verdict};
use crate::archive::{self, cache};
use crate::cli::console::{self, Progress};
use crate::cli::measuring;
use crate::machine::{Root, memory};
use crate::measure::retest;
use crate::plan::{Options, Plan, RetestPlan};
use crate::record::{Concern, Machine, Record, ReferenceSource, WarningKind};
use crate::report::notes;
use anyhow::Result;
use std::path::Path;

/// What memsat may run on the node once the application has been watched.
#[derive(Clone, Copy, PartialEq)]
pub enum Freedom {
    /// Some of the application may still be running.
    Nothing,
    /// It is one rank of a job, and bound to that rank's CPUs.
    BriefTest,
    Anything,
}

pub struct FoundReference {
    record: Record,
    from: ReferenceSource,
    tested: Option<f64>,
}

impl FoundReference {
    pub fn given(path: &Path, machine: &Machine) -> Result<Self> {
        let from = ReferenceSource::File(path.display().to_string());
        Ok(Self { record: archive::reference(path, machine)?, from, tested: None })
    }

    /// For a memsat that may use only a part of the job's CPUs.
    pub fn cached_for_part(machine: &Machine) -> Option<Self> {
        cache::widest(machine).map(Self::cached)
    }

    fn cached(record: Record) -> Self {
        Self { record, from: ReferenceSource::Cache, tested: None }
    }

    pub fn hand_to(&self, check: &mut Record) {
        verdict::adopt_reference(check, &self.record, self.from.clone());
        check.check.iter_mut().flat_map(|it| &mut it.reference).for_each(|origin| origin.tested = self.tested);
    }

    /// Measures the roofs if the check has flops and this reference has none, and keeps them with a cached one.
    pub fn add_roofs(&mut self, check: &Record) -> Result<()> {
        let is_of_this_node = self.record.model.is_none() && self.record.machine.hardware() == check.machine.hardware();
        let are_needed = check.check.as_ref().is_some_and(|it| verdict::needs_roofs(it) && !it.disruptions.interrupted);
        if self.record.roofs.is_none() && is_of_this_node && are_needed {
            let measured =
                measuring::measure(&check.machine, None, &Plan::roofs(&check.machine, memory::room(&Root::live()))?)?;
            measured.outcome?;
            let was_disturbed = [WarningKind::OtherLoad, WarningKind::StealTime, WarningKind::Throttled]
                .into_iter()
                .any(|kind| measured.record.warns_of(kind));
            self.record.roofs = measured.record.roofs;
            if !was_disturbed && !matches!(self.from, ReferenceSource::File(_)) {
                // They take a second to measure again, and a reference that cannot be cached has been warned of.
                let _ = cache::offer(&self.record);
            }
        }
        Ok(())
    }

    /// A test that cannot run here leaves it untested, and the report says so.
    fn test(&mut self, machine: &Machine) -> Option<f64> {
        let is_of_this_node = self.record.model.is_none() && self.record.machine.traits() == machine.traits();
        let plan = RetestPlan::new(machine, memory::room(&Root::live()), &self.record).filter(|_| is_of_this_node)?;
        let (mut bench, _) = measuring::bench(machine, None).ok()?;
        self.tested = retest(&plan, machine, &mut bench, &mut Progress::new().ok()?).ok()?;
        self.tested
    }
}

fn measure(args: &Args, record: &mut Record, outdated_by: Option<f64>) -> Result<FoundReference> {
    let plan = measuring::plan(&record.machine, &Options::for_check(verdict::uses_coreless_memory(record)))?;
    if !args.json {
        console::note(&notes::measuring_reference(plan.estimate(), outdated_by));
    }
    let measured = measuring::measure(&record.machine, Some(&args.events), &plan)?;
    measured.outcome?;
    if let Err(error) = cache::offer(&measured.record) {
        record.warnings.push(Concern::NotCached { error: format!("{error:#}") }.into());
    }
    Ok(FoundReference { record: measured.record, from: ReferenceSource::Measured, tested: None })
}

/// Starts from `known`, if there was one before the run. Nothing is run unless there is something to judge.
pub fn find(
    args: &Args,
    record: &mut Record,
    known: Option<FoundReference>,
    freedom: Freedom,
) -> Result<Option<FoundReference>> {
    let cached = || match freedom {
        Freedom::Anything => cache::exact(&record.machine, &record.counters)
            .filter(|cached| !cached.numa_matrix.is_empty() || !verdict::uses_coreless_memory(record))
            .map(FoundReference::cached),
        _ => FoundReference::cached_for_part(&record.machine),
    };
    let mut found = known.or_else(cached);
    let was_interrupted = record.check.as_ref().is_some_and(|check| check.disruptions.interrupted);
    if freedom == Freedom::Nothing || was_interrupted || !verdict::needs_reference(record) {
        return Ok(found);
    }
    let speed = found.as_mut().and_then(|it| it.test(&record.machine));
    let outdated_by = speed.filter(|&speed| staleness::has_changed(&record.machine, speed));
    if args.reference.is_some() || freedom == Freedom::BriefTest || found.is_some() && outdated_by.is_none() {
        return Ok(found);
    }
    if outdated_by.is_some() {
        cache::forget(&record.machine);
    }
    measure(args, record, outdated_by).map(Some)
}
