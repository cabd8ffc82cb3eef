use crate::common::*;
use serde_json::Value;

const NASTY: &str = "=<b>&\"x\"|'y'";

/// Conclusions, which a later analysis may draw better. Their fields stay.
const DERIVED: [&str; 6] = ["knee", "evidence", "advice", "estimate", "functions", "phases"];

/// Whether `kept` has every field and every measured value that `original` has.
fn holds(kept: &Value, original: &Value) -> bool {
    match (kept, original) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, value)| match DERIVED.contains(&key.as_str()) {
                true => kept
                    .get(key)
                    .is_some_and(|own| value.as_object().into_iter().flatten().all(|(key, _)| own.get(key).is_some())),
                false => kept.get(key).is_some_and(|own| holds(own, value)),
            })
        }
        (Value::Array(own), Value::Array(items)) => {
            own.len() == items.len() && own.iter().zip(items).all(|(a, b)| holds(a, b))
        }
        _ => kept == original,
    }
}

#[test]
fn every_saved_record_opens_whole_and_in_every_format() {
    for file in std::fs::read_dir(format!("{PROJECT}/tests/fixtures")).unwrap().map(|entry| entry.unwrap().path()) {
        let (sandbox, original) = (Sandbox::new(), serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap());
        assert!(holds(&sandbox.sh(&format!("memsat report {file:?} --json")).json(), &original), "{file:?}");
        sandbox
            .sh(&format!(
                "for format in text html markdown csv; do memsat report {file:?} --format $format -o out || exit; done"
            ))
            .ok();
        assert_eq!(sandbox.sh("ls out | grep -c '^report[.]'").out, "4\n");
    }
}

#[test]
fn the_published_schema_is_printed() {
    Sandbox::new().sh("memsat schema | diff - $PROJECT/docs/record.schema.json").ok();
}

#[test]
fn newer_damaged_deep_and_endless_files_get_a_clear_message() {
    let sandbox = Sandbox::new();
    sandbox.write("newer.json", r#"{"format": 2, "machine": 7}"#);
    sandbox.sh("memsat report newer.json").fails(1, "install a newer memsat");
    sandbox.sh("head -c 999 $FIXTURE > cut.json; memsat report cut.json").fails(1, "not a whole memsat record");
    sandbox.write("deep.json", "[".repeat(100_000));
    sandbox.sh("memsat report deep.json").fails(1, "not a whole memsat record");
    sandbox.sh("memsat knee /dev/zero").fails(1, "over the limit");
    sandbox.sh("truncate -s 1G huge; memsat explain huge").fails(1, "over the limit");
    sandbox.sh("cp $FIXTURE own.json; memsat report own.json -o ./own.json --format csv").fails(1, "is a saved record");
}

#[test]
fn names_stay_text_in_every_format_and_hosts_can_be_left_out() {
    let (sandbox, mut record) = (Sandbox::new(), fixture());
    record["machine"]["host"] = NASTY.into();
    sandbox.write("nasty.json", record);
    let shown = |options: &str| sandbox.sh(&format!("memsat report nasty.json {options}")).ok().out;
    assert!(!shown("--format html").contains("<b>") && shown("--format html").contains("&lt;b&gt;&amp;"));
    assert!(shown("--format markdown").contains("=&lt;b&gt;&amp;\"x\"&#124;'y'"));
    assert!(shown("--format csv").lines().nth(1).unwrap().starts_with("\"'=<b>&\"\"x\"\"|'y'\",stream,"));
    for format in ["text", "html", "markdown", "csv", "json"] {
        assert!(!shown(&format!("--no-hosts --format {format}")).contains("'y'"), "{format}");
    }
    sandbox.sh("memsat report nasty.json -o 'docs/a node.md' && grep -F '](a-node-sweep.svg)' docs/*.md && test -s docs/a-node-sweep.svg").ok();
}

#[test]
fn plots_overlay_records_and_curves_and_repeat_byte_for_byte() {
    let sandbox = Sandbox::new();
    sandbox.write("solver.csv", "cores;MB/s\n1;10000\n2;19000\n3;20000\n4;20000\n");
    let plot = "memsat plot $FIXTURE solver.csv --label node --theme dark --size 800x450 --title Ours";
    sandbox
        .sh(&format!(
            "for name in a b; do {plot} -o $name.svg && {plot} -o $name.png; done; cmp a.svg b.svg && cmp a.png b.png"
        ))
        .ok();
    assert!(
        ["Ours", "node: Jacobi", "knee: 2 cores, solver", "width=\"800\" height=\"450\""]
            .iter()
            .all(|part| sandbox.read("a.svg").contains(part))
    );
    let knee = sandbox.sh("memsat knee solver.csv --json").json();
    assert!(knee["verdict"] == "saturates" && knee["knee_cores"] == 2 && knee["plateau_gbs"] == 20.0);
    sandbox.sh("memsat plot solver.csv -o a.pdf").fails(2, ".svg or .png");
    sandbox.sh("memsat report $FIXTURE -o a.pdf").fails(2, "must end in .html");
    sandbox.sh("memsat plot a.svg -o c.svg").fails(1, "give the record.json");
    sandbox.sh("memsat plot $FIXTURE --figure timeline -o c.svg").fails(1, "memsat check --out");
}

#[test]
fn compare_finds_the_slow_node_and_gates_on_a_baseline() {
    let sandbox = Sandbox::new();
    for (host, factor) in [("a", 1.0), ("b", 0.99), ("c", 0.8), ("d", 1.01)] {
        let mut record = fixture();
        record["machine"]["host"] = host.into();
        for kernel in
            record["stream"].as_array_mut().unwrap().iter_mut().flat_map(|it| it["kernels"].as_array_mut().unwrap())
        {
            kernel["best_gbs"] = (factor * number(&kernel["best_gbs"])).into();
        }
        sandbox.write(&format!("fleet/{host}/record.json"), record);
    }
    let compared = sandbox.sh("memsat compare fleet --out page --json").json();
    assert_eq!(
        list(&compared["nodes"]).iter().map(|node| node["outlier"] == true).collect::<Vec<_>>(),
        [false, false, true, false]
    );
    assert!(
        sandbox.read("page/fleet.svg").contains("outlier")
            && sandbox.sh("memsat compare fleet/a fleet/c").ok().out.contains("c reaches 80% of a's")
    );
    assert_eq!(
        ["5%", "25%"].map(|it| sandbox.sh(&format!("memsat compare fleet --baseline $FIXTURE --tolerance {it}")).code),
        [3, 0]
    );
}

#[test]
fn a_stream_log_serves_as_a_reference_with_its_write_allocate_left_open() {
    let sandbox = Sandbox::new();
    sandbox.write("stream.log", "Function Best Rate MB/s\nTriad: 90000.0 0.1 0.1 0.1\n");
    let row = "VecAXPY 100 1.0 1.0e+00 1.0 2.00e+09 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 10000";
    let explained = sandbox
        .sh(&format!("echo '{row}' | memsat explain - --ranks 16 --nodes 2 --reference stream.log --json"))
        .json();
    assert!(
        explained["files"][0]["events"][0]["gbs"] == 120.0
            && explained["files"][0]["events"][0]["reference_share"] == 0.5
    );
    sandbox.sh("memsat check --reference stream.log --bytes 1MB --expect not-saturated -- sleep 0.3").ok();
}

#[test]
fn metrics_replace_their_own_file_and_an_incomplete_baseline_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.sh("for name in a.prom a.prom a.influx a.influx; do memsat report $FIXTURE -o $name || exit; done").ok();
    assert!(
        sandbox
            .read("a.prom")
            .contains(r#"{host="epyc-vm",domain="node",source="timed",kernel="triad",record="run"} "#)
    );
    assert!(sandbox.read("a.influx").starts_with("mem_bw_kernel,hostname=epyc-vm,type=node,type-id=0,unit=GB/s,"));
    let mut cut_short = fixture();
    cut_short["complete"] = false.into();
    sandbox.write("cut.json", cut_short);
    sandbox.sh("memsat compare $FIXTURE --baseline cut.json").fails(1, "baseline is incomplete");
}

#[test]
fn an_option_that_can_have_no_effect_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("streams.log", "1 10000.0 Rate (MB/s)\n2 19000.0 Rate (MB/s) 1.9\n4 21000.0 Rate (MB/s) 2.1\n");
    let commands = [
        ("knee streams.log", "--unit GB/s"),
        ("explain streams.log", "--gpus 2"),
        ("explain streams.log", "--seconds 2"),
        ("report $FIXTURE", "--cluster main"),
        ("report $FIXTURE", "--reference $FIXTURE"),
        ("plot $FIXTURE --figure stream --force -o a.svg", "--y-label Rate"),
        ("run --quick --size 1MB --threads 1 --no-save", "--gpu-timeout 5s"),
    ];
    for (command, option) in commands {
        let [without, with] = ["", option].map(|option| sandbox.sh(&format!("memsat {command} {option}")).ok().err);
        let warning = format!("{} is only for", option.split(' ').next().unwrap());
        assert!(with.contains(&warning) && !without.contains("is only for"), "{command} {option}: {with}");
    }
}

#[test]
fn each_job_is_judged_by_the_references_in_its_own_folder() {
    let sandbox = Sandbox::new();
    sandbox.sh("memsat check --no-sampling --reference $FIXTURE --out one -- true").ok();
    let mut check = sandbox.record("one");
    check["stream"] = serde_json::json!([]);
    let missing = serde_json::json!({"kind": "evidence_missing", "text": "There is no reference: it failed."});
    check["warnings"] = serde_json::json!([missing]);
    for (job, host) in [("first", "n1"), ("second", "n2")] {
        let mut reference = fixture();
        check["machine"]["host"] = host.into();
        reference["machine"] = check["machine"].clone();
        sandbox.write(&format!("{job}/{host}/record.json"), &check);
        sandbox.write(&format!("{job}/reference/{host}/record.json"), reference);
    }
    let merged = sandbox.sh("memsat report first second --json").json();
    assert!(list(&merged["nodes"]).iter().all(|node| node["reference_gbs"].is_f64()), "{merged}");
    let alone = sandbox.sh("memsat report first/n1 --reference first/reference --json").json();
    assert!(!warns(&alone, "evidence_missing"));
    sandbox.sh("mkdir first/n3 && memsat plot first -o job.svg").ok();
    assert!(sandbox.read("job.svg").contains("\nn3\n"));
}

#[test]
fn two_checks_on_a_node_that_has_changed_say_so_in_one_line() {
    let sandbox = Sandbox::new();
    sandbox.sh("memsat check --no-sampling --reference $FIXTURE --out one -- true").ok();
    for (name, factor) in [("before", 2.0), ("after", 1.0)] {
        let mut record = sandbox.record("one");
        record["check"]["reference"]["from"] = "cache".into();
        for reference in record["stream"].as_array_mut().unwrap() {
            for list in ["scan", "kernels"] {
                for result in reference[list].as_array_mut().unwrap() {
                    let seconds = result["timing"]["seconds"].as_array_mut().unwrap();
                    seconds.iter_mut().for_each(|it| *it = (factor * number(it)).into());
                }
            }
            for result in reference["kernels"].as_array_mut().unwrap() {
                result["best_gbs"] = (number(&result["best_gbs"]) / factor).into();
            }
        }
        sandbox.write(&format!("{name}/record.json"), record);
    }
    let text = sandbox.sh("memsat compare before after").ok().out;
    assert!(text.contains("own triad was 2.00× as fast") && !text.contains("DIMM"), "{text}");
}

#[test]
fn compare_never_sets_a_reference_against_itself() {
    let sandbox = Sandbox::new();
    sandbox.sh("memsat check --no-sampling --reference $FIXTURE --out one -- true").ok();
    for from in ["cache", "a file"] {
        for (name, seconds) in [("before", 8.8), ("after", 1.0)] {
            let mut record = sandbox.record("one");
            record["check"]["seconds"] = seconds.into();
            record["check"]["reference"]["from"] = from.into();
            sandbox.write(&format!("{name}/record.json"), record);
        }
        let compared = sandbox.sh("memsat compare before after --json").json();
        assert!(compared["speedup"] == 8.8 && list(&compared["nodes"]).iter().all(|it| it["relative"].is_null()));
        let text = sandbox.sh("memsat compare before after").ok().out;
        assert!(text.contains("8.80× as fast") && !text.contains("100%"), "{text}");
        for paths in
            ["before $FIXTURE", "after --baseline before", "after --baseline $FIXTURE", "$FIXTURE --baseline after"]
        {
            sandbox.sh(&format!("memsat compare {paths}")).fails(1, "no reference of");
        }
    }
}
