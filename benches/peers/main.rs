//! memsat beside its peers, as ratios from interleaved runs: `cargo bench --bench peers [-- PART…]`.
//!
//! It needs `likwid-bench` and `gcc`, and a machine on which nothing else runs. `PAIRS` sets the number of pairs.

#[path = "../../tests/common/mod.rs"]
mod common;
mod kernels;
mod peak;

use common::{Sandbox, find, list, number};
use memsat_stream::Kernel;
use serde_json::Value;
use std::time::Instant;

const ARRAY_BYTES: u64 = 163_840_000;
/// The release whose time to install is the bar.
const FIRST_RELEASE: &str = "5b98de6";

/// Gives a peer the huge pages that memsat asks for.
const HUGE_PAGES: &str = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1";

struct Bench {
    sandbox: Sandbox,
    pairs: usize,
    thread_counts: [u64; 2],
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The standard deviation over the mean.
fn variation(values: &[f64]) -> f64 {
    let squares: f64 = values.iter().map(|value| (value - mean(values)).powi(2)).sum();
    (squares / (values.len() - 1) as f64).sqrt() / mean(values)
}

/// The standard error of the pairs' ratio.
fn ratio_error(ours: &[f64], theirs: &[f64]) -> f64 {
    let ratios: Vec<f64> = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).collect();
    variation(&ratios) * mean(&ratios) / (ratios.len() as f64).sqrt()
}

fn report(what: &str, ours: &[f64], theirs: &[f64]) {
    let error = ratio_error(ours, theirs);
    let [a, b] = [ours, theirs].map(|values| format!("{:.2} ±{:.0}%", mean(values), 100.0 * variation(values)));
    println!("| {what} ({} pairs) | {a} | {b} | {:.3} ± {error:.3} |", ours.len(), mean(ours) / mean(theirs));
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

impl Bench {
    /// Each contender's results. Every other round goes backwards.
    fn in_turns<const N: usize>(&self, contenders: [&dyn Fn() -> f64; N]) -> [Vec<f64>; N] {
        let mut results = [(); N].map(|()| Vec::new());
        for (round, turn) in (0..self.pairs).flat_map(|round| (0..N).map(move |turn| (round, turn))) {
            let index = if round % 2 == 0 { turn } else { N - 1 - turn };
            results[index].push(contenders[index]());
        }
        results
    }

    fn first_number(&self, script: &str) -> f64 {
        self.sandbox.sh(script).ok().out.split_whitespace().next().unwrap().parse().unwrap()
    }

    /// GB/s, or 0 for a kernel that this CPU cannot run.
    fn likwid(&self, pages: &str, kernel: &str, bytes: u64, threads: u64, options: &str) -> f64 {
        let out = self
            .sandbox
            .sh(&format!("{pages} likwid-bench -t {kernel} -w N:{}kB:{threads} {options}", bytes / 1000))
            .out;
        out.lines().find_map(|line| line.strip_prefix("MByte/s:")?.trim().parse::<f64>().ok()).unwrap_or(0.0) / 1e3
    }

    fn memsat(&self, arguments: &str, threads: u64) -> Value {
        let cpus = format!("--threads {threads} --cpus E:N:{threads}");
        self.sandbox.sh(&format!("memsat {arguments} {cpus} --size {ARRAY_BYTES} --json")).json()
    }

    fn jacobi_against_c(&self) {
        self.sandbox.sh("gcc -O3 -march=native -fopenmp $PROJECT/examples/jacobi.c -o jacobi").ok();
        for threads in self.thread_counts {
            let ours = || number(&self.memsat("sweep --quick", threads)["sweeps"][0]["points"][0]["mlups"]);
            let plain = format!(
                "{HUGE_PAGES} OMP_NUM_THREADS={threads} OMP_PROC_BIND=close ./jacobi {} 20",
                ARRAY_BYTES / 8192
            );
            let [ours, plain] = self.in_turns([&ours, &|| self.first_number(&plain)]);
            report(&format!("Jacobi against OpenMP C, both on huge pages, {threads} threads, MLUP/s"), &ours, &plain);
        }
    }

    /// From the last commit, with the downloads done and nothing built.
    fn install(&self) {
        let [ours, first] = ["HEAD", FIRST_RELEASE].map(|commit| {
            self.sandbox.sh(&format!("mkdir {commit} && git -C $PROJECT archive {commit} | tar -xC {commit} && cd {commit} && cargo fetch --locked")).ok();
            let install = format!("env -u CARGO_TARGET_DIR cargo install --locked --path {commit} --root root-{commit}");
            seconds(|| drop(self.sandbox.sh(&install).ok()))
        });
        println!(
            "| a clean `cargo install`, against {FIRST_RELEASE}, s | {ours:.0} | {first:.0} | {:.2} |",
            ours / first
        );
    }

    /// The default run against `likwid-bench` with its defaults, for the same kernels, sizes and core counts.
    fn run(&self) {
        let likwid_name = |kernel: &Value| {
            let name = match kernel["name"].as_str().unwrap() {
                "scale" | "jacobi2d" => "copy",
                "add" | "triad" => "stream",
                "axpy" => "daxpy",
                same => same,
            };
            (
                format!("{name}{}_avx", if kernel["stores"] == "nontemporal" { "_mem" } else { "" }),
                if ["copy", "daxpy"].contains(&name) { 2 } else { 3 },
            )
        };
        let mut record = Value::Null;
        let ours = seconds(|| record = self.sandbox.sh("memsat --no-save --json").json());
        let node = find(&record["stream"], "domain", "node");
        let bytes = number(&node["array_bytes"]) as u64;
        let counts =
            |points: &Value| list(points).iter().map(|point| number(&point["threads"]) as u64).collect::<Vec<_>>();
        let mut jobs: Vec<_> = list(&node["kernels"])
            .iter()
            .map(|kernel| (likwid_name(kernel), number(&node["threads"]) as u64))
            .collect();
        jobs.extend(counts(&node["scan"]).into_iter().map(|threads| (("stream_mem_avx".into(), 3), threads)));
        jobs.extend(
            counts(&record["sweeps"][0]["points"]).into_iter().map(|threads| (("copy_avx".into(), 2), threads)),
        );
        let theirs = seconds(|| {
            jobs.iter().for_each(|((name, arrays), threads)| {
                assert!(self.likwid(HUGE_PAGES, name, arrays * bytes, *threads, "") > 0.0)
            })
        });
        println!(
            "| default run against {} runs of `likwid-bench`, s | {ours:.1} | {theirs:.1} | {:.3} |",
            jobs.len(),
            ours / theirs
        );
        println!("| `--quick`, s | {:.1} | | |", seconds(|| drop(self.sandbox.sh("memsat --quick --no-save").ok())));
        let peak = self.first_number("/usr/bin/time -o peak -f %M memsat --no-save > /dev/null && cat peak") * 1024.0;
        println!(
            "| peak memory against the arrays, MB | {:.0} | {:.0} | {:.3} |",
            peak / 1e6,
            3e-6 * bytes as f64,
            peak / (3 * bytes) as f64
        );
    }

    fn steadiness(&self) {
        let threads = self.thread_counts[1];
        let ours = || {
            number(
                &self.memsat("stream --kernel triad --stores nontemporal", threads)["stream"][0]["kernels"][0]["best_gbs"],
            )
        };
        let [ours, theirs] =
            self.in_turns([&ours, &|| self.likwid(HUGE_PAGES, "stream_mem_avx", 3 * ARRAY_BYTES, threads, "")]);
        let [ours, theirs] = [ours, theirs].map(|values| 100.0 * variation(&values));
        println!(
            "| variation of the reference against `likwid-bench`, % | {ours:.1} | {theirs:.1} | {:.2} |",
            ours / theirs
        );
    }

    fn latency(&self) {
        self.sandbox.sh("gcc -O2 $PROJECT/benches/chase.c -o chase").ok();
        let ours = || number(&self.memsat("run --full --quick --no-save", 1)["latency"]["idle_ns"]);
        let [ours, theirs] =
            self.in_turns([&ours, &|| self.first_number(&format!("taskset -c 0 ./chase {}", 2 * ARRAY_BYTES))]);
        report("idle latency against a C pointer chase, ns", &ours, &theirs);
    }

    fn overhead(&self) {
        self.sandbox.sh("gcc -O2 -fopenmp $PROJECT/benches/gaps.c -o gaps").ok();
        self.sandbox.sh("gcc -O2 -fopenmp $PROJECT/tests/programs/known.c -o known").ok();
        self.sandbox.sh("mpicc.openmpi -O2 $PROJECT/benches/exchange.c -o exchange").ok();
        self.sandbox.sh("gcc -O3 -march=native -fopenmp $PROJECT/tests/programs/flops.c -o flops").ok();
        let programs = [
            ("./gaps", "time in which no thread is held up, in thousandths"),
            ("./known computed 3 huge", "a compute-bound loop, MB/s"),
            ("./known triad 3 huge", "a triad, MB/s"),
            ("./known memcpy 3 huge", "a loop of memcpy, MB/s"),
            ("./known faults 3 small", "a loop of page faults, MB/s"),
            ("./flops stencil2d 6", "a stencil whose stores cross cache lines, Mflop/s"),
            ("./flops cached 6", "a loop in the cache with such stores, Mflop/s"),
            ("mpirun.openmpi --allow-run-as-root -n 2 ./exchange 3", "two ranks that exchange 32 MiB, MB/s"),
        ];
        for (command, what) in programs {
            let rate = |prefix: &str| 1000.0 * self.first_number(&format!("OMP_PROC_BIND=true {prefix} {command}"));
            let [watched, alone] = self.in_turns([&|| rate("memsat check --reference $FIXTURE --"), &|| rate("")]);
            report(&format!("on all cores under `check`, against alone: {what}"), &watched, &alone);
        }
        self.sandbox.sh("gcc -O3 -fopenmp $PROJECT/benches/turns.c -o turns").ok();
        let turns = format!("OMP_PROC_BIND=true memsat check --reference $FIXTURE -- ./turns {}", 5 * self.pairs);
        let pairs = self.sandbox.sh(&turns).ok().out;
        let pair =
            |line: &str| line.split_once(' ').and_then(|(a, b)| a.parse::<f64>().ok().zip(b.parse::<f64>().ok()));
        let (watched, unwatched): (Vec<_>, Vec<_>) = pairs.lines().map_while(pair).unzip();
        report("a long triad on all cores, watched and not in turns, MB/s", &watched, &unwatched);
    }

    fn markers(&self) {
        let flags = "-DLIKWID_PERFMON -Im/include -Lm/lib -Wl,-rpath,$PWD/m/lib -llikwid";
        self.sandbox
            .sh(&format!("memsat markers m && gcc -O2 -fopenmp $PROJECT/benches/markers.c -o marked {flags}"))
            .ok();
        for threads in self.thread_counts {
            let pair = || {
                self.first_number(&format!("OMP_NUM_THREADS={threads} memsat check --reference $FIXTURE -- ./marked"))
            };
            println!(
                "| a start and stop pair, {threads} threads in one region, ns | {:.0} | | |",
                mean(&self.in_turns([&pair])[0])
            );
        }
    }

    /// Both give their best sample.
    fn opencl(&self) {
        let ours = || number(&self.sandbox.sh("memsat gpu --device 0 --json").json()["gpus"][0]["triad_gbs"]);
        let theirs = || {
            self.first_number(
                "clpeak -p 0 -d 0 --global-bandwidth --use-event-timer | awk '/float/ { print $3 }' | sort -rn",
            )
        };
        let [ours, theirs] = self.in_turns([&ours, &theirs]);
        report("OpenCL triad against `clpeak`'s best global bandwidth, GB/s", &ours, &theirs);
    }

    fn files(&self) {
        self.sandbox.sh("memsat check --reference $FIXTURE --out one -- sleep 20").ok();
        let mut record = self.sandbox.record("one");
        for host in (0..1000).map(|host| format!("n{host}")) {
            record["machine"]["host"] = host.as_str().into();
            self.sandbox.write(&format!("job/{host}/record.json"), &record);
        }
        println!(
            "| merging 1,000 records, s | {:.2} | | |",
            seconds(|| drop(self.sandbox.sh("memsat report job").ok()))
        );
    }
}

fn main() {
    let sandbox = Sandbox::new();
    let cores = number(&sandbox.sh("memsat topology --json").json()["counts"]["cores"]) as u64;
    let pairs = std::env::var("PAIRS").map_or(24, |pairs| pairs.parse().expect("PAIRS is a number"));
    let bench = Bench { sandbox, pairs, thread_counts: [1, cores] };
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts = [
        ("triad", (|bench| bench.kernel(Kernel::Triad, "stream")) as fn(&Bench)),
        ("copy", |bench| bench.kernel(Kernel::Copy, "copy")),
        ("load", |bench| bench.kernel(Kernel::Load, "load")),
        ("peak", Bench::peak),
        ("pages", Bench::pages),
        ("jacobi", Bench::jacobi_against_copy),
        ("openmp", Bench::jacobi_against_c),
        ("run", Bench::run),
        ("steadiness", Bench::steadiness),
        ("latency", Bench::latency),
        ("overhead", Bench::overhead),
        ("opencl", Bench::opencl),
        ("markers", Bench::markers),
        ("files", Bench::files),
        ("install", Bench::install),
    ];
    println!("| Measure | memsat | Peer | Ratio |\n| --- | ---: | ---: | ---: |");
    parts
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.contains(&name.to_string()))
        .for_each(|(_, part)| part(&bench));
}
