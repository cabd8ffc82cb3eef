//! The DIMMs, their peak, and the share of it that the sockets reach.

use crate::record::{Peak, PeakStanding, SocketPeak};
use crate::report::Document;
use crate::report::document::{MISSING, Table};
use crate::text::{count, gbs, number, percent, size};
use crate::thresholds::USUAL_OF_PEAK;

/// "24 modules of DDR5-4800 on 24 of 24 channels, 1.5 TiB".
pub fn modules(peak: &Peak) -> Option<String> {
    let all = peak.sockets.iter().map(|socket| socket.filling.as_ref()).collect::<Option<Vec<_>>>()?;
    let possible: Option<usize> = all.iter().map(|filling| filling.possible_channels).sum();
    let filled = all.iter().map(|filling| filling.channels).sum();
    let channels =
        possible.map_or(count(filled, "channel"), |possible| format!("{filled} of {}", count(possible, "channel")));
    Some(format!(
        "{} of {}-{} on {channels}, {}",
        count(all.iter().map(|filling| filling.dimms).sum(), "module"),
        peak.kind.as_ref()?,
        all.iter().map(|filling| filling.configured_mts).min()?,
        size(all.iter().map(|filling| filling.bytes).fold(0, u64::saturating_add))
    ))
}

/// The node's peak and where it came from, or why there is none.
pub fn sentence(peak: &Peak) -> String {
    match (peak.peak_gbs, modules(peak)) {
        (Some(total), Some(modules)) => format!("The DIMMs' peak is {}, computed from {modules}.", gbs(total)),
        (Some(total), None) => format!("The memory's peak is {}, as given.", gbs(total)),
        (None, _) => format!("There is no theoretical peak: {}.", peak.why_none.clone().unwrap_or_default()),
    }
}

fn standing(standing: Option<PeakStanding>) -> String {
    let usual = format!("{} to {}", percent(*USUAL_OF_PEAK.start()), percent(*USUAL_OF_PEAK.end()));
    match standing {
        Some(PeakStanding::Usual) => format!("as is usual for DDR ({usual})"),
        Some(PeakStanding::Low) => format!("which is low for DDR ({usual} is usual)"),
        Some(PeakStanding::LowerBound) => "a lower bound, since the memory was not shown to be full".into(),
        None => format!("where DDR usually gives {usual}, and HBM 40% to 50%"),
    }
}

/// "81% on socket 0 and 80% on socket 1, as is usual for DDR (…)".
pub fn shares(peak: &Peak) -> Option<String> {
    let measured = Vec::from_iter(peak.sockets.iter().filter(|socket| socket.share.is_some()));
    let share = |it: &&SocketPeak| format!("{} on socket {}", percent(it.share.unwrap_or(0.0)), it.socket);
    let alike = measured.chunk_by(|a, b| a.standing == b.standing).map(|sockets| {
        format!("{}, {}", Vec::from_iter(sockets.iter().map(share)).join(" and "), standing(sockets[0].standing))
    });
    alike.reduce(|a, b| format!("{a}; {b}"))
}

pub fn add(document: &mut Document, peak: &Peak) {
    match shares(peak) {
        Some(shares) => document.answer(format!("{} The best traffic is {shares}.", sentence(peak))),
        None => document.text(sentence(peak)),
    }
    document.list(None, peak.remarks.iter().map(ToString::to_string));
}

/// With a row for each socket.
pub fn add_in_detail(document: &mut Document, peak: &Peak) {
    add(document, peak);
    let row = |socket: &SocketPeak| {
        let filling = socket.filling.as_ref()?;
        Some(vec![
            socket.socket.to_string(),
            filling.dimms.to_string(),
            size(filling.bytes),
            filling.channels.to_string(),
            filling.possible_channels.map_or(MISSING.into(), |possible| possible.to_string()),
            filling.configured_mts.to_string(),
            number(socket.peak_gbs),
        ])
    };
    let header = ["Socket", "Modules", "Size", "Channels filled", "Of", "MT/s", "Peak GB/s, computed"];
    document.table(Table::new(&header, peak.sockets.iter().filter_map(row).filter(|_| peak.sockets.len() > 1)));
}
