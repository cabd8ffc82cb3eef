//! Which of the signals that memsat gets have not reached the application by themselves.
//!
//! The kernel does not tell a signal to one process from one to its group. So the front tells the watcher of each that it
//! gets, and the watcher pairs those with its own.

use super::signals::{self, ENDING, Received, SignalSet};
use std::time::{Duration, Instant};

/// How long after the front the watcher may get a signal from a sender that goes through the job's processes in turn.
const FRONT_FIRST: Duration = Duration::from_millis(50);
/// How long the front may take to tell of a signal, on a node whose cores are all busy.
const WATCHER_FIRST: Duration = Duration::from_millis(500);

/// Between the front and the watcher, as the value of a real-time signal: those are queued, and never merged.
pub struct Message {
    pub signal: i32,
    /// To the watcher, the signal's sender; to the front, the process that the signal has stopped.
    pub pid: u32,
}

/// A request to end has a carrier of its own, so that it shows among the pending signals.
fn carrier(asks_to_end: bool) -> i32 {
    libc::SIGRTMAX() - if asks_to_end { 1 } else { 2 }
}

fn asks_to_end(signal: i32) -> bool {
    ENDING.contains(&signal) && !signals::is_ignored(signal)
}

impl Message {
    pub fn carried_by(received: &Received) -> Option<Self> {
        let value = received.value.filter(|_| [true, false].map(carrier).contains(&received.signal))?;
        Some(Self { signal: (value & 0xff) as i32, pid: (value >> 8) as u32 })
    }
}

pub fn tell(pid: u32, message: Message) {
    signals::queue(pid, carrier(asks_to_end(message.signal)), (message.pid as usize) << 8 | message.signal as usize);
}

/// Whether a request to end is being held back.
pub fn asked_to_end() -> bool {
    let pending = SignalSet::pending();
    pending.contains(carrier(true)) || ENDING.into_iter().any(|signal| pending.contains(signal) && asks_to_end(signal))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    pub signal: i32,
    pub sender: u32,
    pub at_front: bool,
}

impl Arrival {
    /// `None` for what memsat sends to itself.
    pub fn of(received: &Received, front: u32) -> Option<Self> {
        if received.sender == front {
            let message = Message::carried_by(received)?;
            return Some(Self { signal: message.signal, sender: message.pid, at_front: true });
        }
        let arrival = Self { signal: received.signal, sender: received.sender, at_front: false };
        Some(arrival).filter(|_| received.signal != libc::SIGCHLD && received.sender != std::process::id())
    }
}

/// The signals that have reached only one of the two so far, each with the time until which the other may follow.
#[derive(Default)]
pub struct Unpaired(Vec<(Arrival, Instant)>);

impl Unpaired {
    /// Whether it completes a pair.
    pub fn add(&mut self, arrival: Arrival, now: Instant) -> bool {
        let is_partner = |other: &Arrival| *other == Arrival { at_front: !arrival.at_front, ..arrival };
        let partner = self.0.iter().position(|(other, _)| is_partner(other));
        match partner {
            Some(index) => drop(self.0.remove(index)),
            None => self.0.push((arrival, now + if arrival.at_front { FRONT_FIRST } else { WATCHER_FIRST })),
        }
        partner.is_some()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.0.iter().map(|&(_, deadline)| deadline).min()
    }

    pub fn take_expired(&mut self, now: Instant) -> Vec<Arrival> {
        self.0.extract_if(.., |(_, deadline)| *deadline <= now).map(|(arrival, _)| arrival).collect()
    }
}
