//! Labels inside a plot, each where it covers least.

use crate::canvas::{Canvas, HPos, Point, Rect};
use crate::text::{SMALL, text_width};
use plotters::prelude::RGBColor;

const ROW: f64 = SMALL + 3.0;

pub struct Labels {
    plot: Rect,
    /// Points that have been drawn on.
    pub inked: Vec<Point>,
    taken: Vec<Rect>,
}

/// Points along a line, close enough that no label fits between them.
pub fn trace(from: Point, to: Point) -> impl Iterator<Item = Point> {
    let steps = ((to.0 - from.0).hypot(to.1 - from.1) / 5.0).clamp(1.0, 400.0) as u32;
    (0..=steps)
        .map(move |step| f64::from(step) / f64::from(steps))
        .map(move |t| (from.0 + t * (to.0 - from.0), from.1 + t * (to.1 - from.1)))
}

/// The width and the height of a label.
pub fn size(rows: &[String]) -> Point {
    (rows.iter().map(|row| text_width(row, SMALL)).fold(0.0, f64::max) + 6.0, rows.len() as f64 * ROW + 2.0)
}

impl Labels {
    pub fn new(plot: Rect) -> Self {
        Self { plot, inked: Vec::new(), taken: Vec::new() }
    }

    /// Each top left corner comes with what it costs, in covered points. `None` if none is free.
    pub fn find_room(&mut self, rows: &[String], corners: impl Iterator<Item = (Point, usize)>) -> Option<Rect> {
        let (width, height) = size(rows);
        let boxes =
            corners.map(|((left, top), cost)| (Rect { left, top, right: left + width, bottom: top + height }, cost));
        let is_inside = |it: Rect| self.plot.holds((it.left, it.top)) && self.plot.holds((it.right, it.bottom));
        let free = boxes.filter(|&(it, _)| is_inside(it) && !self.taken.iter().any(|other| other.meets(it)));
        let (best, _) =
            free.min_by_key(|(it, cost)| cost + self.inked.iter().filter(|&&point| it.holds(point)).count())?;
        self.taken.push(best);
        Some(best)
    }

    /// No label will cover it.
    pub fn keep_free(&mut self, rect: Rect) {
        self.taken.push(rect);
    }
}

pub fn draw(canvas: &Canvas, rect: Rect, rows: &[String], colour: RGBColor) {
    canvas.fill(rect, canvas.palette.background, 0.85);
    for (index, row) in rows.iter().enumerate() {
        canvas.text(row, (rect.left + 3.0, rect.top + 3.0 + index as f64 * ROW), SMALL, HPos::Left, colour);
    }
}
