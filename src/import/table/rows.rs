//! From text to rows of cells, under the separator that the file uses.

use super::cell::{self, Suffix};
use anyhow::{Result, ensure};

pub const SPACES: u8 = b' ';
/// The later wins a tie: a comma may be a decimal mark, and cells may hold spaces.
const SEPARATORS: [u8; 6] = [SPACES, b',', b'&', b'|', b'\t', b';'];
pub const COLUMN_LIMIT: usize = 256;
/// The rows of numbers that choose the separator.
const SAMPLE_ROWS: usize = 200;

pub struct Row {
    pub line: usize,
    pub cells: Box<[Box<str>]>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }

    /// The cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(|cell| &**cell).filter(|cell| !cell.is_empty())
    }

    pub fn numbers(&self) -> usize {
        self.filled().filter(|cell| cell::is_number(cell)).count()
    }

    pub fn is_comment(&self) -> bool {
        self.filled().next().is_some_and(|first| first.starts_with(['#', '%']) || first.starts_with("//"))
    }

    pub fn is_data(&self) -> bool {
        !self.is_comment() && self.numbers() >= 2
    }
}

/// A line's words, with each unit or spread joined to the number before it.
fn words(line: &str) -> Vec<Box<str>> {
    let mut cells: Vec<String> = Vec::new();
    let mut is_labelled = false;
    let words = line.split_whitespace().flat_map(|word| word.split_inclusive('='));
    for word in words.take(4 * COLUMN_LIMIT) {
        let is_label = word.ends_with([':', '=']);
        let word = cell::bare(word.trim_end_matches([':', '=', ',', ';']));
        // In `time: 80 threads: 4` the word names the next number.
        let names_next = is_label && is_labelled;
        let is_unit = || !names_next && !matches!(cell::suffix(word), None | Some(Suffix::None));
        match cells.last_mut() {
            Some(last) if last.ends_with('±') => *last += word,
            Some(last) if cell::is_number(last) && (word == "±" || word != "x" && is_unit()) => {
                *last += &format!(" {word}")
            }
            _ if word.is_empty() => {}
            _ => cells.push(word.into()),
        }
        is_labelled |= is_label && !cells.last().is_some_and(|last| cell::is_number(last));
    }
    cells.into_iter().map(String::into_boxed_str).collect()
}

fn delimited(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).quoting(!b"|&".contains(&separator));
    reader.from_reader(text.as_bytes()).into_records().flatten().map(|record| {
        let (line, start) = record.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
        let blank_lines = text.bytes().skip(start).take_while(|&byte| byte == b'\n').count();
        let mut cells: Vec<Box<str>> = record.iter().take(COLUMN_LIMIT + 1).map(|it| cell::bare(it).into()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Row { line: line + blank_lines, cells: cells.into() }
    })
}

pub fn split(text: &str, separator: u8) -> Box<dyn Iterator<Item = Row> + '_> {
    if separator != SPACES {
        return Box::new(delimited(text, separator));
    }
    Box::new(text.lines().enumerate().map(|(index, line)| Row { line: index + 1, cells: words(line).into() }))
}

/// The one under which most lines are rows of numbers.
pub fn separator(text: &str) -> u8 {
    let with_numbers = text.lines().filter(|line| line.bytes().filter(u8::is_ascii_digit).count() >= 2);
    // An open quote must not make a separator look wrong.
    let closed = with_numbers
        .take(SAMPLE_ROWS)
        .map(|line| line.replace('"', if line.matches('"').count() % 2 == 0 { "\"" } else { "" }));
    let sample = closed.collect::<Vec<_>>().join("\n");
    let score = |&separator: &u8| {
        // `1 120,5` is two numbers, and not 1120 and 5.
        let is_grouped = |cell: &str| separator == b',' && cell::number(cell).is_some_and(|it| it.digits.contains(' '));
        let rows = split(&sample, separator).filter(|row| row.is_data() && !row.filled().any(is_grouped)).count();
        // Spaces also find rows in the prose around a table.
        rows * if separator == SPACES {
            1
        } else if separator == b'|' {
            8
        } else {
            2
        }
    };
    SEPARATORS.into_iter().max_by_key(score).unwrap_or(SPACES)
}

/// Fails on a row that has swallowed others, or is too wide.
pub fn check(row: &Row, separator: u8) -> Result<()> {
    let holds_rows = |cell: &str| {
        cell.lines()
            .skip(1)
            .any(|line| line.as_bytes().contains(&separator) && line.starts_with(|it: char| it.is_ascii_digit()))
    };
    let is_open = |cell: &str| holds_rows(cell) || cell.lines().count() > 3;
    ensure!(
        !row.filled().any(is_open),
        "line {}: a quote is opened there and not closed on that line; close it",
        row.line
    );
    ensure!(row.cells.len() <= COLUMN_LIMIT || !row.is_data(), "line {} has over {COLUMN_LIMIT} columns", row.line);
    Ok(())
}
