//! The platform table: which events count memory traffic on which CPU. A new CPU is a new row.
//!
//! Each row names what it was checked against: `.c` files are Linux's drivers, and `.json` files perf's event lists, some
//! read as the patch that adds them. Intel's models follow perf's `mapfile.csv`, and AMD's Linux's `cpu/amd.c`.

use super::event::Direction::{self, Both, Read, Write};
use crate::record::Machine;
use std::ops::RangeInclusive;

pub struct Platform {
    pub name: &'static str,
    /// The Linux driver that defines its PMUs.
    pub driver: &'static str,
    cpus: Cpus,
    /// Used together.
    pub memory: &'static [PmuFamily],
    pub links: Option<PmuFamily>,
    pub channels: Channels,
}

enum Cpus {
    /// Models of family 6.
    Intel(&'static [u32]),
    /// Family and model.
    LaterIntel(u32, u32),
    /// Family and models.
    Amd(&'static [(u32, RangeInclusive<u32>)]),
    /// Unrelated Arm chips share a CPU id, so the PMU's name decides.
    AnyArm,
    /// The same, with more than one socket.
    ArmSockets,
    /// Implementer and part.
    Arm(u32, u32),
    /// PVR versions.
    Power(&'static [u32]),
}

/// How many live channels a fully populated socket shows.
#[derive(Clone, Copy)]
pub enum Channels {
    /// It varies within the model, or the PMUs are not channels.
    Unknown,
    /// As many as are counted.
    All,
    /// This many on each die.
    Exactly(usize),
}

/// Parts of the names of CPUs that share a server model's id but have fewer channels.
pub const FEWER_CHANNELS: [&str; 3] = ["Threadripper", "E5-14", "E5-24"];

/// PMUs of one kind, and the events to open on each.
#[derive(Clone, Copy)]
pub struct PmuFamily {
    /// A regular expression for the whole name.
    pub pmus: &'static str,
    pub events: &'static [Recipe],
    /// The names that perf's own event lists have for the same traffic, to read its logs by. Each list counts it once.
    pub perf_names: &'static [&'static [Recipe]],
    /// Each event is opened this many times, for channel k with its event code raised by 0x40·k.
    pub fabric_channels: u64,
    pub hbm: bool,
    /// One PMU counts for all of a socket, and not for a channel.
    pub covers_socket: bool,
}

pub struct Recipe {
    pub code: Code,
    pub direction: Direction,
    pub bytes: f64,
}

pub enum Code {
    /// Event and umask. Kernels have shipped wrong aliases, so x86 rows give the codes.
    Raw(u64, u64),
    Terms(&'static str),
    /// Every alias that matches a regular expression; `bytes` is multiplied by its scale.
    Aliases(&'static str),
}

const fn raw(event: u64, umask: u64, direction: Direction, bytes: f64) -> Recipe {
    Recipe { code: Code::Raw(event, umask), direction, bytes }
}

const fn terms(terms: &'static str, direction: Direction, bytes: f64) -> Recipe {
    Recipe { code: Code::Terms(terms), direction, bytes }
}

const fn aliases(pattern: &'static str, direction: Direction, bytes: f64) -> Recipe {
    Recipe { code: Code::Aliases(pattern), direction, bytes }
}

const fn on(pmus: &'static str, events: &'static [Recipe]) -> PmuFamily {
    PmuFamily { pmus, events, perf_names: &[], fabric_channels: 1, hbm: false, covers_socket: false }
}

impl PmuFamily {
    const fn known_as(self, perf_names: &'static [&'static [Recipe]]) -> Self {
        Self { perf_names, ..self }
    }
}

const fn hbm(pmus: &'static str, events: &'static [Recipe]) -> PmuFamily {
    PmuFamily { hbm: true, ..on(pmus, events) }
}

const fn socket(pmus: &'static str, events: &'static [Recipe]) -> PmuFamily {
    PmuFamily { covers_socket: true, ..on(pmus, events) }
}

const fn fabric(channels: u64, events: &'static [Recipe]) -> PmuFamily {
    PmuFamily { fabric_channels: channels, ..on("amd_df", events) }
}

const fn row(name: &'static str, driver: &'static str, cpus: Cpus, memory: &'static [PmuFamily]) -> Platform {
    Platform { name, driver, cpus, memory, links: None, channels: Channels::Unknown }
}

const fn xeon(
    name: &'static str,
    models: &'static [u32],
    memory: &'static [PmuFamily],
    links: PmuFamily,
    channels: Channels,
) -> Platform {
    Platform { links: Some(links), channels, ..row(name, INTEL_SERVER, Cpus::Intel(models), memory) }
}

const fn zen(
    name: &'static str,
    cpus: Cpus,
    memory: &'static [PmuFamily],
    links: Option<PmuFamily>,
    channels: Channels,
) -> Platform {
    Platform { links, channels, ..row(name, "arch/x86/events/amd/uncore.c", cpus, memory) }
}

const fn arm(name: &'static str, driver: &'static str, memory: &'static [PmuFamily]) -> Platform {
    row(name, driver, Cpus::AnyArm, memory)
}

const INTEL_SERVER: &str = "arch/x86/events/intel/uncore_snbep.c";
const INTEL_CLIENT: &str = "arch/x86/events/intel/uncore_snb.c";
const POWER_NEST: &str = "arch/powerpc/perf/imc-pmu.c";

/// Not `uncore_imc_free_running_N`, which repeats the traffic on servers.
const IMC: &str = r"uncore_imc(_\d+)?";
/// A kernel that does not know the model names the units by their discovery type.
const DISCOVERED_IMC: &str = r"uncore_(imc|type_6)(_\d+)?";

const CAS_NAMES: &[&[Recipe]] = &[
    &[
        aliases(r"unc_m_cas_count(_sch\d)?\.rd", Read, 64.0),
        aliases(r"unc_m_cas_count(_sch\d)?\.wr", Write, 64.0),
        aliases(r"unc_m_cas_count(_sch\d)?\.all", Both, 64.0),
    ],
    &[aliases(r"llc_misses\.mem_read", Read, 64.0), aliases(r"llc_misses\.mem_write", Write, 64.0)],
];
const FREE_RUNNING_NAMES: &[&[Recipe]] = &[
    &[aliases("data_total", Both, 64.0)],
    &[aliases(r"unc_mc\d_rdcas_count_freerun", Read, 64.0), aliases(r"unc_mc\d_wrcas_count_freerun", Write, 64.0)],
];
const MCDRAM_NAMES: &[&[Recipe]] =
    &[&[aliases("unc_e_rpq_inserts", Read, 64.0), aliases("unc_e_wpq_inserts", Write, 64.0)]];
const ZEN2_NAMES: &[&[Recipe]] = &[&[aliases(r"dram_channel_data_controller_\d", Both, 64.0)]];
const ZEN4_NAMES: &[&[Recipe]] = &[&[
    aliases(r"(local|remote)_processor_read_data_beats_cs\d+", Read, 64.0),
    aliases(r"(local|remote)_processor_write_data_beats_cs\d+", Write, 64.0),
]];
const ZEN5_NAMES: &[&[Recipe]] = &[&[
    aliases(r"local_or_remote_socket_read_data_beats_dram_\d+", Read, 64.0),
    aliases(r"local_or_remote_socket_write_data_beats_dram_\d+", Write, 64.0),
]];
const UMC_NAMES: &[&[Recipe]] = &[&[
    aliases(r"umc_cas_cmd\.rd", Read, 64.0),
    aliases(r"umc_cas_cmd\.wr", Write, 64.0),
    aliases(r"umc_cas_cmd\.all", Both, 64.0),
]];

const SANDY_BRIDGE: &[PmuFamily] =
    &[on(IMC, &[raw(0x04, 0x03, Read, 64.0), raw(0x04, 0x0c, Write, 64.0)]).known_as(CAS_NAMES)];
const ICE_LAKE: &[PmuFamily] = &[on(IMC, &[raw(0x04, 0x0f, Read, 64.0), raw(0x04, 0x30, Write, 64.0)])];
const SAPPHIRE: &[PmuFamily] = &[
    on(DISCOVERED_IMC, &[raw(0x05, 0xcf, Read, 64.0), raw(0x05, 0xf0, Write, 64.0)]),
    hbm(r"uncore_(hbm|type_14)_\d+", &[raw(0x05, 0xcf, Read, 32.0), raw(0x05, 0xf0, Write, 32.0)]),
];
const GRANITE: &[PmuFamily] = &[on(
    DISCOVERED_IMC,
    &[
        raw(0x05, 0xcf, Read, 64.0),
        raw(0x06, 0xcf, Read, 64.0),
        raw(0x05, 0xf0, Write, 64.0),
        raw(0x06, 0xf0, Write, 64.0),
    ],
)];
const DIAMOND: &[PmuFamily] = &[on(IMC, &[raw(0x04, 0xc5, Read, 64.0), raw(0x04, 0xca, Write, 64.0)])];
const KNIGHTS: &[PmuFamily] = &[
    on(IMC, &[raw(0x03, 0x01, Read, 64.0), raw(0x03, 0x02, Write, 64.0)]),
    hbm(r"uncore_edc_eclk_\d+", &[raw(0x01, 0x01, Read, 64.0), raw(0x02, 0x01, Write, 64.0)]).known_as(MCDRAM_NAMES),
];
const CLIENT: &[PmuFamily] = &[on("uncore_imc", &[terms("event=0x01", Read, 64.0), terms("event=0x02", Write, 64.0)])];
const CLIENT_FREE_RUNNING: &[PmuFamily] =
    &[on(r"uncore_imc_free_running(_\d+)?", &[raw(0xff, 0x20, Read, 64.0), raw(0xff, 0x30, Write, 64.0)])
        .known_as(FREE_RUNNING_NAMES)];
const QPI: PmuFamily = on(r"uncore_qpi_\d+", &[raw(0x00, 0x02, Write, 8.0)]);
const UPI: PmuFamily = on(r"uncore_upi_\d+", &[raw(0x02, 0x0f, Write, 64.0 / 9.0)]);

const ZEN1: Cpus = Cpus::Amd(&[(0x17, 0x00..=0x2f), (0x17, 0x50..=0x5f)]);
const ZEN2_3_EPYC: Cpus = Cpus::Amd(&[(0x17, 0x31..=0x31), (0x19, 0x00..=0x01)]);
const ZEN2_3: Cpus = Cpus::Amd(&[(0x17, 0x30..=0x3f), (0x19, 0x00..=0x0f)]);
const ZEN2_3_RYZEN: Cpus = Cpus::Amd(&[(0x17, 0x40..=0x4f), (0x17, 0x60..=0xaf), (0x19, 0x20..=0x5f)]);
const ZEN4_EPYC: Cpus = Cpus::Amd(&[(0x19, 0x10..=0x11)]);
/// Not 0x80 to 0x9f: MI300's memory is HBM, behind other controllers.
const ZEN4: Cpus = Cpus::Amd(&[(0x19, 0x10..=0x1f), (0x19, 0x60..=0x7f), (0x19, 0xa0..=0xaf)]);
const ZEN5_EPYC: Cpus = Cpus::Amd(&[(0x1a, 0x02..=0x02), (0x1a, 0x11..=0x11)]);
const ZEN5: Cpus = Cpus::Amd(&[(0x1a, 0x00..=0x2f), (0x1a, 0x40..=0x4f), (0x1a, 0x60..=0x7f), (0x1a, 0xd0..=0xd7)]);
const ZEN6: Cpus = Cpus::Amd(&[(0x1a, 0x50..=0x5f), (0x1a, 0x80..=0xaf), (0x1a, 0xc0..=0xcf)]);
/// The codes of further channels count something else there.
const TWO_CHANNEL_FABRIC: &[PmuFamily] = &[fabric(2, &[raw(0x07, 0x38, Both, 64.0)])];
const ZEN2_FABRIC: &[PmuFamily] = &[fabric(8, &[raw(0x07, 0x38, Both, 64.0)]).known_as(ZEN2_NAMES)];
const ZEN4_FABRIC: &[PmuFamily] = &[fabric(
    12,
    &[
        raw(0x1f, 0x7fe, Read, 64.0),
        raw(0x1f, 0xbfe, Read, 64.0),
        raw(0x1f, 0x7ff, Write, 64.0),
        raw(0x1f, 0xbff, Write, 64.0),
    ],
)
.known_as(ZEN4_NAMES)];
const ZEN5_FABRIC: &[PmuFamily] =
    &[fabric(12, &[raw(0x1f, 0xffe, Read, 64.0), raw(0x1f, 0xfff, Write, 64.0)]).known_as(ZEN5_NAMES)];
const UMC: &[PmuFamily] =
    &[on(r"amd_umc_\d+", &[terms("event=0x0a,rdwrmask=1", Read, 64.0), terms("event=0x0a,rdwrmask=2", Write, 64.0)])
        .known_as(UMC_NAMES)];
const ZEN2_XGMI: Option<PmuFamily> = Some(fabric(4, &[raw(0x7c7, 0x02, Write, 32.0)]));
const ZEN4_XGMI: Option<PmuFamily> = Some(fabric(8, &[raw(0xb5f, 0xf3e, Write, 64.0)]));
const ZEN5_XGMI: Option<PmuFamily> = Some(fabric(6, &[raw(0xd5f, 0xf3e, Write, 64.0)]));

const GRACE: &[PmuFamily] =
    &[socket(r"nvidia_scf_pmu_\d+", &[terms("cmem_rd_data", Read, 32.0), terms("cmem_wr_total_bytes", Write, 1.0)])];
/// Without the filter it counts what goes to the GPU's memory and to the other socket too.
const VERA: &[PmuFamily] = &[socket(
    r"nvidia_ucf_pmu_\d+",
    &[terms("mem_bytes_rd,dst_loc_cmem=1", Read, 1.0), terms("mem_bytes_wr,dst_loc_cmem=1", Write, 1.0)],
)];
const ALTRA: &[PmuFamily] = &[on(
    "arm_dmc620_[0-9a-f]+",
    &[terms("clkdiv2_rdwr,mask=1,match=0", Read, 64.0), terms("clkdiv2_rdwr,mask=1,match=1", Write, 64.0)],
)];
const KUNPENG: &[PmuFamily] =
    &[on(r"hisi_sccl\d+_ddrc\d+(_\d+)?", &[terms("flux_rd", Read, 32.0), terms("flux_wr", Write, 32.0)])];
const YITIAN: &[PmuFamily] = &[on(
    "ali_drw_[0-9a-f]+",
    &[terms("hif_rd", Read, 64.0), terms("hif_wr", Write, 64.0), terms("hif_rmw", Write, 64.0)],
)];
const THUNDERX2: &[PmuFamily] =
    &[on(r"uncore_dmc_\d+", &[terms("read_txns", Read, 64.0), terms("write_txns", Write, 64.0)])];
/// `rd_sent` and `wr_sent` leave out the commands with auto-precharge.
const AMPERE_ONE: &[PmuFamily] =
    &[on(r"ampere_mcu_pmu_\d+", &[terms("rd_rda_sent", Read, 64.0), terms("wr_wra_sent", Write, 64.0)])];
/// A request that the memory controller turns away is counted again when it is retried.
const MESH: &[PmuFamily] = &[socket(
    r"arm_cmn(_\d+)?",
    &[
        aliases("hnf_mc_reqs|hns_mc_reqs_local_all", Both, 64.0),
        aliases("hnf_mc_retries|hns_mc_retries_local_all", Both, -64.0),
    ],
)];
/// `local_all` has the requests that leave for the other chip, and lacks those that come from it.
const MESH_OF_SOCKETS: &[PmuFamily] = &[socket(
    r"arm_cmn(_\d+)?",
    &[aliases("hns_mc_reqs_(local|remote)_sn", Both, 64.0), aliases("hns_mc_retries_(local|remote)_sn", Both, -64.0)],
)];
/// Refills of L2, less the two kinds that fetch no line.
const A64FX: &[PmuFamily] = &[on(
    r"armv8_pmuv3(_\d+)?",
    &[
        terms("event=0x17", Read, 256.0),
        terms("event=0x325", Read, -256.0),
        terms("event=0x326", Read, -256.0),
        terms("event=0x18", Write, 256.0),
    ],
)];
const POWER9: &[PmuFamily] = &[on(
    r"nest_mba\d_imc",
    &[aliases(r"PM_MBA\d_READ_BYTES", Read, 64.0), aliases(r"PM_MBA\d_WRITE_BYTES", Write, 64.0)],
)];
const POWER10: &[PmuFamily] = &[on(
    r"nest_mcs\d+_imc",
    &[
        aliases(r"PM_MCS_128B_RD_DATA_BLOCKS_MC\d_CHAN01", Read, 128.0),
        aliases(r"PM_MCS_64B_WR_DATA_BLOCKS_MC\d_CHAN01", Write, 64.0),
    ],
)];

const CLIENT_MODELS: &[u32] =
    &[0x2a, 0x3a, 0x3c, 0x45, 0x46, 0x3d, 0x47, 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, 0x7d, 0x7e, 0xa7];
const LATER_CLIENT_MODELS: &[u32] =
    &[0x8c, 0x8d, 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xbe, 0xaa, 0xac, 0xb5, 0xbd, 0xc5, 0xc6];

/// The first row that fits the CPU and finds its PMUs is used, so controllers come before fabrics and meshes.
pub const PLATFORMS: &[Platform] = &[
    // Checked against `uncore_snbep.c`.
    xeon("Intel Sandy Bridge-EP to Broadwell-EP", &[0x2d, 0x3e, 0x3f, 0x4f], SANDY_BRIDGE, QPI, Channels::Exactly(4)),
    // Checked against `uncore_snbep.c`, Haswell-EP's events. Unconfirmed: this model's own entry.
    xeon("Intel Broadwell-DE", &[0x56], SANDY_BRIDGE, QPI, Channels::Unknown),
    // Checked against `uncore_snbep.c`.
    xeon("Intel Skylake-SP, Cascade Lake", &[0x55], SANDY_BRIDGE, UPI, Channels::All),
    // Checked against `uncore_snbep.c`; runs on the emulated node.
    xeon("Intel Ice Lake-SP", &[0x6a], ICE_LAKE, UPI, Channels::Exactly(8)),
    // Checked against `uncore_snbep.c`.
    xeon("Intel Ice Lake-D, Snow Ridge", &[0x6c, 0x86], ICE_LAKE, UPI, Channels::Unknown),
    // Checked against `uncore_snbep.c`, `{sapphire,emerald}rapids/uncore-memory.json`. Unconfirmed: HBM's 32 bytes;
    // whether 8 or 12 PMUs are listed.
    xeon("Intel Sapphire and Emerald Rapids, Xeon Max", &[0x8f, 0xcf], SAPPHIRE, UPI, Channels::Exactly(8)),
    // Checked against `uncore_snbep.c`, `graniterapids/uncore-memory.json`; runs on the emulated node. Unconfirmed:
    // kernels that name the PMUs `uncore_type_6_N`.
    xeon("Intel Granite Rapids, Sierra Forest", &[0xad, 0xae, 0xaf, 0xb6, 0xdd], GRANITE, UPI, Channels::All),
    // Checked against `uncore_snbep.c`, Intel's `diamondrapids_uncore.json`. Unconfirmed: 64 bytes.
    row("Intel Diamond Rapids", INTEL_SERVER, Cpus::LaterIntel(19, 0x01), DIAMOND),
    // Checked against `uncore_snbep.c`, `knightslanding/uncore-memory.json`. Unconfirmed: 64 bytes for DDR.
    row("Intel Knights Landing", INTEL_SERVER, Cpus::Intel(&[0x57, 0x85]), KNIGHTS),
    // Checked against `uncore_snb.c`. Unconfirmed: that every model has the PMU.
    row("Intel client, Sandy Bridge to Rocket Lake", INTEL_CLIENT, Cpus::Intel(CLIENT_MODELS), CLIENT),
    // Checked against `uncore_snb.c`; runs on the emulated node. Unconfirmed: that every model has the PMU.
    Platform {
        channels: Channels::All,
        ..row("Intel client, Tiger Lake and later", INTEL_CLIENT, Cpus::Intel(LATER_CLIENT_MODELS), CLIENT_FREE_RUNNING)
    },
    // Checked against `amd/uncore.c`, `amdzen1/data-fabric.json`, LIKWID's `zen/MEM.txt`. Linux 6.11 and later show one
    // fabric a socket, so they may count only one die.
    zen("AMD Zen 1", ZEN1, TWO_CHANNEL_FABRIC, None, Channels::Unknown),
    // Checked against `amd/uncore.c`, `amdzen2/recommended.json`, `amdzen3/data-fabric.json`; runs on the emulated
    // node. Unconfirmed: NPS2, NPS4.
    zen("AMD Zen 2 and 3", ZEN2_3_EPYC, ZEN2_FABRIC, ZEN2_XGMI, Channels::Exactly(8)),
    zen("AMD Zen 2 and 3", ZEN2_3, ZEN2_FABRIC, ZEN2_XGMI, Channels::Unknown),
    // Checked against `amd/uncore.c`. Unconfirmed: that the codes are EPYC's.
    zen("AMD Zen 2 and 3, Ryzen", ZEN2_3_RYZEN, TWO_CHANNEL_FABRIC, None, Channels::Unknown),
    // Checked against `amd/uncore.c`, `amdzen4/memory-controller.json`; runs on the emulated node.
    zen("AMD Zen 4", ZEN4_EPYC, UMC, ZEN4_XGMI, Channels::Exactly(12)),
    zen("AMD Zen 4", ZEN4, UMC, ZEN4_XGMI, Channels::All),
    // Checked against `amd/uncore.c`, `amdzen4/data-fabric.json`. Unconfirmed: Ryzen.
    zen("AMD Zen 4, data fabric", ZEN4_EPYC, ZEN4_FABRIC, ZEN4_XGMI, Channels::Exactly(12)),
    zen("AMD Zen 4, data fabric", ZEN4, ZEN4_FABRIC, ZEN4_XGMI, Channels::Unknown),
    // Checked against `amd/uncore.c`, `amdzen5/recommended.json`. Unconfirmed: that the codes are Zen 4's.
    zen("AMD Zen 5", ZEN5_EPYC, UMC, ZEN5_XGMI, Channels::Exactly(12)),
    zen("AMD Zen 5", ZEN5, UMC, ZEN5_XGMI, Channels::All),
    // Checked against `amd/uncore.c`, `amdzen5/data-fabric.json`. Unconfirmed: Ryzen.
    zen("AMD Zen 5, data fabric", ZEN5, ZEN5_FABRIC, ZEN5_XGMI, Channels::Unknown),
    // Checked against `amdzen6/memory-controller.json`. Unconfirmed: 64 bytes.
    zen("AMD Zen 6", ZEN6, UMC, None, Channels::Unknown),
    // Checked against `nvidia_cspmu.c`, `nvidia-tegra410-pmu.rst`.
    arm("NVIDIA Vera", "drivers/perf/arm_cspmu/nvidia_cspmu.c", VERA),
    // Checked against `nvidia_cspmu.c`; sizes from LIKWID's `nvidia_grace/MEM.txt`.
    arm("NVIDIA Grace", "drivers/perf/arm_cspmu/nvidia_cspmu.c", GRACE),
    // Checked against `arm_dmc620_pmu.c`; size and socket offset from Ampere's test script and firmware. Unconfirmed:
    // that `match` splits reads from writes.
    arm("Ampere Altra", "drivers/perf/arm_dmc620_pmu.c", ALTRA),
    // Checked against `ampere_cspmu.c`. Unconfirmed: 64 bytes, which only a public script gives.
    arm("AmpereOne", "drivers/perf/arm_cspmu/ampere_cspmu.c", AMPERE_ONE),
    // Checked against `hisi_uncore_ddrc_pmu.c`. Unconfirmed: 32 bytes.
    arm("Kunpeng", "drivers/perf/hisilicon/hisi_uncore_ddrc_pmu.c", KUNPENG),
    // Checked against `alibaba_uncore_drw_pmu.c`, `alibaba_pmu.rst`.
    arm("Yitian 710", "drivers/perf/alibaba_uncore_drw_pmu.c", YITIAN),
    // Checked against `thunderx2_pmu.c`, `thunderx2-pmu.rst`; size from LIKWID's `arm8_tx2/MEM.txt`.
    arm("ThunderX2", "drivers/perf/thunderx2_pmu.c", THUNDERX2),
    // Checked against `arm-cmn.c`, Arm's cmn-tools. Unconfirmed: 64 bytes.
    row("Arm CMN mesh, several sockets", "drivers/perf/arm-cmn.c", Cpus::ArmSockets, MESH_OF_SOCKETS),
    // Checked against `arm-cmn.c`. Unconfirmed: 64 bytes.
    arm("Arm CMN mesh (Graviton)", "drivers/perf/arm-cmn.c", MESH),
    // Checked against `a64fx/cache.json`. Unconfirmed: the formula.
    row("A64FX", "drivers/perf/arm_pmuv3.c", Cpus::Arm(0x46, 0x001), A64FX),
    // Checked against OpenPOWER's IMA catalog. Unconfirmed: 64 bytes, which only LIKWID's `power9/MEM.txt` gives.
    row("POWER9", POWER_NEST, Cpus::Power(&[0x4e]), POWER9),
    // Checked against OpenPOWER's IMA catalog, `power10/nest_metrics.json`, which perf uses for both.
    row("POWER10, POWER11", POWER_NEST, Cpus::Power(&[0x80, 0x82]), POWER10),
];

impl Platform {
    pub fn counts_in_cores(&self) -> bool {
        matches!(self.cpus, Cpus::Arm(..))
    }

    pub fn fits(&self, machine: &Machine) -> bool {
        let cpu = &machine.cpu;
        let (vendor, family, model) = (cpu.vendor.as_str(), cpu.family.unwrap_or(0), cpu.model.unwrap_or(u32::MAX));
        match self.cpus {
            Cpus::Intel(models) => vendor == "GenuineIntel" && family == 6 && models.contains(&model),
            Cpus::LaterIntel(known, own) => vendor == "GenuineIntel" && (family, model) == (known, own),
            Cpus::Amd(ranges) => {
                vendor == "AuthenticAMD"
                    && ranges.iter().any(|(known, models)| *known == family && models.contains(&model))
            }
            Cpus::AnyArm => vendor == "Arm",
            Cpus::ArmSockets => vendor == "Arm" && machine.topology.packages.len() > 1,
            Cpus::Arm(implementer, part) => vendor == "Arm" && (family, model) == (implementer, part),
            Cpus::Power(versions) => vendor == "IBM" && versions.contains(&model),
        }
    }
}
