//! What memsat does to files that are there already, and with the text that users give it.

use crate::check::CHECK;
use crate::common::*;

const WRITERS: [(&str, &str); 9] = [
    ("memsat report $FIXTURE -o", "a.txt"),
    ("memsat report $FIXTURE -o", "a.md"),
    ("memsat report $FIXTURE -o", "a.csv"),
    ("memsat report $FIXTURE -o", "a.html"),
    ("memsat report job -o", "job.txt"),
    ("memsat report job -o", "job.md"),
    ("memsat plot $FIXTURE -o", "a.svg"),
    ("memsat plot $FIXTURE -o", "a.png"),
    ("memsat doctor --snapshot", "a.tar.gz"),
];

#[test]
fn a_users_file_is_replaced_only_with_force_and_our_own_freely() {
    let sandbox = Sandbox::new();
    sandbox.sh("PMI_RANK=0 MPI_LOCALNRANKS=1 memsat check --out job -- true").ok();
    for (command, file) in WRITERS {
        sandbox.write(file, "mine");
        sandbox.sh(&format!("{command} {file}")).fails(1, "--force");
        assert_eq!(sandbox.read(file), "mine");
        let twice = format!(
            "{command} {file} --force && chmod 664 {file} && umask 022 && {command} {file} && stat -c %a {file}"
        );
        assert!(sandbox.sh(&twice).ok().out.ends_with("664\n"), "{file}");
        sandbox.sh(&format!("chmod 444 {file}; {command} {file}")).fails(1, "read-only");
    }
}

#[test]
fn a_users_page_in_the_folder_survives() {
    let sandbox = Sandbox::new();
    sandbox.write("out/report.html", "<!doctype html>mine");
    sandbox.sh(&format!("{CHECK} --out out -- true")).fails(0, "left as it is");
    sandbox.sh("memsat report $FIXTURE --format html -o out").fails(1, "--force");
    assert_eq!(sandbox.read("out/report.html"), "<!doctype html>mine");
}

#[test]
fn only_a_whole_record_replaces_a_record() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{CHECK} --out out -- true")).ok();
    let good = sandbox.read("out/record.json");
    for command in ["./nothing", "false", "sh -c 'kill -SEGV $$'"] {
        assert_ne!(sandbox.sh(&format!("{CHECK} --force --out out -- {command}")).code, 0);
        assert!(sandbox.read("out/record.json") == good && sandbox.path("out/record-incomplete.json").exists());
    }
}

#[test]
fn a_log_that_the_shell_appends_to_is_not_truncated() {
    let sandbox = Sandbox::new();
    for (name, redirection) in [("/dev/stdout", ">>"), ("/dev/stderr", "2>>"), ("/dev/fd/3", "3>>"), ("log", ">>")] {
        sandbox
            .sh(&format!("echo earlier > log; memsat report $FIXTURE --format csv -o {name} {redirection} log"))
            .ok();
        assert!(sandbox.read("log").starts_with("earlier\n") && sandbox.read("log").contains("triad"), "{name}");
    }
}

#[test]
fn no_hosts_leaves_no_path_in_any_sentence() {
    let sandbox = Sandbox::new();
    let unwritable = "TMPDIR=/proc/secret XDG_CACHE_HOME=/proc/secret";
    sandbox.sh(&format!(
        "cp $FIXTURE secret.json; {unwritable} memsat check --markers --reference secret.json --out out -- secret/app"
    ));
    assert!(sandbox.record("out")["warnings"].to_string().contains("secret"));
    for format in ["json", "html", "text", "markdown", "csv"] {
        assert!(
            !sandbox.sh(&format!("memsat report out --no-hosts --format {format}")).ok().out.contains("secret"),
            "{format}"
        );
    }
}

#[test]
fn control_characters_in_names_reach_neither_the_terminal_nor_a_table() {
    let sandbox = Sandbox::new();
    let name = "a\u{1b}[2Jb\nforged\r";
    sandbox.write("name", name);
    let watched = sandbox.sh(&format!("{CHECK} --full --save-arguments --out out -- true \"$(cat name)\"")).ok().err;
    let mut record = sandbox.record("out");
    record["check"]["regions"] = serde_json::json!([{ "name": name, "calls": 1, "seconds": 1.0 }]);
    record["machine"]["host"] = name.into();
    sandbox.write("out/record.json", record);
    let reports = ["text", "csv", "markdown", "html"]
        .map(|format| sandbox.sh(&format!("memsat report out --format {format}")).ok().out);
    for text in reports.into_iter().chain([watched, sandbox.sh("memsat report \"$(cat name)\"").err]) {
        assert!(text.contains("forged") && !text.contains(['\u{1b}', '\r']) && !text.contains("b\nforged"), "{text:?}");
    }
}

#[test]
fn run_times_from_a_shell_loop_from_many_nodes_and_of_weak_scaling() {
    let sandbox = Sandbox::new();
    let runs = [(1, "2m0.3s"), (2, "1m1.0s"), (4, "0m33.2s"), (8, "0m31.2s"), (16, "0m31.0s")];
    let timed = runs.map(|(n, time)| format!("np={n}\nUsing 3 threads\n\nreal\t{time}\nuser\t2m1s\nsys\t0m0.1s\n"));
    sandbox.write("loop.txt", timed.concat());
    let knee = sandbox.sh("memsat knee loop.txt --json").json();
    assert!(knee["knee_cores"] == 4 && knee["reading"]["rows"] == 5 && knee["reading"]["as"] == "time", "{knee}");

    sandbox.write("nodes.csv", "ranks,time (s)\n32,800\n64,410\n128,215\n");
    sandbox.sh("memsat plot nodes.csv -o nodes.svg").ok();
    assert!(sandbox.read("nodes.svg").contains("taken as ideal"));

    sandbox.write("weak.csv", "ranks,cells,time\n1,1e6,10\n2,2e6,10.1\n4,4e6,10.3\n8,8e6,10.6\n16,16e6,11\n");
    let weak = sandbox.sh("memsat knee weak.csv --json").json();
    assert!(weak["verdict"] == "inconclusive" && weak["reason"].to_string().contains("91% efficient"), "{weak}");
}

#[test]
fn knee_takes_the_series_out_of_cache_and_names_the_rest() {
    let sandbox = Sandbox::new();
    let run = |elements: u32, threads: u32, mbs: u32| {
        format!("Array size = {elements}\nNumber of Threads counted = {threads}\nTriad: {mbs}\n")
    };
    let runs = [1, 2, 4, 8].map(|it| run(1 << 20, it, 50_000 * it) + &run(1 << 29, it, 20_000 * it.min(2)));
    sandbox.write("stream.log", runs.concat());
    let knee = sandbox.sh("memsat knee stream.log --json").json();
    assert!(knee["plateau_gbs"] == 40.0 && knee["reading"]["other_series"][0] == "8 MiB", "{knee}");
    let small = sandbox.sh("memsat knee stream.log --series '8 MiB'").ok();
    assert!(small.out.starts_with("It scales") && small.err.contains("may partly fit in cache"), "{small:?}");
    assert_eq!(sandbox.sh("memsat plot stream.log -o both.svg").ok().err.matches("Read 4 rows").count(), 2);
}

#[test]
fn by_answers_whether_a_column_was_set() {
    let sandbox = Sandbox::new();
    sandbox.write("runs.csv", "np,time,power\n1,12,100\n1,9,200\n2,7,100\n2,5,200\n");
    sandbox.sh("memsat knee runs.csv").fails(1, "--by power");
    sandbox.sh("memsat knee runs.csv --by watts").fails(1, "'power'");
    for (options, rows) in [("--by power --series power=200", 2), ("--by none", 4)] {
        assert_eq!(sandbox.sh(&format!("memsat knee runs.csv {options} --json")).json()["reading"]["rows"], rows);
    }
}

#[test]
fn a_reference_is_never_passed_over_without_a_word() {
    let sandbox = Sandbox::new();
    sandbox.write("gpu.log", "BabelStream\nImplementation: CUDA\nFunction MBytes/sec\nTriad 900000\n");
    sandbox.write("mpi.log", "Data is distributed across 64 MPI ranks\nTriad: 400000\n");
    sandbox.write("pcm.log", "System Memory Throughput(MB/s): 9000\n");
    sandbox.write("part.log", "Reads (MB/s): -1.00\nSystem Memory Throughput(MB/s): 9000\n");
    let cases = [
        ("pcm.log --reference gpu.log", "The reference is of a GPU"),
        ("pcm.log --reference mpi.log", "may span several nodes"),
        ("part.log --reference $FIXTURE", "cannot be set against the reference"),
        ("gpu.log --reference $FIXTURE", "--reference is only for"),
        ("mpi.log --nodes 4", "sums over 4 nodes"),
    ];
    for (arguments, words) in cases {
        let out = sandbox.sh(&format!("memsat explain {arguments} 2>&1")).ok().out;
        assert!(out.contains(words), "{arguments}: {out}");
    }
}
