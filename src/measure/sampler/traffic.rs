//! Memory traffic, from the counters.

use super::{Probe, Turn};
use crate::counters::{Meter, Reading};

pub struct TrafficProbe {
    meter: Meter,
    with_channels: bool,
    last: Option<Reading>,
}

impl TrafficProbe {
    pub fn new(meter: Meter, with_channels: bool) -> Self {
        Self { meter, with_channels, last: None }
    }
}

impl Probe for TrafficProbe {
    fn observe(&mut self, turn: &mut Turn) {
        let reading = self.meter.read();
        if let Some(before) = &self.last {
            let (window, sample) = (self.meter.window(before, &reading), turn.newest());
            sample.core = window.core();
            let mut channels = if self.with_channels { window.channels(false) } else { Vec::new() }.into_iter();
            for traffic in window.sockets() {
                let channels = channels.next().unwrap_or_default().channels;
                if let Some(socket) = sample.sockets.iter_mut().find(|it| it.traffic.socket == traffic.socket) {
                    (socket.traffic, socket.channels) = (traffic, channels);
                }
            }
        }
        self.last = Some(reading);
    }
}
