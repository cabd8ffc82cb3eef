//! A modelled node as its JSON file describes it, and the machine that it stands for.

use crate::machine::memory::Room;
use crate::record::{
    CacheKind, Counters, CpuIdentity, CpuSet, Hindrance, Machine, MemoryLimit, NumaNode, Package, Record, Settings,
    Source, Topology,
};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::ops::Range;

const MOST_CPUS: u64 = 8192;

/// What a regular store reads first.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Allocation {
    Always,
    Never,
    UnderLoad,
}

/// A stretch of the model's time in which something else holds every kernel back.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Burst {
    pub from: f64,
    pub seconds: f64,
    /// The share of their speed that the kernels lose.
    pub loss: f64,
    /// What the kernel's accounting shows of it; a neighbouring guest shows as neither.
    pub other_cores: f64,
    pub stolen_cores: f64,
}

/// A node as a JSON file describes it. CPUs are numbered socket by socket, and SMT siblings last.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelNode {
    pub name: String,
    pub sockets: u32,
    pub cores_per_socket: u32,
    /// Domains and chiplets each get an even share of the cores.
    pub domains_per_socket: u32,
    pub chiplets_per_domain: u32,
    pub threads_per_core: u32,
    /// So many of a socket's last cores draw only 0.45 of `core_gbs`.
    pub slow_cores: u32,
    pub l2_kib: u32,
    /// A chiplet's if `link_gbs` is set, and otherwise a socket's.
    pub l3_mib: u32,
    pub gib_per_socket: u32,
    /// The traffic that a core, a chiplet's link and a domain can carry.
    pub core_gbs: f64,
    pub link_gbs: Option<f64>,
    pub domain_gbs: f64,
    /// The share of `domain_gbs` that is left for a kernel that writes.
    pub write_factor: f64,
    /// p: a path of capacity c carries (d⁻ᵖ + c⁻ᵖ)^(−1/p) of a demand d, and its threads share that in proportion.
    pub sharpness: f64,
    /// Under load, with a share s of a domain's cores busy, 1 − 0.6 s² of the lines are read first.
    pub write_allocate: Allocation,
    /// Each sample's relative standard deviation.
    pub noise: f64,
    pub allowed_cpus: Option<CpuSet>,
    #[serde(default)]
    pub seed: u64,
    #[serde(default)]
    pub counters: bool,
    /// The share of the arrays' pages that land on another NUMA node.
    #[serde(default)]
    pub remote_pages: f64,
    /// Other work.
    #[serde(default)]
    pub bursts: Vec<Burst>,
    /// What each socket in turn keeps of its `domain_gbs`.
    #[serde(default)]
    pub socket_factors: Vec<f64>,
    /// They run at half their speed.
    #[serde(default)]
    pub faulty_cpus: CpuSet,
}

/// Where a core is. Domains and chiplets are numbered through the whole node.
#[derive(Clone, Copy)]
pub struct Seat {
    pub core: u32,
    pub socket: u32,
    pub domain: u32,
    pub chiplet: u32,
    pub is_slow: bool,
}

/// As evenly as they go, the larger parts first.
fn split(cores: Range<u32>, parts: u32) -> impl Iterator<Item = Range<u32>> {
    let (each, over) = (cores.len() as u32 / parts, cores.len() as u32 % parts);
    let edge = move |part: u32| cores.start + part * each + part.min(over);
    (0..parts).map(move |part| edge(part)..edge(part + 1))
}

impl ModelNode {
    pub fn parse(text: &str) -> Result<Self> {
        let node: Self = serde_json::from_str(text).context("it is no model of a node")?;
        let product = |counts: &[u32]| counts.iter().fold(1, |all: u64, &count| all.saturating_mul(count.into()));
        let cpus = product(&[node.sockets, node.cores_per_socket, node.threads_per_core]);
        ensure!((1..=MOST_CPUS).contains(&cpus), "a model must have from 1 to {MOST_CPUS} CPUs");
        let chiplets = product(&[node.domains_per_socket, node.chiplets_per_domain]);
        ensure!((1..=node.cores_per_socket.into()).contains(&chiplets), "every domain and chiplet must have a core");
        ensure!(node.slow_cores < node.cores_per_socket, "not all cores can be slow ones");
        let rates = [node.core_gbs, node.link_gbs.unwrap_or(1.0), node.domain_gbs, node.write_factor, node.sharpness];
        ensure!(
            rates.iter().chain(&node.socket_factors).all(|rate| (0.01..1e6).contains(rate)),
            "rates, factors and sharpness must be positive"
        );
        let shares = node.bursts.iter().map(|burst| burst.loss).chain([node.noise, node.remote_pages]);
        ensure!(shares.into_iter().all(|share| (0.0..=1.0).contains(&share)), "shares must be from 0 to 1");
        Ok(node)
    }

    pub fn cores(&self) -> u32 {
        self.sockets * self.cores_per_socket
    }

    /// For each core; its SMT siblings follow after all cores.
    pub fn seats(&self) -> Vec<Seat> {
        let mut seats = Vec::new();
        for (socket, in_socket) in (0..).zip(split(0..self.cores(), self.sockets)) {
            let domains = (socket * self.domains_per_socket..).zip(split(in_socket.clone(), self.domains_per_socket));
            for (domain, in_domain) in domains {
                for (chiplet, cores) in
                    (domain * self.chiplets_per_domain..).zip(split(in_domain, self.chiplets_per_domain))
                {
                    let is_slow = |core: u32| core >= in_socket.end - self.slow_cores;
                    seats.extend(cores.map(|core| Seat { core, socket, domain, chiplet, is_slow: is_slow(core) }));
                }
            }
        }
        seats
    }

    fn topology(&self) -> Topology {
        let seats = self.seats();
        let cpus_of = |seats: &[Seat]| -> CpuSet {
            let threads =
                |seat: &Seat| Vec::from_iter((0..self.threads_per_core).map(|it| it * self.cores() + seat.core));
            seats.iter().flat_map(threads).collect()
        };
        let by = |part: fn(&Seat) -> u32| Vec::from_iter(seats.chunk_by(|a, b| part(a) == part(b)).map(cpus_of));
        let kind = |is_slow: bool| cpus_of(&Vec::from_iter(seats.iter().copied().filter(|it| it.is_slow == is_slow)));
        let (online, cores) = (cpus_of(&seats), by(|seat| seat.core));
        let l3 = if self.link_gbs.is_some() { by(|seat| seat.chiplet) } else { by(|seat| seat.socket) };
        let memory_bytes = Some((u64::from(self.gib_per_socket) << 30) / u64::from(self.domains_per_socket));
        Topology {
            allowed: self.allowed_cpus.as_ref().map_or(online.clone(), |allowed| allowed.and(&online)),
            packages: (0..).zip(by(|seat| seat.socket)).map(|(id, cpus)| Package { id, cpus }).collect(),
            numa_nodes: (0..)
                .zip(by(|seat| seat.domain))
                .map(|(id, cpus)| NumaNode { id, cpus, memory_bytes, kind: None })
                .collect(),
            caches: vec![
                CacheKind { level: 1, bytes: Some(32 << 10), instances: cores.clone() },
                CacheKind { level: 2, bytes: Some(u64::from(self.l2_kib) << 10), instances: cores.clone() },
                CacheKind { level: 3, bytes: Some(u64::from(self.l3_mib) << 20), instances: l3 },
            ],
            core_kinds: [kind(false), kind(true)].into_iter().filter(|cpus| !cpus.is_empty()).collect(),
            online,
            cores,
            ..Topology::default()
        }
    }

    /// The record of a run on it, before anything is measured.
    pub fn blank_record(&self) -> Record {
        let machine = Machine {
            host: self.name.clone(),
            kernel: None,
            cpu: CpuIdentity { name: "modelled CPU".into(), vendor: "model".into(), ..CpuIdentity::default() },
            topology: self.topology(),
            dimms: None,
            settings: Settings {
                smt: self.threads_per_core > 1,
                numa_nodes_per_socket: self.domains_per_socket as usize,
                ..Settings::default()
            },
        };
        let counters = if self.counters {
            Counters { source: Some(Source::Controller), ..Counters::default() }
        } else {
            Counters { obstacle: Some(Hindrance::NotModelled.into()), ..Counters::default() }
        };
        Record { model: Some(self.name.clone()), counters, ..Record::new(machine) }
    }

    pub fn room(&self) -> Room {
        Room {
            bytes: (u64::from(self.gib_per_socket) << 30).saturating_mul(self.sockets.into()),
            limit: MemoryLimit::Available,
        }
    }
}
