//! The tables in a text: their headings, their rows, and the lines that were left out.

use super::cell;
use super::header::{self, Header, Line};
use super::heading::{self, Role};
use super::rows::{self, Row, SPACES};
use super::sheet::{Break, Table};
use anyhow::{Result, ensure};
use std::collections::HashMap;

const TABLE_LIMIT: usize = 1000;
/// Rows times columns.
const CELL_LIMIT: usize = 4_000_000;
/// A header is among the last few lines above its rows.
const LINES_ABOVE: usize = 8;

#[derive(Default)]
pub struct Grid {
    pub tables: Vec<Table>,
    /// Lines that have digits and lie among or under the rows, but are no row.
    pub left_out: Vec<usize>,
}

/// Which of a row's cells are numbers or stand for one, without a remark at its end.
fn shape(row: &Row) -> Vec<bool> {
    let before_remark = row.cells.iter().take_while(|cell| !cell.starts_with(['(', '#']));
    let mut shape: Vec<bool> = before_remark.map(|cell| cell::is_number(cell) || cell::is_missing(cell)).collect();
    while shape.pop_if(|is_number| !*is_number).is_some() {}
    shape
}

/// The columns in which the rows have cells.
fn columns_in_use(rows: &[Row], without_remarks: bool) -> Vec<usize> {
    let mut in_use = [false; rows::COLUMN_LIMIT];
    for row in rows {
        let width = if without_remarks { shape(row).len() } else { row.cells.len() };
        in_use.iter_mut().zip(&row.cells).take(width).for_each(|(used, cell)| *used |= !cell.is_empty());
    }
    (0..in_use.len()).filter(|&column| in_use[column]).collect()
}

/// Tabs that only line the cells up separate once.
fn close_up_tabs(rows: &mut [Row]) {
    let filled = rows[0].filled().count();
    if rows.iter().all(|row| row.filled().count() == filled)
        && rows.iter().any(|row| row.cells.len() != rows[0].cells.len())
    {
        rows.iter_mut().for_each(|row| row.cells = row.filled().map(Box::from).collect());
    }
}

fn header_of(above: &[Line], rows: &[Row], separator: u8) -> Header {
    if above.is_empty() {
        return Header::None;
    }
    // Words after the last number may be columns with a name, or remarks without one.
    let (all, without_remarks) = (columns_in_use(rows, false), columns_in_use(rows, true));
    let are_columns = separator != SPACES || rows.iter().all(|row| row.cells.len() == all.len());
    match header::find(above, rows, &all, separator) {
        found @ Header::Found { .. } if are_columns => found,
        _ => header::find(above, rows, &without_remarks, separator),
    }
}

fn starts_like_a_row(text: &str) -> bool {
    text.trim_start_matches(|it: char| !it.is_alphanumeric()).starts_with(|it: char| it.is_ascii_digit())
}

impl Grid {
    /// Adds rows that follow each other without a break: to the last table, if they continue it.
    fn add(&mut self, above: &[Line], mut rows: Vec<Row>, separator: u8) -> Result<()> {
        if separator == b'\t' {
            close_up_tabs(&mut rows);
        }
        let header = header_of(above, &rows, separator);
        let is_alike = |last: &Table| last.rows.last().is_some_and(|row| row.cells.len() == rows[0].cells.len());
        let continues = self.tables.last().is_some_and(|last| match &header {
            _ if super::layout::has_counts_across(&rows[0]) => false,
            Header::Found { names, .. } if *names == last.headings => true,
            Header::Found { names, .. } => {
                last.rows.len() > 1
                    && is_alike(last)
                    && names.iter().all(|name| !matches!(heading::role(name), Role::Cores(_) | Role::Value(_)))
            }
            Header::Misfit { .. } => last.rows.len() > 1 && is_alike(last),
            Header::None => true,
        });
        let (header_line, names, misfit) = match header {
            Header::Found { line, names }
                if !continues || self.tables.last().is_some_and(|it| it.headings == names) =>
            {
                (Some(line), names, None)
            }
            Header::Misfit { line } => (None, Vec::new(), Some(line)),
            _ => (None, Vec::new(), None),
        };
        // Above a header stands a title; elsewhere a line that starts with a number may have been meant as a row.
        let is_title =
            |line: &&Line| header_line.map_or(!starts_like_a_row(line.text), |header| line.row.line < header);
        let title = above.iter().rfind(is_title);
        if self.tables.is_empty() {
            let last_title = header_line.or(title.map(|it| it.row.line));
            self.left_out.retain(|&line| Some(line) > last_title);
        } else if let Some(header) = header_line {
            let first = title.map_or(header, |it| it.row.line);
            let from_title = self.left_out.split_off(self.left_out.partition_point(|&line| line < first));
            self.left_out.extend(from_title.into_iter().filter(|&line| line > header));
        }
        let title =
            title.map(|line| line.text.trim_matches(|it: char| !it.is_alphanumeric()).chars().take(60).collect());
        if !continues {
            ensure!(self.tables.len() < TABLE_LIMIT, "it holds over {TABLE_LIMIT} tables");
            self.tables.push(Table { headings: names, misfit, separator, ..Table::default() });
        }
        if let Some(table) = self.tables.last_mut() {
            table.breaks.push(Break { before_line: rows[0].line, title, repeats_header: header_line.is_some() });
            table.rows.append(&mut rows);
        }
        Ok(())
    }

    /// Where spaces separate, any sentence with two numbers looks like a row, so only those of the usual shape stay.
    fn keep_usual_rows(&mut self, table: &mut Table, lines: &[&str]) -> Result<()> {
        let mut shapes: HashMap<Vec<bool>, usize> = HashMap::new();
        table.rows.iter().for_each(|row| *shapes.entry(shape(row)).or_default() += 1);
        let Some((usual, _)) = shapes.into_iter().max_by_key(|(shape, rows)| (*rows, shape.len(), shape.clone()))
        else {
            return Ok(());
        };
        let whole =
            table.rows.iter().find(|row| shape(row) == usual).map(|row| (lines[row.line - 1], row.cells.clone()));
        let Some((whole_line, whole_cells)) = whole else { return Ok(()) };
        let starts =
            Vec::from_iter(whole_cells.iter().take(usual.len()).map(|cell| whole_line.rfind(&**cell).unwrap_or(0)));
        for row in std::mem::take(&mut table.rows) {
            let own = shape(&row);
            if own.len() < usual.len() && usual.starts_with(&own) && row.cells.len() < usual.len() {
                // Only its place in the line shows that the cells missing are the last ones.
                let fits = lines[row.line - 1].trim_end().len() <= starts[own.len()] + 1;
                ensure!(fits, "line {} has fewer cells than the others; write - for each that is missing", row.line);
            }
            let is_usual = own.iter().zip(&usual).all(|(own, usual)| own == usual) || usual.len() == row.cells.len();
            if is_usual { table.rows.push(row) } else { self.left_out.push(row.line) }
        }
        Ok(())
    }
}

/// Whether a row with one number is like the row before, and has a missing or faulty cell.
fn has_gap(row: &Row, before: &Row) -> bool {
    let start_with_numbers = [row, before].iter().all(|row| cell::is_number(row.cell(0)));
    start_with_numbers && row.cells.len() == before.cells.len()
}

/// `lines` are those of `text`.
pub fn read(text: &str, lines: &[&str]) -> Result<Grid> {
    let (mut grid, separator) = (Grid::default(), rows::separator(text));
    let (mut above, mut block): (Vec<Line>, Vec<Row>) = (Vec::new(), Vec::new());
    let mut last_line = 0;
    for row in rows::split(text, separator).filter(|row| row.filled().next().is_some()) {
        rows::check(&row, separator)?;
        let follows_blank = row.line > std::mem::replace(&mut last_line, row.line) + 1;
        if !row.filled().any(|cell| cell.contains(char::is_alphanumeric)) {
            continue;
        }
        let is_data = row.is_data() || block.last().is_some_and(|before| has_gap(&row, before));
        if !block.is_empty() && (follows_blank || !is_data) {
            grid.add(&std::mem::take(&mut above), std::mem::take(&mut block), separator)?;
        }
        if is_data {
            block.push(row);
            continue;
        }
        let text = lines.get(row.line - 1).copied().unwrap_or_default();
        if starts_like_a_row(text) || row.numbers() > 0 {
            grid.left_out.push(row.line);
        }
        if above.len() == LINES_ABOVE {
            above.remove(0);
        }
        above.push(Line { row, text });
    }
    if !block.is_empty() {
        grid.add(&above, block, separator)?;
    }
    for mut table in std::mem::take(&mut grid.tables) {
        ensure!(
            table.rows.len() * table.width() <= CELL_LIMIT,
            "a table has over {CELL_LIMIT} cells, empty ones included"
        );
        super::layout::promote_first_row(&mut table);
        if separator == SPACES {
            grid.keep_usual_rows(&mut table, lines)?;
        }
        grid.tables.push(table);
    }
    // A title with two numbers in it is no table.
    if grid.tables.iter().any(|table| table.rows.len() > 1 || !table.headings.is_empty()) {
        let (tables, titles): (Vec<Table>, Vec<Table>) = std::mem::take(&mut grid.tables)
            .into_iter()
            .partition(|table| table.rows.len() > 1 || !table.headings.is_empty());
        grid.left_out.extend(titles.iter().flat_map(|title| &title.rows).map(|row| row.line));
        grid.tables = tables;
    }
    Ok(grid)
}
