//! What the counters saw, and whether to believe them.

use super::declare::{choices, data};
use super::findings::{CauseOf, Diagnosis, FixFor, Hindrance, Source, Worded};
use std::collections::BTreeSet;

choices! {
    #[derive(Default)]
    pub enum Finding {
        Right,
        Doubled,
        Halved,
        Swapped,
        NothingCounted,
        WritesWrong,
        OtherLoad,
        #[default]
        Mismatch,
    }
}

data! {
    pub struct Counters {
        pub source: Option<Source>,
        pub platform: Option<String>,
        /// As given with `--event`.
        pub user_events: Vec<String>,
        /// Why the memory controllers could not be read.
        pub obstacle: Option<Obstacle>,
        /// Traffic before any work began. It is never subtracted from a result.
        pub idle: Vec<SocketTraffic>,
        /// The counts against the known traffic of the kernels, for each socket.
        pub self_check: Vec<SelfCheck>,
        pub channels: Vec<SocketChannels>,
    }

    pub struct Obstacle {
        pub cause: Worded<CauseOf>,
        pub fix: Worded<FixFor>,
    }

    pub struct SocketTraffic {
        pub socket: u32,
        pub total_gbs: Option<f64>,
        pub read_gbs: Option<f64>,
        pub write_gbs: Option<f64>,
        /// The part of the total that went to HBM.
        pub hbm_gbs: Option<f64>,
        /// Data sent to other sockets (UPI, xGMI); not part of the total.
        pub link_gbs: Option<f64>,
    }

    /// From the core PMU, for the measured process only.
    pub struct CoreTraffic {
        /// A lower bound on memory traffic.
        pub memory_reads_gbs: Option<f64>,
        /// Between L1 and L2.
        pub l2_gbs: Option<f64>,
        /// Between L2 and L3.
        pub l3_gbs: Option<f64>,
    }

    /// One window between two readings of the counters.
    pub struct Counted {
        pub seconds: f64,
        /// Passes of the kernel in the window.
        pub passes: u64,
        pub sockets: Vec<SocketTraffic>,
        pub core: Option<CoreTraffic>,
    }

    pub struct SelfCheck {
        pub socket: u32,
        pub finding: Finding,
        /// Counted over known bytes, for the load kernel.
        pub read_ratio: Option<f64>,
        /// Counted over known bytes written, for the update kernel.
        pub write_ratio: Option<f64>,
        pub text: Worded<Diagnosis>,
    }

    pub struct SocketChannels {
        pub socket: u32,
        /// How many channels this CPU model has.
        pub expected: Option<usize>,
        /// False if read while idle, when only a count of zero means anything.
        pub under_load: bool,
        pub channels: Vec<Channel>,
    }

    pub struct Channel {
        pub name: String,
        pub gbs: Option<f64>,
    }
}

impl From<Hindrance> for Obstacle {
    fn from(hindrance: Hindrance) -> Self {
        Self { cause: CauseOf(hindrance.clone()).into(), fix: FixFor(hindrance).into() }
    }
}

impl SocketTraffic {
    pub fn read_share(&self) -> Option<f64> {
        Some(self.read_gbs? / self.total_gbs.filter(|&total| total > 0.0)?)
    }
}

impl Counters {
    /// Whether the same events were counted, so that a self-check or a ceiling of one holds for the other.
    pub fn counts_like(&self, other: &Self) -> bool {
        let events = |counters: &Self| BTreeSet::from_iter(counters.user_events.clone());
        self.source == other.source && events(self) == events(other)
    }

    /// Whether the counts of these sockets matched the kernels' known traffic.
    pub fn passed_on(&self, sockets: &[u32]) -> bool {
        let right =
            |&socket: &u32| self.self_check.iter().any(|it| it.socket == socket && it.finding == Finding::Right);
        !sockets.is_empty() && sockets.iter().all(right)
    }
}
