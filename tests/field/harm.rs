//! memsat does no harm to the machine or to the job, as other tools see it.

use crate::common::*;

/// On Linux 6.16 and early 6.17, a clock event that reaches the limit of that call freezes the machine.
#[test]
fn no_clock_event_is_given_a_limit_by_refresh() {
    let sandbox = Sandbox::new();
    // memsat sets no watchpoint in a job that is traced, so strace lets go of the job.
    let strace = "rm -f calls.*; strace -ff -b execve -o calls -e trace=perf_event_open,ioctl";
    let busy = "bash -c 'while ((SECONDS < 2)); do :; done'";
    for command in ["memsat doctor".into(), format!("memsat check --reference $FIXTURE -- {busy}")] {
        let calls = sandbox.sh(&format!("{strace} {command} >&2 && cat calls.*")).ok().out;
        assert!(calls.contains("PERF_COUNT_SW_CPU_CLOCK") && calls.contains("PERF_EVENT_IOC_ENABLE"), "{calls}");
        let mut last_open = "";
        for call in calls.lines() {
            if call.starts_with("perf_event_open") {
                last_open = call;
            } else if let Some((descriptor, _)) =
                call.strip_prefix("ioctl(").and_then(|it| it.split_once(", PERF_EVENT_IOC_REFRESH"))
            {
                assert!(
                    last_open.contains("PERF_TYPE_BREAKPOINT") && last_open.ends_with(&format!("= {descriptor}")),
                    "{last_open}\n{call}"
                );
            }
        }
    }
}

#[test]
fn a_name_of_gigabytes_costs_neither_the_job_nor_the_report() {
    let sandbox = Sandbox::new();
    let levels = String::from_iter(
        (1..=10).map(|it| format!("using T{it} = Tree<{}>;\n", vec![format!("T{}", it - 1); 7].join(","))),
    );
    let source = format!(
        "#include <cstdio>\n#include <ctime>\ntemplate <class...> struct Tree {{}};\nusing T0 = int;\n{levels}
        template <class T> __attribute__((noinline)) void walk() {{ for (volatile int i = 0; i < 9999999;) i = i + 1; }}
        int main() {{ while (clock() < CLOCKS_PER_SEC) walk<T10>(); puts(\"finished\"); }}"
    );
    sandbox.write("wide.cc", source);
    let ran = sandbox
        .sh("g++ -O1 wide.cc -o wide && ulimit -v 400000 && timeout 20 memsat check --reference $FIXTURE -- ./wide")
        .ok();
    assert!(ran.out == "finished\n" && ran.err.contains("\n walk "), "{ran:?}");
}

/// A mapping of a file that is then cut short would end memsat with SIGBUS.
#[test]
fn source_lines_are_found_without_mapping_the_program() {
    let sandbox = Sandbox::new();
    for version in [4, 5] {
        let build = format!("cc -O2 -gdwarf-{version} -gz -pthread $PROJECT/tests/programs/awkward.c -o app -ldl");
        let check = "memsat check --reference $FIXTURE --force --out out -- ./app compute 1";
        sandbox.sh(&format!("{build} && strace -f -y -o calls -e trace=mmap {check}")).ok();
        assert!(!sandbox.read("calls").contains("/app>"));
        let function = find(&sandbox.record("out")["check"]["functions"], "name", "compute").clone();
        let source = std::fs::read_to_string(format!("{PROJECT}/tests/programs/awkward.c")).unwrap();
        let line = source.lines().nth(number(&function["line"]) as usize - 1).unwrap();
        assert!(function["file"] == "awkward.c" && line.contains("x * 0.5"), "{function}");
    }
}

/// Needs root. The other user cannot read the cache folder, so the loader would complain of a preloaded library.
#[test]
fn a_job_that_changes_user_hears_nothing_from_the_loader() {
    let job = "sh -c 'setpriv --reuid 65534 --regid 65534 --clear-groups /bin/echo hello 2>&1'";
    assert_eq!(
        Sandbox::new().sh(&format!("chmod 700 . && memsat check --reference $FIXTURE -- {job}")).ok().out,
        "hello\n"
    );
}

/// Needs root, to become a user who has no other process.
#[test]
fn a_job_that_leaves_memsat_no_process_of_its_own_still_runs() {
    let sandbox = Sandbox::new();
    sandbox.sh("chmod 755 . && cp $(which memsat) .").ok();
    for limit in [1, 2] {
        let limited = format!("setpriv --reuid 61234 --regid 61234 --clear-groups prlimit --nproc={limit}");
        assert_eq!(sandbox.sh(&format!("{limited} ./memsat check -- /bin/echo ran")).ok().out, "ran\n");
    }
}

/// Needs root, to show memsat Ubuntu's level. The filter stands in for the kernel's refusal.
#[test]
fn a_refusal_of_perf_event_gets_the_one_line_that_allows_it() {
    let sandbox = Sandbox::new();
    sandbox.sh("cc $PROJECT/tests/programs/refuse.c -o refuse; echo 4 > level").ok();
    sandbox.write("ubuntu", "mount --bind level /proc/sys/kernel/perf_event_paranoid && exec ./refuse \"$@\"");
    let lines = ["sysctl kernel.perf_event_paranoid=2", "--cap-add PERFMON"];
    for (before, line) in ["unshare --mount sh ubuntu", "REFUSE=container ./refuse"].into_iter().zip(lines) {
        let err = sandbox.sh(&format!("{before} memsat check --reference $FIXTURE -- sleep 1")).ok().err;
        let words = Vec::from_iter(err.split_whitespace()).join(" ");
        assert!(lines.iter().all(|&it| words.matches(it).count() == usize::from(it == line)), "{err}");
    }
}
