//! The order in which cores are given work.

use super::cpuset::CpuSet;
use super::declare::choices;
use super::machine::Topology;

choices! {
    #[derive(Default, clap::ValueEnum)]
    #[cfg_attr(test, schemars(rename = "Placement"))]
    pub enum FillOrder {
        /// One thread per core, dealt over the L3 groups in turn.
        #[default]
        Spread,
        /// One thread per core, filling one L3 group after another.
        Compact,
        /// As spread, then the SMT siblings.
        Smt,
    }
}

/// The first of every list, then the second of every list, and so on.
pub fn deal(lists: Vec<Vec<u32>>) -> Vec<u32> {
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest).flat_map(|turn| lists.iter().filter_map(move |list| list.get(turn).copied())).collect()
}

impl FillOrder {
    /// One CPU of each core, fast cores first, dealt over the NUMA domains; then the siblings in the same order.
    pub fn arrange(self, topology: &Topology, allowed: &CpuSet) -> Vec<u32> {
        let threads: Vec<Vec<u32>> = topology.cores.iter().map(|core| core.and(allowed).iter().collect()).collect();
        let groups = topology.core_groups();
        let combine = |lists: Vec<Vec<u32>>| if self == Self::Compact { lists.concat() } else { deal(lists) };
        let mut order = Vec::new();
        for sibling in 0..threads.iter().map(Vec::len).max().unwrap_or(0) {
            for kind in &topology.core_kinds {
                let cpus = threads.iter().filter_map(|core| core.get(sibling).copied()).collect::<CpuSet>().and(kind);
                let by_domain = groups
                    .chunk_by(|a, b| a.numa == b.numa)
                    .map(|domain| combine(domain.iter().map(|group| group.cpus.and(&cpus).iter().collect()).collect()));
                order.extend(combine(by_domain.collect()));
            }
        }
        order
    }
}
