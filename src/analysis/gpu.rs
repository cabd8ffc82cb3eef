//! A GPU's rates and the sizes that pay, from its samples; and GPUs against others of their kind.

use crate::record::{Gpu, GpuFault, GpuSize, Record, SlowGpu, Worded};
use crate::stats::{least, median, most, spread};
use crate::thresholds::{CHEAP_LAUNCH, SLOW_GPU, SLOW_GPU_LINK};
use std::collections::HashMap;

/// The bytes at which a measure of the curve first reaches a bar, between two points on logarithmic axes.
fn crossing(sizes: &[GpuSize], measure: impl Fn(&GpuSize) -> f64, bar: f64) -> Option<u64> {
    let at = sizes.iter().position(|size| measure(size) >= bar)?;
    let (before, after) = (&sizes[at.saturating_sub(1)], &sizes[at]);
    let way = if at == 0 { 0.0 } else { (bar / measure(before)).ln() / (measure(after) / measure(before)).ln() };
    Some((before.bytes as f64 * (after.bytes as f64 / before.bytes as f64).powf(way)).round() as u64)
}

pub fn conclude(gpu: &mut Gpu) {
    let rate = |bytes: u64, seconds: Option<f64>| seconds.filter(|&it| it > 0.0).map(|it| bytes as f64 / it / 1e9);
    for kernel in &mut gpu.kernels {
        kernel.best_gbs = rate(kernel.bytes, least(kernel.seconds.iter().copied())).unwrap_or(kernel.best_gbs);
        kernel.spread = spread(&kernel.seconds);
    }
    for size in &mut gpu.sizes {
        size.gbs = rate(size.bytes, median(size.seconds.iter().copied())).unwrap_or(0.0);
    }
    let wait = median(gpu.launch_wait_seconds.iter().copied());
    gpu.triad_gbs = gpu.gbs("triad");
    gpu.launch_us = median(gpu.launch_seconds.iter().copied()).map(|seconds| 1e6 * seconds);
    gpu.launch_wait_us = wait.map(|seconds| 1e6 * seconds);
    gpu.half_bandwidth_bytes = gpu.triad_gbs.and_then(|gbs| crossing(&gpu.sizes, |size| size.gbs, gbs / 2.0));
    gpu.cheap_launch_bytes = wait.zip(gpu.triad_gbs).map(|(wait, gbs)| {
        let long_enough = wait / CHEAP_LAUNCH;
        let beyond_the_curve = ((long_enough - wait) * gbs * 1e9) as u64;
        crossing(&gpu.sizes, |size| size.bytes as f64 / size.gbs / 1e9, long_enough).unwrap_or(beyond_the_curve)
    });
}

/// Sets a node's GPUs against each other.
pub fn find_slow(record: &mut Record) {
    record.slow_gpus = Best::of(&[record]).slow_ones(record).into_iter().map(Worded::from).collect();
}

/// A slice of a GPU has the name of the whole, and fewer units.
fn kind(gpu: &Gpu) -> (&str, u32) {
    (&gpu.name, gpu.compute_units)
}

/// Whether its transfers may have come from another socket, which slows them though its own link is sound.
pub fn may_be_remote(record: &Record, gpu: &Gpu) -> bool {
    gpu.host_cpus.is_none() && record.machine.topology.packages.len() > 1
}

fn link_gbs(gpu: &Gpu) -> Option<f64> {
    Some(gpu.gbs("to_device")?.min(gpu.gbs("to_host")?))
}

#[derive(Default)]
struct Rates {
    triad: Option<f64>,
    link: Option<f64>,
}

/// The best rates of each kind of GPU.
pub struct Best<'a>(HashMap<(&'a str, u32), Rates>);

impl<'a> Best<'a> {
    pub fn of(records: &[&'a Record]) -> Self {
        let mut all = HashMap::<_, Rates>::new();
        for gpu in records.iter().flat_map(|record| &record.gpus) {
            let best = all.entry(kind(gpu)).or_default();
            best.triad = most(best.triad.into_iter().chain(gpu.triad_gbs));
            best.link = most(best.link.into_iter().chain(link_gbs(gpu)));
        }
        Self(all)
    }

    /// Its triad over the best of its kind: 0 if it failed, and `None` if that kind has no figure.
    pub fn share(&self, gpu: &Gpu) -> Option<f64> {
        Some(gpu.triad_gbs.unwrap_or(0.0) / self.0.get(&kind(gpu))?.triad?)
    }

    pub fn slow_ones(&self, record: &Record) -> Vec<SlowGpu> {
        let fault = |gpu: &Gpu| {
            let link = link_gbs(gpu).zip(self.0.get(&kind(gpu))?.link).map(|(own, best)| own / best);
            match self.share(gpu)? {
                _ if gpu.failure.is_some() => record.complete.then_some(GpuFault::Failed),
                share if share < SLOW_GPU => Some(GpuFault::Memory(share)),
                _ if may_be_remote(record, gpu) => None,
                _ => link.filter(|&share| share < SLOW_GPU_LINK).map(GpuFault::Link),
            }
        };
        let slow = |gpu: &Gpu| Some(SlowGpu { device: gpu.device, name: gpu.name.clone(), fault: fault(gpu)? });
        record.gpus.iter().filter_map(slow).collect()
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::record::GpuKernel;

    /// A device on which a launch with its wait takes 10 µs, and data then moves at these rates.
    pub fn modelled(device: usize, gbs: f64, link_gbs: f64) -> Gpu {
        let kernel = |name: &str, gbs: f64| GpuKernel {
            name: name.into(),
            bytes: 1_000_000_000,
            seconds: vec![2.0 / gbs, 1.0 / gbs],
            ..GpuKernel::default()
        };
        let size = |bytes: u64| GpuSize { bytes, seconds: vec![10e-6 + bytes as f64 / gbs / 1e9], gbs: 0.0 };
        let mut gpu = Gpu {
            device,
            name: "Model".into(),
            is_gpu: true,
            kernels: vec![kernel("triad", gbs), kernel("to_device", link_gbs), kernel("to_host", link_gbs)],
            sizes: (10..=27).map(|power| size(24 << power)).collect(),
            launch_seconds: vec![3e-6],
            launch_wait_seconds: vec![10e-6],
            ..Gpu::default()
        };
        conclude(&mut gpu);
        gpu
    }

    #[test]
    fn a_link_is_slow_only_if_it_was_driven_from_its_own_socket() {
        let slow_ones = |sockets, is_near: bool| {
            let host_cpus = is_near.then(|| [0].into_iter().collect());
            let gpus = vec![modelled(0, 1000.0, 25.0), Gpu { host_cpus, ..modelled(1, 1000.0, 12.5) }];
            let machine = crate::testing::Node { sockets, ..Default::default() }.machine();
            let mut record = Record { gpus, ..Record::new(machine) };
            find_slow(&mut record);
            record.slow_gpus.len()
        };
        assert_eq!([slow_ones(2, true), slow_ones(2, false), slow_ones(1, false)], [1, 0, 1]);
    }

    #[test]
    fn the_sizes_that_pay_are_the_bytes_of_one_launch_and_of_nineteen() {
        let mut gpu = modelled(0, 1000.0, 25.0);
        let is_near = |bytes: Option<u64>, expected: f64| (bytes.unwrap() as f64 / expected - 1.0).abs() < 0.04;
        assert!(is_near(gpu.half_bandwidth_bytes, 10e6) && is_near(gpu.cheap_launch_bytes, 190e6), "{gpu:?}");
        gpu.sizes.truncate(5);
        conclude(&mut gpu);
        assert!(gpu.half_bandwidth_bytes.is_none() && is_near(gpu.cheap_launch_bytes, 190e6), "{gpu:?}");
    }

    #[test]
    fn a_slow_gpu_a_narrow_link_and_a_dead_one_are_found_among_their_own_kind() {
        let dead = Gpu {
            device: 3,
            name: "Model".into(),
            failure: Some(crate::record::GpuFailure::Hung { seconds: 60.0 }),
            ..Gpu::default()
        };
        let other_kind = Gpu { name: "Small".into(), ..modelled(4, 100.0, 5.0) };
        let gpus = vec![modelled(0, 980.0, 20.0), modelled(1, 800.0, 25.0), modelled(2, 990.0, 12.5), dead, other_kind];
        let node = |gpus| Record { gpus, complete: true, ..Record::default() };
        let (odd, sound) = (node(gpus), node(vec![modelled(0, 1000.0, 25.0)]));
        let nodes = crate::analysis::fleet::compare(&[&odd, &sound], Some(&sound));
        let mut alone = odd.clone();
        find_slow(&mut alone);
        assert_eq!(alone.slow_gpus.len(), 3);
        let pair = node(vec![modelled(0, 1000.0, 25.0); 2]);
        assert_eq!(
            crate::analysis::fleet::compare(&[&sound], Some(&pair))[0].against_baseline,
            Some(0.0),
            "one is gone"
        );
        let found: Vec<_> =
            nodes[0].slow_gpus.iter().filter_map(|it| it.found()).map(|it| (it.device, it.fault)).collect();
        assert_eq!(found, [(1, GpuFault::Memory(0.8)), (2, GpuFault::Link(0.5)), (3, GpuFault::Failed)]);
        assert_eq!(
            Vec::from_iter(nodes.iter().map(|it| (it.outlier, it.against_baseline))),
            [(true, Some(0.0)), (false, Some(1.0))]
        );
    }
}
