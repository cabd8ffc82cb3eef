//! Where timer samples are refused: how fast a process gets to pages that it has not touched for a moment.

use super::budget::Budget;
use super::coverage::Coverage;
use super::{Probe, Turn, census};
use crate::machine::processes::Stat;
use crate::machine::{Root, kib_field};
use crate::record::{Pattern, Usage};
use crate::thresholds::NEARLY_ALL;
use std::time::{Duration, Instant};

/// Before a reading, in seconds.
const WAITS: [f64; 2] = [0.001, 0.06];
/// The first two readings come before even this pace has covered the process's memory.
const FASTEST_BYTES_A_SECOND: f64 = 160e9;
/// A stream finds fresh pages at one pace. Below this share of an earlier pace, the process is coming back to its pages.
const STEADY: f64 = 0.75;
/// CPU time that may be spent ahead of the budget: clearing and reading take about 20 ms for each GB of small pages.
const ADVANCE_SECONDS: f64 = 0.15;
const CHECKED_BYTES: usize = 32 << 20;

struct Reading {
    at: Instant,
    referenced: f64,
    huge: f64,
}

/// Only ever `1`: other values change the pages' protection.
fn clear_marks(pid: u32) -> Option<()> {
    std::fs::write(format!("/proc/{pid}/clear_refs"), "1").ok()
}

/// The kernel takes a while to go through the pages, so the result is that of the middle of this time.
fn midway<T>(walk: impl FnOnce() -> Option<T>) -> Option<(Instant, T)> {
    let before = Instant::now();
    walk().map(|result| (before + before.elapsed() / 2, result))
}

fn read_marks(pid: u32) -> Option<Reading> {
    let (at, text) = midway(|| Root::live().text(format!("proc/{pid}/smaps_rollup")))?;
    let bytes = |key| kib_field(&text, key).map(|bytes| bytes as f64);
    Some(Reading { at, referenced: bytes("Referenced:")?, huge: bytes("AnonHugePages:")? })
}

/// What the marks show of a sweep, over its size. The kernel leaves the TLB alone, and a page in it is not marked again.
pub fn try_pages(advice: memmap2::Advice) -> Option<f64> {
    let (mut memory, pid) = (memmap2::MmapMut::map_anon(CHECKED_BYTES).ok()?, std::process::id());
    let _ = memory.advise(advice);
    memory.fill(1);
    clear_marks(pid)?;
    let before = read_marks(pid)?;
    std::hint::black_box(memory.iter().step_by(64).fold(0, |sum, &byte| byte ^ sum));
    Some((read_marks(pid)?.referenced - before.referenced) / CHECKED_BYTES as f64)
}

pub struct TouchedProbe {
    sees_huge_pages: bool,
    cache_bytes: f64,
    budget: Budget,
    coverage: Coverage,
}

impl TouchedProbe {
    pub fn new(sees_huge_pages: bool, cache_bytes: f64) -> Self {
        Self { sees_huge_pages, cache_bytes, budget: Budget::default(), coverage: Coverage::default() }
    }

    fn look(&self, pid: u32, threads: f64) -> Option<Usage> {
        let resident = Stat::of_process(&Root::live(), pid)?.resident_bytes as f64;
        let read_after = |seconds: f64| {
            std::thread::sleep(Duration::from_secs_f64(seconds.clamp(WAITS[0], WAITS[1])));
            read_marks(pid).filter(|it| self.sees_huge_pages || it.huge < (1.0 - NEARLY_ALL) * resident)
        };
        let pace = |a: &Reading, b: &Reading| (b.referenced - a.referenced).max(0.0) / (b.at - a.at).as_secs_f64();
        // What it keeps coming back to is no traffic, as far as the cache can hold it.
        let start = Reading { at: midway(|| clear_marks(pid))?.0, referenced: self.cache_bytes, huge: 0.0 };
        let brief = resident / threads / FASTEST_BYTES_A_SECOND;
        let (first, second) = (read_after(brief)?, read_after(brief)?);
        let early = pace(&first, &second);
        let third = read_after((resident / 2.0 - second.referenced) / early.max(1.0))?;
        let hops_about =
            third.referenced > self.cache_bytes && pace(&second, &third) < STEADY * early.max(pace(&start, &first));
        let gbs = if hops_about { 0.0 } else { pace(&first, &third) / threads / 1e9 };
        Some(Usage {
            symbol: None,
            pattern: Pattern::Touched,
            share: 1.0,
            loaded_gbs: gbs,
            low: gbs,
            high: gbs,
            written_gbs: 0.0,
        })
    }
}

impl Probe for TouchedProbe {
    fn observe(&mut self, turn: &mut Turn) {
        let busiest = turn.workers.iter().map(|worker| worker.seconds).fold(0.0, f64::max);
        let chosen =
            fastrand::choice(Vec::from_iter(turn.workers.iter().filter(|worker| worker.seconds > busiest / 2.0)));
        let pid = chosen.map(|it| it.pid).filter(|_| !turn.is_skipped && self.budget.allows(turn.now, ADVANCE_SECONDS));
        let mut budget = std::mem::take(&mut self.budget);
        let threads = |pid| census::count(turn.workers, |worker| worker.pid == pid);
        let seen = pid.and_then(|pid| budget.spend(turn.clock, || self.look(pid, threads(pid))));
        self.budget = budget;
        // Between looks, the same threads keep the rate of the nearest one.
        turn.newest().usage = vec![seen.unwrap_or(Usage { pattern: Pattern::Unseen, share: 1.0, ..Usage::default() })];
        self.coverage.settle(turn);
        self.coverage.add_candidates(turn.workers);
    }
}
