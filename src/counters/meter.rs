//! From counts to traffic, whatever the source.

use super::event::{Direction, Meaning, Route};
use crate::record::{Channel, CoreTraffic, Counted, SocketChannels, SocketTraffic};
use crate::thresholds::IMPOSSIBLE_GBS;
use std::collections::BTreeSet;
use std::time::Instant;

/// Of a tenth of a second, which is enough at the slowest tick of 100 Hz.
const MOST_STINTS: usize = 5;

#[derive(Clone, Copy)]
pub struct Count {
    pub value: u64,
    /// Nanoseconds enabled and running, which differ when the kernel multiplexes.
    pub times: Option<[u64; 2]>,
}

pub trait Counter {
    /// The running total, if it can be read now.
    fn count(&mut self) -> Option<Count>;
}

/// A set of open counters; empty where there are none.
#[derive(Default)]
pub struct Meter {
    pub(super) counters: Vec<(Meaning, Box<dyn Counter>)>,
    pub(super) expected_channels: Option<usize>,
}

#[derive(Clone)]
pub struct Reading {
    pub at: Instant,
    counts: Vec<Option<Count>>,
}

/// The GB/s of each counter between two readings.
pub struct Window<'a> {
    seconds: f64,
    rates: Vec<(&'a Meaning, Option<f64>)>,
    expected_channels: Option<usize>,
}

fn rate(meaning: &Meaning, before: Count, after: Count, wall_seconds: f64) -> Option<f64> {
    let bytes = after.value.checked_sub(before.value)? as f64 * meaning.bytes_per_count;
    let elapsed = |which: usize| Some(after.times?[which].checked_sub(before.times?[which])? as f64 / 1e9);
    let seconds = match (elapsed(0), elapsed(1)) {
        (_, Some(running)) if meaning.socket.is_some() => running,
        // A process's times add up over its threads, so only their ratio is of use.
        (Some(enabled), Some(running)) if enabled > 0.0 => wall_seconds * running / enabled,
        _ => wall_seconds,
    };
    let gbs = (seconds > 0.0).then(|| bytes / seconds / 1e9)?;
    Some(if gbs.abs() < IMPOSSIBLE_GBS { gbs } else { 0.0 })
}

impl Meter {
    pub fn add(&mut self, meaning: Meaning, counter: Box<dyn Counter>) {
        self.counters.push((meaning, counter));
    }

    pub fn is_empty(&self) -> bool {
        self.counters.is_empty()
    }

    /// Whether it sees whole sockets, and not only one process.
    pub fn sees_sockets(&self) -> bool {
        self.counters.iter().any(|(meaning, _)| meaning.socket.is_some())
    }

    pub fn read(&mut self) -> Reading {
        Reading { at: Instant::now(), counts: self.counters.iter_mut().map(|(_, counter)| counter.count()).collect() }
    }

    /// Sleeps, and tells what went on meanwhile.
    pub fn sample_for(&mut self, duration: std::time::Duration) -> Window<'_> {
        self.around(true, || std::thread::sleep(duration))
    }

    /// Counts during a stint of work. If `must_be_whole`, that is repeated while some event has not had its turn: the
    /// kernel moves on by one event in each tick, and Zen 4's fabric has 48 of them on 16 counters.
    pub fn around(&mut self, must_be_whole: bool, mut stint: impl FnMut()) -> Window<'_> {
        let before = self.read();
        let mut after = before.clone();
        for _ in 0..if must_be_whole { MOST_STINTS } else { 1 } {
            stint();
            after = self.read();
            if self.window(&before, &after).rates.iter().all(|(it, rate)| rate.is_some() || it.socket.is_none()) {
                break;
            }
        }
        self.window(&before, &after)
    }

    pub fn window(&self, before: &Reading, after: &Reading) -> Window<'_> {
        let seconds = (after.at - before.at).as_secs_f64();
        let pairs = before.counts.iter().zip(&after.counts).map(|(before, after)| before.zip(*after));
        let rates = self.counters.iter().zip(pairs).map(|((meaning, _), pair)| {
            (meaning, pair.and_then(|(before, after)| rate(meaning, before, after, seconds)))
        });
        Window { seconds, rates: rates.collect(), expected_channels: self.expected_channels }
    }
}

impl Window<'_> {
    /// `None` if no counter is wanted or one that is has no value: a part must not pass for the whole.
    fn sum(&self, wanted: impl Fn(&Meaning) -> bool) -> Option<f64> {
        let rates = self.rates.iter().filter(|(meaning, _)| wanted(meaning)).map(|(_, rate)| *rate);
        rates.reduce(|sum, rate| Some(sum? + rate?))?.map(|sum| sum.max(0.0))
    }

    fn socket_ids(&self) -> BTreeSet<u32> {
        self.rates.iter().filter_map(|(meaning, _)| meaning.socket).collect()
    }

    pub fn sockets(&self) -> Vec<SocketTraffic> {
        let traffic = |socket: u32| {
            let on = |it: &Meaning, path| it.socket == Some(socket) && it.path == path;
            let memory = |it: &Meaning| on(it, Route::Dram) || on(it, Route::Hbm);
            SocketTraffic {
                socket,
                total_gbs: self.sum(memory),
                read_gbs: self.sum(|it| memory(it) && it.direction == Direction::Read),
                write_gbs: self.sum(|it| memory(it) && it.direction == Direction::Write),
                hbm_gbs: self.sum(|it| on(it, Route::Hbm)),
                link_gbs: self.sum(|it| on(it, Route::Link)),
            }
        };
        self.socket_ids().into_iter().map(traffic).collect()
    }

    pub fn core(&self) -> Option<CoreTraffic> {
        let [memory_reads_gbs, l2_gbs, l3_gbs] =
            [Route::CoreMisses, Route::L2, Route::L3].map(|path| self.sum(|it| it.path == path));
        Some(CoreTraffic { memory_reads_gbs, l2_gbs, l3_gbs }).filter(|traffic| *traffic != CoreTraffic::default())
    }

    pub fn counted(&self, passes: u64) -> Counted {
        Counted { seconds: self.seconds, passes, sockets: self.sockets(), core: self.core() }
    }

    pub fn channels(&self, under_load: bool) -> Vec<SocketChannels> {
        let view = |socket: u32| {
            let here = |it: &Meaning| it.socket == Some(socket) && it.path == Route::Dram;
            let mut seen = BTreeSet::new();
            let names =
                self.rates.iter().filter(|(it, _)| here(it) && seen.insert(&it.channel)).map(|(it, _)| &it.channel);
            let channel =
                |name: &String| Channel { name: name.clone(), gbs: self.sum(|it| here(it) && it.channel == *name) };
            SocketChannels {
                socket,
                expected: self.expected_channels,
                under_load,
                channels: names.map(channel).collect(),
            }
        };
        self.socket_ids().into_iter().map(view).collect()
    }
}
