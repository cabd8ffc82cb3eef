use super::{Outcome, console};
use crate::machine::{self, Root};
use crate::report::pages;
use serde_json::{Value, json};
use std::path::PathBuf;

const COUNTS: [&str; 5] = ["packages", "numa_nodes", "l3_caches", "cores", "pus"];

/// Show the sockets, NUMA domains, L3 groups and cores, and which of them may be used
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  memsat topology\n  memsat topology --root snapshot --json")]
pub struct Args {
    /// Read DIR/sys and DIR/proc in place of the live ones
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Cross-check the counts against an hwloc XML file; exit code 3 if they differ
    #[cfg(feature = "hwloc")]
    #[arg(long, value_name = "FILE")]
    hwloc_xml: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn named(counts: [usize; 5]) -> Value {
    COUNTS.into_iter().zip(counts).collect()
}

pub fn main(args: Args) -> Outcome {
    #[cfg(feature = "hwloc")]
    // SAFETY: this command starts no thread.
    let theirs = args.hwloc_xml.as_deref().map(|xml| unsafe { machine::hwloc::counts(xml) }).transpose()?;
    #[cfg(not(feature = "hwloc"))]
    let theirs: Option<[usize; 5]> = None;
    let machine = machine::read(&Root::new(args.root.as_deref())?)?;
    let topology = &machine.topology;
    let ours = topology.counts();
    let peak = crate::analysis::peak::of_machine(&machine);
    let mut counts = named(ours);
    counts["cpuless_numa_nodes"] = topology.numa_nodes.iter().filter(|node| node.cpus.is_empty()).count().into();
    counts["allowed_pus"] = topology.allowed.len().into();
    console::show(
        args.json,
        &json!({"counts": counts, "hwloc_counts": theirs.map(named), "peak_gbs": peak.peak_gbs, "peak": peak, "machine": machine}),
        || {
            let mut document = pages::topology::page(&machine, &peak);
            document.list(None, theirs.map(|theirs| pages::topology::hwloc_remark(theirs == ours, named(theirs))));
            document
        },
    )?;
    Ok(if theirs.is_some_and(|theirs| theirs != ours) { super::GATE_MISSED } else { 0 })
}
