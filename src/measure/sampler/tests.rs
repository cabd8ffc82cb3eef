//! Modelled jobs of 128 ranks, through the real probes and the real analysis.

use super::{Clock, Roots, Sampler, application_probes};
use crate::analysis::derive;
use crate::counters::event::{Direction, Meaning, Route};
use crate::counters::{Count, Counter, Meter};
use crate::record::{Check, Verdict};
use crate::testing::{Node, Tree, reference_record};
use std::cell::Cell;
use std::rc::Rc;

/// Eight domains of 60 GB/s.
const NODE: Node = Node { sockets: 2, domains_per_socket: 4, groups_per_domain: 1, cores_per_group: 16, threads: 1 };
const RANKS: u32 = 128;
const STEP_SECONDS: f64 = 0.2;
const MIB: u64 = 1 << 20;
/// About what the kernel takes to list the pages of a process of a gigabyte.
const LOOK_SECONDS: f64 = 0.004;

#[derive(Default)]
struct World {
    seconds: Cell<f64>,
    cost_seconds: Cell<f64>,
    socket_bytes: [Cell<f64>; 2],
}

impl Clock for Rc<World> {
    fn seconds(&self) -> f64 {
        self.seconds.get()
    }

    fn cost_seconds(&self) -> f64 {
        self.cost_seconds.replace(self.cost_seconds.get() + LOOK_SECONDS)
    }
}

struct Controller(Rc<World>, usize);

impl Counter for Controller {
    fn count(&mut self) -> Option<Count> {
        let nanos = (1e9 * self.0.seconds.get()) as u64;
        Some(Count { value: self.0.socket_bytes[self.1].get() as u64, times: Some([nanos; 2]) })
    }
}

/// What one rank does in one step.
#[derive(Clone, Copy)]
struct Doing {
    is_busy: bool,
    cpu: u32,
    bytes: u64,
    node: u32,
}

fn waiting(rank: u32) -> Doing {
    Doing { is_busy: false, cpu: rank, bytes: MIB / 8, node: rank / 16 }
}

fn solving(rank: u32) -> Doing {
    Doing { is_busy: true, bytes: 1024 * MIB, ..waiting(rank) }
}

fn reading_input(rank: u32) -> Doing {
    if rank == 0 { solving(0) } else { waiting(rank) }
}

struct Job {
    tree: Tree,
    world: Rc<World>,
    sampler: Sampler,
    rank_ticks: Vec<u64>,
    cpu_ticks: Vec<u64>,
    pids: Vec<u32>,
}

impl Job {
    fn start() -> Self {
        let (tree, world, mut meter) = (Tree::new(), Rc::new(World::default()), Meter::default());
        for socket in 0..2 {
            let (path, direction, channel) = (Route::Dram, Direction::Both, String::new());
            let meaning = Meaning { path, direction, bytes_per_count: 1.0, socket: Some(socket), channel };
            meter.add(meaning, Box::new(Controller(world.clone(), socket as usize)));
        }
        tree.put("proc/thread-self/children", "");
        let topology = NODE.machine().topology;
        let probes = application_probes(&tree.root(), &topology, meter);
        let sampler = Sampler::start(tree.root(), Box::new(world.clone()), &topology, probes, Roots::default());
        let ticks = vec![0; RANKS as usize];
        Self { tree, world, sampler, rank_ticks: ticks.clone(), cpu_ticks: ticks, pids: (1000..1000 + RANKS).collect() }
    }

    fn show_rank(&self, rank: u32, doing: Doing) {
        let (pid, mut fields) = (self.pids[rank as usize], [0; 36]);
        let pages = doing.bytes / rustix::param::page_size() as u64;
        for (number, value) in [(14, self.rank_ticks[rank as usize]), (20, 1), (24, pages), (39, doing.cpu.into())] {
            fields[number - 4] = value;
        }
        let (state, fields) = (if doing.is_busy { 'R' } else { 'S' }, fields.map(|it| it.to_string()).join(" "));
        for file in [format!("proc/{pid}/stat"), format!("proc/{pid}/task/{pid}/stat")] {
            self.tree.put(&file, format!("{pid} (solver) {state} {fields}"));
        }
    }

    fn run(mut self, seconds: f64, gbs: [f64; 2], doing: impl Fn(u32) -> Doing) -> Self {
        for (rank, pid) in (0..).zip(&self.pids) {
            let Doing { cpu, bytes, node, .. } = doing(rank);
            let maps = format!("7f00 default anon=1 N{node}={} kernelpagesize_kB=4", bytes / 4096);
            self.tree.put(&format!("proc/{pid}/numa_maps"), maps);
            self.tree.put(&format!("proc/{pid}/task/{pid}/status"), format!("Cpus_allowed_list:\t{cpu}"));
        }
        let held: u64 = (0..RANKS).map(|rank| doing(rank).bytes).sum();
        self.tree.put("proc/meminfo", format!("AnonPages: {} kB", held / 1024));
        let step_ticks = (STEP_SECONDS * rustix::param::clock_ticks_per_second() as f64) as u64;
        for _ in 0..(seconds / STEP_SECONDS).round() as usize {
            for rank in 0..RANKS {
                let shares = |other: &u32| doing(*other).is_busy && doing(*other).cpu == doing(rank).cpu;
                let ticks = if doing(rank).is_busy { step_ticks / (0..RANKS).filter(shares).count() as u64 } else { 0 };
                self.rank_ticks[rank as usize] += ticks;
                self.cpu_ticks[doing(rank).cpu as usize] += ticks;
                self.show_rank(rank, doing(rank));
            }
            let lines = (0..).zip(&self.cpu_ticks).map(|(cpu, ticks)| format!("cpu{cpu} {ticks} 0 0 0\n"));
            self.tree.put("proc/stat", String::from_iter(lines));
            self.world.seconds.update(|seconds| seconds + STEP_SECONDS);
            self.world
                .socket_bytes
                .iter()
                .zip(gbs)
                .for_each(|(sum, gbs)| sum.update(|it| it + gbs * 1e9 * STEP_SECONDS));
            self.sampler.sample(Roots { pids: &self.pids, are_wrappers: false });
        }
        self
    }

    fn judged(mut self) -> Check {
        self.sampler.sample_fully(Roots { pids: &self.pids, are_wrappers: false });
        let (mut record, mut check) = (reference_record(&NODE, "0-127", true), Check::default());
        self.sampler.report(&mut check);
        record.check = Some(Check { exit_status: Some(0), ..check });
        derive(&mut record);
        record.check.unwrap()
    }
}

fn after_reading_input() -> Job {
    Job::start().run(3.0, [4.0, 0.0], reading_input)
}

fn ceilings(check: &Check) -> Vec<f64> {
    check.sockets.iter().map(|socket| socket.ceiling_gbs.unwrap().round()).collect()
}

#[test]
fn ranks_that_fill_eight_domains_after_one_has_read_the_input_are_judged_against_all_eight() {
    // The lower rate would fill the one domain that holds the input.
    for (gbs, verdict) in [(58.0, Verdict::NotSaturated), (232.0, Verdict::Saturated)] {
        let check = after_reading_input().run(10.0, [gbs; 2], solving).judged();
        assert_eq!((check.verdict, ceilings(&check)), (verdict, vec![240.0; 2]), "{:?}", check.evidence);
        let placements = check.placements.unwrap();
        let times = Vec::from_iter(placements.iter().map(|it| [it.start_seconds.round(), it.end_seconds.round()]));
        assert_eq!(times, [[0.0, 3.0], [3.0, 13.0]]);
        assert_eq!(placements[1].bytes_by_node, (0..8).map(|node| (node, 16 * 1024 * MIB)).collect());
        let phases =
            Vec::from_iter(check.phases.iter().map(|it| (it.start_seconds.round(), it.busy_cores.round(), it.verdict)));
        assert_eq!(phases, [(0.0, 1.0, Verdict::NotSaturated), (3.0, 128.0, verdict)]);
    }
}

#[test]
fn a_look_at_the_input_convicts_no_job_that_ended_before_the_next() {
    let check = after_reading_input().run(1.6, [58.0; 2], solving).judged();
    assert_eq!((check.verdict, check.saturated_share), (Verdict::Inconclusive, Some(0.0)));
}

#[test]
fn ranks_whose_pages_all_stay_on_the_first_domain_saturate_that() {
    let check = after_reading_input().run(10.0, [58.0, 0.0], |rank| Doing { node: 0, ..solving(rank) }).judged();
    assert_eq!((check.verdict, ceilings(&check)[0]), (Verdict::Saturated, 60.0));
}

#[test]
fn ranks_that_share_their_cpus_are_named() {
    let starved = |cpu: fn(u32) -> u32| {
        let check = Job::start().run(2.0, [9.0; 2], |rank| Doing { cpu: cpu(rank), ..solving(rank) }).judged();
        check.evidence.iter().any(|line| line.to_string().contains("2 working threads take turns on CPU "))
    };
    assert_eq!([starved(|rank| rank), starved(|rank| rank - rank % 2)], [false, true]);
}
