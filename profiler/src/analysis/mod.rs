//! From samples to time and bytes. It is a pure function of them.
//!
//! [`Reducer`] works turn by turn, and leaves what a record keeps: shares of time, and [`Window`]s, which hold no address.
//! [`Traffic`] turns a run's windows into rates.

mod exposure;
mod reuse;
mod sharing;
mod tally;
mod thresholds;
mod time;
mod traffic;
mod trails;
mod window;

pub(crate) use reuse::add_words;
pub use tally::{ArrayTally, Tally};
pub(crate) use time::kernel_share;
pub use time::{Activity, TimeShare};
pub use traffic::{Flow, FlowKey, Rate, RegionShare, Traffic};
pub use window::{Exposure, Line, Touches, Window};

use crate::samples::{Array, Hardware, Hit, Loss, Losses, Symbol, Turn, WatchedWindow};
use exposure::Recent;
use std::collections::HashMap;
use tally::Tallies;
use thresholds::{MOST_TOUCHES, MOST_WINDOWS};
use trails::Trails;

pub struct Reducer {
    hardware: Hardware,
    trails: Trails,
    recent: Recent,
    /// By word, the hits of the window that is still open.
    hits: HashMap<u64, Vec<Hit>>,
    /// Of all windows, one in `stride` is kept.
    windows_seen: usize,
    stride: usize,
    pub windows: Vec<Window>,
    pub losses: Losses,
    tallies: Tallies,
    /// Each by its number.
    pub functions: Vec<Symbol>,
    pub arrays: Vec<Array>,
    pub loops: Vec<Symbol>,
}

impl Reducer {
    pub fn new(hardware: Hardware) -> Self {
        Self {
            trails: Trails::new(hardware.cache_of_core()),
            hardware,
            recent: Recent::default(),
            hits: HashMap::new(),
            windows_seen: 0,
            stride: 1,
            windows: Vec::new(),
            losses: Losses::default(),
            tallies: Tallies::default(),
            functions: Vec::new(),
            arrays: Vec::new(),
            loops: Vec::new(),
        }
    }

    /// Functions that get the same new number are joined, and those that get none are left out.
    pub fn tallies(&self, new_number: impl Fn(usize) -> Option<usize>) -> Vec<Tally> {
        self.tallies.summarise(new_number)
    }

    fn note_names(&mut self, turn: &Turn) {
        if turn.renames {
            self.functions.clear();
            self.arrays.clear();
            self.loops.clear();
        }
        self.functions.extend_from_slice(&turn.functions);
        self.arrays.extend_from_slice(&turn.arrays);
        self.loops.extend_from_slice(&turn.loops);
    }

    /// Returns the turn's CPU time by function and activity. What the shares lack of 1 was not sampled.
    pub fn take(&mut self, turn: &Turn) -> Vec<TimeShare> {
        self.losses.include(&turn.losses);
        self.note_names(turn);
        self.tallies.add_faults(&turn.faults, self.hardware.huge_page_bytes);
        let shared_lines = sharing::shared_lines(&turn.batches, self.hardware.line_bytes);
        self.tallies.begin_turn(&turn.batches);
        let mut shares = Vec::new();
        for batch in &turn.batches {
            self.trails.follow(batch);
            let activities = time::activities(batch, &self.trails, self.hardware.slows_copies());
            self.recent.add(batch, &activities, turn.clock_seconds);
            self.tallies.add_batch(batch, &activities, &shared_lines);
            shares.extend(time::cpu_seconds(batch, &activities));
            batch.samples.iter().filter(|it| it.function.is_none()).for_each(|_| self.losses.count(Loss::CodeNotRead));
        }
        let all: f64 = shares.iter().map(|it| it.share).sum();
        shares.retain(|it| it.share > 0.0);
        shares.iter_mut().for_each(|it| it.share *= (1.0 - turn.refused_share) / all);

        turn.hits.iter().for_each(|hit| self.note_hit(hit));
        for watched in &turn.windows {
            if let Some(window) = self.summarise(watched, turn.run_seconds + turn.late_seconds - turn.clock_seconds) {
                self.keep(window);
            }
        }
        self.recent.forget_before(turn.clock_seconds);
        shares
    }

    fn note_hit(&mut self, hit: &Hit) {
        if hit.code.access.is_string() && self.hardware.slows_copies() {
            return self.losses.count(Loss::SlowedCopy);
        }
        if hit.code.function.is_none() {
            self.losses.count(Loss::CodeNotRead);
        }
        self.hits.entry(hit.word).or_default().push(hit.clone());
    }

    fn summarise(&mut self, watched: &WatchedWindow, to_run_time: f64) -> Option<Window> {
        let times = watched.start_seconds..watched.end_seconds;
        let mut window =
            Window { start_seconds: times.start + to_run_time, seconds: times.end - times.start, ..Window::default() };
        self.trails.note_memory(watched.teams.iter().map(|team| team.memory_bytes).sum());
        let mut words = Vec::new();
        for team in &watched.teams {
            let hits = Vec::from_iter(team.words.iter().map(|word| self.hits.remove(&word.id).unwrap_or_default()));
            let Some(exposure) = self.recent.exposure(team, &times, self.hardware.slows_copies()) else {
                self.losses.count(Loss::NoTimerSamples);
                continue;
            };
            window.add_exposure(exposure);
            let named = |hit: Hit| Hit { code: self.recent.with_caller(&hit), ..hit };
            words.push((team, hits.into_iter().map(|hits| hits.into_iter().map(named).collect()).collect()));
        }
        add_words(&mut window, &self.hardware, &times, &words);
        (!window.exposure.is_empty() && window.seconds > 0.0).then_some(window)
    }

    fn keep(&mut self, window: Window) {
        if self.windows_seen.is_multiple_of(self.stride) {
            self.windows.push(window);
        }
        self.windows_seen += 1;
        let touches: usize = self.windows.iter().flat_map(|window| &window.lines).map(|line| line.touches.len()).sum();
        if self.windows.len() > MOST_WINDOWS || touches > MOST_TOUCHES && self.windows.len() > 1 {
            self.windows = std::mem::take(&mut self.windows).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
    }
}
