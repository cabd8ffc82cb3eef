//! An emulated two-socket node with a real kernel and simulated memory controllers. Its traffic is synthetic.

use crate::common::*;
use serde_json::Value;

/// What each socket reads and writes in constant mode, in GB/s.
const CONSTANT: [[f64; 2]; 2] = [[14.0, 6.0], [5.0, 2.0]];
const QUICK_RUN: &str = "memsat run --quick --size 2MB --out /out/run";
/// Keeps the CPUs given busy for six seconds, between two copies of the node's own account.
const BUSY: &str = "cat /proc/simimc > /out/$1.before; name=$1; shift
    for cpu; do taskset -c $cpu timeout 6 sh -c 'while :; do :; done' & done; wait; cat /proc/simimc > /out/$name.after";

pub fn boot(options: &str, script: &str) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    sandbox.write("guest/script", format!("set -e\n{script}"));
    sandbox.write("guest/busy", BUSY);
    // On a slow host, a reference with arrays of full size takes the emulator longer than its own limit of five minutes.
    let run = "env -u XDG_CACHE_HOME $MEMSAT_DATA/simnode/run --timeout 900";
    let ran = sandbox.sh(&format!("{run} {options} --copy memsat --copy guest --out . -- sh guest/script")).ok();
    (sandbox, ran)
}

fn assert_constant_rates(platform: &str, record: &Value, sockets: usize) {
    for (socket, [read, write]) in CONSTANT.into_iter().enumerate().take(sockets) {
        let kernels = list(&find(&record["stream"], "domain", &format!("socket{socket}"))["kernels"]);
        let error = |kernel: &&Value| (number(&kernel["measured_gbs"]) - read - write).abs();
        let worst = kernels.iter().max_by(|a, b| error(a).total_cmp(&error(b))).unwrap();
        assert_near(
            number(&worst["measured_gbs"]),
            read + write,
            0.05,
            &format!("{platform} socket {socket}, worst kernel"),
        );
        match worst["timing"]["counted"][0]["sockets"][socket]["read_gbs"].as_f64() {
            Some(counted) => assert_near(counted, read, 0.05, "reads"),
            None => assert_eq!(platform, "zen3"),
        }
    }
    list(&record["sweeps"][0]["points"])
        .iter()
        .for_each(|point| assert_near(number(&point["measured_gbs"]), 20.0, 0.05, "sweep point"));
    assert!(warns(record, "self_check_failed"), "synthetic traffic must not pass");
    assert!(!warns(record, "dead_channel") && !warns(record, "uneven_channels"), "{}", record["warnings"]);
}

/// Each socket's GB/s between two copies of the node's own account, and the seconds between them.
fn account(sandbox: &Sandbox, name: &str) -> [(f64, f64); 2] {
    let totals = |when: &str, socket: usize| {
        let line: Vec<f64> = sandbox
            .read(&format!("{name}.{when}"))
            .lines()
            .nth(socket + 1)
            .unwrap()
            .split_whitespace()
            .map(|it| it.parse().unwrap())
            .collect();
        (line[1], line[2] + line[3])
    };
    [0, 1]
        .map(|socket| (totals("before", socket), totals("after", socket)))
        .map(|(a, b)| ((b.1 - a.1) / (b.0 - a.0), (b.0 - a.0) / 1e9))
}

/// memsat also sees the shell start and end, outside the account. That lowers its mean rate, but not its bytes.
fn assert_bytes_agree(socket: &Value, (gbs, seconds): (f64, f64), what: &str) {
    let (counted_gb, accounted_gb) = (number(&socket["bytes"]) / 1e9, gbs * seconds);
    let seconds_outside = counted_gb / number(&socket["total_gbs"]) - seconds;
    println!("{what}: {counted_gb:.1} GB against {accounted_gb:.1}, with {seconds_outside:.2} s more");
    assert!((0.0..0.1 * seconds).contains(&seconds_outside), "{what}");
    // With four busy CPUs emulated on two cores, the count is up to 1.2% low.
    assert!((0.98 * accounted_gb..=1.01 * gbs * (seconds + seconds_outside)).contains(&counted_gb), "{what}");
}

#[test]
fn quick_icelake_is_counted_for_an_ordinary_user() {
    let (sandbox, ran) =
        boot("--mode constant --user --paranoid 0", &format!("{QUICK_RUN} >&2; memsat watch --count 1 --json"));
    assert_constant_rates("icelake", &sandbox.record("run"), 2);
    let watched: Value = serde_json::from_str(ran.out.lines().nth(1).unwrap()).unwrap();
    assert_near(number(&watched["write_gbs"]), 2.0, 0.05, "watch, socket 1's writes");
}

#[test]
fn the_numa_matrix_is_verified_for_an_ordinary_user() {
    let record = boot("--user", &format!("{QUICK_RUN} --full")).0.record("run");
    let cells = list(&record["numa_matrix"]);
    assert!(
        cells.len() == 4 && cells.iter().all(|cell| number(&cell["pages_on_node"]) == 1.0 && cell["gbs"].is_number()),
        "{cells:?}"
    );
}

#[test]
fn quick_without_pmus_the_run_finishes_and_says_why() {
    let (sandbox, ran) = boot("--platform none", QUICK_RUN);
    assert!(
        ran.out.contains("traffic is modelled: this is a virtual machine")
            && sandbox.record("run")["sweeps"][0]["points"][0]["measured_gbs"].is_null()
    );
}

#[test]
fn every_other_platform_is_counted() {
    for platform in ["graniterapids", "graniterapids-old", "client", "zen3", "zen4"] {
        let (sandbox, _) = boot(&format!("--platform {platform} --mode constant"), QUICK_RUN);
        assert_constant_rates(platform, &sandbox.record("run"), if platform == "client" { 1 } else { 2 });
    }
}

#[test]
fn a_dead_channel_is_reported() {
    let gates = "memsat doctor --verify --size 2MB || echo verify $?; memsat health || echo health $?";
    let (sandbox, ran) = boot("--dead-channel", &format!("{QUICK_RUN} >&2; memsat doctor; {gates}"));
    let named = [0, 1].map(|socket| format!("socket {socket} has a dead channel: only 7 of 8"));
    assert!(
        named.iter().all(|it| ran.out.contains(it))
            && ran.out.contains("verify 3\n")
            && ran.out.ends_with("health 3\n"),
        "{}",
        ran.out
    );
    assert!(warns(&sandbox.record("run"), "dead_channel"));
    assert_eq!(
        (ran.out.matches("only 7 of its 8 memory channels").count(), ran.out.matches("self-check failed").count()),
        (4, 2),
        "{}",
        ran.out
    );
}

#[test]
fn a_forbidden_user_gets_the_cause_the_fix_and_a_finished_run() {
    for level in [2, 3] {
        let (sandbox, ran) = boot(&format!("--user --paranoid {level}"), QUICK_RUN);
        assert!(
            ran.out.contains(&format!("perf_event_paranoid is {level}"))
                && ran.out.contains("sysctl kernel.perf_event_paranoid=0")
        );
        assert!(sandbox.record("run")["complete"] == true && ran.out.contains("setcap") == (level == 2));
    }
}

#[test]
fn a_busy_socket_is_saturated_alone_and_ranks_count_it_once() {
    let check = "memsat check --trust-counters --reference /out/run";
    let script = format!(
        "{QUICK_RUN}
        {check} --out /out/full -- sh guest/busy full 0 2 4 6
        {check} --out /out/one -- sh guest/busy one 2
        memsat check --reference /out/run --out /out/untrusted -- sh guest/busy untrusted 0 2 4 6
        for cpu in 2 4 6; do taskset -c $cpu sh -c 'while :; do :; done' & others=\"$others $!\"; done
        {check} --out /out/foreign -- sh guest/busy foreign 0; kill $others; wait
        export PMI_SIZE=4 MPI_LOCALNRANKS=4; cat /proc/simimc > /out/job.before
        for rank in 0 1 2 3; do PMI_RANK=$rank taskset -c $((rank * 4)) {check} --out /out/job -- sh guest/busy rank$rank $((rank * 4)) & done
        wait"
    );
    let (sandbox, _) = boot("", &script);
    assert_eq!(find(&sandbox.record("run")["stream"], "domain", "socket0")["counted_knee"]["knee_cores"], 3);
    let verdicts = ["full", "one", "untrusted", "foreign"].map(|name| sandbox.record(name)["check"]["verdict"].clone());
    assert_eq!(verdicts, ["saturated", "not_saturated", "inconclusive", "inconclusive"]);
    let full = &sandbox.record("full")["check"];
    assert_eq!([0, 1].map(|socket| full["sockets"][socket]["verdict"].clone()), ["saturated", "not_saturated"]);
    for name in ["full", "one"] {
        assert_bytes_agree(&sandbox.record(name)["check"]["sockets"][0], account(&sandbox, name)[0], name);
    }
    let job = &sandbox.record("job/simnode")["check"];
    assert_eq!(list(&job["job"]["ranks"]).len(), 4);
    for (socket, (gbs, _)) in account(&sandbox, "rank1").into_iter().enumerate() {
        assert_near(number(&job["sockets"][socket]["total_gbs"]), gbs, 0.1, "four ranks");
    }
}

#[test]
fn tight_cgroups_give_a_result_with_its_caveat_or_a_clear_error() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "guest/script",
        "cd /sys/fs/cgroup; echo +memory +cpu +cpuset > cgroup.subtree_control; mkdir job; echo 0,2,4 > job/cpuset.cpus
        echo 100M > job/memory.max; echo '150000 100000' > job/cpu.max; echo never > /sys/kernel/mm/transparent_hugepage/enabled
        echo $$ > job/cgroup.procs; memsat run --quick --out /out/run; echo 30M > job/memory.max; memsat run --no-save",
    );
    let ran = sandbox.sh("env -u XDG_CACHE_HOME $MEMSAT_DATA/simnode/run --platform none --copy memsat --copy guest --out . -- sh guest/script");
    ran.fails(1, "the cgroup's memory limit leaves");
    let record = sandbox.record("run");
    assert!(
        ["in_cache", "cpu_quota", "partial_domain", "huge_pages_off"].iter().all(|kind| warns(&record, kind)),
        "{}",
        record["warnings"]
    );
    assert!(record["complete"] == true && record["stream"][0]["threads"] == 1);
}

#[test]
fn perf_stat_in_every_form_agrees_with_the_nodes_account() {
    let events = "-e uncore_imc/cas_count_read/,uncore_imc/cas_count_write/";
    let forms = [
        ("text", events.to_string()),
        ("sockets", "--per-socket -e cas_count_read,cas_count_write".into()),
        ("cpus", "-A --no-merge -e imc/event=0x04,umask=0x0f/,imc/event=0x04,umask=0x30/".into()),
        ("twins", format!("{events} -e uncore_imc_free_running/read/,uncore_imc_free_running/write/ {events}")),
        ("repeated", format!("-r 2 {events}")),
        ("csv", format!("-x , {events},duration_time")),
        ("csv-intervals", format!("-x ';' -I 500 --summary --per-socket {events}")),
        ("json", format!("-j {events},duration_time")),
        ("json-intervals", format!("-j -I 500 --summary {events}")),
        ("summary", format!("-I 500 --summary {events}")),
        ("appended", format!("-I 500 --append {events}")),
        ("appended", format!("-I 500 --append {events}")),
        ("metric", "--metric-only -M memory_bandwidth_total".into()),
    ];
    let runs = forms.iter().map(|(name, options)| format!("perf stat -a -o /out/$LC_ALL-{name} {options} sleep 2\n"));
    let script = format!(
        "cat /proc/simimc > /out/all.before\nfor LC_ALL in C de_DE.utf8; do export LC_ALL\n{}done\ncat /proc/simimc > /out/all.after",
        runs.collect::<String>()
    );
    let (sandbox, _) = boot("--mode constant --copy perf --copy /usr/lib/locale/de_DE.utf8", &script);
    let truth: f64 = account(&sandbox, "all").iter().map(|(gbs, _)| gbs).sum();
    assert!(sandbox.read("de_DE.utf8-csv").contains(",100,00,"), "the locale has no decimal comma");
    for file in
        ["C", "de_DE.utf8"].iter().flat_map(|locale| forms.iter().map(move |(name, _)| format!("{locale}-{name}")))
    {
        let found =
            sandbox.sh(&format!("memsat explain {file} --json")).json()["files"][0]["memory_bandwidth_mbs"].as_f64();
        assert_near(found.unwrap_or_else(|| panic!("{file}: {}", sandbox.read(&file))) / 1e3, truth, 0.03, &file);
    }
}

/// The kernel's watchpoints are real, but each hit and each turn takes the emulator so long that little may be measured.
#[test]
fn an_ordinary_user_gets_watchpoint_hits_and_no_rate_that_was_not_measured() {
    let build = Sandbox::new();
    build.sh("cc -O2 -fopenmp -static $PROJECT/tests/programs/known.c -o known 2> /dev/null").ok();
    let options = format!("--user --paranoid 2 --copy {}", build.path("known").display());
    let (sandbox, ran) = boot(&options, "OMP_NUM_THREADS=1 memsat check --out /out/check -- known backward 8 huge");
    let check = sandbox.record("check")["check"].take();
    let sampling = &check["sampling"];
    println!("{}, {}: {}", sampling["watchpoint_costs"], sampling["self_check"], check["estimate"]);
    assert!(number(&sampling["self_check"]) > 0.5, "{}", ran.err);
    assert!(sampling["method"] == "watchpoints" || check["estimate"]["loaded_gbs"].is_null(), "{}", ran.err);
    assert!(check["bound"] != "compute", "{}", ran.err);
}

/// The emulator is too slow for watchpoints to give a rate, but its kernel places and reports the pages.
#[test]
fn remote_pages_are_found_and_local_ones_are_not_blamed() {
    let build = Sandbox::new();
    build.sh("cc -O2 -g -fopenmp -DCOUNT='(8L << 20)' $PROJECT/tests/programs/flaws.c -lm -o flaws").ok();
    let options = format!("--platform none --copy {} --copy {FIXTURE}", build.path("flaws").display());
    let script = format!(
        "echo 0 > /proc/sys/kernel/numa_balancing; export OMP_NUM_THREADS=2 OMP_PLACES={{0}},{{8}}
        for form in flawed fixed; do memsat check --reference {FIXTURE} --out /out/$form -- flaws remote_pages $form 20; done"
    );
    let (sandbox, _) = boot(&options, &script);
    let [flawed, fixed] = ["flawed", "fixed"].map(|form| sandbox.record(form)["check"].take());
    let gain = &flawed["gains"][0];
    assert!(gain["kind"] == "remote_pages" && gain["functions"][0] == "triad", "{}", flawed["gains"]);
    let remote_share =
        |check: &Value| list(&check["arrays"]).iter().find_map(|it| it["remote_share"].as_f64()).unwrap();
    assert_near(remote_share(&flawed), 0.5, 0.2, "the remote share");
    assert!(remote_share(&fixed) < 0.1 && list(&fixed["gains"]).iter().all(|gain| gain["kind"] != "remote_pages"));
}
