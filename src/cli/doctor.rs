use super::measuring::{self, EventArgs};
use super::output::Force;
use super::{GATE_MISSED, Outcome, WrongUsage, console, values};
use crate::analysis::{health, peak, warnings};
use crate::counters::{self, core_events, obstacle, resctrl};
use crate::machine::{self, Root};
use crate::measure::{Bench, carry_out, sampler, snapshot};
use crate::plan::{Coverage, Options, Plan, loops};
use crate::record::{Counters, Machine, Record, WarningKind};
use crate::report::notes;
use crate::report::pages::doctor::{Inventory, page};
use anyhow::{Context, Result};
use memsat_stream::Kernel;
use serde_json::json;
use std::path::PathBuf;

/// Long enough to see other load, and which channels carry any traffic at all.
const LOOK_SECONDS: f64 = 0.6;

/// Say what can be measured here, why not the rest, and how an admin can allow it; changes nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  memsat doctor\n  memsat doctor --verify\n  memsat doctor --snapshot node.tar.gz")]
pub struct Args {
    /// Examine an unpacked snapshot in place of this machine
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Check the counters against kernels of known traffic; exit code 3 if they fail, or a channel is dead
    #[arg(long, conflicts_with = "root")]
    verify: bool,
    /// The size of each array for --verify
    #[arg(long, value_name = "PER_ARRAY", value_parser = values::size, requires = "verify")]
    size: Option<u64>,
    /// Save what --root needs as a .tar.gz; it holds no host name
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
    #[command(flatten)]
    events: EventArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Opens the counters and looks at the idle node, or with `--verify` at kernels of known traffic.
fn examine(args: &Args, machine: &Machine) -> Result<Record> {
    let kernels = loops(&[Kernel::Load, Kernel::Update, Kernel::Triad]);
    let options = Options { array_bytes: args.size, coverage: Coverage::Sockets(kernels), ..Options::default() };
    let (mut bench, blank) = measuring::bench(machine, Some(&args.events))?;
    let plan = if args.verify && bench.counts_sockets() {
        measuring::plan(machine, &options)?
    } else {
        Plan::idle(LOOK_SECONDS)
    };
    let measured = carry_out(&plan, blank, &mut bench, &mut console::Progress::new()?);
    measured.outcome.map(|()| measured.record)
}

pub fn main(args: Args) -> Outcome {
    let root = Root::new(args.root.as_deref())?;
    let machine = machine::read(&root)?;
    if let Some(file) = &args.snapshot {
        args.force.write(file, &snapshot::archive(&root)?)?;
        console::note(&notes::saved_snapshot(file));
    }
    let selection = counters::select(&root, &machine, &args.events.events).context(WrongUsage)?;
    let mut has_fault = false;
    let (counters, warnings) = if root.is_live() {
        let record = examine(&args, &machine)?;
        has_fault = record.warns_of(WarningKind::SelfCheckFailed) || health::has_dead_channel(&record);
        (record.counters, record.warnings)
    } else {
        let obstacle = if selection.memory.is_empty() {
            Some(obstacle::absent(&machine, selection.failure.as_deref()))
        } else {
            obstacle::paranoid(&machine)
        };
        let platform = selection.platform.map(|platform| platform.name.into());
        (
            Counters { source: selection.source, platform, obstacle, ..Counters::default() },
            warnings::of_settings(&machine).into_iter().map(Into::into).collect(),
        )
    };
    let core_events = core_events::select(&root, &machine.cpu);
    let inventory = Inventory {
        memory_events: selection.memory.len(),
        link_events: selection.links.len(),
        resctrl_domains: resctrl::monitors(&root, &machine.topology).len(),
        core_events: core_events.len(),
        sampling: root.is_live().then(sampler::choose_method),
        tried: root.is_live(),
    };
    let peak = peak::of_machine(&machine);
    let value = json!({
        "counters": counters,
        "driver": selection.platform.map(|platform| platform.driver),
        "memory_events": selection.memory,
        "link_events": selection.links,
        "resctrl_domains": inventory.resctrl_domains,
        "core_events": core_events,
        "sampling": inventory.sampling,
        "warnings": warnings,
        "peak_gbs": peak.peak_gbs,
        "peak": peak,
        "machine": machine,
    });
    console::show(args.json, &value, || page(&counters, &inventory, &peak, &warnings))?;
    if args.verify && counters.self_check.is_empty() {
        console::warn(notes::NOTHING_TO_VERIFY);
    }
    Ok(if args.verify && has_fault { GATE_MISSED } else { 0 })
}
