//! Which words of a process to watch: more often where traffic was seen, and each with a weight that undoes this.
//!
//! This is importance sampling with two strata, twice: for the zone of memory, and for the place in the cache line.

use super::memory::Memory;
use crate::samples::{WATCHPOINTS, WORD_BYTES, Word};
use fastrand::Rng;
use std::collections::BTreeMap;

/// A zone is about a hundredth of the memory.
const CHUNKS_IN_ZONE: u64 = 16;
/// A zone stays active for this long after a hit or a pointer in or beside it.
const ACTIVE_SECONDS: f64 = 20.0;
/// Of the choices, which each stratum gets at least. What is never chosen is never seen.
const LEAST_SHARE: f64 = 0.25;
/// A few chance visits must not draw the choices to one stratum.
const PRIOR_VISITS: f64 = 0.6;
/// What each word leaves of the weight of all before it.
const DECAY: f64 = 0.995;
/// Successive multiples of it, as of the root of two, spread over 0 to 1 more evenly than random numbers do.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
/// So many tests must have found their lines whole, nearly without exception, before only a few windows test one.
const TESTS_TO_TRUST: f64 = 3.0;
const RARELY_PARTIAL: f64 = 0.05;
const MOSTLY_PARTIAL: f64 = 0.5;

/// A count of trials, and of those that succeeded, in which recent ones count most.
#[derive(Clone, Copy, Default)]
struct Tally {
    trials: f64,
    successes: f64,
}

/// How often the words of the active stratum were visited, and those of the other.
#[derive(Default)]
struct Strata {
    active: Tally,
    other: Tally,
}

/// What a window showed of a word.
pub struct Outcome {
    pub address: u64,
    /// Whether it was used after a pause.
    pub was_visited: bool,
    /// If it was, and tested its line: for each other word, whether that was used with it.
    pub neighbours: Vec<bool>,
}

pub struct Chooser {
    line_bytes: u64,
    /// By their start, until when they are active.
    zones: BTreeMap<u64, f64>,
    by_zone: Strata,
    /// For each word of a line, whether it was ever visited.
    offsets: Vec<bool>,
    by_offset: Strata,
    whole_lines: Tally,
    /// From 0 to 1, among the chunks and among the offsets.
    position: f64,
    offset_position: f64,
    /// Of the other words of tested lines, those that were used too.
    neighbours: Tally,
    /// A window tests a line each time that this passes 1.
    tests_due: f64,
}

impl Tally {
    fn add(&mut self, is_success: bool) {
        self.trials = DECAY * self.trials + 1.0;
        self.successes = DECAY * self.successes + f64::from(is_success);
    }

    fn failed_share(self) -> f64 {
        (self.trials - self.successes) / self.trials.max(1.0)
    }

    /// It stays near the rate of both strata until its own successes say otherwise.
    fn rate(self, pooled_rate: f64) -> f64 {
        (self.successes + PRIOR_VISITS) / (self.trials + PRIOR_VISITS / pooled_rate)
    }
}

impl Strata {
    fn add(&mut self, is_active: bool, was_visited: bool) {
        if is_active { &mut self.active } else { &mut self.other }.add(was_visited);
    }

    /// The chance of each item.
    fn chances(&self, are_active: &[bool]) -> Vec<f64> {
        let active = are_active.iter().filter(|&&it| it).count() as f64;
        let other = are_active.len() as f64 - active;
        let even_share = active / (active + other);
        let pooled_rate =
            (self.active.successes + self.other.successes + 0.5) / (self.active.trials + self.other.trials + 1.0);
        let active_visits = active * self.active.rate(pooled_rate);
        let of_visits = active_visits / (active_visits + other * self.other.rate(pooled_rate));
        let share = if active == 0.0 { 0.0 } else { of_visits.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE).max(even_share) };
        are_active.iter().map(|&is_active| if is_active { share / active } else { (1.0 - share) / other }).collect()
    }
}

/// The item at a position from 0 to the sum of the chances.
pub fn item_at(chances: &[f64], mut position: f64) -> usize {
    let is_reached = |chance: &f64| {
        position -= chance;
        position < 0.0
    };
    chances.iter().position(is_reached).unwrap_or(chances.len() - 1)
}

impl Chooser {
    pub fn new(line_bytes: u64, random: &mut Rng) -> Self {
        Self {
            line_bytes,
            zones: BTreeMap::new(),
            by_zone: Strata::default(),
            offsets: vec![false; (line_bytes / WORD_BYTES) as usize],
            by_offset: Strata::default(),
            whole_lines: Tally::default(),
            position: random.f64(),
            offset_position: random.f64(),
            neighbours: Tally::default(),
            tests_due: random.f64(),
        }
    }

    fn zone_bytes(memory: &Memory) -> u64 {
        CHUNKS_IN_ZONE * memory.chunk_bytes()
    }

    fn is_active(&self, memory: &Memory, address: u64) -> bool {
        self.zones.contains_key(&(address - address % Self::zone_bytes(memory)))
    }

    fn offset(&self, address: u64) -> usize {
        (address % self.line_bytes / WORD_BYTES) as usize
    }

    /// The program was seen at this address, or to point there.
    pub fn note_address(&mut self, memory: &Memory, address: u64, now: f64) {
        if memory.holds(address) {
            let bytes = Self::zone_bytes(memory);
            let zone = address - address % bytes;
            self.zones.extend([zone.saturating_sub(bytes), zone, zone + bytes].map(|it| (it, now + ACTIVE_SECONDS)));
        }
    }

    pub fn learn(&mut self, memory: &Memory, outcomes: &[Outcome], now: f64) {
        for outcome in outcomes {
            self.by_zone.add(self.is_active(memory, outcome.address), outcome.was_visited);
            self.by_offset.add(self.offsets[self.offset(outcome.address)], outcome.was_visited);
            outcome.neighbours.iter().for_each(|&was_used| self.neighbours.add(was_used));
        }
        if let Some(test) = outcomes.iter().find(|outcome| !outcome.neighbours.is_empty()) {
            self.whole_lines.add(!test.neighbours.contains(&false));
        }
        for outcome in outcomes.iter().filter(|outcome| outcome.was_visited) {
            let offset = self.offset(outcome.address);
            self.offsets[offset] = true;
            self.note_address(memory, outcome.address, now);
        }
        self.zones.retain(|_, until| *until > now);
    }

    /// The bytes that are loaded for each that is used, roughly.
    pub fn line_factor(&self) -> f64 {
        let words = self.offsets.len() as f64;
        words / (words - self.neighbours.failed_share() * (words - 1.0))
    }

    pub fn has_partial_lines(&self) -> bool {
        self.whole_lines.failed_share() > RARELY_PARTIAL
    }

    /// The share of the windows that put all watchpoints on one line. That costs little where words are used one by one.
    fn testing_share(&self) -> f64 {
        let used_offsets = self.offsets.iter().filter(|&&was_visited| was_visited).count();
        match self.whole_lines.failed_share() {
            // Until there is a test, what was visited is uncertain eightfold.
            _ if self.whole_lines.trials == 0.0 && used_offsets > 0 => 0.9,
            _ if self.whole_lines.trials < TESTS_TO_TRUST => 0.4,
            // It is no power of two, since a long run keeps every second, fourth or eighth window.
            ..RARELY_PARTIAL => 0.13,
            MOSTLY_PARTIAL.. if used_offsets > 1 => 0.75,
            _ => 0.3,
        }
    }

    /// The words have no `id` yet.
    pub fn choose(&mut self, memory: &Memory, random: &mut Rng) -> Vec<Word> {
        let chunks = Vec::from_iter(memory.chunks());
        if chunks.is_empty() {
            return Vec::new();
        }
        let of_chunks = self.by_zone.chances(&Vec::from_iter(chunks.iter().map(|&it| self.is_active(memory, it))));
        let of_offsets = self.by_offset.chances(&self.offsets);
        let are_offsets_even = of_offsets.iter().all(|chance| (chance - of_offsets[0]).abs() < 1e-9);
        let lines_in_chunk = (memory.chunk_bytes() / self.line_bytes) as f64;
        self.tests_due = self.tests_due.fract() + self.testing_share();
        let is_test = self.tests_due >= 1.0;
        let lines = if is_test { 1 } else { WATCHPOINTS };
        let neighbours = WATCHPOINTS - lines;
        let mut words = Vec::new();
        for _ in 0..lines {
            self.position = (self.position + GOLDEN_RATIO).fract();
            self.offset_position = (self.offset_position + std::f64::consts::SQRT_2).fract();
            let chunk = item_at(&of_chunks, self.position);
            let start = chunks[chunk] + random.u64(..lines_in_chunk as u64) * self.line_bytes;
            let word = |offset: usize, tests_line: bool| {
                // It may have been the first word of any line, or a neighbour of another.
                let as_neighbour = (1.0 - of_offsets[offset]) / (of_offsets.len() - 1) as f64;
                let in_line = lines as f64 * of_offsets[offset] + neighbours as f64 * as_neighbour;
                let bytes = WORD_BYTES as f64 * lines_in_chunk / (of_chunks[chunk] * in_line);
                Word { address: start + offset as u64 * WORD_BYTES, bytes, tests_line, ..Word::default() }
            };
            let first = item_at(&of_offsets, self.offset_position);
            words.push(word(first, is_test));
            // To the others the first word is no random neighbour, if some offsets are preferred. That beats having no test.
            let others = random.choose_multiple((0..of_offsets.len()).filter(|&offset| offset != first), neighbours);
            words.extend(
                others
                    .into_iter()
                    .map(|offset| word(offset, are_offsets_even || self.whole_lines.trials < TESTS_TO_TRUST)),
            );
        }
        words
    }
}
