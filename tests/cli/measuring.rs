use crate::common::*;

/// At most two CPUs, so that the tests take as long on a big node as on a laptop.
fn few_cpus(sandbox: &Sandbox) -> &'static str {
    if number(&sandbox.sh("memsat topology --json").json()["counts"]["allowed_pus"]) > 1.0 {
        "--cpus N:0-1"
    } else {
        ""
    }
}

#[test]
fn the_default_command_gives_the_fixed_json_and_saves_a_record_with_its_plot() {
    let sandbox = Sandbox::new();
    let record = sandbox.sh(&format!("memsat --quick --size 1MB {} --json", few_cpus(&sandbox))).json();
    assert!(record["format"] == 1 && record["complete"] == true && warns(&record, "in_cache"));
    let node = find(&record["stream"], "domain", "node");
    for name in ["copy", "scale", "add", "triad", "load", "store", "update"] {
        let kernel = find(&node["kernels"], "name", name);
        assert!(number(&kernel["best_gbs"]) >= number(&kernel["mean_gbs"]) && number(&kernel["mean_gbs"]) > 0.0);
        assert_eq!(kernel["stores"].is_null(), name == "load");
    }
    let (sweep, point) = (&record["sweeps"][0], &record["sweeps"][0]["points"][0]);
    assert!(
        sweep["kernel"] == "jacobi2d"
            && sweep["knee"]["verdict"].is_string()
            && point["cores"] == 1
            && point["speedup"] == 1.0
    );
    assert_near(number(&point["model_gbs"]), 24e-3 * number(&point["mlups"]), 1e-9, "24 bytes for each update");
    assert!(
        record["counters"]["obstacle"].is_null() != point["measured_gbs"].is_null()
            || record["counters"]["source"] == "resctrl"
    );
    assert_eq!(sandbox.sh("memsat report memsat-* --json").json(), record);
    assert!(sandbox.sh("cat memsat-*/sweep.svg memsat-*/report.html").ok().out.contains("ideal"));
}

#[test]
fn a_full_run_has_the_whole_picture_and_every_figure_can_be_drawn_again() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("memsat run --full --quick --size 1MB {} --out node", few_cpus(&sandbox))).ok();
    let record = sandbox.record("node");
    assert!(list(&record["sizes"]["points"]).len() > 5 && number(&record["latency"]["idle_ns"]) > 0.0);
    assert!(list(&record["numa_matrix"]).iter().any(|cell| cell["gbs"].is_number()));
    for figure in ["sweep", "stream", "sizes", "latency"] {
        sandbox.sh(&format!("memsat plot node --figure {figure} -o again.svg && cmp again.svg node/{figure}.svg")).ok();
    }
    sandbox.sh("memsat plot node --figure numa -o again.svg").ok();
    assert_eq!(sandbox.path("node/numa.svg").exists(), list(&record["numa_matrix"]).len() > 1);
    sandbox.sh("memsat plot node --figure timeline -o none.svg").fails(1, "try --figure sweep");
}

#[test]
fn the_classic_table_suits_the_scripts_written_for_stream() {
    let out = Sandbox::new().sh("memsat stream --classic --quick --threads 1 --size 800kB").ok().out;
    for line in [
        "Array size = 100000 (elements)",
        "Number of Threads counted = 1",
        "Solution Validates: avg error less than 1.000000e-13",
    ] {
        assert!(out.contains(line), "{line} in {out}");
    }
    let row: Vec<f64> = out
        .lines()
        .find_map(|line| line.strip_prefix("Triad:  "))
        .unwrap()
        .split_whitespace()
        .map(|it| it.parse().unwrap())
        .collect();
    assert_near(row[0] * row[2], 2.4, 0.1, "rate times shortest time is 24 bytes for each element");
    assert!(out.matches("Triad:").count() == 1 && !out.split("Triad:").last().unwrap().contains("B/s"));
}

#[test]
fn a_sweep_with_nontemporal_stores_models_16_bytes_and_one_count_has_no_knee() {
    let record = Sandbox::new().sh("memsat sweep --quick --stores nontemporal --threads 1 --size 1MB --json").json();
    let (sweep, point) = (&record["sweeps"][0], &record["sweeps"][0]["points"][0]);
    assert_near(number(&point["model_gbs"]), 16e-3 * number(&point["mlups"]), 1e-9, "bytes for each update");
    assert!(
        list(&sweep["points"]).len() == 1
            && sweep["knee"]["verdict"] == "inconclusive"
            && sweep["knee"]["knee_cores"].is_null()
    );
}

#[test]
fn what_cannot_work_is_refused_before_measuring_and_nothing_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.write("old/record.json", "precious");
    sandbox.sh("memsat run --out old").fails(1, "--force");
    sandbox.sh("memsat run --out old --force --size 900TB").fails(1, "too little memory");
    sandbox.sh("memsat run --out old/record.json/below").fails(1, "cannot write");
    sandbox.sh("memsat run --cpus 60000").fails(2, "not available");
    sandbox.sh("memsat stream --threads 60000").fails(2, "more than");
    sandbox.sh("memsat sweep --domain socket99").fails(2, "choose from");
    sandbox.sh("memsat stream --size 2").fails(2, "give a unit");
    sandbox.sh("memsat stream --event nonsense").fails(2, "PMU/TERMS");
    assert_eq!((sandbox.read("old/record.json").as_str(), sandbox.sh("ls").out.as_str()), ("precious", "old\n"));
}

#[test]
fn a_signal_saves_what_was_measured_and_never_replaces_a_whole_record() {
    let sandbox = Sandbox::new();
    // The team's threads show that measuring has begun.
    let interrupt = "memsat run --size 8MB --out node --force & \
        until [ $(ls /proc/$!/task | wc -l) -gt 1 ]; do sleep 0.01; done; kill -TERM $!; wait $!";
    sandbox.sh(interrupt).fails(1, "interrupted");
    assert_eq!(sandbox.record("node")["complete"], false);
    sandbox.sh(&format!("cp $FIXTURE node/record.json; {interrupt}")).fails(1, "Kept the earlier record");
    assert_eq!(sandbox.record("node"), fixture());
}

#[test]
fn a_snapshot_gives_the_live_topology_and_events_and_no_host_name() {
    let sandbox = Sandbox::new();
    let live = sandbox.sh("memsat doctor --snapshot node.tar.gz --json").json();
    let saved = sandbox.sh("mkdir root && tar xf node.tar.gz -C root && memsat doctor --root root --json").json();
    assert_eq!(
        (&saved["machine"]["topology"], &saved["memory_events"]),
        (&live["machine"]["topology"], &live["memory_events"])
    );
    assert_eq!(
        (&saved["machine"]["cpu"]["model"], &saved["machine"]["host"]),
        (&live["machine"]["cpu"]["model"], &"snapshot".into())
    );
    sandbox.sh("memsat topology --root cache").fails(1, "no sys folder");
}

#[test]
fn a_closed_pipe_a_full_disk_no_home_and_a_tight_address_space_cause_no_panic() {
    let sandbox = Sandbox::new();
    sandbox.sh("set -o pipefail; memsat report $FIXTURE --json | true").ok();
    sandbox.sh("memsat topology > /dev/full").fails(1, "cannot write");
    sandbox.sh("env -u HOME -u XDG_CACHE_HOME memsat stream --quick --threads 1 --kernel load --size 1MB").ok();
    let record = sandbox.sh("ulimit -v 220000; memsat stream --quick --cpus N:0 --kernel load --json").json();
    assert!(3.0 * number(&record["stream"][0]["array_bytes"]) < 200e6);
}

#[test]
fn colour_is_left_out_of_pipes_and_the_manual_pages_come_from_the_definitions() {
    let sandbox = Sandbox::new();
    assert!(!sandbox.sh("memsat topology").ok().out.contains('\x1b'));
    assert!(sandbox.sh("env -u NO_COLOR CLICOLOR_FORCE=1 memsat topology").ok().out.contains('\x1b'));
    assert!(!sandbox.sh("NO_COLOR=1 CLICOLOR_FORCE=1 memsat topology").ok().out.contains('\x1b'));
    assert!(sandbox.sh("memsat man man && cat man/memsat-check.1").ok().out.contains(r"\-\-trust\-counters"));
    assert!(sandbox.sh("memsat completions bash").ok().out.contains("--trust-counters"));
}

#[test]
fn health_says_in_one_line_that_it_could_not_test_and_refuses_a_foreign_baseline() {
    let sandbox = Sandbox::new();
    let out = sandbox.sh("memsat health --size 1MB --peak 8x3200 --out it").ok().out;
    assert!(out.lines().count() == 1 && out.contains(": not tested: "), "{out}");
    let record = sandbox.record("it");
    assert!(record["health"]["healthy"].is_null() && record["peak"]["peak_gbs"] == 204.8);
    assert!(sandbox.sh("memsat report it").ok().out.starts_with(&out));
    let mut foreign = fixture();
    foreign["machine"]["cpu"]["name"] = "Another CPU".into();
    sandbox.write("foreign.json", foreign);
    sandbox.sh("memsat health --size 1MB --baseline foreign.json").fails(1, "is of other hardware");
    sandbox.sh("memsat health --size 1MB --baseline good --out without").fails(1, "`memsat health --out good`");
    assert_eq!(sandbox.record("without")["health"]["baseline_refused"], true);
    sandbox.sh("memsat health --dimms foreign.json").fails(1, "lists no memory devices");
}
