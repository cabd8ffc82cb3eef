//! The MPI or Slurm launcher that started this process, from its environment.

/// More hosts than any machine has; a longer list is ignored.
const HOST_LIMIT: usize = 200_000;

/// Name, then the variables for the rank, the job's size and the ranks on this node.
const LAUNCHERS: [[&str; 4]; 7] = [
    ["Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"],
    ["MVAPICH", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"],
    ["MVAPICH", "MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_SIZE", "MVP_COMM_WORLD_LOCAL_SIZE"],
    ["PALS", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE"],
    ["Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", ""],
    ["Hydra", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"],
    ["Hydra", "PMI_ID", "PMI_SIZE", "MPI_LOCALNRANKS"],
];
const JOB_VARIABLES: [&str; 8] = [
    "PMI_PORT",
    "OMPI_MCA_orte_hnp_uri",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "PMIX_NAMESPACE",
    "PALS_APID",
    "FLUX_JOB_ID",
    "PBS_JOBID",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Launcher {
    pub name: &'static str,
    pub rank: u32,
    pub size: Option<u32>,
    pub local_size: Option<u32>,
    /// The same for all ranks of one job.
    pub job_key: String,
    pub hosts: Vec<String>,
}

/// What the environment does not tell of this process.
#[derive(Clone, Copy, Default)]
struct Process {
    pid: u32,
    has_terminal: bool,
}

/// Hydra names no job, but all of a job's ranks on a node hold a socket to the same proxy.
fn proxy_pid() -> Option<i32> {
    let descriptor: i32 = std::env::var("PMI_FD").ok()?.parse().ok()?;
    let (mut peer, mut length) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: both pointers are valid for the call, which fails if the number is no socket's.
    let status = unsafe {
        libc::getsockopt(descriptor, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length)
    };
    (status == 0).then_some(peer.pid)
}

impl Launcher {
    pub fn detect() -> Option<Self> {
        let process = Process { pid: std::process::id(), has_terminal: std::fs::File::open("/dev/tty").is_ok() };
        let mut launcher = Self::from_variables(|name| std::env::var(name).ok(), process)?;
        if let Some(proxy) = proxy_pid().filter(|_| launcher.name == "Hydra") {
            launcher.job_key += &format!("/{proxy}");
        }
        Some(launcher)
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>, process: Process) -> Option<Self> {
        let number = |name: &str| variable(name)?.parse::<u32>().ok();
        let job_key = JOB_VARIABLES.map(|name| variable(name).unwrap_or_default()).join("/");
        let launcher = |name, rank, size, local_size| Self {
            name,
            rank,
            size,
            local_size,
            job_key: job_key.clone(),
            hosts: vec![],
        };
        let mpi = LAUNCHERS
            .iter()
            .find_map(|[name, rank, size, local]| Some(launcher(name, number(rank)?, number(size), number(local))));
        // `srun` sets PMI_RANK or PALS_RANKID too, but only Slurm's own variables give the ranks on this node.
        if mpi.as_ref().is_some_and(|mpi| mpi.local_size.is_some() || !["Hydra", "PALS"].contains(&mpi.name)) {
            return mpi;
        }
        // Under `srun --pty` a person types commands. Steps that they start inherit the port, but not the terminal.
        let is_typed = number("SLURM_TASK_PID") != Some(process.pid)
            && (process.has_terminal || number("SLURM_STEP_NUM_TASKS") == Some(1));
        if variable("SLURM_PTY_PORT").is_some() && is_typed {
            return None;
        }
        // A batch script has a SLURM_PROCID but no step.
        let slurm = number("SLURM_PROCID").zip(variable("SLURM_STEP_TASKS_PER_NODE")).map(|(rank, tasks)| {
            let local_size = number("SLURM_NODEID").and_then(|node| tasks_on_node(&tasks, node));
            let hosts = variable("SLURM_STEP_NODELIST").and_then(|list| expand_hosts(&list)).unwrap_or_default();
            Self { hosts, ..launcher("Slurm", rank, number("SLURM_STEP_NUM_TASKS"), local_size) }
        });
        slurm.or(mpi).or_else(|| Some(launcher("PMIx", number("PMIX_RANK")?, None, None)))
    }
}

/// Entry `node` of a list such as `2(x3),1`.
fn tasks_on_node(list: &str, mut node: u32) -> Option<u32> {
    for entry in list.split(',') {
        let (tasks, repeats) = entry.trim_end_matches(')').split_once("(x").unwrap_or((entry, "1"));
        match node.checked_sub(repeats.parse().ok()?) {
            Some(later) => node = later,
            None => return tasks.parse().ok(),
        }
    }
    None
}

/// Expands Slurm's `a[01-03,7]-ib,b`.
fn expand_hosts(list: &str) -> Option<Vec<String>> {
    let (mut hosts, mut current, mut rest) = (Vec::new(), vec![String::new()], list);
    loop {
        let (literal, after) = rest.split_at(rest.find([',', '[']).unwrap_or(rest.len()));
        current.iter_mut().for_each(|host| host.push_str(literal));
        if let Some(bracket) = after.strip_prefix('[') {
            let ranges;
            (ranges, rest) = bracket.split_once(']')?;
            let mut longer = Vec::new();
            for (host, range) in current.iter().flat_map(|host| ranges.split(',').map(move |range| (host, range))) {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                for number in first.parse::<u64>().ok()?..=last.parse().ok()? {
                    longer.push(format!("{host}{number:0width$}", width = first.len().min(20)));
                    (hosts.len() + longer.len() <= HOST_LIMIT).then_some(())?;
                }
            }
            current = longer;
        } else {
            hosts.append(&mut current);
            let Some(next) = after.strip_prefix(',') else { return Some(hosts) };
            (current, rest) = (vec![String::new()], next);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect_in(environment: &str, process: Process) -> Option<Launcher> {
        let variables: Vec<_> = environment.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        Launcher::from_variables(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()), process)
    }

    fn detect(environment: &str) -> Option<Launcher> {
        detect_in(environment, Process::default())
    }

    #[test]
    fn a_command_typed_under_srun_pty_is_no_rank_but_those_of_a_step_from_there_are() {
        let step = "SLURM_PTY_PORT=4000 SLURM_PROCID=0 SLURM_NODEID=0 SLURM_STEP_TASKS_PER_NODE=4 SLURM_STEP_NUM_TASKS=4 SLURM_TASK_PID=70";
        for plugin in ["", "PMI_RANK=0 PMI_SIZE=4", "PMIX_RANK=0", "PALS_RANKID=0"] {
            let local_size =
                |pid, has_terminal| detect_in(&format!("{step} {plugin}"), Process { pid, has_terminal })?.local_size;
            assert_eq!(
                detect_in(&format!("{step} {plugin}"), Process { pid: 71, has_terminal: true }),
                None,
                "{plugin}"
            );
            assert_eq!([local_size(70, true), local_size(70, false), local_size(71, false)], [Some(4); 3], "{plugin}");
        }
        let under_mpirun = format!("{step} OMPI_COMM_WORLD_RANK=1");
        assert_eq!(detect_in(&under_mpirun, Process { pid: 71, has_terminal: true }).unwrap().name, "Open MPI");
    }

    #[test]
    fn a_batch_script_is_no_rank_and_mpirun_wins_inside_it() {
        let batch = "SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_JOB_ID=7";
        assert_eq!(detect(batch), None);
        let rank = detect(&format!("{batch} SLURM_STEP_TASKS_PER_NODE=1 PMI_RANK=5 MPI_LOCALNRANKS=4")).unwrap();
        assert_eq!((rank.name, rank.rank, rank.local_size), ("Hydra", 5, Some(4)));
    }

    #[test]
    fn srun_gives_the_local_size_and_the_hosts() {
        let step = "SLURM_PROCID=6 PMI_RANK=6 SLURM_NODEID=3 SLURM_STEP_TASKS_PER_NODE=2(x3),1";
        let rank = detect(&format!("{step} SLURM_STEP_NODELIST=a[08-09,11]-ib,b")).unwrap();
        assert_eq!((rank.name, rank.local_size), ("Slurm", Some(1)));
        assert_eq!(rank.hosts, ["a08-ib", "a09-ib", "a11-ib", "b"]);
        assert_eq!(expand_hosts("n[0-99999999999]"), None);
    }
}
