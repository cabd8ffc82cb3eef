//! Leaving host names out of what is published.

use crate::record::{Record, ReferenceSource};
use std::collections::HashMap;

/// Renames the hosts `node1`, `node2`, … in the records and in `others`.
pub fn hide_hosts(records: &mut [Record], others: &mut [String]) {
    let mut aliases: HashMap<String, String> = HashMap::new();
    let mut hide = |host: &mut String| {
        let next = format!("node{}", aliases.len() + 1);
        *host = aliases.entry(host.split('.').next().unwrap_or("").into()).or_insert(next).clone();
    };
    records.iter_mut().map(|record| &mut record.machine.host).chain(others).for_each(&mut hide);
    for check in records.iter_mut().filter_map(|record| record.check.as_mut()) {
        check.job.iter_mut().flat_map(|job| &mut job.hosts).for_each(&mut hide);
        // Paths and arguments hold host names too: `mpirun --host`, `DIR/HOST/record.json`.
        if let Some(ReferenceSource::File(path)) = check.reference.as_mut().map(|origin| &mut origin.from) {
            *path = "a file".into();
        }
        check.job.iter_mut().for_each(|job| job.folder = None);
        check.command.truncate(1);
        check.command.iter_mut().for_each(|program| *program = program.rsplit('/').next().unwrap_or("").into());
    }
}
