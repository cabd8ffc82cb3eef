//! Jobs that crash or are cancelled, under real launchers. These need root.

use crate::common::*;
use crate::mpi::{OPEN_MPI, build_example};

const JOBS: usize = 50;
/// What a killed MPI library leaves by itself.
const OF_MPI: [&str; 4] = ["/vader_segment.", "/ompi.", "/ucx_shm_posix_", "/mpich_shar_tmp"];

fn cut_short(mpi: &str, surroundings: &str, launcher: &str) {
    let sandbox = Sandbox::new();
    build_example(&sandbox, mpi);
    sandbox.write_reference();
    let script =
        apart(900, &format!("{surroundings} bash $PROJECT/tests/programs/cut_short.sh {JOBS} {launcher} -n 2"));
    let listed = sandbox.sh(&script).ok().out;
    let left = Vec::from_iter(listed.lines().filter(|file| !OF_MPI.iter().any(|name| file.contains(name))));
    assert_eq!(left, [""; 0]);
    let report = |folder: &str| sandbox.sh(&format!("memsat report {folder} --json")).json();
    assert_eq!(report("whole")["verdict"], "not_saturated");
    for job in 0..JOBS {
        let merged = report(&format!("job{job}"));
        let [node] = list(&merged["nodes"]) else { panic!("job {job}: {merged}") };
        assert!(merged["verdict"] == "inconclusive" && node["complete"] == false, "job {job}: {merged}");
    }
    println!(
        "{launcher}: {JOBS} incomplete records, none cleared; {} files of the MPI library's",
        listed.lines().count()
    );
}

const WITH_LOOPBACK: &str = "sh -c 'ip link set lo up; exec \"$@\"' -";

#[test]
fn under_open_mpi() {
    cut_short("openmpi", WITH_LOOPBACK, OPEN_MPI);
}

#[test]
fn under_mpich() {
    cut_short("mpich", WITH_LOOPBACK, "mpirun.mpich -hosts localhost -localhost 127.0.0.1");
}

#[test]
fn under_slurm() {
    cut_short("mpich", "bash $PROJECT/tests/programs/slurm.sh --", "srun --kill-on-bad-exit");
}
