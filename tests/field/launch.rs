//! The launch lines that a report prints, run as printed. A modelled node gives the advice.

use crate::common::*;
use serde_json::json;

/// The layout of [`Line::for_chiplets`], with a memory-only NUMA node beside each domain's own.
pub const SYNTHETIC: &str = "HWLOC_SYNTHETIC='package:2 group:2 [numa] [numa] l3:2 core:8 pu:1' HWLOC_THISSYSTEM=1";

pub struct Line {
    sandbox: Sandbox,
    cpus: Vec<u32>,
}

impl Line {
    pub fn for_two_cores(launcher: &str) -> Self {
        Self::new(launcher, [1, 6, 1, 1], 20.0, vec![0, 1])
    }

    /// Two ranks on each of eight chiplets.
    pub fn for_chiplets(launcher: &str) -> Self {
        Self::new(launcher, [2, 32, 2, 2], 40.0, (0..8).flat_map(|chiplet| [8 * chiplet, 8 * chiplet + 1]).collect())
    }

    fn new(launcher: &str, [sockets, cores, domains, chiplets]: [u32; 4], domain_gbs: f64, cpus: Vec<u32>) -> Self {
        let sandbox = Sandbox::new();
        let model = json!({
            "name": "node", "sockets": sockets, "cores_per_socket": cores, "domains_per_socket": domains,
            "chiplets_per_domain": chiplets, "threads_per_core": 1, "slow_cores": 0, "l2_kib": 1024, "l3_mib": 32,
            "gib_per_socket": 64, "core_gbs": 11, "link_gbs": 60, "domain_gbs": domain_gbs, "write_factor": 1,
            "sharpness": 20, "write_allocate": "always", "noise": 0, "allowed_cpus": null
        });
        sandbox.write("model.json", model);
        let report = sandbox.sh(&format!("{} run --model model.json --no-save", env!("CARGO_BIN_EXE_memsat"))).ok().out;
        let line = report.lines().find(|line| line.ends_with(&format!("# {launcher}"))).unwrap();
        sandbox.write("line.sh", format!("#!/bin/bash\nPATH=$PWD:$PATH\n{line}\n"));
        let build = "cc -fopenmp $PROJECT/tests/programs/where.c -o app && cc -shared -fPIC -DFOLDER=\\\"$PWD\\\" $PROJECT/tests/programs/many_cpus.c -o many_cpus.so";
        let launchers = "ln -s $(command -v mpirun.openmpi) mpirun && ln -s $(command -v mpiexec.mpich) mpiexec && ln -s $(command -v hydra_pmi_proxy) .";
        sandbox.sh(&format!("{build} && {launchers}")).ok();
        Self { sandbox, cpus }
    }

    /// `script` runs `line.sh`.
    pub fn check(&self, script: &str) {
        let open_mpi = "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1";
        let ran = self.sandbox.sh(&format!("set -o pipefail; {open_mpi}; {script} | sort -n")).ok();
        let expected: String = self.cpus.iter().enumerate().map(|(rank, cpu)| format!("{rank} {cpu},\n")).collect();
        assert_eq!(ran.out, expected, "{}{}", self.sandbox.read("line.sh"), ran.err);
    }
}

#[test]
fn each_rank_and_thread_lands_on_its_cpu() {
    for launcher in ["Open MPI", "MPICH", "OpenMP"] {
        Line::for_two_cores(launcher).check("bash line.sh");
        Line::for_chiplets(launcher).check(&format!("{SYNTHETIC} LD_PRELOAD=$PWD/many_cpus.so bash line.sh"));
    }
}
