//! Signs of a missing or misplaced DIMM in the traffic by channel.

use super::peak::cpus;
use crate::record::{Concern, Record, SocketChannels};
use crate::stats::{least, most};
use crate::thresholds::{DEAD_CHANNEL, UNEVEN_CHANNELS};

/// The rates of the channels that carry traffic; `None` if there is nothing to go by.
pub fn live(socket: &SocketChannels) -> Option<Vec<f64>> {
    let rates: Vec<f64> = socket.channels.iter().map(|channel| channel.gbs).collect::<Option<_>>()?;
    let busiest = most(rates.iter().copied()).filter(|&busiest| busiest > 0.0)?;
    let floor = if socket.under_load { DEAD_CHANNEL * busiest } else { 0.0 };
    Some(rates.into_iter().filter(|&rate| rate > floor).collect())
}

/// Parts with one model id list the same PMUs, and those with fewer channels leave the rest idle. So no more channels
/// are expected than the CPU's name tells of, unless more carry traffic: then each PMU counts a part of a channel.
pub fn limit_to_cpu(record: &mut Record) {
    let Some(of_cpu) = cpus::channels(&record.machine.cpu.name).filter(|&channels| channels > 0) else { return };
    for view in &mut record.counters.channels {
        if live(view).is_some_and(|live| live.len() <= of_cpu) {
            view.expected = view.expected.map(|listed| listed.min(of_cpu));
        }
    }
}

pub fn concerns(sockets: &[SocketChannels]) -> Vec<Concern> {
    let (mut found, mut counts) = (Vec::new(), Vec::new());
    for view in sockets {
        let (socket, Some(live)) = (view.socket, live(view)) else { continue };
        if let Some(expected) = view.expected.filter(|&expected| live.len() < expected) {
            found.push(Concern::DeadChannel { socket, live: live.len(), expected });
        }
        let [least_gbs, most_gbs] = [least, most].map(|pick| pick(live.clone()).unwrap_or(0.0));
        if view.under_load && most_gbs > UNEVEN_CHANNELS * least_gbs {
            found.push(Concern::UnevenChannels { socket, least_gbs, most_gbs });
        }
        counts.push(live.len());
    }
    if counts.windows(2).any(|pair| pair[0] != pair[1]) {
        found.push(Concern::SocketsDiffer { live: counts });
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Channel, Warning, WarningKind, word};

    fn kinds(sockets: &[&[f64]]) -> Vec<String> {
        let socket = |(socket, rates): (u32, &&[f64])| {
            let channels = rates.iter().map(|&gbs| Channel { name: String::new(), gbs: Some(gbs) }).collect();
            SocketChannels { socket, expected: Some(4), under_load: true, channels }
        };
        let found = concerns(&(0..).zip(sockets).map(socket).collect::<Vec<_>>());
        found.into_iter().map(|concern| word(Warning::from(concern).kind)).collect()
    }

    /// The channels expected by a warning of a dead one, and whether the node has a fault.
    fn judged(cpu: &str, pmus: usize, live: usize) -> (Option<usize>, bool) {
        let channel = |index| Channel { name: String::new(), gbs: Some(if index < live { 20.0 } else { 0.0 }) };
        let channels = (0..pmus).map(channel).collect();
        let mut record = Record::default();
        record.machine.cpu.name = cpu.into();
        record.counters.channels = vec![SocketChannels { socket: 0, expected: Some(pmus), under_load: true, channels }];
        crate::analysis::derive(&mut record);
        let expected = record.counters.channels[0].expected.filter(|_| record.warns_of(WarningKind::DeadChannel));
        (expected, crate::analysis::health::has_dead_channel(&record))
    }

    #[test]
    fn idle_pmus_beyond_the_cpus_channels_are_not_dead_but_one_more_is() {
        let parts = [
            ("Intel Xeon Platinum 8480+", 12, 8),
            ("INTEL XEON GOLD 6548Y+", 12, 8),
            ("Intel Xeon w5-2455X", 8, 4),
            ("Intel Xeon W-2145 CPU @ 3.70GHz", 6, 4),
            ("Intel Xeon 6767P", 12, 8),
            ("Intel Xeon 6980P", 12, 12),
            // These have no count of their own, or several PMUs for a channel.
            ("Intel Xeon CPU Max 9480", 8, 8),
            ("AMD RYZEN AI MAX+ 395", 16, 16),
        ];
        for (cpu, pmus, channels) in parts {
            assert_eq!(judged(cpu, pmus, channels), (None, false), "{cpu}");
            assert_eq!(judged(cpu, pmus, channels - 1), (Some(channels), true), "{cpu}");
        }
    }

    #[test]
    fn dark_positions_are_healthy_but_a_dead_or_overloaded_channel_is_not() {
        let healthy: &[f64] = &[9.0, 9.1, 0.0, 9.2, 8.9, 0.0];
        assert!(kinds(&[healthy, healthy]).is_empty());
        assert_eq!(kinds(&[healthy, &[0.0, 12.0, 0.0, 12.0, 12.0, 0.0]]), ["dead_channel", "sockets_differ"]);
        assert_eq!(kinds(&[&[16.0, 8.0, 8.0, 8.0]]), ["uneven_channels"]);
    }
}
