//! Marked programs in C, C++ and Fortran, built against LIKWID and against memsat's own files.

use crate::common::*;

pub const OURS: &str = "-DLIKWID_PERFMON -Im/include -Lm/lib -Wl,-rpath,$PWD/m/lib -llikwid";
pub const CHECK: &str = "memsat check --reference $FIXTURE --force --out out --";
const MARKED: &str = "-O2 -fopenmp $PROJECT/tests/programs/marked.c -o app";

#[test]
fn counts_are_exact_and_times_agree_with_the_programs_own_clock() {
    let builds = [
        ("LIKWID", format!("gcc {MARKED} -DLIKWID_PERFMON -llikwid && ldd app | grep liblikwid.so.5")),
        ("C", format!("gcc {MARKED} {OURS}")),
        ("C++", format!("g++ -x c++ {MARKED} {OURS}")),
        ("Fortran", format!("gfortran -O2 m/include/likwid.f90 $PROJECT/tests/programs/marked.f90 -o app {OURS}")),
    ];
    for (name, build) in builds {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("memsat markers m && {build} && ./app")).ok();
        let own: f64 =
            sandbox.sh(&format!("{CHECK} ./app")).ok().out.split_whitespace().next().unwrap().parse().unwrap();
        let regions = &sandbox.record("out")["check"]["regions"];
        assert!(
            list(regions).len() == 1 && regions[0]["name"] == "jacobi" && regions[0]["calls"] == 200,
            "{name}: {regions}"
        );
        assert_near(number(&regions[0]["seconds"]), own, 0.05, name);
    }
}

#[test]
fn brief_calls_are_counted_and_flagged_only_where_threads_share_them() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("memsat markers m && gcc {MARKED} {OURS}")).ok();
    for threads in [1, 2] {
        let own = sandbox.sh(&format!("OMP_NUM_THREADS={threads} {CHECK} ./app brief")).ok().out;
        let region = &sandbox.record("out")["check"]["regions"][0];
        assert_eq!(region["calls"], 10_000 * threads);
        assert_eq!(list(&region["flags"]).contains(&"brief_calls".into()), threads == 2, "{region}");
        if threads == 1 {
            assert_near(number(&region["seconds"]), own.trim().parse().unwrap(), 0.2, "brief calls");
        }
    }
}

#[test]
fn misuse_forks_crowds_and_crashes_never_hurt_the_application() {
    let sandbox = Sandbox::new();
    let outside = sandbox.sh(&format!("memsat markers m > /dev/null && gcc {MARKED} {OURS} && ./app 10")).ok();
    assert_eq!((outside.out.as_str(), outside.err.as_str()), ("survived\n", ""));
    for (argument, status, regions) in [("5000", 0, 5004), ("100000", 0, 16_384), ("crash", 139, 5)] {
        let ran = sandbox.sh(&format!("rm -rf out; {CHECK} ./app {argument}"));
        let record = sandbox.record("out");
        assert_eq!(
            (ran.code, ran.out.as_str(), list(&record["check"]["regions"]).len()),
            (status, "survived\n", regions)
        );
        let region = |name| find(&record["check"]["regions"], "name", name);
        assert!(
            region("forked")["calls"] == 2
                && region("inner")["flags"][0] == "overlaps"
                && list(&region("outer")["flags"]).contains(&"unbalanced".into())
        );
        assert_eq!(warns(&record, "regions_dropped"), argument == "100000");
    }
    assert!(number(&find(&sandbox.record("out")["check"]["regions"], "name", "fatal")["seconds"]) >= 0.1);
}

#[test]
fn a_program_built_with_address_sanitizer_still_starts() {
    Sandbox::new().sh(&format!("gcc -fsanitize=address $PROJECT/examples/compute.c -o app && memsat check --markers --reference $FIXTURE -- ./app 1")).ok();
}

#[test]
fn programs_that_cannot_take_the_library_run_as_they_would_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); return 7; }");
    sandbox.sh("musl-gcc hello.c -o musl && gcc -static hello.c -o static").ok();
    // The 32-bit C library is a program too, which prints its version.
    let narrow = cfg!(target_arch = "x86_64").then_some("/usr/lib32/libc.so.6");
    for program in ["./musl", "./static"].into_iter().chain(narrow) {
        let [alone, watched] = ["", "memsat check --markers --reference $FIXTURE --"]
            .map(|prefix| sandbox.sh(&format!("{prefix} sh -c '{program} 2>&1'")));
        assert!(!alone.out.is_empty() && (watched.code, &watched.out) == (alone.code, &alone.out), "{watched:?}");
    }
}

#[test]
fn a_program_that_opens_likwid_by_name_or_marks_gpu_regions_is_served() {
    let sandbox = Sandbox::new();
    sandbox
        .sh(&format!("memsat markers m && gcc $PROJECT/tests/programs/opens.c -o app -Im/include && {CHECK} ./app"))
        .ok();
    let region = &sandbox.record("out")["check"]["regions"][0];
    assert!(
        region["name"] == "opened" && region["declared_bytes"] == 3000 && region["declared_write_bytes"] == 1000,
        "{region}"
    );
}

#[path = "../../markers/hash.rs"]
mod tag;

#[test]
fn every_byte_of_a_tag_and_its_length_tell_regions_apart() {
    let mut tags = Vec::new();
    for len in 0..=40 {
        tags.push(vec![b'0'; len]);
        for (at, byte) in (0..len).flat_map(|at| (b'1'..=b'z').map(move |byte| (at, byte))) {
            let mut changed = vec![b'0'; len];
            changed[at] = byte;
            tags.push(changed);
        }
    }
    let hashes = std::collections::HashSet::<u64>::from_iter(tags.iter().map(|it| tag::hash(it)));
    assert_eq!(hashes.len(), tags.len());
}

#[test]
fn the_library_is_preloaded_where_the_command_leads_to_a_marked_program() {
    let sandbox = Sandbox::new();
    sandbox.write("inner.sh", "./app");
    sandbox.write("outer", "#!/bin/sh\nsh inner.sh");
    sandbox.sh(&format!("gcc {MARKED} -DLIKWID_PERFMON -llikwid && chmod +x outer")).ok();
    let regions = |options: &str, command: &str| {
        sandbox.sh(&format!("{} {command}", CHECK.replace("--force", &format!("--force {options}")))).ok();
        list(&sandbox.record("out")["check"]["regions"]).len()
    };
    assert_eq!(["env ./app", "sh -c 'cd .;./app'", "./outer"].map(|command| regions("", command)), [1; 3]);
    // A process's libraries are seen only if it outlives a turn of the sampler. Each of these lasts three, on any machine.
    let hidden = "sh -c 'for run in 1 2; do ./ap? brief; done'";
    assert!(regions("", hidden) == 0 && warns(&sandbox.record("out"), "markers_not_loaded"));
    assert_eq!(regions("--markers", hidden), 1);
    // A program that is linked to memsat's own library needs only to be told where to report.
    sandbox.sh(&format!("memsat markers m && gcc {MARKED} {OURS}")).ok();
    assert_eq!(regions("", hidden), 1);
}
