//! The one step before every reader: a log's own lines, as its program wrote them.

use anyhow::{Result, ensure};
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

/// No line that we read is longer; a CSV row of LIKWID's has a column for each hardware thread.
const LONGEST_LINE: usize = 64 << 10;
const LINE_LIMIT: usize = 4_000_000;
/// As in a mailed log of `pdsh` over `srun --label`, with times and line numbers.
const LAYERS: usize = 5;
const SOURCE_LIMIT: usize = 100_000;

const CLOCK: &str = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?";
const DATE: &str = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T _]|(?:[A-Z][a-z]{2} +){1,2}[0-9]{1,2} ";

fn time() -> String {
    format!("(?:{DATE})?{CLOCK}(?: [0-9]{{4}}\\b)?")
}

fn any_at_the_start(kinds: &[&str]) -> Regex {
    Regex::new(&format!("^(?:{})", kinds.join("|"))).expect("a valid pattern")
}

/// Prefixes that no program's own line starts with. The group, if any, names the line's source.
static TAGS: LazyLock<Regex> = LazyLock::new(|| {
    let time = time();
    any_at_the_start(&[
        // Open MPI's --tag-output and --timestamp-output.
        &format!(r"(?:\[?{time}\]?)?(?:\[[^\]]*,([0-9]+)\])?<std(?:out|err|diag)>:"),
        // syslog.
        &format!(r"{time} ([a-zA-Z0-9.-]+ [a-zA-Z0-9_.-]+\[[0-9]+\]):"),
    ])
});

/// Nor does any start with one of these, which name no source.
static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    let time = time();
    any_at_the_start(&[
        &format!(r"(?:\[{time}\]|{time}(?:[ \t]|$|: ))(?:- )?"),
        // Seconds since the start, or since 1970.
        r"\[ *[0-9]+\.[0-9]+s?\]|1[0-9]{9}\.[0-9]{3,6}:?(?:[ \t]|$)",
    ])
});

/// Prefixes that a program's own line may resemble, and that count only if a line beside them has one too.
static LIKELY: LazyLock<Regex> = LazyLock::new(|| {
    any_at_the_start(&[
        // Slurm's --label, and `grep -n`.
        r"([0-9]+):",
        // MPICH's -prepend-rank.
        r"\[(?:rank)?([0-9]+)\]:?",
        // pdsh and clush; then PALS, with a rank after the host.
        r"([a-z][a-zA-Z0-9_.-]*|[A-Z0-9][a-zA-Z0-9_.-]*[0-9]|[a-z][a-z0-9.-]*[0-9][a-z0-9.-]* [0-9]+):(?:[ \t]|$)",
        // `grep -H`.
        r"([a-zA-Z0-9_./-]*[a-zA-Z0-9_]\.[a-zA-Z][a-zA-Z0-9]*|[a-z./][a-zA-Z0-9_.-]*/[a-zA-Z0-9_./-]{2,}):",
    ])
});

pub struct Lines<'a> {
    /// Without blank ones, prefixes or surrounding white space. Those of each rank or host follow each other.
    pub all: Vec<&'a str>,
    text: &'a str,
}

impl<'a> Lines<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.all.iter().copied()
    }

    pub fn mention(&self, words: &str) -> bool {
        self.text.contains(words)
    }

    pub fn last_is_whole(&self) -> bool {
        self.text.ends_with(['\n', '\r'])
    }
}

/// Terminals add colour codes, mail adds no-break spaces, and some locales group digits with narrow ones.
pub fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string().replace('\u{a0}', " ").replace('\u{202f}', "")
}

/// [`plain`] in the text's own memory, since a log may take half of all that we may use.
pub fn make_plain(text: String) -> String {
    let is_plain = text.is_ascii() && !text.contains('\x1b') && text.lines().all(|line| line.len() < LONGEST_LINE);
    if is_plain {
        return text;
    }
    let mut bytes = text.into_bytes();
    let (mut start, mut kept) = (0, 0);
    while start < bytes.len() {
        let length =
            bytes[start..].iter().position(|byte| b"\n\r".contains(byte)).map_or(bytes.len() - start, |at| at + 1);
        let line = &bytes[start..start + length];
        if length <= LONGEST_LINE && line.iter().all(|byte| (b' '..=b'~').contains(byte) || b"\t\n\r".contains(byte)) {
            bytes.copy_within(start..start + length, kept);
            kept += length;
        } else if length <= LONGEST_LINE {
            let line = plain(&String::from_utf8_lossy(line));
            bytes[kept..kept + line.len()].copy_from_slice(line.as_bytes());
            kept += line.len();
        }
        start += length;
    }
    bytes.truncate(kept);
    String::from_utf8(bytes).unwrap_or_default()
}

fn unquoted(line: &str) -> &str {
    line.trim_start_matches(|letter: char| letter == '>' || letter.is_whitespace()).trim_end()
}

/// The line's source, and the rest.
fn split_prefix<'a>(pattern: &Regex, line: &'a str) -> Option<(&'a str, &'a str)> {
    let rest = &line[pattern.find(line)?.end()..];
    // Groups are slow to find, and times have none.
    let groups = (pattern.captures_len() > 1).then(|| pattern.captures(line)).flatten();
    let source = groups.and_then(|all| all.iter().skip(1).flatten().next()).map_or("", |group| group.as_str());
    // A STREAM that writes in lower case has rows like a host's.
    let is_kernel = ["copy", "scale", "add", "triad"].contains(&source);
    // So do MLC's `3:1 Reads-Writes`.
    let is_ratio = source.len() == 1 && (rest.starts_with("1 R") || rest.starts_with("1 r"));
    (!is_kernel && !is_ratio).then(|| (source, unquoted(rest)))
}

/// Puts each source's lines together: ranks by their number, hosts as they appear. Lines of none go with the first.
fn sort_apart(lines: &mut [&str], pattern: &Regex) {
    let mut places: HashMap<&str, u32> = HashMap::new();
    let mut labelled = 0;
    for (source, _) in
        lines.iter().filter_map(|line| split_prefix(pattern, line)).filter(|(source, _)| !source.is_empty())
    {
        let next = places.len() as u32;
        places.entry(source).or_insert(source.parse().unwrap_or(next));
        labelled += 1;
        if places.len() > SOURCE_LIMIT {
            return;
        }
    }
    // Numbers that hardly repeat are line numbers.
    if places.len() > 1 && 2 * labelled > lines.len() && 2 * places.len() < labelled {
        let first = places.values().copied().min().unwrap_or(0);
        lines.sort_by_cached_key(|line| {
            split_prefix(pattern, line).and_then(|(source, _)| places.get(source).copied()).unwrap_or(first)
        });
    }
}

/// Takes one prefix off each line that has it, and says whether any had.
fn strip(lines: &mut [&str], pattern: &Regex, needs_neighbour: bool) -> bool {
    let has_one = |line: &&str| pattern.is_match(line);
    let is_alone = needs_neighbour && lines.len() > 1;
    if !(if is_alone { lines.windows(2).any(|pair| pair.iter().all(has_one)) } else { lines.iter().any(has_one) }) {
        return false;
    }
    sort_apart(lines, pattern);
    let (mut before_had, mut stripped) = (!is_alone, false);
    for index in 0..lines.len() {
        let rest = split_prefix(pattern, lines[index]).map(|(_, rest)| rest);
        if let Some(rest) = rest.filter(|_| before_had || lines.get(index + 1).is_some_and(has_one)) {
            (lines[index], stripped) = (rest, true);
        }
        before_had = rest.is_some() || !is_alone;
    }
    stripped
}

/// Takes off the numbers of `cat -n`, `nl` or an editor, if every line has one and they count up.
fn strip_line_numbers(lines: &mut [&str]) -> bool {
    fn split(line: &str) -> Option<(u64, &str)> {
        let (number, rest) = line.split_at(line.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(line.len()));
        let is_apart = rest.is_empty() || rest.starts_with([' ', '\t', '|', '→']);
        Some((number.parse().ok().filter(|_| is_apart)?, rest))
    }
    let follows =
        |pair: &[&str]| split(pair[0]).zip(split(pair[1])).is_some_and(|((a, _), (b, _))| b > a && b - a <= 4);
    // The rows of PETSc's `make streams` start with a count of ranks, and then a number.
    let is_numbering = |line: &&str| {
        split(line)
            .is_some_and(|(_, rest)| rest.starts_with('\t') || !rest.contains("Rate (MB/s)") || rest.contains(':'))
    };
    let are_numbered = lines.len() > 1 && lines.windows(2).all(follows) && lines.iter().any(is_numbering)
        || lines.len() == 1 && split(lines[0]).is_some_and(|(_, rest)| rest.starts_with('\t'));
    if are_numbered {
        lines
            .iter_mut()
            .for_each(|line| *line = split(line).map_or("", |(_, rest)| unquoted(rest.trim_start_matches(['|', '→']))));
    }
    are_numbered
}

pub fn of(text: &str) -> Result<Lines<'_>> {
    let lines = || text.split('\n').flat_map(|line| line.split('\r')).map(unquoted).filter(|line| !line.is_empty());
    let count = lines().take(LINE_LIMIT + 1).count();
    ensure!(count <= LINE_LIMIT, "it is over the limit of {LINE_LIMIT} lines; cut it down to the part that matters");
    let mut all = Vec::with_capacity(count);
    all.extend(lines());
    for _ in 0..LAYERS {
        let stripped = strip_line_numbers(&mut all)
            || strip(&mut all, &TAGS, false)
            || strip(&mut all, &TIMES, false)
            || strip(&mut all, &LIKELY, true);
        if !stripped {
            break;
        }
        all.retain(|line| !line.is_empty());
    }
    Ok(Lines { all, text })
}
