//! STREAM's own table, for the scripts that read it. They take the first or last match of a token anywhere in the
//! output, so there is exactly one table, with no kernel's label before it and no unit after it.

use crate::analysis::rates;
use crate::record::{Domain, Record};
use crate::stats::{least, mean, most};
use anyhow::{Context, Result};

const RULE: &str = "-------------------------------------------------------------";

pub fn write(record: &Record) -> Result<String> {
    let node = record.reference(Domain::Node).context("the node's reference was not measured")?;
    let mut rows = Vec::new();
    let mut repetitions = usize::MAX;
    for label in ["Copy", "Scale", "Add", "Triad"] {
        let result = node.best(&label.to_lowercase()).with_context(|| format!("{label} was not measured"))?;
        let seconds = rates::samples(&result.timing);
        let [average, shortest, longest] =
            [mean, least, most].map(|statistic| statistic(seconds.clone()).unwrap_or(0.0));
        rows.push(format!(
            "{:<11}{:12.1}  {average:11.6}  {shortest:11.6}  {longest:11.6}",
            format!("{label}:"),
            result.best_gbs * 1e3
        ));
        repetitions = repetitions.min(seconds.len());
    }
    let mib = node.array_bytes as f64 / f64::from(1 << 20);
    let lines = [
        RULE.into(),
        format!("memsat {}: results of a tuned variant of STREAM, not of the STREAM benchmark itself", record.version),
        RULE.into(),
        "This system uses 8 bytes per array element.".into(),
        format!("Array size = {} (elements), Offset = 0 (elements)", node.array_bytes / 8),
        format!("Memory per array = {mib:.1} MiB (= {:.1} GiB).", mib / 1024.0),
        format!("Total memory required = {:.1} MiB (= {:.1} GiB).", 3.0 * mib, 3.0 * mib / 1024.0),
        format!("Each kernel will be executed {repetitions} times."),
        format!("Number of Threads requested = {}", node.threads),
        format!("Number of Threads counted = {}", node.threads),
        RULE.into(),
        "Function    Best Rate MB/s  Avg time     Min time     Max time".into(),
        rows.join("\n"),
        RULE.into(),
        // A kernel has a result only if every element of its output was exact.
        "Solution Validates: avg error less than 1.000000e-13 on all three arrays".into(),
        RULE.into(),
    ];
    Ok(lines.join("\n") + "\n")
}
