//! From a window's hits to how often each instruction touches memory. The limit on hits hides many, in two ways.
//!
//! A word that rests between visits shows the first hits of each, as many as it had left. A word that is in use all the
//! time shows a few cycles, whose length gives its rate.

use super::thresholds::{
    BACK_TO_BACK, BURSTS, LIFETIMES_IN_WINDOW, REPEATS_IN_VISIT, SHORTEST_REST_SECONDS, USUAL_CORE_BYTES_A_SECOND,
};
use super::window::Window;
use crate::plan::FULL_GRANT;
use crate::samples::{Hardware, Hit, WORD_BYTES, WatchedTeam, Word};
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    /// At this place, from 0, in visits that the instruction `leader` began. `is_long` if any of the function's visits to the
    /// word had more hits than can ever be seen.
    InVisit { leader: u32, place: u32, is_long: bool },
    /// In the cycles of a word that never rests.
    InCycle,
    /// More often than could be counted.
    TooOften,
}

/// The touches of one instruction to one line's words.
#[derive(Clone, Copy, Debug)]
pub struct Accesses {
    pub function: Option<usize>,
    pub site: u32,
    pub seen: Seen,
    /// Times the words that those stand for.
    pub count: f64,
}

#[derive(Default)]
pub struct WindowAccesses {
    /// By which all of it has been multiplied. It is 0 for a window that is too short to show a rest.
    pub weight: f64,
    /// Each function's CPU time, without what the watchpoints took of it and with that.
    pub exposure: BTreeMap<Option<usize>, [f64; 2]>,
    pub by_line: Vec<Vec<Accesses>>,
    /// By the instruction that began them and the hits that they had left, the visits times the words that they stand for.
    pub visits: BTreeMap<(u32, u32), f64>,
}

type Counts = BTreeMap<(Option<usize>, u32, Seen), f64>;

/// One thread's hits on one word, in order.
struct Watched<'a> {
    word: &'a Word,
    hits: Vec<&'a Hit>,
    times: &'a Range<f64>,
    rest_seconds: f64,
}

impl<'a> Watched<'a> {
    /// For how long the word is known to have rested before a hit, or before the window's end.
    fn rest_before(&self, number: usize) -> f64 {
        let seconds = self.hits.get(number).map_or(self.times.end, |hit| hit.seconds);
        let since = number.checked_sub(1).map(|before| self.hits[before]).map_or(self.times.start, |before| {
            let blind = self.word.blind.iter().find(|[from, _]| before.hits_left == 0 && *from >= before.seconds);
            blind.map_or(before.seconds, |[_, to]| *to)
        });
        seconds - since
    }

    fn count_visits(
        &self,
        words: f64,
        in_long_visits: &[Option<usize>],
        counts: &mut Counts,
        visits: &mut BTreeMap<(u32, u32), f64>,
    ) {
        let starts = Vec::from_iter((0..self.hits.len()).filter(|&it| self.rest_before(it) >= self.rest_seconds));
        // In a window's first moments, no rest can be long enough.
        let words = words / (1.0 - self.rest_seconds / (self.times.end - self.times.start));
        for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&self.hits.len()])) {
            let visit = &self.hits[start..end];
            let leader = visit[0].code.site;
            let cut = visit.iter().position(|hit| hit.hits_left == 0);
            *visits.entry((leader, visit[0].hits_left + 1)).or_default() += words;
            for (place, hit) in (0..).zip(&visit[..cut.map_or(visit.len(), |last| last + 1)]) {
                let repeats = visit.iter().filter(|other| other.code.site == hit.code.site).count();
                let is_long = in_long_visits.contains(&hit.code.function);
                let is_hidden = cut.is_some() && repeats >= REPEATS_IN_VISIT;
                let seen = if is_hidden { Seen::TooOften } else { Seen::InVisit { leader, place, is_long } };
                *counts.entry((hit.code.function, hit.code.site, seen)).or_default() += words;
            }
        }
    }

    /// Each from a hit after a pause to the next such hit by the same instruction, with its length less its hits' own time.
    fn cycles(&self, hit_seconds: f64) -> Vec<(&[&'a Hit], f64)> {
        let mut cycles = Vec::new();
        for mut rest in self.hits.split_inclusive(|hit| hit.hits_left == 0) {
            let ends = |hits: &[&Hit], end: usize| {
                hits[end].code.site == hits[0].code.site
                    && hits[end].seconds - hits[end - 1].seconds > BACK_TO_BACK * hit_seconds
            };
            while let Some(end) = (1..rest.len()).find(|&end| ends(rest, end)) {
                let seconds = rest[end].seconds - rest[0].seconds;
                cycles.push((&rest[..end], (seconds - end as f64 * hit_seconds).max(seconds / 2.0)));
                rest = &rest[end..];
            }
        }
        cycles
    }

    fn count_cycles(&self, words: f64, hit_seconds: f64, counts: &mut Counts) {
        let cycles = self.cycles(hit_seconds);
        let seconds: f64 = cycles.iter().map(|(_, seconds)| seconds).sum();
        let longest_seconds = BURSTS * (seconds / cycles.len() as f64 + BACK_TO_BACK * hit_seconds);
        let is_steady = (1..self.hits.len()).all(|number| self.rest_before(number) <= longest_seconds);
        let (hits, seen, count) = match !cycles.is_empty() && is_steady {
            true => {
                let hits = Vec::from_iter(cycles.iter().flat_map(|(hits, _)| *hits));
                (hits, Seen::InCycle, words * (self.times.end - self.times.start) / seconds)
            }
            false => (self.hits.iter().collect(), Seen::TooOften, words),
        };
        hits.iter().for_each(|hit| *counts.entry((hit.code.function, hit.code.site, seen)).or_default() += count);
    }
}

impl WindowAccesses {
    /// Each team comes with the hits of each of its words.
    pub fn of(
        window: &Window,
        hardware: &Hardware,
        times: &Range<f64>,
        teams: &[(&WatchedTeam, Vec<Vec<Hit>>)],
    ) -> Self {
        let mut accesses = Self::default();
        if teams.iter().all(|(team, _)| window.seconds >= LIFETIMES_IN_WINDOW * rest_seconds(team, times)) {
            // Words of one line tell little more than one of them.
            accesses.weight = window.line_count as f64 / window.word_count.max(1) as f64;
            teams.iter().for_each(|(team, hits)| accesses.add_team(team, hits, times, hardware));
        }
        accesses
    }

    /// By function, the memory that it used first after a rest.
    pub fn visited_bytes(&self) -> impl Iterator<Item = (Option<usize>, f64)> {
        let first_hits = self.by_line.iter().flatten().filter(|it| matches!(it.seen, Seen::InVisit { place: 0, .. }));
        first_hits.map(|it| (it.function, WORD_BYTES as f64 * it.count))
    }

    fn add_team(&mut self, team: &WatchedTeam, hits: &[Vec<Hit>], times: &Range<f64>, hardware: &Hardware) {
        let hit_seconds = hardware.watchpoints.unwrap_or_default().hit_seconds;
        let rest_seconds = rest_seconds(team, times);
        let mut lines = BTreeMap::<u64, Counts>::new();
        for (word, hits) in team.words.iter().zip(hits) {
            let counts = lines.entry(word.address / hardware.line_bytes.max(1)).or_default();
            let mut hits = Vec::from_iter(hits.iter().filter(|hit| hit.seconds < times.end));
            hits.sort_by(|a, b| a.thread.cmp(&b.thread).then(a.seconds.total_cmp(&b.seconds)));
            let long_visits = hits.windows(FULL_GRANT as usize).filter(|run| {
                let (first, last) = (run[0], run[run.len() - 1]);
                first.thread == last.thread && last.hits_left == 0 && last.seconds - first.seconds < rest_seconds
            });
            let in_long_visits = Vec::from_iter(long_visits.flatten().map(|hit| hit.code.function));
            for hits in hits.chunk_by(|a, b| a.thread == b.thread) {
                let watched = Watched { word, hits: hits.into(), times, rest_seconds };
                let words = self.weight * word.bytes / WORD_BYTES as f64;
                match (0..=hits.len()).any(|number| watched.rest_before(number) >= rest_seconds) {
                    true => watched.count_visits(words, &in_long_visits, counts, &mut self.visits),
                    false => watched.count_cycles(words, hit_seconds, counts),
                }
            }
        }
        let accesses = |((function, site, seen), count)| Accesses { function, site, seen, count };
        let used = lines.into_values().filter(|counts| !counts.is_empty());
        self.by_line.extend(used.map(|counts| counts.into_iter().map(accesses).collect()));
    }
}

/// About as long as a line stays in the cache beside a stream. The hits of one sweep of a stencil lie closer than that.
fn rest_seconds(team: &WatchedTeam, times: &Range<f64>) -> f64 {
    let busy_cores = (team.cpu_seconds / (times.end - times.start)).max(1.0);
    (team.cache_bytes / busy_cores / USUAL_CORE_BYTES_A_SECOND).max(SHORTEST_REST_SECONDS)
}
