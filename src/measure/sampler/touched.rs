//! Where timer samples are refused: how fast a process gets to pages that it has not touched for a moment.

use super::budget::Budget;
use super::{Probe, Turn};
use crate::machine::Root;
use crate::record::{Pattern, Usage};
use crate::thresholds::NEARLY_ALL;
use std::time::{Duration, Instant};

/// Between two readings. The first holds what the process touches all the time.
const WAIT: Duration = Duration::from_millis(8);
/// CPU time that may be spent ahead of the budget: clearing and reading take about 20 ms for each GB of small pages.
const ADVANCE_SECONDS: f64 = 0.15;
const CHECKED_BYTES: usize = 32 << 20;

struct Reading {
    at: Instant,
    referenced: f64,
    resident: f64,
    huge: f64,
}

/// Only ever `1`: other values change the pages' protection.
fn clear_marks(pid: u32) -> Option<()> {
    std::fs::write(format!("/proc/{pid}/clear_refs"), "1").ok()
}

fn read_marks(pid: u32) -> Option<Reading> {
    let before = Instant::now();
    let text = Root::live().text(format!("proc/{pid}/smaps_rollup"))?;
    let bytes = |key| {
        Some(
            1024.0
                * text
                    .lines()
                    .find_map(|line| line.strip_prefix(key))?
                    .split_whitespace()
                    .next()?
                    .parse::<f64>()
                    .ok()?,
        )
    };
    Some(Reading {
        at: before + before.elapsed() / 2,
        referenced: bytes("Referenced:")?,
        resident: bytes("Rss:")?,
        huge: bytes("AnonHugePages:")?,
    })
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
    budget: Budget,
}

impl TouchedProbe {
    pub fn new(sees_huge_pages: bool) -> Self {
        Self { sees_huge_pages, budget: Budget::default() }
    }

    fn look(&self, pid: u32, threads: f64) -> Option<Usage> {
        clear_marks(pid)?;
        let first = read_marks(pid).filter(|it| self.sees_huge_pages || it.huge < (1.0 - NEARLY_ALL) * it.resident)?;
        std::thread::sleep(WAIT);
        let second = read_marks(pid)?;
        let gbs =
            (second.referenced - first.referenced).max(0.0) / (second.at - first.at).as_secs_f64() / 1e9 / threads;
        // Once nearly all of its pages are marked, there is no pace to see.
        let is_spent = second.referenced > NEARLY_ALL * second.resident;
        let (pattern, gbs) = if is_spent { (Pattern::Unpaced, 0.0) } else { (Pattern::Touched, gbs) };
        Some(Usage { symbol: None, pattern, share: 1.0, loaded_gbs: gbs, low: gbs, high: gbs, written_gbs: 0.0 })
    }
}

impl Probe for TouchedProbe {
    fn observe(&mut self, turn: &mut Turn) {
        let busiest = turn.workers.iter().map(|worker| worker.seconds).fold(0.0, f64::max);
        let chosen =
            fastrand::choice(Vec::from_iter(turn.workers.iter().filter(|worker| worker.seconds > busiest / 2.0)));
        let Some(pid) =
            chosen.map(|it| it.pid).filter(|_| !turn.is_skipped && self.budget.allows(turn.now, ADVANCE_SECONDS))
        else {
            return;
        };
        let threads =
            turn.workers.iter().filter(|worker| worker.pid == pid).map(|worker| worker.seconds / busiest).sum();
        let mut budget = std::mem::take(&mut self.budget);
        turn.newest().usage = Vec::from_iter(budget.spend(turn.clock, || self.look(pid, threads)));
        self.budget = budget;
    }
}
