//! Saved samples of our own programs, through today's analysis. No clock is involved.
//!
//! `tests/samples/README.md` says how they were taken.

use crate::common::*;
use serde_json::Value;

fn replayed(name: &str) -> Value {
    Sandbox::new().sh(&format!("memsat report $PROJECT/tests/samples/{name} --json")).json()["check"].take()
}

#[test]
fn each_program_gets_its_bound_and_a_range_that_holds_what_it_printed() {
    let programs = [
        ("dynamic", "core_bandwidth", "triad", 0.2),
        ("sparse", "core_bandwidth", "sparse", 0.2),
        ("field64", "core_bandwidth", "strided", 0.2),
        ("memcpy", "core_bandwidth", "memmove", 0.2),
        ("random", "latency", "random_reads", 0.4),
        ("reused", "compute", "triad", 0.4),
    ];
    for (name, bound, function, tolerance) in programs {
        let check = replayed(name);
        let truth = std::fs::read_to_string(format!("{PROJECT}/tests/samples/{name}/truth")).unwrap();
        let truth: f64 = truth.trim().parse().unwrap();
        let estimate = &check["estimate"];
        assert_near(number(&estimate["loaded_gbs"]), truth, tolerance, name);
        assert!((number(&estimate["low"])..=number(&estimate["high"])).contains(&truth), "{name}: {estimate}");
        assert!(check["bound"] == bound && estimate["method"] == "watchpoints", "{name}: {estimate}");
        assert!(check["functions"][0]["name"].as_str().unwrap().contains(function), "{}", check["functions"][0]);
    }
}

#[test]
fn data_in_the_cache_is_no_traffic_and_a_spinning_thread_waits() {
    for (name, bound) in [("l3", "compute"), ("spin", "waiting")] {
        let check = replayed(name);
        assert!(check["bound"] == bound && number(&check["estimate"]["loaded_gbs"]) < 0.1, "{}", check["estimate"]);
    }
}

/// As on AMD's cores. The copy's own pointer must then give the rate.
#[test]
fn a_copy_that_watchpoints_would_slow_is_measured_without_them() {
    let sandbox = Sandbox::new();
    let slow = "s/\"copy_slowdown\":[0-9.]*/\"copy_slowdown\":3.2/";
    let script = format!(
        "cp -r $PROJECT/tests/samples/memcpy slowed && zcat slowed/samples.jsonl.gz | sed '1{slow}' | gzip > edited
        mv edited slowed/samples.jsonl.gz && memsat report slowed --json"
    );
    let check = sandbox.sh(&script).json()["check"].take();
    assert!(number(&check["sampling"]["losses"]["slowed_copy"]) > 0.0);
    assert_near(
        number(&check["estimate"]["loaded_gbs"]),
        sandbox.read("slowed/truth").trim().parse().unwrap(),
        0.15,
        "memcpy",
    );
}

#[test]
fn the_record_alone_gives_what_its_samples_do_and_holds_no_address() {
    let sandbox = Sandbox::new();
    sandbox.sh("memsat report $PROJECT/tests/samples/sparse --json > record.json").ok();
    let alone = sandbox.sh("memsat report record.json --json").json()["check"].take();
    assert_eq!(alone["estimate"], replayed("sparse")["estimate"]);
    // Addresses of mapped memory have fifteen digits.
    let text = sandbox.read("record.json");
    let mut numbers = text.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    assert_eq!(numbers.find(|it| !it.contains('.') && it.len() == 15), None);
}

#[test]
fn damaged_samples_are_named_and_another_runs_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.sh("cp -r $PROJECT/tests/samples/sparse cut && truncate -s 9000 cut/samples.jsonl.gz").ok();
    sandbox.sh("memsat report cut").fails(1, "cannot replay cut/samples.jsonl.gz");
    sandbox.sh("cp $FIXTURE cut/record.json && memsat report cut").ok();
    sandbox.sh("cp $PROJECT/tests/fixtures/format-1-estimate.json cut/record.json && memsat report cut").ok();
}

#[test]
fn samples_are_saved_only_on_request_and_for_their_owner_alone() {
    let sandbox = Sandbox::new();
    let busy = "--reference $FIXTURE -- bash -c 'while ((SECONDS < 2)); do :; done'";
    sandbox.sh(&format!("memsat check --save-samples {busy}")).fails(2, "--out");
    let ran = sandbox.sh(&format!("memsat check --save-samples --out with {busy}")).ok();
    let saved = sandbox.record("with")["check"].take();
    if !["watchpoints", "samples"].map(Value::from).contains(&saved["sampling"]["method"]) {
        return assert!(ran.err.contains("no samples were saved"), "{}", ran.err);
    }
    assert_eq!(sandbox.sh("stat -c %a with/samples.jsonl.gz").ok().out, "600\n");
    let again = sandbox.sh("memsat report with --json").json()["check"].take();
    let [saved_functions, functions] = [&saved, &again].map(|check| &check["functions"][0]);
    assert_near(number(&functions["share"]), number(&saved_functions["share"]), 0.01, "the top function's share");
    assert_eq!(list(&again["sampling"]["windows"]).len(), list(&saved["sampling"]["windows"]).len());
    sandbox.sh("memsat check --reference $FIXTURE --out without -- true && ! ls without/samples*").ok();
}
