//! Signs of a missing or misplaced DIMM in the traffic by channel.

use crate::record::{Concern, SocketChannels};
use crate::stats::{least, most};
use crate::thresholds::{DEAD_CHANNEL, UNEVEN_CHANNELS};

/// The rates of the channels that carry traffic; `None` if there is nothing to go by.
pub fn live(socket: &SocketChannels) -> Option<Vec<f64>> {
    let rates: Vec<f64> = socket.channels.iter().map(|channel| channel.gbs).collect::<Option<_>>()?;
    let busiest = most(rates.iter().copied()).filter(|&busiest| busiest > 0.0)?;
    let floor = if socket.under_load { DEAD_CHANNEL * busiest } else { 0.0 };
    Some(rates.into_iter().filter(|&rate| rate > floor).collect())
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
    use crate::record::{Channel, Warning, word};

    fn kinds(sockets: &[&[f64]]) -> Vec<String> {
        let socket = |(socket, rates): (u32, &&[f64])| {
            let channels = rates.iter().map(|&gbs| Channel { name: String::new(), gbs: Some(gbs) }).collect();
            SocketChannels { socket, expected: Some(4), under_load: true, channels }
        };
        let found = concerns(&(0..).zip(sockets).map(socket).collect::<Vec<_>>());
        found.into_iter().map(|concern| word(Warning::from(concern).kind)).collect()
    }

    #[test]
    fn dark_positions_are_healthy_but_a_dead_or_overloaded_channel_is_not() {
        let healthy: &[f64] = &[9.0, 9.1, 0.0, 9.2, 8.9, 0.0];
        assert!(kinds(&[healthy, healthy]).is_empty());
        assert_eq!(kinds(&[healthy, &[0.0, 12.0, 0.0, 12.0, 12.0, 0.0]]), ["dead_channel", "sockets_differ"]);
        assert_eq!(kinds(&[&[16.0, 8.0, 8.0, 8.0]]), ["uneven_channels"]);
    }
}
