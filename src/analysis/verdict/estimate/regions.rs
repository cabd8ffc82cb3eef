//! The bytes that marked regions load: each function's, times the share of its hits that fell inside.

use super::moments::Moment;
use super::watched::Watched;
use crate::record::Region;
use crate::thresholds::{NEARLY_ALL, REGION_UNSURE, SAMPLED_SECONDS};
use std::collections::BTreeMap;

pub fn estimate(regions: &mut [Region], moments: &[Moment], watched: &Watched) {
    let mut gigabytes = BTreeMap::<Option<usize>, f64>::new();
    let mut all = 0.0;
    for moment in moments {
        all += moment.rate.loaded * moment.seconds;
        for part in moment.parts.iter().filter(|part| part.is_watched) {
            *gigabytes.entry(part.symbol).or_default() += part.rate.loaded * part.share * moment.cpu_seconds();
        }
    }
    // Copies that watchpoints would slow are measured without hits, and so cannot be placed.
    if gigabytes.values().sum::<f64>() < NEARLY_ALL * all {
        return;
    }
    for region in regions.iter_mut().filter(|region| region.seconds >= SAMPLED_SECONDS) {
        let Some(number) = region.number else { continue };
        let shares = gigabytes.iter().map(|(&symbol, &gb)| (watched.share_in_region(number, symbol), gb));
        let inside: f64 = shares.clone().map(|(share, gb)| share.inside * gb).sum();
        let unsure: f64 = shares.map(|(share, gb)| share.unsure * gb).sum();
        region.loaded_gb = Some(inside + unsure / 2.0).filter(|_| unsure <= REGION_UNSURE * inside);
    }
    // A process in a container with its own process numbers matches none of its hits.
    if all > 0.0 && regions.iter().all(|region| region.loaded_gb.unwrap_or(0.0) == 0.0) {
        regions.iter_mut().for_each(|region| region.loaded_gb = None);
    }
}
