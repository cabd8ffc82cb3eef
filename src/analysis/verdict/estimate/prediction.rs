//! At how many cores a code would fill its NUMA domain.
//!
//! Each of its cores asks as much of the memory as some fraction of one of the reference's. So it follows the
//! reference's own curve, soft knee included, on an axis stretched by that fraction.

use super::super::footprint::Footprint;
use super::super::path::Paths;
use super::rates::Rate;
use crate::analysis::ceiling;
use crate::record::{CoreGroup, Domain, Reference};
use crate::thresholds::{AWAKE_CORES, KNEE_SHARE};

/// Regular stores add their write-backs to what a core loads, so its traffic can be this much above the reference's.
pub const MOST_DEMAND: f64 = 4.0 / 3.0;

pub struct Prediction {
    pub domain: Domain,
    pub cores: Option<usize>,
    pub range: Option<[usize; 2]>,
}

/// What each of `cores` asks, in cores of the reference, if together they move `gbs`.
fn demand(reference: &Reference, cores: f64, gbs: f64) -> Option<f64> {
    let full_gbs =
        reference.knee.plateau_gbs.filter(|_| reference.knee.saturates()).map_or(f64::MAX, |it| KNEE_SHARE * it);
    let points =
        [(0.0, 0.0)].into_iter().chain(reference.scan.iter().map(|point| (point.cores as f64, point.model_gbs)));
    let points = Vec::from_iter(points);
    let wanted = gbs.min(full_gbs);
    let &[(fewer, less), (more, reached)] =
        points.windows(2).find(|pair| pair[1].1 >= wanted && pair[1].1 > pair[0].1)?
    else {
        return None;
    };
    let demand = (fewer + (more - fewer) * (wanted - less) / (reached - less)) / cores;
    // On the plateau the rate no longer tells, and a code that fills it is taken to ask as much as the reference.
    Some(if gbs >= full_gbs { demand.max(1.0) } else { demand }.min(MOST_DEMAND))
}

pub fn predict(paths: &Paths, footprint: &Footprint, rate: Rate) -> Option<Prediction> {
    let in_domain = |group: &CoreGroup| footprint.busy_cores(|other| other.numa == group.numa);
    let in_group = |group: &CoreGroup| footprint.busy_cores(|other| other == group);
    let busiest = footprint
        .occupied()
        .into_iter()
        .max_by(|a, b| in_domain(a).total_cmp(&in_domain(b)).then(in_group(a).total_cmp(&in_group(b))))?;
    let (domain, all_cores) =
        (Domain::Numa(busiest.numa), Some(footprint.busy_cores(|_| true)).filter(|&it| it >= AWAKE_CORES)?);
    let reference = paths.fit_reference(domain, false).filter(|reference| reference.knee.saturates())?;
    let link = paths
        .record
        .stream
        .iter()
        .filter(|it| it.domain.is_link())
        .find_map(|it| paths.fit_reference(it.domain, false));
    let (full_gbs, knee_cores) = (reference.knee.plateau_gbs?, reference.knee.knee_cores?);
    // Its own mix may get more or less from the memory than triad does.
    let mix_factor = ceiling::for_mix(reference, &[], false, rate.read_share())?.high / full_gbs;
    let knee = demand(reference, knee_cores as f64, KNEE_SHARE * full_gbs * 0.999)? * knee_cores as f64;
    let fills = |gbs: f64| {
        let on = |reference, cores: f64| demand(reference, cores.max(1.0), gbs / all_cores * cores.max(1.0));
        let behind_link = link.and_then(|link| on(link, in_group(busiest)));
        let demand = on(reference, in_domain(busiest))?.max(behind_link.unwrap_or(0.0));
        Some((knee * mix_factor / demand).ceil().max(1.0))
            .filter(|&cores| cores <= reference.domain_cores as f64)
            .map(|it| it as usize)
    };
    let [most, fewest] = rate.traffic_range().map(fills);
    Some(Prediction {
        domain,
        cores: fills(rate.traffic()),
        range: fewest.map(|fewest| [fewest, most.unwrap_or(reference.domain_cores)]),
    })
}
