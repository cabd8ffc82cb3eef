//! Shapes other than one plateau: those of a curve over several domains or chiplets, and a peak.

use super::plateau;
use super::trend::{self, CurvePoint, Trend};
use crate::stats::{least, mean, most};
use crate::thresholds::{FALLEN, KNEE_SHARE, LEVEL_POINTS, LINEAR_SLOPE, OFF_THE_LINE, SAME_RATE, TOOTH_DEPTH};

/// More cores than any node has, which bounds the search on a huge table.
const MOST_CORES: usize = 1024;

fn within_a_node(points: &[CurvePoint]) -> &[CurvePoint] {
    &points[..points.partition_point(|point| point.cores <= MOST_CORES)]
}

/// The points of a saturated first domain, if the curve then goes on as further domains fill.
///
/// All threads wait for those of the full domain, so from there the rate is its plateau × cores / its cores.
pub fn first_domain(points: &[CurvePoint]) -> Option<&[CurvePoint]> {
    let points = within_a_node(points);
    // The line holds from every later point too, but those are reached along it.
    let is_reached_along_it = |end: usize| Trend::of(&points[end - 1..=end]).slope_from(0.0).value >= LINEAR_SLOPE;
    let fits = (2..points.len()).filter_map(|end| Some((end, distance_from_line(points, end)?)));
    let mut fits: Vec<(usize, f64)> = fits.collect();
    fits.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    fits.sort_by_key(|&(end, _)| is_reached_along_it(end));
    fits.into_iter().map(|(end, _)| &points[..=end]).find(|first| has_long_plateau(first))
}

/// One flat step on a rising curve is a hiccup, and no domain.
fn has_long_plateau(points: &[CurvePoint]) -> bool {
    plateau::judge(points, false).knee_cores.is_some_and(|knee| knee <= points[points.len() - 3].cores)
}

/// How far, on average, the next domain's points lie off that line if the first ends at `end`; `None` if too far.
fn distance_from_line(points: &[CurvePoint], end: usize) -> Option<f64> {
    let full = points[end];
    let next = &points[end..points.partition_point(|point| point.cores <= 2 * full.cores)];
    // Over a shorter stretch, a flat curve would stay near the line too.
    let is_long_enough = 4 * next[next.len() - 1].cores >= 5 * full.cores;
    if !is_long_enough || Trend::of(next).slope_from(0.0).value < LINEAR_SLOPE {
        return None;
    }
    let off_line = |point: &CurvePoint| (point.value / full.value * full.cores as f64 / point.cores as f64 - 1.0).abs();
    // Further on, a code may move into the caches or meet the socket's limit.
    let near = next[1..].iter().take_while(|point| 2 * point.cores <= 3 * full.cores || **point == next[1]);
    if most(near.clone().map(off_line))? > OFF_THE_LINE {
        return None;
    }
    mean(near.map(off_line))
}

/// The index of the highest point, if the curve rises steeply to it and then falls.
pub fn peak(points: &[CurvePoint]) -> Option<usize> {
    let peak = (0..points.len()).max_by(|&a, &b| points[a].value.total_cmp(&points[b].value))?;
    let top = points[peak].value;
    let before = most(points[..peak].iter().map(|point| point.value))?;
    let after = most(points[peak + 1..].iter().map(|point| point.value))?;
    let level = points.iter().filter(|point| point.value < top && point.value >= KNEE_SHARE * before.max(after));
    let falls = points[points.len() - 1].value < FALLEN * top;
    let stands_out = before < KNEE_SHARE * top && (after < KNEE_SHARE * top || before >= KNEE_SHARE * after);
    (stands_out && falls && level.count() < LEVEL_POINTS).then_some(peak)
}

/// The count at whose multiples the curve peaks, if it is a saw: in between, the team waits for its fullest group.
pub fn team_step(points: &[CurvePoint]) -> Option<usize> {
    let points = within_a_node(points);
    let deep = TOOTH_DEPTH.max(3.0 * trend::noise(points));
    (3..=points.last()?.cores / 3).find(|&step| {
        let teeth = teeth(points, step);
        let deep_teeth = teeth.iter().filter(|tooth| tooth.depth > deep).count();
        let overshoots = teeth.iter().any(|tooth| tooth.overshoot > SAME_RATE);
        deep_teeth >= 2 && 2 * deep_teeth >= teeth.len() && !overshoots
    })
}

/// The points between two multiples of a step, against the points at those multiples.
struct Tooth {
    depth: f64,
    overshoot: f64,
}

fn teeth(points: &[CurvePoint], step: usize) -> Vec<Tooth> {
    let peaks: Vec<usize> = (0..points.len()).filter(|&index| points[index].cores.is_multiple_of(step)).collect();
    let tooth = |pair: &[usize]| {
        let (left, right) = (points[pair[0]].value, points[pair[1]].value);
        let between = points[pair[0] + 1..pair[1]].iter().map(|point| point.value);
        Some(Tooth {
            depth: 1.0 - least(between.clone())? / left.min(right),
            overshoot: most(between)? / left.max(right),
        })
    };
    peaks.windows(2).filter_map(tooth).collect()
}
