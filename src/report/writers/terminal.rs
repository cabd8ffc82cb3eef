//! Text for a terminal. The styles are stripped on the way out where there is none, or `NO_COLOR` is set.

use crate::report::document::Table;
use crate::report::{Block, Document};
use crate::text::one_line;
use clap::builder::styling::Style;
use comfy_table::{CellAlignment, presets};

const BOLD: Style = Style::new().bold();
const BAR_WIDTH: f64 = 24.0;

fn bar(share: f64) -> String {
    let eighths = (share.clamp(0.0, 1.0) * BAR_WIDTH * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn table(table: &Table) -> String {
    let longest = table.bars.iter().map(|&(value, _)| value).fold(f64::MIN_POSITIVE, f64::max);
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(presets::NOTHING).set_header(table.header.iter().map(|name| one_line(name)));
    for (index, row) in table.rows.iter().enumerate() {
        let curve = table.bars.get(index).map(|(value, note)| format!("{} {note}", bar(value / longest)));
        drawn.add_row(row.iter().map(|cell| one_line(cell)).chain(curve));
    }
    for (column, _) in drawn.column_iter_mut().zip(table.numeric_columns()).filter(|(_, numeric)| *numeric) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    drawn.trim_fmt()
}

pub fn write(document: &Document) -> String {
    let mut text = String::new();
    let mut joins_previous = true;
    for block in &document.blocks {
        let part = match block {
            Block::Answer(line) | Block::Heading(line) => format!("{BOLD}{}{BOLD:#}", one_line(line)),
            Block::Text(line) => one_line(line),
            Block::List(items) => {
                items.iter().map(|item| format!(" - {}", one_line(item))).collect::<Vec<_>>().join("\n")
            }
            Block::Code(lines) => {
                lines.lines().map(|line| format!("    {}", one_line(line))).collect::<Vec<_>>().join("\n")
            }
            Block::Table(rows) => table(rows),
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
