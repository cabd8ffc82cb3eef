//! What a model's sockets really do, worked out apart from the bench.

use crate::measure::model::ModelNode;

pub struct Truth {
    pub plateau_gbs: f64,
    pub full_cores: usize,
    /// From one balanced count of a socket's cores to the next.
    pub step: usize,
}

/// The traffic of a kernel that writes, on the first `cores` fast cores of each chiplet of one domain.
fn domain_gbs(node: &ModelNode, chiplets: u32, cores: u32) -> f64 {
    let soft = |a: f64, b: f64| (a.powf(-node.sharpness) + b.powf(-node.sharpness)).powf(-1.0 / node.sharpness);
    let demand = f64::from(cores) * node.core_gbs;
    let chiplet = node.link_gbs.map_or(demand, |link| soft(demand, link));
    soft(f64::from(chiplets) * chiplet, node.domain_gbs * node.write_factor)
}

pub fn of_socket(node: &ModelNode) -> Truth {
    let (domains, chiplets) = (node.domains_per_socket, node.chiplets_per_domain);
    let per_chiplet = (node.cores_per_socket - node.slow_cores) / (domains * chiplets);
    let plateau = domain_gbs(node, chiplets, per_chiplet);
    let is_full = |chiplets, cores| domain_gbs(node, chiplets, cores) >= 0.9 * plateau;
    let on_some_chiplets = (1..chiplets).find(|&some| is_full(some, 1));
    let on_all_chiplets = (1..=per_chiplet).find(|&cores| is_full(chiplets, cores)).unwrap() * chiplets;
    Truth {
        plateau_gbs: f64::from(domains) * plateau,
        full_cores: (domains * on_some_chiplets.unwrap_or(on_all_chiplets)) as usize,
        step: (domains * if on_some_chiplets.is_some() { 1 } else { chiplets }) as usize,
    }
}
