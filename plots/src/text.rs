//! Text, measured in the embedded font. plotters could only guess its width.

use std::sync::LazyLock;

pub const SMALL: f64 = 11.0;
pub const NORMAL: f64 = 13.0;

static FACE: LazyLock<Option<ttf_parser::Face>> =
    LazyLock::new(|| ttf_parser::Face::parse(dejavu::sans::regular(), 0).ok());

/// XML has no way to write control characters.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&letter), " ")
}

fn letter_width(letter: char, size: f64) -> f64 {
    let ems = FACE.as_ref().and_then(|face| {
        Some(f64::from(face.glyph_hor_advance(face.glyph_index(letter)?)?) / f64::from(face.units_per_em()))
    });
    ems.unwrap_or(1.0) * size
}

pub fn text_width(text: &str, size: f64) -> f64 {
    text.chars().map(|letter| letter_width(letter, size)).sum()
}

/// The text, with its middle left out if it is too wide: long names tend to differ at their ends.
pub fn shorten(text: &str, size: f64, width: f64) -> String {
    if text_width(text, size) <= width {
        return text.into();
    }
    let half = (width - letter_width('…', size)) / 2.0;
    let fitting = |letters: &mut dyn Iterator<Item = char>| {
        let mut used = 0.0;
        let fits = |letter: &char| {
            used += letter_width(*letter, size);
            used <= half
        };
        letters.take_while(fits).collect::<Vec<char>>()
    };
    fitting(&mut text.chars())
        .into_iter()
        .chain(['…'])
        .chain(fitting(&mut text.chars().rev()).into_iter().rev())
        .collect()
}

/// At most `most` lines, none wider than `width`.
pub fn wrap(text: &str, size: f64, width: f64, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let is_last = lines.len() == most;
        match lines.last_mut().filter(|line| is_last || text_width(&format!("{line} {word}"), size) <= width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| shorten(line, size, width)).collect()
}
