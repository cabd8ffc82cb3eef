//! The slope and the noise of a curve.

use crate::stats::{mean, median};
use crate::thresholds::{FALLEN, NOISY};

/// A mean value at a core count, and its relative error if it was repeated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurvePoint {
    pub cores: usize,
    pub value: f64,
    pub error: Option<f64>,
}

/// Of log value against log cores.
#[derive(Clone, Copy)]
pub struct Slope {
    pub value: f64,
    /// How far noise may have moved it.
    pub doubt: f64,
}

/// A curve of two points or more, with its dips and declines ironed out.
pub struct Trend<'a> {
    points: &'a [CurvePoint],
    ironed: Vec<f64>,
    pub noise: f64,
}

impl<'a> Trend<'a> {
    pub fn of(points: &'a [CurvePoint]) -> Self {
        Self { points, ironed: never_falling(points), noise: noise(points) }
    }

    /// From this many cores to the end.
    pub fn slope_from(&self, cores: f64) -> Slope {
        let first = self.points.partition_point(|point| (point.cores as f64) < cores).min(self.points.len() - 2);
        let first = self.before_dip(first);
        let log_cores: Vec<f64> = self.points[first..].iter().map(|point| (point.cores as f64).ln()).collect();
        let centre = mean(log_cores.iter().copied()).unwrap_or(0.0);
        let width: f64 = log_cores.iter().map(|x| (x - centre).powi(2)).sum();
        let rise: f64 = log_cores.iter().zip(&self.ironed[first..]).map(|(x, y)| (x - centre) * y.ln()).sum();
        // With little noise, the gap between the flat and the scaling slope is margin enough.
        let doubt = if self.noise > NOISY { 2.0 * self.noise / width.sqrt() } else { 0.0 };
        Slope { value: rise / width, doubt }
    }

    /// A stretch that starts in a dip would count the climb out of it as a gain, so it starts at the peak before.
    fn before_dip(&self, index: usize) -> usize {
        let value = |index: usize| self.points[index].value;
        let peak = (0..=index).max_by(|&a, &b| value(a).total_cmp(&value(b))).unwrap_or(index);
        if value(index) < FALLEN * value(peak) { peak } else { index }
    }
}

/// The closest curve that never falls, by pooling adjacent violators.
fn never_falling(points: &[CurvePoint]) -> Vec<f64> {
    struct Pool {
        sum: f64,
        size: usize,
    }
    let level = |pool: &Pool| pool.sum / pool.size as f64;
    let mut pools: Vec<Pool> = Vec::new();
    for point in points {
        let mut pool = Pool { sum: point.value, size: 1 };
        while let Some(higher) = pools.pop_if(|earlier| level(earlier) > level(&pool)) {
            pool = Pool { sum: pool.sum + higher.sum, size: pool.size + higher.size };
        }
        pools.push(pool);
    }
    pools.iter().flat_map(|pool| std::iter::repeat_n(level(pool), pool.size)).collect()
}

/// A point's relative error: from its repeats, or else from how far points lie off the line through their neighbours.
pub fn noise(points: &[CurvePoint]) -> f64 {
    let off_line = |three: &[CurvePoint]| {
        let x = [0, 1, 2].map(|index| (three[index].cores as f64).ln());
        let y = [0, 1, 2].map(|index| three[index].value.ln());
        (y[1] - y[0] - (y[2] - y[0]) * (x[1] - x[0]) / (x[2] - x[0])).abs()
    };
    let from_repeats = median(points.iter().filter_map(|point| point.error)).unwrap_or(0.0);
    // On a short curve the bend itself would pass for jitter.
    if points.len() < 7 {
        return from_repeats;
    }
    // 1.2 turns the median of such distances into the standard deviation of one point.
    from_repeats.max(1.2 * median(points.windows(3).map(off_line)).unwrap_or(0.0))
}
