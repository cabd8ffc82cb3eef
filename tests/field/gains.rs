//! Each kind of gain on a flawed program and its fix, and the names of functions in real runtimes.

use crate::common::*;
use crate::estimate::{check, open_sandbox};
use serde_json::Value;

/// Each kind of `flaws.c`, with its gain, its function, and the symbol of its array or the comment on the line that fills it.
const FLAWS: [(&str, &str, &str, &str); 10] = [
    ("repeated_sweeps", "repeated_sweeps", "shift", "// swept"),
    ("partial_lines", "partial_lines", "weigh", "atoms"),
    ("write_allocate", "write_allocate", "triad", "// overwritten"),
    ("more_cores", "more_cores", "streaming_triad", ""),
    ("page_faults", "page_faults", "fill", ""),
    ("huge_pages", "huge_pages", "look_up", "// looked up"),
    ("waiting", "waiting", "rows", ""),
    ("serial", "serial", "alone", ""),
    ("lock", "serial", "guarded", ""),
    ("shared_line", "shared_line", "count", "counters"),
];

fn kinds(check: &Value) -> Vec<&str> {
    list(&check["gains"]).iter().map(|gain| gain["kind"].as_str().unwrap()).collect()
}

fn has_only_more_cores(check: &Value) -> bool {
    kinds(check).iter().all(|&kind| kind == "more_cores")
}

/// An array on the heap goes by the line that fills it, or by the one that allocates it.
fn names_array(gain: &Value, array: &str) -> bool {
    let source = include_str!("../programs/flaws.c");
    // A compiler may give a loop the line of its directive.
    let names_at = |words: &str| {
        let index = source.lines().position(|line| line.contains(words)).unwrap();
        [index, index + 1].map(|line| format!("flaws.c:{line}"))
    };
    let names = match array.starts_with("//") {
        true => [array, "= malloc(", "= aligned_alloc("].map(names_at).concat(),
        false => vec![array.to_string()],
    };
    array.is_empty()
        || names.iter().any(|name| gain["arrays"][0].as_str().unwrap_or("").split(' ').next() == Some(name))
}

/// The machine's speed wanders, so one pair in five may miss. `RUNS` sets the pairs for each kind.
#[test]
fn each_flaw_leads_with_its_gain_and_its_fix_gains_that_much() {
    let sandbox = open_sandbox();
    for compiler in ["gcc", "clang"] {
        sandbox.sh(&format!("{compiler} -O2 -g -fopenmp $PROJECT/tests/programs/flaws.c -lm -o flaws-{compiler}")).ok();
    }
    let runs: usize = std::env::var("RUNS").map_or(2, |runs| runs.parse().unwrap());
    let only = std::env::var("KINDS").unwrap_or_default();
    let mut misses = [0; 3];
    let mut pairs = 0;
    for (flaw, kind, function, array) in FLAWS.into_iter().filter(|it| only.is_empty() || only.contains(it.0)) {
        // A run of a few seconds has too few hits, and its start weighs too much.
        let start = std::time::Instant::now();
        sandbox.sh(&format!("OMP_NUM_THREADS=2 ./flaws-gcc {flaw} flawed 64")).ok();
        let steps = (64.0 * (8.0 / start.elapsed().as_secs_f64()).max(1.0)) as u32;
        for run in 0..runs {
            let program = if run % 3 == 1 { "flaws-clang" } else { "flaws-gcc" };
            let mut forms = ["flawed", "fixed"];
            forms.rotate_left(run % 2);
            let mut checks =
                forms.map(|form| check(&sandbox, "OMP_NUM_THREADS=2", &format!("./{program} {flaw} {form} {steps}")).1);
            checks.rotate_left(run % 2);
            let [flawed, fixed] = &checks;
            let gain = &flawed["gains"][0];
            let speedup = number(&flawed["seconds"]) / number(&fixed["seconds"]);
            let has_function = gain["functions"]
                .as_array()
                .is_some_and(|all| all.iter().any(|it| it.as_str().unwrap().contains(function)));
            let [low, high] = ["low", "high"].map(|end| gain[end].as_f64().unwrap_or(f64::NAN));
            let passed = [
                gain["kind"] == kind && has_function && names_array(gain, array),
                (low..=high).contains(&speedup),
                has_only_more_cores(fixed),
            ];
            misses.iter_mut().zip(passed).for_each(|(count, passed)| *count += usize::from(!passed));
            pairs += 1;
            println!(
                "{program} {flaw}: {speedup:.2} for {low:.2} to {high:.2}, {:?} then {:?}, {passed:?}",
                kinds(flawed),
                kinds(fixed)
            );
            if !passed[0] {
                println!("    {}", gain["change"]);
            }
        }
    }
    println!(
        "Of {pairs} pairs, another gain led, the speedup was outside the range, and the fix had a gain in {misses:?}"
    );
    assert!(misses.iter().all(|&count| 5 * count <= pairs));
}

#[test]
fn dgemm_gets_no_gain_and_pythons_lock_is_named() {
    let sandbox = open_sandbox();
    let (_, dgemm) = check(&sandbox, "", "/usr/bin/python3 arrays.py dgemm 5");
    assert!(has_only_more_cores(&dgemm), "{}", dgemm["gains"]);
    let threads = "import threading as t\nfor i in range(2): t.Thread(target=lambda: sum(i * i for i in range(30_000_000))).start()";
    sandbox.write("threads.py", threads);
    let (_, locked) = check(&sandbox, "", "/usr/bin/python3 threads.py");
    assert!(
        kinds(&locked) == ["serial"] && locked["gains"][0]["change"].as_str().unwrap().contains("Python"),
        "{}",
        locked["gains"]
    );
}

#[test]
fn java_and_node_name_their_hot_function() {
    let sandbox = open_sandbox();
    let body = "for (let i = 0; i < a.length; i++) a[i] += b[i];";
    let arrays = "const a = new Float64Array(1 << 24), b = new Float64Array(1 << 24);";
    sandbox.write(
        "add.js",
        format!("function addUp(a, b) {{ {body} }}\n{arrays} for (let k = 0; k < 100; k++) addUp(a, b);"),
    );
    let main = "double[] a = new double[1 << 24], b = new double[1 << 24]; for (int k = 0; k < 200; k++) addUp(a, b);";
    let body = body.replace("let", "int");
    sandbox.write("Add.java", format!("class Add {{ static void addUp(double[] a, double[] b) {{ {body} }} public static void main(String[] x) {{ {main} }} }}"));
    sandbox.sh("javac Add.java").ok();
    let java = "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Add";
    for (command, name) in
        [("node --perf-basic-prof add.js", "addUp"), ("node --perf-prof add.js", "addUp"), (java, "Add.addUp")]
    {
        let (_, check) = check(&sandbox, "", command);
        assert!(
            check["functions"][0]["name"] == name && check["bound"] == "core_bandwidth",
            "{command}: {}",
            check["functions"]
        );
    }
    check(&sandbox, "", "node add.js");
    assert!(sandbox.sh("memsat report out").ok().out.contains("--perf-basic-prof"));
}

#[test]
fn split_debug_files_give_names_and_lines_and_another_builds_do_not() {
    let sandbox = open_sandbox();
    let build = "cc -g -fopenmp $PROJECT/tests/programs/flaws.c -lm";
    let split =
        "objcopy --only-keep-debug linked linked.debug && objcopy --strip-all --add-gnu-debuglink=linked.debug linked";
    sandbox
        .sh(&format!("{build} -O2 -o linked && {split} && {build} -O2 -gsplit-dwarf -o dwo && {build} -O1 -o other"))
        .ok();
    for program in ["linked", "dwo"] {
        let (_, check) = check(&sandbox, "", &format!("./{program} partial_lines flawed 20"));
        let top = &check["functions"][0];
        assert!(top["name"] == "weigh" && top["file"] == "flaws.c" && check["arrays"][0]["name"] == "atoms", "{top}");
    }
    sandbox.sh("objcopy --only-keep-debug other linked.debug").ok();
    let (_, check) = check(&sandbox, "", "./linked partial_lines flawed 20");
    assert!(check["functions"][0]["name"].as_str().unwrap().contains("0x"), "{}", check["functions"][0]);
}
