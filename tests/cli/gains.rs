//! Saved checks of `flaws.c` and of its fixes, through today's analysis and report.

use crate::common::*;
use serde_json::Value;

const FLAWS: [(&str, &str, &str); 8] = [
    ("repeated_sweeps", "scale", "flaws.c:"),
    ("partial_lines", "weigh", "atoms"),
    ("write_allocate", "triad", "flaws.c:"),
    ("page_faults", "fill", ""),
    ("huge_pages", "look_up", "flaws.c:"),
    ("waiting", "rows", ""),
    ("serial", "alone", ""),
    ("shared_line", "count", "counters"),
];

fn path(flaw: &str, form: &str) -> String {
    format!("$PROJECT/tests/samples/flaws/{flaw}-{form}.json.gz")
}

fn pair(flaw: &str) -> String {
    format!("{} {}", path(flaw, "flawed"), path(flaw, "fixed"))
}

fn check(flaw: &str, form: &str) -> Value {
    Sandbox::new().sh(&format!("memsat report {} --json", path(flaw, form))).json()["check"].take()
}

#[test]
fn each_flaw_leads_its_range_holds_the_speedup_and_its_fix_has_no_gain() {
    for (flaw, function, array) in FLAWS {
        let gain = check(flaw, "flawed")["gains"][0].take();
        let speedup = number(&Sandbox::new().sh(&format!("memsat compare {} --json", pair(flaw))).json()["speedup"]);
        assert!(gain["kind"] == flaw && list(&gain["functions"]).contains(&function.into()), "{flaw}: {gain}");
        assert!(gain["arrays"][0].as_str().unwrap_or("").starts_with(array), "{gain}");
        assert!((number(&gain["low"])..=number(&gain["high"])).contains(&speedup), "{speedup}: {gain}");
        assert_eq!(check(flaw, "fixed")["gains"], Value::Array(Vec::new()), "{flaw}");
    }
}

#[test]
fn arrays_have_their_sizes_their_use_of_lines_and_their_part_of_the_traffic() {
    let triad = check("write_allocate", "flawed");
    assert_eq!(list(&triad["arrays"]).len(), 3);
    for array in list(&triad["arrays"]) {
        assert_near(number(&array["bytes"]), f64::from(1 << 28), 0.001, "its size");
        assert_near(number(&array["loaded_gbs"]), number(&triad["estimate"]["loaded_gbs"]) / 3.0, 0.3, "its rate");
        assert!(array["line_use"] == 1.0 && array["remote_share"] == 0.0 && array["kind"] == "allocation", "{array}");
    }
    let atoms = check("partial_lines", "flawed")["arrays"][0].take();
    assert!(atoms["name"] == "atoms" && atoms["bytes"] == 1 << 30, "{atoms}");
    assert_near(number(&atoms["line_use"]), 0.125, 0.1, "its use of lines");
}

#[test]
fn a_report_fits_one_screen_even_with_long_names_and_the_rest_is_there_on_request() {
    let sandbox = Sandbox::new();
    let long = "a_function_with_a_name_that_goes_on_and_on_and_on_until_it_differs_at_its";
    let rename = format!("s/\"scale\\./\"{long}_start./; s/\"shift\\./\"{long}_end./");
    sandbox
        .sh(&format!(
            "zcat {} | tr , '\\n' | sed '{rename}' | paste -sd, > long.json",
            path("repeated_sweeps", "flawed")
        ))
        .ok();
    for path in FLAWS.map(|(flaw, ..)| path(flaw, "flawed")).into_iter().chain(["long.json".into()]) {
        let report = sandbox.sh(&format!("memsat report {path} 2>&1")).ok().out;
        assert!(report.lines().count() <= 24 && report.lines().all(|line| line.chars().count() <= 100), "{report}");
        assert!(
            !report.to_lowercase().contains("inconclusive")
                && !report.contains("_omp_fn")
                && !report.contains("Arrays"),
            "{report}"
        );
    }
    let full = sandbox.sh("memsat report long.json --full").ok().out;
    assert!(["…", "its_start ", "its_end ", "Arrays", "thresholds"].iter().all(|words| full.contains(words)), "{full}");
}

#[test]
fn compare_sets_functions_side_by_side_and_marks_what_is_only_noise() {
    let sandbox = Sandbox::new();
    let fixed = sandbox.sh(&format!("memsat compare {} --json", pair("partial_lines"))).json();
    let weigh = find(&fixed["functions"], "name", "weigh");
    assert!(number(&weigh["before"]["loaded_gb"]) > 4.0 * number(&weigh["after"]["loaded_gb"]), "{weigh}");
    assert!(
        weigh["seconds_are_noise"] == false
            && weigh["loaded_is_noise"] == false
            && weigh["before"]["bound"] == "core_bandwidth"
    );

    let merged = sandbox.sh(&format!("memsat compare {} --json", pair("repeated_sweeps"))).json();
    assert!(find(&merged["functions"], "name", "scale")["after"].is_null());
    let same = path("repeated_sweeps", "flawed");
    let report = sandbox.sh(&format!("memsat compare {same} {same}")).ok().out;
    assert!(report.contains("which is within the noise") && report.contains("~ marks"), "{report}");
}

#[test]
fn the_gate_on_bytes_fails_on_growth_and_where_it_cannot_tell() {
    let sandbox = Sandbox::new();
    let gate = |before: &str, after: &str| {
        let ran = sandbox.sh(&format!("memsat compare {before} {after} --bytes-tolerance 10% --json"));
        (
            ran.code,
            serde_json::from_str::<Value>(&ran.out).unwrap()["bytes_gate"]["outcome"].as_str().unwrap().to_string(),
        )
    };
    let [flawed, fixed] = ["flawed", "fixed"].map(|form| path("repeated_sweeps", form));
    let few_hits = path("huge_pages", "flawed");
    sandbox.sh("memsat check --no-sampling --reference $FIXTURE --out blind -- true").ok();
    let outcomes = [
        gate(&flawed, &fixed),
        gate(&flawed, &flawed),
        gate(&fixed, &flawed),
        gate(&few_hits, &few_hits),
        gate(&fixed, "blind"),
    ];
    let wanted = [(0, "within"), (0, "within"), (3, "over"), (3, "too_noisy"), (3, "unknown")];
    assert_eq!(outcomes, wanted.map(|(code, outcome)| (code, outcome.to_string())));
    sandbox.sh("memsat compare $FIXTURE $FIXTURE --bytes-tolerance 10%").fails(2, "two records of `check`");
}

/// Each iteration sweeps the points once, and its other loops find each block in the cache.
#[test]
fn a_code_that_is_already_blocked_is_not_told_to_merge_its_loops() {
    let check = Sandbox::new().sh("memsat report $PROJECT/tests/samples/kmeans.json.gz --json").json()["check"].take();
    assert_eq!(check["functions"][1]["name"], "lloyd_iter_chunked_dense");
    assert!(list(&check["gains"]).iter().all(|gain| gain["kind"] != "repeated_sweeps"), "{}", check["gains"]);
}

#[test]
fn a_sum_after_the_last_time_step_is_not_worth_merging() {
    let gains =
        &Sandbox::new().sh("memsat report $PROJECT/tests/samples/particles.json.gz --json").json()["check"]["gains"];
    assert!(list(gains).len() == 1 && gains[0]["kind"] == "more_cores", "{gains}");
}
