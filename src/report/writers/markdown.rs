//! Markdown that MkDocs, MyST and wikis all read alike.

use crate::report::{Block, Document};

/// Entities where a backslash is not understood everywhere.
fn escape(text: &str) -> String {
    let letter = |(at, letter): (usize, char)| match letter {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '|' | '~' | '$' | '{' => format!("&#{};", u32::from(letter)),
        '\\' | '`' | '*' | '_' | '[' | ']' | '#' => format!("\\{letter}"),
        '-' | '+' | '=' if at == 0 => format!("&#{};", u32::from(letter)),
        _ if letter.is_control() => " ".into(),
        _ => letter.to_string(),
    };
    text.char_indices().map(letter).collect()
}

fn row(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
}

fn blocks(all: &[Block], figure_prefix: Option<&str>) -> String {
    let block = |block: &Block| {
        Some(match block {
            Block::Answer(text) => format!("**{}**", escape(text)),
            Block::Heading(text) => format!("## {}", escape(text)),
            Block::Text(text) => escape(text),
            Block::List(items) => items.iter().map(|item| format!("- {}", escape(item))).collect::<Vec<_>>().join("\n"),
            Block::Code(text) => text.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n"),
            Block::Figure(name, figure) => format!("![{}]({}-{name}.svg)", escape(&figure.title), figure_prefix?),
            Block::Details(line, inside) => format!("### {}\n\n{}", escape(line), blocks(inside, None)),
            Block::Table(table) => {
                let rule =
                    row(table.numeric_columns().into_iter().map(|numeric| if numeric { "---:" } else { "---" }.into()));
                let mut lines: Vec<String> = [&table.header]
                    .into_iter()
                    .chain(&table.rows)
                    .map(|cells| row(cells.iter().map(|it| escape(it))))
                    .collect();
                lines.insert(1, rule);
                lines.join("\n")
            }
        })
    };
    Vec::from_iter(all.iter().filter_map(block)).join("\n\n")
}

/// Figures are linked as `PREFIX-NAME.svg`, or left out without a prefix.
pub fn write(document: &Document, figure_prefix: Option<&str>) -> String {
    format!("# {}\n\n{}\n", escape(&document.title), blocks(&document.blocks, figure_prefix))
}
