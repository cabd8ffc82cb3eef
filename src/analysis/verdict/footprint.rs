//! Where an application's threads and pages are during some of its samples.

use crate::record::{Check, CoreGroup, PagePlacement, Sample};
use crate::thresholds::{IDLE_CORES, NEARLY_ALL, PAGES_DESCRIBE, PRESENT, SOME_PAGES};
use std::collections::{BTreeMap, BTreeSet};

/// Each NUMA node's share of the application's pages; empty if unknown.
pub type PageShares = BTreeMap<u32, f64>;

fn total(bytes_by_node: &BTreeMap<u32, u64>) -> u64 {
    bytes_by_node.values().copied().fold(0, u64::saturating_add)
}

fn shares(placement: &PagePlacement) -> PageShares {
    let all = total(&placement.bytes_by_node);
    let nodes = placement.bytes_by_node.iter().filter(|_| all >= SOME_PAGES);
    nodes.map(|(&node, &bytes)| (node, bytes as f64 / all as f64)).collect()
}

/// The looks at a run's pages, each with the time that it describes.
pub struct PageHistory(Vec<PagePlacement>);

impl PageHistory {
    pub fn of(check: &Check) -> Self {
        // A single look without a time describes the run only if it saw most of what the run came to hold.
        let saw_most = total(&check.pages_by_node) >= check.resident_bytes.unwrap_or(0) / 2;
        let single =
            PagePlacement { start_seconds: 0.0, end_seconds: f64::MAX, bytes_by_node: check.pages_by_node.clone() };
        Self(check.placements.clone().unwrap_or(if saw_most { vec![single] } else { Vec::new() }))
    }

    /// Each look counts for the work that was done in its time.
    pub fn during(&self, samples: &[Sample]) -> PageShares {
        let busy = |sample: &Sample| sample.busy_cores().max(IDLE_CORES);
        let (mut pages, mut described) = (PageShares::new(), 0.0);
        for placement in &self.0 {
            let overlap = |sample: &Sample| {
                let end = placement.end_seconds.min(sample.start_seconds + sample.seconds);
                (end - placement.start_seconds.max(sample.start_seconds)).max(0.0)
            };
            let work: f64 = samples.iter().map(|sample| busy(sample) * overlap(sample)).sum();
            for (node, share) in shares(placement).into_iter().filter(|_| work > 0.0) {
                *pages.entry(node).or_default() += share * work;
                described += share * work;
            }
        }
        let all_work: f64 = samples.iter().map(|sample| busy(sample) * sample.seconds).sum();
        pages
            .into_iter()
            .filter(|_| described >= PAGES_DESCRIBE * all_work)
            .map(|(node, it)| (node, it / described))
            .collect()
    }

    /// The first look after a sample or, failing that, the last before it.
    pub fn nearest(&self, sample: &Sample) -> PageShares {
        let later = self.0.iter().find(|placement| placement.end_seconds > sample.start_seconds);
        later.or(self.0.last()).map(shares).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Footprint<'a> {
    pub groups: &'a [CoreGroup],
    /// For each group.
    pub own_cores: Vec<f64>,
    pub pages: PageShares,
}

impl<'a> Footprint<'a> {
    pub fn busy_cores(&self, wanted: impl Fn(&CoreGroup) -> bool) -> f64 {
        self.groups.iter().zip(&self.own_cores).filter(|(group, _)| wanted(group)).map(|(_, cores)| cores).sum()
    }

    pub fn occupied(&self) -> Vec<&'a CoreGroup> {
        let floor = (PRESENT * self.busy_cores(|_| true) / self.groups.len().clamp(1, 8) as f64).max(IDLE_CORES);
        self.groups.iter().zip(&self.own_cores).filter(|(_, cores)| **cores >= floor).map(|(group, _)| group).collect()
    }

    /// The NUMA domains of a socket that hold the application's pages or, failing that, its threads.
    pub fn domains(&self, socket: u32) -> BTreeSet<u32> {
        let floor = PRESENT / (self.pages.len() as f64 / 4.0).max(1.0);
        let holds_pages = |group: &&CoreGroup| self.pages.get(&group.numa) >= Some(&floor);
        let used =
            if self.pages.is_empty() { self.occupied() } else { self.groups.iter().filter(holds_pages).collect() };
        used.into_iter().filter(|group| group.socket == socket).map(|group| group.numa).collect()
    }

    /// A domain's part of the pages or, failing that, its busy cores.
    pub fn load_on(&self, numa: u32) -> f64 {
        if self.pages.is_empty() {
            return self.busy_cores(|group| group.numa == numa);
        }
        self.pages.get(&numa).copied().unwrap_or(0.0)
    }

    /// The nodes without cores (HBM, CXL) that hold pages, if together they hold enough to matter.
    pub fn coreless_nodes(&self) -> Vec<u32> {
        let is_coreless = |node: &u32| self.groups.iter().all(|group| group.numa != *node);
        let nodes: Vec<u32> = self.pages.keys().copied().filter(is_coreless).collect();
        if nodes.iter().map(|node| self.pages[node]).sum::<f64>() > 1.0 - NEARLY_ALL { nodes } else { Vec::new() }
    }
}
