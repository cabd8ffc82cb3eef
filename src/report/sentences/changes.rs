//! What to change in an application. With names of usual length, each fits two lines.

use super::estimate::rough;
use crate::record::{ArrayKind, ArrayName, Change, Lock, Symbol};
use crate::report::wording::place;
use crate::text::{count, percent, volume};
use std::fmt::{Display, Formatter, Result};

/// Of names in one sentence.
const LONGEST_LIST: usize = 48;
const KEEP_FREED_MEMORY: &str = "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=-1";

impl Display for ArrayName {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match (&self.array.name, &self.array.origin, &self.user) {
            (Some(name), ..) => out.write_str(name),
            _ if self.array.kind == ArrayKind::Stack => out.write_str("the stack"),
            (_, Some(origin), _) if origin.line.is_some() => out.write_str(&place(origin)),
            (_, Some(origin), _) => write!(out, "first touched in {}", origin.name),
            (.., Some(user)) => write!(out, "used in {}", user.name),
            _ => out.write_str("unnamed"),
        }?;
        if self.ordinal > 1 { write!(out, " #{}", self.ordinal) } else { Ok(()) }
    }
}

/// For use in a sentence, with its size. `otherwise` stands in for one that has no name.
fn phrase(array: &Option<ArrayName>, otherwise: &str) -> String {
    let Some(name) = array else { return otherwise.into() };
    let size = volume(name.array.bytes as f64);
    let noun = if name.array.kind == ArrayKind::Memory { "data" } else { "array" };
    match (&name.array.name, &name.array.origin) {
        _ if name.array.name.is_some() || name.array.kind == ArrayKind::Stack => format!("{name} ({size})"),
        (_, Some(origin)) if origin.line.is_some() => format!("the {noun} of {} ({size})", place(origin)),
        _ if name.array.kind == ArrayKind::Memory => otherwise.into(),
        _ => format!("an array of {size}"),
    }
}

/// "a", "a and b", "a, b and c".
fn listed(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// By their functions, or by their lines where those do not tell them apart.
fn loops(loops: &[Symbol]) -> String {
    let shares_function = |own: &Symbol| loops.iter().filter(|it| it.name == own.name).count() > 1;
    let lines: Option<Vec<String>> = loops.iter().map(|it| Some(it.line?.to_string())).collect();
    if loops.iter().all(|it| it.name == loops[0].name) {
        return match lines.as_deref() {
            Some([line]) => format!("{}'s loop at line {line}", loops[0].name),
            None if loops.len() == 1 => loops[0].name.clone(),
            Some(lines) => format!("{}'s loops at lines {}", loops[0].name, listed(lines)),
            None => format!("{} loops in {}", loops.len(), loops[0].name),
        };
    }
    let name = |it: &Symbol| match it.line.filter(|_| shares_function(it)) {
        Some(line) => format!("{}:{line}", it.name),
        None => it.name.clone(),
    };
    let mut names = Vec::from_iter(loops.iter().map(name));
    if names.len() > 2 && names.concat().len() > LONGEST_LIST {
        names.splice(2.., [count(loops.len() - 2, "more loop")]);
    }
    listed(&names)
}

fn duration(seconds: f64) -> String {
    if seconds < 0.995 { format!("{:.0} ms", (1e3 * seconds).max(1.0)) } else { format!("{} s", rough(seconds)) }
}

fn waiting(share: f64, waits_in: &Option<Symbol>, uneven: &Option<Symbol>) -> String {
    // An address in a stripped runtime tells nothing.
    let name = |it: &Symbol| if it.is_unnamed() { it.library.clone() } else { it.name.clone() };
    let waits_in = waits_in.as_ref().map_or(String::new(), |it| format!(" in {}", name(it)));
    let change = match uneven {
        Some(function) => format!(", while one has more of {}. Divide that work evenly", function.name),
        None => ". Synchronise less often, or even out the work of each step".into(),
    };
    format!("Its cores wait{waits_in} for {} of the run{change}.", percent(share))
}

impl Display for Change {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let sentences = match self {
            Self::MoreCores { function, cores, from, domains } => {
                let work = function.as_ref().map_or("its work", |function| &function.name);
                let spread =
                    if *domains > 1 { format!(", spread over all {domains} NUMA domains") } else { String::new() };
                match from {
                    1 => format!("Divide {work} among {cores} cores{spread}, if the algorithm allows that."),
                    _ if from == cores => format!("Run {work} on the same number of cores{spread}."),
                    _ => format!("Run {work} on {cores} cores in place of {from}{spread}."),
                }
            }
            Self::FewerCores { cores, from } => {
                format!(
                    "{} draw nearly as much from the memory as its {from}. Leave the others to other work.",
                    count(*cores, "core")
                )
            }
            Self::PageFaults { function, gigabytes, share } => format!(
                "Page faults on {} GB take up to {} of the run{}. Reuse the buffers, or set {KEEP_FREED_MEMORY}",
                rough(*gigabytes),
                percent(*share),
                function.as_ref().map_or(String::new(), |it| format!(", most in {}", it.name))
            ),
            Self::RepeatedSweeps { loops: all, array, seconds_apart } => format!(
                "{} each sweep {} from memory, {} apart. Merge them, or block them.",
                loops(all),
                phrase(array, "the same data"),
                duration(*seconds_apart)
            ),
            Self::Vectorise { function, gflops } => format!(
                "{} computes one number at a time ({} Gflop/s a core), far under the memory's roof. Vectorise it: -O3 -march=native, or omp simd.",
                loops(std::slice::from_ref(function)),
                rough(*gflops)
            ),
            Self::PartialLines { function, array, used_bytes, line_bytes } => format!(
                "{} uses {used_bytes:.0} of every {line_bytes} bytes that it loads from {}. Keep that field in an array of its own, or reorder the loops.",
                function.name,
                phrase(array, "memory")
            ),
            Self::WriteAllocate { function, array } => format!(
                "{} loads {} only to overwrite it. Use non-temporal stores there.",
                function.name,
                phrase(array, "an array")
            ),
            Self::RemotePages { function, array, share } => format!(
                "{} finds {} of {} on another NUMA node. Pin the threads, and have each write its own part first.",
                function.name,
                percent(*share),
                phrase(array, "its data")
            ),
            Self::HugePages { function, array, are_off } => format!(
                "{} jumps about in {} on small pages. {}",
                function.name,
                phrase(array, "its memory"),
                match are_off {
                    true => "Have transparent huge pages turned on, or use hugetlbfs.",
                    false => "Use madvise(MADV_HUGEPAGE), or set GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
                }
            ),
            Self::Waiting { share, waits_in, uneven } => waiting(*share, waits_in, uneven),
            Self::Serial { function, share, cores } => format!(
                "For {} of the run one of {cores} cores works alone, most of all in {}. Divide that work among them.",
                percent(*share),
                function.name
            ),
            Self::Lock { lock: Lock::Python, cores, .. } => {
                format!(
                    "Its {cores} threads take turns at Python's global lock. Use processes, or code that releases the lock."
                )
            }
            Self::Lock { lock: Lock::Other, function, cores } => format!(
                "Its {cores} threads take turns at a lock around {}. Give each its own data, and combine them at the end.",
                function.name
            ),
            Self::SharedLine { function, array, share } => format!(
                "For {} of the run, threads in {} take turns to write one cache line of {}. Give each thread a line of its own.",
                percent(*share),
                function.name,
                phrase(array, "their data")
            ),
        };
        out.write_str(&sentences)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_loop_is_named_in_the_singular() {
        let at = |line| Symbol { name: "step".into(), line, ..Symbol::default() };
        assert_eq!([loops(&[at(None)]), loops(&[at(Some(7))])], ["step", "step's loop at line 7"]);
        assert_eq!(loops(&[at(Some(7)), at(Some(9))]), "step's loops at lines 7 and 9");
    }
}
