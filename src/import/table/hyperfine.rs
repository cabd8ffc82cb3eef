//! hyperfine's exports.

use super::cell::templates;
use super::rows::Row;
use super::sheet::Table;
use anyhow::{Context, Result};

/// hyperfine's figures are times in seconds, and its Markdown has the count only inside the command.
pub fn name_columns(table: &mut Table) {
    let has = |table: &Table, name: &str| table.headings.iter().any(|own| own.to_lowercase().starts_with(name));
    if !has(table, "command") || !has(table, "mean") || !has(table, "min") || !has(table, "max") {
        return;
    }
    for name in &mut table.headings {
        match name.to_lowercase().split(' ').next() {
            Some("mean") if !name.contains('[') => *name += " [s]",
            Some("median" | "min" | "max") => *name = name.split(' ').next().unwrap_or_default().into(),
            _ => {}
        }
    }
    let Some(command) = table.headings.iter().position(|name| name.eq_ignore_ascii_case("command")) else { return };
    let count_in = |row: &Row, wanted: &str| templates(row.cell(command)).into_iter().find(|(own, _)| own == wanted);
    let is_shared = |(template, _): &(String, usize)| table.rows.iter().all(|row| count_in(row, template).is_some());
    let Some((template, _)) = templates(table.rows[0].cell(command)).into_iter().find(is_shared) else { return };
    if !has(table, "parameter") {
        for row in &mut table.rows {
            row.cells[command] = count_in(row, &template).map_or(0, |(_, count)| count).to_string().into();
        }
        table.headings[command] = template;
    }
}

/// hyperfine's `--export-json`, as the text of its `--export-csv`.
pub fn as_csv(json: &str) -> Result<String> {
    #[derive(serde::Deserialize)]
    struct Export {
        results: Vec<Timed>,
    }
    #[derive(serde::Deserialize)]
    struct Timed {
        command: String,
        mean: f64,
        min: f64,
        max: f64,
        #[serde(default)]
        parameters: std::collections::BTreeMap<String, String>,
    }
    let export: Export = serde_json::from_str(json).ok().context(
        "JSON of this shape is not read, only hyperfine's export; save the cores and the values as two columns of a CSV",
    )?;
    let mut table = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    let parameters =
        export.results.iter().take(1).flat_map(|it| it.parameters.keys().map(|name| format!("parameter_{name}")));
    table.write_record(["command", "mean", "min", "max"].map(String::from).into_iter().chain(parameters))?;
    for Timed { command, mean, min, max, parameters } in export.results {
        let times = [mean, min, max].map(|seconds| format!("{seconds:e}"));
        table
            .write_record([crate::text::one_line(&command)].into_iter().chain(times).chain(parameters.into_values()))?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}
