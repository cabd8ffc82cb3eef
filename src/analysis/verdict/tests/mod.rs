mod ceilings;
mod estimates;
mod evidence;
mod gains;
mod gaps;
mod reruns;

use crate::analysis::derive;
use crate::record::*;
use crate::testing::{Node, reference_record};
use Verdict::{Inconclusive, NotSaturated, Saturated};

/// Each socket gives 60 GB/s, from 6 cores on.
const TWO_SOCKETS: Node =
    Node { sockets: 2, domains_per_socket: 1, groups_per_domain: 1, cores_per_group: 16, threads: 1 };
const FOUR_DOMAINS: Node = Node { sockets: 1, domains_per_socket: 4, ..TWO_SOCKETS };

/// `seconds` of samples with these busy cores in each group, and this traffic on each socket.
fn phase(seconds: f64, own_cores: &[f64], gbs: &[Option<f64>]) -> Vec<Sample> {
    let socket = |(socket, &total_gbs): (u32, &Option<f64>)| {
        let (read_gbs, write_gbs) = (total_gbs.map(|gbs| gbs * 2.0 / 3.0), total_gbs.map(|gbs| gbs / 3.0));
        SocketSample {
            traffic: SocketTraffic { socket, total_gbs, read_gbs, write_gbs, ..Default::default() },
            ..Default::default()
        }
    };
    let sample = Sample {
        seconds: 0.25,
        sockets: (0..).zip(gbs).map(socket).collect(),
        own_cores: own_cores.into(),
        ..Sample::default()
    };
    vec![sample; (4.0 * seconds) as usize]
}

fn judged(mut record: Record, mut samples: Vec<Sample>, change: impl FnOnce(&mut Check)) -> Check {
    (0..).zip(&mut samples).for_each(|(index, sample)| sample.start_seconds = 0.25 * f64::from(index));
    let mut check = Check {
        seconds: 0.25 * samples.len() as f64,
        samples,
        exit_status: Some(0),
        resident_bytes: Some(1 << 34),
        ..Check::default()
    };
    change(&mut check);
    record.check = Some(check);
    derive(&mut record);
    record.check.unwrap()
}

fn counted(samples: Vec<Sample>) -> Check {
    judged(reference_record(&TWO_SOCKETS, "0-31", true), samples, |_| {})
}

fn uncounted(change: impl FnOnce(&mut Check)) -> Check {
    judged(reference_record(&TWO_SOCKETS, "0-31", false), phase(10.0, &[16.0, 0.0], &[None, None]), change)
}

fn says(check: &Check, words: &str) -> bool {
    check
        .evidence
        .iter()
        .map(ToString::to_string)
        .chain(check.advice.iter().map(ToString::to_string))
        .any(|line| line.contains(words))
}
