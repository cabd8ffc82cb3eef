//! What a table of memory modules shows, or fails to.

#[derive(Clone, Debug, PartialEq)]
pub enum NoPeak {
    NoTable,
    VirtualMachine,
    CutOff,
    OtherMachine {
        cpu: Option<String>,
        sockets: usize,
    },
    /// The table lists less memory, or fewer sockets, than the node has.
    Incomplete,
    /// HBM, memory buffers, or kinds that are mixed or unknown.
    Unsupported,
    Speed,
    Width,
    Channels {
        cpu_known: bool,
    },
    Beaten {
        peak_gbs: f64,
        measured_gbs: f64,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum DimmRemark {
    EmptyChannels {
        socket: u32,
        filled: usize,
        possible: usize,
    },
    UnevenChannels {
        socket: u32,
        least_bytes: u64,
        most_bytes: u64,
    },
    BelowRated {
        configured_mts: u32,
        rated_mts: u32,
    },
    /// The table is too old to have a configured speed.
    RatedSpeedTaken,
    Persistent {
        modules: usize,
    },
}
