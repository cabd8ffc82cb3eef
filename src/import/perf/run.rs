//! The counts of one run of `perf stat`, and the traffic that they add up to.

use super::row::Head;
use crate::counters::event::Direction;
use crate::record::logs::{Interval, SocketTraffic};
use crate::stats::median;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::BuildHasher;

/// Events that add up. Two sets of one direction count the same traffic twice, as a free-running PMU does.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct EventSet {
    pub name: String,
    pub direction: Direction,
    pub is_hbm: bool,
    /// Its values are bytes a second, and not bytes.
    pub is_rate: bool,
}

#[derive(Default)]
struct Totals {
    amount: f64,
    /// The channels that its events name one by one.
    channels: BTreeSet<String>,
}

struct Count {
    interval: u32,
    set: u32,
    socket: Option<u32>,
    amount: f64,
}

#[derive(Default)]
pub struct Run {
    sets: Vec<(EventSet, Totals)>,
    set_numbers: HashMap<EventSet, u32>,
    counts: Vec<Count>,
    /// The ends of the intervals.
    stamps: Vec<f64>,
    /// The events of the latest interval, with their places, and where each is in `counts`.
    seen: HashMap<u64, usize>,
    /// Of the whole run, or of its first interval.
    pub seconds: Option<f64>,
    pub has_repeats: bool,
    pub has_refusals: bool,
}

/// The sets that count each byte of one kind of memory once.
pub struct Choice {
    pub read: Option<u32>,
    pub write: Option<u32>,
    pub total: Vec<u32>,
}

impl Run {
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// The intervals, or the rows of one, whichever are more.
    pub fn size(&self) -> usize {
        self.stamps.len().max(self.seen.len())
    }

    pub fn last_stamp(&self) -> Option<f64> {
        self.stamps.last().copied()
    }

    pub fn add(
        &mut self,
        head: Head,
        event: (&str, Option<&str>),
        set: &EventSet,
        channel: Option<&String>,
        amount: f64,
    ) {
        if head.stamp.is_some() && head.stamp != self.last_stamp() {
            self.stamps.extend(head.stamp);
            self.seen = HashMap::new();
        }
        let key = fnv::FnvBuildHasher::default().hash_one((head.place, event, set.direction));
        let place = *self.seen.entry(key).or_insert(self.counts.len());
        if let Some(first) = self.counts.get_mut(place) {
            // perf may add a repeated event to its first row, so the lower count is the true one.
            let excess = (first.amount - amount).max(0.0);
            first.amount -= excess;
            self.sets[first.set as usize].1.amount -= excess;
            self.has_repeats = true;
            return;
        }
        let number = self.set_numbers.get(set).copied().unwrap_or_else(|| {
            self.sets.push((set.clone(), Totals::default()));
            *self.set_numbers.entry(set.clone()).or_insert(self.sets.len() as u32 - 1)
        });
        let totals = &mut self.sets[number as usize].1;
        totals.amount += amount;
        if let Some(channel) = channel.filter(|channel| !totals.channels.contains(*channel)) {
            totals.channels.insert(channel.clone());
        }
        let socket = head.place.strip_prefix('S').and_then(|place| place.split('-').next()?.parse().ok());
        self.counts.push(Count { interval: self.stamps.len().saturating_sub(1) as u32, set: number, socket, amount });
    }

    /// Drops a last interval that has fewer rows than the one before, and says whether there was one.
    pub fn drop_unfinished_interval(&mut self) -> bool {
        let start_of = |interval: usize| self.counts.partition_point(|count| (count.interval as usize) < interval);
        let Some(before) = self.stamps.len().checked_sub(2) else { return false };
        let (before, last) = (start_of(before), start_of(before + 1));
        let is_unfinished = self.counts.len() - last < last - before;
        if is_unfinished {
            self.counts.truncate(last);
            self.stamps.pop();
        }
        is_unfinished
    }

    /// Of sets that repeat each other, the one that counted most has the most channels.
    pub fn choose(&self, hbm: bool) -> Choice {
        let amount = |number: &u32| self.sets[*number as usize].1.amount;
        let best = |direction: Direction| {
            let sets = (0..).zip(&self.sets).filter(|(_, (set, _))| set.direction == direction && set.is_hbm == hbm);
            sets.map(|(number, _)| number).max_by(|a, b| amount(a).total_cmp(&amount(b)))
        };
        let (read, write, both) = (best(Direction::Read), best(Direction::Write), best(Direction::Both));
        let total = match both {
            Some(both) if read.is_none() || write.is_none() => vec![both],
            _ => read.into_iter().chain(write).collect(),
        };
        Choice { read, write, total }
    }

    pub fn is_one_direction(&self, sets: &[u32]) -> bool {
        matches!(sets, [only] if self.sets[*only as usize].0.direction != Direction::Both)
    }

    pub fn channels(&self, sets: &[u32]) -> BTreeSet<&String> {
        sets.iter().flat_map(|&set| &self.sets[set as usize].1.channels).collect()
    }

    /// For each interval, or for the whole run.
    pub fn amounts(&self, sets: &[u32]) -> Vec<f64> {
        let mut amounts = vec![0.0; self.stamps.len().max(1)];
        self.counts
            .iter()
            .filter(|count| sets.contains(&count.set))
            .for_each(|count| amounts[count.interval as usize] += count.amount);
        amounts
    }

    /// The sets' traffic, which has this mean rate, by socket. Empty unless perf counted with `--per-socket`.
    pub fn by_socket(&self, sets: &[u32], mbs: f64) -> Vec<SocketTraffic> {
        let mut amounts: BTreeMap<u32, f64> = BTreeMap::new();
        for count in self.counts.iter().filter(|count| sets.contains(&count.set)) {
            let Some(socket) = count.socket else { return Vec::new() };
            *amounts.entry(socket).or_default() += count.amount;
        }
        let total: f64 = amounts.values().sum();
        let traffic = |(socket, amount): (u32, f64)| SocketTraffic { socket, mbs: mbs * amount / total };
        amounts.into_iter().filter(|_| total > 0.0).map(traffic).collect()
    }

    /// Each interval's length. Intervals may have been cut out before the first, or between two.
    pub fn lengths(&self, amounts: &[f64]) -> Option<Vec<f64>> {
        /// A lone interval that ends later than this is not the first.
        const LONGEST_INTERVAL: f64 = 10.5;
        let Some(usual) = median(self.stamps.windows(2).map(|pair| pair[1] - pair[0])) else {
            return self
                .seconds
                .or(self.last_stamp().filter(|&only| only < LONGEST_INTERVAL))
                .map(|seconds| vec![seconds]);
        };
        let length = |index: usize| {
            let span = self.stamps[index] - index.checked_sub(1).map_or(0.0, |before| self.stamps[before]);
            let neighbour = amounts[if index == 0 { 1 } else { index - 1 }];
            // A long interval that perf really had holds more traffic too.
            let holds_no_more = amounts[index] < neighbour * (span / usual).sqrt();
            match index {
                _ if span <= 1.5 * usual => span,
                0 => self.seconds.unwrap_or(if holds_no_more || amounts.len() > 2 { usual } else { span }),
                _ if holds_no_more && span > 1.9 * usual => usual,
                _ => span,
            }
        };
        Some((0..self.stamps.len()).map(length).collect())
    }

    /// The sets' traffic over time, given each interval's length.
    pub fn intervals(&self, sets: &[u32], lengths: &[f64]) -> Vec<Interval> {
        let is_rate = self.has_rates(sets);
        let interval = |(index, (amount, &seconds)): (usize, (f64, &f64))| Interval {
            start_s: self.stamps.get(index).map_or(0.0, |end| (end - seconds).max(0.0)),
            seconds,
            mbs: if is_rate { amount } else { amount / seconds } / 1e6,
        };
        self.amounts(sets).into_iter().zip(lengths).enumerate().map(interval).collect()
    }

    pub fn has_rates(&self, sets: &[u32]) -> bool {
        sets.iter().any(|&set| self.sets[set as usize].0.is_rate)
    }
}
