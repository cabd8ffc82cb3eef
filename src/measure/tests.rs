use super::live::LiveBench;
use super::model::{ModelBench, ModelNode};
use super::run::Interrupted;
use super::*;
use crate::analysis::is_fit;
use crate::counters::event::{Direction, Meaning, Route};
use crate::counters::{Count, Counter, Meter};
use crate::machine::{self, Root};
use crate::plan::{Coverage, Options, Plan, loops};
use crate::record::{Domain, Finding, Record, SocketTraffic, WarningKind};
use crate::testing::models::{Unwatched, measure, too_few_cores};
use crate::testing::{Node, reference_record};
use memsat_stream::Kernel;

/// The findings after each socket's counted traffic has been tampered with.
fn findings(tamper: impl Fn(&mut Vec<SocketTraffic>), idle_gbs: f64) -> Vec<Finding> {
    let mut record = reference_record(&Node { sockets: 2, ..Node::default() }, "0-15", true);
    let windows = record.stream.iter_mut().flat_map(|it| &mut it.kernels).flat_map(|result| &mut result.timing.counted);
    windows.for_each(|window| tamper(&mut window.sockets));
    record.counters.idle = vec![SocketTraffic { socket: 0, total_gbs: Some(idle_gbs), ..SocketTraffic::default() }];
    crate::analysis::derive(&mut record);
    record.counters.self_check.iter().map(|check| check.finding).collect()
}

fn scaled(reads: f64, writes: f64) -> impl Fn(&mut Vec<SocketTraffic>) {
    move |sockets| {
        for socket in sockets {
            let (read, write) = (socket.read_gbs.unwrap() * reads, socket.write_gbs.unwrap() * writes);
            (socket.read_gbs, socket.write_gbs, socket.total_gbs) = (Some(read), Some(write), Some(read + write));
        }
    }
}

#[test]
fn right_counts_pass_with_or_without_a_split() {
    assert_eq!(findings(scaled(1.04, 0.97), 0.1), [Finding::Right; 2]);
    let unsplit =
        |sockets: &mut Vec<SocketTraffic>| sockets.iter_mut().for_each(|it| (it.read_gbs, it.write_gbs) = (None, None));
    assert_eq!(findings(unsplit, 0.1), [Finding::Right; 2]);
}

#[test]
fn each_fault_is_named() {
    assert_eq!(findings(scaled(2.0, 2.0), 0.0), [Finding::Doubled; 2]);
    assert_eq!(findings(scaled(0.5, 0.5), 0.0), [Finding::Halved; 2]);
    assert_eq!(findings(scaled(1.0, 0.01), 0.0), [Finding::WritesWrong; 2]);
    assert_eq!(findings(scaled(0.0, 0.0), 0.0), [Finding::NothingCounted; 2]);
    assert_eq!(findings(scaled(0.75, 0.75), 0.0), [Finding::Mismatch; 2]);
    assert_eq!(findings(|sockets| sockets.iter_mut().for_each(|it| it.socket ^= 1), 0.0), [Finding::Swapped; 2]);
    assert_eq!(findings(scaled(1.0, 1.0), 30.0), [Finding::OtherLoad, Finding::Right]);
}

struct StopAfter(usize);

impl Observer for StopAfter {
    fn progress(&mut self, _: Activity, _: f64) {
        self.0 = self.0.saturating_sub(1);
    }

    fn interrupted(&self) -> bool {
        self.0 == 0
    }
}

struct Stuck;

impl Counter for Stuck {
    fn count(&mut self) -> Option<Count> {
        Some(Count { value: 7, times: None })
    }
}

fn run(meter: impl FnOnce(u32) -> Meter) -> Record {
    let mut machine = machine::read(&Root::live()).unwrap();
    machine.topology.allowed = machine.topology.allowed.iter().take(1).collect();
    let coverage = Coverage::Kernels(loops(&[Kernel::Load, Kernel::Store, Kernel::Update]));
    let options =
        Options { depth: crate::plan::Depth::Quick, array_bytes: Some(1 << 20), coverage, ..Options::default() };
    let plan = Plan::new(&machine, machine::memory::room(&Root::live()), &options).unwrap();
    let meter = meter(machine.topology.sockets_in(&machine.topology.allowed)[0]);
    let mut bench = LiveBench::new(&machine.topology, meter);
    carry_out(&plan, Record::new(machine), &mut bench, &mut Unwatched).record
}

#[test]
fn a_run_checks_its_own_counters() {
    let stuck = |socket| {
        let (mut meter, channel) = (Meter::default(), String::new());
        meter.add(
            Meaning {
                path: Route::Dram,
                direction: Direction::Both,
                bytes_per_count: 64.0,
                socket: Some(socket),
                channel,
            },
            Box::new(Stuck),
        );
        meter
    };
    let record = run(stuck);
    assert!(record.complete && record.warns_of(WarningKind::SelfCheckFailed));
    assert_eq!(record.counters.self_check[0].read_ratio, Some(0.0));
}

#[test]
fn an_interrupted_run_keeps_the_kernels_that_it_finished() {
    let node = ModelNode { sockets: 1, ..too_few_cores() };
    let plan = Plan::new(&node.blank_record().machine, node.room(), &Options::for_check(false)).unwrap();
    let kept = |pauses| {
        let Measured { record, outcome } =
            carry_out(&plan, node.blank_record(), &mut ModelBench::new(&node), &mut StopAfter(pauses));
        assert!(!record.complete && !is_fit(&record) && outcome.unwrap_err().is::<Interrupted>());
        record.reference(Domain::Node).map_or(0, |node| node.kernels.len())
    };
    let all = measure(&node, &Options::for_check(false)).stream[0].kernels.len();
    let counts: Vec<usize> = (1..).map(kept).take_while(|&count| count < all).collect();
    assert!(counts.is_sorted() && (0..all).all(|count| counts.contains(&count)), "{counts:?}");
}
