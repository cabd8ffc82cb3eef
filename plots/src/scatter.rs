//! Bubbles under level and sloping limits, on logarithmic axes: a roofline.

use crate::canvas::{Canvas, Point, Rect, pixel};
use crate::chart::Chart;
use crate::labels::{self, Labels, trace};
use crate::legend::Legend;
use crate::text::{SMALL, shorten};
use crate::ticks::Ticks;
use crate::{Bubble, Limit, Scale};
use plotters::prelude::{Circle, Color, PathElement, RGBColor};

/// Of a bubble of size 1, and of the smallest.
const LARGEST_RADIUS: f64 = 20.0;
const SMALLEST_RADIUS: f64 = 3.0;
/// The factor by which the axes reach beyond what they must show.
const MARGIN: f64 = 2.2;
/// The steps in which a label moves away from its bubble, and what each costs, in covered points.
const STEP: f64 = 9.0;
const STEP_COST: usize = 2;
/// Along a limit, which costs as much as one covered point.
const COSTLY_DISTANCE: f64 = 40.0;

fn is_positive(value: &f64) -> bool {
    (1e-9..1e15).contains(value)
}

fn highest(limits: &[&Limit], is_slope: bool) -> Option<f64> {
    limits.iter().filter(|it| it.is_slope == is_slope).map(|it| it.value).reduce(f64::max)
}

fn extent(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let [least, most] = [f64::min, f64::max].map(|pick| values.clone().filter(is_positive).reduce(pick).unwrap_or(1.0));
    (least / MARGIN, most * MARGIN)
}

/// They hold each bubble, each level, and each place where a slope meets the highest level.
fn ranges(limits: &[&Limit], bubbles: &[Bubble]) -> [(f64, f64); 2] {
    let slopes = limits.iter().filter(|it| it.is_slope);
    let levels = limits.iter().filter(|it| !it.is_slope).map(|it| it.value);
    let ridges = slopes.clone().filter_map(|slope| Some(highest(limits, false)? / slope.value));
    let starts = levels.clone().filter_map(|level| Some(level / highest(limits, true)?).filter(|_| bubbles.is_empty()));
    let x = extent(bubbles.iter().filter_map(|it| it.x).chain(ridges).chain(starts));
    let under_slopes = slopes.filter(|it| it.is_main).map(|it| it.value * x.0 * MARGIN);
    [x, extent(bubbles.iter().map(|it| it.y).chain(levels).chain(under_slopes))]
}

fn ends(limit: &Limit, limits: &[&Limit], [x, y]: [(f64, f64); 2]) -> [Point; 2] {
    let other = highest(limits, !limit.is_slope);
    match limit.is_slope {
        true => {
            [x.0.max(y.0 / limit.value), x.1.min(other.unwrap_or(y.1) / limit.value)].map(|at| (at, at * limit.value))
        }
        false => [other.map_or(x.0, |slope| x.0.max(limit.value / slope)), x.1].map(|at| (at, limit.value)),
    }
}

fn radius(bubble: &Bubble) -> f64 {
    (LARGEST_RADIUS * bubble.size.min(1.0).sqrt()).max(SMALLEST_RADIUS)
}

pub fn bubble(canvas: &Canvas, at: Point, radius: f64, colour: RGBColor) {
    for style in [colour.mix(0.55).filled(), colour.stroke_width(1)] {
        canvas.draw(&Circle::new(pixel(at), radius.round() as i32, style));
    }
}

/// From the rim of one bubble to that of another, unless they touch.
fn arrow(canvas: &Canvas, (from, from_radius): (Point, f64), (to, to_radius): (Point, f64)) -> Vec<Point> {
    let length = (to.0 - from.0).hypot(to.1 - from.1);
    if length < from_radius + to_radius + 4.0 {
        return Vec::new();
    }
    let (along, across) = ((to.0 - from.0) / length, (to.1 - from.1) / length);
    let at = |forward: f64, aside: f64| {
        (from.0 + along * forward - across * aside, from.1 + across * forward + along * aside)
    };
    let tip = length - to_radius;
    canvas.line(&[at(from_radius, 0.0), at(tip - 3.0, 0.0)], canvas.palette.ink, 1);
    canvas.polygon(&[at(tip, 0.0), at(tip - 8.0, 3.5), at(tip - 8.0, -3.5)], canvas.palette.ink);
    trace(from, to).collect()
}

fn label_limit(canvas: &Canvas, labels: &mut Labels, limit: &Limit, [from, to]: [Point; 2], plot: Rect) {
    let rows = [shorten(&limit.label, SMALL, 0.9 * plot.width())];
    let (width, height) = labels::size(&rows);
    let beside = |(x, y): Point| match limit.is_slope {
        true => [(x - width + 4.0, y - height - 1.0), (x - 4.0, y + 1.0)],
        false => [(x - width - 2.0, y - height - 2.0), (x - width - 2.0, y + 2.0)],
    };
    // Where lines meet, a label could be that of either.
    let best = if limit.is_slope { (from.0.midpoint(to.0), from.1.midpoint(to.1)) } else { to };
    let cost = |(x, y): Point| ((x - best.0).hypot(y - best.1) / COSTLY_DISTANCE) as usize;
    let corners = trace(from, to).flat_map(|point| beside(point).map(|corner| (corner, cost(point))));
    if let Some(room) = labels.find_room(&rows, corners) {
        labels::draw(canvas, room, &rows, if limit.is_main { canvas.palette.ink } else { canvas.palette.muted });
    }
}

/// Returns its room. One that does not touch its bubble gets a line to it.
fn place_label(canvas: &Canvas, labels: &mut Labels, rows: &[String], ((x, y), radius): (Point, f64)) -> Option<Rect> {
    let (width, height) = labels::size(rows);
    let corner = |step: usize, turn: u32| {
        let (sine, cosine) = (f64::from(turn) * std::f64::consts::TAU / 16.0).sin_cos();
        let reach = radius + 2.0 + step as f64 * STEP;
        // The side of the label that faces the bubble touches the ring.
        let side = |towards: f64| ((2.0 * towards).clamp(-1.0, 1.0) - 1.0) / 2.0;
        ((x + reach * cosine + side(cosine) * width, y + reach * sine + side(sine) * height), step * STEP_COST)
    };
    let room = labels.find_room(rows, (0..30).flat_map(|step| (0..16).map(move |turn| corner(step, turn))))?;
    let nearest = (x.clamp(room.left, room.right), y.clamp(room.top, room.bottom));
    let distance = (nearest.0 - x).hypot(nearest.1 - y);
    if distance > radius + 5.0 {
        let rim = (x + (nearest.0 - x) * radius / distance, y + (nearest.1 - y) * radius / distance);
        canvas.line(&[rim, nearest], canvas.palette.muted, 1);
        labels.inked.extend(trace(rim, nearest));
    }
    Some(room)
}

pub fn draw(
    canvas: &Canvas,
    frame: Rect,
    [x_label, y_label]: [&String; 2],
    limits: &[Limit],
    bubbles: &[Bubble],
    legend: &Legend,
) {
    let limits = Vec::from_iter(limits.iter().filter(|it| is_positive(&it.value)));
    let ranges @ [x_range, y_range] = ranges(&limits, bubbles);
    let [x, y] = [(x_range, frame.width() / 56.0), (y_range, frame.height() / 44.0)]
        .map(|(range, count)| Ticks::new(Scale::Log, range, count));
    let chart = Chart::draw(canvas, frame, (x, x_label), Some((y, y_label)));
    let plot = chart.rect;
    let mut labels = Labels::new(plot);

    let lines = Vec::from_iter(limits.iter().map(|limit| ends(limit, &limits, ranges).map(|(x, y)| chart.place(x, y))));
    for (limit, &[from, to]) in limits.iter().zip(&lines) {
        if limit.is_main {
            canvas.line(&[from, to], canvas.palette.ink, 2)
        } else {
            canvas.dashes(from, to)
        }
        labels.inked.extend(trace(from, to));
    }

    let place = |it: &Bubble| {
        let (x, y) = chart.place(it.x.filter(is_positive).unwrap_or(x_range.1), Some(it.y).filter(is_positive)?);
        Some(((x.min(plot.right - radius(it)), y), radius(it)))
    };
    let placed = Vec::from_iter(bubbles.iter().filter_map(|it| Some((it, place(it)?))));
    for &(it, (at @ (x, y), radius)) in placed.iter().rev() {
        let colour = canvas.palette.series(legend.index(&it.series));
        if let Some(range) = it.y_range.filter(|range| range.iter().all(|end| *end >= 0.0)) {
            let [low, high] = range.map(|end| (x, chart.place(1.0, end).1.clamp(plot.top, plot.bottom)));
            canvas.draw(&PathElement::new([low, high].map(pixel), colour.mix(0.45)));
            labels.inked.extend(trace(low, high));
        }
        bubble(canvas, at, radius, colour);
        let half = 0.7 * radius;
        labels.keep_free(Rect { left: x - half, top: y - half, right: x + half, bottom: y + half });
    }
    for &(it, own) in &placed {
        labels.inked.extend(
            it.from.and_then(|from| place(bubbles.get(from)?)).into_iter().flat_map(|from| arrow(canvas, from, own)),
        );
    }

    let mut rooms = Vec::new();
    for &(it, own) in placed.iter().filter(|(it, _)| !it.label.is_empty()) {
        let rows = [shorten(&it.label, SMALL, plot.width() - 12.0)];
        rooms.extend(place_label(canvas, &mut labels, &rows, own).map(|room| (room, rows)));
    }
    rooms.iter().for_each(|(room, rows)| labels::draw(canvas, *room, rows, canvas.palette.ink));
    limits.iter().zip(lines).for_each(|(limit, line)| label_limit(canvas, &mut labels, limit, line, plot));
}
