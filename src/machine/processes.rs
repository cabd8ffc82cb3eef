//! Processes, their threads and their pages, from `/proc`.

use super::Root;
use crate::record::CpuSet;
use std::collections::{BTreeMap, HashSet};

/// The fields that we use of a process's or thread's `stat`.
#[derive(Clone)]
pub struct Stat {
    pub name: String,
    /// `R` wants a CPU, `T` is stopped, `Z` and `X` have ended.
    pub state: char,
    pub parent: u32,
    pub group: u32,
    pub ticks: u64,
    /// Those that needed no disk.
    pub faults: u64,
    /// Of the children that it has waited for.
    pub children_ticks: u64,
    threads: u64,
    pub resident_bytes: u64,
    /// Where it last ran.
    pub cpu: u32,
}

impl Stat {
    pub fn of_process(root: &Root, pid: u32) -> Option<Self> {
        Self::parse(&root.text(format!("proc/{pid}/stat"))?)
    }

    pub fn of_thread(root: &Root, pid: u32, thread: u32) -> Option<Self> {
        Self::parse(&root.text(format!("proc/{pid}/task/{thread}/stat"))?)
    }

    fn parse(text: &str) -> Option<Self> {
        // The name may hold spaces and brackets. What follows it starts at field 3 of proc_pid_stat(5).
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            name: name.into(),
            state: fields.first()?.chars().next()?,
            parent: field(4)? as u32,
            group: field(5).unwrap_or(0) as u32,
            faults: field(10).unwrap_or(0),
            ticks: field(14)? + field(15)?,
            children_ticks: field(16)? + field(17)?,
            threads: field(20)?,
            resident_bytes: field(24)? * rustix::param::page_size() as u64,
            cpu: field(39)? as u32,
        })
    }
}

/// A process whose first thread has ended may still have others.
pub fn is_running(root: &Root, pid: u32) -> bool {
    Stat::of_process(root, pid).is_some_and(|stat| !['Z', 'X'].contains(&stat.state) || stat.threads > 1)
}

pub fn ignores_signal(root: &Root, pid: u32, signal: i32) -> bool {
    let mask = root.field::<String>(format!("proc/{pid}/status"), "SigIgn:");
    mask.and_then(|mask| u128::from_str_radix(&mask, 16).ok()).is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// Whether a sleeping thread waits for another, as at a lock or a barrier.
pub fn waits_for_thread(root: &Root, pid: u32, thread: u32) -> bool {
    let call = root.text(format!("proc/{pid}/task/{thread}/syscall"));
    call.and_then(|call| call.split(' ').next()?.parse().ok()) == Some(libc::SYS_futex)
}

pub fn allowed_cpus(root: &Root, pid: u32, thread: u32) -> Option<CpuSet> {
    root.field(format!("proc/{pid}/task/{thread}/status"), "Cpus_allowed_list:")
}

pub struct Process {
    pub pid: u32,
    pub threads: Vec<u32>,
}

/// Finds the descendants of any process.
pub struct Lineage<'a> {
    root: &'a Root,
    /// Each process's children, where the kernel lacks CONFIG_PROC_CHILDREN and all must be asked for their parent.
    children: Option<BTreeMap<u32, Vec<u32>>>,
}

impl<'a> Lineage<'a> {
    pub fn new(root: &'a Root) -> Self {
        if root.text("proc/thread-self/children").is_some() {
            return Self { root, children: None };
        }
        let mut children: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        for pid in root.numbered("proc", "") {
            if let Some(stat) = Stat::of_process(root, pid) {
                children.entry(stat.parent).or_default().push(pid);
            }
        }
        Self { root, children: Some(children) }
    }

    fn children_of(&self, process: &Process) -> Vec<u32> {
        if let Some(children) = &self.children {
            return children.get(&process.pid).cloned().unwrap_or_default();
        }
        let list = |thread: &u32| self.root.text(format!("proc/{}/task/{thread}/children", process.pid));
        let lists = process.threads.iter().filter_map(list).collect::<Vec<_>>().join(" ");
        lists.split_whitespace().filter_map(|child| child.parse().ok()).collect()
    }

    /// `ancestor` first, and then all its descendants.
    pub fn tree(&self, ancestor: u32) -> Vec<Process> {
        let (mut found, mut seen, mut queue) = (Vec::new(), HashSet::new(), vec![ancestor]);
        while let Some(pid) = queue.pop() {
            if seen.insert(pid) {
                let process = Process { pid, threads: self.root.numbered(format!("proc/{pid}/task"), "") };
                queue.extend(self.children_of(&process));
                found.push(process);
            }
        }
        found
    }
}

fn is_library(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.').ends_with(".so")
}

/// Resident bytes by NUMA node. The kernel walks the page tables for this, so ask seldom.
pub fn pages_by_node(root: &Root, pid: u32) -> Option<BTreeMap<u32, u64>> {
    let mut bytes = BTreeMap::new();
    for line in root.text(format!("proc/{pid}/numa_maps"))?.lines() {
        let fields = line.split(' ').filter_map(|field| field.split_once('='));
        let value = |wanted: &str| fields.clone().find(|&(key, _)| key == wanted).map(|(_, value)| value);
        // Every rank maps the same libraries, wherever they happen to be cached.
        if value("file").is_some_and(is_library) {
            continue;
        }
        let page_kib: u64 = value("kernelpagesize_kB").and_then(|kib| kib.parse().ok()).unwrap_or(4);
        for (key, pages) in fields.clone() {
            if let (Some(Ok(node)), Ok(pages)) = (key.strip_prefix('N').map(str::parse), pages.parse::<u64>()) {
                *bytes.entry(node).or_default() += pages * page_kib * 1024;
            }
        }
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use crate::testing::Tree;

    #[test]
    fn only_libraries_are_left_out_of_the_pages() {
        let files = ["/lib/libc.so.6", "/a/b.so", "/run.solver/grid", "/a/case.solution", "/a/x.so.dat", "/a.so/b"];
        let line = |(node, file)| format!("7f00 default file={file} mapped=2 N{node}=2 kernelpagesize_kB=4\n");
        let tree = Tree::new();
        tree.put("proc/7/numa_maps", String::from_iter(files.into_iter().enumerate().map(line)));
        assert_eq!(super::pages_by_node(&tree.root(), 7), Some([(2, 8192), (3, 8192), (4, 8192), (5, 8192)].into()));
    }
}
