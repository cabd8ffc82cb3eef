//! One table as text: its headings and its rows.

use super::rows::Row;

/// A break in the rows, after which another series may begin.
pub struct Break {
    pub before_line: usize,
    pub title: Option<String>,
    pub repeats_header: bool,
}

#[derive(Default)]
pub struct Table {
    /// Empty if there is no header.
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    pub breaks: Vec<Break>,
    /// The line of a header that does not match the rows.
    pub misfit: Option<usize>,
    pub separator: u8,
    /// Of a table that was turned: the line that each column was.
    pub column_lines: Vec<usize>,
}

impl Table {
    pub fn width(&self) -> usize {
        self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)
    }

    pub fn heading(&self, column: usize) -> &str {
        self.headings.get(column).map_or("", String::as_str)
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows.iter().map(move |row| row.cell(column))
    }
}
