//! memsat ends nothing that the job left, replaces nothing that a person wrote, and keeps no secret.

use crate::check::CHECK;
use crate::common::*;

const READY: &str = "until [ -e ready ]; do sleep 0.01; done; rm ready";
const WAIT_FOR_GO: &str = "until [ -e go ]; do sleep 0.02; done";
/// The watcher is the only child of the memsat that the shell started last.
const KILL_WATCHER: &str =
    "until watcher=$(grep -ls \"^PPid:.$!$\" /proc/[0-9]*/status); [ \"$watcher\" ]; do sleep 0.01; done
    watcher=${watcher%/*}; kill -KILL ${watcher##*/}; while [ -e $watcher ]; do sleep 0.01; done";

#[test]
fn what_the_job_leaves_running_finishes_its_work() {
    let sandbox = Sandbox::new();
    sandbox.write("writer", format!("{WAIT_FOR_GO}; echo whole >> archive"));
    let settings = ["", "--scale --repeats 1", "PMI_RANK=0 MPI_LOCALNRANKS=1"];
    for (setting, start) in settings.into_iter().zip(["sh", "sh", "setsid nohup sh"]) {
        let (variables, options) = if setting.starts_with("--") { ("", setting) } else { (setting, "") };
        let check =
            format!("{variables} {CHECK} {options} --json -- sh -c '{start} writer 2> /dev/null &' 2> record.json");
        // The pipe stays open for as long as the writer lives.
        sandbox
            .sh(&format!("rm -f go archive; set -o pipefail; {{ {check}; status=$?; touch go; exit $status; }} | cat"))
            .ok();
        assert_eq!(sandbox.read("archive"), "whole\n", "{setting}");
        let record = sandbox.record(".");
        assert!(warns(&record, "leftover_processes") && record["check"]["verdict"] == "inconclusive", "{setting}");
    }
    sandbox.sh(&format!("{CHECK} --wait-children -- sh -c '(sleep 2.5; touch late) &' && test -e late")).ok();
}

#[test]
fn a_file_that_only_looks_like_memsats_is_kept() {
    let sandbox = Sandbox::new();
    let files = [
        ("echo 'Machine and settings: ask first' > f.txt", "report $FIXTURE -o f.txt"),
        ("memsat report $FIXTURE -o f.md; echo 'My conclusion' >> f.md", "report $FIXTURE -o f.md"),
        ("memsat report $FIXTURE -o f.csv; sed -i 2d f.csv", "report $FIXTURE -o f.csv"),
        ("memsat plot $FIXTURE -o f.svg; sed -i s/Jacobi/Ours/ f.svg", "plot $FIXTURE -o f.svg"),
        ("memsat report $FIXTURE -o f.prom; echo 'my_metric 1' >> f.prom", "report $FIXTURE -o f.prom"),
        (
            r"printf '\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\x06\0\0\0crc!size%s' IDAT > f.png",
            "plot $FIXTURE -o f.png",
        ),
        (r"printf '\x1f\x8b\x08\0\0\0\0\0\0\xffdata' > f.gz", "doctor --snapshot f.gz"),
        ("memsat markers f.m; echo '/* mine */' >> f.m/include/likwid.h", "markers f.m"),
        ("memsat man f.man; echo 'At our site' >> f.man/memsat-check.1", "man f.man"),
    ];
    let contents = || sandbox.sh("find f.* -type f | sort | xargs cksum").ok().out;
    for (prepare, command) in files {
        sandbox.sh(prepare).ok();
        let before = contents();
        sandbox.sh(&format!("memsat {command}")).fails(1, "--force");
        assert_eq!(contents(), before, "{command}");
        sandbox.sh(&format!("memsat {command} --force && memsat {command}")).ok();
        assert_ne!(contents(), before, "{command}");
    }
}

#[test]
fn memsats_own_unchanged_files_get_new_content_and_metrics_need_no_cache() {
    let (sandbox, mut other) = (Sandbox::new(), fixture());
    other["machine"]["host"] = "another".into();
    sandbox.write("other.json", other);
    for (variables, file) in [("", "a.md"), ("", "a.csv"), ("", "a.influx"), ("XDG_CACHE_HOME=/proc/none", "a.prom")] {
        sandbox
            .sh(&format!(
                "for record in $FIXTURE other.json; do {variables} memsat report $record -o {file} || exit; done"
            ))
            .ok();
        assert!(sandbox.read(file).contains("another"), "{file}");
    }
}

#[test]
fn arguments_are_saved_only_on_request() {
    let sandbox = Sandbox::new();
    let commands = [
        "sh -c 'sleep 0.5' --password=hunter2",
        "true https://me:hunter2@example.org/",
        "'mysql -phunter2'",
        "TOKEN=hunter2 true",
    ];
    for (index, command) in commands.iter().enumerate() {
        let scale = if index == 1 { "--scale --repeats 1 --cores 1" } else { "" };
        sandbox.sh(&format!("mkdir -p all; {CHECK} {scale} --out all/{index} -- {command} 2> all/{index}.log"));
        sandbox.sh(&format!("memsat report all/{index} -o all/{index}.csv")).ok();
    }
    assert_eq!(sandbox.sh("grep -rl hunter2 all cache").out, "");
    assert_eq!(sandbox.record("all/0")["check"]["command"], serde_json::json!(["sh"]));
    sandbox.sh(&format!("{CHECK} --save-arguments --out asked -- true 'a b'")).ok();
    assert_eq!(sandbox.record("asked")["check"]["command"], serde_json::json!(["true", "a b"]));
}

#[test]
fn the_job_finishes_with_its_own_status_when_the_watcher_dies() {
    let sandbox = Sandbox::new();
    sandbox.write("app", format!("touch ready; {WAIT_FOR_GO}; echo last line; exit $1"));
    for (options, status, expected) in
        [("", 0, 0), ("--out a", 7, 7), ("--expect not-saturated", 0, 3), ("--out b", 0, 1)]
    {
        let ran = sandbox.sh(&format!(
            "rm -f go; {CHECK} {options} -- sh app {status} & {READY}; {KILL_WATCHER}; touch go; wait $!"
        ));
        assert_eq!(ran.out, "last line\n");
        ran.fails(expected, "there is no report");
    }
    let ran = sandbox.sh(&format!("rm go; {CHECK} -- sh app 0 & {READY}; {KILL_WATCHER}; kill -TERM $!; wait $!"));
    assert_eq!((ran.code, ran.out.as_str()), (128 + 15, ""));
}

#[test]
fn children_are_still_waited_for_when_the_watcher_dies() {
    let app =
        format!("sh -c 'touch ready; {WAIT_FOR_GO}; (while kill -0 $$; do sleep 0.02; done; sleep 0.5; touch late) &'");
    let script =
        format!("{CHECK} --wait-children -- {app} & {READY}; {KILL_WATCHER}; touch go; wait $! && test -e late");
    Sandbox::new().sh(&script).ok();
}

#[test]
fn the_job_runs_even_if_the_watcher_dies_before_starting_it() {
    // Reading its reference from a pipe holds the watcher up.
    let check = "memsat check --reference pipe -- sh -c 'cat; exit 5' <<< typed";
    let ran = Sandbox::new().sh(&format!("mkfifo pipe; {check} & exec 7> pipe; {KILL_WATCHER}; wait $!"));
    assert_eq!((ran.code, ran.out.as_str()), (5, "typed\n"), "{ran:?}");
}

#[test]
fn killing_memsat_still_kills_the_command_that_it_stands_for() {
    let job = format!("{CHECK} -- sh -c 'touch ready; exec sleep 600' & {READY}; kill -KILL $!");
    Sandbox::new().sh(&format!("set -o pipefail; {{ {job}; }} | timeout 60 cat")).ok();
}

#[test]
fn a_job_without_markers_gets_no_library() {
    let sandbox = Sandbox::new();
    let shown =
        |options: &str| sandbox.sh(&format!("{CHECK} {options} -- sh -c 'echo \"$LD_PRELOAD$ASAN_OPTIONS\"'")).ok().out;
    assert_eq!(shown(""), "\n");
    assert!(shown("--markers").contains("libmemsat-markers.so"));
}
