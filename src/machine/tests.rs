use super::*;
use crate::testing::{Node, Tree};

const CPU: &str = "sys/devices/system/cpu";

#[test]
fn a_node_with_more_than_1024_cpus_is_read_whole() {
    let node = Node { sockets: 2, domains_per_socket: 4, groups_per_domain: 3, cores_per_group: 11, threads: 4 };
    let machine = node.machine();
    let topology = &machine.topology;
    assert_eq!((topology.packages.len(), topology.numa_nodes.len(), topology.caches_at(3).count()), (2, 8, 24));
    assert_eq!((topology.cores.len(), topology.allowed.len(), topology.core_groups().len()), (264, 1056, 24));
    assert_eq!((machine.settings.smt, machine.settings.numa_nodes_per_socket), (true, 4));
    assert_eq!(topology.cache_reach(&topology.numa_nodes[0].cpus), (3 * 32 + 33) << 20);
}

#[test]
fn offline_cpus_memory_only_nodes_and_slow_cores_are_told_apart() {
    let tree = Node::default().tree();
    tree.put(&format!("{CPU}/cpu3/online"), 0).put("sys/devices/system/node/node5/cpulist", "");
    for (cpu, khz) in
        [3_000_000, 5_000_000, 5_200_000, 1, 3_000_000, 3_000_000, 3_000_000, 3_000_000].iter().enumerate()
    {
        tree.put(&format!("{CPU}/cpu{cpu}/cpufreq/cpuinfo_max_freq"), khz);
    }
    let topology = read(&tree.root()).unwrap().topology;
    assert_eq!((topology.offline.to_string(), topology.cores.len()), ("3".into(), 7));
    assert_eq!((topology.numa_nodes.len(), topology.domains().len()), (2, 1));
    assert_eq!(topology.core_kinds.iter().map(ToString::to_string).collect::<Vec<_>>(), ["1-2", "0,4-7"]);
}

#[test]
fn cgroup_v2_limits_come_from_the_tightest_ancestor() {
    let tree = Node::default().tree();
    tree.put("proc/mounts", "none /sys/fs/cgroup cgroup2 rw 0 0").put("proc/self/cgroup", "0::/job/step");
    tree.put("proc/self/status", "Cpus_allowed_list:\t0-4").put("sys/fs/cgroup/job/step/cpuset.cpus.effective", "2-7");
    tree.put("sys/fs/cgroup/job/step/cpu.max", "max 100000").put("sys/fs/cgroup/job/cpu.max", "150000 100000");
    tree.put("sys/fs/cgroup/job/step/memory.max", "max").put("sys/fs/cgroup/job/memory.max", 1000);
    tree.put("sys/fs/cgroup/job/memory.current", 700).put("sys/fs/cgroup/job/memory.stat", "inactive_file 200");
    let machine = read(&tree.root()).unwrap();
    assert_eq!((machine.topology.allowed.to_string(), machine.settings.cpu_quota), ("2-4".into(), Some(1.5)));
    assert_eq!(memory::room(&tree.root()).bytes, 500);
}

#[test]
fn cgroup_v1_limits_are_found_where_a_container_mounts_only_its_own_group() {
    let tree = Node::default().tree();
    tree.put(
        "proc/mounts",
        "c /cg/cpu cgroup rw,cpu,cpuacct 0 0\nc /cg/set cgroup rw,cpuset 0 0\nc /cg/m cgroup rw,memory 0 0",
    );
    tree.put("proc/self/cgroup", "3:cpu,cpuacct:/docker/x\n2:cpuset:/docker/x\n1:memory:/docker/x");
    tree.put("cg/cpu/cpu.cfs_quota_us", 50000).put("cg/cpu/cpu.cfs_period_us", 100000);
    tree.put("cg/set/cpuset.cpus", "1,3").put("cg/m/memory.limit_in_bytes", 4096);
    let machine = read(&tree.root()).unwrap();
    assert_eq!((machine.topology.allowed.to_string(), machine.settings.cpu_quota), ("1,3".into(), Some(0.5)));
    assert_eq!(memory::room(&tree.root()).bytes, 4096);
}

#[test]
fn a_guest_without_a_flag_is_known_by_its_firmware() {
    let names = [
        ("Google", "Google Compute Engine", true),
        ("VMware, Inc.", "VMware20,1", true),
        ("Microsoft Corporation", "Virtual Machine", true),
        ("Amazon EC2", "c7g.large", true),
        ("Amazon EC2", "c7g.metal", false),
        ("GIGABYTE", "R282-P91", false),
    ];
    for (maker, product, is_guest) in names {
        let tree = Node::default().tree();
        tree.put("sys/class/dmi/id/sys_vendor", maker).put("sys/class/dmi/id/product_name", product);
        assert_eq!(read(&tree.root()).unwrap().settings.virtual_machine, is_guest, "{product}");
    }
}

#[test]
fn ports_are_read_in_their_own_units() {
    let tree = Tree::new();
    let infiniband = [
        ("state", "4: ACTIVE"),
        ("rate", "100 Gb/sec (4X EDR)"),
        ("counters/port_rcv_data", "10"),
        ("counters/port_xmit_data", "20"),
    ];
    for (file, content) in infiniband {
        tree.put(&format!("sys/class/infiniband/mlx5_0/ports/1/{file}"), content);
    }
    for (file, content) in [("state", "4: ACTIVE"), ("hw_counters/rx_bytes", "7"), ("hw_counters/tx_bytes", "8")] {
        tree.put(&format!("sys/class/infiniband/efa_0/ports/1/{file}"), content);
    }
    for (name, kind, speed) in [("eth0", 1, 25000), ("eth1", 1, -1), ("ib0", 32, 100000)] {
        for (file, content) in
            [("type", kind), ("carrier", 1), ("speed", speed), ("statistics/rx_bytes", 5), ("statistics/tx_bytes", 6)]
        {
            tree.put(&format!("sys/class/net/{name}/{file}"), content);
        }
    }
    let found = ports::discover(&tree.root());
    let seen: Vec<_> =
        found.iter().map(|port| (port.name.as_str(), port.link_gbs, port.read(&tree.root()).unwrap())).collect();
    assert_eq!(seen[0], ("efa_0/1", None, [7, 8]));
    assert_eq!(seen[1..], [("mlx5_0/1", Some(12.5), [40, 80]), ("eth0", Some(3.125), [5, 6]), ("eth1", None, [5, 6])]);
}

#[test]
fn memory_without_cores_is_named_for_what_it_is() {
    use crate::record::MemoryKind::*;
    let tree = Node::default().tree();
    for (node, rated) in [(0, 200_000), (1, 800_000), (2, 30_000), (3, 9000), (4, 900_000), (5, 30_000)] {
        tree.put(&format!("sys/devices/system/node/node{node}/access0/initiators/read_bandwidth"), rated);
    }
    tree.put("sys/bus/cxl/devices/dax_region0/dax0.0/target_node", 2).put("sys/bus/nd/devices/region1/target_node", 3);
    tree.put("proc/driver/nvidia/gpus/0009:01:00.0/numa_status", "Node: 4\nStatus: online");
    let kinds = read(&tree.root()).unwrap().topology.numa_nodes.into_iter().map(|node| node.kind);
    assert_eq!(Vec::from_iter(kinds), [None, Some(Hbm), Some(Cxl), Some(Persistent), Some(Gpu), None]);
}
