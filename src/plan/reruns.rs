//! The reruns of `check --scale`.

use super::options::Options;
use super::points;
use super::sizing::{self, BufferPlan};
use super::targets::targets;
use crate::analysis::verdict::experiment;
use crate::machine::memory::Room;
use crate::record::{Check, CpuSet, Domain, Machine, Scaling};
use crate::text::count;
use crate::usage;
use anyhow::{Context, Result};

/// A command that fails sooner than this may only dislike its number of cores.
const REFUSAL_SECONDS: f64 = 10.0;
/// Beside computing cores, beside memory load, and beside its copies.
const RUNS_BESIDE: usize = 3;

/// Whether it ended with an error of its own choosing, and not by a signal.
pub fn is_refusal(status: i32) -> bool {
    status != 0 && !(129..=192).contains(&status)
}

/// With a tenth to spare.
pub fn fits(bytes: u64, room: Room) -> bool {
    bytes <= room.bytes / 10 * 9
}

/// What the reruns will take, estimated from the watched run.
#[derive(Debug)]
pub struct Forecast {
    pub most_runs: usize,
    pub seconds: f64,
    pub copies: usize,
    /// For all copies, and what their neighbours read.
    pub bytes: u64,
    /// The room, if that is too little.
    pub shortage: Option<Room>,
}

pub struct RerunPlan {
    pub domain: Domain,
    /// One CPU of each core; N cores are the first N.
    pub cpus: Vec<u32>,
    pub counts: Vec<usize>,
    /// What the neighbours read.
    pub buffer: BufferPlan,
    repeats: Option<usize>,
    /// Unless the user has chosen the counts, one CPU of every allowed core.
    whole_node: Option<Vec<u32>>,
}

impl RerunPlan {
    /// On the NUMA domain with the most allowed cores. Without `repeats`, the first run's length decides.
    pub fn new(machine: &Machine, room: Room, repeats: Option<usize>, counts: Option<&CpuSet>) -> Result<Self> {
        let options = Options::default();
        let buffers = sizing::buffers(machine, room, &options)?.plans;
        let domains = targets(machine, &buffers, &options).into_iter().zip(buffers);
        // Reversed, so that the first of equals wins.
        let widest = Vec::from_iter(domains).into_iter().rev().max_by_key(|(target, _)| target.cores);
        let (target, buffer) = widest.context("there is no domain to scale on")?;
        let whole_node = counts.is_none().then(|| machine.topology.one_thread_per_core());
        let counts: Vec<usize> =
            counts.map_or(points::scan_counts(&target), |it| it.iter().map(|n| n as usize).collect());
        if counts.is_empty() || counts.iter().any(|cores| !(1..=target.cores).contains(cores)) {
            let widest = count(target.cores, "core");
            return Err(usage::error(format!(
                "--cores takes counts from 1 up, and --scale stays in one NUMA domain, which has {widest} allowed"
            )));
        }
        let cores = counts.last().filter(|_| whole_node.is_none()).unwrap_or(&target.cores);
        Ok(Self { domain: target.domain, cpus: target.order[..*cores].to_vec(), counts, buffer, repeats, whole_node })
    }

    /// The CPUs for the watched run, and those to fall back on while the command refuses their number.
    pub fn watched_cpus(&self) -> Vec<Vec<u32>> {
        let in_domain = self.counts.iter().rev().map(|&cores| self.cpus[..cores].to_vec());
        let mut choices: Vec<Vec<u32>> = self.whole_node.clone().into_iter().chain(in_domain).collect();
        choices.dedup_by_key(|cpus| cpus.len());
        choices
    }

    /// Whether a watched run may have failed for its number of cores. Programs take any number of threads.
    pub fn was_refused(command: &[std::ffi::OsString], check: &Check) -> bool {
        let is_told = command.iter().any(|word| word.to_string_lossy().contains("{n}"));
        is_told
            && check.exit_status.is_some_and(is_refusal)
            && check.seconds < REFUSAL_SECONDS
            && !check.disruptions.interrupted
            && check.disruptions.leftover_processes == 0
    }

    pub fn most_runs(&self, one_core_seconds: f64) -> usize {
        self.repeats(one_core_seconds).saturating_mul(self.counts.len() + RUNS_BESIDE)
    }

    /// No rerun is faster than the watched run, and one core takes at most about all of its CPU time.
    pub fn forecast(&self, watched: &Check, room: Room) -> Forecast {
        let cpu_seconds: f64 = watched.samples.iter().map(|it| it.seconds * it.busy_cores()).sum();
        let on = |cores: &usize| (cpu_seconds / *cores as f64).max(watched.seconds);
        let (longest, copies) = (on(&self.counts[0]), self.cpus.len() / self.counts[0]);
        let round = self.counts.iter().map(on).sum::<f64>() + RUNS_BESIDE as f64 * longest;
        let bytes = watched
            .resident_bytes
            .unwrap_or(0)
            .saturating_mul(copies as u64)
            .saturating_add(3 * self.buffer.array_bytes);
        Forecast {
            most_runs: self.most_runs(longest),
            seconds: self.repeats(longest) as f64 * round,
            copies,
            bytes,
            shortage: Some(room).filter(|&room| !fits(bytes, room)),
        }
    }

    pub fn repeats(&self, one_core_seconds: f64) -> usize {
        self.repeats.unwrap_or(match one_core_seconds {
            ..10.0 => 3,
            ..60.0 => 2,
            _ => 1,
        })
    }

    /// Whether runs beside neighbours could still decide, after those on 1…N cores.
    pub fn needs_neighbours(&self, scaling: &Scaling) -> bool {
        let mut scaling = scaling.clone();
        experiment::complete(&mut scaling);
        self.cpus.len() >= 2 * scaling.base_cores()
            && !scaling.disturbed
            && experiment::cleared_by_curve(&scaling).is_none()
    }
}
