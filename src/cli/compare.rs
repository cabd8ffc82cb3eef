use super::output::Force;
use super::{GATE_MISSED, Outcome, console, inputs, out_dir, values};
use crate::analysis::{before_after, comparable, fleet};
use crate::archive;
use crate::report::{notes, pages};
use crate::usage;
use anyhow::ensure;
use serde_json::json;
use std::path::PathBuf;

/// Set two nodes or two checks side by side, find the odd nodes of a fleet, or test nodes against a baseline
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat compare before after\n  memsat compare before after --bytes-tolerance 10%\n  memsat compare fleet --out fleet-page\n  memsat compare fleet --baseline good/record.json --tolerance 5%"
)]
pub struct Args {
    /// Records, their folders, or folders of hosts
    #[arg(required = true, value_name = "RECORD_OR_DIR")]
    paths: Vec<PathBuf>,
    /// Exit with code 3 if a node, a socket or a GPU falls short of this record, or did not report
    #[arg(long, value_name = "RECORD")]
    baseline: Option<PathBuf>,
    /// How far short it may fall
    #[arg(long, default_value = "5%", value_parser = values::share, requires = "baseline")]
    tolerance: f64,
    /// For two checks: exit with code 3 if the second moves more bytes than the first by over this share, beyond the noise
    #[arg(long, value_name = "SHARE", value_parser = values::share, conflicts_with = "baseline")]
    bytes_tolerance: Option<f64>,
    /// Save the figures and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Outcome {
    let inputs::Records { mut records, silent, job_folders, .. } = inputs::records(&args.paths)?;
    let baseline = args.baseline.as_deref().map(archive::record).transpose()?;
    if records.len() == 1 && baseline.is_none() && job_folders.is_empty() {
        return Err(usage::error("give a second record, a folder of hosts, or --baseline"));
    }
    let are_runs = args.paths.len() == 2 && records.len() == 2 && records.iter().all(|record| record.check.is_some());
    if args.bytes_tolerance.is_some() && !are_runs {
        return Err(usage::error("--bytes-tolerance needs two records of `check`: the one before, and the one after"));
    }
    let runs = are_runs.then(|| before_after::compare(&records[0], &records[1], args.bytes_tolerance)).flatten();
    ensure!(
        !baseline.as_ref().is_some_and(|it| comparable::has_borrowed_reference(it, records.iter())),
        "the baseline is a check with no reference of its own; `memsat run --out DIR` measures one"
    );
    comparable::drop_borrowed_references(&mut records, baseline.as_ref());
    let with_rates = records.iter().filter(|record| !record.stream.is_empty() || !record.gpus.is_empty()).count();
    let is_pair_with_check = records.len() == 2 && baseline.is_none() && records.iter().any(|it| it.check.is_some());
    let has_one_node = are_runs && baseline.is_none() && before_after::are_of_one_node(&records[0], &records[1]);
    let compares_nodes = with_rates > usize::from(is_pair_with_check) && !has_one_node;
    ensure!(
        compares_nodes || are_runs && baseline.is_none(),
        "these records hold no reference of their own; `memsat run --out DIR` measures one"
    );
    ensure!(baseline.as_ref().is_none_or(|it| it.complete), "the baseline is incomplete; measure it again");
    console::warn_of_models(&baseline);
    if baseline.as_ref().is_some_and(|it| records.iter().any(|own| own.machine.hardware() != it.machine.hardware())) {
        console::warn(notes::BASELINE_FOREIGN);
    }
    let nodes = fleet::compare(&Vec::from_iter(&records), baseline.as_ref());
    let failed = if baseline.is_some() { fleet::failed(&nodes, &silent, args.tolerance) } else { Vec::new() };
    let of_nodes = compares_nodes.then(|| pages::fleet::comparison(&nodes, &records, &silent));
    let mut documents = runs.as_ref().map(|runs| pages::runs::comparison(&records, runs)).into_iter().chain(of_nodes);
    let mut document = documents.next().expect("runs or nodes are compared");
    document.blocks.extend(documents.flat_map(|it| it.blocks));
    if baseline.is_some() {
        pages::fleet::add_gate(&mut document, args.tolerance, &failed);
    }
    if let Some(dir) = &args.out {
        console::note(&notes::saved(dir, &out_dir::save_page(&document, dir, args.force)?));
    }
    let differences = match &records[..] {
        [first, second] => pages::fleet::differences([first, second]),
        _ => Vec::new(),
    };
    let differences: Vec<_> =
        differences.iter().map(|[name, first, second]| json!({"name": name, "values": [first, second]})).collect();
    let gate = baseline.map(|_| json!({"tolerance": args.tolerance, "passed": failed.is_empty(), "failed": failed}));
    let mut json =
        json!({"speedup": null, "nodes": nodes, "missing": silent, "differences": differences, "gate": gate});
    if let Some(serde_json::Value::Object(fields)) = runs.as_ref().map(serde_json::to_value).transpose()? {
        fields.into_iter().for_each(|(name, value)| json[name] = value);
    }
    console::show(args.json, &json, || document)?;
    let moves_more = runs.and_then(|runs| runs.bytes_gate).is_some_and(|gate| !gate.passed);
    Ok(if failed.is_empty() && !moves_more { 0 } else { GATE_MISSED })
}
