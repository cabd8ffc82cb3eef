//! The kernels against `likwid-bench`, the start-up trial against a long one, and Jacobi against copy.
//!
//! A shared machine's pace drifts within seconds, so memsat's side of a pair runs here, straight after the other,
//! and on fresh arrays as the peer's does: old ones may lie on another of the host's sockets by then.
//! It is the library's own loop, in the variant that a real `memsat stream` has just picked.

use crate::common::{find, list, number};
use crate::{ARRAY_BYTES, Bench, HUGE_PAGES, mean, ratio_error, report};
use memsat_stream::{Arrays, Isa, Job, Kernel, Stores, Team, Tuning, current_cpus};

const PASSES: u64 = 10;
/// After so many pairs memsat holds a new trial.
const PAIRS_A_TRIAL: usize = 6;
/// A series goes on until its ratio is known this well, but to no more than four times its pairs.
const WANTED_ERROR: f64 = 0.02;
/// Whole passes of each variant in a long series.
const ROUNDS_AT_LENGTH: usize = 60;

struct Ours {
    team: Team,
    arrays: Arrays,
    threads: usize,
}

impl Ours {
    fn new(threads: u64) -> Self {
        let (threads, mut arrays) = (threads as usize, Arrays::map(ARRAY_BYTES as usize / 8).unwrap());
        let team = Team::new(&current_cpus().unwrap()[..threads]).unwrap();
        team.fill(vec![arrays.whole(threads)]);
        Self { team, arrays, threads }
    }

    /// Each variant's GB/s, over so many rounds of so many passes.
    fn in_turns(&mut self, job: Job, tunings: &[Tuning], rounds: usize, passes: u64) -> Vec<f64> {
        let bytes = f64::from(job.traffic().read + job.traffic().write);
        let rates = self.team.measure(vec![self.arrays.whole(self.threads)], job, |timer| {
            let mut seconds = vec![0.0; tunings.len()];
            timer.sample(1, 1);
            for (index, &tuning) in tunings.iter().enumerate().cycle().take(rounds * tunings.len()) {
                timer.retune(tuning);
                seconds[index] += timer.sample(1, passes)[0] / rounds as f64;
            }
            seconds.iter().map(|seconds| timer.elements() as f64 * bytes / seconds / 1e9).collect()
        });
        rates.unwrap()
    }

    fn gbs(&mut self, job: Job, passes: u64) -> f64 {
        self.in_turns(job, &[job.tuning], 1, passes)[0]
    }
}

fn variants(kernel: Kernel) -> Vec<Tuning> {
    let (widest, narrower) = (Isa::available()[0], Isa::available().into_iter().skip(1).take(1));
    Tuning::candidates(kernel, widest).into_iter().chain(narrower.map(Tuning::plain)).collect()
}

impl Bench {
    /// What a real run picks. Without a kind of store, the faster one.
    fn picked(&self, kernel: Kernel, stores: Option<Stores>, threads: u64) -> Job {
        let option = stores.map_or(String::new(), |stores| format!("--stores {stores:?}").to_lowercase());
        let command = if kernel == Kernel::Jacobi2d { "sweep" } else { "stream" };
        let record = self.memsat(&format!("{command} --quick --kernel {} {option}", kernel.name()), threads);
        let (named, stores) = if kernel == Kernel::Jacobi2d {
            (&record["sweeps"][0]["points"][0]["timing"]["variant"], &record["sweeps"][0]["stores"])
        } else {
            let results = list(&find(&record["stream"], "domain", "node")["kernels"]).iter();
            let best = results.max_by(|a, b| number(&a["mean_gbs"]).total_cmp(&number(&b["mean_gbs"]))).unwrap();
            (&best["timing"]["variant"], &best["stores"])
        };
        let is_named = |it: &Tuning| {
            named["isa"] == it.isa().name()
                && named["streams"] == it.streams()
                && named["prefetch_bytes"] == it.prefetch_bytes()
                && named["band_rows"].is_null() == it.band_rows().is_none()
        };
        let stores = stores.as_str().map(|it| if it == "regular" { Stores::Regular } else { Stores::Nontemporal });
        Job { kernel, stores, tuning: variants(kernel).into_iter().find(is_named).unwrap() }
    }

    fn peer(&self, pages: &str, name: &str, job: Job, threads: u64) -> f64 {
        self.likwid(pages, name, job.kernel.arrays_touched() as u64 * ARRAY_BYTES, threads, &format!("-i {PASSES}"))
    }

    /// LIKWID's two fastest double-precision kernels for a job: all run once, and the best four twice more.
    fn fastest_peers(&self, prefix: &str, job: Job, threads: u64) -> [String; 2] {
        let listed = self.sandbox.sh("likwid-bench -a").out;
        let names = listed.lines().filter_map(|line| line.split(' ').next());
        let mut rivals: Vec<(&str, Vec<f64>)> =
            names.filter(|it| it.starts_with(prefix) && !it.contains("_sp")).map(|it| (it, Vec::new())).collect();
        for _ in 0..3 {
            for (name, ratios) in &mut rivals {
                ratios.push(self.peer(HUGE_PAGES, name, job, threads) / Ours::new(threads).gbs(job, PASSES));
            }
            rivals.sort_by(|a, b| mean(&b.1).total_cmp(&mean(&a.1)));
            rivals.truncate(4);
        }
        [0, 1].map(|rank| rivals[rank].0.into())
    }

    fn has_told(&self, ours: &[f64], theirs: &[f64]) -> bool {
        ours.len() >= self.pairs && (ratio_error(ours, theirs) <= WANTED_ERROR || ours.len() >= 4 * self.pairs)
    }

    /// `prefix` is that of LIKWID's kernels for the same job.
    pub fn kernel(&self, kernel: Kernel, prefix: &str) {
        for threads in self.thread_counts {
            let mut job = self.picked(kernel, None, threads);
            let rivals = self.fastest_peers(prefix, job, threads);
            let (mut own, mut theirs, mut picks) = (Vec::new(), [Vec::new(), Vec::new()], vec![job]);
            let faster = |theirs: &[Vec<f64>; 2]| usize::from(mean(&theirs[1]) > mean(&theirs[0]));
            loop {
                for pair in 0..PAIRS_A_TRIAL {
                    let (before, after) = (pair % 2, 1 - pair % 2);
                    theirs[before].push(self.peer(HUGE_PAGES, &rivals[before], job, threads));
                    own.push(Ours::new(threads).gbs(job, PASSES));
                    theirs[after].push(self.peer(HUGE_PAGES, &rivals[after], job, threads));
                }
                if self.has_told(&own, &theirs[faster(&theirs)]) {
                    break;
                }
                job = self.picked(kernel, job.stores, threads);
                picks.push(job);
            }
            let what = format!("{}, {threads} threads", kernel.name());
            let (rival, theirs) = (&rivals[faster(&theirs)], &theirs[faster(&theirs)]);
            report(&format!("{what}, against `{rival}`, both on huge pages, GB/s"), &own, theirs);
            let (picked, best) = self.picks_and_best(&picks, threads);
            report(
                &format!("{what}: the trial's picks against the best variant at length"),
                &picked,
                &vec![best; picks.len()],
            );
        }
    }

    /// One long series finds the best variant and another rates it, since the highest of many means is too high.
    fn picks_and_best(&self, picks: &[Job], threads: u64) -> (Vec<f64>, f64) {
        let all = variants(picks[0].kernel);
        let [first, second] = [(); 2].map(|()| Ours::new(threads).in_turns(picks[0], &all, ROUNDS_AT_LENGTH, 1));
        let best = (0..all.len()).max_by(|&a, &b| first[a].total_cmp(&first[b])).unwrap();
        let of_pick = |pick: &Job| second[all.iter().position(|it| *it == pick.tuning).unwrap()];
        (picks.iter().map(of_pick).collect(), second[best])
    }

    pub fn pages(&self) {
        let job = self.picked(Kernel::Triad, None, 1);
        let [rival, _] = self.fastest_peers("stream_mem", job, 1);
        let [huge, small] =
            self.in_turns([&|| self.peer(HUGE_PAGES, &rival, job, 1), &|| self.peer("", &rival, job, 1)]);
        report(&format!("`{rival}` on huge pages against small ones, 1 thread, GB/s"), &huge, &small);
    }

    /// Both move the same bytes for each element.
    pub fn jacobi_against_copy(&self) {
        for (threads, stores) in
            self.thread_counts.into_iter().flat_map(|it| [(it, Stores::Regular), (it, Stores::Nontemporal)])
        {
            let mut rates = [Vec::new(), Vec::new()];
            while !self.has_told(&rates[0], &rates[1]) {
                let (mut ours, jobs) = (
                    Ours::new(threads),
                    [Kernel::Jacobi2d, Kernel::Copy].map(|it| self.picked(it, Some(stores), threads)),
                );
                for turn in 0..2 * PAIRS_A_TRIAL {
                    rates[turn % 2].push(ours.gbs(jobs[turn % 2], PASSES / 2));
                }
            }
            report(
                &format!("Jacobi against our copy, {stores:?} stores, {threads} threads, GB/s"),
                &rates[0],
                &rates[1],
            );
        }
    }
}
