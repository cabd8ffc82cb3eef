//! STREAM's output in its C, MPI, Fortran and HPC Challenge forms, and PETSc's `make streams`.

use super::{Lines, finite, is_over_limit, mbs_in_unit, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate, Settings};
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

const KERNELS: [&str; 4] = ["Copy", "Scale", "Add", "Triad"];
/// What stands before the count of ranks in `make streams`, and in the C and the Fortran form for MPI.
const RANKS: [&str; 3] = ["Number of MPI processes", "distributed across", "Number of processors ="];

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', '|']).filter(|cell| !cell.is_empty())
}

/// Which number of a row is the best rate, in the variants that draw a table and give other rates too.
fn best_column(header: &str) -> usize {
    let names = header.split('|').map(str::trim).filter(|name| !name.is_empty());
    names.skip(1).position(|name| name.contains("Best")).unwrap_or(0)
}

/// A kernel's row. Only under a header may its name lack the colon.
fn row(line: &str, column: Option<usize>) -> Option<(&'static str, f64)> {
    let mut words = cells(line);
    let kernel = words.by_ref().take(if line.contains(':') { 3 } else { 1 }).find_map(|word| {
        let name = word.strip_suffix(':').or(column.map(|_| word))?;
        KERNELS.into_iter().find(|kernel| name.eq_ignore_ascii_case(kernel))
    })?;
    Some((kernel, finite(words.nth(column.unwrap_or(0))?)?))
}

/// PETSc's newer rows: `4  57341.67  Rate (MB/s) 3.88`.
fn numbered_row(line: &str) -> Option<(usize, f64)> {
    let mut words = line.split_once("Rate (MB/s)")?.0.split_whitespace();
    Some((words.next()?.parse().ok()?, finite(words.next()?)?))
}

/// The count of nodes that `make streams` ends with, that Slurm's variables give, or that the user wrote as `nodes=2`.
fn stated_nodes(line: &str) -> Option<usize> {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^(?:It appears you have |(?:SLURM_JOB_NUM_NODES|SLURM_NNODES|[Nn]odes) *= *)([1-9][0-9]*)(?: node|$)",
        )
        .expect("a valid pattern")
    });
    STATED.captures(line)?[1].parse().ok()
}

/// How the following runs are placed: the launcher of `make streams`, or a binding that the job printed.
fn placement(line: &str) -> Option<String> {
    if let Some((_, rest)) = line.split_once("Running streams with") {
        let launcher = rest.split(" using ").next()?.split(" MPI rank").next()?.trim_matches([' ', '\'']);
        let (program, options) = launcher.split_once(' ').unwrap_or((launcher, ""));
        return Some(format!("{:.200}", format!("{} {options}", program.rsplit('/').next()?).trim()));
    }
    let value = line.split_once("OMP_PROC_BIND")?.1.trim_start().strip_prefix('=')?.split_whitespace().next()?;
    Some(format!("{:.40}", value.trim_matches(|it: char| !it.is_alphanumeric()).to_lowercase()))
}

/// What the log has said about the run whose rows come next.
#[derive(Default)]
struct Run {
    ranks: Option<usize>,
    threads_per_rank: Option<usize>,
    nodes: Option<usize>,
    elements: Option<u64>,
    element_bytes: Option<u64>,
    /// Whether `elements` is the sum over the ranks.
    is_aggregate: bool,
    /// Whether its triad has been read, so that the next count belongs to another run.
    has_ended: bool,
}

impl Run {
    /// Forgets the counts of a run that has ended. Its size holds on, since a log may give that only once.
    fn start(&mut self) {
        if self.has_ended {
            *self = Self { ranks: None, threads_per_rank: None, nodes: None, has_ended: false, ..*self };
        }
    }

    fn set_ranks(&mut self, ranks: usize) {
        if self.has_ended && self.ranks.is_none() {
            // The run before was of another program.
            *self = Self::default();
        }
        self.start();
        self.ranks = Some(ranks);
    }

    /// Takes in a line that describes the run, and says whether it was one.
    fn describe(&mut self, line: &str) -> bool {
        if line.contains("Number of Threads") {
            self.start();
            let count = line.rsplit_once('=').and_then(|(_, count)| count.trim().parse().ok());
            self.threads_per_rank = count.or(self.threads_per_rank);
        } else if let Some(ranks) = RANKS.iter().find_map(|key| number_after(line, key)) {
            self.set_ranks(ranks as usize);
            let hosts = line.split_once("Processor names").map_or("", |(_, hosts)| hosts).split_whitespace();
            // A list that a mail program has wrapped may lack a host.
            self.nodes = (hosts.clone().count() >= ranks as usize).then(|| HashSet::<&str>::from_iter(hosts).len());
        } else if let Some(elements) = number_after(line, "Array size =") {
            self.start();
            self.elements = Some(elements as u64);
            self.is_aggregate = line.contains("Aggregate");
        } else if let Some(bytes) = number_after(line, "This system uses") {
            self.element_bytes = Some(bytes as u64);
        } else {
            return false;
        }
        true
    }

    fn threads(&self) -> Option<usize> {
        self.ranks.or(self.threads_per_rank)?;
        Some(self.ranks.unwrap_or(1).saturating_mul(self.threads_per_rank.unwrap_or(1)))
    }

    fn settings(&self, variant: Option<String>) -> Settings {
        let copies = if self.is_aggregate { 1 } else { self.ranks.unwrap_or(1) as u64 };
        let bytes = |elements: u64| elements.saturating_mul(self.element_bytes.unwrap_or(8)).saturating_mul(copies);
        let model = match (self.ranks, self.threads_per_rank) {
            (Some(_), _) => "MPI",
            (None, Some(_)) => "OpenMP",
            (None, None) => "no thread count",
        };
        Settings {
            model: Some(model.into()),
            array_bytes: self.elements.map(bytes),
            ranks: self.ranks,
            nodes: if self.ranks > Some(1) { self.nodes } else { Some(1) },
            variant,
            ..Settings::default()
        }
    }
}

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Stream, ..Log::default() };
    let mut run = Run::default();
    let mut variant = None;
    let mut unit = 1.0;
    let mut column = None;
    let mut seen = false;
    for line in lines.iter() {
        if is_over_limit(&log) {
            break;
        }
        if line.contains("STREAM version") {
            if run.has_ended {
                run = Run::default();
            }
            // A count of ranks above the banner is the job script's, and not this program's.
            run.ranks = None;
            seen = true;
            log.cut_off = true;
        } else if line.contains("Function") && line.contains("B/s") {
            unit = mbs_in_unit(line).unwrap_or(1.0);
            column = Some(best_column(line));
            seen = true;
            log.cut_off = true;
        } else if run.describe(line) {
            continue;
        } else if let Some(placement) = placement(line) {
            variant = Some(placement);
        } else if line.contains("Failed Validation") && !log.has(&LogFinding::FailedValidation) {
            log.note(LogFinding::FailedValidation);
        } else if let Some((kernel, rate)) = row(line, column).or(numbered_row(line).map(|(_, rate)| ("Triad", rate))) {
            if let Some((ranks, _)) = numbered_row(line).filter(|(ranks, _)| run.has_ended || run.ranks != Some(*ranks))
            {
                run.set_ranks(ranks);
            }
            log.rates.push(Rate {
                name: "STREAM".into(),
                metric: kernel.into(),
                threads: run.threads(),
                mbs: rate * unit,
                counted: false,
                settings: Some(run.settings(variant.clone())),
            });
            if kernel == "Triad" {
                run.has_ended = true;
                log.triad_mbs = log.triad_mbs.or(Some(rate * unit));
                log.cut_off = false;
            }
        }
    }
    if unit > 1.0 && lines.mention("StarSTREAM") {
        log.note(LogFinding::RateOfOneProcess);
    }
    let stated = HashSet::<usize>::from_iter(lines.iter().filter_map(stated_nodes));
    if let [nodes] = Vec::from_iter(stated)[..] {
        log.set_nodes(nodes);
    }
    (seen || log.triad_mbs.is_some()).then_some(log)
}
