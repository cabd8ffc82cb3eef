//! From a window's hits to the pauses between the uses of each word.

use super::thresholds::{BURST_SECONDS, PAUSE_CLASS, SHORTEST_PAUSE_SECONDS};
use super::window::{Line, Touches, Window};
use crate::samples::{Access, Code, Hardware, Hit, Membership, WatchedTeam, Word};
use std::collections::BTreeMap;
use std::ops::Range;

struct UsedWord<'a> {
    word: &'a Word,
    /// Its team's place in the window, and its line's number.
    line: (usize, u64),
    /// In order of time.
    hits: Vec<&'a Hit>,
    /// When it was in use or may have been, in order and apart.
    spans: Vec<Range<f64>>,
}

/// Touches of one class are saved as one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Class {
    symbol: Option<usize>,
    site: u32,
    is_write: bool,
    earlier_loop: Option<usize>,
    pause: i32,
    neighbours: Vec<i32>,
    regions: Membership,
}

/// A use of a word.
struct Use<'a> {
    hit: &'a Hit,
    pause: f64,
    /// Whether the pause is since the last write.
    is_write: bool,
    /// The hit before it.
    earlier: Option<&'a Hit>,
}

pub fn class(seconds: f64) -> i32 {
    seconds.max(SHORTEST_PAUSE_SECONDS).log(PAUSE_CLASS).floor() as i32
}

/// A copy's two pointers have both just passed a word, and the nearer one is what hit it.
fn access(hit: &Hit, word: &Word) -> Access {
    match hit.code.access {
        Access::Copy if hit.source.abs_diff(word.address) < hit.destination.abs_diff(word.address) => Access::Load,
        Access::Copy => Access::Fill,
        access => access,
    }
}

impl<'a> UsedWord<'a> {
    fn new(word: &'a Word, line: (usize, u64), hits: &'a [Hit]) -> Self {
        let mut hits = Vec::from_iter(hits);
        hits.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let blind = word.blind.iter().map(|&[from, to]| from..to);
        let mut all = Vec::from_iter(hits.iter().map(|hit| hit.seconds..hit.seconds).chain(blind));
        all.sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut spans: Vec<Range<f64>> = Vec::new();
        for span in all {
            match spans.last_mut() {
                Some(last) if span.start - last.end < SHORTEST_PAUSE_SECONDS => last.end = last.end.max(span.end),
                _ => spans.push(span),
            }
        }
        Self { word, line, hits, spans }
    }

    /// How long before or after this time it was in use.
    fn seconds_from(&self, seconds: f64) -> f64 {
        let next = self.spans.partition_point(|span| span.end < seconds);
        let before = self.spans[..next].last().map_or(f64::INFINITY, |span| seconds - span.end);
        before.min(self.spans.get(next).map_or(f64::INFINITY, |span| (span.start - seconds).max(0.0)))
    }

    fn is_used_during(&self, times: Range<f64>) -> bool {
        self.spans
            .get(self.spans.partition_point(|span| span.end < times.start))
            .is_some_and(|span| span.start < times.end)
    }

    /// It may have been in use up to the end of any blind time that had begun by then.
    fn blind_until(&self, seconds: f64) -> f64 {
        self.word.blind.iter().filter(|[from, _]| *from < seconds).map(|[_, to]| *to).fold(f64::MIN, f64::max)
    }

    fn burst_hits(&self, seconds: f64) -> usize {
        let before = |seconds: f64| self.hits.partition_point(|hit| hit.seconds < seconds);
        before(seconds + BURST_SECONDS) - before(seconds)
    }

    fn busy_seconds(&self, times: &Range<f64>) -> f64 {
        self.spans.iter().map(|span| (span.end.min(times.end) - span.start.max(times.start)).max(0.0)).sum()
    }

    /// Each last-level cache loads a line for itself.
    fn uses(&self, hardware: &Hardware, times: &Range<f64>) -> Vec<Use<'a>> {
        let mut last_use = BTreeMap::new();
        let mut last_write = times.start;
        let mut uses = Vec::new();
        for &hit in self.hits.iter().filter(|hit| hit.seconds < times.end) {
            let known_since = self.blind_until(hit.seconds).max(times.start);
            let earlier = last_use.insert(hardware.last_level(hit.cpu), hit);
            let used = earlier.map_or(times.start, |earlier| earlier.seconds);
            let access = access(hit, self.word);
            if !matches!(access, Access::NontemporalStore | Access::Fill) {
                uses.push(Use { hit, pause: hit.seconds - used.max(known_since), is_write: false, earlier });
            }
            if access.writes() {
                uses.push(Use { hit, pause: hit.seconds - last_write.max(known_since), is_write: true, earlier });
                last_write = hit.seconds;
            }
        }
        uses.retain(|it| it.pause >= SHORTEST_PAUSE_SECONDS);
        uses
    }
}

/// The memory that the other lines show to have been used in these times.
fn distance_bytes(own: &UsedWord, all: &[UsedWord], times: Range<f64>) -> f64 {
    let of_team = all.iter().filter(|it| it.line.0 == own.line.0);
    let others_of_team = of_team.clone().filter(|it| it.line != own.line).count();
    // The other words of its team must stand for its own line's share too.
    let factor = of_team.count() as f64 / others_of_team as f64;
    let used = all.iter().filter(|it| it.line != own.line && it.is_used_during(times.clone()));
    used.map(|it| it.word.bytes * if it.line.0 == own.line.0 { factor } else { 1.0 }).sum()
}

fn summarise_line(words: &[UsedWord], all: &[UsedWord], hardware: &Hardware, times: &Range<f64>) -> Line {
    let window_seconds = times.end - times.start;
    let mut classes = BTreeMap::<Class, Touches>::new();
    for used in words {
        let neighbours = words.iter().filter(|other| used.word.tests_line && other.word.id != used.word.id);
        for Use { hit, pause, is_write, earlier } in used.uses(hardware, times) {
            let apart = Vec::from_iter(neighbours.clone().map(|it| it.seconds_from(hit.seconds).min(window_seconds)));
            let Code { function: symbol, site, in_loop, access } = hit.code;
            let earlier_loop = earlier.and_then(|earlier| earlier.code.in_loop);
            let key = Class {
                symbol,
                site,
                is_write,
                earlier_loop,
                pause: class(pause),
                neighbours: apart.iter().map(|&it| class(it)).collect(),
                regions: hit.regions.clone(),
            };
            let sum = classes.entry(key).or_insert_with(|| Touches {
                symbol,
                site,
                in_loop,
                earlier_loop,
                overwrites: access == Access::Store,
                is_write,
                neighbour_seconds: apart.iter().map(|&it| it as f32).collect(),
                regions: hit.regions.clone(),
                ..Touches::default()
            });
            sum.bytes += used.word.bytes as f32;
            let weight = used.word.bytes as f32 / sum.bytes;
            sum.burst_hits += weight * (used.burst_hits(hit.seconds) as f32 - sum.burst_hits);
            sum.pause_seconds += weight * (pause as f32 - sum.pause_seconds);
            if words.len() < all.len() {
                let mean = sum.distance_bytes.get_or_insert(0.0);
                *mean += weight * (distance_bytes(used, all, hit.seconds - pause..hit.seconds) as f32 - *mean);
            }
        }
    }
    let busy_bytes: f64 = words.iter().map(|used| used.word.bytes * used.busy_seconds(times) / window_seconds).sum();
    let array = words.iter().flat_map(|used| &used.hits).find_map(|hit| hit.array);
    Line { busy_bytes: busy_bytes as f32, array, touches: classes.into_values().collect() }
}

/// Each team comes with the hits of each of its words.
pub fn add_words(
    window: &mut Window,
    hardware: &Hardware,
    times: &Range<f64>,
    teams: &[(&WatchedTeam, Vec<Vec<Hit>>)],
) {
    let mut all = Vec::new();
    for (index, (team, hits)) in teams.iter().enumerate() {
        window.cache_bytes += team.cache_bytes as f32;
        window.memory_bytes += team.memory_bytes as f32;
        for (word, hits) in team.words.iter().zip(hits) {
            all.push(UsedWord::new(word, (index, word.address / hardware.line_bytes.max(1)), hits));
        }
    }
    window.word_count = all.len();
    for words in all.chunk_by(|a, b| a.line == b.line) {
        window.line_count += 1;
        if words.iter().any(|used| !used.spans.is_empty()) {
            window.lines.push(summarise_line(words, &all, hardware, times));
        }
    }
}
