//! Text for a terminal. The styles are stripped on the way out where there is none, or `NO_COLOR` is set.

use crate::report::document::Table;
use crate::report::{Block, Document};
use crate::text::one_line;
use clap::builder::styling::Style;
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, presets};
use textwrap::core::display_width;

const BOLD: Style = Style::new().bold();
const BAR_WIDTH: f64 = 24.0;
/// Of each column.
const PADDING: usize = 2;
const INDENT: &str = "  ";
const NARROWEST_NAME: usize = 12;

fn bar(share: f64) -> String {
    let eighths = (share.clamp(0.0, 1.0) * BAR_WIDTH * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// Names differ at their ends more often than in the middle.
fn cut(name: &str, width: usize) -> String {
    let letters = Vec::from_iter(name.chars());
    let with = |kept: usize| {
        String::from_iter(letters[..kept / 2].iter().chain(&['…']).chain(&letters[letters.len() - kept.div_ceil(2)..]))
    };
    if display_width(name) <= width {
        return name.into();
    }
    (0..letters.len().min(width)).rev().map(with).find(|it| display_width(it) <= width).unwrap_or_default()
}

/// The widest of the columns of names is narrowed until the table fits.
fn column_widths(table: &Table, width: usize) -> Vec<usize> {
    let widest = |column: usize| {
        table.rows.iter().chain([&table.header]).map(|row| display_width(&one_line(&row[column]))).max()
    };
    let mut widths = Vec::from_iter((0..table.header.len()).filter_map(widest));
    while widths.iter().map(|it| it + PADDING).sum::<usize>() > width {
        let of_names = widths.iter_mut().zip(&table.header).filter(|(_, name)| table.names.contains(&name.as_str()));
        match of_names.map(|(width, _)| width).max().filter(|width| **width > NARROWEST_NAME) {
            Some(width) => *width -= 1,
            None => break,
        }
    }
    widths
}

fn wrapped(text: &str, width: Option<usize>) -> String {
    let options =
        textwrap::Options::new(width.unwrap_or(usize::MAX)).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&one_line(text), options)
}

fn table(table: &Table, width: Option<usize>) -> String {
    let widths = column_widths(table, width.unwrap_or(usize::MAX));
    let longest = table.bars.iter().map(|&(value, _)| value).fold(f64::MIN_POSITIVE, f64::max);
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(presets::NOTHING).set_header(table.header.iter().map(|name| one_line(name)));
    for (index, row) in table.rows.iter().enumerate() {
        let curve = table.bars.get(index).map(|(value, note)| format!("{} {note}", bar(value / longest)));
        drawn.add_row(row.iter().zip(&widths).map(|(cell, &width)| cut(&one_line(cell), width)).chain(curve));
    }
    if let Some(width) = width.filter(|_| table.wraps) {
        drawn.set_content_arrangement(ContentArrangement::Dynamic).set_width(width as u16);
        drawn.set_constraints(vec![ColumnConstraint::ContentWidth; table.header.len() - 1]);
    }
    for (column, _) in
        drawn.column_iter_mut().zip(table.numeric_columns()).filter(|(_, numeric)| *numeric && !table.wraps)
    {
        column.set_cell_alignment(CellAlignment::Right);
    }
    drawn.trim_fmt()
}

pub fn write(document: &Document) -> String {
    blocks(&document.blocks, document.width)
}

fn blocks(all: &[Block], width: Option<usize>) -> String {
    let mut text = String::new();
    let mut joins_previous = true;
    for block in all {
        let part = match block {
            Block::Answer(line) | Block::Heading(line) => format!("{BOLD}{}{BOLD:#}", wrapped(line, width)),
            Block::Text(line) => wrapped(line, width),
            Block::List(items) => {
                items.iter().map(|item| format!(" - {}", one_line(item))).collect::<Vec<_>>().join("\n")
            }
            Block::Code(lines) => {
                lines.lines().map(|line| format!("    {}", one_line(line))).collect::<Vec<_>>().join("\n")
            }
            Block::Table(rows) => table(rows, width),
            Block::Details(line, inside) => {
                let inside = blocks(inside, width.map(|width| width - INDENT.len()));
                format!("\n{}\n{}", wrapped(line, width), textwrap::indent(inside.trim_end(), INDENT))
            }
            Block::Figure(..) => continue,
        };
        if matches!(block, Block::Heading(_)) && !text.is_empty() || matches!(block, Block::Table(_)) && !joins_previous
        {
            text.push('\n');
        }
        joins_previous = matches!(block, Block::Heading(_));
        text += &(part + "\n");
    }
    text
}
