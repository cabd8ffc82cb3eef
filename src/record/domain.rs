//! The parts of a node that have a path to memory of their own.

use serde::{Deserialize, Serialize};
use std::fmt;

/// In the order in which a record lists them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(
    test,
    schemars(with = "String", description = "`node`, `socket0`, `numa0`, …; `link0` is one L3 group of `numa0`.")
)]
pub enum Domain {
    #[default]
    Node,
    Socket(u32),
    Numa(u32),
    /// The path from one L3 group of this NUMA domain.
    Link(u32),
}

impl Domain {
    pub fn is_socket(self) -> bool {
        matches!(self, Self::Socket(_))
    }

    pub fn is_numa(self) -> bool {
        matches!(self, Self::Numa(_))
    }

    pub fn is_link(self) -> bool {
        matches!(self, Self::Link(_))
    }
}

/// The name in JSON and on the command line.
impl fmt::Display for Domain {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Node => write!(formatter, "node"),
            Self::Socket(id) => write!(formatter, "socket{id}"),
            Self::Numa(id) => write!(formatter, "numa{id}"),
            Self::Link(id) => write!(formatter, "link{id}"),
        }
    }
}

impl std::str::FromStr for Domain {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let (kind, id) = name.split_at(name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
        match (kind.to_ascii_lowercase().as_str(), id.parse()) {
            ("node", _) if id.is_empty() => Ok(Self::Node),
            ("socket", Ok(id)) => Ok(Self::Socket(id)),
            ("numa", Ok(id)) => Ok(Self::Numa(id)),
            ("link", Ok(id)) => Ok(Self::Link(id)),
            _ => Err(format!("'{name:.40}' is no domain; write node, socket0, numa1 or link0")),
        }
    }
}

impl TryFrom<String> for Domain {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Domain> for String {
    fn from(domain: Domain) -> Self {
        domain.to_string()
    }
}
