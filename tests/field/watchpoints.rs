//! Watchpoints in marked regions, beside a debugger, in hundreds of threads, and where there are none.

use crate::common::*;
use crate::estimate::{check, open_sandbox, rates, watching_cost};

fn with_known() -> Sandbox {
    let sandbox = open_sandbox();
    sandbox.sh("cc -O2 -g -fopenmp $PROJECT/tests/programs/known.c -o known").ok();
    sandbox
}

#[test]
fn regions_that_share_a_function_each_get_their_own_bytes() {
    let sandbox = open_sandbox();
    let flags = "-DLIKWID_PERFMON -Im/include -Lm/lib -Wl,-rpath,$PWD/m/lib -llikwid";
    sandbox.sh(&format!("memsat markers m && cc -O2 $PROJECT/tests/programs/regions.c -o regions {flags}")).ok();
    let (out, check) = check(&sandbox, "", "./regions");
    let loaded_gb = |name| number(&find(&check["regions"], "name", name)["loaded_gb"]);
    for (name, truth) in ["small", "large"].into_iter().zip(out.split_whitespace()) {
        assert_near(loaded_gb(name), truth.parse().unwrap(), 0.25, name);
    }
    assert!(loaded_gb("cached") < 0.05 * loaded_gb("small"));
}

#[test]
fn a_debugger_in_the_job_gets_all_four_registers() {
    let sandbox = with_known();
    let watches = String::from_iter((0..4).map(|index| format!("-ex 'watch places[{index}]' ")));
    sandbox.write("debug", format!("gdb -nx -batch -ex 'break main' -ex run -ex 'tbreak triad' -ex 'ignore 2 2000' -ex continue {watches} -ex continue --args ./known triad 4 huge 2>&1"));
    let (out, check) = check(&sandbox, "OMP_NUM_THREADS=1", "sh debug");
    assert!(out.matches("Hardware watchpoint").count() == 4 && out.contains("exited normally"), "{out}");
    assert!(number(&check["sampling"]["losses"]["debugger"]) > 0.0);
    assert!(check["bound"] == "unknown" && check["estimate"]["loaded_gbs"].is_null(), "{}", check["estimate"]);
}

#[test]
fn hundreds_of_threads_take_little_memory_and_no_more_locked_memory_than_the_old_default() {
    let sandbox = with_known();
    let job = format!("sh -c './known dynamic {} huge; grep VmHWM /proc/$PPID/status'", 12.0 * watching_cost(&sandbox));
    let (out, check) = check(&sandbox, "OMP_NUM_THREADS=256 prlimit --memlock=65536 --nofile=1024", &job);
    let [truth, _, kibibytes, _] = Vec::from_iter(out.split_whitespace())[..] else { panic!("{out}") };
    let [loaded, low, high] = rates(&check);
    let losses = &check["sampling"]["losses"];
    println!("{loaded:.1} ({low:.1} to {high:.1}) for {truth}, in {kibibytes} KiB; {losses}");
    assert!((low..=high).contains(&truth.parse().unwrap()) && check["bound"] == "core_bandwidth");
    assert!(kibibytes.parse::<f64>().unwrap() < 100e6 / 1024.0);
    assert!(losses["timer_refused"].is_null() && losses["watchpoint_refused"].is_null());
}

/// Watchpoints that a parent has set, and that its children inherit, leave no register free.
#[test]
fn without_debug_registers_the_functions_are_named_and_their_traffic_is_unknown() {
    let sandbox = with_known();
    sandbox.sh("cc $PROJECT/tests/programs/occupy.c -o occupy").ok();
    let (_, check) = check(&sandbox, "./occupy", "./known triad 3 huge");
    let top = &check["functions"][0];
    assert!(check["estimate"]["method"] == "samples" && check["estimate"]["loaded_gbs"].is_null());
    assert!(check["bound"] == "unknown" && top["name"] == "triad" && top["reason"] == "not_watched", "{top}");
    assert!(sandbox.sh("memsat report out").ok().out.contains("no hardware watchpoints"));
}
