//! Where an application's threads run and where its pages are, from `/proc`.

use crate::machine::Root;
use crate::machine::load::ticks_to_seconds;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Programs that have a daemon or another host start the work, which is then no descendant of ours.
const DELEGATING: [&str; 8] = ["srun", "sbatch", "aprun", "jsrun", "flux", "ssh", "pbs_tmrsh", "docker"];

/// The fields that we use of a process's or thread's `stat`.
#[derive(Clone, Copy)]
struct Stat {
    ended: bool,
    delegates: Option<&'static str>,
    parent: u32,
    ticks: u64,
    /// Of the children that it has waited for.
    children_ticks: u64,
    resident_pages: u64,
    cpu: u32,
}

impl Stat {
    fn read(path: String) -> Option<Self> {
        let text = Root::live().text(path)?;
        // The name before it may hold spaces and brackets. What follows starts at field 3 of proc_pid_stat(5).
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            ended: ["Z", "X"].contains(fields.first()?) && field(20)? <= 1,
            delegates: DELEGATING.into_iter().find(|&known| known == name),
            parent: field(4)? as u32,
            ticks: field(14)? + field(15)?,
            children_ticks: field(16)? + field(17)?,
            resident_pages: field(24)?,
            cpu: field(39)? as u32,
        })
    }
}

pub fn is_running(pid: u32) -> bool {
    Stat::read(format!("proc/{pid}/stat")).is_some_and(|stat| !stat.ended)
}

pub struct Process {
    pub pid: u32,
    pub threads: Vec<u32>,
}

/// `roots` and all their descendants.
pub fn descendants(roots: &[u32]) -> Vec<Process> {
    let root = Root::live();
    // Without CONFIG_PROC_CHILDREN, every process must be asked for its parent.
    let parents: Option<Vec<(u32, u32)>> = root.text("proc/thread-self/children").is_none().then(|| {
        let with_parent = |pid: u32| Some((pid, Stat::read(format!("proc/{pid}/stat"))?.parent));
        root.numbered("proc", "").into_iter().filter_map(with_parent).collect()
    });
    let (mut found, mut seen, mut queue) = (Vec::new(), HashSet::new(), roots.to_vec());
    while let Some(pid) = queue.pop() {
        if !seen.insert(pid) {
            continue;
        }
        let threads = root.numbered(format!("proc/{pid}/task"), "");
        match &parents {
            Some(parents) => {
                queue.extend(parents.iter().filter(|&&(_, parent)| parent == pid).map(|&(child, _)| child))
            }
            None => {
                for list in threads.iter().filter_map(|thread| root.text(format!("proc/{pid}/task/{thread}/children")))
                {
                    queue.extend(list.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
                }
            }
        }
        found.push(Process { pid, threads });
    }
    found
}

/// What the application did since the last look.
#[derive(Default)]
pub struct ThreadActivity {
    /// By the CPU that each thread last ran on.
    pub seconds_by_cpu: BTreeMap<u32, f64>,
    /// Of threads and processes that have ended since.
    pub unplaced_seconds: f64,
    pub resident_bytes: u64,
    pub delegated_to: Option<&'static str>,
}

#[derive(Default)]
pub struct Tracker {
    thread_ticks: HashMap<u32, u64>,
    /// By root, its own and its descendants' ticks.
    total_ticks: HashMap<u32, u64>,
    pids: Vec<u32>,
}

impl Tracker {
    /// Roots that are `wrappers` are memsats, whose own time is not the application's.
    pub fn look(&mut self, roots: &[u32], wrappers: bool) -> ThreadActivity {
        let (mut activity, mut thread_ticks, mut new_ticks) = (ThreadActivity::default(), HashMap::new(), 0);
        self.pids.clear();
        for &root in roots {
            let mut total = 0;
            for Process { pid, threads } in descendants(&[root]) {
                let Some(process) = Stat::read(format!("proc/{pid}/stat")) else { continue };
                total += process.children_ticks;
                if wrappers && pid == root {
                    continue;
                }
                total += process.ticks;
                activity.resident_bytes += process.resident_pages * rustix::param::page_size() as u64;
                activity.delegated_to = activity.delegated_to.or(process.delegates);
                self.pids.push(pid);
                for (id, thread) in
                    threads.into_iter().filter_map(|id| Some((id, Stat::read(format!("proc/{pid}/task/{id}/stat"))?)))
                {
                    let ticks = thread.ticks.saturating_sub(self.thread_ticks.get(&id).copied().unwrap_or(0));
                    if ticks > 0 {
                        *activity.seconds_by_cpu.entry(thread.cpu).or_default() += ticks_to_seconds(ticks);
                    }
                    thread_ticks.insert(id, thread.ticks);
                }
            }
            new_ticks += total.saturating_sub(self.total_ticks.insert(root, total).unwrap_or(0));
        }
        activity.unplaced_seconds =
            (ticks_to_seconds(new_ticks) - activity.seconds_by_cpu.values().sum::<f64>()).max(0.0);
        self.thread_ticks = thread_ticks;
        activity
    }

    /// Resident bytes by NUMA node. The kernel walks the page tables for this, so ask seldom.
    pub fn pages_by_node(&self) -> BTreeMap<u32, u64> {
        let mut bytes = BTreeMap::new();
        for maps in self.pids.iter().filter_map(|pid| Root::live().text(format!("proc/{pid}/numa_maps"))) {
            // Every rank maps the same libraries, wherever they happen to be cached.
            for line in maps.lines().filter(|line| !line.contains(".so")) {
                let fields = line
                    .split(' ')
                    .filter_map(|field| field.split_once('='))
                    .filter_map(|(key, value)| Some((key, value.parse::<u64>().ok()?)));
                let page_kib = fields.clone().find(|&(key, _)| key == "kernelpagesize_kB").map_or(4, |(_, kib)| kib);
                for (node, pages) in
                    fields.filter_map(|(key, pages)| Some((key.strip_prefix('N')?.parse::<u32>().ok()?, pages)))
                {
                    *bytes.entry(node).or_default() += pages * page_kib * 1024;
                }
            }
        }
        bytes
    }
}
