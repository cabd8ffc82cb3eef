use super::console::{self, Progress};
use super::dimms::DimmArgs;
use super::measuring::{self, CpuArgs, EventArgs};
use super::out_dir::OutArgs;
use super::{GATE_MISSED, Outcome, values};
use crate::machine::Root;
use crate::machine::memory::{self, Room};
use crate::measure::{Bench, health};
use crate::plan::HealthPlan;
use crate::record::Record;
use crate::report::{notes, pages};
use crate::{analysis, archive};
use anyhow::anyhow;
use serde_json::json;
use std::path::PathBuf;

/// Test this node's memory in under five seconds, for a prolog or a health checker; exit code 3 for a fault
///
/// Each socket's read rate is set against its twin, its DIMMs' peak and the baseline. A busy node is "not tested", with
/// exit code 0.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat health\n  memsat health --out good\n  memsat health --baseline good --json"
)]
pub struct Args {
    /// A record of `run` or `health` on this kind of node, or a folder of hosts
    #[arg(long, value_name = "RECORD")]
    baseline: Option<PathBuf>,
    /// How far a socket may fall short of its twin or the baseline [default: 10%; in a virtual machine 40%, and from 15% it
    /// is not tested]
    #[arg(long, value_parser = values::share)]
    tolerance: Option<f64>,
    /// The size of each of the three arrays, in each NUMA domain [default: four times the cache]
    #[arg(long, value_name = "PER_ARRAY", value_parser = values::size)]
    size: Option<u64>,
    #[command(flatten)]
    dimms: DimmArgs,
    #[command(flatten)]
    cpus: CpuArgs,
    #[command(flatten)]
    events: EventArgs,
    #[command(flatten)]
    out: OutArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Test the modelled node in this JSON file, in its own time; the result is no measurement
    #[cfg(feature = "model")]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cpus", "events"])]
    model: Option<PathBuf>,
}

fn test(args: &Args, mut blank: Record, room: Room, bench: &mut dyn Bench) -> Outcome {
    args.dimms.apply(&mut blank.machine)?;
    let machine = blank.machine.clone();
    // The other tests are worth doing without it.
    let (baseline, mut unusable) =
        match args.baseline.as_deref().map(|path| archive::baseline(path, &machine)).transpose() {
            Ok(baseline) => (baseline, None),
            Err(error) => (None, Some(error)),
        };
    console::warn_of_models(&baseline);
    if baseline.iter().flat_map(|it| &it.health).any(|found| found.healthy == Some(false)) {
        console::warn(notes::BASELINE_FAULTY);
    }
    blank.health = Some(analysis::health::blank(&machine, args.tolerance));
    let plan = HealthPlan::new(&machine, room, args.size, baseline.as_ref());
    if let (Ok(plan), Some(baseline)) = (&plan, &baseline)
        && !plan.enter_baseline(&mut blank, baseline)
    {
        unusable = Some(anyhow!(notes::BASELINE_UNFIT));
    }
    blank.health.iter_mut().for_each(|health| health.baseline_refused = unusable.is_some());
    let Some(claim) = measuring::claim(&machine, &args.out)? else { return Ok(0) };
    let measured = health::test(plan, blank, bench, &mut Progress::new()?);
    let (record, found) = (&measured.record, measured.record.health.clone().unwrap_or_default());
    let value = json!({
        "healthy": found.healthy,
        "findings": found.findings,
        "not_tested": found.not_tested,
        "domains": found.domains,
        "peak": record.peak,
        "host": machine.host,
        "model": record.model,
        "seconds": record.summary.seconds,
    });
    console::print(&if args.json { console::json(&value)? } else { pages::health::line(record, &found) + "\n" })?;
    let saved = claim.out.map_or(Ok(()), |out| out.save(record, true));
    let outcome = measured.outcome.and(saved).and(unusable.map_or(Ok(()), Err));
    if found.healthy == Some(false) {
        outcome.unwrap_or_else(|error| console::error(&error));
        return Ok(GATE_MISSED);
    }
    outcome.map(|()| 0)
}

pub fn main(args: Args) -> Outcome {
    #[cfg(feature = "model")]
    if let Some(file) = &args.model {
        let node = measuring::model(file)?;
        return test(&args, node.blank_record(), node.room(), &mut crate::measure::model::ModelBench::new(&node));
    }
    let (mut bench, blank) = measuring::bench(&args.cpus.machine()?.0, Some(&args.events))?;
    test(&args, blank, memory::room(&Root::live()), &mut bench)
}
