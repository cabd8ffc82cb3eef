//! Generated `/sys` and `/proc` folders.

use crate::machine::{self, Root};
use crate::record::{CpuSet, Machine};

/// A folder that stands for `/`.
pub struct Tree(tempfile::TempDir);

impl Tree {
    pub fn new() -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(tree.0.path().join("sys")).unwrap();
        tree
    }

    pub fn put(&self, path: &str, content: impl std::fmt::Display) -> &Self {
        let file = self.0.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, format!("{content}\n")).unwrap();
        self
    }

    pub fn root(&self) -> Root {
        Root::new(Some(self.0.path())).unwrap()
    }
}

/// A regular node with 1 MiB of L2 for each core and 32 MiB of L3 for each group. Siblings are numbered last.
#[derive(Clone, Copy)]
pub struct Node {
    pub sockets: u32,
    pub domains_per_socket: u32,
    pub groups_per_domain: u32,
    pub cores_per_group: u32,
    pub threads: u32,
}

impl Default for Node {
    fn default() -> Self {
        Self { sockets: 1, domains_per_socket: 1, groups_per_domain: 1, cores_per_group: 8, threads: 1 }
    }
}

impl Node {
    pub fn tree(&self) -> Tree {
        let per_domain = self.groups_per_domain * self.cores_per_group;
        let per_socket = self.domains_per_socket * per_domain;
        let cores = self.sockets * per_socket;
        let sharing = |core: u32, span: u32| {
            let first = core / span * span;
            (0..self.threads)
                .flat_map(|thread| (first..first + span).map(move |core| thread * cores + core))
                .collect::<CpuSet>()
        };
        let tree = Tree::new();
        tree.put("proc/cpuinfo", "vendor_id : Generated\nmodel name : Generated CPU");
        for cpu in 0..cores * self.threads {
            let (core, dir) = (cpu % cores, format!("sys/devices/system/cpu/cpu{cpu}"));
            tree.put(&format!("{dir}/topology/physical_package_id"), core / per_socket);
            tree.put(&format!("{dir}/topology/thread_siblings_list"), sharing(core, 1));
            for (level, size, span) in [(2, "1024K", 1), (3, "32768K", self.cores_per_group)] {
                tree.put(&format!("{dir}/cache/index{level}/level"), level)
                    .put(&format!("{dir}/cache/index{level}/size"), size);
                tree.put(&format!("{dir}/cache/index{level}/shared_cpu_list"), sharing(core, span));
            }
            tree.put(&format!("{dir}/cache/index3/id"), core / self.cores_per_group);
        }
        for node in 0..cores / per_domain {
            tree.put(&format!("sys/devices/system/node/node{node}/cpulist"), sharing(node * per_domain, per_domain));
        }
        tree
    }

    pub fn machine(&self) -> Machine {
        machine::read(&self.tree().root()).unwrap()
    }
}
