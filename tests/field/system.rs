//! Test hosts, mounts, cgroups and capabilities. These need root.

use crate::common::*;
use crate::launch::{self, Line};
use crate::mpi::build_example;

const SMALL_RUN: &str = "memsat run --quick --size 4MB";

pub fn under_slurm() -> String {
    apart(200, "bash $PROJECT/tests/programs/slurm.sh")
}

#[test]
fn two_ranks_on_each_of_two_hosts_merge_and_are_judged_afterwards() {
    let sandbox = Sandbox::new();
    build_example(&sandbox, "mpich");
    // Hydra's remote shell, with each host a UTS namespace on this machine.
    sandbox.write(
        "enter",
        "#!/bin/sh\n[ $1 = -x ] && shift; host=$1; shift; exec unshare --uts sh -c \"hostname $host; $*\"",
    );
    let mpirun = "mpirun.mpich -launcher ssh -launcher-exec $PWD/enter -localhost 127.0.0.1 -hosts alpha:2,beta:2 -genv UCX_TLS self,sm -n 4";
    sandbox.sh(&format!("chmod +x enter; timeout 100 {mpirun} memsat check --out job -- ./jacobi_mpi 500 20")).ok();
    let merged = sandbox.sh("memsat report job --json").json();
    assert_eq!(
        ["alpha", "beta"].map(|host| find(&merged["nodes"], "host", host)["ranks"].to_string()),
        ["[0,1]", "[2,3]"]
    );
    assert!(merged["nodes"][0]["reference_gbs"].is_null() && find(&merged["regions"], "name", "sweep")["calls"] == 80);
    sandbox.sh(&format!("timeout 100 {mpirun} {SMALL_RUN} --out job/reference")).ok();
    let judged = || {
        let merged = sandbox.sh("memsat report job --json").json();
        list(&merged["nodes"]).iter().filter(|node| node["reference_gbs"].is_number()).count()
    };
    assert_eq!(judged(), 0, "arrays that fit in the cache are no reference");
    // The hosts share their cores and would disturb each other's real runs, so the fixture stands in.
    for (done, host) in ["alpha", "beta"].into_iter().enumerate() {
        let (folder, mut fit) = (format!("job/reference/{host}"), fixture());
        fit["machine"] = sandbox.record(&folder)["machine"].take();
        sandbox.write(&format!("{folder}/record.json"), fit);
        assert!(judged() > done, "{host}");
    }
}

#[test]
fn traffic_over_a_veth_pair_is_reported() {
    let sandbox = Sandbox::new();
    let script = "a=memsat-a-$$ b=memsat-b-$$; trap 'ip netns del $a; ip netns del $b' EXIT; set -e
        ip netns add $a; ip netns add $b; ip link add wire netns $a type veth peer name wire netns $b
        ip -n $a addr add 192.0.2.1/24 dev wire; ip -n $b addr add 192.0.2.2/24 dev wire; ip -n $a link set wire up; ip -n $b link set wire up
        ip netns exec $b timeout 60 socat -u TCP-LISTEN:5000 /dev/null &
        ip netns exec $a memsat check --reference $FIXTURE --out out -- socat -u /dev/zero,readbytes=2000000000 TCP:192.0.2.2:5000,retry=50,interval=0.1; wait";
    sandbox.sh(script).ok();
    let record = sandbox.record("out");
    let port = find(&record["check"]["ports"], "name", "wire");
    assert_near(number(&port["sent_bytes"]), 2e9, 0.05, "bytes sent");
    assert_eq!(port["link_gbs"], 1.25);
}

#[test]
fn hidden_sysfs_a_full_disk_and_noexec_give_a_caveat_or_a_clear_error() {
    let sandbox = Sandbox::new();
    let mounted = |mount: &str, command: &str| {
        sandbox.sh(&format!("mkdir -p dir; unshare --mount sh -c 'mount -t tmpfs {mount} && {command}'"))
    };
    assert!(warns(&mounted("none /sys", &format!("{SMALL_RUN} --no-save --json")).json(), "topology_assumed"));
    mounted("-o size=16k none dir", "memsat run --out dir/out").fails(1, "No space left");
    mounted("-o noexec none dir", "memsat markers dir").fails(1, "noexec");
    let with_markers = "TMPDIR=$PWD/dir XDG_CACHE_HOME=$PWD/dir memsat check --markers --reference $FIXTURE -- true";
    mounted("-o noexec none dir", with_markers).fails(0, "noexec");
    // The disk fills up during the run, over an earlier record.
    let script = format!(
        "cp $FIXTURE dir/record.json; (sleep 1; cat /dev/zero > dir/filler) & {SMALL_RUN} --force --out dir; cmp $FIXTURE dir/record.json"
    );
    mounted("-o size=2m none dir", &script).fails(0, "No space left");
}

#[test]
fn two_memsats_at_once_warn_of_each_other_and_never_share_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{SMALL_RUN} --out a & {SMALL_RUN} --out b & sleep 1; {SMALL_RUN} --out a --force; code=$?; wait; exit $code")).fails(1, "another memsat");
    let records = [sandbox.record("a"), sandbox.record("b")];
    assert!(records.iter().any(|record| warns(record, "other_load")));
    // The one that ends last may have measured everything again, alone.
    for record in records.iter().filter(|record| !warns(record, "other_load")) {
        for point in list(&record["sweeps"][0]["points"]) {
            let visits = list(&point["timing"]["visits"]);
            assert!(visits.iter().any(|visit| number(&visit["load"]["other_cores"]) <= 0.4), "{point}");
        }
    }
}

#[test]
fn the_application_does_not_inherit_cap_perfmon() {
    let sandbox = Sandbox::new();
    let user = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    let check = "check -- grep -E 'Cap(Inh|Prm|Eff|Amb)' /proc/self/status /proc/$PPID/status";
    sandbox.sh("chmod 755 .; cp $(command -v memsat) plain; cp plain capable; setcap cap_perfmon+ep capable").ok();
    for start in [format!("{user} ./capable"), format!("{user} --inh-caps +perfmon --ambient-caps +perfmon ./plain")] {
        let out =
            sandbox.sh(&format!("{start} {}", check.replace("-- ", "-- sh -c \"").replace('$', "\\$") + "\"")).ok().out;
        let has_it = |line: &&str| line.ends_with("0000004000000000");
        assert!(
            out.lines().filter(has_it).count() >= 2
                && !out.lines().filter(has_it).any(|line| line.starts_with("/proc/self")),
            "{out}"
        );
    }
}

#[test]
fn an_ordinary_user_on_one_cpu_without_a_home_gets_a_result() {
    let script = "chmod 777 .; cp $(command -v memsat) .; env -i /usr/bin/taskset -c 0 /usr/bin/setpriv --reuid 65534 --clear-groups ./memsat --quick --size 4MB --json";
    let record = Sandbox::new().sh(script).json();
    assert!(record["complete"] == true && record["sweeps"][0]["knee"]["verdict"] == "inconclusive");
}

#[test]
fn a_fleet_is_compared_by_a_user_who_may_start_no_thread() {
    let script =
        "chmod 755 .; cp $(command -v memsat) .; for host in a b; do install -D $FIXTURE fleet/$host/record.json; done
        setpriv --reuid 65534 --clear-groups prlimit --nproc=1 ./memsat compare fleet --json";
    assert_eq!(list(&Sandbox::new().sh(script).json()["nodes"]).len(), 2);
}

#[test]
fn the_batch_script_runs_under_a_single_node_slurm() {
    let sandbox = Sandbox::new();
    build_example(&sandbox, "mpich");
    let ran = sandbox.sh(&format!("{} --ntasks=2 $PROJECT/examples/job.sbatch", under_slurm())).ok();
    assert!(ran.out.contains("2 ranks") && ran.out.contains("of 1 node"), "{ran:?}");
    let merged = sandbox.sh("memsat report memsat-1 --json").json();
    assert_eq!(merged["nodes"][0]["ranks"].to_string(), "[0,1]");
    // A hypervisor can spoil the reference. The report must have found it either way.
    let reference = sandbox.record("memsat-1/reference/testhost");
    let is_fit = list(&reference["stream"]).iter().all(|it| list(&it["flaws"]).is_empty());
    assert_eq!(merged["nodes"][0]["reference_gbs"].is_number(), is_fit, "{ran:?}");
    assert_eq!(ran.out.contains("the reference is not fit to judge by"), !is_fit, "{ran:?}");
}

#[test]
fn the_printed_slurm_line_binds_each_rank_whatever_the_allocation_asked_for() {
    let sbatch = under_slurm();
    Line::for_two_cores("Slurm").check(&format!("{sbatch} --exclusive --ntasks=1 line.sh"));
    let node = "NODE_CPUS='Sockets=2 CoresPerSocket=32 ThreadsPerCore=1' NODE_PRELOAD=$PWD/many_cpus.so";
    Line::for_chiplets("Slurm")
        .check(&format!("{} {node} {sbatch} --exclusive --ntasks=64 line.sh", launch::SYNTHETIC));
}
