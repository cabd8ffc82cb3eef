//! Horizontal bars with their values at the ends.

use crate::canvas::{Canvas, HPos, Rect};
use crate::chart::{Chart, X_AXIS};
use crate::legend::Legend;
use crate::lines::whisker;
use crate::text::{NORMAL, SMALL, shorten, text_width};
use crate::ticks::{Ticks, drawable, short};
use crate::{Bar, Scale};

const BAR: f64 = 15.0;
const GAP: f64 = 10.0;

fn groups(bars: &[Bar]) -> impl Iterator<Item = &[Bar]> {
    bars.chunk_by(|a, b| a.category == b.category)
}

pub fn height(bars: &[Bar]) -> f64 {
    bars.len() as f64 * BAR + (groups(bars).count() + 1) as f64 * GAP + X_AXIS
}

pub fn draw(canvas: &Canvas, frame: Rect, axis: &str, bars: &[Bar], legend: &Legend) {
    let names = bars.iter().map(|bar| text_width(&bar.category, NORMAL)).fold(0.0, f64::max).min(0.35 * frame.width());
    let frame = Rect { left: frame.left + names + 10.0, right: frame.right - 36.0, ..frame };
    let longest =
        bars.iter().filter_map(|bar| Some(drawable(bar.value?)? * (1.0 + whisker(bar.spread)))).fold(0.0, f64::max);
    let ticks = Ticks::new(Scale::Linear, (0.0, longest), frame.width() / 60.0);
    let chart = Chart::draw(canvas, frame, (ticks, axis), None);
    let rect = chart.rect;
    let stretch = rect.height() / (height(bars) - X_AXIS);
    let (palette, place) = (&canvas.palette, |value: f64| chart.place(value, 0.0).0);
    let mut top = rect.top + GAP * stretch;
    for group in groups(bars) {
        let middle = top + group.len() as f64 * BAR * stretch / 2.0;
        canvas.text(
            &shorten(&group[0].category, NORMAL, names + 1.0),
            (rect.left - 8.0, middle - 7.0),
            NORMAL,
            HPos::Right,
            palette.ink,
        );
        for bar in group {
            let (value, spread, middle) =
                (bar.value.and_then(drawable), whisker(bar.spread), top + BAR * stretch / 2.0 - 1.0);
            let length = value.unwrap_or(0.0);
            canvas.fill(
                Rect { top, right: place(length), bottom: top + BAR * stretch - 2.0, ..rect },
                palette.series(legend.index(&bar.series)),
                1.0,
            );
            if spread > 0.0 {
                canvas.line(
                    &[(place(length * (1.0 - spread)), middle), (place(length * (1.0 + spread)), middle)],
                    palette.ink,
                    1,
                );
            }
            canvas.text(
                &value.map_or("not measured".into(), short),
                (place(length * (1.0 + spread)) + 5.0, middle - 4.0),
                SMALL,
                HPos::Left,
                palette.ink,
            );
            top += BAR * stretch;
        }
        top += GAP * stretch;
    }
}
