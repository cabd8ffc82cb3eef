//! From samples to time and bytes. It is a pure function of them.
//!
//! [`Reducer`] works turn by turn, and leaves what a record keeps: shares of time, and [`Window`]s, which hold no address.
//! [`Traffic`] turns a run's windows into rates.

mod accesses;
mod exposure;
mod flops;
mod reuse;
mod sharing;
mod tally;
mod thresholds;
mod time;
mod traffic;
mod trails;
mod window;

pub use flops::{FlopsDoubt, LoopTally};
pub(crate) use reuse::add_words;
pub use tally::{ArrayTally, StackTally, Tally};
pub(crate) use time::kernel_share;
pub use time::{Activity, TimeShare};
pub(crate) use traffic::least_lifetime;
pub(crate) use traffic::statistics::upper_median;
pub use traffic::{Flow, FlowKey, Rate, RegionShare, Traffic};
pub use window::{Exposure, Line, Touches, Window};

use crate::plan::slowdown::lost_at_split_stores;
use crate::samples::{Array, CodePart, Hardware, Hit, Loss, Losses, Symbol, Turn, WatchedWindow};
use accesses::WindowAccesses;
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
    /// One for each of them.
    accesses: Vec<WindowAccesses>,
    /// By function, the bytes that it visited in all windows so far, and its CPU time in them.
    visited: HashMap<Option<usize>, (f64, f64)>,
    parts: Vec<Vec<CodePart>>,
    stacks: Vec<Vec<String>>,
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
            accesses: Vec::new(),
            visited: HashMap::new(),
            parts: Vec::new(),
            stacks: Vec::new(),
            losses: Losses::default(),
            tallies: Tallies::default(),
            functions: Vec::new(),
            arrays: Vec::new(),
            loops: Vec::new(),
        }
    }

    /// Functions that get the same new number are joined, and those that get none are left out.
    pub fn tallies(&self, new_number: impl Fn(usize) -> Option<usize>) -> Vec<Tally> {
        let mut tallies = self.tallies.summarise(&self.stacks, &new_number);
        if !self.parts.is_empty() {
            let mut loops = flops::tallies(&self.parts, &self.accesses, self.tallies.sites(), new_number);
            tallies.iter_mut().for_each(|tally| tally.loops = loops.remove(&tally.symbol).unwrap_or_default());
        }
        tallies
    }

    fn note_names(&mut self, turn: &Turn) {
        if turn.renames {
            self.functions.clear();
            self.arrays.clear();
            self.loops.clear();
            self.parts.clone_from(&turn.parts);
            self.stacks.clone_from(&turn.stacks);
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
        self.tallies.begin_turn(&turn.batches, turn.untimed_share);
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
            if let Some((window, accesses)) =
                self.summarise(watched, turn.run_seconds + turn.late_seconds - turn.clock_seconds)
            {
                self.keep(window, accesses);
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

    fn summarise(&mut self, watched: &WatchedWindow, to_run_time: f64) -> Option<(Window, WindowAccesses)> {
        let times = watched.start_seconds..watched.end_seconds;
        let mut window =
            Window { start_seconds: times.start + to_run_time, seconds: times.end - times.start, ..Window::default() };
        self.trails.note_memory(watched.teams.iter().map(|team| team.memory_bytes).sum());
        let mut words = Vec::new();
        let mut exposures = Vec::new();
        for team in &watched.teams {
            let hits = Vec::from_iter(team.words.iter().map(|word| self.hits.remove(&word.id).unwrap_or_default()));
            let Some(exposure) = self.recent.exposure(team, &times, self.hardware.slows_copies()) else {
                self.losses.count(Loss::NoTimerSamples);
                continue;
            };
            exposures.extend(exposure);
            let named = |hit: Hit| Hit { code: self.recent.with_caller(&hit), ..hit };
            words.push((team, hits.into_iter().map(|hits| hits.into_iter().map(named).collect()).collect()));
        }
        add_words(&mut window, &self.hardware, &times, &words);
        let mut accesses = WindowAccesses::of(&window, &self.hardware, &times, &words);
        self.expose(&mut window, &mut accesses, &exposures);
        (!window.exposure.is_empty() && window.seconds > 0.0).then_some((window, accesses))
    }

    /// The time that the watchpoints themselves took at split stores is left out, so that rates are the job's own.
    fn expose(&mut self, window: &mut Window, accesses: &mut WindowAccesses, exposures: &[(Exposure, bool)]) {
        accesses.visited_bytes().for_each(|(function, bytes)| self.visited.entry(function).or_default().0 += bytes);
        for (exposure, _) in exposures {
            self.visited.entry(exposure.symbol).or_default().1 += accesses.weight * f64::from(exposure.cpu_seconds);
        }
        // One visit more than was seen, so that a function which has hardly been watched is not corrected.
        let word_bytes = f64::from(window.memory_bytes) / window.word_count.max(1) as f64;
        for &(exposure, is_split_store) in exposures {
            let (bytes, seconds) = self.visited[&exposure.symbol];
            let is_slowed = is_split_store && self.hardware.slows_split_stores();
            let lost = if is_slowed { lost_at_split_stores(bytes + word_bytes, seconds) } else { 0.0 };
            window.add_exposure(vec![Exposure { cpu_seconds: exposure.cpu_seconds * (1.0 - lost as f32), ..exposure }]);
            let seconds = accesses.exposure.entry(exposure.symbol).or_default();
            seconds[0] += accesses.weight * f64::from(exposure.cpu_seconds) * (1.0 - lost);
            seconds[1] += accesses.weight * f64::from(exposure.cpu_seconds);
        }
    }

    fn keep(&mut self, window: Window, accesses: WindowAccesses) {
        if self.windows_seen.is_multiple_of(self.stride) {
            self.windows.push(window);
            self.accesses.push(accesses);
        }
        self.windows_seen += 1;
        let touches: usize = self.windows.iter().flat_map(|window| &window.lines).map(|line| line.touches.len()).sum();
        if self.windows.len() > MOST_WINDOWS || touches > MOST_TOUCHES && self.windows.len() > 1 {
            self.windows = std::mem::take(&mut self.windows).into_iter().step_by(2).collect();
            self.accesses = std::mem::take(&mut self.accesses).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
    }
}
