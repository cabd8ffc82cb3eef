//! BabelStream, once GPU-STREAM: its table, its CSV, and the one line of `--triad-only`.

use super::{Lines, finite, is_over_limit, mbs_in_unit, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate};

const KERNELS: [&str; 6] = ["Copy", "Mul", "Add", "Triad", "Dot", "Nstream"];
/// The models that run on nothing but a GPU.
const GPU_MODELS: [&str; 4] = ["CUDA", "HIP", "HC", "Thrust"];

/// Where a row has its rate.
#[derive(Clone, Copy)]
struct RateColumn {
    index: usize,
    mbs_in_unit: f64,
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', ',', '|']).filter(|cell| !cell.is_empty())
}

/// Without the banner, only a header that STREAM itself would not print counts.
fn rate_column(line: &str, has_banner: bool) -> Option<RateColumn> {
    let line = Some(line)
        .filter(|line| cells(line).next().is_some_and(|first| first.eq_ignore_ascii_case("function")))?
        .to_lowercase();
    let is_its_own = (has_banner || line.contains("min (sec)")) && !line.contains("rate");
    let (index, name) = cells(&line).enumerate().find(|(_, name)| {
        name.contains("bytes/sec") || name.contains("bytes_per_sec") || is_its_own && name.contains("b/s")
    })?;
    Some(RateColumn { index, mbs_in_unit: mbs_in_unit(name)? })
}

fn array_bytes(line: &str) -> Option<u64> {
    let mut words = line.strip_prefix("Array size:")?.split_whitespace();
    Some(format!("{} {}", words.next()?, words.next()?).parse::<bytesize::ByteSize>().ok()?.0)
}

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Babelstream, ..Log::default() };
    let (mut column, mut seen) = (None, false);
    for line in lines.iter() {
        let rate =
            |metric: &str, mbs| Rate { name: "BabelStream".into(), metric: metric.into(), mbs, ..Rate::default() };
        let kernel = cells(line).next().filter(|first| KERNELS.contains(first));
        if let Some((kernel, RateColumn { index, mbs_in_unit })) = kernel.zip(column) {
            log.rates.extend(cells(line).nth(index).and_then(finite).map(|value| rate(kernel, value * mbs_in_unit)));
        } else if let Some(found) = rate_column(line, seen) {
            (column, seen) = (Some(found), true);
        } else if ["BabelStream", "GPU-STREAM"].contains(&line) {
            seen = true;
        } else if let Some(unit) = line.strip_prefix("Bandwidth (").filter(|_| seen).and_then(mbs_in_unit) {
            log.rates.extend(number_after(line, "):").map(|value| rate("Triad", value * unit)));
        } else if let Some(model) = line.strip_prefix("Implementation:").map(str::trim) {
            log.gpu = log.gpu.or(GPU_MODELS.contains(&model).then(|| format!("{model} device")));
        } else if let Some((_, name)) = line.strip_prefix("Using ").and_then(|rest| rest.split_once(" device ")) {
            let is_cpu = ["cpu", "xeon", "epyc", "pthread", "core(tm)", "emulation"]
                .iter()
                .any(|word| name.to_lowercase().contains(word));
            log.gpu = (!is_cpu).then(|| format!("{:.80}", name.trim()));
        } else if (line.starts_with("Validation failed") || line.starts_with("FAILED validation"))
            && log.findings.is_empty()
        {
            log.note(LogFinding::FailedValidation);
        } else {
            log.array_bytes = log.array_bytes.into_iter().chain(array_bytes(line)).min();
        }
        if is_over_limit(&log) {
            break;
        }
    }
    log.triad_mbs = log.rates.iter().find(|rate| rate.metric == "Triad").map(|rate| rate.mbs);
    log.cut_off = log.triad_mbs.is_none();
    seen.then_some(log)
}
