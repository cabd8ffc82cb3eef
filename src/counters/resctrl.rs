//! resctrl's memory bandwidth monitoring, which any user can read once root has mounted it.

use super::event::{Direction, Meaning, Route};
use super::meter::{Count, Counter};
use crate::machine::Root;
use crate::record::Topology;

const MOUNT: &str = "sys/fs/resctrl";

/// The total of one L3 domain, over the root group and every other control group.
pub struct Monitor {
    root: Root,
    domain: String,
    groups: Vec<String>,
}

fn control_groups(root: &Root) -> Vec<String> {
    let is_group = |name: &String| name != "mon_groups" && !root.names(format!("{MOUNT}/{name}/mon_data")).is_empty();
    root.names(MOUNT).into_iter().filter(is_group).chain([".".into()]).collect()
}

impl Counter for Monitor {
    fn count(&mut self) -> Option<Count> {
        let groups = control_groups(&self.root);
        // A group that comes or goes makes the sum jump.
        if std::mem::replace(&mut self.groups, groups.clone()) != groups {
            return None;
        }
        let bytes = |group: &String| {
            self.root.value::<u64>(format!("{MOUNT}/{group}/mon_data/{}/mbm_total_bytes", self.domain))
        };
        let value = groups.iter().map(bytes).try_fold(0, |sum: u64, bytes| sum.checked_add(bytes?))?;
        Some(Count { value, times: None })
    }
}

/// One monitor for each L3 domain; none unless every domain can be read and placed on a socket.
pub fn monitors(root: &Root, topology: &Topology) -> Vec<(Meaning, Monitor)> {
    let socket_of = |id: u32| {
        let cache_id = |cpu: u32| root.value::<u32>(format!("sys/devices/system/cpu/cpu{cpu}/cache/index3/id"));
        let owner = topology.caches_at(3).filter_map(|(cpus, _)| cpus.first()).find(|&cpu| cache_id(cpu) == Some(id));
        owner.and_then(|cpu| topology.socket_of(cpu))
    };
    let monitor = |domain: String| {
        let socket = Some(socket_of(domain.strip_prefix("mon_L3_")?.parse().ok()?)?);
        let meaning = Meaning {
            path: Route::Dram,
            direction: Direction::Both,
            bytes_per_count: 1.0,
            socket,
            channel: domain.clone(),
        };
        let mut monitor = Monitor { root: root.clone(), domain, groups: control_groups(root) };
        // AMD's first read of a counter that was not being tracked says `Unavailable`.
        monitor.count().or_else(|| monitor.count()).map(|_| (meaning, monitor))
    };
    let domains = root.names(format!("{MOUNT}/mon_data")).into_iter().filter(|name| name.starts_with("mon_L3_"));
    domains.map(monitor).collect::<Option<_>>().unwrap_or_default()
}
