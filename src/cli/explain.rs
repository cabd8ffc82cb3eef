use super::{Outcome, console, values};
use crate::analysis::{logs, petsc};
use crate::archive;
use crate::import;
use crate::record::Machine;
use crate::record::logs::{Log, LogFinding, LogKind, LogSeries};
use crate::report::{notes, pages};
use anyhow::Result;
use std::path::PathBuf;
use std::time::Duration;

/// Say what a log shows: of PETSc, STREAM, BabelStream, MLC, LIKWID, perf stat, pcm-memory or dmidecode
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat explain solve.log --reference node/record.json --nodes 8\n  memsat explain before.log after.log\n  memsat explain - --ranks 256\n  sudo dmidecode | memsat explain -"
)]
pub struct Args {
    /// Logs, whole or a few pasted lines; - for stdin
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The rank count, where the log does not give it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    ranks: Option<u64>,
    /// How many nodes the job ran on; PETSc and STREAM do not log it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    nodes: Option<u64>,
    /// How many GPUs it used in all [default: those of the reference, on each node]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    gpus: Option<u64>,
    /// How long perf counted, where its output does not say
    #[arg(long, value_name = "SECONDS", value_parser = values::duration)]
    seconds: Option<Duration>,
    /// One node's record, or its log of STREAM, BabelStream or MLC, to set the rates against
    #[arg(long, value_name = "RECORD")]
    reference: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Outcome {
    // The logs are of some other machine, about which a STREAM log says nothing.
    let opened = args.reference.as_deref().map(|path| archive::any_reference(path, &Machine::default())).transpose()?;
    if let Some(series) = opened.as_ref().and_then(|opened| opened.series.as_ref()) {
        console::note(&notes::reference_series(series));
    }
    let reference = opened.map(|opened| opened.record);
    reference.iter().for_each(console::warn_of_reference);
    let read = |file: &PathBuf| archive::log_of_nodes(import::read_text(file)?, file, args.nodes.map(|it| it as usize));
    let mut logs: Vec<Log> = args.files.iter().map(read).collect::<Result<_>>()?;
    if logs.iter().all(|log| log.kind != LogKind::Petsc) {
        let given = [("--ranks", args.ranks), ("--gpus", args.gpus)];
        console::warn_unused(&given.map(|(option, value)| (option, value.is_some())), "PETSc's logs");
    }
    if logs.iter().all(|log| log.kind != LogKind::Petsc && log.series.iter().all(|it| it.settings.ranks.is_none())) {
        console::warn_unused(&[("--nodes", args.nodes.is_some())], "logs of PETSc and of STREAM under MPI");
    }
    if !logs.iter().any(|log| log.has(&LogFinding::NoElapsedTime)) {
        console::warn_unused(&[("--seconds", args.seconds.is_some())], "output of perf that lacks its time");
    }
    for log in &mut logs {
        if log.kind == LogKind::Petsc {
            log.ranks = log.ranks.or(args.ranks);
            petsc::explain(log, petsc::Context { reference: reference.as_ref(), nodes: args.nodes, gpus: args.gpus });
        }
        if let Some(seconds) = args.seconds {
            logs::set_seconds(log, seconds.as_secs_f64());
        }
        if let Some(reference) = &reference {
            logs::set_against(log, reference);
        }
    }
    if !logs.iter().any(logs::takes_a_reference) {
        console::warn_unused(&[("--reference", reference.is_some())], "PETSc's logs and counted traffic");
    }
    let changes = match logs.iter().filter(|log| log.kind == LogKind::Petsc).collect::<Vec<_>>()[..] {
        [first, second] => petsc::compare(first, second),
        _ => Vec::new(),
    };
    let joint = logs::joint_series(&logs);
    #[derive(serde::Serialize)]
    struct Explained<'a> {
        files: &'a [Log],
        changes: &'a [petsc::Change],
        series: &'a [LogSeries],
        knee: Option<crate::record::Knee>,
    }
    let value = Explained { files: &logs, changes: &changes, series: &joint, knee: logs::main_knee(&joint) };
    console::show(args.json, &value, || pages::logs::logs(&logs, &changes, &joint)).map(|()| 0)
}
