//! What is there: topology, identity, settings and limits, all read under a [`Root`].

pub mod cgroup;
mod coreless;
pub mod cpu_expression;
pub mod dimms;
pub mod gpus;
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

pub use root::{Root, kib_field};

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

/// Arm guests have no flag for it, so only the firmware's names tell.
fn is_guest(root: &Root, cpuinfo: &str) -> bool {
    if cpuinfo.contains(" hypervisor") {
        return true;
    }
    let [maker, product] =
        ["sys_vendor", "product_name"].map(|name| root.text(format!("sys/class/dmi/id/{name}")).unwrap_or_default());
    // EC2 names the instance's type, which for a whole machine has "metal" in it.
    let is_ec2_guest = maker == "Amazon EC2" && !product.contains("metal");
    is_ec2_guest || dimms::is_hypervisor(&maker) || dimms::is_hypervisor(&product)
}

fn settings(root: &Root, topology: &Topology, cpuinfo: &str) -> Settings {
    let first = topology.allowed.first().unwrap_or(0);
    let chosen = |choices: String| Some(choices.split_once('[')?.1.split_once(']')?.0.to_string());
    Settings {
        governor: root.text(format!("sys/devices/system/cpu/cpu{first}/cpufreq/scaling_governor")),
        huge_pages: root.text("sys/kernel/mm/transparent_hugepage/enabled").and_then(chosen),
        numa_balancing: root.value::<u32>("proc/sys/kernel/numa_balancing").map(|mode| mode != 0),
        smt: topology.cores.iter().any(|core| core.len() > 1),
        numa_nodes_per_socket: topology.domains().len().div_ceil(topology.packages.len().max(1)),
        cpu_quota: cgroup::cpu_quota(root),
        allowed_memory_nodes: cgroup::cpuset(root, "mems"),
        virtual_machine: is_guest(root, cpuinfo),
        container: [".dockerenv", "run/.containerenv", "singularity"].iter().any(|mark| root.text(mark).is_some()),
        perf_event_paranoid: root.value("proc/sys/kernel/perf_event_paranoid"),
    }
}
