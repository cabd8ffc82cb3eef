//! The arrays of each NUMA domain, and teams that work on their own domain's.

use crate::measure::bench::Pages;
use crate::plan::{BufferPlan, Extent};
use crate::record::CpuSet;
use crate::text::size;
use anyhow::{Context, Result};
use memsat_stream::{Arrays, Memory, Share, Team};

struct Placed {
    cpus: CpuSet,
    arrays: Arrays,
}

#[derive(Default)]
pub struct DomainArrays(Vec<Placed>);

pub fn pages(memory: &Memory, numa: u32, bound: bool) -> Pages {
    let placement = memory.placement();
    let on_node = placement.nodes.map(|nodes| nodes.get(&numa).copied().unwrap_or(0.0));
    Pages { on_node, huge_share: placement.huge_share, bound }
}

impl DomainArrays {
    pub fn place(&mut self, plans: &[BufferPlan]) -> Result<Vec<Pages>> {
        self.0.clear();
        let mut bound = Vec::new();
        for plan in plans {
            let unmapped = || format!("cannot map three arrays of {}; give a smaller --size", size(plan.array_bytes));
            let mut arrays = Arrays::map(plan.array_bytes as usize / 8).with_context(unmapped)?;
            bound.push(plan.bind && arrays.memory().prefer_node(plan.numa).is_ok());
            self.0.push(Placed { cpus: plan.cpus.clone(), arrays });
        }
        let touchers: Vec<u32> = plans.iter().flat_map(|plan| plan.touchers.iter().copied()).collect();
        let shares = self.0.iter_mut().zip(plans).map(|(placed, plan)| placed.arrays.whole(plan.touchers.len()));
        Team::new(&touchers)?.fill(shares.collect());
        let placed = self.0.iter_mut().zip(plans).zip(bound);
        Ok(placed.map(|((placed, plan), bound)| pages(placed.arrays.memory(), plan.numa, bound)).collect())
    }

    pub fn domain_of(&self, cpu: u32) -> Option<usize> {
        self.0.iter().position(|placed| placed.cpus.contains(cpu))
    }

    /// A team on `cpus`, each thread with an equal part of its own domain's arrays.
    pub fn team(&mut self, cpus: &[u32], extent: Extent) -> Result<(Team, Vec<Share<'_>>)> {
        let (mut ordered, mut shares) = (Vec::new(), Vec::new());
        for placed in &mut self.0 {
            let local: Vec<u32> = cpus.iter().copied().filter(|&cpu| placed.cpus.contains(cpu)).collect();
            if !local.is_empty() {
                shares.push(placed.arrays.whole(local.len()));
                ordered.extend(local);
            }
        }
        let each = shares.iter().map(|share| extent.elements_per_thread(share.len, share.threads));
        let per_thread = each.min().context("none of these CPUs has arrays")?;
        shares.iter_mut().for_each(|share| share.len = per_thread * share.threads);
        Ok((Team::new(&ordered)?, shares))
    }
}
