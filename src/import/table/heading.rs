//! What a column's heading settles.

use super::units::{self, Unit};
use crate::record::curves::Quantity;
use regex::Regex;
use std::sync::LazyLock;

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
    /// Numbers or counts the repeats of one measurement.
    Repeat,
    /// Something else that was measured: a spread, a latency, a temperature.
    Measured,
    /// No measure of speed, and perhaps a setting: a size, a frequency, a remark.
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
/// Each may have a plural.
const REPEAT_WORDS: [&str; 12] = [
    "run",
    "rep",
    "repeat",
    "repetition",
    "replicate",
    "trial",
    "attempt",
    "round",
    "sample",
    "seed",
    "iter",
    "iteration",
];
/// What may stand beside one of those, as in `run_no` or `trial 2 of 3`.
const NUMBERING_WORDS: [&str; 10] = ["n", "no", "nr", "num", "number", "count", "id", "idx", "index", "of"];
const SETTING_WORDS: [&str; 16] = [
    "kernel",
    "function",
    "benchmark",
    "variant",
    "version",
    "implementation",
    "model",
    "backend",
    "compiler",
    "precision",
    "device",
    "binding",
    "bind",
    "problem",
    "dataset",
    "machine",
];
const ASIDE_WORDS: [&str; 12] =
    ["cap", "limit", "freq", "ghz", "mhz", "iterations", "note", "notes", "comment", "status", "host", "hostname"];
const MEASURED_WORDS: [&str; 34] = [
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
    "rss",
    "maxrss",
    "resident",
    "temp",
    "temperature",
    "residual",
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

fn are_about_repeats(words: &[&str]) -> bool {
    // A count of iterations may set how long a run takes.
    let is_repeat = |word: &&str| {
        REPEAT_WORDS
            .iter()
            .any(|stem| word == stem || !stem.starts_with("iter") && word.strip_suffix('s') == Some(stem))
    };
    words.iter().any(is_repeat) && words.iter().all(|word| is_repeat(word) || NUMBERING_WORDS.contains(word))
}

/// Whether a cell or a title only numbers a repeat, as `rep2`, `#2` and `Run 1 of 3` do.
pub fn names_a_repeat(text: &str) -> bool {
    let is_numbered = text.contains(|letter: char| letter.is_ascii_digit());
    let is_bare = text.starts_with('#') && !text.contains(char::is_alphabetic);
    is_numbered && (is_bare || are_about_repeats(&words(&lowered(text))))
}

/// A name without the number of its repeat, so that `solver-run1` and `solver-run2` are one.
pub fn without_repeat(name: &str) -> String {
    static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
        let words = REPEAT_WORDS.iter().filter(|word| !word.starts_with("iter") && **word != "sample");
        let words = Vec::from_iter(words.copied()).join("|");
        Regex::new(&format!("(?i)(^|[^a-z])({words})[ _=#-]*[0-9]+")).expect("a valid pattern")
    });
    NUMBERED.replace_all(name, "$1$2").into()
}

pub fn names_a_size(heading: &str) -> bool {
    words(&lowered(heading)).iter().any(|word| ["size", "elements"].contains(word))
}

pub fn names_a_setting(heading: &str) -> bool {
    words(&lowered(heading)).iter().any(|word| SETTING_WORDS.contains(word))
}

pub fn role(heading: &str) -> Role {
    let text = lowered(heading);
    let words = words(&text);
    let has = |known: &[&str]| words.iter().any(|word| known.contains(word));
    if has(&MEASURED_WORDS) && !has(&["cap", "limit"]) || text.contains('±') {
        return Role::Measured;
    }
    if has(&["size"]) && !has(&["world", "comm"]) {
        return if has(&["max", "peak", "heap", "output"]) { Role::Measured } else { Role::Aside };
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
    let is_share = text.contains('%') || has(&["usage", "util", "percent", "load"]);
    if is_share || matches!(words[..], ["user" | "sys" | "system"]) {
        return Role::Measured;
    }
    if has(&ASIDE_WORDS) || units::bytes_within(&text).is_some() {
        return Role::Aside;
    }
    // In `cells per core` the count is of something else.
    let counted = words.split(|word| *word == "per").next().unwrap_or_default();
    match counted.iter().filter_map(|word| core_word(word)).min() {
        _ if are_about_repeats(&words) || matches!(words[..], ["id" | "index"]) => Role::Repeat,
        _ if words.last() == Some(&"id") => Role::Aside,
        Some(counted) => Role::Cores(counted),
        None if words == ["p"] || has(&["world", "comm"]) && has(&["size"]) => Role::Cores(Counted::Ranks),
        None => Role::Unknown,
    }
}
