//! The traffic of each array.

use super::profile::{Profile, ranked, sums};
use crate::record::ArrayTraffic;
use crate::thresholds::OWN_RATE_SHARE;

const MOST_ARRAYS: usize = 50;
const MOST_FUNCTIONS: usize = 5;

/// Those with loads, and the large ones that timer samples often pointed into.
pub fn of(profile: &Profile, has_one_node: bool) -> Vec<ArrayTraffic> {
    let flows = profile.flows_by(|key| key.array);
    let pointed = Vec::from_iter(profile.pointed_arrays());
    let traffic = |number: usize| {
        let name = profile.array_name(Some(number))?;
        let flow = flows.get(&number).filter(|flow| flow.loaded > 0.0);
        let own = || pointed.iter().filter(|(_, tally)| tally.array == number);
        let users = match flow {
            Some(_) => {
                let own = profile.flows.iter().filter(|(key, _)| key.array == Some(number));
                sums(own.filter_map(|(key, flow)| Some((key.function?, flow.loaded))))
            }
            None => Some(sums(own().map(|(function, tally)| (*function, tally.seconds))))
                .filter(|users| users.values().sum::<f64>() > OWN_RATE_SHARE * profile.all.cpu_seconds)?,
        };
        let remote: f64 = own().map(|(_, tally)| tally.remote_seconds).sum();
        let local: f64 = own().map(|(_, tally)| tally.local_seconds).sum();
        let loaded_gb = flow.map(|flow| profile.counted_factor * flow.loaded);
        Some(ArrayTraffic {
            kind: name.array.kind,
            bytes: name.array.bytes,
            name: name.into(),
            loaded_gbs: loaded_gb.map(|gb| gb / profile.measured_seconds),
            loaded_gb,
            line_use: flow.map(|flow| (flow.used / flow.loaded).min(1.0)),
            remote_share: if has_one_node {
                Some(0.0)
            } else {
                Some(remote / (local + remote)).filter(|it| it.is_finite())
            },
            functions: profile.names(ranked(users).into_iter().take(MOST_FUNCTIONS).map(|(function, _)| function)),
        })
    };
    let mut arrays = Vec::from_iter((0..profile.array_names.len()).filter_map(traffic));
    arrays.sort_by(|a, b| b.loaded_gb.unwrap_or(0.0).total_cmp(&a.loaded_gb.unwrap_or(0.0)));
    arrays.truncate(MOST_ARRAYS);
    arrays
}
