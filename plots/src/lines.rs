//! Series against two axes, with guides labelled where they cover least.

use crate::canvas::{Canvas, NORMAL, Point, Rect, SMALL, shorten, text_width, wrap};
use crate::legend::Legend;
use crate::scene::Align;
use crate::ticks::{Ticks, drawable};
use crate::{Axis, Datum, Guide, Scale, Series, Style};

/// The room under a plot for its ticks and label.
pub const X_AXIS: f64 = 42.0;
const LABEL_ROW: f64 = SMALL + 3.0;

struct Plot {
    rect: Rect,
    x: Ticks,
    y: Ticks,
}

impl Plot {
    fn place(&self, x: f64, y: f64) -> Point {
        (self.rect.left + self.x.share(x) * self.rect.width(), self.rect.bottom - self.y.share(y) * self.rect.height())
    }
}

fn value(datum: &Datum) -> Option<Point> {
    drawable(datum.x).zip(drawable(datum.y?))
}

pub fn whisker(spread: Option<f64>) -> f64 {
    spread.and_then(drawable).map_or(0.0, |spread| spread.min(1.0))
}

pub fn draw_x_axis(canvas: &Canvas, rect: Rect, ticks: &Ticks, label: &str) {
    let palette = &canvas.palette;
    for (at, text) in &ticks.marks {
        let x = rect.left + ticks.share(*at) * rect.width();
        canvas.line(&[(x, rect.top), (x, rect.bottom + 4.0)], palette.grid, 1);
        canvas.text(text, (x, rect.bottom + 8.0), SMALL, Align::Centre, palette.muted);
    }
    canvas.line(&[(rect.left, rect.bottom), (rect.right, rect.bottom)], palette.muted, 1);
    canvas.text(
        &shorten(label, NORMAL, rect.width()),
        (rect.left + rect.width() / 2.0, rect.bottom + 25.0),
        NORMAL,
        Align::Centre,
        palette.ink,
    );
}

fn frame(canvas: &Canvas, frame: Rect, (x_axis, y_label): (&Axis, &str), series: &[Series], guides: &[Guide]) -> Plot {
    let data = || series.iter().filter(|series| series.style != Style::Ideal).flat_map(|series| &series.data);
    let (x_least, x_most) = data()
        .filter_map(|datum| drawable(datum.x))
        .fold((f64::MAX, 0.0), |(least, most), x| (x.min(least), x.max(most)));
    let levels =
        guides.iter().filter_map(|guide| if let Guide::Horizontal(y, _) = guide { drawable(*y) } else { None });
    let top = data()
        .filter_map(|datum| value(datum).map(|(_, y)| y * (1.0 + whisker(datum.spread))))
        .chain(levels)
        .fold(0.0, f64::max);
    let y = Ticks::new(Scale::Linear, (0.0, 1.15 * top), frame.height() / 50.0);
    let gutter = y.marks.iter().map(|(_, label)| text_width(label, SMALL)).fold(0.0, f64::max) + 30.0;
    let rect = Rect {
        left: frame.left + gutter,
        top: frame.top + 6.0,
        right: frame.right - 10.0,
        bottom: frame.bottom - X_AXIS,
    };
    let &Axis(_, scale) = x_axis;
    let x_end = if scale == Scale::Linear { 1.03 * x_most } else { x_most };
    let plot = Plot { rect, x: Ticks::new(scale, (x_least, x_end), rect.width() / 46.0), y };
    for (at, text) in &plot.y.marks {
        let level = plot.place(1.0, *at).1;
        canvas.line(&[(rect.left, level), (rect.right, level)], canvas.palette.grid, 1);
        canvas.text(text, (rect.left - 6.0, level - 5.0), SMALL, Align::Right, canvas.palette.muted);
    }
    draw_x_axis(canvas, rect, &plot.x, &x_axis.0);
    canvas
        .upright_text(&shorten(y_label, NORMAL, frame.height() - X_AXIS), (frame.left, rect.top + rect.height() / 2.0));
    plot
}

/// Points along a line, close enough that no label fits between them.
fn trace(from: Point, to: Point) -> impl Iterator<Item = Point> {
    let steps = ((to.0 - from.0).hypot(to.1 - from.1) / 5.0).clamp(1.0, 400.0) as u32;
    (0..=steps)
        .map(move |step| f64::from(step) / f64::from(steps))
        .map(move |t| (from.0 + t * (to.0 - from.0), from.1 + t * (to.1 - from.1)))
}

/// Returns the points that it inked.
fn draw_series(canvas: &Canvas, plot: &Plot, series: &Series, index: usize) -> Vec<Point> {
    let placed: Vec<Option<Point>> =
        series.data.iter().map(|datum| value(datum).map(|(x, y)| plot.place(x, y))).collect();
    let colour = canvas.palette.series(index);
    let mut inked: Vec<Point> = placed.iter().flatten().copied().collect();
    if series.style == Style::Ideal {
        let inside: Vec<Point> =
            inked.windows(2).flat_map(|pair| trace(pair[0], pair[1])).filter(|&point| plot.rect.holds(point)).collect();
        inside.first().zip(inside.last()).into_iter().for_each(|(&from, &to)| canvas.dashes(from, to));
        return inside;
    }
    for run in placed.split(Option::is_none).filter(|run| run.len() > 1 && series.style != Style::Dots) {
        let run: Vec<Point> = run.iter().flatten().copied().collect();
        if series.style == Style::Area {
            let feet = [run[run.len() - 1], run[0]].map(|(x, _)| (x, plot.rect.bottom));
            canvas.polygon(&[&run[..], &feet].concat(), colour);
        } else {
            canvas.line(&run, colour, 2);
        }
        inked.extend(run.windows(2).flat_map(|pair| trace(pair[0], pair[1])));
    }
    let pitch = plot.rect.width() / series.data.len().max(1) as f64;
    // On a crowded curve only some points get a marker, staggered from series to series.
    let every = if series.style == Style::Curve { (12.0 / pitch).ceil().max(1.0) as usize } else { 1 };
    for (position, datum) in
        series.data.iter().enumerate().filter(|_| !matches!(series.style, Style::Line | Style::Area))
    {
        let Some((x, y)) = value(datum).filter(|_| (position + index).is_multiple_of(every)) else { continue };
        let spread = whisker(datum.spread);
        if spread > 0.0 {
            canvas.line(&[plot.place(x, y * (1.0 - spread)), plot.place(x, y * (1.0 + spread))], colour, 1);
        }
        canvas.marker(index, plot.place(x, y), if pitch * (every as f64) < 16.0 { 3.0 } else { 4.0 });
    }
    inked
}

pub fn draw(canvas: &Canvas, area: Rect, axes: (&Axis, &str), series: &[Series], guides: &[Guide], legend: &Legend) {
    let plot = frame(canvas, area, axes, series, guides);
    let rect = plot.rect;
    let ends = |guide: &Guide| match *guide {
        Guide::Horizontal(y, _) => drawable(y).map(|y| plot.place(1.0, y).1).map(|y| ((rect.left, y), (rect.right, y))),
        Guide::Vertical(x, _) => drawable(x).map(|x| plot.place(x, 0.0).0).map(|x| ((x, rect.bottom), (x, rect.top))),
    };
    let guides: Vec<(&Guide, (Point, Point))> =
        guides.iter().filter_map(|guide| Some((guide, ends(guide).filter(|ends| rect.holds(ends.0))?))).collect();
    let draw_guides = || {
        for &(guide, (from, to)) in &guides {
            match guide {
                Guide::Horizontal(..) => canvas.line(&[from, to], canvas.palette.ink, 1),
                Guide::Vertical(..) => canvas.dots(from, to),
            }
        }
    };
    // Guides lie under lines, but over areas.
    let has_areas = series.iter().any(|series| series.style == Style::Area);
    (!has_areas).then(draw_guides);
    let mut inked: Vec<Point> =
        series.iter().flat_map(|series| draw_series(canvas, &plot, series, legend.index(&series.label))).collect();
    has_areas.then(draw_guides);
    inked.extend(guides.iter().flat_map(|(_, (from, to))| trace(*from, *to)));
    let mut taken: Vec<Rect> = Vec::new();
    for (guide, (from, _)) in guides {
        let (Guide::Horizontal(_, label) | Guide::Vertical(_, label)) = guide;
        // Half the plot is free on one side of any line.
        let is_upright = matches!(guide, Guide::Vertical(..));
        let rows = wrap(label, SMALL, if is_upright { 0.5 } else { 0.8 } * rect.width() - 9.0, 3);
        let width = rows.iter().map(|row| text_width(row, SMALL)).fold(0.0, f64::max) + 6.0;
        let height = rows.len() as f64 * LABEL_ROW + 2.0;
        let corners = (0..=12).map(|step| f64::from(step) / 12.0).flat_map(|along| match guide {
            Guide::Horizontal(..) => {
                [-height - 2.0, 2.0].map(|side| (rect.left + 2.0 + along * (rect.width() - width - 4.0), from.1 + side))
            }
            Guide::Vertical(..) => [2.0, -width - 2.0]
                .map(|side| (from.0 + side, rect.bottom - height - 3.0 - along * (rect.height() - height - 5.0))),
        });
        let boxes = corners.map(|(left, top)| Rect { left, top, right: left + width, bottom: top + height });
        let free = boxes.filter(|it| {
            rect.holds((it.left, it.top))
                && rect.holds((it.right, it.bottom))
                && !taken.iter().any(|other| other.meets(*it))
        });
        let Some(best) = free.min_by_key(|it| inked.iter().filter(|&&point| it.holds(point)).count()) else { continue };
        canvas.fill(best, canvas.palette.background, 0.85);
        for (index, row) in rows.iter().enumerate() {
            let top = best.top + 3.0 + index as f64 * LABEL_ROW;
            canvas.text(row, (best.left + 3.0, top), SMALL, Align::Left, canvas.palette.ink);
        }
        taken.push(best);
    }
}
