//! The estimate without counters, on loops of known traffic and on other people's programs, as an ordinary user.

use crate::common::*;
use serde_json::Value;

pub const AS_NOBODY: &str = "$([ $UID = 0 ] && echo setpriv --reuid 65534 --regid 65534 --clear-groups) env HOME=$PWD";
const MPIRUN: &str = "mpirun.openmpi --oversubscribe -n 2";
const MEMORY: &[&str] = &["core_bandwidth", "bandwidth"];
const MEMORY_OR_LATENCY: &[&str] = &["core_bandwidth", "bandwidth", "latency"];

/// Each kind of `known.c`: its right bounds, and how near the estimate must be. Where few hits are possible, only the range counts.
const KNOWN: [(&str, &[&str], f64); 20] = [
    ("triad", MEMORY, 0.15),
    ("stencil2d", MEMORY, 0.15),
    ("backward", MEMORY, 0.15),
    ("stencil3d", MEMORY, 0.15),
    ("sparse", MEMORY, 0.15),
    ("arrays", MEMORY, 0.15),
    ("calls", MEMORY, 0.15),
    ("jumps", MEMORY, 0.15),
    ("dynamic", MEMORY, 0.15),
    ("tiled", MEMORY, 0.15),
    ("field32", MEMORY, 0.15),
    ("field64", MEMORY, 0.15),
    ("memcpy", MEMORY, 0.3),
    ("random", &["latency"], 0.3),
    ("strided", MEMORY_OR_LATENCY, f64::INFINITY),
    ("chased", &["latency"], f64::INFINITY),
    ("reused", &["compute"], f64::INFINITY),
    ("computed", &["compute"], f64::INFINITY),
    ("l2", &["compute", "waiting"], 0.0),
    ("l3", &["compute", "waiting"], 0.0),
];
/// The first kinds are in `known.f90` too, and these are plain streams.
const IN_FORTRAN: usize = 3;
const STREAMS: [&str; 3] = ["triad", "backward", "dynamic"];

pub fn open_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("chmod 777 . && cp $(which memsat) $PROJECT/tests/programs/arrays.py . && cc $PROJECT/tests/programs/refuse.c -o refuse").ok();
    sandbox
}

/// The application's output, and the record's `check`. `before` goes before memsat.
pub fn check(sandbox: &Sandbox, before: &str, command: &str) -> (String, Value) {
    let out = sandbox.sh(&format!("{AS_NOBODY} {before} ./memsat check --force --out out -- {command}")).ok().out;
    (out, sandbox.record("out")["check"].take())
}

fn slows_copies(check: &Value) -> bool {
    number(&check["sampling"]["watchpoint_costs"]["copy_slowdown"]) > 2.0
}

/// Where watchpoints slow page faults, a job with many is hardly watched. If memsat leads with the remedy, that is tried.
fn check_after_advice(sandbox: &Sandbox, before: &str, command: &str) -> (String, Value) {
    let (out, first) = check(sandbox, before, command);
    if slows_copies(&first) && first["gains"][0]["kind"] == "page_faults" {
        assert!(has_bound(&first, MEMORY) || first["bound"] == "unknown", "{command} is {}", first["bound"]);
        return check(sandbox, &format!("{before} MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=-1"), command);
    }
    (out, first)
}

/// How many times as long a job must run here as on Ice Lake, for as much watching within the budget.
pub fn watching_cost(sandbox: &Sandbox) -> f64 {
    let (_, check) = check(sandbox, "", "sleep 1");
    (number(&check["sampling"]["watchpoint_costs"]["hit_seconds"]) / 6e-6).clamp(1.0, 2.5)
}

pub fn rates(check: &Value) -> [f64; 3] {
    ["loaded_gbs", "low", "high"].map(|field| check["estimate"][field].as_f64().unwrap_or(f64::NAN))
}

fn has_bound(check: &Value, bounds: &[&str]) -> bool {
    bounds.iter().any(|&bound| check["bound"] == bound)
}

fn top(check: &Value) -> &str {
    check["functions"][0]["name"].as_str().unwrap()
}

/// The errors are random, so one run in ten may miss.
#[test]
fn loops_of_known_traffic() {
    let sandbox = open_sandbox();
    let fast = "-O3 -march=native -ffast-math";
    // Some tunings avoid gathers.
    let gathers = if cfg!(target_arch = "x86_64") { "-mtune=skylake-avx512" } else { "" };
    let builds = [
        "gcc -O2".into(),
        format!("gcc {fast} {gathers}"),
        "clang -O2".into(),
        format!("clang {fast}"),
        "gfortran -O3".into(),
    ];
    for (index, build) in builds.iter().enumerate() {
        let ending = if build.contains("fortran") { "f90" } else { "c" };
        sandbox.sh(&format!("{build} -fopenmp $PROJECT/tests/programs/known.{ending} -o known{index}")).ok();
    }
    let runs: usize = std::env::var("RUNS").map_or(2, |runs| runs.parse().unwrap());
    let cost = watching_cost(&sandbox);
    let mut misses = [0; 4];
    for (offset, (kind, bounds, tolerance)) in KNOWN.into_iter().enumerate() {
        for run in 0..runs {
            let build = (offset + 4 * run) % builds.len();
            let build = if offset < IN_FORTRAN { build } else { (offset + run) % (builds.len() - 1) };
            let threads = [1, 2, 32][(offset + run) % 3];
            let pages = ["huge", "small"][(offset + run + run / 4) % 2];
            // A job that leaves no CPU free pays for all of memsat's time.
            let seconds = if threads > 1 && tolerance.is_normal() { 12.0 * cost } else { 10.0 };
            let with_threads = format!("OMP_NUM_THREADS={threads}");
            let (out, check) = check(&sandbox, &with_threads, &format!("./known{build} {kind} {seconds} {pages}"));
            let truth: f64 = out.trim().parse().unwrap();
            let [loaded, low, high] = rates(&check);
            // Where watching costs much, 32 threads on two cores get a dozen windows, and the stated error must cover the miss.
            let error = check["estimate"]["loaded_gb_error"].as_f64().zip(check["estimate"]["loaded_gb"].as_f64());
            let allowed_gbs =
                error.filter(|_| threads == 32 && cost > 1.5).map_or(0.0, |(error, gb)| 2.0 * loaded * error / gb);
            let is_near = if truth == 0.0 {
                loaded < 0.1
            } else {
                tolerance.is_infinite() || (loaded - truth).abs() <= allowed_gbs.max(tolerance * truth)
            };
            let is_narrow = !STREAMS.contains(&kind) || high <= 1.5 * low;
            // On a core with much bandwidth, a scalar loop is no faster in the cache, and so does compute.
            let is_as_slow_in_cache = || {
                let small =
                    format!("{} -fopenmp -DN='(1L << 17)' $PROJECT/tests/programs/known.c -o small", builds[build]);
                let ran = sandbox.sh(&format!("{small} && {with_threads} ./small {kind} 1 {pages}")).ok();
                ran.out.trim().parse::<f64>().unwrap() < 1.3 * truth
            };
            let is_right =
                has_bound(&check, bounds) || kind == "jumps" && check["bound"] == "compute" && is_as_slow_in_cache();
            let passed = [is_near, (low..=high).contains(&truth), is_narrow, is_right];
            let is_left_open = check["bound"] == "unknown" || check["estimate"]["is_borderline"] == true;
            assert!(passed[3] || is_left_open, "{kind} is {}", check["bound"]);
            misses.iter_mut().zip(passed).for_each(|(count, passed)| *count += usize::from(!passed));
            println!(
                "{kind}, {}, {threads}, {pages}: {:.2} of {truth:.2} ({low:.2} to {high:.2}), {}, {passed:?}",
                builds[build],
                loaded / truth,
                check["bound"]
            );
        }
    }
    println!("Not near, outside the range, too wide, and without a bound: {misses:?}");
    assert!(misses.iter().all(|&count| 10 * count <= runs * KNOWN.len()));
}

/// cachegrind simulates a cache, and the difference between two runs leaves the start out.
#[test]
fn packaged_codes_agree_with_cachegrind() {
    let sandbox = open_sandbox();
    for kind in ["add", "dgemv", "cg"] {
        let python = format!("/usr/bin/python3 arrays.py {kind}");
        let lines = |steps: u32| -> f64 {
            let cachegrind =
                "valgrind --tool=cachegrind --cache-sim=yes --LL=33554432,16,64 --cachegrind-out-file=/dev/null";
            // The simulator knows no AVX-512, which OpenBLAS may have been told to use.
            let ran = sandbox
                .sh(&format!("env -u OPENBLAS_CORETYPE OPENBLAS_NUM_THREADS=1 {cachegrind} {python} 0 {steps}"))
                .ok();
            let misses = ran.err.split("LLd misses:").nth(1).unwrap().split_whitespace().next().unwrap();
            misses.replace(',', "").parse().unwrap()
        };
        let step_gb = 64e-9 * (lines(2) - lines(1));
        let (out, check) = check_after_advice(&sandbox, "OPENBLAS_NUM_THREADS=1", &format!("{python} 20"));
        let truth = step_gb * out.trim().parse::<f64>().unwrap();
        if kind == "cg" && slows_copies(&check) {
            // Its memcpy leaves a few dozen windows, which give only a wide range.
            let [loaded, low, high] = rates(&check);
            println!("cg: {loaded:.1} ({low:.1} to {high:.1}) against {truth:.1} GB/s");
            assert!((low..=high).contains(&truth) && has_bound(&check, MEMORY));
        } else {
            let functions = list(&check["functions"]).iter().filter_map(|function| function["loaded_gb"].as_f64());
            assert_near(functions.sum(), truth * 20.0, 0.2, kind);
        }
    }
}

#[test]
fn real_codes() {
    let sandbox = open_sandbox();
    let prepare = "/usr/bin/python3 -m pip install -q --target wheels numpy scipy
        mpicc.openmpi $PROJECT/tests/programs/barrier.c -o barrier
        sed 's/0 10 0 10 0 10/0 20 0 20 0 20/; s/^run.*/run 200/' /usr/share/lammps/examples/melt/in.melt > melt
        sed 's/^1000 *Ns/3000 Ns/; s/^2 *Ps/1 Ps/' /usr/share/doc/hpcc/examples/_hpccinf.txt > hpccinf.txt
        cat /usr/lib/*/lib*.so.*.* | head -c 200M > data";
    sandbox.sh(&format!("set -e; {prepare}")).ok();
    let (debian, pypi) = ("/usr/bin/python3 arrays.py", "env PYTHONPATH=wheels /usr/bin/python3 arrays.py");
    let seconds = 3.0 * watching_cost(&sandbox);
    let not_memory = &["compute", "latency", "waiting"][..];
    let codes = [
        (format!("{debian} dgemv {seconds}"), MEMORY, "dgemv"),
        (format!("{pypi} dgemv {seconds}"), MEMORY, "dgemv"),
        (format!("{pypi} add 3"), MEMORY, "DOUBLE_add"),
        (format!("env OPENBLAS_NUM_THREADS=1 {pypi} cg {}", 1.5 * seconds), MEMORY, "csr_matvec"),
        (format!("{pypi} dgemm 3"), &["compute"], "dgemm_kernel"),
        ("lmp -in melt -log none".into(), &["compute"], "PairLJCut::compute"),
        (format!("sh -c 'zstd -9 -T2 -c{} > /dev/null'", " data".repeat(seconds as usize)), &["compute"], ""),
        ("sh -c 'head -c 8M data | xz > /dev/null'".into(), not_memory, ""),
        (format!("{MPIRUN} hpcc"), not_memory, ""),
        (format!("{MPIRUN} ./barrier"), &["waiting"], "MPI_Barrier"),
    ];
    for (command, bounds, function) in codes {
        let run = if bounds == MEMORY { check_after_advice } else { check };
        let (_, check) = run(&sandbox, "", &command);
        println!("{command}: {}, {}, {:.1?} GB/s, {}", check["verdict"], check["bound"], rates(&check), top(&check));
        assert!(has_bound(&check, bounds) && top(&check).contains(function));
    }
}

#[test]
fn petscs_cg_agrees_with_its_own_log() {
    let sandbox = open_sandbox();
    sandbox.sh("mpicc.openmpi -O2 $PROJECT/tests/programs/solve.c -o solve $(pkg-config --cflags --libs PETSc)").ok();
    let solve = format!("{MPIRUN} ./solve -ksp_type cg -pc_type jacobi -ksp_max_it 100 -ksp_norm_type none -log_view");
    let (log, check) = check(&sandbox, "", &solve);
    assert!(has_bound(&check, MEMORY) && top(&check).contains("MatMult"), "{}", check["functions"]);
    let column = |event: &str, index: usize| -> f64 {
        log.lines()
            .find(|line| line.starts_with(event))
            .unwrap()
            .split_whitespace()
            .nth(index)
            .unwrap()
            .parse()
            .unwrap()
    };
    // Each call loads two vectors of 40 million doubles.
    let gigabytes = column("VecAXPY ", 1) * 0.64;
    let axpy = list(&check["functions"]).iter().find(|it| it["name"].as_str().unwrap().starts_with("VecAXPY")).unwrap();
    assert_near(number(&axpy["loaded_gb"]), gigabytes, 0.35, "VecAXPY's gigabytes");
    // Each of the two ranks has a core.
    assert_near(2.0 * number(&axpy["running_gbs"]), gigabytes / column("VecAXPY ", 3), 0.35, "VecAXPY while it runs");
}

#[test]
fn stripped_static_attached_and_wrapped_programs() {
    let sandbox = open_sandbox();
    let build = "cc -O2 -fopenmp $PROJECT/tests/programs/known.c";
    sandbox.sh(&format!("{build} -g -o known && {build} -static -s -o bare")).ok();
    let seconds = (3.0 * watching_cost(&sandbox)).round();
    let (_, bare) = check(&sandbox, "", &format!("sh -c './bare triad {seconds} huge; true'"));
    assert!(has_bound(&bare, MEMORY) && top(&bare).starts_with("0x"), "{}", bare["functions"]);

    let attach = format!(
        "./known triad {} huge & sleep 2; ./memsat check --pid $! --duration {seconds}s --out attached; wait",
        seconds + 2.0
    );
    sandbox.sh(&format!("{AS_NOBODY} sh -c '{attach}'")).ok();
    let attached = sandbox.record("attached")["check"].take();
    assert!(
        has_bound(&attached, MEMORY) && top(&attached) == "triad" && attached["functions"][0]["file"] == "known.c",
        "{attached}"
    );

    sandbox
        .sh(&format!(
            "{AS_NOBODY} OMP_NUM_THREADS=1 {MPIRUN} ./memsat check --out job -- ./known stencil2d {seconds} huge"
        ))
        .ok();
    let job = sandbox.sh("memsat report job --json").json();
    assert!(has_bound(&job, MEMORY) && top(&job) == "stencil2d", "{job}");
}

#[test]
fn pages_stand_in_where_timer_samples_are_refused() {
    let sandbox = open_sandbox();
    sandbox.sh("cc -O2 -fopenmp $PROJECT/tests/programs/known.c -o known").ok();
    let kinds = [("triad", MEMORY), ("stencil2d", MEMORY), ("chased", &["unknown"]), ("l3", &["compute"])];
    for ((kind, bounds), pages) in kinds.into_iter().flat_map(|kind| [(kind, "huge"), (kind, "small")]) {
        let (out, check) = check(&sandbox, "OMP_NUM_THREADS=1 ./refuse", &format!("./known {kind} 4 {pages}"));
        let (truth, [loaded, low, high]) = (out.trim().parse::<f64>().unwrap(), rates(&check));
        println!("{kind} on {pages} pages: {truth:.1} against {loaded:.1} ({low:.1} to {high:.1}), {}", check["bound"]);
        let is_slowed = bounds == MEMORY && pages == "small" && check["bound"] == "unknown";
        assert!(has_bound(&check, bounds) || is_slowed);
        assert!(check["sampling"]["method"] == "pages" && (low - 0.1..=high).contains(&truth));
    }
}
