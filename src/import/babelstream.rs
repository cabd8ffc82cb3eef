//! BabelStream, once GPU-STREAM: its table, its CSV, and the one line of `--triad-only`.

use super::{Lines, finite, is_over_limit, mbs_in_unit, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate, Settings};

const KERNELS: [&str; 6] = ["Copy", "Mul", "Add", "Triad", "Dot", "Nstream"];
/// The models that run on nothing but a GPU.
const GPU_MODELS: [&str; 4] = ["CUDA", "HIP", "HC", "Thrust"];

/// Where a row has its rate and, in the CSV, its size.
#[derive(Clone, Copy)]
struct Columns {
    rate: usize,
    mbs_in_unit: f64,
    elements: Option<usize>,
    element_bytes: Option<usize>,
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', ',', ';', '|', '"']).filter(|cell| !cell.is_empty())
}

/// Without the banner, only a header that STREAM itself would not print counts.
fn columns(line: &str, has_banner: bool) -> Option<Columns> {
    let line = Some(line)
        .filter(|line| cells(line).next().is_some_and(|first| first.eq_ignore_ascii_case("function")))?
        .to_lowercase();
    let position = |wanted: &str| cells(&line).position(|name| name == wanted);
    let is_its_own = (has_banner || line.contains("min (sec)")) && !line.contains("rate");
    let (rate, name) = cells(&line).enumerate().find(|(_, name)| {
        name.contains("bytes/sec") || name.ends_with("_per_sec") || is_its_own && name.contains("b/s")
    })?;
    Some(Columns {
        rate,
        mbs_in_unit: mbs_in_unit(name)?,
        elements: position("n_elements"),
        element_bytes: position("sizeof"),
    })
}

fn array_bytes(line: &str) -> Option<u64> {
    let mut words = line.strip_prefix("Array size:")?.split_whitespace();
    Some(format!("{} {}", words.next()?, words.next()?).parse::<bytesize::ByteSize>().ok()?.0)
}

/// Takes in a line, if it describes a run.
fn describe(settings: &mut Settings, line: &str) {
    if let Some(model) = line.strip_prefix("Implementation:").map(str::trim) {
        settings.model = Some(format!("{model:.40}"));
        settings.gpu = GPU_MODELS.contains(&model).then(|| format!("{model} device"));
    } else if let Some((_, name)) = line.strip_prefix("Using ").and_then(|rest| rest.split_once(" device ")) {
        let is_cpu = ["cpu", "xeon", "epyc", "pthread", "core(tm)", "emulation"]
            .iter()
            .any(|word| name.to_lowercase().contains(word));
        settings.gpu = (!is_cpu).then(|| format!("{:.80}", name.trim()));
    } else if let Some(precision) = line.strip_prefix("Precision:") {
        settings.variant = Some(format!("{:.20}", precision.trim()));
    } else if let Some(bytes) = array_bytes(line) {
        settings.array_bytes = Some(bytes);
    }
}

fn rate(kernel: &str, mbs: f64, settings: Settings) -> Rate {
    Rate { name: "BabelStream".into(), metric: kernel.into(), mbs, settings: Some(settings), ..Rate::default() }
}

/// Whether a row of the CSV has numbers with marks between their thousands, which shift or shrink the rate.
fn is_reformatted(line: &str, columns: Columns) -> bool {
    let Some((elements, element_bytes)) = columns.elements.zip(columns.element_bytes) else { return false };
    let whole = |index: usize| cells(line).nth(index).map(|cell| cell.parse::<u64>().unwrap_or(0));
    let is_a_row = cells(line).next().is_some_and(|first| KERNELS.contains(&first));
    is_a_row && (whole(elements) == Some(0) || whole(element_bytes).is_some_and(|bytes| ![4, 8].contains(&bytes)))
}

fn row(line: &str, columns: Columns, settings: &Settings) -> Option<Rate> {
    let kernel = cells(line).next().filter(|first| KERNELS.contains(first))?;
    let number = |index: Option<usize>| cells(line).nth(index?).and_then(finite);
    let mut settings = settings.clone();
    if let Some((elements, bytes)) = number(columns.elements).zip(number(columns.element_bytes)) {
        settings.array_bytes = Some((elements * bytes) as u64);
        settings.variant = Some(if bytes == 4.0 { "float" } else { "double" }.into());
    }
    Some(rate(kernel, number(Some(columns.rate))? * columns.mbs_in_unit, settings))
}

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Babelstream, ..Log::default() };
    let mut table = None;
    let mut seen = false;
    // Each run describes itself anew, so what is said above a table holds for that table alone.
    let mut of_next_table = Settings::default();
    let mut of_table = Settings::default();
    for line in lines.iter() {
        if table.is_some_and(|columns| is_reformatted(line, columns)) {
            return Some(Log {
                kind: LogKind::Babelstream,
                findings: vec![LogFinding::Reformatted.into()],
                ..Log::default()
            });
        } else if let Some(rate) = table.and_then(|columns| row(line, columns, &of_table)) {
            log.rates.push(rate);
        } else if let Some(found) = columns(line, seen) {
            table = Some(found);
            of_table = std::mem::take(&mut of_next_table);
            seen = true;
        } else if ["BabelStream", "GPU-STREAM"].contains(&line) {
            of_next_table = Settings::default();
            seen = true;
        } else if let Some(unit) = line.strip_prefix("Bandwidth (").filter(|_| seen).and_then(mbs_in_unit) {
            let settings = std::mem::take(&mut of_next_table);
            log.rates.extend(number_after(line, "):").map(|value| rate("Triad", value * unit, settings)));
        } else if (line.starts_with("Validation failed") || line.starts_with("FAILED validation"))
            && log.findings.is_empty()
        {
            log.note(LogFinding::FailedValidation);
        } else {
            describe(&mut of_next_table, line);
        }
        if is_over_limit(&log) {
            break;
        }
    }
    log.triad_mbs = log.rates.iter().find(|rate| rate.metric == "Triad").map(|rate| rate.mbs);
    log.gpu = log.rates.first().and_then(|rate| rate.settings.clone()).unwrap_or(of_next_table).gpu;
    log.cut_off = log.triad_mbs.is_none();
    seen.then_some(log)
}
