//! A path between cores and memory, and its ceiling.

use crate::record::{Ceiling, PathName, SocketTraffic};
use crate::stats::{least, most};

/// What is known of the traffic that a ceiling is wanted for.
#[derive(Clone, Copy, Default)]
pub struct Mix {
    pub counted: bool,
    pub counts_hbm: bool,
    pub read_share: Option<f64>,
}

impl Mix {
    pub fn counted(traffic: &SocketTraffic) -> Self {
        Self { counted: true, counts_hbm: traffic.hbm_gbs.is_some(), read_share: traffic.read_share() }
    }

    pub fn declared(bytes: u64, written: Option<u64>) -> Self {
        Self { read_share: written.map(|written| 1.0 - written as f64 / bytes.max(1) as f64), ..Self::default() }
    }
}

#[derive(Clone)]
pub struct MemoryPath {
    pub name: PathName,
    pub ceiling: Ceiling,
    /// False if the reference did not saturate, so that the ceiling is only a lower bound.
    pub is_limit: bool,
    pub knee_cores: Option<usize>,
}

impl MemoryPath {
    pub fn beside(self, other: Self) -> Self {
        Self {
            name: PathName::Both(Box::new(self.name), Box::new(other.name)),
            ceiling: self.ceiling.plus(other.ceiling),
            is_limit: self.is_limit && other.is_limit,
            knee_cores: self.knee_cores.zip(other.knee_cores).map(|(a, b)| a.saturating_add(b)),
        }
    }

    /// `None` if there is none, or one of them is not known.
    pub fn side_by_side(paths: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let paths: Vec<Self> = paths.into_iter().collect::<Option<_>>()?;
        paths.into_iter().reduce(Self::beside)
    }

    /// Under uneven loads, the busiest of the parts that it joins can be full at a lower total.
    pub fn shared_by(mut self, loads: &[f64]) -> Self {
        if let Some(busiest) = most(loads.iter().copied()).filter(|&busiest| busiest > 0.0) {
            self.ceiling.low *= loads.iter().sum::<f64>() / busiest / loads.len() as f64;
        }
        self
    }

    /// Paths of different kinds, each with its part of the pages. The first to fill may hold the others back.
    pub fn unlike(parts: Vec<(Self, f64)>) -> Option<Self> {
        let pages: f64 = parts.iter().map(|(_, share)| share).sum();
        let low = least(parts.iter().map(|(path, share)| path.ceiling.low * pages / share))?;
        let all = parts.into_iter().map(|(path, _)| path).reduce(Self::beside)?;
        Some(Self { ceiling: Ceiling { low, ..all.ceiling }, ..all })
    }
}
