use super::output::Force;
use super::{Outcome, console, inputs, sources};
use crate::analysis::{derive, job, verdict};
use crate::archive;
use crate::record::{Record, ReferenceSource, store};
use crate::report::pages::Detail;
use crate::report::writers::{csv, folded, html, markdown, metrics, trace};
use crate::report::{Document, hide_hosts, notes, pages};
use crate::{saving, usage};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "terminal")]
    Text,
    /// One self-contained page
    Html,
    /// With its figures beside it
    #[value(alias = "md")]
    Markdown,
    /// One value in each row
    Csv,
    Json,
    /// For node_exporter's textfile collector
    Prometheus,
    /// InfluxDB's line protocol, with ClusterCockpit's names
    Influx,
    /// Stacks for a flame graph, weighted by the bytes loaded
    Folded,
    /// For Perfetto and chrome://tracing
    Trace,
}

const EXTENSIONS: [(Format, &str); 9] = [
    (Format::Text, "txt"),
    (Format::Html, "html"),
    (Format::Markdown, "md"),
    (Format::Csv, "csv"),
    (Format::Json, "json"),
    (Format::Prometheus, "prom"),
    (Format::Influx, "influx"),
    (Format::Folded, "folded"),
    (Format::Trace, "trace"),
];

/// Show a saved record again, or merge the nodes of a job
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat report node\n  memsat report node --format markdown -o docs/node.md --no-hosts\n  memsat report job --reference fleet\n  memsat report result --source src -o page.html\n  memsat report result --format folded | flamegraph.pl > bytes.svg"
)]
pub struct Args {
    /// Records, their folders, or a job's folder
    #[arg(required = true, value_name = "RECORD_OR_DIR")]
    paths: Vec<PathBuf>,
    /// [default: by the extension of --output, or text]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, or into this folder, in place of stdout
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Judge checks against this record, STREAM log or folder of hosts [default: DIR/reference, for those without one]
    #[arg(long, value_name = "RECORD")]
    reference: Option<PathBuf>,
    /// Leave out host names, and the arguments of commands
    #[arg(long, alias = "anonymize")]
    no_hosts: bool,
    /// Write InfluxDB's lines for this cluster of ClusterCockpit's
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Show the source of the hot loops in the page, from the files in this folder and below it
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
    /// Print all that a page would hold: for a check, its arrays, phases, scaling curve and thresholds
    #[arg(long)]
    full: bool,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

fn rejudge(record: &mut Record, given: Option<&Path>, job_folder: Option<&Path>) -> Result<()> {
    let beside =
        job_folder.map(|dir| dir.join(store::REFERENCE_FOLDER)).filter(|it| record.stream.is_empty() && it.is_dir());
    let Some(path) = given.map(PathBuf::from).or(beside).filter(|_| record.check.is_some()) else { return Ok(()) };
    match archive::reference(&path, &record.machine) {
        Ok(reference) => {
            verdict::adopt_reference(record, &reference, ReferenceSource::File(path.display().to_string()))
        }
        Err(error) if archive::is_job_folder(&path) => console::warn(&format!("{error:#}")),
        Err(error) => return Err(error),
    }
    derive(record);
    Ok(())
}

/// Writes the page with its figures beside it, or nothing if one of those files may not be replaced.
fn save_markdown(document: &Document, file: &Path, force: Force) -> Result<()> {
    let prefix =
        file.file_stem().unwrap_or_default().to_string_lossy().replace(|letter: char| !letter.is_alphanumeric(), "-");
    let page = (file.to_path_buf(), markdown::write(document, Some(&prefix)));
    let figures = document.figures().map(|(name, it)| (file.with_file_name(format!("{prefix}-{name}.svg")), it.svg()));
    let files = Vec::from_iter([page].into_iter().chain(figures));
    files.iter().try_for_each(|(file, text)| force.permits_content(file, text.as_bytes()))?;
    files.iter().try_for_each(|(file, text)| force.write(file, text.as_bytes()))
}

pub fn main(args: Args) -> Outcome {
    let inputs::Records { mut records, mut silent, job_folders, job_folder_of } = inputs::records(&args.paths)?;
    let has_checks = records.iter().any(|record| record.check.is_some());
    console::warn_unused(&[("--reference", args.reference.is_some() && !has_checks)], "records of `check`");
    for (record, job_folder) in records.iter_mut().zip(&job_folder_of) {
        rejudge(record, args.reference.as_deref(), job_folder.as_deref())?;
    }
    if args.no_hosts {
        hide_hosts(&mut records, &mut silent);
        records.iter_mut().for_each(derive);
    }
    let extension = args.output.as_ref().and_then(|file| file.extension());
    let by_extension = EXTENSIONS
        .iter()
        .find(|(_, known)| extension.is_some_and(|given| given.eq_ignore_ascii_case(known)))
        .map(|&(format, _)| format);
    let format = args.format.or(args.json.then_some(Format::Json)).or(by_extension);
    if format.is_none() && extension.is_some() && !args.output.as_deref().is_some_and(Path::is_dir) {
        return Err(usage::error(
            "-o must end in .html, .md, .csv, .json, .prom, .influx, .folded, .trace or .txt, unless you give --format",
        ));
    }
    let format = format.unwrap_or(Format::Text);
    console::warn_unused(&[("--cluster", args.cluster.is_some() && format != Format::Influx)], "--format influx");
    let file = args.output.map(|path| match EXTENSIONS.iter().find(|(known, _)| *known == format) {
        Some((_, extension)) if path.is_dir() || !path.exists() && path.extension().is_none() => {
            path.join(format!("report.{extension}"))
        }
        _ => path,
    });
    if let Some(dir) = file.as_ref().and_then(|file| file.parent()) {
        std::fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    }
    let merged = (records.len() > 1 || !job_folders.is_empty()).then(|| job::merge(&records, &silent));
    let is_page =
        matches!(format, Format::Html | Format::Markdown) || format == Format::Text && (args.full || file.is_some());
    console::warn_unused(&[("--source", args.source.is_some() && !is_page)], "pages, and --full");
    let sources =
        args.source.filter(|_| is_page).map(|folder| sources::find(&folder, &records)).transpose()?.unwrap_or_default();
    let document = || match (&merged, is_page) {
        (Some(merged), _) => {
            pages::fleet::job(merged, &records, if is_page { Detail::Full } else { Detail::Brief }, &sources)
        }
        (None, true) => pages::record_with_sources(&records[0], &sources),
        (None, false) => pages::record(&records[0]),
    };
    ensure!(has_checks || !matches!(format, Format::Folded | Format::Trace), "that format is for records of `check`");
    let rows = |timeline| Vec::from_iter(records.iter().flat_map(|record| metrics::of_record(record, timeline)));
    let text = match (format, &file) {
        (Format::Text, None) => {
            console::show(false, &(), document)?;
            records
                .iter()
                .filter(|_| merged.is_none() && !is_page)
                .for_each(|record| console::warnings(&record.warnings));
            return Ok(0);
        }
        (Format::Text, Some(_)) => {
            anstream::adapter::strip_str(&crate::report::writers::terminal::write(&document())).to_string()
        }
        (Format::Json, _) => merged.as_ref().map_or_else(|| console::json(&records[0]), console::json)?,
        (Format::Csv, _) => csv::write(&records)?,
        (Format::Prometheus, _) => metrics::prometheus(&rows(false), "record_timestamp_seconds"),
        (Format::Influx, _) => metrics::influx(&rows(true), args.cluster.as_deref()),
        (Format::Folded, _) => Some(folded::write(&records))
            .filter(|stacks| !stacks.is_empty())
            .context("no function's bytes are known, so there are no stacks; `memsat report` says why")?,
        (Format::Trace, _) => trace::write(&records),
        (Format::Html, _) => html::write(&document())?,
        (Format::Markdown, Some(file)) => {
            return save_markdown(&document(), file, args.force).map(|()| 0);
        }
        (Format::Markdown, None) => {
            console::note(notes::FIGURES_LEFT_OUT);
            markdown::write(&document(), None)
        }
    };
    match file {
        Some(file) if format == Format::Prometheus => {
            args.force.permits_metrics(&file)?;
            saving::write_whole(&file, text.as_bytes())?;
        }
        Some(file) => args.force.write(&file, text.as_bytes())?,
        None => drop(console::print(&text)?),
    }
    Ok(0)
}
