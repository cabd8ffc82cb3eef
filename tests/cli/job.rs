//! Under `check` the job is as it would be alone, and only a run that was seen whole is cleared.

use crate::check::CHECK;
use crate::common::*;

/// Clears any run of a tenth of a second or more that it sees whole.
const CLEARING: &str = "memsat check --reference reference --bytes 1MB --force --out out";
const READY: &str = "until [ -e ready ]; do sleep 0.01; done; rm ready";

#[test]
fn processes_that_the_shell_started_are_left_alone() {
    let sandbox = Sandbox::new();
    // Each becomes a child of memsat, which takes the shell's place, and outlives it.
    let later = "while kill -0 $$ 2> /dev/null; do sleep 0.02; done";
    let scripts = [
        format!("exec {CHECK} -- true 2> >({later}; cat > log1)"),
        format!("exec {CHECK} -- echo hi > >({later}; cat > log2)"),
        format!("({later}; echo late > log3) & exec {CHECK} --wait-children -- true"),
    ];
    (1..).zip(&scripts).for_each(|(number, script)| sandbox.write(&format!("script{number}"), script));
    let ran = sandbox.sh("for number in 1 2 3; do (bash script$number; true) & done | cat").ok();
    assert!(sandbox.read("log1").contains("Inconclusive") && !ran.err.contains("outlived"), "{ran:?}");
    assert_eq!([sandbox.read("log2"), sandbox.read("log3")], ["hi\n", "late\n"]);
}

#[test]
fn limits_masks_and_descriptors_are_handed_on() {
    let sandbox = Sandbox::new();
    let app = "bash -c 'ulimit -a; umask; grep -E \"^Sig(Ign|Blk)\" /proc/self/status; ls /proc/self/fd'";
    for setting in ["true", "ulimit -f 1000", "ulimit -f 0", "trap '' PIPE HUP CHLD", "umask 077", "exec <&-"] {
        let [alone, watched] =
            ["env", &format!("{CHECK} --")].map(|prefix| sandbox.sh(&format!("{setting}; {prefix} {app}")));
        assert_eq!((watched.code, &watched.out), (0, &alone.out), "{setting}: {}", watched.err);
    }
}

#[test]
fn no_one_else_can_write_the_preloaded_library() {
    let sandbox = Sandbox::new();
    let app = "sh -c 'find cache temporary -mindepth 1 -printf \"%m\\n\" | sort -u'";
    for cache in ["XDG_CACHE_HOME=/proc/none", ""] {
        let script =
            format!("mkdir -p temporary cache; umask 000; TMPDIR=$PWD/temporary {cache} {CHECK} --markers -- {app}");
        assert_eq!(sandbox.sh(&script).ok().out, "644\n755\n");
    }
}

#[test]
fn what_sigkill_leaves_is_a_record_and_a_folder_that_the_next_run_removes() {
    let sandbox = Sandbox::new();
    let check = format!("TMPDIR=$PWD/temporary XDG_CACHE_HOME=/proc/none {CHECK} --markers");
    let killed =
        format!("mkdir temporary; {check} --out out -- sh -c 'touch ready; exec sleep 600' & {READY}; kill -KILL $!");
    sandbox.sh(&killed).ok();
    assert!(sandbox.record("out")["complete"] == false && sandbox.sh("ls temporary").out.starts_with("memsat-"));
    assert_eq!(sandbox.sh(&format!("{check} -- true; ls -A temporary")).out, "");
}

#[test]
fn a_run_that_was_not_seen_whole_is_not_cleared() {
    let sandbox = Sandbox::new();
    sandbox.write_reference();
    sandbox.write("tidy", "trap 'exit 0' INT TERM; sleep 0.3; touch ready; while :; do sleep 0.05; done");
    sandbox.write("rank", "touch ready; sleep 0.3; exit $((PMI_RANK * 9))");
    let waits = "sh -c 'touch ready; until [ -e go ]; do sleep 0.05; done'";
    let ranks = format!(
        "for rank in 0 1; do PMI_RANK=$rank MPI_LOCALNRANKS=2 {CLEARING} -- sh rank & {READY}; done; wait; mv out/*/record.json out"
    );
    let runs = [
        (format!("{CLEARING} -- sleep 0.3"), 0, "computed from the declared bytes"),
        (ranks, 0, "Rank 1 ended with status 9"),
        (format!("set -m; {CLEARING} -- bash tidy & {READY}; kill -INT -$!; wait $!"), 0, "interrupted"),
        (format!("{CLEARING} -- bash tidy & {READY}; kill -TERM $!; wait $!"), 0, "interrupted"),
        (
            format!("{CLEARING} -- sh -c '(until [ -e go ]; do sleep 0.05; done) & sleep 0.3'; touch go"),
            0,
            "left work running",
        ),
        (
            format!(
                "set -m; {CLEARING} -- {waits} & {READY}; kill -TSTP -$!; sleep 2; touch go; kill -CONT -$!; wait -f $!"
            ),
            0,
            "was stopped for",
        ),
    ];
    for (index, (script, code, words)) in runs.into_iter().enumerate() {
        let ran = sandbox.sh(&format!("rm -rf out go; {script}"));
        let check = &sandbox.record("out")["check"];
        let verdict = if index == 0 { "not_saturated" } else { "inconclusive" };
        assert!(
            ran.code == code && check["verdict"] == verdict && check["evidence"][0].to_string().contains(words),
            "{script}: {ran:?}"
        );
    }
}

#[test]
fn neither_a_pause_nor_the_wait_for_leftovers_is_run_time() {
    let sandbox = Sandbox::new();
    let app = "sh -c '(until [ -e end ]; do sleep 0.05; done) & touch ready; until [ -e go ]; do sleep 0.05; done'";
    let started = std::time::Instant::now();
    sandbox.sh(&format!("set -m; {CHECK} --out out -- {app} & {READY}; kill -TSTP -$!; sleep 2; touch go; kill -CONT -$!; wait -f $!; touch end")).ok();
    assert!(number(&sandbox.record("out")["check"]["seconds"]) < started.elapsed().as_secs_f64() - 3.0);
}

#[test]
fn scale_does_not_clear_reruns_that_skip_the_work() {
    let script = format!(
        "{CHECK} --scale --repeats 1 --expect not-saturated -- sh -c '[ -e done ] || sleep 3; touch done; sleep 0.1'"
    );
    Sandbox::new().sh(&script).fails(3, "did not do the same work");
}

#[test]
fn reruns_wait_for_children_as_the_watched_run_does() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{CHECK} --scale --cores 1 --repeats 1 --wait-children --out out -- sh -c 'sleep 0.5 &'")).ok();
    assert!(number(&sandbox.record("out")["check"]["scale"]["points"][0]["seconds"][0]) >= 0.5);
}

#[test]
fn scale_states_its_needs_first_and_skips_the_counts_that_a_command_refuses() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .sh(&format!("{CHECK} --scale --repeats 1 --out out -- sh -c 'echo on {{n}} >&2; [ {{n}} = 1 ] && sleep 0.3'"))
        .ok();
    let (_, reruns) = ran.err.split_once("Estimated: about").unwrap();
    assert!(reruns.contains("of memory for") && reruns.contains("\non 1\n"), "{ran:?}");
    let scale = &sandbox.record("out")["check"]["scale"];
    let has_two_cores = list(&scale["cpu_order"]).len() > 1;
    assert!(list(&scale["points"]).len() == 1 && (scale["refused_cores"][0] == 2) == has_two_cores, "{scale}");
    assert_eq!(sandbox.sh(&format!("{CHECK} --scale --repeats 1 --cores 1 -- echo {{n}}")).ok().out, "1\n1\n");
    sandbox.sh(&format!("{CHECK} --scale --cores 1,60000 -- touch ran")).fails(2, "stays in one NUMA domain");
    sandbox.sh(&format!("{CHECK} --scale -- sh -c 'exit 5; {{n}}'")).fails(5, "status 5");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_job_without_evidence_says_so_and_each_piece_of_advice_once() {
    let sandbox = Sandbox::new();
    sandbox.sh("PMI_RANK=0 MPI_LOCALNRANKS=1 memsat check --out job -- true").ok();
    assert!(sandbox.sh("memsat report job").ok().out.starts_with("Inconclusive: there is no verdict on 1 of 1 node."));
    let report = sandbox.sh(&format!("{CHECK} --full --out out -- true")).ok().err;
    if let Some(fix) = sandbox.record("out")["counters"]["obstacle"]["fix"].as_str() {
        assert_eq!(report.split_whitespace().collect::<Vec<_>>().join(" ").matches(fix).count(), 1, "{report}");
    }
}
