//! The loads of some code over the run, in stretches of one rate.

use super::statistics::{lower_end, steady_stretches, upper_end, upper_median};
use crate::analysis::thresholds::{BIAS, CACHE_SCALES, FEWEST_LINES, REACH_SECONDS, REACH_SHARE};
use std::ops::Range;

/// In bytes a second, for each core while it runs the code.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rate {
    pub loaded: f64,
    pub low: f64,
    pub high: f64,
    /// The upper end, if what was not seen uses only one word of each line.
    pub high_if_scattered: f64,
    /// The standard error of `loaded`, without the biases, which are the same in a second run.
    pub error: f64,
    pub written: f64,
    /// The share of the loaded bytes that is used.
    pub line_use: f64,
    /// How often a word is used just after its load, up to about 8. It is 0 if no load was seen.
    pub uses: f64,
}

/// What one window showed of some code, with one size of the cache.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub cpu_seconds: f64,
    pub loaded: f64,
    /// Of each line's part of `loaded`.
    pub squares: f64,
    /// The part of `loaded` that was used.
    pub used: f64,
    /// The same, times how often.
    pub uses: f64,
    /// The part of `loaded` for which the lifetime in the cache is known.
    pub certain: f64,
    /// The standard error that the use of lines brings. It does not cancel between windows.
    pub line_error: f64,
    pub written: f64,
}

#[derive(Clone, Default)]
pub struct Point {
    pub times: Range<f64>,
    pub line_count: f64,
    /// What one word stands for, on average.
    pub word_bytes: f64,
    /// For each of the cache's scales.
    pub sums: [Sums; CACHE_SCALES.len()],
}

pub struct Series {
    words_in_line: f64,
    points: Vec<Point>,
    /// For each point, that of its stretch.
    rates: Vec<Option<Rate>>,
    reach_seconds: f64,
}

/// The sums of some points, and the variance of `loaded`.
fn pool(points: &[Point], scale: usize) -> (Sums, f64) {
    let sum = |field: fn(&Sums) -> f64| points.iter().map(|point| field(&point.sums[scale])).sum::<f64>();
    let all = Sums {
        cpu_seconds: sum(|it| it.cpu_seconds),
        loaded: sum(|it| it.loaded),
        squares: sum(|it| it.squares),
        used: sum(|it| it.used),
        uses: sum(|it| it.uses),
        certain: sum(|it| it.certain),
        line_error: sum(|it| it.line_error),
        written: sum(|it| it.written),
    };
    let mut between_lines = 0.0;
    let mut between_windows = 0.0;
    let mut line_count = 0.0;
    for point in points.iter().filter(|point| point.line_count > 0.0) {
        let sums = &point.sums[scale];
        let expected = all.loaded * sums.cpu_seconds / all.cpu_seconds;
        between_lines += sums.squares + expected * (expected - 2.0 * sums.loaded) / point.line_count;
        between_windows += (sums.loaded - expected).powi(2);
        line_count += if expected > 0.0 { point.line_count } else { 0.0 };
    }
    let scatter = if line_count >= FEWEST_LINES { between_lines.max(between_windows) } else { all.squares };
    (all, scatter + all.line_error.powi(2))
}

fn rate(points: &[Point], words_in_line: f64) -> Option<Rate> {
    let pools = [0, 1, 2].map(|scale| pool(points, scale));
    let usual = Some(pools[0].0).filter(|sums| sums.cpu_seconds > 0.0)?;
    let word_bytes = points.iter().map(|it| it.word_bytes * it.sums[0].cpu_seconds).sum::<f64>() / usual.cpu_seconds;
    let watched = pools.iter().filter(|(sums, _)| sums.cpu_seconds > 0.0);
    let low = |&(sums, variance): &(Sums, f64)| lower_end(sums.certain, variance) / sums.cpu_seconds;
    let high = |weight: f64| {
        let ends = watched.clone().map(|(sums, variance)| upper_end(sums.loaded, *variance, weight) / sums.cpu_seconds);
        (1.0 + BIAS) * ends.fold(0.0, f64::max)
    };
    let line_use = if usual.loaded > 0.0 { usual.used / usual.loaded } else { 1.0 };
    Some(Rate {
        loaded: usual.loaded / usual.cpu_seconds,
        low: (1.0 - BIAS) * watched.clone().map(low).fold(f64::INFINITY, f64::min),
        high: high(word_bytes / line_use),
        high_if_scattered: high(word_bytes * words_in_line),
        error: pools[0].1.sqrt() / usual.cpu_seconds,
        written: usual.written / usual.cpu_seconds,
        line_use,
        uses: usual.uses / usual.used.max(1.0),
    })
}

/// For each point, its independent loads and the time in which they were counted.
fn counts(points: &[Point]) -> Vec<(f64, f64)> {
    let length = |point: &Point| point.times.end - point.times.start;
    let with_loads = points.iter().filter(|point| point.sums[0].loaded > 0.0);
    let usual_seconds = upper_median(with_loads.map(length)).unwrap_or(f64::INFINITY);
    // A long window watches no more words than a usual one, and would otherwise outweigh all the others.
    let weighted = points.iter().map(|point| (point.sums[0], (usual_seconds / length(point)).min(1.0)));
    let loaded: f64 = weighted.clone().map(|(sums, weight)| weight * sums.loaded).sum();
    let squares: f64 = weighted.clone().map(|(sums, weight)| weight * weight * sums.squares).sum();
    // One line's visits in a window are not independent, so together they count as about one.
    let unit = if loaded > 0.0 { squares / loaded } else { f64::INFINITY };
    weighted.map(|(sums, weight)| (weight * sums.loaded / unit, weight * sums.cpu_seconds)).collect()
}

impl Series {
    /// The points are in order of time.
    pub fn new(mut points: Vec<Point>, words_in_line: f64, watched_seconds: f64) -> Self {
        points.retain(|point| point.sums.iter().any(|sums| sums.cpu_seconds > 0.0 || sums.loaded > 0.0));
        let of_stretch = |stretch: Range<usize>| vec![rate(&points[stretch.clone()], words_in_line); stretch.len()];
        let rates = steady_stretches(&counts(&points)).into_iter().flat_map(of_stretch).collect();
        Self { words_in_line, points, rates, reach_seconds: REACH_SECONDS.max(REACH_SHARE * watched_seconds) }
    }

    /// `None` if the code was not watched at about that time.
    pub fn at(&self, seconds: f64) -> Option<Rate> {
        let distance =
            |index: usize| (self.points[index].times.start - seconds).max(seconds - self.points[index].times.end);
        let next = self.points.partition_point(|point| point.times.end < seconds);
        let around = next.saturating_sub(1)..self.points.len().min(next + 1);
        self.rates[around
            .min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
            .filter(|&it| distance(it) <= self.reach_seconds)?]
    }

    /// The mean from this time on.
    pub fn since(&self, seconds: f64) -> Option<Rate> {
        rate(&self.points[self.points.partition_point(|point| point.times.end <= seconds)..], self.words_in_line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each window has a length, and the GB/s that its one line shows.
    fn series(windows: &[(f64, f64)]) -> Series {
        let mut now = 0.0;
        let point = |&(cpu_seconds, gbs): &(f64, f64)| {
            now += cpu_seconds;
            let loaded = 1e9 * gbs * cpu_seconds;
            let sums = Sums { cpu_seconds, loaded, used: loaded, squares: loaded * loaded, ..Sums::default() };
            Point { times: now - cpu_seconds..now, line_count: 1.0, word_bytes: 50e6, sums: [sums; 3] }
        };
        Series::new(windows.iter().map(point).collect(), 8.0, 8.0)
    }

    #[test]
    fn one_long_window_neither_hides_a_change_nor_makes_one() {
        let gbs = |series: &Series, seconds| (series.at(seconds).unwrap().loaded / 1e9).round();
        let stream = [(0.04, 30.0); 30];
        let starts_late = series(&[&[(0.2, 0.0); 20][..], &[(1.0, 120.0)], &stream].concat());
        assert!(gbs(&starts_late, 2.0) == 0.0 && gbs(&starts_late, 6.0) >= 30.0);
        let missed_once = series(&[&stream[..], &[(1.0, 0.0)], &stream].concat());
        assert_eq!(gbs(&missed_once, 1.7), gbs(&missed_once, 0.1));
    }
}
