//! How long a line stays in the cache: until a cacheful of other lines has been used.
//!
//! The memory that is used within a time follows from the pauses (Denning's working set). That mean is too low for a
//! function that streams in bursts, so the memory that was used during the function's own pauses can shorten the lifetime.

use super::line_use::LineUse;
use crate::analysis::reuse::class;
use crate::analysis::thresholds::{CONFIDENCE, FASTEST_CORE_BYTES_A_SECOND, FEWEST_DISTANCES, SHORTEST_PAUSE_SECONDS};
use crate::analysis::window::Window;
use std::collections::BTreeMap;

const BISECTIONS: usize = 12;

pub struct Lifetimes {
    /// The shortest that is possible. Words that were blind for long would suggest a cache that fills at once.
    least: f64,
    /// The longest that the windows can show.
    longest: f64,
    /// `None` if the cache does not fill in that time.
    mean: Option<f64>,
    by_function: BTreeMap<Option<usize>, f64>,
}

/// The reuse distances of one class of pauses, in cachefuls.
#[derive(Default)]
struct Distances {
    count: f64,
    sum: f64,
    squares: f64,
    shortest_pause: Option<f64>,
}

/// Half of the window in the middle of the watched time.
fn longest_lifetime(windows: &[Window]) -> f64 {
    let mut lengths = Vec::from_iter(windows.iter().map(|window| window.seconds));
    lengths.sort_by(f64::total_cmp);
    let mut left = lengths.iter().sum::<f64>() / 2.0;
    let middle = lengths.into_iter().find(|seconds| {
        left -= seconds;
        left <= 0.0
    });
    middle.unwrap_or(0.0) / 2.0
}

/// No cores can replace a cache's lines sooner.
pub fn least_lifetime(cache_bytes: f64, busy_cores: f64) -> f64 {
    cache_bytes / busy_cores.max(1.0) / FASTEST_CORE_BYTES_A_SECOND
}

/// In the window with the most cores for its cache.
fn least_in_any(windows: &[Window], cache_scale: f64) -> f64 {
    let least = |window: &Window| {
        let cpu_seconds: f64 = window.exposure.iter().map(|it| f64::from(it.cpu_seconds)).sum();
        least_lifetime(cache_scale * f64::from(window.cache_bytes), cpu_seconds / window.seconds)
    };
    windows.iter().map(least).reduce(f64::min).unwrap_or(0.0)
}

fn mean_lifetime(windows: &[Window], line_use: &LineUse, cache_scale: f64, longest: f64) -> Option<f64> {
    let loads = |window: &Window| {
        let touches = window.lines.iter().flat_map(|line| &line.touches).filter(|it| !it.is_write);
        Vec::from_iter(touches.map(|it| (f64::from(it.pause_seconds), f64::from(it.bytes) * line_use.factor(it).value)))
    };
    let loads = Vec::from_iter(windows.iter().map(loads));
    let fills_in = |seconds: f64| {
        let mut used = 0.0;
        let mut room = 0.0;
        for (window, loads) in windows.iter().zip(&loads).filter(|(window, _)| window.seconds > seconds) {
            let busy: f64 = window.lines.iter().map(|line| f64::from(line.busy_bytes)).sum();
            // The uses just after the window's end were not seen.
            let seen_share = 1.0 - seconds / window.seconds / 2.0;
            used += busy * window.seconds
                + loads.iter().map(|(pause, bytes)| bytes * pause.min(seconds)).sum::<f64>() / seen_share;
            room += cache_scale * f64::from(window.cache_bytes) * window.seconds;
        }
        used > room
    };
    let mut range = SHORTEST_PAUSE_SECONDS..longest;
    for _ in 0..BISECTIONS {
        let middle = (range.start * range.end).sqrt();
        range = if fills_in(middle) { range.start..middle } else { middle..range.end };
    }
    fills_in(range.end).then_some(range.end)
}

/// For each function, the shortest pause in which the cache fills beyond doubt.
fn shortest_filling_pauses(windows: &[Window], line_use: &LineUse, cache_scale: f64) -> BTreeMap<Option<usize>, f64> {
    let mut classes = BTreeMap::<(Option<usize>, i32), Distances>::new();
    for window in windows {
        for touches in window.lines.iter().flat_map(|line| &line.touches) {
            let Some(distance_bytes) = touches.distance_bytes else { continue };
            let pause = f64::from(touches.pause_seconds);
            let cachefuls =
                f64::from(distance_bytes / window.cache_bytes) * line_use.factor(touches).value / cache_scale;
            let class = classes.entry((touches.symbol, class(pause))).or_default();
            class.count += 1.0;
            class.sum += cachefuls;
            class.squares += cachefuls * cachefuls;
            class.shortest_pause = Some(pause.min(class.shortest_pause.unwrap_or(pause)));
        }
    }
    let mut shortest = BTreeMap::new();
    for ((function, _), class) in classes.into_iter().filter(|(_, class)| class.count >= FEWEST_DISTANCES) {
        let mean = class.sum / class.count;
        let error = ((class.squares / class.count - mean * mean).max(0.0) / (class.count - 1.0)).sqrt();
        if let Some(pause) = class.shortest_pause.filter(|_| mean - CONFIDENCE * error > 1.0) {
            shortest.entry(function).or_insert(pause);
        }
    }
    shortest
}

impl Lifetimes {
    pub fn of(windows: &[Window], line_use: &LineUse, cache_scale: f64) -> Self {
        let longest = longest_lifetime(windows);
        let mut by_function = shortest_filling_pauses(windows, line_use, cache_scale);
        by_function.retain(|_, seconds| *seconds < longest);
        Self {
            least: least_in_any(windows, cache_scale),
            longest,
            mean: mean_lifetime(windows, line_use, cache_scale, longest),
            by_function,
        }
    }

    /// If it is not known, this is too short, and what is counted is an upper bound of at most a cacheful in that time.
    pub fn seconds(&self, function: Option<usize>) -> f64 {
        self.mean
            .unwrap_or(self.longest)
            .min(self.by_function.get(&function).copied().unwrap_or(f64::INFINITY))
            .max(self.least)
    }

    pub fn shortest(&self) -> f64 {
        self.by_function.values().copied().fold(self.mean.unwrap_or(self.longest), f64::min).max(self.least)
    }

    pub fn is_known(&self, function: Option<usize>) -> bool {
        self.mean.is_some() || self.by_function.contains_key(&function)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::window::{Exposure, Line};

    #[test]
    fn words_that_were_blind_for_long_do_not_fill_the_cache_faster_than_its_cores_can() {
        let window = Window {
            seconds: 0.25,
            cache_bytes: 32e6,
            exposure: vec![Exposure { symbol: None, cpu_seconds: 0.5 }],
            lines: vec![Line { busy_bytes: 80e6, array: None, touches: Vec::new() }],
            ..Window::default()
        };
        let lifetimes = Lifetimes::of(&[window], &LineUse::default(), 1.0);
        assert_eq!([lifetimes.seconds(None), lifetimes.shortest()], [0.4e-3; 2]);
    }
}
