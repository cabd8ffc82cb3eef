//! The estimate without counters, on loops of known traffic and on other people's programs, as an ordinary user.

use crate::common::*;
use serde_json::Value;

const AS_NOBODY: &str = "$([ $UID = 0 ] && echo setpriv --reuid 65534 --regid 65534 --clear-groups) env HOME=$PWD";
const MPIRUN: &str = "mpirun.openmpi --oversubscribe -n 2";
const MEMORY: &[&str] = &["core_bandwidth", "bandwidth"];
const MEMORY_OR_LATENCY: &[&str] = &["core_bandwidth", "bandwidth", "latency"];

/// Each kind of `known.c`: its right bounds, and whether it must be met within 20%, or only by the range.
const KNOWN: [(&str, &[&str], bool); 12] = [
    ("triad", MEMORY, true),
    ("stencil2d", MEMORY, true),
    ("stencil3d", MEMORY, true),
    ("sparse", MEMORY, true),
    ("strided", MEMORY_OR_LATENCY, false),
    ("tiled", MEMORY_OR_LATENCY, false),
    ("gathered", &["latency"], false),
    ("chased", &["latency"], false),
    ("reused", &["compute"], false),
    ("computed", &["compute"], false),
    ("l2", &["compute"], false),
    ("l3", &["compute"], false),
];

fn open_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("chmod 777 . && cp $(which memsat) $PROJECT/tests/programs/arrays.py . && cc $PROJECT/tests/programs/refuse.c -o refuse").ok();
    sandbox
}

/// The application's output, and the record's `check`. `before` goes before memsat.
fn check(sandbox: &Sandbox, before: &str, command: &str) -> (String, Value) {
    let out = sandbox.sh(&format!("{AS_NOBODY} {before} ./memsat check --force --out out -- {command}")).ok().out;
    (out, sandbox.record("out")["check"].take())
}

fn rates(check: &Value) -> [f64; 3] {
    ["loaded_gbs", "low", "high"].map(|field| check["estimate"][field].as_f64().unwrap_or(f64::NAN))
}

fn has_bound(check: &Value, bounds: &[&str]) -> bool {
    bounds.iter().any(|&bound| check["bound"] == bound)
}

fn top(check: &Value) -> &str {
    check["functions"][0]["name"].as_str().unwrap()
}

#[test]
fn loops_of_known_traffic() {
    let sandbox = open_sandbox();
    let builds = ["gcc -O2", "gcc -O3 -march=native", "clang -O2", "clang -O3 -march=native"];
    for (index, build) in builds.iter().enumerate() {
        sandbox.sh(&format!("{build} -fopenmp $PROJECT/tests/programs/known.c -o known{index}")).ok();
    }
    // By default each build gets one of the four settings, and another for each kind.
    let runs = std::env::var("RUNS").map_or(4, |runs| runs.parse().unwrap());
    let mut faults = Vec::new();
    for (offset, (kind, bounds, is_exact)) in KNOWN.into_iter().enumerate() {
        let mut ratios = Vec::new();
        for run in 0..runs {
            let (build, setting) = (run % 4, (offset + run + run / 4) % 4);
            let (threads, pages) = (1 + setting % 2, ["huge", "small"][setting / 2]);
            // In a shorter run, the shuffle before a chase can count as a phase of the work.
            let command = format!("./known{build} {kind} {} {pages}", if kind == "chased" { 5 } else { 2 });
            let (out, check) = check(&sandbox, &format!("OMP_NUM_THREADS={threads}"), &command);
            let (truth, [loaded, low, high]) = (out.trim().parse::<f64>().unwrap(), rates(&check));
            let is_near = match truth {
                0.0 => loaded < 0.1,
                _ if is_exact => (loaded / truth - 1.0).abs() <= 0.2,
                _ => (low..=high).contains(&truth),
            };
            if !is_near || !has_bound(&check, bounds) {
                faults.push(format!(
                    "{kind}, {}, {threads}, {pages}: {truth} against {loaded} ({low} to {high}), {}",
                    builds[build], check["bound"]
                ));
            }
            ratios.push(if truth > 0.0 { loaded / truth } else { loaded });
        }
        ratios.sort_by(f64::total_cmp);
        println!("{kind}: {:.2} to {:.2}, median {:.2}", ratios[0], ratios[runs - 1], ratios[runs / 2]);
    }
    assert!(faults.is_empty(), "{faults:#?}");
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
    let not_memory = &["compute", "latency", "waiting"][..];
    let codes = [
        (format!("{debian} dgemv 3"), MEMORY, "dgemv"),
        (format!("{pypi} dgemv 3"), MEMORY, "dgemv"),
        (format!("{pypi} add 3"), MEMORY, "DOUBLE_add"),
        (format!("env OPENBLAS_NUM_THREADS=1 {pypi} cg 4"), MEMORY, "csr_matvec"),
        (format!("{pypi} dgemm 3"), &["compute"], "dgemm_kernel"),
        ("lmp -in melt -log none".into(), &["compute"], "LAMMPS_NS::PairLJCut::compute"),
        ("zstd -9 -T2 data".into(), &["compute"], ""),
        ("sh -c 'head -c 8M data | xz > /dev/null'".into(), not_memory, ""),
        (format!("{MPIRUN} hpcc"), not_memory, ""),
        (format!("{MPIRUN} ./barrier"), &["waiting"], "MPI_Barrier"),
    ];
    for (command, bounds, function) in codes {
        let (_, check) = check(&sandbox, "", &command);
        println!("{command}: {}, {}, {:.1?} GB/s, {}", check["verdict"], check["bound"], rates(&check), top(&check));
        assert!(has_bound(&check, bounds) && top(&check).contains(function));
    }
}

#[test]
fn petscs_cg_agrees_with_its_own_log() {
    let sandbox = open_sandbox();
    sandbox.sh("mpicc.openmpi -O2 $PROJECT/tests/programs/solve.c -o solve $(pkg-config --cflags --libs PETSc)").ok();
    let solve = format!("{MPIRUN} ./solve -ksp_type cg -pc_type jacobi -ksp_max_it 30 -ksp_norm_type none -log_view");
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
    assert_near(number(&axpy["loaded_gbs"]), gigabytes / column("KSPSolve ", 3), 0.25, "VecAXPY's part of the solve");
    assert_near(
        number(&axpy["loaded_gbs"]) / number(&axpy["share"]),
        gigabytes / column("VecAXPY ", 3),
        0.25,
        "VecAXPY while it runs",
    );
}

#[test]
fn stripped_static_attached_and_wrapped_programs() {
    let sandbox = open_sandbox();
    let build = "cc -O2 -fopenmp $PROJECT/tests/programs/known.c";
    sandbox.sh(&format!("{build} -g -o known && {build} -static -s -o bare")).ok();
    let (_, bare) = check(&sandbox, "", "sh -c './bare triad 2 huge; true'");
    assert!(has_bound(&bare, MEMORY) && top(&bare).starts_with("0x"), "{}", bare["functions"]);

    let attach = "./known triad 4 huge & sleep 2; ./memsat check --pid $! --duration 2s --out attached; wait";
    sandbox.sh(&format!("{AS_NOBODY} sh -c '{attach}'")).ok();
    let attached = sandbox.record("attached")["check"].take();
    assert!(
        has_bound(&attached, MEMORY) && top(&attached) == "triad" && attached["functions"][0]["file"] == "known.c",
        "{attached}"
    );

    sandbox
        .sh(&format!("{AS_NOBODY} OMP_NUM_THREADS=1 {MPIRUN} ./memsat check --out job -- ./known stencil2d 3 huge"))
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
