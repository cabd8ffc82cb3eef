//! Units, as they stand in a cell, a heading or an option.

use crate::record::curves::Quantity;
use regex::Regex;
use std::sync::LazyLock;

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub name: String,
    pub quantity: Quantity,
    /// Its size in GB/s or in seconds.
    pub factor: f64,
}

/// Each with its seconds. The first name is the one that is shown.
const TIMES: [(&[&str], f64); 7] = [
    (&["ns", "nsec", "nanoseconds"], 1e-9),
    (&["µs", "μs", "us", "usec", "usecs", "microseconds"], 1e-6),
    (&["ms", "msec", "msecs", "millis", "milliseconds"], 1e-3),
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["min", "mins", "minute", "minutes"], 60.0),
    (&["h", "hr", "hrs", "hour", "hours"], 3600.0),
    (&["days", "day"], 86_400.0),
];

/// The prefix, its `i`, bytes or bits, and "a second" in any spelling.
const BYTES: &str = r"([kmgt]?)(i?)(bytes?|bits?|b)(\s*(?:/|_per_|per|p|_|\.)?\s*(?:seconds?|secs?|s))?";

impl Unit {
    pub fn seconds() -> Self {
        Self { name: "s".into(), quantity: Quantity::Time, factor: 1.0 }
    }

    pub fn gbs() -> Self {
        Self { name: "GB/s".into(), quantity: Quantity::Bandwidth, factor: 1.0 }
    }

    /// The unit that the whole text is.
    pub fn parse(text: &str) -> Option<Self> {
        let lower = text.trim().to_lowercase();
        let plain = |quantity| Self { name: text.trim().into(), quantity, factor: 1.0 };
        if ["x", "×"].contains(&lower.as_str()) {
            return Some(plain(Quantity::Speedup));
        }
        if lower.contains(' ') || !lower.starts_with(char::is_alphabetic) {
            return None;
        }
        match bytes_within(&lower) {
            Some(bytes) => bytes.per_second.then_some(bytes.rate),
            None => time(&lower).or_else(|| is_rate(&lower).then(|| plain(Quantity::Rate))),
        }
    }
}

pub fn time(word: &str) -> Option<Unit> {
    let (names, seconds) = TIMES.iter().find(|(names, _)| names.contains(&word))?;
    Some(Unit { name: names[0].into(), quantity: Quantity::Time, factor: *seconds })
}

/// A mention of bytes: a bandwidth, or else a size.
pub struct Bytes {
    pub rate: Unit,
    pub per_second: bool,
}

/// In lower-case text. A bandwidth goes before a size.
pub fn bytes_within(text: &str) -> Option<Bytes> {
    static MENTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("(?:^|[^a-z]){BYTES}(?:[^a-z]|$)")).expect("a valid pattern"));
    let mention = |found: regex::Captures| {
        let (prefix, binary, noun) = (&found[1], &found[2], &found[3]);
        let per_second = found.get(4).map(|it| it.as_str());
        // Else the letter B, or `bs` for a block size.
        if prefix.is_empty() && noun == "b" && !per_second.is_some_and(|it| it.contains('/')) {
            return None;
        }
        let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix)?;
        let bytes = if binary.is_empty() { 1000f64 } else { 1024f64 }.powi(power as i32);
        let (noun, bytes) = if noun.starts_with("bit") { ("bit", bytes / 8.0) } else { ("B", bytes) };
        let name = format!("{}{binary}{noun}/s", prefix.to_uppercase());
        let rate = Unit { name, quantity: Quantity::Bandwidth, factor: bytes / 1e9 };
        Some(Bytes { rate, per_second: per_second.is_some() })
    };
    MENTION.captures_iter(text).filter_map(mention).max_by_key(|bytes| bytes.per_second)
}

/// Whether lower-case text has a unit of work in a time, such as `steps/s`, `ns/day` or `GFLOPS`.
pub fn is_rate(text: &str) -> bool {
    static RATE: LazyLock<Regex> = LazyLock::new(|| {
        let times = TIMES.iter().flat_map(|(names, _)| names.iter().copied()).collect::<Vec<_>>().join("|");
        let named = "[kmgtp]?(?:flops?|fl?ups?|lups?|ops|ups|teps|ips)|gf|iops|[qtfr]ps";
        Regex::new(&format!(r"(?:(?:/|[ _]per[ _])\s*(?:{times}|time)|(?:^|[^a-z])(?:{named}))(?:[^a-z]|$)"))
            .expect("a valid pattern")
    });
    RATE.is_match(text)
}

/// The unit of bandwidth in a heading.
pub fn bandwidth_unit(heading: &str) -> Option<Unit> {
    bytes_within(&heading.to_lowercase()).filter(|bytes| bytes.per_second).map(|bytes| bytes.rate)
}
