//! The one line of `health`.

use crate::record::{Domain, DomainHealth, Health, Record, SocketPeak};
use crate::report::wording::domain_name;
use crate::text::{gbs, one_line, percent, some_of};

fn rate(record: &Record, health: &Health, domain: &DomainHealth) -> String {
    let expected = health.baseline.iter().find(|it| it.domain == domain.domain);
    let baseline = expected.map_or(String::new(), |it| format!("the baseline's mean of {}", gbs(it.read_gbs)));
    let against = [(domain.of_peak, "its peak"), (domain.of_twin, "its twin"), (domain.of_baseline, &baseline)];
    let shares =
        Vec::from_iter(against.iter().filter_map(|(share, what)| Some(format!("{} of {what}", percent((*share)?)))));
    let shares = if shares.is_empty() { String::new() } else { format!(" ({})", shares.join(", ")) };
    let part =
        record.reference(domain.domain).map(|it| (record.machine.topology.cores_in(&it.allowed), it.domain_cores));
    let part = part
        .filter(|(cores, all)| cores < all)
        .map_or(String::new(), |(cores, all)| format!(" on only {cores} of its {all} cores"));
    format!("{} reads {}{part}{shares}", domain_name(domain.domain), gbs(domain.read_gbs))
}

/// What the DIMM table shows of the sockets that are at fault.
fn causes(record: &Record, health: &Health) -> Vec<String> {
    let at_fault = |socket: u32| health.findings.iter().any(|finding| finding.domain == Domain::Socket(socket));
    let cause = |socket: &SocketPeak| {
        let filling = socket.filling.as_ref().filter(|_| at_fault(socket.socket))?;
        let possible = filling.possible_channels.filter(|&possible| filling.channels < possible)?;
        Some(format!("socket {} lists DIMMs on {} of {possible} channels", socket.socket, filling.channels))
    };
    record.peak.sockets.iter().filter_map(cause).collect()
}

pub fn line(record: &Record, health: &Health) -> String {
    let host = format!("{}{}", record.machine.host, if record.model.is_some() { " (a model)" } else { "" });
    let has_sockets = health.domains.iter().any(|it| it.domain.is_socket());
    let shown = health.domains.iter().filter(|it| it.domain.is_socket() == has_sockets);
    let has_yardstick = health.domains.iter().any(|it| it.of_peak.or(it.of_twin).or(it.of_baseline).is_some());
    let result = match (&health.not_tested, &health.findings[..]) {
        (Some(why), _) => format!("not tested: {why}"),
        (None, []) => {
            let alone = match (health.baseline_refused, has_yardstick) {
                (true, _) => ", but the baseline could not be used",
                (false, false) => ", with no peak, twin or --baseline to set that against",
                (false, true) => "",
            };
            format!("healthy: {}{alone}", some_of(&Vec::from_iter(shown.map(|it| rate(record, health, it)))))
        }
        (None, findings) => {
            let faults = findings.iter().map(|finding| finding.text.to_string());
            format!("FAULT: {}", Vec::from_iter(faults.chain(causes(record, health))).join("; "))
        }
    };
    one_line(&format!("{host}: {result}"))
}
