//! Curves against cores, from tables as spreadsheets, scripts and people write them.
//!
//! A column means what its heading, its unit or the user says. Where none does, the error asks.

mod cell;
mod columns;
mod grid;
mod header;
mod heading;
mod hyperfine;
mod layout;
mod rows;
mod series;
mod sheet;
mod shell_time;
#[cfg(test)]
pub mod tests;
mod units;
mod values;

pub use units::{Unit, bandwidth_unit};

use crate::record::curves::{Curve, LeftOut, Quantity, Reading};
use crate::series::SERIES_LIMIT;
use crate::text::one_line;
use anyhow::{Context, Result, bail, ensure};
use columns::Column;
use regex::Regex;
use rows::Row;
use sheet::Table;
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const SIZE_LIMIT: u64 = 4 << 20;
const LEFT_OUT_SHOWN: usize = 5;
const SUMMARY_LABELS: [&str; 10] =
    ["total", "totals", "sum", "average", "avg", "mean", "median", "geomean", "min", "max"];

/// What the user has said about a table.
#[derive(Clone, Default)]
pub struct Choices {
    pub cores: Option<String>,
    pub column: Option<String>,
    pub quantity: Option<Quantity>,
    pub unit: Option<Unit>,
    pub decimal_mark: Option<char>,
    /// The columns that set series apart, in place of all that the table suggests.
    pub settings: Option<Vec<String>>,
    /// As it was typed, for messages that say what to add.
    pub command: String,
}

impl Choices {
    pub fn command_with(&self, option: &str, value: &str) -> String {
        let value = one_line(value);
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        format!("{} {option}{joint}{}", self.command, shlex::try_quote(&value).unwrap_or_default())
    }
}

/// Takes out the rows that have no count or sum the others up, and gives the counts of the rest.
fn take_counts(table: &mut Table, cores: &Column, left_out: &mut Vec<usize>) -> Result<Vec<usize>> {
    let sums_up = |row: &Row| {
        row.filled().any(|cell| SUMMARY_LABELS.iter().any(|it| cell.trim_end_matches(':').eq_ignore_ascii_case(it)))
    };
    // Where many rows say `total`, it is the name of a series.
    let has_summary = table.rows.iter().filter(|row| sums_up(row)).count() < table.breaks.len().clamp(1, 2) + 2;
    // Only where every count ends so are the three zeros decimals.
    let has_decimals = table.cells(cores.index).filter(|it| cell::is_number(it)).all(|it| it.ends_with(",000"));
    let mut counts = Vec::new();
    for row in std::mem::take(&mut table.rows) {
        let text = row.cell(cores.index);
        if !cell::is_number(text) || has_summary && sums_up(&row) {
            left_out.push(row.line);
            continue;
        }
        let faulty = || {
            format!(
                "line {}: '{text:.40}' in '{}' is not a whole number of cores, from 1 to 10,000,000",
                row.line, cores.name
            )
        };
        let whole = text.strip_suffix(",000").filter(|_| has_decimals).unwrap_or(text);
        counts.push(cell::count(whole).with_context(faulty)?);
        table.rows.push(row);
    }
    Ok(counts)
}

/// A table's curves, each with the lines that it alone lacks a value in.
fn curves_of(mut table: Table, choices: &Choices, left_out: &mut Vec<usize>) -> Result<Vec<(Curve, Vec<usize>)>> {
    if let Some(line) = table.misfit.filter(|_| choices.cores.is_none()) {
        bail!(
            "the header in line {line} and the rows have different numbers of cells. Give each column one name; with decimal commas, separate the columns by semicolons"
        );
    }
    let all = columns::all(&table);
    let cores = columns::cores(&table, &all, choices)?;
    let counts = take_counts(&mut table, cores, left_out)?;
    let chosen = columns::values(&table, &all, cores, choices)?;
    let is_other =
        |column: &&Column| column.index != cores.index && chosen.iter().all(|it| it.column.index != column.index);
    let others: Vec<&Column> = all.iter().filter(is_other).collect();
    let results = values::read(&table, &counts, &chosen[0], choices)?.numbers;
    let series = series::split(&table, &counts, &results, &others, choices)?;
    ensure!(
        series.len() * chosen.len() <= SERIES_LIMIT,
        "it holds over {SERIES_LIMIT} series; choose a --column, or name the settings with --by"
    );
    let mut curves = Vec::new();
    for of in &chosen {
        let (values, meaning) = (values::read(&table, &counts, of, choices)?, &of.meaning);
        for series in &series {
            let (mut points, mut lacking) = (BTreeMap::<usize, Vec<f64>>::new(), Vec::new());
            for &row in &series.runs {
                match values.numbers[row] {
                    None => {
                        lacking.push(table.column_lines.get(of.column.index).copied().unwrap_or(table.rows[row].line))
                    }
                    Some(time) if meaning.quantity == Quantity::Time => {
                        points.entry(counts[row]).or_default().push(time.recip())
                    }
                    Some(each) if meaning.per_core => {
                        points.entry(counts[row]).or_default().push(each * counts[row] as f64)
                    }
                    Some(value) => points.entry(counts[row]).or_default().push(value),
                }
            }
            let reading = Reading {
                quantity_from: of.quantity_from,
                unit: meaning.unit.as_ref().map(|unit| unit.name.clone()),
                unit_from: of.unit_from,
                per_core: meaning.per_core,
                decimal_mark: values.inferred_mark,
                series: series.labels.iter().map(|label| one_line(label)).collect(),
                rows: series.runs.len() - lacking.len(),
                other_columns: others.iter().filter(|it| it.has_numbers).map(|it| it.name.clone()).collect(),
                ..Reading::new(&cores.name, &of.column.name, meaning.quantity)
            };
            curves.push((Curve { name: String::new(), points, reading, caveats: Vec::new() }, lacking));
        }
    }
    Ok(curves)
}

/// Without colours, mail quoting and the marks between groups of digits, and with one kind of line end.
fn plain(text: &str) -> String {
    static GROUPED: LazyLock<Regex> = LazyLock::new(|| Regex::new("([0-9])\u{a0}([0-9]{3})").expect("a valid pattern"));
    let plain_line = |line: &str| {
        // Where mail has made every space a no-break one, they separate cells.
        let line = if line.contains([' ', '\t', ';', ',']) { GROUPED.replace_all(line, "$1'$2") } else { line.into() };
        let line = super::lines::plain(&line).replace(['│', '┃'], "|");
        if line.starts_with('>') { line.trim_start_matches(['>', ' ']).into() } else { line }
    };
    text.replace("\r\n", "\n").split(['\n', '\r']).map(plain_line).collect::<Vec<_>>().join("\n")
}

/// A line that starts with a rank or a time in brackets is no JSON.
fn is_json(text: &str) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^\s*(?:\{|\[\s*[\[{"])"#).expect("a valid pattern"));
    START.is_match(text)
        || text.trim_start().starts_with('[') && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// Every series of the best kind of value, or of the column that was chosen.
pub fn read(text: &str, choices: &Choices) -> Result<Vec<Curve>> {
    read_tables(text, choices).or_else(|error| super::unread::refuse(text, "it").and(Err(error)))
}

fn read_tables(text: &str, choices: &Choices) -> Result<Vec<Curve>> {
    ensure!(text.len() as u64 <= SIZE_LIMIT, "it is over the limit of {} for a table", crate::text::size(SIZE_LIMIT));
    let text = if is_json(text) { hyperfine::as_csv(text)? } else { plain(text) };
    let text = shell_time::as_rows(&text).unwrap_or(text);
    let lines: Vec<&str> = text.lines().collect();
    let grid::Grid { tables, mut left_out } = grid::read(&text, &lines)?;
    if tables.is_empty() {
        ensure!(
            !text.contains(char::REPLACEMENT_CHARACTER),
            "it has no rows of numbers, and is not UTF-8; save it as UTF-8"
        );
        bail!("there are no rows of two numbers or more; give two columns, cores and bandwidth (or speedup, or time)");
    }
    // A small table beside the main one may be about something else.
    let most_rows = tables.iter().map(|table| table.rows.len()).max();
    let (mut found, mut failure, several) = (Vec::new(), None, tables.len() > 1);
    for table in tables {
        let (is_main, own_lines) =
            (Some(table.rows.len()) == most_rows, Vec::from_iter(table.rows.iter().map(|row| row.line)));
        let title =
            table.breaks.first().and_then(|it| it.title.clone()).unwrap_or(format!("from line {}", own_lines[0]));
        match curves_of(layout::usual(table), choices, &mut left_out) {
            Ok(curves) => found.push((title, curves)),
            Err(error) if is_main && choices.column.is_none() || !several => return Err(error),
            Err(error) => {
                failure = failure.or(Some(error));
                left_out.extend(own_lines);
            }
        }
        ensure!(
            found.iter().map(|(_, curves)| curves.len()).sum::<usize>() <= SERIES_LIMIT,
            "it holds over {SERIES_LIMIT} series"
        );
    }
    if let (true, Some(error)) = (found.is_empty(), failure) {
        return Err(error);
    }
    left_out.sort_unstable();
    left_out.dedup();
    let several = found.len() > 1;
    let mut curves = Vec::new();
    for (title, (mut curve, lacking)) in
        found.into_iter().flat_map(|(title, own)| own.into_iter().map(move |it| (title.clone(), it)))
    {
        if several && !curve.reading.series.contains(&title) {
            curve.reading.series.insert(0, one_line(&title));
        }
        let shown = left_out.iter().take(LEFT_OUT_SHOWN).chain(lacking.iter().take(LEFT_OUT_SHOWN));
        let mut shown: Vec<LeftOut> = shown
            .map(|&line| LeftOut {
                line,
                text: format!("{:.60}", one_line(lines.get(line - 1).map_or("", |it| it.trim()))),
            })
            .collect();
        shown.sort_by_key(|it| it.line);
        shown.truncate(LEFT_OUT_SHOWN);
        (curve.reading.rows_left_out, curve.reading.left_out) = (left_out.len() + lacking.len(), shown);
        curves.push(curve);
    }
    curves.retain(|curve| !curve.points.is_empty());
    ensure!(!curves.is_empty(), "no row has both a count of cores and a value above zero");
    name(&mut curves);
    Ok(curves)
}

/// Names each curve by what sets it apart from the others.
fn name(curves: &mut [Curve]) {
    let columns_differ = curves.iter().any(|curve| curve.reading.value_column != curves[0].reading.value_column);
    for Curve { name, reading, .. } in curves {
        let column = (columns_differ || reading.series.is_empty()).then_some(&reading.value_column);
        *name = reading.series.iter().chain(column).cloned().collect::<Vec<_>>().join(", ");
    }
}

/// The curves that `wanted` picks: a number in the list, or labels separated by commas.
pub fn pick(mut curves: Vec<Curve>, wanted: &str) -> Vec<Curve> {
    let is_same = |label: &str, wanted: &str| label.trim().to_lowercase() == wanted.trim().to_lowercase();
    if let Some(number) = wanted.parse::<usize>().ok().filter(|number| (1..=curves.len()).contains(number)) {
        return vec![curves.swap_remove(number - 1)];
    }
    let has = |curve: &Curve, part: &str| {
        curve.reading.series.iter().chain([&curve.reading.value_column]).any(|label| is_same(label, part))
    };
    curves.retain(|curve| is_same(&curve.name, wanted) || wanted.split(',').all(|part| has(curve, part)));
    curves
}
