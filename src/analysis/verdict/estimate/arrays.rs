//! The traffic of each array.

use super::profile::{Profile, ranked, sums};
use crate::record::ArrayTraffic;
use memsat_profiler::analysis::Flow;

const MOST_ARRAYS: usize = 50;
const MOST_FUNCTIONS: usize = 5;

pub fn of(profile: &Profile, has_one_node: bool) -> Vec<ArrayTraffic> {
    let traffic = |(number, flow): (usize, Flow)| {
        let name = profile.array_name(Some(number)).filter(|_| flow.loaded > 0.0)?;
        let own = profile.flows.iter().filter(|(key, _)| key.array == Some(number));
        let users = ranked(sums(own.filter_map(|(key, flow)| Some((key.function?, flow.loaded)))));
        let loaded_gb = profile.counted_factor * flow.loaded;
        Some(ArrayTraffic {
            kind: name.array.kind,
            bytes: name.array.bytes,
            name: name.into(),
            loaded_gbs: loaded_gb / profile.measured_seconds,
            loaded_gb,
            line_use: (flow.used / flow.loaded).min(1.0),
            remote_share: if has_one_node {
                Some(0.0)
            } else {
                (flow.located > 0.0).then(|| flow.remote / flow.located)
            },
            functions: profile.names(users.into_iter().take(MOST_FUNCTIONS).map(|(function, _)| function)),
        })
    };
    let mut arrays = Vec::from_iter(profile.flows_by(|key| key.array).into_iter().filter_map(traffic));
    arrays.sort_by(|a, b| b.loaded_gb.total_cmp(&a.loaded_gb));
    arrays.truncate(MOST_ARRAYS);
    arrays
}
