//! Peak flops against `likwid-bench`. Both sides give their mean over about a second.

use crate::{Bench, mean, report};
use memsat_stream::{PeakKernel, Precision, Team, current_cpus};

const RUNS: usize = 6000;
/// For each thread, so that the peer's loads hit L1.
const KILOBYTES: u64 = 16;
const ITERATIONS: u64 = 400_000;

impl Bench {
    /// 0 for a kernel that this CPU cannot run.
    fn likwid_gflops(&self, kernel: &str, threads: u64, iterations: u64) -> f64 {
        let out = self
            .sandbox
            .sh(&format!("likwid-bench -t {kernel} -w N:{}kB:{threads} -i {iterations}", KILOBYTES * threads))
            .out;
        out.lines().find_map(|line| line.strip_prefix("MFlops/s:")?.trim().parse::<f64>().ok()).unwrap_or(0.0) / 1e3
    }

    pub fn peak(&self) {
        let listed = self.sandbox.sh("likwid-bench -a").out;
        let names = Vec::from_iter(
            listed.lines().filter_map(|line| line.split(' ').next()).filter(|it| it.starts_with("peakflops")),
        );
        for precision in [Precision::Double, Precision::Single] {
            let rivals = names.iter().filter(|name| name.contains("_sp") == (precision == Precision::Single));
            let rated = rivals.map(|name| (name, self.likwid_gflops(name, 1, ITERATIONS / 20)));
            let (rival, _) = rated.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
            for threads in self.thread_counts {
                let team = Team::new(&current_cpus().unwrap()[..threads as usize]).unwrap();
                let kernel = PeakKernel::available(precision, true)[0];
                let ours = || mean(&team.peak_gflops(kernel, 1, RUNS).unwrap());
                let [ours, theirs] = self.in_turns([&ours, &|| self.likwid_gflops(rival, threads, ITERATIONS)]);
                report(&format!("peak flops, {threads} threads, against `{rival}`, Gflop/s"), &ours, &theirs);
            }
        }
    }
}
