use super::event::Direction;
use super::*;
use crate::testing::{Node, Tree};
use rustix::io::Errno;
use std::cell::Cell;
use std::rc::Rc;

fn node(vendor: &str, family: u32, model: u32) -> Tree {
    let tree = Node { sockets: 2, cores_per_group: 2, ..Node::default() }.tree();
    tree.put("proc/cpuinfo", format!("vendor_id : {vendor}\ncpu family : {family}\nmodel : {model}"));
    tree
}

fn put_pmu(tree: &Tree, name: &str, files: &[(&str, &str)]) {
    let usual =
        [("type", "17"), ("cpumask", "0,2"), ("format/event", "config:0-7,32-35"), ("format/umask", "config:8-15")];
    for (file, content) in usual.iter().chain(files) {
        tree.put(&format!("sys/bus/event_source/devices/{name}/{file}"), content);
    }
}

fn put_resctrl(tree: &Tree, group: &str, totals: [&str; 2]) {
    for (domain, total) in totals.iter().enumerate() {
        tree.put(&format!("sys/fs/resctrl/{group}/mon_data/mon_L3_0{domain}/mbm_total_bytes"), total);
    }
}

fn selected(tree: &Tree, user_events: &[&str]) -> Result<select::Selection> {
    let user_events: Vec<String> = user_events.iter().map(ToString::to_string).collect();
    select(&tree.root(), &crate::machine::read(&tree.root()).unwrap(), &user_events)
}

/// Each reading is a second later; it counts 10^9 while running, which is `running_share` of the time.
struct Steady {
    seconds: u64,
    running_share: f64,
}

impl Counter for Steady {
    fn count(&mut self) -> Option<Count> {
        self.seconds += 1;
        let running = (self.seconds as f64 * 1e9 * self.running_share) as u64;
        Some(Count { value: running, times: Some([self.seconds * 1_000_000_000, running]) })
    }
}

fn opened(tree: &Tree, uncore: Result<f64, Errno>) -> (Meter, Counters) {
    let open = move |event: &Event, _| {
        let running_share = if event.cpu.is_some() { uncore? } else { 1.0 };
        Ok(Box::new(Steady { seconds: 0, running_share }) as Box<dyn Counter>)
    };
    let request = Request { links: true, subjects: &[Subject::Ourselves], ..Request::default() };
    open_with(&tree.root(), &crate::machine::read(&tree.root()).unwrap(), request, open).unwrap()
}

#[test]
fn terms_are_packed_as_the_kernel_expects() {
    let tree = Tree::new();
    put_pmu(&tree, "p", &[("format/edge", "config:18"), ("format/m", "config2:3-8"), ("events/a", "event=10,m=?")]);
    let root = tree.root();
    let pmu = &pmu::Pmu::all(&root)[0];
    assert_eq!(pmu.encode("event=0x1c7,umask=0x38").unwrap(), [0x1_0000_38c7, 0, 0]);
    assert_eq!(pmu.encode("a,m=0x12,edge,config1=5").unwrap(), [10 | 1 << 18, 5, 0x90]);
    for wrong in ["umask=0x100", "a", "nothing=1", "event=x", "../type=1", ""] {
        assert!(pmu.encode(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn the_table_beats_wrong_aliases_and_skips_twin_pmus() {
    let tree = node("GenuineIntel", 6, 0x6a);
    put_pmu(&tree, "uncore_imc_0", &[("events/cas_count_write", "event=0x04,umask=0x0c")]);
    put_pmu(&tree, "uncore_imc_free_running_0", &[]);
    put_pmu(&tree, "uncore_upi_0", &[]);
    let selection = selected(&tree, &[]).unwrap();
    let plan: Vec<_> =
        selection.memory.iter().map(|it| (it.config[0], it.cpu.unwrap(), it.meaning.socket.unwrap())).collect();
    assert_eq!(plan, [(0x0f04, 0, 0), (0x0f04, 2, 1), (0x3004, 0, 0), (0x3004, 2, 1)]);
    assert_eq!(
        (selection.links.len(), selection.links[0].config[0], selection.expected_channels),
        (2, 0x0f02, Some(8))
    );
}

#[test]
fn a_desktop_part_with_a_servers_id_is_not_expected_to_have_its_channels() {
    for (name, channels) in [("AMD EPYC 7742", Some(8)), ("AMD Ryzen Threadripper 3960X", None)] {
        let tree = node("AuthenticAMD", 0x17, 0x31);
        tree.put("proc/cpuinfo", format!("vendor_id : AuthenticAMD\ncpu family : 23\nmodel : 49\nmodel name : {name}"));
        put_pmu(&tree, "amd_df", &[]);
        assert_eq!(selected(&tree, &[]).unwrap().expected_channels, channels);
    }
}

#[test]
fn sapphire_rapids_has_eight_channels_however_many_pmus_it_lists() {
    for pmus in [7, 8, 12] {
        let tree = node("GenuineIntel", 6, 0x8f);
        (0..pmus).for_each(|number| put_pmu(&tree, &format!("uncore_imc_{number}"), &[]));
        let selection = selected(&tree, &[]).unwrap();
        assert_eq!((selection.memory.len(), selection.expected_channels), (4 * pmus, Some(8)));
    }
}

#[test]
fn an_unknown_cpu_gets_a_marked_guess_and_a_user_can_overrule_it() {
    let tree = node("GenuineIntel", 19, 9);
    let scale = [("events/cas_count_read.scale", "3.0517578125e-5"), ("events/cas_count_read.unit", "MiB")];
    put_pmu(
        &tree,
        "uncore_imc_0",
        &[("events/cas_count_read", "event=7"), ("events/cas_count_write", "event=8"), scale[0], scale[1]],
    );
    put_pmu(&tree, "uncore_imc_free_running_0", &[("events/read", "event=1"), ("events/write", "event=2")]);
    let guess = selected(&tree, &[]).unwrap();
    assert_eq!(
        (guess.source, guess.memory.len(), guess.memory[0].meaning.bytes_per_count),
        (Some(Source::Guessed), 4, 32.0)
    );
    let own = selected(&tree, &["uncore_imc/event=0x9,umask=1/:WRITE:16"]).unwrap();
    let meaning = &own.memory[1].meaning;
    assert_eq!(
        (own.memory.len(), own.memory[1].config[0], meaning.direction, meaning.bytes_per_count),
        (2, 0x109, Direction::Write, 16.0)
    );
    for wrong in ["uncore_imc/event=1/", "none/event=1/:64", "uncore_imc", "uncore_imc/event=1/:sideways"] {
        assert!(selected(&tree, &[wrong]).is_err(), "{wrong}");
    }
}

#[test]
fn later_and_smaller_cpus_get_their_own_events() {
    let configs = |tree: &Tree| {
        let events = selected(tree, &[]).unwrap().memory.into_iter().filter(|it| it.cpu == Some(0));
        Vec::from_iter(events.map(|it| (it.config[0], it.meaning.bytes_per_count)))
    };
    let x86 = [
        ("GenuineIntel", 19, 0x01, "uncore_imc_0", &[0xc504, 0xca04][..]),
        ("AuthenticAMD", 0x19, 0x21, "amd_df", &[0x3807, 0x3847]),
        ("AuthenticAMD", 0x1a, 0x50, "amd_umc_0", &[0x10a, 0x20a]),
        ("AuthenticAMD", 0x19, 0x90, "amd_df", &[]),
    ];
    for (vendor, family, model, pmu, expected) in x86 {
        let tree = node(vendor, family, model);
        put_pmu(&tree, pmu, &[("format/rdwrmask", "config:8-9")]);
        assert_eq!(configs(&tree), Vec::from_iter(expected.iter().map(|&config| (config, 64.0))), "{family}/{model}");
    }
    let arm = |pmu: &str, files: &[(&str, &str)]| {
        let tree = node("", 0, 0);
        put_pmu(tree.put("proc/cpuinfo", "CPU implementer : 0x41\nCPU part : 0xd4f"), pmu, files);
        configs(&tree)
    };
    let mesh = [
        ("events/hns_mc_reqs_local_all", "event=1"),
        ("events/hns_mc_reqs_local_sn", "event=2"),
        ("events/hns_mc_reqs_remote_sn", "event=3"),
        ("events/hns_mc_retries_remote_sn", "event=4"),
    ];
    assert_eq!(arm("arm_cmn_0", &mesh), [(2, 64.0), (3, 64.0), (4, -64.0)]);
    let vera =
        [("events/mem_bytes_rd", "event=1"), ("events/mem_bytes_wr", "event=2"), ("format/dst_loc_cmem", "config:8")];
    assert_eq!(arm("nvidia_ucf_pmu_0", &vera), [(0x101, 1.0), (0x102, 1.0)]);
}

/// It gets its turn only after so many readings.
struct Waiting(u64, u64);

impl Counter for Waiting {
    fn count(&mut self) -> Option<Count> {
        self.0 += 1;
        let running = self.0.saturating_sub(self.1) * 1_000_000_000;
        Some(Count { value: running, times: Some([self.0 * 1_000_000_000, running]) })
    }
}

#[test]
fn a_window_lasts_until_every_event_has_had_its_turn() {
    for (turn, total, stints) in [(1, Some(64.0), 1), (3, Some(64.0), 3), (99, None, 5)] {
        let (path, direction) = (event::Route::Dram, Direction::Both);
        let (mut meter, mut done) = (Meter::default(), 0);
        let meaning =
            event::Meaning { path, direction, bytes_per_count: 64.0, socket: Some(0), channel: String::new() };
        meter.add(meaning, Box::new(Waiting(0, turn)));
        let window = meter.around(true, || done += 1);
        assert_eq!((window.sockets()[0].total_gbs, done), (total, stints));
    }
}

#[test]
fn multiplexed_counts_are_scaled_and_never_running_is_unknown() {
    let tree = node("AuthenticAMD", 0x19, 1);
    put_pmu(&tree, "amd_df", &[]);
    for (running_share, total, links) in [(0.5, Some(8.0 * 64.0), Some(4.0 * 32.0)), (0.0, None, None)] {
        let (mut meter, _) = opened(&tree, Ok(running_share));
        let (before, after) = (meter.read(), meter.read());
        let socket = &meter.window(&before, &after).sockets()[1];
        assert_eq!((socket.total_gbs, socket.read_gbs, socket.link_gbs), (total, None, links));
    }
}

const DAY: u64 = 86_400;
/// Of each event, which makes 32 GB/s.
const COUNTS_PER_SECOND: u64 = 500_000_000;

/// The clock and the state of a kernel whose counters stop at 48 bits.
#[derive(Default)]
struct OldKernel {
    seconds: Cell<u64>,
    refuses: Cell<bool>,
    open_events: Cell<usize>,
}

struct Saturating {
    kernel: Rc<OldKernel>,
    opened_at: u64,
}

impl Counter for Saturating {
    fn count(&mut self) -> Option<Count> {
        // A millisecond passes between the opening and the first reading.
        let millis = 1 + 1000 * (self.kernel.seconds.get() - self.opened_at);
        let value = (millis * (COUNTS_PER_SECOND / 1000)).min((1 << 48) - 1);
        Some(Count { value, times: Some([millis * 1_000_000; 2]) })
    }
}

impl Drop for Saturating {
    fn drop(&mut self) {
        self.kernel.open_events.update(|events| events - 1);
    }
}

/// A meter on one channel of each of two sockets, with its first reading.
struct LongWatch {
    kernel: Rc<OldKernel>,
    meter: Meter,
    last: Reading,
}

impl LongWatch {
    fn start() -> Self {
        let tree = node("AuthenticAMD", 0x19, 0x11);
        put_pmu(&tree, "amd_umc_0", &[("format/rdwrmask", "config:8-9")]);
        let kernel = Rc::new(OldKernel::default());
        let shared = kernel.clone();
        let open = move |_: &Event, _| {
            if shared.refuses.get() {
                return Err(Errno::ACCESS.into());
            }
            shared.open_events.update(|events| events + 1);
            Ok(Box::new(Saturating { kernel: shared.clone(), opened_at: shared.seconds.get() }) as Box<dyn Counter>)
        };
        let machine = crate::machine::read(&tree.root()).unwrap();
        let (mut meter, _) = open_with(&tree.root(), &machine, Request::default(), open).unwrap();
        Self { kernel, last: meter.read(), meter }
    }

    fn gbs_over(&mut self, seconds: u64) -> Option<f64> {
        self.kernel.seconds.update(|now| now + seconds);
        let before = std::mem::replace(&mut self.last, self.meter.read());
        self.meter.window(&before, &self.last).sockets()[1].total_gbs
    }
}

#[test]
fn counters_that_saturate_in_a_week_give_the_right_rate_for_two_months() {
    let mut watch = LongWatch::start();
    for interval in 0..60 * DAY / 900 {
        assert_eq!(watch.gbs_over(900), Some(64.0), "interval {interval}");
    }
    assert_eq!(watch.kernel.open_events.get(), 4);
}

#[test]
fn reopening_neither_loses_counts_nor_repeats_them() {
    let mut watch = LongWatch::start();
    let counter = &mut watch.meter.counters[0].1;
    let start = counter.count().unwrap();
    for hour in 1..=24 * 60 {
        watch.kernel.seconds.set(3600 * hour);
        let now = counter.count().unwrap();
        assert_eq!(now.value - start.value, 3600 * hour * COUNTS_PER_SECOND);
        assert_eq!(now.times.unwrap()[1] - start.times.unwrap()[1], 3600 * hour * 1_000_000_000);
    }
}

#[test]
fn a_counter_that_may_have_saturated_is_unknown_until_it_is_reopened() {
    let mut watch = LongWatch::start();
    watch.kernel.refuses.set(true);
    let days = Vec::from_iter((0..10).map(|_| watch.gbs_over(DAY)));
    assert_eq!(days, [[Some(64.0); 3].as_slice(), &[None; 7]].concat());
    watch.kernel.refuses.set(false);
    assert_eq!([60; 3].map(|seconds| watch.gbs_over(seconds)), [None, None, Some(64.0)]);
    assert_eq!(watch.gbs_over(10 * DAY), None);
}

#[test]
fn sources_fall_through_in_order() {
    let tree = node("GenuineIntel", 6, 0x55);
    tree.put("proc/sys/kernel/perf_event_paranoid", 2);
    let source = |uncore| opened(&tree, uncore).1.source;
    assert_eq!(source(Ok(1.0)), None);
    put_pmu(&tree, "cpu", &[]);
    assert_eq!(source(Ok(1.0)), Some(Source::CoreMisses));
    put_resctrl(&tree, ".", ["100", "Unavailable"]);
    assert_eq!(source(Ok(1.0)), Some(Source::CoreMisses));
    put_resctrl(&tree, ".", ["100", "200"]);
    put_pmu(&tree, "uncore_imc_0", &[]);
    assert_eq!(source(Err(Errno::ACCESS)), Some(Source::Resctrl));
    assert_eq!(source(Ok(1.0)), Some(Source::Controller));
}

#[test]
fn resctrl_adds_control_groups_but_not_their_parts() {
    let tree = node("GenuineIntel", 6, 0x55);
    let put = |bytes: &str| {
        [".", "job", "mon_groups/part"].into_iter().for_each(|group| put_resctrl(&tree, group, ["0", bytes]));
        tree.put("sys/fs/resctrl/mon_data/mon_L3_01/mon_sub_L3_02/mbm_total_bytes", bytes);
    };
    put("0");
    let (mut meter, _) = opened(&tree, Ok(1.0));
    let before = meter.read();
    let mut totals_after = |bytes| {
        put(bytes);
        let mut after = meter.read();
        after.at = before.at + std::time::Duration::from_secs(1);
        meter.window(&before, &after).sockets().iter().map(|socket| socket.total_gbs).collect::<Vec<_>>()
    };
    assert_eq!(totals_after("3000000000"), [Some(0.0), Some(6.0)]);
    assert_eq!(totals_after("Unavailable"), [Some(0.0), None]);
}

#[test]
fn each_refusal_names_its_cause_and_fix() {
    let tree = node("GenuineIntel", 6, 0x55);
    let said = |refusal| opened(&tree, Err(refusal)).1.obstacle.map(|it| format!("{} {}", it.cause, it.fix)).unwrap();
    assert!(said(Errno::ACCESS).contains("modprobe intel_uncore"));
    put_pmu(&tree, "uncore_imc_0", &[]);
    assert!(said(Errno::PERM).contains("--cap-add PERFMON"));
    assert!(said(Errno::MFILE).contains("ulimit -n"));
    for (level, capability_helps) in [(2, true), (3, false)] {
        tree.put("proc/sys/kernel/perf_event_paranoid", level);
        assert!(said(Errno::ACCESS).contains("sysctl kernel.perf_event_paranoid=0"));
        assert_eq!(said(Errno::ACCESS).contains("setcap"), capability_helps);
    }
}

#[test]
fn uncore_events_exclude_nothing_and_core_events_stay_in_user_mode() {
    let tree = node("GenuineIntel", 6, 0x8f);
    put_pmu(&tree, "uncore_imc_0", &[]);
    put_pmu(&tree, "cpu", &[("type", "4")]);
    let attributes = |event: &Event| *perf::builder(event, Subject::Children).attrs();
    let uncore = attributes(&selected(&tree, &[]).unwrap().memory[0]);
    assert_eq!((uncore.type_, uncore.config, uncore.read_format & 3), (17, 0xcf05, 3));
    assert_eq!(
        [uncore.exclude_kernel(), uncore.exclude_hv(), uncore.exclude_guest(), uncore.inherit(), uncore.disabled()],
        [0; 5]
    );
    let events = core_events::select(&tree.root(), &crate::machine::read(&tree.root()).unwrap().cpu);
    assert_eq!(events.iter().map(|event| event.config[0]).collect::<Vec<_>>(), [0x012a, 0x0151, 0x1f25, 0x4023]);
    let core = attributes(&events[0]);
    assert_eq!((core.type_, core.config1), (4, 0x7_3c00_4477));
    assert_eq!([core.exclude_kernel(), core.inherit(), core.enable_on_exec(), core.disabled()], [1; 4]);
}

#[test]
fn every_platform_is_in_the_manual() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/platforms.md")).unwrap();
    for platform in platforms::PLATFORMS {
        assert!(manual.contains(&format!("| {} |", platform.name)), "{}", platform.name);
    }
}
