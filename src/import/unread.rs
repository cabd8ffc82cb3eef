//! Files that people bring and memsat does not read, each with what to do instead.

use anyhow::{Result, bail};

struct Kind {
    /// Any of these is in one of its lines.
    marks: &'static [&'static str],
    name: &'static str,
    instead: &'static str,
}

const KINDS: [Kind; 6] = [
    Kind {
        marks: &["HPCG-Benchmark", "HPCG result is", "HPCG benchmark"],
        name: "a report of HPCG",
        instead: "Its GB/s are computed from a model of its own. Run `memsat check -- mpirun xhpcg` to see whether it saturates memory",
    },
    Kind { marks: &["Stage Name,Event Name,Rank"], name: "PETSc's log as CSV", instead: "Run with plain -log_view" },
    Kind { marks: &["<petscroot", "<timertree"], name: "PETSc's log as XML", instead: "Run with plain -log_view" },
    Kind {
        marks: &["|CpuCount|", ",CpuCount,", " CpuCount "],
        name: "a timeline of LIKWID's",
        instead: "Run likwid-perfctr without -t, or `memsat watch` for traffic over time",
    },
    Kind {
        marks: &["/threads:"],
        name: "the output of Google Benchmark",
        instead: "Write its threads and its rates as two columns of a CSV, for `memsat knee`",
    },
    Kind {
        marks: &["# Overhead ", "# Samples: "],
        name: "the output of `perf report`",
        instead: "Run `memsat check -- COMMAND`, which says what bounds each function",
    },
];

/// Fails if the text is of one of those kinds. `subject` is what the message calls it.
pub fn refuse(text: &str, subject: &str) -> Result<()> {
    match KINDS.iter().find(|kind| kind.marks.iter().any(|mark| text.contains(mark))) {
        Some(kind) => bail!("{subject} is {}, which memsat does not read. {}", kind.name, kind.instead),
        None => Ok(()),
    }
}
