//! Checks that take minutes, or need a machine on which nothing else runs.

use crate::common::*;
use crate::mpi::OPEN_MPI;

#[test]
fn the_jacobi_model_agrees_with_cachegrinds_last_level_misses() {
    let sandbox = Sandbox::new();
    let misses_and_updates = |repeats: u32| {
        let cachegrind =
            "valgrind --tool=cachegrind --cache-sim=yes --LL=1048576,16,64 --cachegrind-out-file=/dev/null";
        let ran = sandbox.sh(&format!("cd $PROJECT; {cachegrind} $JACOBI_PASSES {repeats}")).ok();
        let misses =
            ran.err.lines().find_map(|line| line.split_once("LLd misses:")).unwrap().1.split('(').next().unwrap();
        [misses.replace(',', ""), ran.out].map(|text| text.trim().parse::<f64>().unwrap())
    };
    // The difference of two runs leaves out filling and checking the arrays.
    let (few, many) = (misses_and_updates(1), misses_and_updates(6));
    assert_near(64.0 * (many[0] - few[0]), many[1] - few[1], 0.1, "bytes loaded");
}

#[test]
fn the_experiment_clears_the_innocent_and_convicts_no_impostor() {
    let sandbox = Sandbox::new();
    sandbox.sh("for source in $PROJECT/examples/{jacobi,compute}.c $PROJECT/tests/programs/impostors.c; do gcc -O2 -fopenmp $source -o $(basename $source .c); done").ok();
    let verdict = |options: &str| {
        sandbox.sh(&format!("memsat check --force --out out {options}")).ok();
        let check = &sandbox.record("out")["check"];
        println!("{options}: {} {}", check["verdict"], check["evidence"]);
        check["verdict"].clone()
    };
    assert_eq!(["--scale -- ./compute 800", "--scale -- sleep 1"].map(verdict), ["not_saturated"; 2]);
    for kind in ["serial", "lock", "spin", "chase", "l3"] {
        assert_ne!(verdict(&format!("--scale -- ./impostors {kind}")), "saturated");
    }
    if sandbox.sh("memsat doctor --json").json()["counters"]["obstacle"].is_object() {
        assert_eq!(verdict("--no-sampling -- ./jacobi"), "inconclusive");
    }
}

#[test]
fn cores_flags_a_shared_core_and_nothing_in_ten_quiet_runs() {
    let sandbox = Sandbox::new();
    let slow = |script: &str| {
        list(&sandbox.sh(script).json()["cores"])
            .iter()
            .filter(|core| core["slow"] == true)
            .cloned()
            .collect::<Vec<_>>()
    };
    let shared = slow("taskset -c 1 sh -c 'while :; do :; done' > /dev/null 2>&1 & memsat cores --json; kill $!");
    assert!(shared.len() == 1 && shared[0]["cpu"] == 1 && shared[0]["cause"] == "shared", "{shared:?}");
    assert_eq!(
        (0..10).flat_map(|_| slow("memsat cores --json")).collect::<Vec<_>>(),
        [(); 0].map(|()| serde_json::Value::Null)
    );
}

#[test]
fn a_real_petsc_solve_agrees_with_our_axpy() {
    let sandbox = Sandbox::new();
    sandbox.sh("mpicc.openmpi -O2 $PROJECT/tests/programs/solve.c -o solve $(pkg-config --cflags --libs PETSc)").ok();
    let pair = |_| {
        let solve = format!(
            "{OPEN_MPI} -n 2 ./solve -ksp_type cg -pc_type jacobi -ksp_max_it 20 -ksp_norm_type none -log_view | memsat explain - --json"
        );
        let petsc = number(&find(&sandbox.sh(&solve).json()["files"][0]["events"], "name", "VecAXPY")["gbs"]);
        let ours = sandbox.sh("memsat stream --threads 2 --kernel axpy --size 320MB --json").json();
        [petsc, number(&ours["stream"][0]["kernels"][0]["mean_gbs"])]
    };
    // On a shared host, either figure varies by 20% from run to run.
    let pairs = [(); 10].map(pair);
    let [petsc, ours] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>() / pairs.len() as f64);
    assert_near(petsc, ours, 0.25, "VecAXPY against axpy");
}

#[test]
fn the_page_needs_no_network_and_fits_wide_and_narrow_windows() {
    let sandbox = Sandbox::new();
    sandbox.sh("memsat report $FIXTURE -o page.html").ok();
    let probe = "<script>console.log('probe', document.documentElement.scrollWidth <= innerWidth, performance.getEntriesByType('resource').length)</script>";
    sandbox.write("page.html", sandbox.read("page.html").replace("</body>", &format!("{probe}</body>")));
    for width in [1400, 380] {
        let quiet =
            "--disable-gpu --no-first-run --disable-background-networking --disable-component-update --disable-sync";
        let script = format!(
            "chromium --headless $([ $UID = 0 ] && echo --no-sandbox) {quiet} --user-data-dir=profile --enable-logging=stderr --window-size={width},900 --dump-dom page.html"
        );
        let err = sandbox.sh(&script).ok().err;
        let console: Vec<&str> = err.lines().filter(|line| line.contains("CONSOLE")).collect();
        assert!(console.len() == 1 && console[0].contains("probe true 0"), "{console:?}");
    }
}
