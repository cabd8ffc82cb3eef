//! What a column's heading settles.

use super::units::{self, Unit};
use crate::record::curves::Quantity;

/// What a column of cores counts, the most direct first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counted {
    Cores,
    Threads,
    Ranks,
    Nodes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Cores(Counted),
    Value(Meaning),
    /// Numbers the repeats of one measurement.
    Repeat,
    /// Known to be no measure of speed: a size, a spread, a latency.
    Aside,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Meaning {
    pub quantity: Quantity,
    pub unit: Option<Unit>,
    pub per_core: bool,
    /// An ideal line or a CPU time, which is read only if the table has nothing better.
    pub is_second_choice: bool,
}

impl Meaning {
    pub fn of(quantity: Quantity) -> Self {
        Self { quantity, unit: None, per_core: false, is_second_choice: false }
    }
}

/// The names of a count. Each may have a plural, and `n`, `nb` or `num` in front.
const CORE_WORDS: [(Counted, &[&str]); 4] = [
    (Counted::Cores, &["core", "cpu", "vcpu", "processor"]),
    (Counted::Threads, &["thread", "thr", "thd", "nt", "nth", "omp", "worker", "job", "parallelism", "concurrency"]),
    (Counted::Ranks, &["rank", "proc", "process", "np", "mpi", "task", "pe", "locale"]),
    (Counted::Nodes, &["node"]),
];
const REPEAT_WORDS: [&str; 12] =
    ["run", "rep", "repeat", "repetition", "replicate", "trial", "iter", "iteration", "sample", "seed", "index", "id"];
const ASIDE_WORDS: [&str; 30] = [
    "std",
    "stddev",
    "stdev",
    "sd",
    "sigma",
    "dev",
    "deviation",
    "variance",
    "var",
    "ci",
    "cv",
    "err",
    "error",
    "stderr",
    "spread",
    "size",
    "rss",
    "footprint",
    "latency",
    "lat",
    "miss",
    "misses",
    "hit",
    "energy",
    "power",
    "watts",
    "timestamp",
    "date",
    "overhead",
    "utilization",
];
const SECOND_CHOICE_WORDS: [&str; 13] = [
    "ideal",
    "linear",
    "perfect",
    "theoretical",
    "theory",
    "expected",
    "predicted",
    "model",
    "amdahl",
    "user",
    "sys",
    "system",
    "cpu",
];
const BANDWIDTH_WORDS: [&str; 4] = ["bandwidth", "bw", "membw", "triad"];
const RATE_WORDS: [&str; 7] = ["rate", "throughput", "performance", "perf", "score", "fom", "speed"];
const TIME_WORDS: [&str; 10] =
    ["times", "timing", "timings", "runtimes", "elapsed", "duration", "wall", "wallclock", "real", "cycles"];

/// In lower case, with `totalTime` as two words.
fn lowered(heading: &str) -> String {
    let (mut text, mut small_letters) = (String::new(), 0);
    for letter in heading.replace("'s ", " ").chars().take(200) {
        if letter.is_uppercase() && small_letters >= 2 {
            text.push(' ');
        }
        small_letters = if letter.is_lowercase() { small_letters + 1 } else { 0 };
        text.extend(letter.to_lowercase());
    }
    text
}

fn words(text: &str) -> Vec<&str> {
    text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()).collect()
}

/// What a word in lower case counts.
pub fn core_word(word: &str) -> Option<Counted> {
    let is_form_of = |stem: &&str| {
        let Some((before, after)) = word.split_once(stem) else { return false };
        ["", "n", "nb", "num", "omp", "mpi"].contains(&before) && ["", "s", "es", "count"].contains(&after)
    };
    CORE_WORDS.iter().find(|(_, stems)| stems.iter().any(is_form_of)).map(|(counted, _)| *counted)
}

pub fn mentions_cores(text: &str) -> bool {
    words(&lowered(text)).into_iter().any(|word| core_word(word).is_some())
}

fn is_time_word(word: &str) -> bool {
    word.ends_with("time") || TIME_WORDS.contains(&word)
}

fn time_unit(text: &str, words: &[&str]) -> Option<Unit> {
    // `min` is more often a minimum, and a letter alone a symbol.
    let is_bracketed = |word: &str| text.contains(&format!("({word})")) || text.contains(&format!("[{word}]"));
    let is_symbol = |word: &str| word.len() == 1 && (words.len() == 1 || words[0] == word && !text.contains('/'));
    let clear = words.iter().rev().filter(|word| is_bracketed(word) || **word != "min" && !is_symbol(word));
    clear.copied().find_map(units::time)
}

/// The quantity and its unit.
fn quantity(text: &str, words: &[&str]) -> Option<(Quantity, Option<Unit>)> {
    let has = |known: &[&str]| words.iter().any(|word| known.contains(word));
    let names_time = words.iter().any(|word| is_time_word(word));
    // `time/s` is a time in seconds, but `1/time` a rate.
    let is_over_unit = text.split_once('/').is_some_and(|(over, _)| self::words(over).into_iter().any(is_time_word));
    match units::bytes_within(text) {
        _ if words.concat().contains("speedup") => Some((Quantity::Speedup, None)),
        Some(bytes) if bytes.per_second || has(&["bandwidth", "bw"]) => Some((Quantity::Bandwidth, Some(bytes.rate))),
        _ if units::is_rate(text) && !is_over_unit && !text.starts_with("s/") => Some((Quantity::Rate, None)),
        _ if names_time || time_unit(text, words).is_some() && !has(&BANDWIDTH_WORDS[..2]) && !has(&RATE_WORDS) => {
            Some((Quantity::Time, time_unit(text, words)))
        }
        bytes if has(&BANDWIDTH_WORDS) => Some((Quantity::Bandwidth, bytes.map(|bytes| bytes.rate))),
        _ => has(&RATE_WORDS).then_some((Quantity::Rate, None)),
    }
}

pub fn role(heading: &str) -> Role {
    let text = lowered(heading);
    let words = words(&text);
    let has = |known: &[&str]| words.iter().any(|word| known.contains(word));
    if has(&ASIDE_WORDS) && !has(&["world", "comm"]) || text.contains('±') {
        return Role::Aside;
    }
    if has(&["efficiency", "eff"]) {
        return Role::Value(Meaning { per_core: true, is_second_choice: true, ..Meaning::of(Quantity::Rate) });
    }
    if let Some((quantity, unit)) = quantity(&text, &words) {
        let spelled_out = text.replace('/', " per ");
        let is_divisor = |pair: &[&str]| pair[0] == "per" && core_word(pair[1]).is_some_and(|it| it != Counted::Nodes);
        let per_core = quantity != Quantity::Time && self::words(&spelled_out).windows(2).any(is_divisor);
        return Role::Value(Meaning { quantity, unit, per_core, is_second_choice: has(&SECOND_CHOICE_WORDS) });
    }
    let is_share = text.contains('%') || has(&["usage", "util", "percent", "load", "freq", "ghz", "mhz"]);
    if is_share || matches!(words[..], ["user" | "sys" | "system"]) || units::bytes_within(&text).is_some() {
        return Role::Aside;
    }
    // In `cells per core` the count is of something else.
    let counted = words.split(|word| *word == "per").next().unwrap_or_default();
    match counted.iter().filter_map(|word| core_word(word)).min() {
        _ if words.last() == Some(&"id") => Role::Repeat,
        Some(counted) => Role::Cores(counted),
        None if words == ["p"] || has(&["world", "comm"]) && has(&["size"]) => Role::Cores(Counted::Ranks),
        None if words.iter().all(|word| REPEAT_WORDS.contains(word)) && !words.is_empty() => Role::Repeat,
        None => Role::Unknown,
    }
}
