//! A modelled job behind the real plan and the real analysis.

use crate::analysis::{Rate, Reducer, Traffic};
use crate::capture::{MemoryMap, RawHit, System};
use crate::plan::{Selector, Thread};
use crate::samples::{Access, Batch, Cache, Code, Hardware, Loss, Membership, TimerSample, Turn, WatchpointCosts};
use crate::watcher::{Update, Watcher};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::ops::Range;

const BASE: u64 = 0x7f00_0000_0000;
const MB: u64 = 1 << 20;
const TURN_SECONDS: f64 = 0.2;
/// As in a guest on Zen 5.
const HIT_SECONDS: f64 = 14e-6;
const CALL_SECONDS: f64 = 10e-6;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    /// It uses every so many words.
    Sweep(u64),
    /// It reads the first so many words of each line, one at a time.
    Random(u64),
    /// Every third line is read whole, and one word of each other line.
    Mixed,
}

#[derive(Clone, Copy)]
struct Job {
    processes: u32,
    /// In each process. Each has a core, and its own part of the array.
    threads: u32,
    cores_in_l3: usize,
    array_bytes: u64,
    /// Memory that is never used again.
    idle_bytes: u64,
    order: Order,
    /// Of lines, for each thread.
    bytes_a_second: f64,
    /// It works for the first of these times in each cycle of the second, and computes for the rest.
    burst: [f64; 2],
    copy_slowdown: f64,
    slowed_share: f64,
    is_traced: bool,
}

const STREAM: Job = Job {
    processes: 1,
    threads: 1,
    cores_in_l3: 64,
    array_bytes: 600 * MB,
    idle_bytes: 0,
    order: Order::Sweep(1),
    bytes_a_second: 12e9,
    burst: [1.0, 1.0],
    copy_slowdown: 1.0,
    slowed_share: 0.0,
    is_traced: false,
};

struct Watchpoint {
    address: u64,
    hits_left: u32,
    next_use: f64,
}

struct World {
    job: Job,
    random: Rng,
    seconds: f64,
    own_seconds: f64,
    /// What the job has lost, with the watcher's own time.
    lost_seconds: f64,
    turn_ends: f64,
    armed: BTreeMap<u32, Vec<Watchpoint>>,
    most_armed: usize,
}

impl Job {
    fn array(self) -> Range<u64> {
        BASE + self.idle_bytes..BASE + self.idle_bytes + self.array_bytes
    }

    fn part(self, thread: u32) -> Range<u64> {
        let bytes = self.array_bytes / u64::from(self.threads);
        let start = self.array().start + u64::from(thread % self.threads) * bytes;
        start..start + bytes
    }

    fn worked_until(self, seconds: f64) -> f64 {
        (seconds / self.burst[1]).floor() * self.burst[0] + (seconds % self.burst[1]).min(self.burst[0])
    }

    /// When a thread next uses a word.
    fn next_use(self, thread: u32, address: u64, after: f64, random: &mut Rng) -> f64 {
        let part_bytes = self.array_bytes / u64::from(self.threads);
        let offset = address.wrapping_sub(self.part(thread).start);
        let pass_seconds = part_bytes as f64 / self.bytes_a_second;
        let worked = self.worked_until(after) + 1e-9;
        let in_sweep = worked + (offset as f64 / self.bytes_a_second - worked).rem_euclid(pass_seconds);
        let work = match self.order {
            _ if offset >= part_bytes => return f64::INFINITY,
            Order::Sweep(stride) if (offset / 8).is_multiple_of(stride) => in_sweep,
            Order::Mixed if (offset / 64).is_multiple_of(3) || offset / 8 % 8 == offset / 64 % 8 => in_sweep,
            Order::Random(words) if offset / 8 % 8 < words => worked - pass_seconds * words as f64 * random.f64().ln(),
            _ => return f64::INFINITY,
        };
        (work / self.burst[0]).floor() * self.burst[1] + work % self.burst[0]
    }

    fn hardware(self) -> Hardware {
        let cpus = Vec::from_iter(0..self.processes * self.threads);
        let caches = cpus.chunks(self.cores_in_l3).map(|cpus| Cache { cpus: cpus.into(), bytes: 32 * MB }).collect();
        let costs =
            WatchpointCosts { hit_seconds: HIT_SECONDS, copy_slowdown: self.copy_slowdown, split_store_seconds: 0.0 };
        Hardware { line_bytes: 64, cpu_count: cpus.len(), caches, watchpoints: Some(costs), ..Hardware::default() }
    }

    fn true_rate(self, seconds: f64) -> f64 {
        let cached =
            if matches!(self.order, Order::Random(_)) { (32 * MB) as f64 / self.array_bytes as f64 } else { 0.0 };
        self.bytes_a_second * (1.0 - cached) * self.worked_until(seconds) / seconds
    }
}

impl World {
    fn spend(&mut self, calls: usize) {
        self.own_seconds += calls as f64 * CALL_SECONDS;
        self.seconds += calls as f64 * CALL_SECONDS;
        self.lost_seconds += calls as f64 * (CALL_SECONDS + HIT_SECONDS / 2.0);
    }

    fn hits_so_far(&mut self) -> Vec<RawHit> {
        let mut hits = Vec::new();
        for (&thread, watchpoints) in &mut self.armed {
            for it in watchpoints {
                while it.hits_left > 0 && it.next_use <= self.seconds {
                    let regions = Membership::default();
                    hits.push(RawHit {
                        thread,
                        word_address: it.address,
                        seconds: it.next_use,
                        cpu: thread,
                        address: 0,
                        source: 0,
                        destination: 0,
                        regions,
                    });
                    it.hits_left -= 1;
                    it.next_use = self.job.next_use(thread, it.address, it.next_use, &mut self.random);
                }
            }
        }
        self.lost_seconds += hits.len() as f64 * HIT_SECONDS;
        hits
    }
}

impl System for World {
    fn seconds(&self) -> f64 {
        self.seconds
    }

    fn own_seconds(&self) -> f64 {
        self.own_seconds
    }

    fn is_traced(&self, _: u32) -> bool {
        self.job.is_traced
    }

    fn memory_map(&self, _: u32) -> Option<MemoryMap> {
        let all = BASE..self.job.array().end;
        Some(MemoryMap { resident_bytes: all.end - all.start, ranges: vec![all] })
    }

    fn present(&self, _: u32, addresses: &[u64]) -> Vec<u64> {
        addresses.into()
    }

    fn arm(&mut self, _: u32, thread: u32, words: &[u64], hits_left: u32) -> Result<(), Loss> {
        self.spend(2 * words.len());
        let arm = |&address: &u64| Watchpoint {
            address,
            hits_left,
            next_use: self.job.next_use(thread, address, self.seconds, &mut self.random),
        };
        let watchpoints = words.iter().map(arm).collect();
        self.armed.insert(thread, watchpoints);
        self.most_armed = self.most_armed.max(self.armed.len());
        Ok(())
    }

    fn grant(&mut self, thread: u32, word: u64, hits: u32) -> bool {
        self.spend(3);
        let watchpoint = self.armed.get_mut(&thread).unwrap().iter_mut().find(|it| it.address == word).unwrap();
        assert_eq!(watchpoint.hits_left, 0);
        watchpoint.hits_left = hits;
        watchpoint.next_use = self.job.next_use(thread, watchpoint.address, self.seconds, &mut self.random);
        true
    }

    fn cpu_seconds(&self, _: u32) -> f64 {
        self.seconds
    }

    fn wait(&mut self, until_seconds: f64) -> Vec<RawHit> {
        let wake = until_seconds.min(self.turn_ends).max(self.seconds) + 50e-6;
        if !self.armed.is_empty() {
            self.lost_seconds += (wake - self.seconds) * self.job.slowed_share * (1.0 - 1.0 / self.job.copy_slowdown);
        }
        self.seconds = wake;
        self.own_seconds += CALL_SECONDS;
        self.lost_seconds += CALL_SECONDS;
        self.hits_so_far()
    }

    fn disarm(&mut self) -> Vec<RawHit> {
        let hits = self.hits_so_far();
        self.spend(4 * self.armed.len());
        self.armed.clear();
        hits
    }

    fn keep_only(&mut self, _: &[u32]) {}
}

struct Run {
    world: World,
    reducer: Reducer,
}

/// Function 0 works on the array, and function 1 computes.
fn timer_sample(job: Job, thread: u32, seconds: f64, random: &mut Rng) -> TimerSample {
    let works = seconds % job.burst[1] < job.burst[0];
    let function = Some(usize::from(!works));
    let registers = Vec::from_iter(works.then(|| random.u64(job.part(thread))));
    TimerSample { seconds, registers, function, code: Code { function, ..Code::default() }, ..TimerSample::default() }
}

fn run(job: Job, seconds: f64, seed: u64) -> Run {
    let mut random = Rng::with_seed(seed);
    let thread = |id: u32| Thread { pid: id / job.threads, id, cpu: id, utilisation: 1.0, ..Thread::default() };
    let threads = Vec::from_iter((0..job.processes * job.threads).map(thread));
    let mut world = World {
        job,
        random: random.fork(),
        seconds: 0.0,
        own_seconds: 0.0,
        lost_seconds: 0.0,
        turn_ends: 0.0,
        armed: BTreeMap::new(),
        most_armed: 0,
    };
    let mut watcher = Watcher::new(&world, job.hardware(), random.fork());
    let mut reducer = Reducer::new(job.hardware());
    let mut selector = Selector::default();
    let mut pointers = Vec::new();
    while world.seconds < seconds {
        let start_seconds = world.seconds;
        let selection = selector.select(&job.hardware(), &threads, start_seconds, &mut random);
        let timers = selection.choose_timers(&mut random);
        watcher.update(
            &mut world,
            Update {
                selection,
                slowdown: job.slowed_share * (1.0 - 1.0 / job.copy_slowdown),
                pointers,
                split_store_share: 0.0,
            },
        );
        world.turn_ends = start_seconds + TURN_SECONDS;
        while world.seconds < world.turn_ends {
            watcher.step(&mut world);
        }
        if world.seconds >= seconds {
            watcher.close(&mut world);
        }
        let cpu_seconds = world.seconds - start_seconds;
        let mut batches = Vec::new();
        for timer in timers {
            let times = (1..=(cpu_seconds / timer.period_seconds) as u32)
                .map(|it| start_seconds + f64::from(it) * timer.period_seconds);
            let samples = Vec::from_iter(times.map(|seconds| timer_sample(job, timer.thread.id, seconds, &mut random)));
            world.lost_seconds += samples.len() as f64 * HIT_SECONDS;
            let Thread { pid, id: thread, .. } = timer.thread;
            batches.push(Batch {
                pid,
                thread,
                start_seconds,
                cpu_seconds,
                period_seconds: timer.period_seconds,
                weight: timer.weight,
                samples,
            });
        }
        let registers = |batch: &Batch| {
            Vec::from_iter(batch.samples.iter().flat_map(|it| &it.registers).map(|&it| (batch.thread, it)))
        };
        pointers = batches.iter().flat_map(registers).collect();
        let mut captured = std::mem::take(&mut watcher.captured);
        captured
            .hits
            .iter_mut()
            .for_each(|hit| hit.code = Code { site: 1, function: Some(0), access: Access::Load, in_loop: None });
        let clock_seconds = world.seconds;
        reducer.take(&Turn {
            clock_seconds,
            run_seconds: clock_seconds,
            batches,
            hits: captured.hits,
            windows: captured.windows,
            losses: captured.losses,
            ..Turn::default()
        });
    }
    Run { world, reducer }
}

impl Run {
    fn rate(&self) -> Rate {
        Traffic::of(&self.reducer.windows, 64).total_since(0.0).unwrap()
    }

    fn cost(&self) -> f64 {
        self.world.lost_seconds / self.world.seconds
    }
}

/// Over so many runs of 12 s: the mean of the estimate over the truth, the error that nine in ten stay under, and how often the range held the truth.
fn errors(job: Job, runs: u64) -> (f64, f64, f64) {
    let against_truth = |run: Run| (run.rate(), job.true_rate(run.world.seconds));
    let results = Vec::from_iter((0..runs).map(|seed| against_truth(run(job, 12.0, seed))));
    let ratios = results.iter().map(|(rate, truth)| rate.loaded / truth);
    let held = results.iter().filter(|(rate, truth)| (rate.low..=rate.high).contains(truth)).count();
    let mut errors = Vec::from_iter(ratios.clone().map(|ratio| (ratio - 1.0).abs()));
    errors.sort_by(f64::total_cmp);
    (ratios.sum::<f64>() / runs as f64, errors[errors.len() * 9 / 10 - 1], held as f64 / runs as f64)
}

#[test]
fn the_estimate_is_unbiased_and_its_range_holds_the_truth() {
    let cases = [
        ("a stream", STREAM, 0.05),
        ("a field of 32-byte records", Job { order: Order::Sweep(4), ..STREAM }, 0.15),
        ("a field of 24-byte records", Job { order: Order::Sweep(3), ..STREAM }, 0.15),
        ("a field of 64-byte records", Job { order: Order::Sweep(8), ..STREAM }, 0.15),
        ("whole and partial lines", Job { order: Order::Mixed, ..STREAM }, 0.2),
        ("random reads", Job { order: Order::Random(8), bytes_a_second: 8e9, ..STREAM }, 0.3),
        ("a slow chase", Job { order: Order::Random(1), array_bytes: 256 * MB, bytes_a_second: 0.6e9, ..STREAM }, 0.5),
        ("a hot table in a large process", Job { array_bytes: 128 * MB, idle_bytes: 16_000 * MB, ..STREAM }, 0.2),
        ("bursts on little more than the cache", Job { array_bytes: 128 * MB, burst: [0.1, 1.0], ..STREAM }, 0.2),
        ("32 threads", Job { threads: 32, bytes_a_second: 3e9, array_bytes: 3200 * MB, ..STREAM }, 0.1),
    ];
    for (name, job, tolerance) in cases {
        let (mean, usual, held) = errors(job, 100);
        println!("{name}: mean {mean:.3}, off by up to {usual:.2} in nine of ten, held in {held:.2}");
        assert!((mean - 1.0).abs() < 0.1 && usual < tolerance && held >= 0.9, "{name}");
    }
}

#[test]
fn the_range_narrows_as_the_run_goes_on() {
    let job = Job { array_bytes: 4000 * MB, bytes_a_second: 3e9, ..STREAM };
    let widths = [6.0, 30.0, 300.0].map(|seconds| run(job, seconds, 1).rate()).map(|rate| rate.high / rate.low);
    assert!(widths[0] > 1.3 * widths[1] && widths[1] > 1.2 * widths[2] && widths[2] < 1.3, "{widths:?}");
}

#[test]
fn data_in_the_cache_is_no_traffic_however_much_memory_lies_idle() {
    for (array_bytes, idle_bytes) in [(MB, 0), (MB, 100 * MB), (8 * MB, 2000 * MB)] {
        let run = run(Job { array_bytes, idle_bytes, bytes_a_second: 30e9, ..STREAM }, 12.0, 1);
        assert!(
            run.rate().loaded == 0.0 && run.rate().high < 0.5e9 && run.cost() < 0.015,
            "{:?}, {}",
            run.rate(),
            run.cost()
        );
    }
}

#[test]
fn a_job_of_256_threads_or_ranks_is_measured_within_the_budget() {
    let threads = Job { threads: 256, array_bytes: 51_200 * MB, bytes_a_second: 2e9, ..STREAM };
    for job in [
        threads,
        Job { cores_in_l3: 8, ..threads },
        Job { processes: 256, threads: 1, array_bytes: 200 * MB, ..threads },
    ] {
        let run = run(job, 60.0, 1);
        let rate = run.rate();
        println!("{rate:?}, at a cost of {:.4}", run.cost());
        assert!((rate.low..=rate.high).contains(&2e9) && rate.high < 2.5 * rate.low);
        assert!(run.cost() < 0.015 && run.world.most_armed <= 64);
    }
}

#[test]
fn a_job_that_copies_or_faults_is_watched_only_as_long_as_the_budget_allows() {
    for (slowed_share, seconds) in [(1.0, 3.0), (1.0, 60.0), (0.3, 60.0)] {
        let run = run(Job { copy_slowdown: 6.0, slowed_share, ..STREAM }, seconds, 1);
        assert!(run.cost() < 0.018 && !run.reducer.windows.is_empty(), "{}", run.cost());
    }
}

#[test]
fn a_debugger_keeps_the_registers() {
    let run = run(Job { is_traced: true, ..STREAM }, 1.0, 1);
    assert!(run.world.most_armed == 0 && run.reducer.losses.0[&Loss::Debugger] > 0);
}

#[test]
fn a_long_run_keeps_a_bounded_number_of_windows() {
    let run = run(Job { bytes_a_second: 1e9, ..STREAM }, 4000.0, 1);
    assert!((200..=512).contains(&run.reducer.windows.len()) && (run.rate().loaded / 1e9 - 1.0).abs() < 0.03);
}
