use super::sizing::buffers;
use super::step::Step;
use super::*;
use crate::machine::memory::Room;
use crate::record::{Domain, FillOrder, Machine, MemoryLimit};
use crate::testing::Node;

const PLENTY: Room = Room { bytes: 500 << 30, limit: MemoryLimit::Available };
const BIG: Node = Node { sockets: 2, domains_per_socket: 4, groups_per_domain: 2, cores_per_group: 8, threads: 2 };

fn plan(machine: &Machine, options: Options) -> Plan {
    Plan::new(machine, PLENTY, &options.for_run(&machine.topology, false)).unwrap()
}

fn sweep(plan: &Plan) -> &Step {
    plan.steps.iter().find(|step| matches!(step.work, Work::Sweep { .. })).unwrap()
}

fn sweep_counts(machine: &Machine, sweep_domain: Option<Domain>) -> Vec<usize> {
    points::sweep_counts(
        &sweep(&plan(machine, Options { sweep_domain, ..Options::default() })).target,
        &Options::default(),
    )
}

#[test]
fn a_check_keeps_room_for_the_chain_that_measures_memory_without_cores() {
    let (mut machine, room) = (Node::default().machine(), Room { bytes: 500 << 20, limit: MemoryLimit::Cgroup });
    machine.topology.numa_nodes.push(crate::record::NumaNode { id: 1, ..Default::default() });
    let plan = buffers(&machine, room, &Options::for_check(true)).unwrap().plans.remove(0);
    assert!(3 * plan.array_bytes + plan.chain_bytes() <= room.bytes / 10 * 8);
}

#[test]
fn arrays_are_four_times_the_caches_of_their_domain() {
    let plans = buffers(&BIG.machine(), PLENTY, &Options::default()).unwrap().plans;
    assert!(plans.len() == 8 && plans.iter().all(|buffer| buffer.array_bytes == 4 * ((64 + 16) << 20)));
}

#[test]
fn teams_load_domains_and_chiplets_evenly() {
    assert_eq!(sweep_counts(&BIG.machine(), None), [1, 2, 4, 6, 8, 10, 12, 14, 16]);
    let counts = sweep_counts(&BIG.machine(), Some(Domain::Node));
    assert!(counts.iter().all(|count| *count <= 8 || count % 16 == 0) && counts.ends_with(&[128]), "{counts:?}");
}

#[test]
fn many_cores_get_few_points() {
    let counts = sweep_counts(&Node { cores_per_group: 96, ..Node::default() }.machine(), None);
    assert!(counts.len() <= 14 && counts.ends_with(&[64, 80, 96]), "{counts:?}");
}

#[test]
fn placements_fill_cores_before_siblings_and_fast_cores_first() {
    let order = |machine: &Machine, placement| {
        sweep(&plan(machine, Options { placement, ..Options::default() })).target.order.clone()
    };
    let mut machine = Node { groups_per_domain: 2, cores_per_group: 2, threads: 2, ..Node::default() }.machine();
    assert_eq!(order(&machine, FillOrder::Spread), [0, 2, 1, 3, 4, 6, 5, 7]);
    assert_eq!(order(&machine, FillOrder::Compact), [0, 1, 2, 3, 4, 5, 6, 7]);
    machine.topology.core_kinds = vec!["1,3,5,7".parse().unwrap(), "0,2,4,6".parse().unwrap()];
    assert_eq!(order(&machine, FillOrder::Spread)[..4], [1, 3, 0, 2]);
}

#[test]
fn a_cpuset_and_a_quota_bound_the_threads_and_are_named() {
    let mut machine = BIG.machine();
    machine.topology.allowed = "16-23".parse().unwrap();
    machine.settings.cpu_quota = Some(3.5);
    let plan = plan(&machine, Options::default());
    let teams = plan.steps.iter().map(|step| &step.target.order).filter(|order| !order.is_empty());
    assert_eq!(teams.collect::<Vec<_>>(), [&[16, 17, 18]; 3]);
    assert!(plan.concerns[0].to_string().contains("3 of the 16 cores of NUMA domain 1"));
    assert_eq!(Vec::from_iter(plan.aliases.iter().map(|alias| alias.target.domain)), [Domain::Socket(0), Domain::Node]);
}

#[test]
fn default_arrays_shrink_to_fit_but_a_size_that_was_asked_for_does_not() {
    let (machine, tight) = (Node::default().machine(), Room { bytes: 200 << 20, limit: MemoryLimit::Cgroup });
    let shrunk = buffers(&machine, tight, &Options::default()).unwrap();
    assert!(3 * shrunk.plans[0].array_bytes < tight.bytes && shrunk.concern.unwrap().to_string().contains("cgroup"));
    for bytes in [100 << 20, u64::MAX] {
        let error =
            Plan::new(&machine, tight, &Options { array_bytes: Some(bytes), ..Options::default() }).unwrap_err();
        assert!(error.to_string().contains("too little memory"));
    }
}

#[test]
fn testing_128_cores_is_planned_to_take_under_30_seconds() {
    assert!(points::CoreSchedule::new(128).seconds() < 30.0 && points::CoreSchedule::new(2).seconds() < 10.0);
}
