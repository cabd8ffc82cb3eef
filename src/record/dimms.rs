//! The memory modules as the firmware lists them, and the peak that follows.

use super::declare::{choices, data};
use super::findings::{DimmRemark, NoPeak, Worded};

data! {
    /// It holds no serial number, asset tag or part number.
    pub struct Dimms {
        pub source: DimmSource,
        /// The CPU's name and the populated sockets, where a saved table has them.
        pub cpu: Option<String>,
        pub sockets: Option<usize>,
        /// Whether the table names a hypervisor.
        pub virtual_machine: bool,
        /// Whether it lists fewer slots than it announces.
        pub cut_off: bool,
        pub slots: Vec<Slot>,
        /// For each socket, the bytes on each filled channel, as the kernel's EDAC driver sees them.
        pub edac: Vec<Vec<u64>>,
        /// The whole node's peak, if the user gave it in place of a table.
        pub typed_gbs: Option<f64>,
    }

    pub struct Slot {
        pub locator: String,
        pub bank: String,
        /// 0 if it is empty.
        pub bytes: u64,
        /// `DDR4`, `LPDDR5`, `HBM2`, …
        pub kind: String,
        pub persistent: bool,
        pub width_bits: Option<u32>,
        /// In millions of transfers a second.
        pub rated_mts: Option<u32>,
        pub configured_mts: Option<u32>,
    }

    /// Computed: filled channels × data width × configured speed.
    pub struct Peak {
        /// Of the whole node.
        pub peak_gbs: Option<f64>,
        pub why_none: Option<Worded<NoPeak>>,
        /// `DDR4`, `DDR5`, `LPDDR5`, …; null for a typed figure.
        pub kind: Option<String>,
        /// One entry stands for the whole node if a saved table does not tell the sockets apart.
        pub sockets: Vec<SocketPeak>,
        pub remarks: Vec<Worded<DimmRemark>>,
    }

    pub struct SocketPeak {
        pub socket: u32,
        pub peak_gbs: f64,
        pub filling: Option<Filling>,
        /// The best traffic among the kernels whose traffic is certain, over the peak.
        pub share: Option<f64>,
        pub standing: Option<PeakStanding>,
    }

    pub struct Filling {
        pub dimms: usize,
        pub bytes: u64,
        /// Filled, in units of 64 bits.
        pub channels: usize,
        /// What the CPU has, or else the board.
        pub possible_channels: Option<usize>,
        pub configured_mts: u32,
    }
}

choices! {
    #[derive(Default)]
    pub enum DimmSource {
        #[default]
        Udev,
        /// A saved `dmidecode` or udev listing.
        File,
        Typed,
    }

    pub enum PeakStanding {
        Usual,
        /// The memory is full at less than is usual.
        Low,
        /// The cores did not clearly fill the memory, so the share says little about it.
        LowerBound,
    }
}

impl Slot {
    pub fn holds_dram(&self) -> bool {
        self.bytes > 0 && !self.persistent
    }
}

impl Peak {
    pub fn of_socket(&self, socket: u32) -> Option<&SocketPeak> {
        self.sockets.iter().find(|peak| peak.socket == socket)
    }

    /// Published shares of the peak are of this kind of memory alone.
    pub fn is_ddr(&self) -> bool {
        self.kind.as_deref().is_some_and(|kind| kind.starts_with("DDR"))
    }
}
