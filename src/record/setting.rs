//! What can make two nodes, or two measurements of one, differ.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Setting {
    Cpu(String),
    Sockets(usize),
    Cores(usize),
    NumaDomains(usize),
    Smt(bool),
    MemoryGib(Option<u64>),
    Governor(Option<String>),
    HugePages(Option<String>),
    NumaBalancing(Option<bool>),
    QuotaMillicores(Option<u64>),
    Kernel(Option<String>),
    AllowedCpus(usize),
    ArrayBytes(Option<u64>),
    /// On each socket.
    LiveChannels(Vec<usize>),
    /// Of the node's reference.
    Threads(Option<usize>),
    /// The filled channels, and their MT/s.
    Dimms(Option<(usize, u32)>),
    Version(String),
}

impl Setting {
    /// Whether nodes that differ in it are different machines, of which one says nothing about the other.
    pub fn is_hardware(&self) -> bool {
        self.tells_kind() || matches!(self, Self::NumaDomains(_))
    }

    /// Whether it is a part of [`Hardware`].
    pub fn tells_kind(&self) -> bool {
        matches!(self, Self::Cpu(_) | Self::Sockets(_) | Self::Cores(_))
    }
}

/// Nodes that share this should perform alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hardware {
    pub sockets: usize,
    pub cpu: String,
    pub cores: usize,
}
