//! One self-contained page.

use crate::report::{Block, Document};
use crate::text::one_line;
use askama::Template;
use memsat_plots::{Figure, Panel, Theme};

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

/// For a telephone's screen. The height is only a limit.
const NARROW_SIZE: (u32, u32) = (420, 4000);

/// Each with the classes by which the page's style picks one. Bars and tables of values need their width, and scroll.
fn drawings(figure: &Figure) -> Vec<(String, String)> {
    let has_narrow = figure.panels.iter().all(|panel| matches!(panel, Panel::Lines { .. } | Panel::Scatter { .. }));
    let sizes = if has_narrow {
        vec![("broad", figure.size), ("narrow", Some(NARROW_SIZE))]
    } else {
        vec![("scrolls", figure.size)]
    };
    let mut drawings = Vec::new();
    for ((width, size), (colours, theme)) in
        sizes.into_iter().flat_map(|size| [(size, ("light", Theme::Light)), (size, ("dark", Theme::Dark))])
    {
        let mut figure = figure.clone();
        (figure.size, figure.theme) = (size, theme);
        drawings.push((format!("{colours} {width}"), figure.svg()));
    }
    drawings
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
