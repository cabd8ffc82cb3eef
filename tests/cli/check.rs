use crate::common::*;

/// The fixture spares the tests a reference of their own on machines that have counters.
pub const CHECK: &str = "memsat check --reference $FIXTURE";

#[test]
fn the_application_keeps_its_arguments_streams_limits_and_status() {
    let sandbox = Sandbox::new();
    sandbox.write("app", "printf '%s|' \"$@\"; cat; cat <&7; ulimit -Sn; grep SigBlk /proc/self/status; exit 42");
    let [plain, watched] = ["", &format!("{CHECK} --expect saturated --out out --")].map(|prefix| {
        sandbox.sh(&format!("ulimit -Sn 200; echo typed | {prefix} bash app 'a b' '$HOME' '{{n}}' --json 7<<<seventh"))
    });
    assert!(plain.out.starts_with("a b|$HOME|{n}|--json|typed\nseventh\n200\n"));
    assert_eq!((watched.code, &watched.out), (42, &plain.out));
    assert_eq!(sandbox.record("out")["check"]["exit_status"], 42);
}

#[test]
fn no_evidence_is_inconclusive_and_misses_both_gates() {
    let sandbox = Sandbox::new();
    for expectation in ["saturated", "not-saturated"] {
        let ran = sandbox.sh(&format!("{CHECK} --expect {expectation} -- true"));
        assert!(ran.out.is_empty());
        ran.fails(3, "Inconclusive");
    }
}

#[test]
fn samples_clear_a_sleeper_unless_they_are_turned_off() {
    let sandbox = Sandbox::new();
    let ran =
        sandbox.sh(&format!("{CHECK} --out on -- sleep 0.8 && {CHECK} --no-sampling --out off -- sleep 0.8")).ok();
    let [on, off] = ["on", "off"].map(|dir| sandbox.record(dir)["check"].take());
    assert!(off["verdict"] == "inconclusive" && off["bound"] == "unknown" && off["sampling"].is_null());
    let sampling = &on["sampling"];
    let is_refused = !sampling["refusal"].is_null() || !sampling["kernel_limit"].is_null();
    assert_eq!(is_refused, sampling["method"] != "watchpoints" && sampling["method"] != "samples", "{sampling}");
    // Where the debug registers work at all, they must pass their self-check.
    assert!(sampling["watchpoint_costs"].is_null() || sampling["method"] == "watchpoints", "{sampling}");
    if is_refused && on["estimate"].is_null() {
        // Referenced pages fail their self-check on some CPUs, and memsat says so before the job.
        return assert!(ran.err.starts_with("memsat: The traffic cannot be estimated"), "{}", ran.err);
    }
    assert!(on["bound"] == "idle" && on["estimate"]["loaded_gbs"] == 0.0, "{sampling}: {}", ran.err);
}

#[test]
fn a_job_may_overwrite_a_program_that_was_sampled() {
    let job = "cp $(which bash) app; ./app -c 'while ((SECONDS < 2)); do :; done'; : > app; sleep 0.3; echo done";
    assert_eq!(Sandbox::new().sh(&format!("{CHECK} -- bash -c \"{job}\"")).ok().out, "done\n");
}

#[test]
fn a_missing_or_crashing_application_leaves_a_record_marked_incomplete() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{CHECK} --out missing -- ./nothing")).fails(1, "cannot start ./nothing");
    assert_eq!(sandbox.record("missing")["check"]["verdict"], "inconclusive");
    sandbox.sh(&format!("{CHECK} --out crashed -- sh -c 'kill -SEGV $$'")).fails(139, "status 139");
    assert_eq!(sandbox.record("crashed")["complete"], false);
}

#[test]
fn every_rank_waits_for_its_children_when_asked() {
    let app = "sh -c '(sleep 2.5; touch late$PMI_RANK) &'";
    let job = format!(
        "for rank in 0 1; do PMI_RANK=$rank MPI_LOCALNRANKS=2 {CHECK} --out job --wait-children -- {app} & done"
    );
    Sandbox::new().sh(&format!("{job}; wait; test -e late0 -a -e late1")).ok();
}

#[test]
fn work_that_a_launchers_daemon_runs_is_never_cleared() {
    let script = format!(
        "printf '#!/bin/sh\\nsleep 1' > srun; chmod +x srun; {CHECK} --scale --repeats 1 --expect not-saturated -- ./srun"
    );
    Sandbox::new().sh(&script).fails(3, "The command ran srun");
}

#[test]
fn signals_reach_the_application() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "app",
        "trap 'echo first' USR1; trap 'echo second; exit 7' TERM; touch ready; while :; do sleep 0.05; done",
    );
    let script = "until [ -e ready ]; do sleep 0.01; done; kill -USR1 $!; until [ -s log ]; do sleep 0.01; done; kill -TERM $!; wait $!";
    assert_eq!(sandbox.sh(&format!("{CHECK} --out out -- bash app > log & {script}")).code, 7);
    assert_eq!((sandbox.read("log").as_str(), &sandbox.record("out")["complete"]), ("first\nsecond\n", &false.into()));
}

#[test]
fn a_process_that_was_only_attached_to_survives_memsat() {
    let sandbox = Sandbox::new();
    let script = format!(
        "sleep 600 & app=$!; {CHECK} --pid $app --duration 300ms --out out || exit 1
        for signal in TERM KILL; do {CHECK} --pid $app --out $signal &
            until [ -e $signal/record.json ]; do sleep 0.01; done; kill -$signal $!; wait $!; done; kill $app"
    );
    sandbox.sh(&script).ok();
    assert!(number(&sandbox.record("out")["check"]["seconds"]) >= 0.3);
    sandbox.sh("memsat check --pid 4000000000").fails(1, "no running process");
}

#[test]
fn scale_pins_fills_in_the_core_count_and_clears_a_sleeper() {
    let sandbox = Sandbox::new();
    // Long enough for the start of its processes to be next to nothing, even on a slow and crowded core.
    let app = "sh -c 'echo {n} $OMP_NUM_THREADS $(env -u OMP_NUM_THREADS nproc); sleep 2'";
    let out = sandbox.sh(&format!("{CHECK} --scale --repeats 1 --expect not-saturated -- {app}")).ok().out;
    assert!(
        out.contains("1 1 1\n") && out.lines().all(|line| line.split(' ').all(|word| line.starts_with(word))),
        "{out}"
    );
}

#[test]
fn ranks_share_one_record_that_lasts_until_the_last_has_ended() {
    let sandbox = Sandbox::new();
    let job = "export OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=3
        for rank in 0 1 2; do
            OMPI_COMM_WORLD_RANK=$rank memsat check --out job -- sh -c \"touch started$rank; sleep 0.$((rank * 4))\" &
            until [ -e started$rank ]; do sleep 0.01; done
        done; wait";
    assert!(sandbox.sh(job).ok().err.contains("memsat run --out job/reference && memsat report job"));
    let merged = sandbox.sh("mkdir job/silent; memsat report job --json").json();
    assert_eq!((&merged["nodes"][0]["ranks"], &merged["missing"]), (&vec![0, 1, 2].into(), &vec!["silent"].into()));
    assert!(merged["missing_ranks"] == "3" && number(&merged["nodes"][0]["seconds"]) >= 0.8);
    assert_eq!(sandbox.sh("find cache -name '*.json'").out, "", "no reference is measured inside a job");
}

#[test]
fn markers_are_not_written_over_likwids_own_files() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .sh("memsat markers 'my markers' && memsat markers 'my markers' && ls 'my markers'/*")
            .ok()
            .out
            .contains("liblikwid.so")
    );
    sandbox.write("likwid/lib/liblikwid.so", "theirs");
    sandbox.sh("memsat markers likwid --force").fails(1, "LIKWID's own files");
}

#[test]
fn the_help_shows_the_placeholder_and_bytes_need_a_unit() {
    let sandbox = Sandbox::new();
    let help = sandbox.sh("memsat check --help").ok().out;
    assert!(help.contains("mpirun -n {n} ./app") && help.matches("{n}").count() == 2, "{help}");
    sandbox.sh("memsat man pages && grep -F 'n {n} ./app' pages/memsat-check.1").ok();
    sandbox.sh("memsat check --bytes 14.7 -- true").fails(2, "14.7GB");
}
