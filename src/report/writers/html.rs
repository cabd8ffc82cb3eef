//! One self-contained page.

use crate::report::{Block, Document};
use crate::text::one_line;
use askama::Template;
use memsat_plots::{Figure, Theme};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    title: &'a str,
    body: String,
}

#[derive(Template)]
#[template(path = "blocks.html")]
struct Blocks<'a> {
    blocks: &'a [Block],
}

impl<'a> Blocks<'a> {
    fn of(blocks: &'a [Block]) -> Self {
        Self { blocks }
    }
}

fn dark_svg(figure: &Figure) -> String {
    let mut dark = figure.clone();
    dark.theme = Theme::Dark;
    dark.svg()
}

/// A text's pieces, each with whether it stood between backticks.
fn spans(text: &str) -> Vec<(String, bool)> {
    let text = one_line(text);
    if !text.matches('`').count().is_multiple_of(2) {
        return vec![(text, false)];
    }
    text.split('`').map(String::from).zip([false, true].into_iter().cycle()).collect()
}

pub fn write(document: &Document) -> anyhow::Result<String> {
    Ok(Page { title: &document.title, body: Blocks::of(&document.blocks).render()? }.render()?)
}
