//! Modelled nodes, and the real pipeline run on them.

use super::Node;
use crate::measure::model::{Allocation, ModelBench, ModelNode};
use crate::measure::{Activity, Observer, carry_out};
use crate::plan::{Options, Plan};
use crate::record::Record;

pub struct Unwatched;

impl Observer for Unwatched {
    fn progress(&mut self, _: Activity, _: f64) {}

    fn interrupted(&self) -> bool {
        false
    }
}

pub fn measure(node: &ModelNode, options: &Options) -> Record {
    carry(node, &Plan::new(&node.blank_record().machine, node.room(), options).unwrap())
}

pub fn carry(node: &ModelNode, plan: &Plan) -> Record {
    let measured = carry_out(plan, node.blank_record(), &mut ModelBench::new(node), &mut Unwatched);
    measured.outcome.unwrap();
    measured.record
}

pub fn run_options(node: &ModelNode, full: bool) -> Options {
    Options::default().for_run(&node.blank_record().machine.topology, full)
}

/// What `memsat` with no arguments records.
pub fn default_run(node: &ModelNode) -> Record {
    measure(node, &run_options(node, false))
}

/// Two sockets of 32 cores on one die each.
pub fn monolithic() -> ModelNode {
    ModelNode {
        name: "monolithic".into(),
        sockets: 2,
        cores_per_socket: 32,
        domains_per_socket: 1,
        chiplets_per_domain: 1,
        threads_per_core: 2,
        slow_cores: 0,
        l2_kib: 1024,
        l3_mib: 48,
        gib_per_socket: 128,
        core_gbs: 15.0,
        link_gbs: None,
        domain_gbs: 170.0,
        write_factor: 0.92,
        sharpness: 4.0,
        write_allocate: Allocation::Always,
        noise: 0.01,
        allowed_cpus: None,
        seed: 0,
        counters: false,
        remote_pages: 0.0,
        bursts: Vec::new(),
        socket_factors: Vec::new(),
        faulty_cpus: Default::default(),
    }
}

/// Two sockets of 100 cores in three domains, whose stores allocate less under load.
pub fn clustered() -> ModelNode {
    ModelNode {
        name: "clustered".into(),
        cores_per_socket: 100,
        domains_per_socket: 3,
        l2_kib: 2048,
        l3_mib: 320,
        gib_per_socket: 512,
        core_gbs: 12.0,
        domain_gbs: 160.0,
        write_allocate: Allocation::UnderLoad,
        ..monolithic()
    }
}

/// Two sockets of ten chiplets, each with 8 cores behind a link.
pub fn chiplets() -> ModelNode {
    ModelNode {
        name: "chiplets".into(),
        cores_per_socket: 80,
        chiplets_per_domain: 10,
        l3_mib: 32,
        core_gbs: 35.0,
        link_gbs: Some(50.0),
        domain_gbs: 340.0,
        sharpness: 6.0,
        ..monolithic()
    }
}

/// The same in five domains for each socket.
pub fn chiplets_in_domains() -> ModelNode {
    let name = "chiplets_in_domains".into();
    ModelNode { name, domains_per_socket: 5, chiplets_per_domain: 2, domain_gbs: 50.0, ..chiplets() }
}

/// One socket of 80 cores whose stores read nothing first.
pub fn streaming_stores() -> ModelNode {
    ModelNode {
        name: "streaming_stores".into(),
        sockets: 1,
        cores_per_socket: 80,
        threads_per_core: 1,
        core_gbs: 25.0,
        domain_gbs: 450.0,
        sharpness: 3.0,
        write_allocate: Allocation::Never,
        ..monolithic()
    }
}

/// Eight fast cores, then eight slow ones.
pub fn hybrid() -> ModelNode {
    let name = "hybrid".into();
    ModelNode {
        name,
        sockets: 1,
        cores_per_socket: 16,
        slow_cores: 8,
        core_gbs: 22.0,
        domain_gbs: 75.0,
        ..monolithic()
    }
}

pub fn too_few_cores() -> ModelNode {
    ModelNode { name: "too_few_cores".into(), cores_per_socket: 6, ..monolithic() }
}

/// The references of a noiseless node with sharp knees. Its cores move 10 GB/s each, up to 3.75 GB/s for each core
/// that a domain has, and up to 40 GB/s through the link of a chiplet.
pub fn reference_record(layout: &Node, allowed: &str, counted: bool) -> Record {
    let domain_cores = layout.groups_per_domain * layout.cores_per_group;
    let node = ModelNode {
        sockets: layout.sockets,
        cores_per_socket: layout.domains_per_socket * domain_cores,
        domains_per_socket: layout.domains_per_socket,
        chiplets_per_domain: layout.groups_per_domain,
        threads_per_core: layout.threads,
        l3_mib: 32,
        core_gbs: 10.0,
        link_gbs: Some(if layout.groups_per_domain > 1 { 40.0 } else { 1e5 }),
        domain_gbs: 3.75 * f64::from(domain_cores),
        write_factor: 1.0,
        sharpness: 1e5,
        noise: 0.0,
        allowed_cpus: Some(allowed.parse().unwrap()),
        counters: counted,
        ..monolithic()
    };
    measure(&node, &Options::for_check(false))
}
