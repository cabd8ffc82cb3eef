//! The GPUs on the PCI bus, whether or not they have a driver, and the CPUs near them.

use super::Root;
use crate::record::{CpuSet, Domain, Topology};

const DEVICES: &str = "sys/bus/pci/devices";
/// Vendors and the start of a PCI class: the display controllers of NVIDIA, AMD and Intel, and AMD's processing
/// accelerators, such as the MI300X. That leaves out the display of a server's management controller.
const GPU_KINDS: [(&str, &str); 4] = [("0x10de", "0x03"), ("0x1002", "0x03"), ("0x8086", "0x03"), ("0x1002", "0x12")];

#[derive(Clone, Copy)]
pub struct PciAddress {
    /// AMD's driver may not tell it.
    pub domain: Option<u32>,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

/// The addresses of the GPUs, as sysfs spells them.
fn listed(root: &Root) -> impl Iterator<Item = String> {
    root.names(DEVICES).into_iter().filter(|name| {
        let text = |file: &str| root.text(format!("{DEVICES}/{name}/{file}")).unwrap_or_default();
        let vendor = text("vendor");
        let class = text("class");
        GPU_KINDS.iter().any(|kind| vendor == kind.0 && class.starts_with(kind.1))
    })
}

pub fn any(root: &Root) -> bool {
    listed(root).next().is_some()
}

/// `None` if the firmware does not tell, or if the address fits GPUs on several nodes.
pub fn numa_node(root: &Root, address: PciAddress) -> Option<u32> {
    let domain = address.domain.map_or(String::new(), |domain| format!("{domain:04x}"));
    let ending = format!("{domain}:{:02x}:{:02x}.{:x}", address.bus, address.device, address.function);
    let fitting = listed(root).filter(|name| name.ends_with(&ending));
    let mut nodes = fitting.map(|name| root.value::<u32>(format!("{DEVICES}/{name}/numa_node")));
    let first = nodes.next()?;
    first.filter(|_| nodes.all(|other| other == first))
}

/// The allowed CPUs of a NUMA node, or else those of its socket.
pub fn cpus_near(topology: &Topology, node: u32) -> Option<CpuSet> {
    let own = &topology.numa_nodes.iter().find(|it| it.id == node)?.cpus;
    let of_socket = topology.cpus_of(Domain::Socket(topology.socket_of(own.first()?)?))?;
    [own, &of_socket].into_iter().map(|cpus| cpus.and(&topology.allowed)).find(|cpus| !cpus.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Node, Tree};

    fn put(tree: &Tree, address: &str, vendor: &str, class: &str, node: i32) {
        tree.put(&format!("{DEVICES}/{address}/vendor"), vendor);
        tree.put(&format!("{DEVICES}/{address}/class"), class);
        tree.put(&format!("{DEVICES}/{address}/numa_node"), node);
    }

    #[test]
    fn only_what_can_compute_is_a_gpu() {
        let devices = [
            ("0x10de", "0x030200", true),
            ("0x1002", "0x038000", true),
            ("0x1002", "0x120000", true),
            ("0x1a03", "0x030000", false),
            ("0x102b", "0x030000", false),
            ("0x10de", "0x060400", false),
        ];
        for (vendor, class, is_gpu) in devices {
            let tree = Tree::new();
            put(&tree, "0000:01:00.0", vendor, class, 0);
            assert_eq!(any(&tree.root()), is_gpu, "{vendor} {class}");
        }
    }

    #[test]
    fn a_gpus_node_is_known_only_if_its_address_allows_one_answer() {
        let tree = Tree::new();
        for (address, node) in [("0000:02:00.0", 0), ("0001:02:00.0", 1), ("0000:c1:00.0", 3), ("0000:d1:00.0", -1)] {
            put(&tree, address, "0x1002", "0x038000", node);
        }
        put(&tree, "0001:c1:00.0", "0x15b3", "0x020700", 2);
        let node = |domain, bus| numa_node(&tree.root(), PciAddress { domain, bus, device: 0, function: 0 });
        assert_eq!([node(Some(0), 2), node(Some(1), 2), node(None, 0xc1)], [Some(0), Some(1), Some(3)]);
        assert_eq!([node(None, 2), node(None, 0xd1), node(Some(0), 9)], [None; 3]);
    }

    #[test]
    fn the_nearest_cpus_are_always_allowed_ones() {
        let mut topology = Node { sockets: 2, domains_per_socket: 2, ..Node::default() }.machine().topology;
        let cases = [("0-31", Some("24-31")), ("0-25", Some("24-25")), ("0-19", Some("16-19")), ("0-15", None)];
        for (allowed, near) in cases {
            topology.allowed = allowed.parse().unwrap();
            assert_eq!(cpus_near(&topology, 3), near.map(|list| list.parse().unwrap()), "{allowed}");
        }
    }
}
