//! Telling what any release of memsat has written from a user's own file.

use super::writers::{csv, html, metrics};

/// Of the first line of a Markdown report.
const TITLES: [&str; 2] = ["# Memory bandwidth of ", " saturate memory bandwidth?"];
/// A text report has no title, but one of these.
const PHRASES: [&str; 5] = [
    "Machine and settings",
    "Inconclusive: there is no verdict on ",
    "Inconclusive: part of the job ",
    ": memory is saturated on ",
    "reported; `memsat compare`",
];
const FONTS: &str = "DejaVu Sans, Verdana, sans-serif";
/// A gzip header without a date, a name or an operating system.
const SNAPSHOT: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\xff";

/// Ours have an alpha channel, and nothing between the header and the pixels.
fn is_our_png(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x89PNG") && bytes.get(24..26) == Some(&[8, 6]) && bytes.get(37..41) == Some(b"IDAT")
}

/// A record does not count: unlike these, it cannot be made again.
pub fn is_our_output(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let first_line = text.lines().next().unwrap_or_default();
    match first_line.split(' ').next().unwrap_or_default() {
        "<!doctype" => html::is_ours(&text),
        "<svg" => first_line.starts_with("<svg width=") && text.contains(FONTS),
        "#" if text.starts_with(metrics::PROMETHEUS_START) => true,
        "#" => TITLES.iter().any(|title| first_line.contains(title)),
        "{" => text.starts_with("{\n  \"verdict\": ") && text.contains("\n  \"missing_ranks\": "),
        tags if tags.starts_with(metrics::INFLUX_START) => first_line.contains(",source="),
        _ if first_line == csv::HEADER.join(",") => true,
        _ => bytes.starts_with(SNAPSHOT) || is_our_png(bytes) || PHRASES.iter().any(|phrase| text.contains(phrase)),
    }
}
