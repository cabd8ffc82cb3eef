//! The kernels against `likwid-bench`, the start-up trial against a long one, and Jacobi against copy.
//!
//! A shared machine's pace drifts by a fifth within seconds, and `likwid-bench` times only the end of its run. So
//! memsat's side of a pair runs here, the moment that the peer has ended, on arrays that were filled just before.
//! It is the library's own loop, in the variant that a real `memsat stream` has just picked.

use crate::common::{find, list, number};
use crate::{ARRAY_BYTES, Bench, HUGE_PAGES, mean, ratio_error, report};
use memsat_stream::{Arrays, Job, Kernel, Stores, Team, Tuning, current_cpus};

const PASSES: u64 = 10;
/// After so many pairs memsat holds a new trial.
const PAIRS_A_TRIAL: usize = 6;
/// A series goes on until its ratio is known this well, but to no more than twice its pairs.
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

/// The GB/s of both sides in the pairs against one of the peer's kernels.
struct Series {
    rival: String,
    ours: Vec<f64>,
    theirs: Vec<f64>,
}

impl Series {
    fn new(rival: &str) -> Self {
        Self { rival: rival.into(), ours: Vec::new(), theirs: Vec::new() }
    }

    fn add(&mut self, [ours, theirs]: [f64; 2]) {
        self.ours.push(ours);
        self.theirs.push(theirs);
    }

    fn ratio(&self) -> f64 {
        mean(&self.ours) / mean(&self.theirs)
    }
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
        Job { kernel, stores, tuning: Tuning::for_trial(kernel).into_iter().find(is_named).unwrap() }
    }

    fn peer(&self, pages: &str, name: &str, job: Job, threads: u64) -> f64 {
        self.likwid(pages, name, job.kernel.arrays_touched() as u64 * ARRAY_BYTES, threads, &format!("-i {PASSES}"))
    }

    /// Our GB/s, and the peer's.
    fn pair(&self, rival: &str, job: Job, threads: u64) -> [f64; 2] {
        let mut ours = Ours::new(threads);
        let theirs = self.peer(HUGE_PAGES, rival, job, threads);
        [ours.gbs(job, PASSES), theirs]
    }

    /// LIKWID's two fastest double-precision kernels for a job: all run once, and the best four twice more.
    fn fastest_peers(&self, prefix: &str, job: Job, threads: u64) -> Vec<Series> {
        let listed = self.sandbox.sh("likwid-bench -a").out;
        let names = listed.lines().filter_map(|line| line.split(' ').next());
        let mut all = Vec::from_iter(names.filter(|it| it.starts_with(prefix) && !it.contains("_sp")).map(Series::new));
        for kept in [4, 4, 2] {
            all.iter_mut().for_each(|series| series.add(self.pair(&series.rival, job, threads)));
            all.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
            all.truncate(kept);
        }
        // Afresh, since the winners of a ranking have been lucky in it.
        all.iter().map(|series| Series::new(&series.rival)).collect()
    }

    fn has_told(&self, ours: &[f64], theirs: &[f64]) -> bool {
        ours.len() >= self.pairs && (ratio_error(ours, theirs) <= WANTED_ERROR || ours.len() >= 2 * self.pairs)
    }

    /// `prefix` is that of LIKWID's kernels for the same job.
    pub fn kernel(&self, kernel: Kernel, prefix: &str) {
        for threads in self.thread_counts {
            let mut job = self.picked(kernel, None, threads);
            let (mut both, mut picks) = (self.fastest_peers(prefix, job, threads), vec![job]);
            loop {
                for _ in 0..PAIRS_A_TRIAL {
                    both.iter_mut().for_each(|series| series.add(self.pair(&series.rival, job, threads)));
                }
                both.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
                if self.has_told(&both[0].ours, &both[0].theirs) {
                    break;
                }
                job = self.picked(kernel, job.stores, threads);
                picks.push(job);
            }
            let what = format!("{}, {threads} threads", kernel.name());
            for Series { rival, ours, theirs } in &both {
                report(&format!("{what}, against `{rival}`, both on huge pages, GB/s"), ours, theirs);
            }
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
        let all = Tuning::for_trial(picks[0].kernel);
        let [first, second] = [(); 2].map(|()| Ours::new(threads).in_turns(picks[0], &all, ROUNDS_AT_LENGTH, 1));
        let best = (0..all.len()).max_by(|&a, &b| first[a].total_cmp(&first[b])).unwrap();
        let of_pick = |pick: &Job| second[all.iter().position(|it| *it == pick.tuning).unwrap()];
        (picks.iter().map(of_pick).collect(), second[best])
    }

    /// Each run of the peer is set against memsat's straight after it, which takes the drift out.
    pub fn pages(&self) {
        let (job, rival) = (self.picked(Kernel::Triad, None, 1), "stream_mem_avx");
        let on = |pages: &str| {
            let mut ours = Ours::new(1);
            self.peer(pages, rival, job, 1) / ours.gbs(job, PASSES)
        };
        let [huge, small] = self.in_turns([&|| on(HUGE_PAGES), &|| on("")]);
        report(&format!("`{rival}` on huge pages against small ones, 1 thread, as shares of memsat's"), &huge, &small);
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
