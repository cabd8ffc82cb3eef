//! Tables in the habits of several makers. The numbers in them are made up.

use super::*;
use crate::machine::{self, dimms};
use crate::testing::Node;

/// A board, each slot with its locator and bank. `filled` has a letter for each slot: `x` for 32 GB, `h` for 16 GB.
#[derive(Clone)]
struct Board {
    cpu: &'static str,
    sockets: usize,
    names: Vec<(String, String)>,
    filled: String,
    kind: &'static str,
    width: u32,
    /// Rated, and configured.
    speeds: [&'static str; 2],
}

const ICE_LAKE: &str = "Intel(R) Xeon(R) Gold 6330 CPU @ 2.00GHz";
const CASCADE_LAKE: &str = "Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz";

/// Two sockets that are filled alike.
fn board(cpu: &'static str, filled: &str, name: impl Fn(usize, usize) -> (String, String)) -> Board {
    let names = Vec::from_iter((0..2 * filled.len()).map(|slot| name(slot / filled.len(), slot % filled.len())));
    Board { cpu, sockets: 2, names, filled: filled.repeat(2), kind: "DDR4", width: 64, speeds: ["3200"; 2] }
}

fn letter(index: usize) -> char {
    char::from(b'A' + index as u8)
}

fn lettered(filled: &str) -> Board {
    board(ICE_LAKE, filled, |socket, slot| {
        (format!("P{}-DIMM{}{}", socket + 1, letter(slot / 2), slot % 2 + 1), String::new())
    })
}

fn dell(cpu: &'static str, filled: &str) -> Board {
    board(cpu, filled, |socket, slot| (format!("{}{}", letter(socket), slot + 1), "Not Specified".into()))
}

fn hpe(cpu: &'static str, filled: &str) -> Board {
    board(cpu, filled, |socket, slot| (format!("PROC {} DIMM {}", socket + 1, slot + 1), "Not Specified".into()))
}

fn numbered(cpu: &'static str, filled: &str) -> Board {
    board(cpu, filled, |socket, slot| {
        (format!("DIMM {}", socket * filled.len() + slot + 1), format!("CPU {}", socket + 1))
    })
}

impl Board {
    fn slots(&self) -> impl Iterator<Item = (&(String, String), u64)> {
        self.names.iter().zip(self.filled.chars().map(|mark| ".hx".find(mark).unwrap() as u64 * 16))
    }

    fn dmidecode(&self) -> String {
        let Self { cpu, kind, width, speeds: [rated, configured], .. } = self;
        let mut text = format!("Handle 0x1\nProcessor Information\n\tVersion: {cpu}\n\tStatus: Populated, Enabled\n\n")
            .repeat(self.sockets);
        text += &format!("Handle 0x2\nPhysical Memory Array\n\tNumber Of Devices: {}\n\n", self.names.len());
        for ((locator, bank), gib) in self.slots() {
            let size = if gib == 0 { "No Module Installed".into() } else { format!("{gib} GB") };
            text += &format!(
                "Handle 0x3\nMemory Device\n\tData Width: {width} bits\n\tSize: {size}\n\tLocator: {locator}\n\tBank Locator: {bank}\n\t\
                Type: {kind}\n\tSpeed: {rated} MT/s\n\tSerial Number: SECRET\n\tConfigured Memory Speed: {configured} MT/s\n\n"
            );
        }
        text
    }

    fn udev(&self) -> String {
        let mut text = format!("E:MEMORY_ARRAY_NUM_DEVICES={}\nE:ID_SERIAL=SECRET\n", self.names.len());
        for (index, ((locator, bank), gib)) in self.slots().enumerate() {
            let fields = [
                if gib == 0 { "PRESENT=0".into() } else { format!("SIZE={}", gib << 30) },
                format!("LOCATOR={locator}"),
                format!("BANK_LOCATOR={bank}"),
                format!("TYPE={}", self.kind),
                format!("DATA_WIDTH={}", self.width),
                format!("SPEED_MTS={}", self.speeds[0]),
                format!("CONFIGURED_SPEED_MTS={}", self.speeds[1]),
                "SERIAL_NUMBER=SECRET".into(),
                "ASSET_TAG=SECRET".into(),
            ];
            text.extend(fields.map(|field| format!("E:MEMORY_DEVICE_{index}_{field}\n")));
        }
        text
    }

    fn tree(&self) -> crate::testing::Tree {
        let tree = Node { sockets: self.sockets as u32, cores_per_group: 1, ..Node::default() }.tree();
        tree.put("proc/cpuinfo", format!("model name : {}", self.cpu)).put(dimms::UDEV_FILE, self.udev());
        tree
    }

    /// The same from both forms of the table.
    fn peak(&self) -> Peak {
        let saved = of_text(&self.dmidecode());
        assert_eq!(saved, of_machine(&machine::read(&self.tree().root()).unwrap()));
        saved
    }

    fn channels(&self) -> Option<usize> {
        self.peak().sockets.first().map(|socket| socket.filling.as_ref().unwrap().channels)
    }
}

fn of_text(text: &str) -> Peak {
    of_table(&dimms::parse(text.lines().map(str::trim)).unwrap())
}

fn why(peak: Peak) -> NoPeak {
    assert_eq!(peak.peak_gbs, None);
    peak.why_none.unwrap().found().unwrap().clone()
}

pub fn samples() -> [String; 3] {
    [lettered("x.xh").dmidecode(), dell("", "xx..").dmidecode(), hpe("", "x.").udev()]
}

#[test]
fn slots_are_not_channels() {
    assert_eq!(lettered("x.x.x.x.x.x.x.x.").peak().peak_gbs, Some(409.6));
    let cases = [
        (lettered("xxxxxxxxxxxxxxxx"), Some(8)),
        (lettered("xxxxxxxx........"), Some(4)),
        (dell(ICE_LAKE, "xxxxxxxx........"), Some(8)),
        (dell(ICE_LAKE, "xxxx....xxxx...."), Some(4)),
        (dell(CASCADE_LAKE, "xxxxxxxx...."), Some(6)),
        (dell(CASCADE_LAKE, "xxxxxxxxxx"), Some(6)),
        (dell("Future CPU", "xxxx............"), Some(4)),
        (dell("Future CPU", "xxxxxxxx........"), Some(8)),
        (dell("Future CPU", "xxxxxx......"), None),
        (dell("Future CPU", "xxxxxxxxxxxx...."), None),
        (hpe("Future CPU", "x.x.x.x..x.x.x.x"), Some(8)),
        (hpe(ICE_LAKE, "xxxx........xxxx"), Some(4)),
        (hpe(CASCADE_LAKE, "x.x.x..x.x.x"), Some(6)),
        (hpe(CASCADE_LAKE, ".xxx.xx."), None),
        (hpe("Future CPU", "xxxxxxxxxxxxxxxx"), None),
        (numbered(CASCADE_LAKE, "x.x.x..x.x.x"), Some(6)),
        (numbered(CASCADE_LAKE, "xxxxxx......"), None),
        (numbered(CASCADE_LAKE, "xxxxxxxx"), Some(6)),
        (numbered("Intel(R) Xeon(R) w5-2465X", "xxxxxxxx"), Some(4)),
        (numbered("Intel(R) Xeon(R) CPU E7-8890 v4", "xxxxxxxx"), None),
    ];
    for (board, channels) in cases {
        assert_eq!(board.channels(), channels, "{:?} {} {}", board.names[0], board.cpu, board.filled);
    }
}

#[test]
fn channel_numbers_that_restart_and_both_meanings_of_1a_are_told_apart() {
    let by_controller =
        |socket, slot: usize| (format!("Slot {slot}"), format!("P{socket}_Node{}_Channel{}_Dimm0", slot / 3, slot % 3));
    assert_eq!(board(CASCADE_LAKE, "xxxx..", by_controller).channels(), Some(4));
    let repeated = |socket, slot: usize| {
        (format!("P{socket}-DIMM{}1", letter(slot)), format!("P{socket}_Channel{}_Dimm0", slot % 3))
    };
    assert_eq!(board("Future CPU", "xxxxxx", repeated).channels(), Some(6));
    let abridged = |socket, slot: usize| (format!("CPU{socket}_C{}D{}", slot / 2, slot % 2), String::new());
    assert_eq!(board("Future CPU", "xxx...x.", abridged).channels(), Some(3));
    let digit_is_channel =
        |socket, slot: usize| (format!("P{socket}_DIMM{}{}", slot / 2 + 1, letter(slot % 2)), String::new());
    assert_eq!(board("Xeon X5650", "xxxx..", digit_is_channel).channels(), Some(2));
    assert_eq!(board("Future CPU", "xxxx..", digit_is_channel).channels(), None);
    let letter_is_channel =
        |socket, slot: usize| (format!("DIMM-{}{}", slot % 2 + 1, letter(4 * socket + slot / 2)), String::new());
    assert_eq!(board("Xeon E5-2680 v4", "x.x.x...", letter_is_channel).channels(), Some(3));
}

#[test]
fn the_causes_of_a_low_peak_are_named() {
    let peak = Board { speeds: ["3200", "2933"], ..lettered("x.x.x.x.x.h.....") }.peak();
    let remarks = Vec::from_iter(peak.remarks.iter().map(|remark| remark.found().unwrap().clone()));
    assert_eq!(remarks[0], DimmRemark::EmptyChannels { socket: 0, filled: 6, possible: 8 });
    assert_eq!(remarks[3], DimmRemark::UnevenChannels { socket: 1, least_bytes: 16 << 30, most_bytes: 32 << 30 });
    assert_eq!(remarks[4], DimmRemark::BelowRated { configured_mts: 2933, rated_mts: 3200 });
}

#[test]
fn a_doubtful_table_gives_no_peak() {
    let full = lettered("x.x.x.x.x.x.x.x.");
    assert_eq!(why(Board { speeds: ["3200", "1600"], ..full.clone() }.peak()), NoPeak::Speed);
    assert_eq!(why(Board { speeds: ["3200", "Unknown"], ..full.clone() }.peak()), NoPeak::Speed);
    let old = |cpu| Board { cpu, kind: "DDR3", speeds: ["1333", "Unknown"], ..lettered("xxxxxx") }.peak();
    assert_eq!((old("Xeon X5675").peak_gbs, why(old("Xeon L5520"))), (Some(63.984), NoPeak::Speed));
    assert_eq!(["AMD Athlon Gold 3150U", "Pentium Dual-Core CPU E5500"].map(cpus::channels), [None; 2]);
    assert_eq!(why(Board { width: 32, ..full.clone() }.peak()), NoPeak::Width);
    assert_eq!(why(Board { kind: "HBM2", ..full.clone() }.peak()), NoPeak::Unsupported);
    assert_eq!(why(Board { sockets: 4, ..full.clone() }.peak()), NoPeak::Incomplete);
    let text = full.dmidecode();
    assert_eq!(why(of_text(&text[..text.len() / 2])), NoPeak::CutOff);
    assert_eq!(why(of_text(&format!("System Information\nManufacturer: QEMU\n{text}"))), NoPeak::VirtualMachine);
    let soldered = |width| Board {
        sockets: 1,
        kind: "LPDDR5",
        width,
        speeds: ["6400"; 2],
        ..board("i7-1360P", "xxxx", |_, _| Default::default())
    };
    assert_eq!((soldered(16).peak().peak_gbs, why(soldered(64).peak())), (Some(102.4), NoPeak::Width));

    let (tree, read) = (full.tree(), |tree: &crate::testing::Tree| of_machine(&machine::read(&tree.root()).unwrap()));
    assert_eq!(
        why(read(tree.put("sys/devices/system/node/node0/meminfo", "MemTotal: 999000000 kB"))),
        NoPeak::Incomplete
    );
    assert_eq!(why(read(tree.put("proc/cpuinfo", "flags : sse hypervisor"))), NoPeak::VirtualMachine);
}

#[test]
fn edac_decides_where_the_names_do_not() {
    let tree = numbered(CASCADE_LAKE, "xxxxxx......").tree();
    for (socket, module) in (0..12).map(|index| (index / 6, index % 6)) {
        let dir = format!("sys/devices/system/edac/mc/mc{}/dimm{module}", 2 * socket);
        tree.put(&format!("{dir}/dimm_location"), format!("channel {} slot {}", module / 2, module % 2));
        tree.put(&format!("{dir}/dimm_label"), format!("CPU_SrcID#{socket}_MC#0")).put(&format!("{dir}/size"), 32_768);
    }
    assert_eq!(of_machine(&machine::read(&tree.root()).unwrap()).peak_gbs, Some(153.6));
    tree.put("sys/devices/system/edac/mc/mc0/dimm0/size", 0);
    assert_eq!(of_machine(&machine::read(&tree.root()).unwrap()).peak_gbs, None);
}

#[test]
fn no_serial_number_reaches_a_record_or_a_snapshot() {
    let tree = lettered("x.x.x.x.x.x.x.x.").tree();
    let archive = crate::measure::snapshot::archive(&tree.root()).unwrap();
    let unpacked = tempfile::tempdir().unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(&archive[..])).unpack(unpacked.path()).unwrap();
    let machine = machine::read(&machine::Root::new(Some(unpacked.path())).unwrap()).unwrap();
    assert_eq!(of_machine(&machine).peak_gbs, Some(409.6));
    let kept = std::fs::read_to_string(unpacked.path().join(dimms::UDEV_FILE)).unwrap();
    let saved = dimms::parse(lettered("x.").dmidecode().lines().map(str::trim));
    assert!(
        ![kept, serde_json::to_string(&(machine::read(&tree.root()).unwrap(), saved)).unwrap()]
            .concat()
            .contains("SECRET")
    );
}

#[test]
fn a_share_is_usual_low_or_only_a_lower_bound_and_a_beaten_peak_is_withdrawn() {
    use crate::record::PeakStanding::*;
    use crate::testing::models::{default_run, monolithic, too_few_cores};
    let against = |node, filled: &str| {
        let mut record = default_run(&node);
        record.machine.dimms = dimms::parse(lettered(filled).dmidecode().lines().map(str::trim));
        of_record(&record)
    };
    let (full, weak) = ("x.x.x.x.x.x.x.x.", crate::measure::model::ModelNode { domain_gbs: 100.0, ..monolithic() });
    let standings = [monolithic(), weak, too_few_cores()].map(|node| against(node, full).sockets[1].standing);
    assert_eq!(standings, [Usual, Low, LowerBound].map(Some));
    assert!((against(monolithic(), full).sockets[0].share.unwrap() - 170.0 / 204.8).abs() < 0.03);
    assert!(matches!(why(against(monolithic(), "x.x.x.x.........")), NoPeak::Beaten { .. }));
}
