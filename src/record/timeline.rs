//! A run's samples, kept to a bounded number with exact totals.

use super::check::{Sample, SocketSample};
use super::counters::{CoreTraffic, SocketTraffic};
use super::sampling::Usage;
use crate::stats::{least, most};

pub const MOST_SAMPLES: usize = 512;
/// A sample shorter than this tells nothing by itself.
pub const SLIVER_SECONDS: f64 = 0.05;

/// One sample with the totals of two. A rate that is missing in either is missing in it.
pub fn join(a: &Sample, b: &Sample) -> Sample {
    let seconds = a.seconds + b.seconds;
    let mix = |x: f64, y: f64| if seconds > 0.0 { (x * a.seconds + y * b.seconds) / seconds } else { x };
    let mix_known = |x: Option<f64>, y: Option<f64>| Some(mix(x?, y?));
    let mix_all = |xs: &[f64], ys: &[f64]| xs.iter().zip(ys).map(|(&x, &y)| mix(x, y)).collect();
    let socket = |(x, y): (&SocketSample, &SocketSample)| SocketSample {
        traffic: SocketTraffic {
            socket: x.traffic.socket,
            total_gbs: mix_known(x.traffic.total_gbs, y.traffic.total_gbs),
            read_gbs: mix_known(x.traffic.read_gbs, y.traffic.read_gbs),
            write_gbs: mix_known(x.traffic.write_gbs, y.traffic.write_gbs),
            hbm_gbs: mix_known(x.traffic.hbm_gbs, y.traffic.hbm_gbs),
            link_gbs: mix_known(x.traffic.link_gbs, y.traffic.link_gbs),
        },
        peak_gbs: most([x, y].into_iter().filter_map(|part| part.peak_gbs.or(part.traffic.total_gbs))),
        foreign_cores: mix(x.foreign_cores, y.foreign_cores),
        channels: Vec::new(),
    };
    let core = a.core.as_ref().zip(b.core.as_ref()).map(|(x, y)| CoreTraffic {
        memory_reads_gbs: mix_known(x.memory_reads_gbs, y.memory_reads_gbs),
        l2_gbs: mix_known(x.l2_gbs, y.l2_gbs),
        l3_gbs: mix_known(x.l3_gbs, y.l3_gbs),
    });
    let work = |part: &Sample| part.seconds * part.busy_cores();
    let weighted =
        [a, b].into_iter().flat_map(|part| part.usage.iter().map(move |it| (work(part) / (work(a) + work(b)), it)));
    Sample {
        resident_bytes: a.resident_bytes.max(b.resident_bytes),
        usage: Usage::blend(weighted),
        contention: a.contention.or(b.contention),
        runnable_threads: if a.seconds >= b.seconds { a.runnable_threads } else { b.runnable_threads },
        blocked_threads: mix(a.blocked_threads, b.blocked_threads),
        faults: a.faults + b.faults,
        region_seconds: longest_regions(a, b),
        estimate: None,
        start_seconds: a.start_seconds,
        seconds,
        sockets: a.sockets.iter().zip(&b.sockets).map(socket).collect(),
        core,
        own_cores: mix_all(&a.own_cores, &b.own_cores),
        ports_gbs: mix_all(&a.ports_gbs, &b.ports_gbs),
    }
}

fn longest_regions(a: &Sample, b: &Sample) -> Vec<(u32, f64)> {
    let mut sums = std::collections::BTreeMap::new();
    a.region_seconds
        .iter()
        .chain(&b.region_seconds)
        .for_each(|&(number, seconds)| *sums.entry(number).or_default() += seconds);
    let mut longest: Vec<(u32, f64)> = sums.into_iter().collect();
    longest.sort_by(|a, b| b.1.total_cmp(&a.1));
    longest.truncate(Sample::MOST_REGIONS);
    longest
}

pub fn join_all<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Option<Sample> {
    samples.into_iter().cloned().reduce(|all, next| join(&all, &next))
}

/// How much of the timeline's shape joining two neighbours would lose.
fn loss(a: &Sample, b: &Sample) -> f64 {
    let gap = |x: Option<f64>, y: Option<f64>| {
        if x.is_some() == y.is_some() { (x.unwrap_or(0.0) - y.unwrap_or(0.0)).abs() } else { 1e6 }
    };
    let sockets = a
        .sockets
        .iter()
        .zip(&b.sockets)
        .map(|(x, y)| gap(x.traffic.total_gbs, y.traffic.total_gbs) + (x.foreign_cores - y.foreign_cores).abs());
    let lists =
        a.own_cores.iter().zip(&b.own_cores).chain(a.ports_gbs.iter().zip(&b.ports_gbs)).map(|(x, y)| (x - y).abs());
    let misses = |sample: &Sample| sample.core.as_ref()?.memory_reads_gbs;
    let loaded =
        |sample: &Sample| sample.busy_cores() * sample.usage.iter().map(|it| it.share * it.loaded_gbs).sum::<f64>();
    // The constant makes a steady run thin out evenly.
    (0.01 + sockets.chain(lists).sum::<f64>() + gap(misses(a), misses(b)) + (loaded(a) - loaded(b)).abs())
        * a.seconds.min(b.seconds)
}

/// Appends a sample. When there are too many, the neighbours that are most alike are joined, so that phases survive.
pub fn push(samples: &mut Vec<Sample>, sample: Sample) {
    // The sliver after the application's end joins the sample before it, unless it lacks counts and would void those.
    if let Some(last) = samples
        .last_mut()
        .filter(|_| sample.seconds < SLIVER_SECONDS && sample.sockets.iter().all(|it| it.traffic.total_gbs.is_some()))
    {
        *last = join(last, &sample);
        return;
    }
    samples.push(sample);
    if samples.len() > MOST_SAMPLES {
        let losses: Vec<f64> = samples.windows(2).map(|pair| loss(&pair[0], &pair[1])).collect();
        let smallest = least(losses.iter().copied());
        let at = losses.iter().position(|&loss| Some(loss) == smallest).unwrap_or(0);
        let second = samples.remove(at + 1);
        samples[at] = join(&samples[at], &second);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_stays_bounded_keeps_its_totals_and_its_one_short_phase() {
        let (mut samples, mut gigabytes) = (Vec::new(), 0.0);
        for index in 0..6000 {
            let gbs = if (1000..1010).contains(&index) { 100.0 } else { 5.0 + f64::from(index % 7) / 10.0 };
            let traffic = SocketTraffic { total_gbs: Some(gbs), ..SocketTraffic::default() };
            push(
                &mut samples,
                Sample {
                    seconds: 0.2,
                    sockets: vec![SocketSample { traffic, ..Default::default() }],
                    ..Sample::default()
                },
            );
            gigabytes += 0.2 * gbs;
        }
        let whole = join_all(&samples).unwrap();
        assert_eq!(samples.len(), MOST_SAMPLES);
        assert!((whole.seconds * whole.sockets[0].traffic.total_gbs.unwrap() / gigabytes - 1.0).abs() < 1e-12);
        let full: f64 =
            samples.iter().filter(|it| it.sockets[0].traffic.total_gbs > Some(99.9)).map(|it| it.seconds).sum();
        assert!((full - 2.0).abs() < 1e-9);
    }
}
