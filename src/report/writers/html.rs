//! One self-contained page.

use crate::report::{Block, Document};
use askama::Template;
use memsat_plots::{Figure, Theme};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    title: &'a str,
    blocks: &'a [Block],
}

fn dark_svg(figure: &Figure) -> String {
    let mut dark = figure.clone();
    dark.theme = Theme::Dark;
    dark.svg()
}

/// By two lines that every release's template has had.
pub fn write(document: &Document) -> anyhow::Result<String> {
    Ok(Page { title: &document.title, blocks: &document.blocks }.render()?)
}
