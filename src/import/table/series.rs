//! What a table says about how its rows were run, for the rule in [`crate::series`].

use super::columns::{self, Column};
use super::heading::{self, Role};
use super::layout::without_count;
use super::sheet::Table;
use super::{Choices, cell};
use crate::series::{self, Attribute, Kind, Series, Unclear};
use anyhow::{Result, anyhow};
use std::collections::HashSet;

/// Whether the cells number the repeats: by their heading, by their words, or as `1/3`, `2/3` and `3/3` do.
fn numbers_repeats(table: &Table, column: &Column) -> bool {
    let mut cells = table.cells(column.index);
    let total = |cell: &str| {
        let (number, total) = cell.trim_matches(|it: char| !it.is_alphanumeric()).split_once('/')?;
        let total: usize = total.parse().ok()?;
        (number.parse::<usize>().ok()? <= total).then_some(total)
    };
    let first_total = cells.clone().next().and_then(total);
    column.role == Role::Repeat && column.has_numbers
        || cells.clone().all(heading::names_a_repeat)
        || first_total.is_some() && cells.all(|cell| total(cell) == first_total)
}

/// `None` if the column only numbers the repeats.
fn kind(table: &Table, column: &Column) -> Option<Kind> {
    // Dates, and measurements with a unit that we do not know, start as numbers do.
    let has_figures = column.has_numbers
        || table.cells(column.index).all(|it| cell::is_missing(it) || it.starts_with(|it: char| it.is_ascii_digit()));
    Some(match column.role {
        _ if numbers_repeats(table, column) => return None,
        Role::Value(_) | Role::Measured if has_figures => Kind::Measured,
        Role::Cores(_) => Kind::Label,
        _ if heading::names_a_size(&column.name) => Kind::Size,
        _ if column.has_numbers => Kind::Unknown,
        _ if heading::names_a_setting(&column.name) => Kind::Named,
        Role::Aside => Kind::Unknown,
        _ => Kind::Label,
    })
}

/// Each row's value in a column, as it is shown in the name of a series.
fn labels(table: &Table, cores: &[usize], column: &Column) -> Vec<String> {
    let mut labels: Vec<String> = table.cells(column.index).map(|cell| format!("{cell:.200}")).collect();
    if !column.has_numbers {
        // A spreadsheet names a series once, in its first row.
        let starts_again = |row: usize| cores[row] == cores[0];
        let is_named_once = (0..labels.len()).all(|row| labels[row].is_empty() != starts_again(row));
        if is_named_once {
            (1..labels.len()).filter(|&row| !starts_again(row)).for_each(|row| labels[row] = labels[row - 1].clone());
        }
        labels.iter_mut().for_each(|label| *label = heading::without_repeat(label));
        let templates = Vec::from_iter(labels.iter().zip(cores).map(|(label, &count)| without_count(label, count)));
        if HashSet::<&String>::from_iter(&templates).len() < HashSet::<&String>::from_iter(&labels).len() {
            labels = templates;
        }
    }
    let shown = |label: String| {
        if column.has_numbers || label.is_empty() {
            format!("{}={label:.80}", column.name)
        } else {
            format!("{label:.80}")
        }
    };
    labels.into_iter().map(shown).collect()
}

/// A stretch of rows between two breaks.
struct Section {
    title: Option<String>,
    rows: Vec<usize>,
}

/// Cuts the rows where their counts start again after a break.
fn sections(table: &Table, cores: &[usize], rows: &[usize]) -> Vec<Section> {
    let break_before =
        |row: usize| table.breaks.partition_point(|it| it.before_line <= table.rows[row].line).checked_sub(1);
    let mut sections: Vec<Section> = Vec::new();
    let mut counts = HashSet::new();
    let mut last = None::<usize>;
    for &row in rows {
        let at = break_before(row);
        let opens = last.is_none_or(|last| {
            let is_titled = at.is_some_and(|at| table.breaks[at].repeats_header && table.breaks[at].title.is_some());
            let starts_again = counts.contains(&cores[row]) && cores[row] != cores[last];
            at != break_before(last) && counts.len() > 1 && (starts_again || is_titled)
        });
        if opens {
            counts.clear();
            sections.push(Section { title: at.and_then(|at| table.breaks[at].title.clone()), rows: Vec::new() });
        }
        counts.insert(cores[row]);
        sections.last_mut().into_iter().for_each(|section| section.rows.push(row));
        last = Some(row);
    }
    sections
}

/// Each section is a series, unless their titles or one of the columns in `numbering` shows them to be repeats.
fn by_section(table: &Table, cores: &[usize], series: Series, numbering: &[&Column]) -> Vec<Series> {
    let sections = sections(table, cores, &series.runs);
    let numbers_them = |column: &&Column| {
        let number = |row: usize| table.rows[row].cell(column.index);
        let mut seen = HashSet::new();
        sections
            .iter()
            .all(|it| seen.insert(number(it.rows[0])) && it.rows.iter().all(|&row| number(row) == number(it.rows[0])))
    };
    let are_titled_repeats = sections.iter().all(|it| it.title.as_deref().is_some_and(heading::names_a_repeat));
    if sections.len() == 1 || are_titled_repeats || numbering.iter().any(numbers_them) {
        return vec![series];
    }
    let own_series = |Section { title, rows }| {
        let label = title.unwrap_or_else(|| format!("from line {}", table.rows[rows[0]].line));
        Series { labels: series.labels.iter().cloned().chain([label]).collect(), runs: rows }
    };
    sections.into_iter().map(own_series).collect()
}

/// `cores` and `results` have an item for each row. `others` are the columns that hold neither of the two.
pub fn split(
    table: &Table,
    cores: &[usize],
    results: &[Option<f64>],
    others: &[&Column],
    choices: &Choices,
) -> Result<Vec<Series>> {
    let attribute = |column: &Column, kind| Attribute::new(&column.name, kind, labels(table, cores, column));
    let mut attributes: Vec<Attribute> = match &choices.settings {
        Some(names) => names
            .iter()
            .map(|name| Ok(attribute(columns::named(others, name)?, Kind::Setting)))
            .collect::<Result<_>>()?,
        None => others.iter().filter_map(|column| Some(attribute(column, kind(table, column)?))).collect(),
    };
    let numbering = Vec::from_iter(others.iter().copied().filter(|column| numbers_repeats(table, column)));
    let mut all = series::split(cores, results, &attributes);
    if all.is_err() {
        // What is unclear over the whole table may only differ from one section to the next.
        let whole = Series { labels: Vec::new(), runs: (0..cores.len()).collect() };
        let sections = by_section(table, cores, whole, &numbering);
        let titles = sections.iter().flat_map(|section| section.runs.iter().map(|_| section.labels.concat()));
        attributes.push(Attribute::new("section", Kind::Setting, titles));
        all = series::split(cores, results, &attributes);
    }
    let all = all.map_err(|Unclear(name)| {
        anyhow!(
            "rows with the same cores differ in '{name}', which may have been set or measured. Name the columns that were set, as in: {}, or give --by none if such rows are repeats",
            choices.command_with("--by", &name)
        )
    })?;
    if choices.settings.is_some() {
        return Ok(all);
    }
    Ok(all.into_iter().flat_map(|series| by_section(table, cores, series, &numbering)).collect())
}
