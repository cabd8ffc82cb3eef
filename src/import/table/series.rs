//! Tells apart the series that share one table, so that they are never pooled.

use super::cell;
use super::columns::Column;
use super::grid::Table;
use super::heading::Role;
use super::layout::without_count;
use anyhow::{Result, ensure};
use std::collections::{HashMap, HashSet};

pub const SERIES_LIMIT: usize = 1000;

pub struct Series {
    /// What its rows have in common. Empty for a table's only series.
    pub labels: Vec<String>,
    /// Indices into the table's rows.
    pub rows: Vec<usize>,
}

/// Each row's label in a column, if the column sets series apart: rows of one count differ in it, and it takes few values.
fn labels(table: &Table, cores: &[usize], column: &Column) -> Option<Vec<String>> {
    let is_key = |labels: &Vec<String>| {
        let distinct = labels.iter().collect::<HashSet<_>>().len();
        let mut first_at = HashMap::new();
        2 * distinct <= labels.len()
            && labels.iter().zip(cores).any(|(label, count)| *first_at.entry(count).or_insert(label) != label)
    };
    let cells = table.cells(column.index);
    let mut labels: Vec<String> = cells.clone().map(|cell| format!("{cell:.80}")).collect();
    // A spreadsheet names a series once, in its first row.
    let mut counts_seen = HashSet::new();
    let starts_again = |row: usize| cores[row] == cores[0];
    if !column.has_numbers
        && (0..labels.len()).all(|row| labels[row].is_empty() != starts_again(row))
        && !cores.iter().all(|count| counts_seen.insert(count))
    {
        (1..labels.len()).filter(|&row| !starts_again(row)).for_each(|row| labels[row] = labels[row - 1].clone());
    }
    if is_key(&labels) {
        return Some(labels);
    }
    let without_counts = cells.zip(cores).map(|(cell, &count)| without_count(&format!("{cell:.200}"), count));
    (!column.has_numbers).then(|| without_counts.collect()).filter(is_key)
}

/// Cuts a series where its counts start again after a break in the rows.
fn sections(table: &Table, cores: &[usize], series: Series) -> Vec<Series> {
    let break_before =
        |row: usize| table.breaks.partition_point(|it| it.before_line <= table.rows[row].line).checked_sub(1);
    let mut sections: Vec<(Option<usize>, Vec<usize>)> = Vec::new();
    let (mut counts, mut last) = (HashSet::new(), None::<usize>);
    for &row in &series.rows {
        let at = break_before(row);
        let opens = last.is_none_or(|last| {
            let is_titled = at.is_some_and(|at| table.breaks[at].repeats_header && table.breaks[at].title.is_some());
            let starts_again = counts.contains(&cores[row]) && cores[row] != cores[last];
            at != break_before(last) && counts.len() > 1 && (starts_again || is_titled)
        });
        if opens {
            counts.clear();
            sections.push((at, Vec::new()));
        }
        counts.insert(cores[row]);
        sections.last_mut().into_iter().for_each(|(_, rows)| rows.push(row));
        last = Some(row);
    }
    if sections.len() == 1 {
        return vec![series];
    }
    let section = |(at, rows): (Option<usize>, Vec<usize>)| {
        let title = at.and_then(|at| table.breaks[at].title.clone());
        let label = title.unwrap_or_else(|| format!("from line {}", table.rows[rows[0]].line));
        Series { labels: series.labels.iter().cloned().chain([label]).collect(), rows }
    };
    sections.into_iter().map(section).collect()
}

/// `others` are the columns that hold neither the cores nor the values.
pub fn split(table: &Table, cores: &[usize], others: &[&Column]) -> Result<Vec<Series>> {
    let too_many = || format!("it holds over {SERIES_LIMIT} series; keep only the rows that you need");
    let mut all = vec![Series { labels: Vec::new(), rows: (0..cores.len()).collect() }];
    // Numbers with a fraction are measurements, which may be equal by chance.
    let is_setting = |column: &&&Column| match column.role {
        Role::Repeat => false,
        Role::Value(_) | Role::Aside if column.has_numbers && !column.name.to_lowercase().contains("size") => {
            column.role == Role::Aside && table.cells(column.index).all(|it| cell::count(it).is_some())
        }
        _ => true,
    };
    for column in others.iter().filter(is_setting) {
        let Some(labels) = labels(table, cores, column) else { continue };
        let mut finer: Vec<Series> = Vec::new();
        for series in &all {
            let mut places = HashMap::new();
            for &row in &series.rows {
                let place = *places.entry(&labels[row]).or_insert(finer.len());
                if place == finer.len() {
                    let label = if column.has_numbers || labels[row].is_empty() {
                        format!("{}={}", column.name, labels[row])
                    } else {
                        labels[row].clone()
                    };
                    finer.push(Series {
                        labels: series.labels.iter().cloned().chain([label]).collect(),
                        rows: Vec::new(),
                    });
                    ensure!(finer.len() <= SERIES_LIMIT, too_many());
                }
                finer[place].rows.push(row);
            }
        }
        if finer.len() > all.len() {
            all = finer;
        }
    }
    let all: Vec<Series> = all.into_iter().flat_map(|series| sections(table, cores, series)).collect();
    ensure!(all.len() <= SERIES_LIMIT, too_many());
    Ok(all)
}
