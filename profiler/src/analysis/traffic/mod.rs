//! From a run's windows to the rates at which its functions load and write memory.
//!
//! A use of a word after a pause longer than a line stays in the cache is a load. Each stands for the memory that its
//! word was chosen from, and their sum is set against the time for which the function was watched.

mod cache;
mod flows;
mod line_use;
mod series;
pub mod statistics;

pub(crate) use cache::least_lifetime;
pub use flows::{Flow, FlowKey};
pub use series::Rate;

use super::thresholds::{CACHE_SCALES, LIFETIMES_IN_WINDOW, ROUNDS};
use super::window::Window;
use crate::samples::WORD_BYTES;
use cache::Lifetimes;
use line_use::LineUse;
use series::{Point, Series, Sums};
use std::collections::BTreeMap;

/// Of a function's loads.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegionShare {
    pub inside: f64,
    /// These may or may not lie inside.
    pub unsure: f64,
}

pub struct Traffic {
    /// `None` stands for all code that has no number.
    by_function: BTreeMap<Option<usize>, Series>,
    total: Series,
    has_tested_lines: bool,
    /// Over the whole run.
    pub flows: BTreeMap<FlowKey, Flow>,
    by_region: BTreeMap<(u32, Option<usize>), RegionShare>,
}

/// The cache at one of its scales.
struct CacheModel {
    scale: f64,
    lifetimes: Lifetimes,
    line_use: LineUse,
}

/// One window's loads.
#[derive(Default)]
struct Counted {
    by_function: BTreeMap<Option<usize>, Sums>,
    total: Sums,
    /// In bytes.
    by_region: BTreeMap<(u32, Option<usize>), RegionShare>,
    flows: Vec<(FlowKey, Flow)>,
}

impl CacheModel {
    /// It starts from the shortest lifetime, since a line of which one word is used may be all that fills the cache.
    fn fit(windows: &[Window], words_in_line: f64, scale: f64) -> Self {
        let mut line_use = LineUse::of(windows, words_in_line, |_| 0.0);
        let mut lifetimes = Lifetimes::of(windows, &line_use, scale);
        for _ in 0..ROUNDS {
            let settled = LineUse::of(windows, words_in_line, |function| lifetimes.seconds(function));
            if !settled.has_tests() {
                break;
            }
            let is_final = settled.are_all_whole();
            line_use = settled;
            lifetimes = Lifetimes::of(windows, &line_use, scale);
            if is_final {
                break;
            }
        }
        Self { scale, lifetimes, line_use }
    }

    fn count(&self, window: &Window) -> Counted {
        let fits = f64::from(window.memory_bytes) <= self.scale * f64::from(window.cache_bytes);
        let is_long_enough =
            |function| fits || window.seconds >= LIFETIMES_IN_WINDOW * self.lifetimes.seconds(function);
        // Words of one line that is used whole tell no more than one of them, so such a window counts for less.
        let weight = (window.line_count as f64 / window.word_count as f64 * self.line_use.mean_factor()).min(1.0);
        let mut counted = Counted::default();
        for exposure in window.exposure.iter().filter(|it| is_long_enough(it.symbol)) {
            counted.by_function.entry(exposure.symbol).or_default().cpu_seconds +=
                weight * f64::from(exposure.cpu_seconds);
        }
        // Code whose lines outlast the window loads little, and its time must not be left out of the mean.
        if fits || window.seconds >= LIFETIMES_IN_WINDOW * self.lifetimes.shortest() {
            counted.total.cpu_seconds = window.exposure.iter().map(|it| weight * f64::from(it.cpu_seconds)).sum();
        }
        for line in window.lines.iter().filter(|_| !fits) {
            let mut of_line = BTreeMap::<Option<usize>, f64>::new();
            for touches in line.touches.iter().filter(|it| is_long_enough(it.symbol)) {
                let lifetime = self.lifetimes.seconds(touches.symbol);
                if f64::from(touches.pause_seconds) < lifetime {
                    continue;
                }
                // In a window's first lifetime, no pause can be long enough.
                let used = weight * f64::from(touches.bytes) / (1.0 - lifetime / window.seconds);
                let factor = self.line_use.factor(touches);
                let bytes = used * factor.value;
                counted.flows.push(flows::of(window, line, touches, bytes, used));
                for sums in [counted.by_function.entry(touches.symbol).or_default(), &mut counted.total] {
                    if touches.is_write {
                        sums.written += bytes;
                    } else {
                        sums.loaded += bytes;
                        sums.used += used;
                        sums.uses += used * f64::from(touches.burst_hits);
                        sums.certain += if self.lifetimes.is_known(touches.symbol) { bytes } else { 0.0 };
                        sums.line_error += bytes * factor.error;
                    }
                }
                if !touches.is_write {
                    *of_line.entry(touches.symbol).or_default() += bytes;
                    for &region in &touches.regions.inside {
                        counted.by_region.entry((region, touches.symbol)).or_default().inside += bytes;
                    }
                    for &region in &touches.regions.unsure {
                        counted.by_region.entry((region, touches.symbol)).or_default().unsure += bytes;
                    }
                }
            }
            counted.total.squares += of_line.values().sum::<f64>().powi(2);
            for (function, bytes) in of_line {
                counted.by_function.entry(function).or_default().squares += bytes * bytes;
            }
        }
        counted
    }
}

fn region_shares(counts: &[[Counted; CACHE_SCALES.len()]]) -> BTreeMap<(u32, Option<usize>), RegionShare> {
    let mut loaded = BTreeMap::<Option<usize>, f64>::new();
    for (&function, sums) in counts.iter().flat_map(|[usual, ..]| &usual.by_function) {
        *loaded.entry(function).or_default() += sums.loaded;
    }
    let mut shares = BTreeMap::<_, RegionShare>::new();
    for (&key @ (_, function), bytes) in counts.iter().flat_map(|[usual, ..]| &usual.by_region) {
        let share = shares.entry(key).or_default();
        share.inside += bytes.inside / loaded[&function];
        share.unsure += bytes.unsure / loaded[&function];
    }
    shares
}

impl Traffic {
    /// Functions with little time should have no number in `windows`, since each would get too few hits.
    pub fn of(windows: &[Window], line_bytes: u64) -> Self {
        let words_in_line = (line_bytes / WORD_BYTES).max(1) as f64;
        let models = CACHE_SCALES.map(|scale| CacheModel::fit(windows, words_in_line, scale));
        let counts = Vec::from_iter(windows.iter().map(|window| models.each_ref().map(|model| model.count(window))));
        let watched_seconds = windows.last().map_or(0.0, |last| last.start_seconds);
        let series = |pick: &dyn Fn(&Counted) -> Sums| {
            let point = |(window, counts): (&Window, &[Counted; CACHE_SCALES.len()])| Point {
                times: window.start_seconds..window.start_seconds + window.seconds,
                line_count: window.line_count as f64,
                word_bytes: f64::from(window.memory_bytes) / window.word_count.max(1) as f64,
                sums: counts.each_ref().map(pick),
            };
            Series::new(windows.iter().zip(&counts).map(point).collect(), words_in_line, watched_seconds)
        };
        let mut by_function = BTreeMap::new();
        for &function in counts.iter().flat_map(|[usual, ..]| usual.by_function.keys()) {
            let own = |counted: &Counted| counted.by_function.get(&function).copied().unwrap_or_default();
            by_function.entry(function).or_insert_with(|| series(&own));
        }
        let has_tested_lines = models[0].line_use.has_tests();
        Self {
            by_function,
            has_tested_lines,
            flows: flows::add_up(counts.iter().flat_map(|[usual, ..]| &usual.flows)),
            total: series(&|counted| counted.total),
            by_region: region_shares(&counts),
        }
    }

    /// At a time of the run. `None` if the function was not watched at about that time.
    pub fn of_function(&self, function: Option<usize>, seconds: f64) -> Option<Rate> {
        self.by_function.get(&function)?.at(seconds)
    }

    /// The mean from a time on.
    pub fn of_function_since(&self, function: Option<usize>, seconds: f64) -> Option<Rate> {
        self.by_function.get(&function)?.since(seconds)
    }

    /// At a time of the run, of all watched code together, whose range is narrower than the sum of its functions'.
    pub fn total_at(&self, seconds: f64) -> Option<Rate> {
        self.total.at(seconds)
    }

    pub fn total_since(&self, seconds: f64) -> Option<Rate> {
        self.total.since(seconds)
    }

    /// If not, every line was taken to be used whole.
    pub fn has_tested_lines(&self) -> bool {
        self.has_tested_lines
    }

    pub fn share_in_region(&self, region: u32, function: Option<usize>) -> RegionShare {
        self.by_region.get(&(region, function)).copied().unwrap_or_default()
    }
}
