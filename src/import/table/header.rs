//! Finds the names of a table's columns among the lines above it.

use super::cell;
use super::heading::{self, Role};
use super::rows::{self, Row, SPACES};
use super::units::Unit;

/// A line of text with the cells that it would have as a row.
pub struct Line<'a> {
    pub row: Row,
    pub text: &'a str,
}

pub enum Header {
    Found {
        line: usize,
        names: Vec<String>,
    },
    /// A line that reads like a header, but whose names cannot be matched with the columns.
    Misfit {
        line: usize,
    },
    None,
}

fn without_comment_mark(text: &str) -> &str {
    text.trim_start().trim_start_matches(['#', '%', '/']).trim_start()
}

fn bare_unit(cell: &str) -> Option<Unit> {
    Unit::parse(cell.trim_matches(['(', ')', '[', ']', ' ']))
}

/// The words of a line, with `(MB/s)` joined to the word before, and `#` or `No.` to the word after.
fn joined_words(text: &str) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for word in text.split_whitespace().take(4 * rows::COLUMN_LIMIT).map(cell::bare) {
        let is_open = |last: &str| last.matches(['(', '[']).count() > last.matches([')', ']']).count();
        let leads = |last: &str| {
            ["#", "no.", "num", "number", "of", "in"]
                .iter()
                .any(|it| last.to_lowercase().rsplit(' ').next() == Some(it))
        };
        match names.last_mut() {
            Some(last)
                if word.starts_with(['(', '[']) || ["of", "in"].contains(&word) || is_open(last) || leads(last) =>
            {
                *last += &format!(" {word}")
            }
            _ => names.push(word.into()),
        }
    }
    names
}

/// The ways to cut a line into names, the likeliest first. A comment above the rows need not use their separator.
fn cuts(line: &Line, separator: u8) -> Vec<Vec<String>> {
    let text = without_comment_mark(line.text);
    let owned = |cells: &mut dyn Iterator<Item = &str>| {
        cells.map(cell::bare).filter(|it| !it.is_empty()).take(rows::COLUMN_LIMIT).map(String::from).collect()
    };
    let mut cuts: Vec<Vec<String>> = Vec::new();
    if separator != SPACES {
        cuts.push(owned(&mut line.row.filled().map(without_comment_mark)));
    }
    if text.contains('"') {
        cuts.push(owned(&mut text.split('"')));
    }
    cuts.push(owned(&mut text.split(['\t', ',', ';', '|'])));
    cuts.push(owned(&mut text.split('\t').flat_map(|part| part.split("  "))));
    if !text.contains([',', ';', '|']) {
        cuts.push(joined_words(text));
    }
    cuts
}

/// Whether the first column only numbers the rows, as R and pandas print them, beside a column of counts.
fn has_row_names(rows: &[Row], columns: &[usize]) -> bool {
    let [first, second, _, ..] = *columns else { return false };
    let numbers_rows =
        |start: usize| rows.iter().zip(start..).all(|(row, number)| row.cell(first) == number.to_string());
    (numbers_rows(0) || numbers_rows(1))
        && rows.iter().all(|row| cell::count(row.cell(second)).is_some() || !cell::is_number(row.cell(second)))
}

/// A name for each of the rows' cells, if the line has one for each of the `columns` that are in use.
fn aligned(line: &Line, rows: &[Row], columns: &[usize], separator: u8) -> Option<Vec<String>> {
    let width = columns.get(1..)?.last()? + 1;
    let is_named = |column: &usize| !line.row.cell(*column).is_empty();
    let is_in_place = columns[1..].iter().all(is_named) && (is_named(&columns[0]) || columns.len() > 2);
    if separator != SPACES && is_in_place {
        return Some(line.row.cells.iter().map(|name| without_comment_mark(name).into()).collect());
    }
    let spread = |names: Vec<String>, columns: &[usize]| {
        let mut all = vec![String::new(); width];
        columns.iter().zip(names).for_each(|(&column, name)| all[column] = name);
        all
    };
    let cuts = cuts(line, separator);
    if let Some(names) = cuts.iter().find(|names| names.len() == columns.len()) {
        return Some(spread(names.clone(), columns));
    }
    let words = cuts.last().filter(|_| separator != b',')?;
    if words.len() + 1 == columns.len() && has_row_names(rows, columns) {
        return Some(spread(words.clone(), &columns[1..]));
    }
    // `cores run time`: with two columns, all that follows the count names the second.
    let (first, rest) = words.split_first()?;
    let is_pair = columns.len() == 2 && matches!(heading::role(first), Role::Cores(_)) && (1..=4).contains(&rest.len());
    is_pair.then(|| spread(vec![first.clone(), rest.join(" ")], columns))
}

/// Adds the units from a line under the header, if that is what it holds.
fn add_units(names: &mut [String], line: &Line, columns: &[usize], separator: u8) {
    let cells: Vec<&str> = line.row.filled().filter(|cell| *cell != "#").collect();
    if !cells.iter().any(|cell| bare_unit(cell).is_some()) {
        return;
    }
    let in_place = separator != SPACES && line.row.cells.len() > 1;
    for (from_end, &column) in columns.iter().rev().enumerate() {
        let by_order = cells.iter().rev().nth(from_end).copied().filter(|_| cells.len() + 1 >= columns.len());
        let unit = if in_place { Some(line.row.cell(column)) } else { by_order };
        if let Some((name, unit)) = names.get_mut(column).zip(unit.filter(|unit| bare_unit(unit).is_some())) {
            *name += &format!(" ({})", unit.trim_matches(['(', ')', '[', ']']));
        }
    }
}

/// `columns` are those in which the rows have cells.
pub fn find(above: &[Line], rows: &[Row], columns: &[usize], separator: u8) -> Header {
    // A name may be a number, as in `threads,time,2024`, but then the line was taken for no row of numbers.
    let could_be_header = |line: &&Line| {
        !line.row.filled().next().is_some_and(cell::is_number) && line.text.contains(char::is_alphabetic)
    };
    let lines: Vec<&Line> = above.iter().filter(could_be_header).collect();
    let telling = |names: &[String]| {
        let roles: Vec<Role> = names.iter().map(|name| heading::role(name)).collect();
        (
            roles.iter().any(|role| matches!(role, Role::Cores(_))),
            roles.iter().any(|role| matches!(role, Role::Value(_))),
        )
    };
    let fitting =
        lines.iter().enumerate().filter_map(|(index, line)| Some((index, aligned(line, rows, columns, separator)?)));
    let best =
        fitting.filter(|(index, _)| lines[*index].row.numbers() == 0 || heading::mentions_cores(lines[*index].text));
    // Of lines that name the cores the lowest is the header, unless it holds only the units.
    let is_units =
        |names: &[String]| names.iter().skip(1).filter(|it| !it.is_empty()).all(|name| bare_unit(name).is_some());
    let Some((index, mut names)) = best.max_by_key(|(_, names)| (telling(names).0, !is_units(names), telling(names).1))
    else {
        let reads_like_one = |line: &&&Line| {
            line.row.filled().count() > 1 && heading::mentions_cores(line.text) && line.row.numbers() == 0
        };
        return lines.iter().rfind(reads_like_one).map_or(Header::None, |line| Header::Misfit { line: line.row.line });
    };
    if let Some(below) = lines.get(index + 1) {
        add_units(&mut names, below, columns, separator);
    }
    Header::Found { line: lines[index].row.line, names }
}
