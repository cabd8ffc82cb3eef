//! Network traffic, from the ports' byte counters.

use super::{Probe, Turn};
use crate::machine::Root;
use crate::machine::ports::{self, PortCounter};
use crate::record::{Check, Port};

struct Watched {
    counter: PortCounter,
    last: Option<[u64; 2]>,
    port: Port,
}

pub struct PortProbe(Vec<Watched>);

impl PortProbe {
    pub fn new(root: &Root) -> Self {
        let watched = |counter: PortCounter| {
            let port = Port { name: counter.name.clone(), link_gbs: counter.link_gbs, ..Port::default() };
            Watched { counter, last: None, port }
        };
        Self(ports::discover(root).into_iter().map(watched).collect())
    }
}

impl Probe for PortProbe {
    fn observe(&mut self, turn: &mut Turn) {
        for Watched { counter, last, port } in &mut self.0 {
            let now = counter.read(turn.root);
            let [received, sent] = match (std::mem::replace(last, now), now) {
                (Some(before), Some(now)) => [0, 1].map(|way| now[way].saturating_sub(before[way])),
                _ => [0; 2],
            };
            port.received_bytes += received;
            port.sent_bytes += sent;
            let sample = turn.newest();
            sample.ports_gbs.push(received.max(sent) as f64 / sample.seconds.max(1e-9) / 1e9);
        }
    }

    fn report(&self, check: &mut Check) {
        check.ports = self.0.iter().map(|watched| watched.port.clone()).collect();
    }
}
