//! Series against two axes, with guides that are labelled in place.

use crate::canvas::{Canvas, Point, Rect};
use crate::chart::Chart;
use crate::labels::{self, Labels, trace};
use crate::legend::Legend;
use crate::text::{SMALL, wrap};
use crate::ticks::{Ticks, drawable};
use crate::{Axis, Datum, Guide, Scale, Series, Style};
use plotters::prelude::{AreaSeries, Color, ErrorBar, LineSeries};

/// Of the highest value, which an ideal line may raise the axis to so as to end inside the frame.
const ROOM_FOR_IDEAL: f64 = 1.5;

fn value(datum: &Datum) -> Option<Point> {
    drawable(datum.x).zip(drawable(datum.y?))
}

pub fn whisker(spread: Option<f64>) -> f64 {
    spread.and_then(drawable).map_or(0.0, |spread| spread.min(1.0))
}

fn ticks(frame: Rect, [x, y]: [&Axis; 2], series: &[Series], guides: &[Guide]) -> [Ticks; 2] {
    let data =
        |is_ideal: bool| series.iter().filter(move |it| (it.style == Style::Ideal) == is_ideal).flat_map(|it| &it.data);
    let extent = |values: &mut dyn Iterator<Item = f64>| {
        values.fold((f64::MAX, 0.0), |(least, most), it| (it.min(least), it.max(most)))
    };
    let (x_least, x_most) = extent(&mut data(false).filter_map(|datum| drawable(datum.x)));
    let levels =
        guides.iter().filter_map(|guide| if let Guide::Horizontal(y, _) = guide { drawable(*y) } else { None });
    let tops = data(false).filter_map(|datum| value(datum).map(|(_, y)| y * (1.0 + whisker(datum.spread))));
    let (y_least, y_most) = extent(&mut tops.chain(levels).filter(|&it| it > 0.0));
    let (_, ideal) = extent(&mut data(true).filter_map(|datum| Some(value(datum)?.1)));
    let y_range = match y.1 {
        Scale::Log => (y_least / 1.5, y_most * 1.5),
        _ => (0.0, (1.15 * y_most).max(if ideal <= ROOM_FOR_IDEAL * y_most { 1.05 * ideal } else { 0.0 })),
    };
    let x_end = if x.1 == Scale::Linear { 1.03 * x_most } else { x_most };
    [Ticks::new(x.1, (x_least, x_end), (frame.width() - 60.0) / 46.0), Ticks::new(y.1, y_range, frame.height() / 50.0)]
}

/// Returns the points that it inked.
fn draw_series(canvas: &Canvas, chart: &mut Chart, series: &Series, index: usize) -> Vec<Point> {
    let values = Vec::from_iter(series.data.iter().map(value));
    let runs = Vec::from_iter(values.split(Option::is_none).map(|run| Vec::from_iter(run.iter().flatten().copied())));
    let placed = Vec::from_iter(runs.iter().map(|run| Vec::from_iter(run.iter().map(|&(x, y)| chart.place(x, y)))));
    let joined = placed.iter().flat_map(|run| run.windows(2)).flat_map(|pair| trace(pair[0], pair[1]));
    if series.style == Style::Ideal {
        let inside = Vec::from_iter(joined.filter(|&point| chart.rect.holds(point)));
        inside.first().zip(inside.last()).into_iter().for_each(|(&from, &to)| canvas.dashes(from, to));
        return inside;
    }
    let colour = canvas.palette.series(index);
    let pitch = chart.rect.width() / series.data.len().max(1) as f64;
    // On a crowded curve only some points get a marker, staggered from series to series.
    let every = if series.style == Style::Curve { (12.0 / pitch).ceil().max(1.0) as usize } else { 1 };
    let has_markers = matches!(series.style, Style::Curve | Style::Dots);
    let marked =
        series.data.iter().enumerate().filter(|(position, _)| has_markers && (position + index).is_multiple_of(every));
    let marked = Vec::from_iter(marked.filter_map(|(_, datum)| Some((value(datum)?, whisker(datum.spread)))));
    // Writing to a string cannot fail.
    if let Some(context) = &mut chart.context {
        for run in runs.into_iter().filter(|run| run.len() > 1) {
            let _ = match series.style {
                Style::Area => context.draw_series(AreaSeries::new(run, 0.0, colour)),
                Style::Curve | Style::Line => context.draw_series(LineSeries::new(run, colour.stroke_width(2))),
                _ => continue,
            };
        }
        let bar = |&((x, y), spread): &(Point, f64)| {
            ErrorBar::new_vertical(x, y * (1.0 - spread), y, y * (1.0 + spread), colour, 4)
        };
        let _ = context.draw_series(marked.iter().filter(|(_, spread)| *spread > 0.0).map(bar));
    }
    let radius = if pitch * (every as f64) < 16.0 { 3.0 } else { 4.0 };
    marked.iter().for_each(|&((x, y), _)| canvas.marker(index, chart.place(x, y), radius));
    placed.iter().flatten().copied().chain(joined.filter(|_| series.style != Style::Dots)).collect()
}

/// `from` is where its line starts.
fn label_guide(canvas: &Canvas, labels: &mut Labels, rect: Rect, guide: &Guide, from: Point) {
    let (Guide::Horizontal(_, label) | Guide::Vertical(_, label)) = guide;
    // Half the plot is free on one side of any line.
    let is_upright = matches!(guide, Guide::Vertical(..));
    let rows = wrap(label, SMALL, if is_upright { 0.5 } else { 0.8 } * rect.width() - 9.0, 3);
    let (width, height) = labels::size(&rows);
    let corners = (0..=12).map(|step| f64::from(step) / 12.0).flat_map(|along| match is_upright {
        false => {
            [-height - 2.0, 2.0].map(|side| (rect.left + 2.0 + along * (rect.width() - width - 4.0), from.1 + side))
        }
        true => [2.0, -width - 2.0]
            .map(|side| (from.0 + side, rect.bottom - height - 3.0 - along * (rect.height() - height - 5.0))),
    });
    if let Some(room) = labels.find_room(&rows, corners.map(|corner| (corner, 0))) {
        labels::draw(canvas, room, &rows, canvas.palette.ink);
    }
}

pub fn draw(canvas: &Canvas, frame: Rect, axes: [&Axis; 2], series: &[Series], guides: &[Guide], legend: &Legend) {
    let [x, y] = ticks(frame, axes, series, guides);
    let mut chart = Chart::draw(canvas, frame, (x, &axes[0].0), Some((y, &axes[1].0)));
    let rect = chart.rect;
    let ends = |guide: &Guide| match *guide {
        Guide::Horizontal(y, _) => {
            drawable(y).map(|y| chart.place(1.0, y).1).map(|y| ((rect.left, y), (rect.right, y)))
        }
        Guide::Vertical(x, _) => drawable(x).map(|x| chart.place(x, 0.0).0).map(|x| ((x, rect.bottom), (x, rect.top))),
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
    let mut labels = Labels::new(rect);
    labels
        .inked
        .extend(series.iter().flat_map(|series| draw_series(canvas, &mut chart, series, legend.index(&series.label))));
    has_areas.then(draw_guides);
    labels.inked.extend(guides.iter().flat_map(|(_, (from, to))| trace(*from, *to)));
    guides.iter().for_each(|&(guide, (from, _))| label_guide(canvas, &mut labels, rect, guide, from));
}
