//! Places the title, the panels, the legend and the caption.

use crate::canvas::{Canvas, HPos, Palette, Rect, with_dashes};
use crate::legend::{Legend, Placed, SWATCH};
use crate::text::{NORMAL, SMALL, wrap};
use crate::{Figure, Panel, bars, grid, lines, scatter};
use plotters::prelude::{IntoDrawingArea, SVGBackend};

const WIDTH: u32 = 900;
/// In a figure narrower than this, the panels stand one under the other, and texts may take more lines.
const NARROW: u32 = 480;
const MARGIN: f64 = 18.0;
const TITLE: f64 = 17.0;
const LEGEND_ROW: f64 = 20.0;

pub fn draw(figure: &Figure) -> String {
    let width = figure.size.map_or(WIDTH, |(width, _)| width.clamp(320, 8000));
    let inner = f64::from(width) - 2.0 * MARGIN;
    let is_narrow = width < NARROW;
    let title = wrap(&figure.title, TITLE, inner, if is_narrow { 4 } else { 2 });
    let caption = wrap(&figure.caption, SMALL, inner, if is_narrow { 12 } else { 5 });
    let (columns, rows) = if is_narrow { (1, figure.panels.len()) } else { (figure.panels.len(), 1) };
    let legend = Legend::of(figure);
    let entries = legend.flow(inner);
    let legend_height = entries.last().map_or(0.0, |entry| (entry.row + 1) as f64 * LEGEND_ROW + 8.0);
    let (above, below) =
        (MARGIN + title.len() as f64 * 23.0 + 10.0, legend_height + caption.len() as f64 * 15.0 + MARGIN + 6.0);
    let heights = figure.panels.iter().map(|panel| match panel {
        Panel::Lines { .. } => (140.0, 360.0),
        Panel::Scatter { .. } => (300.0, 500.0),
        Panel::Bars { bars, .. } => (bars::height(bars), bars::height(bars)),
        Panel::Grid { rows, .. } => (grid::height(rows.len(), 16.0), grid::height(rows.len(), 44.0)),
    });
    let (least, usual) = (
        heights.clone().map(|(least, _)| least).fold(0.0, f64::max),
        heights.map(|(_, usual)| usual).fold(0.0, f64::max),
    );
    // A height too small to hold everything grows, so that nothing overlaps.
    let panel_height =
        figure.size.map_or(usual, |(_, height)| (f64::from(height.min(8000)) - above - below).max(least));
    let panel_height = if is_narrow { panel_height.min(0.8 * usual).max(least) } else { panel_height };
    let panels_bottom = above + rows as f64 * panel_height;
    let mut svg = String::new();
    let size = (width, (panels_bottom + below).round() as u32);
    let canvas = Canvas {
        area: SVGBackend::with_string(&mut svg, size).into_drawing_area(),
        palette: Palette::of(figure.theme),
    };
    let _ = canvas.area.fill(&canvas.palette.background);
    for (row, line) in title.iter().enumerate() {
        canvas.text(line, (MARGIN, MARGIN + row as f64 * 23.0), TITLE, HPos::Left, canvas.palette.ink);
    }
    let step = (inner + MARGIN) / columns as f64;
    for (place, panel) in figure.panels.iter().enumerate() {
        let left = MARGIN + (place % columns) as f64 * step;
        let top = above + (place / columns) as f64 * panel_height;
        let frame = Rect { left, top, right: left + step - MARGIN, bottom: top + panel_height };
        match panel {
            Panel::Lines { x, y, series, guides } => lines::draw(&canvas, frame, [x, y], series, guides, &legend),
            Panel::Scatter { x, y, limits, bubbles } => scatter::draw(&canvas, frame, [x, y], limits, bubbles, &legend),
            Panel::Bars { axis, bars } => bars::draw(&canvas, frame, axis, bars, &legend),
            Panel::Grid { label, columns, rows } => grid::draw(&canvas, frame, label, columns, rows),
        }
    }
    let top = panels_bottom + 8.0;
    for (index, Placed { label, row, offset }) in entries.iter().enumerate() {
        let (x, y) = (MARGIN + offset, top + *row as f64 * LEGEND_ROW);
        legend.swatch(&canvas, index, (x, y + 6.0));
        canvas.text(label, (x + SWATCH, y), NORMAL, HPos::Left, canvas.palette.ink);
    }
    for (row, line) in caption.iter().enumerate() {
        canvas.text(line, (MARGIN, top + legend_height + row as f64 * 15.0), SMALL, HPos::Left, canvas.palette.muted);
    }
    // That ends the document.
    drop(canvas);
    with_dashes(svg)
}
