//! How many words of a line are used each time that it is loaded.
//!
//! A watchpoint sees a word, and memory moves lines. If a second word of the line is used with the first in a share `c`
//! of the tests, a load brings `1 + c (n - 1)` used words of `n`.

use crate::analysis::thresholds::{
    BORROWED_USE_ERROR, ENOUGH_TESTS, ENOUGH_WHOLE_TESTS, NEARLY_ALL_WHOLE, PRIOR_TESTS, TOGETHER_SECONDS,
};
use crate::analysis::window::{Touches, Window};
use fnv::FnvHashMap;

#[derive(Clone, Copy, Default)]
struct Tests {
    lines: f64,
    bytes: f64,
    together_bytes: f64,
}

/// The bytes that are loaded for each byte that is used.
#[derive(Clone, Copy)]
pub struct Factor {
    pub value: f64,
    /// Its relative standard error.
    pub error: f64,
}

#[derive(Default)]
pub struct LineUse {
    words_in_line: f64,
    by_site: FnvHashMap<u32, Tests>,
    by_function: FnvHashMap<Option<usize>, Tests>,
    /// Of each function's instructions that were seen to leave a word out.
    partial_by_function: FnvHashMap<Option<usize>, Tests>,
    all: Tests,
}

impl Tests {
    fn add(&mut self, other: Self) {
        self.lines += other.lines;
        self.bytes += other.bytes;
        self.together_bytes += other.together_bytes;
    }

    fn are_whole(self) -> bool {
        self.together_bytes >= self.bytes
    }

    fn are_enough(self) -> bool {
        self.lines >= if self.are_whole() { ENOUGH_WHOLE_TESTS } else { ENOUGH_TESTS }
    }

    fn together(self) -> f64 {
        self.together_bytes / self.bytes
    }

    /// One odd test must not multiply an instruction's bytes.
    fn steadied_by(self, prior: Self) -> Self {
        let lines = self.lines + PRIOR_TESTS;
        Self { lines, bytes: lines, together_bytes: self.lines * self.together() + PRIOR_TESTS * prior.together() }
    }

    fn factor(self, words_in_line: f64) -> Factor {
        if self.lines == 0.0 {
            // Two standard errors reach a line of which one word is used.
            return Factor { value: 1.0, error: (words_in_line - 1.0) / 2.0 };
        }
        let together = self.together();
        let used = 1.0 + together * (words_in_line - 1.0);
        // A few tests that all agree leave some doubt.
        let variance = (together * (1.0 - together)).max(0.25 / (self.lines + 1.0)) / self.lines;
        Factor { value: words_in_line / used, error: ((words_in_line - 1.0) * variance.sqrt() / used).min(0.5) }
    }
}

impl LineUse {
    /// `lifetime` is that of a line which a function has loaded.
    pub fn of(windows: &[Window], words_in_line: f64, lifetime: impl Fn(Option<usize>) -> f64) -> Self {
        let mut found = Self { words_in_line, ..Self::default() };
        let mut functions = FnvHashMap::default();
        for line in windows.iter().flat_map(|window| &window.lines) {
            let is_test =
                |it: &&Touches| it.neighbour_seconds.is_some() && f64::from(it.pause_seconds) >= lifetime(it.symbol);
            let tests = Vec::from_iter(line.touches.iter().filter(is_test));
            // However often a line is visited, it is one test for each instruction, and one for each function.
            let lines =
                |is_alike: &dyn Fn(&Touches) -> bool| 1.0 / tests.iter().filter(|it| is_alike(it)).count() as f64;
            for touches in &tests {
                let near = (lifetime(touches.symbol) / 2.0).max(TOGETHER_SECONDS);
                let bytes = f64::from(touches.bytes);
                let together_bytes = if touches.neighbour_seconds <= Some(near as f32) { bytes } else { 0.0 };
                let test = |lines| Tests { lines, bytes, together_bytes };
                found.by_site.entry(touches.site).or_default().add(test(lines(&|it| it.site == touches.site)));
                found
                    .by_function
                    .entry(touches.symbol)
                    .or_default()
                    .add(test(lines(&|it| it.symbol == touches.symbol)));
                found.all.add(test(lines(&|_| true)));
                functions.insert(touches.site, touches.symbol);
            }
        }
        for (site, &tests) in found.by_site.iter().filter(|(_, tests)| !tests.are_whole()) {
            found.partial_by_function.entry(functions[site]).or_default().add(tests);
        }
        found
    }

    pub fn are_all_whole(&self) -> bool {
        self.all.are_whole()
    }

    /// By the instruction's own tests, or failing that its function's, or the run's.
    pub fn factor(&self, touches: &Touches) -> Factor {
        let own = self.by_site.get(&touches.site).copied().unwrap_or_default();
        let pools = if own.are_whole() { &self.by_function } else { &self.partial_by_function };
        let of_function = pools.get(&touches.symbol).copied().filter(|tests| !own.are_whole() || tests.are_enough());
        let Some(tests) = Some(own).filter(|it| it.are_enough()).or(of_function) else {
            let factor = self.all.factor(self.words_in_line);
            return Factor { error: factor.error.max(BORROWED_USE_ERROR * (factor.value - 1.0).min(1.0)), ..factor };
        };
        let factor = if tests.are_enough() { tests } else { tests.steadied_by(self.all) }.factor(self.words_in_line);
        if tests.together() >= NEARLY_ALL_WHOLE && self.all.together() >= NEARLY_ALL_WHOLE {
            return Factor { error: self.all.factor(self.words_in_line).error, ..factor };
        }
        factor
    }
}
