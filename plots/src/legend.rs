//! The legend, which also gives each series its colour and marker.

use crate::canvas::{Canvas, Rect};
use crate::text::{NORMAL, shorten, text_width};
use crate::{Figure, Panel, Style};

/// The room for an entry's sample of its line or bar.
pub const SWATCH: f64 = 32.0;
const LEGEND_LIMIT: usize = 24;
/// With more entries, none is wider than half a row.
const FULL_WIDTH_LIMIT: usize = 12;

struct Entry<'a> {
    label: &'a str,
    /// `None` is a bar.
    style: Option<Style>,
}

/// An entry's label where it is to stand.
pub struct Placed {
    pub label: String,
    pub row: usize,
    pub offset: f64,
}

/// The figure's labels in order of appearance, which gives each its colour and marker.
pub struct Legend<'a>(Vec<Entry<'a>>);

impl<'a> Legend<'a> {
    pub fn of(figure: &'a Figure) -> Self {
        let mut entries = Vec::new();
        for panel in &figure.panels {
            match panel {
                Panel::Lines { series, .. } => entries
                    .extend(series.iter().map(|series| Entry { label: &series.label, style: Some(series.style) })),
                Panel::Bars { bars, .. } => {
                    entries.extend(bars.iter().map(|bar| Entry { label: &bar.series, style: None }))
                }
                Panel::Scatter { bubbles, .. } => {
                    entries.extend(bubbles.iter().map(|it| Entry { label: &it.series, style: Some(Style::Bubbles) }))
                }
                Panel::Grid { .. } => {}
            }
        }
        let mut seen = std::collections::HashSet::new();
        entries.retain(|entry| seen.insert(entry.label));
        entries.sort_by_key(|entry| entry.style == Some(Style::Ideal));
        Self(entries)
    }

    pub fn index(&self, label: &str) -> usize {
        self.0.iter().position(|entry| entry.label == label).unwrap_or(0)
    }

    /// The entries, flowed into `width`.
    pub fn flow(&self, width: f64) -> Vec<Placed> {
        let (mut row, mut x) = (0, 0.0);
        let widest = if self.0.len() > FULL_WIDTH_LIMIT { width / 2.0 - 20.0 } else { width };
        let mut place = |label: String| {
            let label = shorten(&label, NORMAL, widest - SWATCH);
            let needed = SWATCH + text_width(&label, NORMAL);
            if x > 0.0 && x + needed > width {
                (row, x) = (row + 1, 0.0);
            }
            x += needed + 20.0;
            Placed { label, row, offset: x - needed - 20.0 }
        };
        let more = (self.0.len() > LEGEND_LIMIT).then(|| format!("and {} more", self.0.len() - LEGEND_LIMIT));
        self.0.iter().take(LEGEND_LIMIT).map(|entry| entry.label.to_string()).chain(more).map(&mut place).collect()
    }

    pub fn swatch(&self, canvas: &Canvas, index: usize, (x, y): (f64, f64)) {
        let (colour, ends) = (canvas.palette.series(index), [(x, y), (x + SWATCH - 8.0, y)]);
        let Some(&Entry { style, .. }) = self.0.get(index).filter(|_| index < LEGEND_LIMIT) else { return };
        match style {
            None | Some(Style::Area) => {
                canvas.fill(Rect { left: x + 6.0, top: y - 6.0, right: ends[1].0, bottom: y + 6.0 }, colour, 1.0)
            }
            Some(Style::Ideal) => canvas.dashes(ends[0], ends[1]),
            Some(Style::Curve | Style::Line) => canvas.line(&ends, colour, 2),
            Some(Style::Bubbles) => crate::scatter::bubble(canvas, (x + 15.0, y), 6.0, colour),
            Some(Style::Dots) => {}
        }
        if matches!(style, Some(Style::Curve | Style::Dots)) {
            canvas.marker(index, (x + 12.0, y), 4.0);
        }
    }
}
