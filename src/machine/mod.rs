//! What is there: topology, identity, settings and limits, all read under a [`Root`].

pub mod cgroup;
mod coreless;
pub mod cpu_expression;
pub mod dimms;
#[cfg(feature = "hwloc")]
pub mod hwloc;
mod identity;
pub mod launcher;
pub mod load;
pub mod memory;
pub mod ports;
pub mod processes;
mod root;
#[cfg(test)]
mod tests;
mod topology;

pub use root::Root;

use crate::record::{Machine, Settings, Topology};
use anyhow::Result;
use std::path::PathBuf;

/// Where this user's memsat keeps files between runs.
pub fn cache_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("memsat"))
}

pub fn read(root: &Root) -> Result<Machine> {
    let mut topology = topology::read(root)?;
    let uname = root.is_live().then(rustix::system::uname);
    let live =
        |part: fn(&rustix::system::Uname) -> &std::ffi::CStr| Some(part(uname.as_ref()?).to_string_lossy().into());
    let cpuinfo = root.text("proc/cpuinfo").unwrap_or_default();
    let cpu = identity::read(root, &cpuinfo);
    coreless::name_kinds(root, &cpu, &mut topology.numa_nodes);
    Ok(Machine {
        host: live(|name| name.nodename()).unwrap_or_else(|| "snapshot".into()),
        kernel: root.text("proc/sys/kernel/osrelease").or_else(|| live(|name| name.release())),
        cpu,
        dimms: dimms::read(root),
        settings: settings(root, &topology, &cpuinfo),
        topology,
    })
}

fn settings(root: &Root, topology: &Topology, cpuinfo: &str) -> Settings {
    let first = topology.allowed.first().unwrap_or(0);
    let chosen = |choices: String| Some(choices.split_once('[')?.1.split_once(']')?.0.to_string());
    let product = root.text("sys/class/dmi/id/product_name").unwrap_or_default();
    // Arm guests have no flag. EC2 names the instance's type, which for a whole machine has "metal" in it.
    let is_ec2_guest =
        root.text("sys/class/dmi/id/sys_vendor").as_deref() == Some("Amazon EC2") && !product.contains("metal");
    Settings {
        governor: root.text(format!("sys/devices/system/cpu/cpu{first}/cpufreq/scaling_governor")),
        huge_pages: root.text("sys/kernel/mm/transparent_hugepage/enabled").and_then(chosen),
        numa_balancing: root.value::<u32>("proc/sys/kernel/numa_balancing").map(|mode| mode != 0),
        smt: topology.cores.iter().any(|core| core.len() > 1),
        numa_nodes_per_socket: topology.domains().len().div_ceil(topology.packages.len().max(1)),
        cpu_quota: cgroup::cpu_quota(root),
        allowed_memory_nodes: cgroup::cpuset(root, "mems"),
        virtual_machine: cpuinfo.contains(" hypervisor")
            || is_ec2_guest
            || ["KVM", "QEMU", "Virtual"].iter().any(|it| product.contains(it)),
        container: [".dockerenv", "run/.containerenv", "singularity"].iter().any(|mark| root.text(mark).is_some()),
        perf_event_paranoid: root.value("proc/sys/kernel/perf_event_paranoid"),
    }
}
