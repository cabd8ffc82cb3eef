//! The references against the peak.

use super::{none, of_machine};
use crate::record::{Domain, Flaw, NoPeak, Peak, PeakStanding, Record, Reference};
use crate::stats::most;
use crate::thresholds::{ABOVE_PEAK, USUAL_OF_PEAK};

/// Of the kernels whose traffic is certain, since they read no line that they do not name.
fn best_traffic(reference: &Reference) -> Option<f64> {
    let certain = reference.kernels.iter().filter(|result| !result.timing.element_bytes.allocates());
    most(certain.map(|result| result.best_gbs))
        .filter(|_| !reference.imported && !reference.flaws.contains(&Flaw::InCache))
}

/// After the saturation has been summarised.
pub fn of_record(record: &Record) -> Peak {
    let mut peak = of_machine(&record.machine);
    let is_ddr = peak.is_ddr();
    for socket in &mut peak.sockets {
        let domain = Domain::Socket(socket.socket);
        let Some((reference, measured_gbs)) = record.reference(domain).and_then(|it| Some((it, best_traffic(it)?)))
        else {
            continue;
        };
        let share = measured_gbs / socket.peak_gbs;
        if share > ABOVE_PEAK {
            return none(NoPeak::Beaten { peak_gbs: socket.peak_gbs, measured_gbs });
        }
        let summary = record.summary.saturation.iter().find(|entry| entry.domain == domain);
        let is_full = summary.is_some_and(|entry| entry.whole.full_cores.is_some() && !entry.whole.links_full);
        socket.share = Some(share);
        socket.standing = match share >= *USUAL_OF_PEAK.start() {
            true => is_ddr.then_some(PeakStanding::Usual),
            false if is_full && reference.flaws.is_empty() => is_ddr.then_some(PeakStanding::Low),
            false => Some(PeakStanding::LowerBound),
        };
    }
    peak
}
