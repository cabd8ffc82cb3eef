//! What was not seen is unknown: programs that samples can easily misjudge.

use crate::common::*;
use serde_json::Value;

const BUILD: &str = "cc -O2 -pthread $PROJECT/tests/programs/awkward.c";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{BUILD} -o awkward -ldl && cc $PROJECT/tests/programs/refuse.c -o refuse")).ok();
    sandbox
}

/// `before` goes before memsat.
fn check(sandbox: &Sandbox, before: &str, command: &str) -> Value {
    let report = sandbox.sh(&format!("{before} memsat check --force --out out -- {command}")).ok().err;
    let mut check = sandbox.record("out")["check"].take();
    println!("{command}: {}, {}, {}", check["verdict"], check["bound"], check["estimate"]["bounds"]);
    check["report"] = Vec::from_iter(report.split_whitespace()).join(" ").into();
    check
}

fn says(check: &Value, words: &str) -> bool {
    check["report"].as_str().unwrap().contains(words)
}

#[test]
fn nothing_that_streams_is_said_to_compute_or_to_idle() {
    let sandbox = sandbox();
    let brief_beside_long = "sh -c './awkward compute 3 & for run in $(seq 20); do ./awkward brief 0.1; done; wait'";
    let runs = [
        ("", "./awkward rows 2"),
        ("", "./awkward threads 2"),
        ("", "./awkward snapshots 5"),
        ("", brief_beside_long),
        ("./refuse", "./awkward threads 2"),
    ];
    for (before, command) in runs {
        let check = check(&sandbox, before, command);
        assert!(check["bound"] != "compute" && check["bound"] != "idle", "{command}: {}", check["report"]);
    }
}

#[test]
fn computing_and_spinning_are_told_apart_by_what_they_do() {
    let sandbox = sandbox();
    for (kind, bound) in [("compute", "compute"), ("match", "compute"), ("spin", "waiting")] {
        let check = check(&sandbox, "", &format!("./awkward {kind} 3"));
        assert!(check["bound"] == bound, "{kind}: {}", check["report"]);
    }
}

#[test]
fn time_goes_to_the_library_that_is_loaded_at_that_moment() {
    let sandbox = sandbox();
    sandbox
        .sh(&format!("{BUILD} -shared -fPIC -DSTREAM -o first.so && {BUILD} -shared -fPIC -DCOMPUTE -o second.so"))
        .ok();
    let check = check(&sandbox, "", "./awkward libraries 2 ./first.so ./second.so");
    for (function, library) in [("stream", "first.so"), ("compute", "second.so")] {
        let function = find(&check["functions"], "name", function);
        assert!(function["library"] == library && number(&function["share"]) > 0.25, "{}", check["report"]);
    }
}

#[test]
fn generated_code_that_changes_at_one_address_has_two_phases() {
    let sandbox = Sandbox::new();
    sandbox.sh("cc -O2 $PROJECT/tests/programs/generated.c -o generated").ok();
    let check = check(&sandbox, "", "./generated");
    let bounds =
        Vec::from_iter(list(&check["phases"]).iter().filter(|it| it["is_setup"] == false).map(|it| &it["bound"]));
    assert_eq!(bounds, ["compute", "core_bandwidth"], "{}", check["report"]);
}

#[test]
fn code_past_the_limit_on_files_has_no_name_but_is_still_measured() {
    let sandbox = sandbox();
    sandbox
        .sh(&format!("{BUILD} -shared -fPIC -DCOMPUTE -o 0.so && for name in $(seq 170); do cp 0.so $name.so; done"))
        .ok();
    let check = check(&sandbox, "", "./awkward crowd 0.02 $(seq -f ./%g.so 170)");
    assert!(number(&find(&check["functions"], "name", "[code not read]")["share"]) > 0.1);
    assert!(
        check["bound"] == "compute" && number(&check["sampling"]["losses"]["code_not_read"]) > 0.0,
        "{}",
        check["report"]
    );
}

/// Needs root, to show memsat another limit and to run it as another user.
#[test]
fn a_kernel_limit_that_keeps_samples_from_working_is_named() {
    let sandbox = sandbox();
    sandbox.write("limited", "mount --bind rate /proc/sys/kernel/perf_event_max_sample_rate && exec \"$@\"");
    let with_rate =
        |rate: u32| check(&sandbox, &format!("echo {rate} > rate; unshare --mount sh limited"), "./awkward compute 2");
    let lowered = with_rate(4000);
    assert!(lowered["sampling"]["method"] == "watchpoints" && lowered["bound"] == "compute", "{}", lowered["report"]);
    let too_low = with_rate(500);
    assert!(
        too_low["sampling"]["kernel_limit"] == "sample_rate" && says(&too_low, "perf_event_max_sample_rate is too low")
    );

    sandbox
        .sh("chmod 777 . && rm -r out cache && cp $(which memsat) . && cc $PROJECT/tests/programs/hoard.c -o hoard")
        .ok();
    let hoarding = "ulimit -l 0; PATH=$PWD:$PATH setpriv --reuid 65534 --regid 65534 --clear-groups ./hoard";
    let unlocked = check(&sandbox, hoarding, "./awkward threads 2");
    assert!(says(&unlocked, "no locked memory is left") && unlocked["bound"] != "compute", "{}", unlocked["report"]);
}

#[test]
fn a_cached_reference_is_measured_again_once_the_node_has_changed() {
    let sandbox = sandbox();
    let cached = || sandbox.sh("ls cache/memsat/*.json").out.trim().to_string();
    // Only a quiet run is cached.
    (0..5).find(|_| sandbox.sh("memsat check -- ./awkward compute 1").code == 0 && !cached().is_empty()).unwrap();
    let mut reference: Value = serde_json::from_str(&sandbox.read(&cached())).unwrap();
    for kernel in
        reference["stream"].as_array_mut().unwrap().iter_mut().flat_map(|it| it["kernels"].as_array_mut().unwrap())
    {
        kernel["timing"]["seconds"].as_array_mut().unwrap().iter_mut().for_each(|it| *it = (number(it) / 3.0).into());
    }
    sandbox.write(&cached(), reference);
    let rank =
        "PMI_RANK=0 MPI_LOCALNRANKS=1 memsat check --out job -- ./awkward compute 1 && memsat report job/* --json";
    let in_job = sandbox.sh(rank).json();
    assert!(list(&in_job["stream"][0]["flaws"]).contains(&"outdated".into()), "{}", in_job["check"]["reference"]);
    let alone = check(&sandbox, "", "./awkward compute 1");
    assert!(alone["reference"]["from"] == "measured" && says(&alone, "of the cached one"), "{}", alone["report"]);
}

#[test]
fn a_reference_from_the_cache_is_not_taken_for_a_change_of_the_node() {
    let sandbox = sandbox();
    sandbox.sh("memsat run --quick --size 1MB --out small").ok();
    sandbox.sh("memsat check --reference small --out out -- ./awkward compute 1").ok();
    let origin = &sandbox.record("out")["check"]["reference"];
    assert!(origin["from"] == "small" && origin["tested"].is_null(), "{origin}");
}
