//! The MPI example under real launchers, all on this machine.

use crate::common::*;
use crate::markers::OURS;

pub const OPEN_MPI: &str = "mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader";

pub fn build_example(sandbox: &Sandbox, mpi: &str) {
    sandbox.sh(&format!("memsat markers m && mpicc.{mpi} -O2 -Wall -Wextra -Werror $PROJECT/examples/jacobi_mpi.c -o jacobi_mpi {OURS}")).ok();
}

#[test]
fn the_example_runs_under_open_mpi_and_mpich() {
    for (mpi, launcher) in [("openmpi", OPEN_MPI), ("mpich", "mpirun.mpich -bind-to core")] {
        let sandbox = Sandbox::new();
        build_example(&sandbox, mpi);
        assert!(
            sandbox
                .sh(&format!("{launcher} -n 2 memsat check --out job -- ./jacobi_mpi 2000 50"))
                .ok()
                .out
                .starts_with("2 ranks")
        );
        let merged = sandbox.sh("memsat report job --json").json();
        assert!(
            list(&merged["nodes"]).len() == 1
                && merged["nodes"][0]["ranks"][1] == 1
                && merged["missing_ranks"].is_null()
        );
        let sweep = find(&merged["regions"], "name", "sweep");
        assert!(sweep["calls"] == 100 && sweep["bytes"] == 100.0 * 24.0 * 1000.0 * 1024.0, "{sweep}");
        let bindings = |prefix: &str| {
            sandbox.sh(&format!("{launcher} -n 2 {prefix} grep Cpus_allowed_list /proc/self/status | sort")).ok().out
        };
        assert_eq!(bindings("memsat check --"), bindings(""));
    }
}

#[test]
fn a_failing_rank_ends_the_job() {
    let app = "sh -c '[ $OMPI_COMM_WORLD_RANK = $0 ] && exit 9; exec sleep 600'";
    for rank in [0, 1] {
        assert_eq!(
            Sandbox::new().sh(&format!("timeout 60 {OPEN_MPI} -n 2 memsat check --out job -- {app} {rank}")).code,
            9
        );
    }
}

#[test]
fn two_jobs_of_one_user_on_one_node_stay_apart() {
    for launcher in [OPEN_MPI, "mpirun.mpich"] {
        let job = |seconds| {
            format!("{launcher} -n 2 memsat check --json --save-arguments -- sleep {seconds} 2> {seconds}.json")
        };
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("{} & sleep 1; {} && wait $!", job(3), job(1))).ok();
        for seconds in ["3", "1"] {
            let record: serde_json::Value = serde_json::from_str(&sandbox.read(&format!("{seconds}.json"))).unwrap();
            assert!(record["check"]["command"][1] == seconds && list(&record["check"]["job"]["ranks"]).len() == 2);
        }
    }
}

#[test]
fn two_threads_that_the_launcher_binds_to_one_cpu_are_named() {
    let sandbox = Sandbox::new();
    sandbox.sh("cc -O2 -fopenmp $PROJECT/examples/compute.c -o compute").ok();
    let is_named = |binding: &str| {
        let job = format!("OMP_NUM_THREADS=2 {OPEN_MPI} {binding} -n 1 memsat check -- ./compute 800");
        sandbox.sh(&job).ok().err.contains("2 working threads take turns on CPU")
    };
    assert_eq!(["--bind-to hwthread", "--bind-to none"].map(is_named), [true, false]);
}
