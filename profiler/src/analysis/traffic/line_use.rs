//! How many bytes are loaded for each that is used. A watchpoint sees a word, and memory moves lines.
//!
//! A test watches four words of one line. A use that it sees with `j` of them is one `j`th of a load. Loads that miss all
//! four follow from those that show one word or two, by an estimator of Chao's form, `f1² / (a f1 + b f2)`, with `a` and `b`
//! such that it is exact where each load brings one used word, or two.

use crate::analysis::thresholds::{
    BORROWED_USE_ERROR, ENOUGH_TESTS, ENOUGH_WHOLE_TESTS, ERROR_OF_ONE_TEST, NEARLY_WHOLE, PRIOR_TESTS,
    TOGETHER_SECONDS,
};
use crate::analysis::window::{Touches, Window};
use crate::samples::WATCHPOINTS;
use fnv::FnvHashMap;

#[derive(Clone, Copy, Default)]
struct Tests {
    lines: f64,
    /// The used bytes, by how many other words were used with them.
    bytes: [f64; WATCHPOINTS],
}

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
        self.bytes.iter_mut().zip(other.bytes).for_each(|(sum, bytes)| *sum += bytes);
    }

    fn are_whole(self) -> bool {
        self.bytes[..WATCHPOINTS - 1].iter().all(|&bytes| bytes == 0.0)
    }

    fn are_enough(self) -> bool {
        self.lines >= 0.999 * if self.are_whole() { ENOUGH_WHOLE_TESTS } else { ENOUGH_TESTS }
    }

    /// As if it had so many tests of one byte each.
    fn scaled_to(self, lines: f64) -> Self {
        Self { lines, bytes: self.bytes.map(|bytes| lines * bytes / self.bytes.iter().sum::<f64>()) }
    }

    /// One odd test must not multiply an instruction's bytes.
    fn steadied_by(self, prior: Self) -> Self {
        let mut both = self.scaled_to(self.lines);
        both.add(prior.scaled_to(PRIOR_TESTS));
        both
    }

    fn factor(self, words_in_line: f64) -> Factor {
        if self.lines == 0.0 {
            // Two standard errors reach a line of which one word is used.
            return Factor { value: 1.0, error: (words_in_line - 1.0) / 2.0 };
        }
        let watched = WATCHPOINTS as f64;
        let shares = self.scaled_to(1.0).bytes;
        let unwatched = words_in_line - watched;
        // Each load that shows two words is in `shares` twice.
        let for_pairs = (2.0 * watched * unwatched / (unwatched - 1.0) - watched) / (watched - 1.0);
        let rarity = shares[0] * watched / unwatched + shares[1] * for_pairs;
        let unseen_for_single = if shares[0] > 0.0 && unwatched > 1.0 { shares[0] / rarity } else { 0.0 };
        let of_test =
            |others: usize| watched / (others + 1) as f64 * if others == 0 { 1.0 + unseen_for_single } else { 1.0 };
        let moment =
            |power: i32| (0..WATCHPOINTS).map(|others| shares[others] * of_test(others).powi(power)).sum::<f64>();
        let value = moment(1);
        let error = ((moment(2) / (value * value) - 1.0).max(0.0) / self.lines).sqrt();
        Factor { value, error: error.max(ERROR_OF_ONE_TEST / self.lines.max(1.0)) }
    }
}

impl LineUse {
    /// `lifetime` is that of a line which a function has loaded.
    pub fn of(windows: &[Window], words_in_line: f64, lifetime: impl Fn(Option<usize>) -> f64) -> Self {
        let mut found = Self { words_in_line, ..Self::default() };
        let mut functions = FnvHashMap::default();
        for line in windows.iter().flat_map(|window| &window.lines) {
            let is_test = |it: &&Touches| {
                it.neighbour_seconds.len() == WATCHPOINTS - 1
                    && it.bytes > 0.0
                    && f64::from(it.pause_seconds) >= lifetime(it.symbol)
            };
            let tests = Vec::from_iter(line.touches.iter().filter(is_test));
            // However often a line is visited, it is one test for each instruction, and one for each function.
            let mut of_site = FnvHashMap::<u32, f64>::default();
            let mut of_function = FnvHashMap::<Option<usize>, f64>::default();
            for touches in &tests {
                *of_site.entry(touches.site).or_default() += 1.0;
                *of_function.entry(touches.symbol).or_default() += 1.0;
            }
            for touches in &tests {
                let near = (lifetime(touches.symbol) / 2.0).max(TOGETHER_SECONDS) as f32;
                let mut bytes = [0.0; WATCHPOINTS];
                bytes[touches.neighbour_seconds.iter().filter(|&&seconds| seconds <= near).count()] =
                    touches.bytes.into();
                let one_of = |count: f64| Tests { lines: 1.0 / count, bytes };
                found.by_site.entry(touches.site).or_default().add(one_of(of_site[&touches.site]));
                found.by_function.entry(touches.symbol).or_default().add(one_of(of_function[&touches.symbol]));
                found.all.add(one_of(tests.len() as f64));
                functions.insert(touches.site, touches.symbol);
            }
        }
        for (site, &tests) in found.by_site.iter().filter(|(_, tests)| !tests.are_whole()) {
            found.partial_by_function.entry(functions[site]).or_default().add(tests);
        }
        found
    }

    pub fn has_tests(&self) -> bool {
        self.all.lines > 0.0
    }

    pub fn mean_factor(&self) -> f64 {
        self.all.factor(self.words_in_line).value
    }

    pub fn are_all_whole(&self) -> bool {
        self.all.are_whole()
    }

    /// By the instruction's own tests, or failing that its function's, or the run's.
    pub fn factor(&self, touches: &Touches) -> Factor {
        let of_run = self.all.factor(self.words_in_line);
        let own = self.by_site.get(&touches.site).copied().unwrap_or_default();
        let pools = if own.are_whole() { &self.by_function } else { &self.partial_by_function };
        let of_function = pools.get(&touches.symbol).copied().filter(|tests| !own.are_whole() || tests.are_enough());
        let Some(tests) = Some(own).filter(|it| it.are_enough()).or(of_function) else {
            return Factor { error: of_run.error.max(BORROWED_USE_ERROR * (of_run.value - 1.0).min(1.0)), ..of_run };
        };
        let factor = if tests.are_enough() { tests } else { tests.steadied_by(self.all) }.factor(self.words_in_line);
        let are_whole = factor.value.max(of_run.value) <= NEARLY_WHOLE;
        Factor { error: if are_whole { of_run.error } else { factor.error }, ..factor }
    }
}
