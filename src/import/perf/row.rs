//! One line of `perf stat`, as text, `-x` or `-j`.

use crate::import::finite;

/// The units that perf prints for the events that matter here, with their bytes.
const UNITS: [(&str, f64); 7] = [
    ("MiB", 1_048_576.0),
    ("MB", 1e6),
    ("KiB", 1024.0),
    ("GiB", 1_073_741_824.0),
    ("Bytes", 1.0),
    ("B", 1.0),
    ("ns", 1.0),
];
const JSON_PLACES: [&str; 7] = ["cpu", "core", "die", "cluster", "cache", "socket", "node"];

/// What comes before the count.
#[derive(Clone, Copy, Default)]
pub struct Head<'a> {
    /// The end of the interval, with `-I`.
    pub stamp: Option<f64>,
    /// Such as `S0` or `CPU18`.
    pub place: &'a str,
    /// Whether the count is that of one CPU's counter.
    pub is_one_cpu: bool,
}

pub struct Row<'a> {
    pub head: Head<'a>,
    /// `None` if perf could not count it.
    pub count: Option<f64>,
    /// Of the unit, if perf has scaled the count.
    pub unit_bytes: Option<f64>,
    pub event: &'a str,
    /// Where perf names it apart from the event, as `[uncore_imc_0]`.
    pub pmu: Option<&'a str>,
    /// The time that the event was enabled, summed over the counters that perf has merged.
    pub enabled_seconds: Option<f64>,
}

fn is_digits(field: &str) -> bool {
    field.starts_with(|it: char| it.is_ascii_digit())
        && field.chars().all(|it| it.is_ascii_digit() || ".,'’".contains(it))
}

/// A count as perf prints it in any locale. Scaled counts have decimals, but never three.
pub fn count(word: &str) -> Option<f64> {
    let decimals = word.rsplit_once(['.', ',']).map_or(0, |(_, tail)| if tail.len() == 3 { 0 } else { tail.len() });
    let digits = Some(word).filter(|word| is_digits(word))?.replace(|letter: char| !letter.is_ascii_digit(), "");
    Some(finite(&digits)? / 10f64.powi(decimals as i32))
}

fn unit_bytes(field: &str) -> Option<f64> {
    UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, bytes)| *bytes)
}

fn is_place(field: &str) -> bool {
    let number = ["CPU", "S", "N"].iter().find_map(|kind| field.strip_prefix(kind));
    number.is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
}

/// Splits the fields before an event into the head, and the rest. `values` of them at least are no part of the head.
pub fn split_head<'a, 'f>(mut fields: &'f [&'a str], values: usize) -> (Head<'a>, &'f [&'a str]) {
    let mut head = Head::default();
    match fields {
        ["summary", rest @ ..] => fields = rest,
        [first, rest @ ..] if rest.len() >= values && first.contains('.') && finite(first).is_some() => {
            (head.stamp, fields) = (finite(first), rest)
        }
        _ => {}
    }
    match fields {
        [cpu, rest @ ..] if is_place(cpu) && cpu.starts_with('C') => {
            (head.place, head.is_one_cpu, fields) = (cpu, true, rest)
        }
        [place, cpus, rest @ ..] if is_place(place) && rest.len() >= values => {
            (head.place, head.is_one_cpu, fields) = (place, *cpus == "1", rest)
        }
        _ => {}
    }
    (head, fields)
}

/// `joint` is what the count's own fields were split at: a space between groups, or a decimal comma.
fn assemble<'a>(before: &[&'a str], joint: &str, unit: &str, event: &'a str) -> Option<Row<'a>> {
    let (head, rest) = split_head(before, 1);
    let was_refused = rest.first()?.starts_with("<not");
    let is_one_number = rest.len() <= 2 || joint.is_empty() && rest[1..].iter().all(|group| group.len() >= 3);
    let count = if was_refused { None } else { Some(count(&rest.join(joint)).filter(|_| is_one_number)?) };
    Some(Row { head, count, unit_bytes: unit_bytes(unit), event, pmu: None, enabled_seconds: None })
}

fn in_brackets(text: &str) -> Option<&str> {
    text.trim().strip_prefix('[')?.strip_suffix(']')
}

/// Takes `event [pmu]` apart.
fn split_pmu(field: &str) -> (&str, Option<&str>) {
    field.split_once(' ').map_or((field, None), |(event, pmu)| (event, in_brackets(pmu)))
}

fn from_text(line: &str) -> Option<Row<'_>> {
    let words: Vec<&str> = line.split('#').next()?.split_whitespace().take(16).collect();
    let is_before_event =
        |word: &&str| is_digits(word) || is_place(word) || ["<not", "counted>", "supported>"].contains(word);
    let (before, rest) = words.split_at(words.iter().position(|word| !is_before_event(word))?);
    let (unit, rest) = match rest {
        [unit, rest @ ..] if unit_bytes(unit).is_some() => (*unit, rest),
        _ => ("", rest),
    };
    let pmu = rest.get(1).and_then(|word| in_brackets(word));
    Some(Row { pmu, ..assemble(before, "", unit, rest.first()?)? })
}

fn from_csv(line: &str, separator: char) -> Option<Row<'_>> {
    let fields: Vec<&str> = line.splitn(24, separator).collect();
    let is_event = |&at: &usize| {
        fields[at].starts_with(char::is_alphabetic)
            && (fields[at - 1].is_empty() || unit_bytes(fields[at - 1]).is_some())
    };
    let at = (2..fields.len()).find(is_event)?;
    // An event's terms have commas of their own.
    let from_event = &line[fields[..at].iter().map(|field| field.len() + 1).sum::<usize>()..];
    let terms_end =
        if fields[at].contains('/') { from_event.match_indices('/').nth(1).map_or(0, |(at, _)| at) } else { 0 };
    let (event, after) =
        from_event.split_at(from_event[terms_end..].find(separator).map_or(from_event.len(), |at| terms_end + at));
    let (event, pmu) = split_pmu(event);
    let before: Vec<&str> = fields[..at - 1].iter().map(|field| field.trim()).collect();
    // With -r the spread comes first, and in some locales its decimals are a field of their own.
    let after = after.split_once('%').filter(|(spread, _)| spread.len() < 9).map_or(after, |(_, rest)| rest);
    let mut times = after.split(separator).filter_map(|field| finite(&field.replace(',', ".")));
    let enabled_seconds = times.next().map(|running| running / 1e9 / (times.next().unwrap_or(100.0) / 100.0));
    Some(Row { pmu, enabled_seconds, ..assemble(&before, ",", fields[at - 1], event)? })
}

/// The value of a key. In a locale with decimal commas perf's JSON is not valid, so no JSON parser would do.
pub fn json_field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let value = line.split_once(&format!("\"{key}\""))?.1.trim_start().strip_prefix(':')?.trim_start();
    match value.strip_prefix('"') {
        Some(text) => text.split('"').next(),
        None => value.split([' ', '}', '"']).next().map(|number| number.trim_end_matches(',')),
    }
}

pub fn json_number(line: &str, key: &str) -> Option<f64> {
    finite(&json_field(line, key)?.replace(',', "."))
}

pub fn json_head(line: &str) -> Head<'_> {
    Head {
        stamp: json_number(line, "interval"),
        place: JSON_PLACES.iter().find_map(|key| json_field(line, key)).unwrap_or(""),
        is_one_cpu: json_field(line, "cpu").is_some()
            || json_field(line, "aggregate-number").or(json_field(line, "counters")) == Some("1"),
    }
}

fn from_json(line: &str) -> Option<Row<'_>> {
    let event = json_field(line, "event")?;
    let (event, pmu) = split_pmu(event);
    let running_share = json_number(line, "pcnt-running").unwrap_or(100.0) / 100.0;
    Some(Row {
        head: json_head(line),
        count: json_number(line, "counter-value"),
        unit_bytes: json_field(line, "unit").and_then(unit_bytes),
        event,
        pmu,
        enabled_seconds: json_number(line, "event-runtime").map(|running| running / 1e9 / running_share),
    })
}

pub fn parse(line: &str) -> Option<Row<'_>> {
    if line.starts_with('{') {
        return from_json(line);
    }
    // Every event of interest has one of these in its name.
    let line = Some(line).filter(|line| {
        line.contains(['_', '/']) && line.starts_with(|it: char| it.is_ascii_digit() || "SCNs<".contains(it))
    })?;
    [',', ';', '|', '\t', ':']
        .into_iter()
        .filter(|&it| line.contains(it))
        .find_map(|separator| from_csv(line, separator))
        .or_else(|| from_text(line))
}
