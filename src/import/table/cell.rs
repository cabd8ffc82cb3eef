//! The number in a cell, with its unit, however it is written.

use super::heading::core_word;
use super::units::Unit;

/// What people write where a run is missing or failed.
const MISSING: [&str; 19] = [
    "na", "n/a", "#n/a", "n.a.", "nan", "nil", "null", "none", "x", "tbd", "dnf", "oom", "fail", "failed", "error",
    "crash", "timeout", "#div/0!", "#value!",
];
const GROUP_MARKS: [char; 4] = [' ', '\'', '’', '_'];

#[derive(Clone, Debug, PartialEq)]
pub enum Suffix {
    None,
    Unit(Unit),
    /// As in `4 threads`.
    Cores,
    Percent,
    /// As in `12k`.
    Times(f64),
}

pub struct Number<'a> {
    /// With their marks, which only the whole column explains.
    pub digits: &'a str,
    /// The hours and minutes before them, as in `1:20` or `1m20s`.
    whole_seconds: f64,
    pub suffix: Suffix,
}

/// What a number's own marks say.
#[derive(Clone, Copy, PartialEq)]
pub enum Marks {
    None,
    Decimal(char),
    /// As in `12,500`.
    DecimalOrThousands(char),
}

pub fn other_mark(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

/// Without quotes, Markdown's emphasis and LaTeX's end of a row.
pub fn bare(cell: &str) -> &str {
    let cell = cell.split(r"\\").next().unwrap_or_default();
    cell.trim_matches(|letter: char| letter.is_whitespace() || "\"*_`$".contains(letter))
}

pub fn is_missing(cell: &str) -> bool {
    !cell.contains(char::is_alphanumeric) || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub fn suffix(text: &str) -> Option<Suffix> {
    match text {
        "" => Some(Suffix::None),
        "%" => Some(Suffix::Percent),
        "k" | "K" => Some(Suffix::Times(1e3)),
        "M" => Some(Suffix::Times(1e6)),
        "G" => Some(Suffix::Times(1e9)),
        _ if text.len() > 24 => None,
        _ if core_word(&text.to_lowercase()).is_some() => Some(Suffix::Cores),
        _ => Unit::parse(text).map(Suffix::Unit),
    }
}

/// The digits at the start of the text with their marks and exponent, and the rest.
fn split_digits(text: &str) -> Option<(&str, &str)> {
    let is_digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let mut end = 0;
    for (at, letter) in text.char_indices() {
        let next = at + letter.len_utf8();
        let belongs = match letter {
            '0'..='9' | '.' | ',' => true,
            '+' | '-' => at == 0 || text[..at].ends_with(['e', 'E']),
            'e' | 'E' => end > 0 && (is_digit_at(next) || text[next..].starts_with(['+', '-'])),
            _ if GROUP_MARKS.contains(&letter) => end > 0 && (0..3).all(|it| is_digit_at(next + it)),
            _ => false,
        };
        if !belongs {
            break;
        }
        if letter.is_ascii_digit() || letter == '.' && end == at && at > 0 {
            end = next;
        }
    }
    (end > 0).then(|| text.split_at(end))
}

/// Takes the whole days, hours and minutes off `1-02:03:04`, `1:20` or `1h2m3s`.
fn split_clock(text: &str) -> Option<(f64, &str)> {
    if let Some((larger, seconds)) = text.rsplit_once(':') {
        let parts: Vec<u32> = larger.rsplit([':', '-']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let whole = parts.iter().zip([60.0, 3600.0, 86_400.0]).map(|(&count, size)| f64::from(count) * size).sum();
        return (parts.len() <= 3).then_some((whole, seconds));
    }
    let (mut whole, mut rest) = (0.0, text);
    for (marks, size) in [(&["h"][..], 3600.0), (&["min", "m"], 60.0)] {
        let Some((count, after)) = marks.iter().find_map(|mark| rest.split_once(mark)) else { continue };
        if let (Ok(count), true) = (count.trim().parse::<u32>(), after.contains(|it: char| it.is_ascii_digit())) {
            (whole, rest) = (whole + f64::from(count) * size, after.trim_start());
        }
    }
    (rest.len() < text.len() && rest.ends_with('s')).then_some((whole, rest))
}

pub fn number(cell: &str) -> Option<Number<'_>> {
    if cell.as_bytes().first().is_some_and(u8::is_ascii_digit)
        && cell.bytes().all(|it| it.is_ascii_digit() || it == b'.')
    {
        return Some(Number { digits: cell, whole_seconds: 0.0, suffix: Suffix::None });
    }
    let cell = cell.trim_start_matches(['~', '≈']);
    if let Some(factor) = cell.strip_prefix('×') {
        return number(factor.trim_start_matches(['×', '~', '≈']))
            .map(|it| Number { suffix: suffix("×").unwrap_or(it.suffix), ..it });
    }
    split_digits(cell)?;
    // A spread or a remark may follow, and the unit may follow the spread.
    let cell = bare(cell.split('(').next()?);
    let (value, spread) = cell.split_once('±').or(cell.split_once("+/-")).unwrap_or((cell, ""));
    if let Some((whole_seconds, seconds)) = split_clock(value.trim()) {
        let (digits, rest) = split_digits(seconds)?;
        return ["", "s"].contains(&rest.trim()).then(|| Number {
            digits,
            whole_seconds,
            suffix: Suffix::Unit(Unit::seconds()),
        });
    }
    let (digits, rest) = split_digits(value)?;
    let after_spread = split_digits(spread.trim()).map_or("", |(_, unit)| unit.trim());
    let unit = if bare(rest).is_empty() && after_spread != "%" { after_spread } else { bare(rest) };
    Some(Number { digits, whole_seconds: 0.0, suffix: suffix(unit)? })
}

pub fn is_number(cell: &str) -> bool {
    number(cell).is_some()
}

/// A whole number above zero, such as `4`, `4.0`, `1,024` or `4 threads`.
pub fn count(cell: &str) -> Option<usize> {
    const LIMIT: f64 = 1e7;
    let number = number(cell).filter(|it| matches!(it.suffix, Suffix::None | Suffix::Cores))?;
    let mark = if let Marks::Decimal(mark) = number.marks() { mark } else { '.' };
    number.value(mark).filter(|value| value.fract() == 0.0 && (1.0..=LIMIT).contains(value)).map(|value| value as usize)
}

impl Number<'_> {
    pub fn marks(&self) -> Marks {
        let Some(at) = self.digits.rfind(['.', ',']) else { return Marks::None };
        let (head, mark, tail) = (&self.digits[..at], char::from(self.digits.as_bytes()[at]), &self.digits[at + 1..]);
        let could_group = tail.len() == 3
            && tail.bytes().all(|it| it.is_ascii_digit())
            && (1..=3).contains(&head.len())
            && !head.starts_with('0')
            && self.whole_seconds == 0.0;
        match (head.contains(mark), could_group) {
            (true, _) => Marks::Decimal(other_mark(mark)),
            (false, true) => Marks::DecimalOrThousands(mark),
            (false, false) => Marks::Decimal(mark),
        }
    }

    /// In its own unit. `None` if its marks do not fit that decimal mark.
    pub fn value(&self, decimal_mark: char) -> Option<f64> {
        let thousands = other_mark(decimal_mark);
        let (whole, fraction) = self.digits.split_once(decimal_mark).unwrap_or((self.digits, ""));
        if fraction.contains(thousands) || whole.split(thousands).skip(1).any(|group| group.len() != 3) {
            return None;
        }
        let plain = self.digits.replace(|it| it == thousands || GROUP_MARKS.contains(&it), "").replace(',', ".");
        let factor = if let Suffix::Times(factor) = self.suffix { factor } else { 1.0 };
        Some(self.whole_seconds + factor * plain.parse::<f64>().ok()?)
    }
}

/// The text around each whole number in it, with `N` in its place, and the number.
pub fn templates(text: &str) -> Vec<(String, usize)> {
    let runs = text.split(|letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty());
    let template = |run: &str| {
        let at = run.as_ptr().addr() - text.as_ptr().addr();
        Some((format!("{}N{}", &text[..at], &text[at + run.len()..]), run.parse().ok()?))
    };
    runs.take(8).filter_map(template).collect()
}
