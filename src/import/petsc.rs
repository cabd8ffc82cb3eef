//! PETSc's `-log_view` and `-log_summary`, whole or a few pasted rows.

use super::{Lines, finite, is_over_limit, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, PetscEvent};

const PERCENT_FIELDS: usize = 10;
const MEMORY_COLUMNS: usize = 4;
const GPU_COLUMNS: usize = 6;
const ROW_LIMIT: usize = 1000;
/// How the names of PETSc's own events begin.
const CLASSES: [&str; 8] = ["Vec", "Mat", "KSP", "PC", "SNES", "TS", "DM", "SF"];

/// Which optional columns the header announces.
#[derive(Clone, Copy)]
struct Columns {
    memory: bool,
    gpu: bool,
}

/// The length of a leading `1.23e+04`; the exponent always has two digits.
fn scientific_prefix(word: &str) -> Option<usize> {
    let (mantissa, exponent) = word.split_once('e')?;
    let well_formed = mantissa.as_bytes().get(1) == Some(&b'.')
        && exponent.starts_with(['+', '-'])
        && exponent.get(1..3)?.parse::<u8>().is_ok();
    well_formed.then_some(mantissa.len() + 4)
}

/// The words of a line. Up to PETSc 3.18.1 a wide ratio or a 100% runs into the number before it.
fn fields(line: &str) -> Vec<&str> {
    let pieces =
        line.split_whitespace().flat_map(|word| <[&str; 2]>::from(word.split_at(scientific_prefix(word).unwrap_or(0))));
    pieces.filter(|piece| !piece.is_empty()).collect()
}

/// The percentages that have run together in a word: `87100100` is three.
struct Percentages<'a> {
    first: &'a str,
    count: usize,
}

fn percentages(word: &str) -> Percentages<'_> {
    let (mut first, mut count) = (word, 1);
    while first.len() > 3 && first.is_ascii() && !first[first.len() - 3..].starts_with('0') {
        (first, count) = (&first[..first.len() - 3], count + 1);
    }
    Percentages { first, count }
}

/// A row that is pasted alone keeps the prefix of `grep` or a launcher, since no line beside it shows what that is.
fn without_prefix(name: &str) -> &str {
    let last = name.rsplit_once([':', ']']).filter(|(prefix, _)| !prefix.ends_with(':')).map(|(_, last)| last.trim());
    last.filter(|last| CLASSES.iter().any(|class| last.starts_with(class))).unwrap_or(name)
}

/// The name, and the count with its ratio, which can run together too.
fn name_and_count(words: &[&str]) -> Option<(String, u64)> {
    let (ratio, rest) = words.split_last()?;
    let (whole, _) = ratio.split_once('.')?;
    let (count, name) = match whole {
        _ if whole.len() > 2 && rest.last().is_none_or(|count| count.parse::<u64>().is_err()) => {
            (whole.get(..whole.len() - 2)?, rest)
        }
        _ => rest.split_last().map(|(count, name)| (*count, name))?,
    };
    Some((without_prefix(&name.join(" ")).to_string(), count.parse().ok()?)).filter(|(name, _)| !name.is_empty())
}

fn event(line: &str, columns: Option<Columns>) -> Option<PetscEvent> {
    let words = fields(Some(line).filter(|line| line.len() < ROW_LIMIT && line.contains("e+"))?);
    let is_scientific = |word: &&str| scientific_prefix(word).is_some();
    // Flop, its ratio, then messages, length and reductions: the one stretch that every row has in the same form.
    let at = words
        .windows(5)
        .position(|five| is_scientific(&five[0]) && !is_scientific(&five[1]) && five[2..].iter().all(is_scientific))?;
    let (name, count) = name_and_count(words.get(..at.checked_sub(2)?)?)?;
    let mut rest = words[at + 5..].iter().copied();
    let percent_of_time = rest.clone().next().and_then(|word| finite(percentages(word).first));
    let mut seen = 0;
    while let Some(word) = (seen < PERCENT_FIELDS).then(|| rest.next()).flatten() {
        seen += match word {
            "Multiple" => 0,
            "stages" => PERCENT_FIELDS / 2,
            _ => percentages(word).count,
        };
    }
    let mflops = rest.next();
    let extras: Vec<&str> = rest.collect();
    let guessed = Columns {
        memory: extras.len() == MEMORY_COLUMNS || extras.len() >= MEMORY_COLUMNS + GPU_COLUMNS,
        gpu: extras.len() >= GPU_COLUMNS,
    };
    let Columns { memory, gpu } = columns.unwrap_or(guessed);
    let gpu_column = |index: usize| {
        extras.get(index + if memory { MEMORY_COLUMNS } else { 0 }).filter(|_| gpu).and_then(|word| finite(word))
    };
    Some(PetscEvent {
        name,
        count,
        seconds: finite(words[at - 2]),
        time_ratio: finite(words[at - 1]),
        flop: finite(words[at])?,
        flop_ratio: finite(words[at + 1]),
        messages: finite(words[at + 2])?,
        reductions: finite(words[at + 4])?,
        percent_of_time,
        // PETSc prints -0 at times.
        mflops: mflops.and_then(finite).map(f64::abs),
        gpu_mflops: gpu_column(0),
        copied_mb: gpu_column(2).zip(gpu_column(4)).map(|(to_gpu, to_host)| to_gpu + to_host),
        gpu_flop_percent: gpu_column(GPU_COLUMNS - 1),
        ..PetscEvent::default()
    })
}

pub fn read(text: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Petsc, ..Log::default() };
    let (mut stage, mut columns, mut seen) = (None, None, false);
    let (mut lines, names_version) = (text.iter().peekable(), text.mention("Using P"));
    while let Some(line) = lines.next().filter(|_| !is_over_limit(&log)) {
        let mut found = event(line, columns);
        // A mail program may have wrapped the row.
        if found.as_ref().is_none_or(|event| event.mflops.is_none()) && line.contains("e+") {
            let tail = lines.peek().filter(|next| {
                next.starts_with(|letter: char| letter.is_ascii_digit()) && event(next, columns).is_none()
            });
            if let Some(whole) = tail.and_then(|tail| event(&format!("{line} {tail}"), columns)) {
                found = Some(whole);
                lines.next();
            }
        }
        if let Some(mut event) = found {
            if log.cut_off && lines.peek().is_none() && !text.last_is_whole() {
                // The cut may have gone through the number.
                event.mflops = None;
            }
            log.events.push(PetscEvent { stage: stage.clone(), ..event });
        } else if let Some((_, name)) = line.split_once("--- Event Stage").and_then(|(_, rest)| rest.split_once(':')) {
            stage = Some(name.trim().chars().take(200).collect());
        } else if line.contains("Time (sec)") && line.contains("Count") {
            columns =
                line.contains("Total").then(|| Columns { memory: line.contains("Malloc"), gpu: line.contains("GPU") });
            (seen, log.cut_off) = (true, log.cut_off || !seen);
        } else if line.contains(" process") && line.contains(" named ") || line.contains("PETSc Performance Summary") {
            if seen && !log.events.is_empty() {
                log.note(LogFinding::OnlyFirstRead);
                break;
            }
            log.ranks = line
                .rfind(" with ")
                .and_then(|at| number_after(&line[at..], "with"))
                .map(|ranks| ranks as u64)
                .or(log.ranks);
            log.cut_off = true;
            seen |= line.contains("PETSc") || log.ranks.is_some() && names_version;
        } else if ["Object Type", "Average time", "Memory usage is given"].iter().any(|end| line.contains(end)) {
            log.barrier_s = log.barrier_s.or(number_after(line, "MPI_Barrier()"));
            log.zero_size_send_s = log.zero_size_send_s.or(number_after(line, "zero size MPI_Send()"));
            (seen, log.cut_off) = (seen || log.barrier_s.is_some(), false);
        } else if line.contains("compiled with a debugging option") && log.findings.is_empty() {
            log.note(LogFinding::DebugBuild);
        } else if let Some(bytes) = number_after(line, "sizeof(PetscScalar)") {
            log.scalar_bytes = Some(bytes as u64);
        }
    }
    if !seen && log.events.is_empty() {
        return None;
    }
    // A pasted line about the barrier is not expected to come with events.
    if log.events.is_empty() && (log.barrier_s.is_none() || log.ranks.is_some()) {
        log.note(LogFinding::NoEvents);
    }
    // A complex number of two floats is as large as a double.
    let is_single = text.mention("single precision PetscScalar") || text.mention("--with-precision=single");
    log.has_complex_scalars = text.mention("--with-scalar-type=complex") || is_single && log.scalar_bytes == Some(8);
    log.has_blocks = ["baij", "routines: found", "block_size"].iter().any(|sign| text.mention(sign));
    Some(log)
}
