//! A table of values, shaded by size.

use crate::canvas::{Canvas, HPos, Rect};
use crate::text::{NORMAL, SMALL, shorten, text_width};
use crate::ticks::{drawable, short};

/// For the label and the columns' names.
const HEAD: f64 = 42.0;

pub fn height(rows: usize, each: f64) -> f64 {
    HEAD + rows as f64 * each.min(400.0 / rows as f64).max(16.0)
}

pub fn draw(canvas: &Canvas, frame: Rect, label: &str, columns: &[String], rows: &[(String, Vec<Option<f64>>)]) {
    let palette = &canvas.palette;
    let names = rows.iter().map(|row| text_width(&row.0, SMALL)).fold(0.0, f64::max).min(0.3 * frame.width());
    let rect = Rect { left: frame.left + names + 8.0, top: frame.top + HEAD, ..frame };
    let (width, height) = (rect.width() / columns.len() as f64, rect.height() / rows.len() as f64);
    let largest = rows.iter().flat_map(|row| &row.1).filter_map(|value| drawable((*value)?)).fold(1e-12, f64::max);
    let size = (width / 3.0).min(NORMAL);
    canvas.text(
        &shorten(label, NORMAL, rect.width()),
        (rect.left + rect.width() / 2.0, frame.top),
        NORMAL,
        HPos::Center,
        palette.ink,
    );
    for (column, name) in columns.iter().enumerate() {
        let at = (rect.left + (column as f64 + 0.5) * width, rect.top - 16.0);
        canvas.text(&shorten(name, size.min(SMALL), width - 2.0), at, size.min(SMALL), HPos::Center, palette.muted);
    }
    for (row, (name, values)) in rows.iter().enumerate() {
        let top = rect.top + row as f64 * height;
        canvas.text(
            &shorten(name, SMALL, names + 1.0),
            (rect.left - 6.0, top + height / 2.0 - 6.0),
            SMALL,
            HPos::Right,
            palette.muted,
        );
        for (column, value) in values.iter().take(columns.len()).map(|value| value.and_then(drawable)).enumerate() {
            let left = rect.left + column as f64 * width;
            let cell = Rect { left, top, right: left + width - 2.0, bottom: top + height - 2.0 };
            canvas.fill(cell, palette.series(0), value.map_or(0.03, |value| 0.06 + 0.5 * value / largest));
            canvas.text(
                &value.map_or("–".into(), short),
                (left + width / 2.0 - 1.0, top + (height - size) / 2.0),
                size,
                HPos::Center,
                palette.ink,
            );
        }
    }
}
