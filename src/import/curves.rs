//! Curves of bandwidth, speedup or run time against cores, in CSV as spreadsheets and people write it.

use crate::record::logs::{Curve, Quantity};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;

pub const SIZE_LIMIT: u64 = 4 << 20;
const COLUMN_LIMIT: usize = 256;
const CORE_LIMIT: f64 = 1e7;
const CORE_WORDS: [&str; 7] = ["core", "thread", "rank", "proc", "cpu", "task", "worker"];
/// Each with its GB/s.
const UNITS: [(&str, f64); 7] = [
    ("kib", 1.024e-6),
    ("mib", 1.048_576e-3),
    ("gib", 1.073_741_824),
    ("kb", 1e-6),
    ("mb", 1e-3),
    ("gb", 1.0),
    ("tb", 1e3),
];
const MISSING: [&str; 7] = ["", "-", "na", "n/a", "nan", "null", "#n/a"];

struct Row {
    line: usize,
    cells: Vec<String>,
}

fn is_numeric(cell: &str) -> bool {
    cell.contains(|it: char| it.is_ascii_digit())
        && cell.chars().all(|it| it.is_ascii_digit() || ".,'+-eE \u{a0}\u{202f}".contains(it))
}

fn is_data(row: &Row) -> bool {
    row.cells.iter().filter(|cell| is_numeric(cell)).count() >= 2
}

fn split(text: &str, separator: u8) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let row = |record: csv::StringRecord| {
        // Runs of spaces separate once.
        let cells = record.iter().filter(|cell| separator != b' ' || !cell.is_empty()).take(COLUMN_LIMIT + 1);
        Row {
            line: record.position().map_or(0, |position| position.line() as usize),
            cells: cells.map(|cell| cell.trim_matches('"').into()).collect(),
        }
    };
    reader
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
        .map(row)
        .filter(|row: &Row| row.cells.iter().any(|cell| !cell.is_empty()))
        .collect()
}

/// The rows under the separator that gives the most rows of numbers. A comma may be a decimal mark, so it loses ties.
fn rows(text: &str) -> Vec<Row> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let candidates = [b' ', b',', b'|', b'\t', b';'].map(|separator| split(&text, separator));
    candidates.into_iter().max_by_key(|rows| rows.iter().filter(|row| is_data(row)).count()).unwrap_or_default()
}

fn words(heading: &str) -> Vec<String> {
    heading
        .to_lowercase()
        .split(|letter: char| !letter.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// What a column holds, and the factor to GB/s.
fn quantity(heading: &str) -> (Quantity, f64) {
    let words = words(heading);
    let has = |stems: &[&str]| {
        words.iter().any(|word| stems.iter().any(|stem| word == stem || stem.len() > 3 && word.contains(stem)))
    };
    let is_unit = |word: &str, unit: &str| {
        word.strip_prefix(unit).is_some_and(|rest| ["", "s", "ps", "yte", "ytes"].contains(&rest))
    };
    let unit = UNITS.iter().find(|(unit, _)| words.iter().any(|word| is_unit(word, unit))).map(|&(_, factor)| factor);
    match unit {
        _ if has(&["std", "stddev", "stdev", "error", "spread", "size", "efficiency"]) => (Quantity::Other, 1.0),
        _ if has(&["speedup"]) || words.concat().contains("speedup") => (Quantity::Speedup, 1.0),
        Some(factor) => (Quantity::Bandwidth, factor),
        None if has(&["bandwidth", "bw", "triad"]) => {
            (Quantity::Bandwidth, if has(&["b", "bytes"]) { 1e-9 } else { 1.0 })
        }
        None if has(&["time", "elapsed", "duration", "wall"])
            || !heading.contains('/') && has(&["seconds", "sec", "secs", "s", "ms"]) && !has(&["per"]) =>
        {
            (Quantity::Time, 1.0)
        }
        None => (Quantity::Other, 1.0),
    }
}

/// A column's decimal mark, from a cell that can be read in only one way.
fn decimal_mark(cells: &[&str], has_semicolons: bool) -> Result<char> {
    let telling = |cell: &&str| {
        let at = cell.rfind(['.', ','])?;
        let (mark, head, tail) = (cell[at..].chars().next()?, &cell[..at], &cell[at + 1..]);
        let other = if mark == '.' { ',' } else { '.' };
        let could_group = tail.len() == 3 && (1..=3).contains(&head.len()) && !head.starts_with('0');
        if head.contains(mark) { Some(other) } else { (!could_group).then_some(mark) }
    };
    match (cells.iter().find_map(telling), cells.iter().find(|cell| cell.contains(','))) {
        (Some(mark), _) => Ok(mark),
        (None, None) => Ok('.'),
        (None, Some(_)) if has_semicolons => Ok(','),
        (None, Some(cell)) => {
            bail!("the comma in '{cell}' could mark decimals or thousands; save the numbers with a decimal point")
        }
    }
}

/// A column's numbers; `None` where the cell is empty.
fn numbers(data: &[Row], column: usize, has_semicolons: bool) -> Result<Vec<Option<f64>>> {
    let cells: Vec<&str> = data.iter().map(|row| row.cells.get(column).map_or("", String::as_str)).collect();
    let mark = decimal_mark(&cells, has_semicolons)?;
    let number = |(cell, row): (&&str, &Row)| {
        if MISSING.contains(&cell.to_lowercase().as_str()) {
            return Ok(None);
        }
        let grouped = cell
            .split(if mark == '.' { ',' } else { '.' })
            .skip(1)
            .all(|group| group.split(mark).next().is_some_and(|it| it.len() == 3));
        let plain = cell.replace(|it: char| it != mark && ".,' \u{a0}\u{202f}".contains(it), "").replace(',', ".");
        let value = plain.parse::<f64>().ok().filter(|value| grouped && (1e-30..1e30).contains(value));
        value.map(Some).with_context(|| {
            format!("line {}: '{cell:.40}' is not a positive number like the others in its column", row.line)
        })
    };
    cells.iter().zip(data).map(number).collect()
}

/// Every column of values, or only the one named `wanted`.
pub fn read(text: &str, wanted: Option<&str>) -> Result<Vec<Curve>> {
    ensure!(text.len() as u64 <= SIZE_LIMIT, "it is over the limit of {} for a curve", crate::text::size(SIZE_LIMIT));
    let mut rows = rows(text);
    let first = rows
        .iter()
        .position(is_data)
        .context("there are no rows of numbers; give two columns, cores and bandwidth (or speedup, or time). Logs are for `memsat explain`")?;
    let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.is_empty()).count();
    let is_heading = |row: &Row| {
        filled(row) >= 2
            && row.cells.concat().contains(char::is_alphabetic)
            && !row.cells.iter().any(|cell| is_numeric(cell))
    };
    let heading_at = rows[..first].iter().rposition(is_heading);
    let mut heading = heading_at.map(|at| rows[at].cells.clone()).unwrap_or_default();
    heading.pop_if(|cell| cell.is_empty());
    heading.retain(|cell| cell != "#");
    let mut data = rows.split_off(heading_at.map_or(first, |at| at + 1));
    // Words are cells too where spaces separate, so a remark after a row, or a sentence under the table, is set aside.
    for Row { cells, .. } in data.iter_mut().filter(|row| !heading.is_empty() && row.cells.len() > heading.len()) {
        if cells[heading.len()].contains(char::is_alphabetic) && !is_numeric(&cells[heading.len()]) {
            cells.truncate(heading.len());
        }
    }
    data.retain(|row| row.cells.iter().any(|cell| is_numeric(cell)) && !row.cells[0].starts_with('#'));
    let width = data
        .iter()
        .map(|row| row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1))
        .max()
        .unwrap_or(0);
    ensure!(width <= COLUMN_LIMIT, "there are over {COLUMN_LIMIT} columns");
    ensure!(
        heading.is_empty() || width <= heading.len(),
        "some rows have more cells than the header; with decimal commas, separate the columns by semicolons"
    );
    let name = |column: usize| heading.get(column).map_or("", String::as_str);
    let columns: Vec<usize> = (0..width)
        .filter(|&column| data.iter().any(|row| row.cells.get(column).is_some_and(|cell| is_numeric(cell))))
        .collect();
    ensure!(
        !heading.is_empty() || columns.len() == 2,
        "there are {} columns of numbers and no header; add one such as cores,bandwidth_gbs",
        columns.len()
    );
    let is_quantity = |column: usize| !matches!(quantity(name(column)), (Quantity::Other, _));
    let names_cores =
        |stem: &str| columns.iter().copied().find(|&it| name(it).to_lowercase().contains(stem) && !is_quantity(it));
    let cores_column = CORE_WORDS
        .into_iter()
        .find_map(names_cores)
        .or(columns.iter().copied().find(|&it| !name(it).is_empty()))
        .or(columns.first().copied());
    let cores_column = cores_column.context("there is no column of core counts")?;
    let has_semicolons = text.contains(';');
    let cores = numbers(&data, cores_column, has_semicolons)?;
    let mut curves = Vec::new();
    let is_wanted = |&column: &usize| {
        column != cores_column && wanted.is_none_or(|wanted| name(column).eq_ignore_ascii_case(wanted.trim()))
    };
    let known = columns.iter().copied().filter(is_wanted).any(is_quantity);
    for column in columns.iter().copied().filter(is_wanted).filter(|&column| !known || is_quantity(column)) {
        let (quantity, factor) = if heading.is_empty() { (Quantity::Bandwidth, 1.0) } else { quantity(name(column)) };
        let mut points: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
        for ((cores, value), row) in cores.iter().zip(numbers(&data, column, has_semicolons)?).zip(&data) {
            let cores = cores.filter(|cores| cores.fract() == 0.0 && *cores <= CORE_LIMIT);
            let cores = cores.with_context(|| {
                format!("line {}: the core count is missing or not a whole number up to {CORE_LIMIT}", row.line)
            })?;
            points
                .entry(cores as usize)
                .or_default()
                .extend(value.map(|value| if quantity == Quantity::Time { value.recip() } else { value * factor }));
        }
        curves.push(Curve { name: name(column).into(), quantity, points });
    }
    ensure!(
        !curves.is_empty(),
        "there is no such column of numbers; the header has: {}",
        crate::text::some_of(&heading)
    );
    let best = curves.iter().map(|curve| curve.quantity).min();
    curves.retain(|curve| Some(curve.quantity) == best);
    Ok(curves)
}
