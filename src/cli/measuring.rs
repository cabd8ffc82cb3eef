//! What the measuring commands share: their options, and the steps before and after measuring.

use super::console::{self, Progress};
use super::dimms::DimmArgs;
use super::out_dir::{OutArgs, OutDir};
use super::{Outcome, WrongUsage, values};
use crate::counters::{self, Request, Subject};
use crate::launch::ranks::{self, Role};
use crate::machine::launcher::Launcher;
use crate::machine::{self, Root, cpu_expression};
use crate::measure::live::LiveBench;
use crate::measure::{Measured, carry_out};
use crate::plan::{Depth, Options, Plan};
use crate::record::{Machine, Record};
use crate::report::pages;
use anyhow::{Context, Result};

#[derive(clap::Args)]
pub struct EventArgs {
    /// Count this event in place of the built-in ones, as in 'uncore_imc/event=0x04,umask=0x0f/:read:64'; repeatable
    #[arg(long = "event", value_name = "PMU/TERMS/:DIRECTION:BYTES")]
    pub events: Vec<String>,
}

impl EventArgs {
    pub fn validate(&self, root: &Root, machine: &Machine) -> Result<()> {
        counters::select(root, machine, &self.events).map(drop).context(WrongUsage)
    }
}

#[derive(clap::Args)]
pub struct CpuArgs {
    /// Use only these CPUs: kernel numbers (0-3,8) or LIKWID's domains (S0:0-9, M1)
    #[arg(long, value_name = "LIST")]
    cpus: Option<String>,
}

impl CpuArgs {
    /// This machine with only those CPUs allowed, and their order if any were named.
    pub fn machine(&self) -> Result<(Machine, Option<Vec<u32>>)> {
        let mut machine = machine::read(&Root::live())?;
        let order = self
            .cpus
            .as_ref()
            .map(|list| cpu_expression::resolve(list, &machine.topology).context("--cpus").context(WrongUsage))
            .transpose()?;
        order.iter().for_each(|cpus| machine.topology.allowed = cpus.iter().copied().collect());
        Ok((machine, order))
    }
}

#[derive(clap::Args)]
pub struct MeasureArgs {
    /// Take fewer samples, for the same advice in about 10 s on a small node
    #[arg(long)]
    quick: bool,
    /// The size of each of the three arrays, in each NUMA domain [default: four times the cache]
    #[arg(long, value_name = "PER_ARRAY", value_parser = values::size)]
    pub size: Option<u64>,
    /// Measure the references and sweeps at this many threads only
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub threads: Option<usize>,
    #[command(flatten)]
    cpus: CpuArgs,
    #[command(flatten)]
    pub dimms: DimmArgs,
    #[command(flatten)]
    pub events: EventArgs,
    #[command(flatten)]
    pub out: OutArgs,
    /// Print the record as JSON
    #[arg(long)]
    pub json: bool,
}

impl MeasureArgs {
    /// As [`CpuArgs::machine`], with the DIMMs that were given.
    pub fn machine(&self) -> Result<(Machine, Option<Vec<u32>>)> {
        let (mut machine, order) = self.cpus.machine()?;
        self.dimms.apply(&mut machine)?;
        Ok((machine, order))
    }

    pub fn options(&self) -> Options {
        let depth = if self.quick { Depth::Quick } else { Depth::Full };
        Options { depth, array_bytes: self.size, threads: self.threads, ..Options::default() }
    }
}

#[cfg(feature = "model")]
pub fn model(file: &std::path::Path) -> Result<crate::measure::model::ModelNode> {
    crate::measure::model::ModelNode::parse(&crate::text::read(file, 1 << 20)?)
        .with_context(|| file.display().to_string())
}

pub fn plan(machine: &Machine, options: &Options) -> Result<Plan> {
    Plan::new(machine, machine::memory::room(&Root::live()), options)
}

/// This process's claim to measure its node.
pub struct Claim {
    pub out: Option<OutDir>,
    /// Keeps the node's other tasks away.
    _role: Option<Role>,
}

/// `None` if a launcher has started several tasks on this node, and another one measures.
pub fn claim(machine: &Machine, out: &OutArgs) -> Result<Option<Claim>> {
    let launcher = Launcher::detect();
    let role =
        launcher.as_ref().map(|launcher| ranks::join(launcher, &machine.host, out.out.as_deref())).transpose()?;
    if matches!(role, Some(Role::Follower(_))) {
        return Ok(None);
    }
    Ok(Some(Claim { out: out.claim(&machine.host, launcher.as_ref())?, _role: role }))
}

/// The live node with its counters open, and the record of a run on it. `events` is `None` to open no counters.
pub fn bench(machine: &Machine, events: Option<&EventArgs>) -> Result<(LiveBench, Record)> {
    let (meter, counters) = match events {
        Some(events) => {
            let request = Request { user_events: &events.events, links: false, subjects: &[Subject::Ourselves] };
            counters::open(&Root::live(), machine, request).context(WrongUsage)?
        }
        None => Default::default(),
    };
    Ok((LiveBench::new(&machine.topology, meter), Record { counters, ..Record::new(machine.clone()) }))
}

pub fn measure(machine: &Machine, events: Option<&EventArgs>, plan: &Plan) -> Result<Measured> {
    let (mut bench, blank) = bench(machine, events)?;
    Ok(carry_out(plan, blank, &mut bench, &mut Progress::new()?))
}

/// Saves the record and shows it. A failed save does not cost the user the results.
pub fn deliver_with(measured: Measured, out: Option<&OutDir>, show: impl FnOnce(&Record) -> Result<()>) -> Outcome {
    let Measured { record, outcome } = measured;
    let shown = show(&record);
    console::warnings(&record.warnings);
    let saved = out.map_or(Ok(()), |out| out.save(&record, false));
    outcome.and(saved).and(shown).map(|()| 0)
}

pub fn deliver(measured: Measured, out: Option<&OutDir>, json: bool) -> Outcome {
    deliver_with(measured, out, |record| console::show(json, record, || pages::record(record)))
}

/// The whole of a command that only carries out a plan.
pub fn run_plan(
    args: &MeasureArgs,
    machine: &Machine,
    options: &Options,
    deliver: impl FnOnce(Measured, Option<&OutDir>) -> Outcome,
) -> Outcome {
    let plan = plan(machine, options)?;
    args.events.validate(&Root::live(), machine)?;
    let Some(claim) = claim(machine, &args.out)? else { return Ok(0) };
    deliver(measure(machine, Some(&args.events), &plan)?, claim.out.as_ref())
}
