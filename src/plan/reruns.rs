//! The reruns of `check --scale`.

use super::options::Options;
use super::points;
use super::sizing::{self, BufferPlan};
use super::targets::targets;
use crate::analysis::load;
use crate::analysis::verdict::experiment;
use crate::machine::memory::Room;
use crate::record::{Domain, Load, Machine, Scaling};
use anyhow::{Context, Result};

pub struct RerunPlan {
    pub domain: Domain,
    /// One CPU of each core; N cores are the first N.
    pub cpus: Vec<u32>,
    pub counts: Vec<usize>,
    /// What the neighbours read.
    pub buffer: BufferPlan,
    repeats: Option<usize>,
}

impl RerunPlan {
    /// On the NUMA domain with the most allowed cores. Without `repeats`, the first run's length decides.
    pub fn new(machine: &Machine, room: Room, repeats: Option<usize>) -> Result<Self> {
        let options = Options::default();
        let buffers = sizing::buffers(machine, room, &options)?.plans;
        let domains = targets(machine, &buffers, &options).into_iter().zip(buffers);
        // Reversed, so that the first of equals wins.
        let widest = Vec::from_iter(domains).into_iter().rev().max_by_key(|(target, _)| target.cores);
        let (target, buffer) = widest.context("there is no domain to scale on")?;
        let cpus = target.order[..target.cores].to_vec();
        Ok(Self { domain: target.domain, cpus, counts: points::scan_counts(&target), buffer, repeats })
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
        self.cpus.len() > 1 && !scaling.disturbed && experiment::cleared_by_curve(&scaling).is_none()
    }

    pub fn is_spoilt_by(&self, load: &Load) -> bool {
        load::disturbs(load)
    }
}
