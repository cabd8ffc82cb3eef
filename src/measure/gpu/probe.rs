//! Tunes, times and validates the kernels on one device.

use super::opencl::{Buffer, Context, Device, Kernel, Range, Result};
use crate::machine::{Root, gpus, memory};
use crate::record::{Gpu, GpuFailure, GpuKernel, GpuSize, GpuVariant};
use crate::stats::least;
use crate::thresholds::BEYOND_CACHE;
use std::time::Instant;

/// Drivers often report only the first level of cache, and the last one has up to 256 MiB.
const GPU_ARRAY_BYTES: u64 = 1 << 30;
const OTHER_ARRAY_BYTES: u64 = 256 << 20;
const SMALLEST_ARRAY_BYTES: u64 = 128 << 20;
const WIDTHS: [usize; 4] = [1, 2, 4, 8];
const GROUPS: [usize; 4] = [128, 256, 512, 1024];
/// So many that the dot product's own writes do not count.
const DOT_TERMS: usize = 128;
/// Every variant's groups divide an array of a multiple of this many doubles.
const GRAIN: usize = DOT_TERMS * GROUPS[GROUPS.len() - 1];
const TRANSFER_DOUBLES: usize = 8 << 20;
const TRIAL_ROUNDS: usize = 3;
const SAMPLES: usize = 15;
const LAUNCHES: usize = 200;
/// OpenCL's codes for memory that could not be had.
const OUT_OF_MEMORY: [i32; 2] = [-4, -6];

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Copy,
    Triad,
    Dot,
}

impl Work {
    fn name(self) -> &'static str {
        match self {
            Self::Copy => "copy",
            Self::Triad => "triad",
            Self::Dot => "dot",
        }
    }
}

/// What `fill` puts into b and c.
fn inputs(index: usize) -> (f64, f64) {
    ((index % 1024 + 1) as f64, (index / 1024 % 509 + 1) as f64)
}

struct Probe<'a> {
    context: Context,
    /// a, b and c.
    arrays: [Buffer; 3],
    doubles: usize,
    host: &'static mut [f64],
    /// Tells the watching process that the driver still answers.
    alive: &'a dyn Fn(),
}

struct Tuned {
    work: Work,
    variant: GpuVariant,
    kernel: Kernel,
}

impl Tuned {
    fn range(&self, doubles: usize) -> Range {
        let items = doubles / if self.work == Work::Dot { DOT_TERMS } else { self.variant.width };
        Range { items, group: self.variant.group.min(items) }
    }
}

fn wrong(kernel: &str) -> GpuFailure {
    GpuFailure::WrongResult { kernel: kernel.into() }
}

impl Probe<'_> {
    fn fill(&self) -> Result<()> {
        let fill = self.context.kernel("fill", &self.arrays)?;
        self.context.run(&fill, Range { items: self.doubles, group: GROUPS[0].min(fill.largest_group) }).map(drop)
    }

    fn prepare(&self, work: Work, variant: GpuVariant) -> Result<Tuned> {
        let name =
            format!("{}_{}{}", work.name(), variant.width, if variant.nontemporal { "_nontemporal" } else { "" });
        let kernel = self.context.kernel(&name, &self.arrays)?;
        let group = variant.group.min(1 << kernel.largest_group.max(1).ilog2());
        Ok(Tuned { work, variant: GpuVariant { group, ..variant }, kernel })
    }

    fn run(&self, tuned: &Tuned) -> Result<f64> {
        (self.alive)();
        self.context.run(&tuned.kernel, tuned.range(self.doubles))
    }

    /// The variants take turns, so that a disturbance does not fall on one.
    fn fastest(&self, work: Work, variants: impl Iterator<Item = GpuVariant>) -> Result<Tuned> {
        let mut all =
            variants.map(|variant| Ok((self.prepare(work, variant)?, f64::MAX))).collect::<Result<Vec<_>>>()?;
        for _ in 0..TRIAL_ROUNDS {
            for (tuned, shortest) in &mut all {
                *shortest = shortest.min(self.run(tuned)?);
            }
        }
        all.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(|(tuned, _)| tuned).ok_or_else(|| wrong(work.name()))
    }

    /// First the width and the kind of store, then the size of a group.
    fn tune(&self, work: Work) -> Result<Tuned> {
        let stores: &[bool] = if work == Work::Dot { &[false] } else { &[false, true] };
        let with_widths = |&nontemporal: &bool| WIDTHS.map(|width| GpuVariant { width, group: GROUPS[1], nontemporal });
        let best = self.fastest(work, stores.iter().flat_map(with_widths))?.variant;
        self.fastest(work, GROUPS.into_iter().map(|group| GpuVariant { group, ..best }))
    }

    /// Passes each of the first so many values of a to `look`, with its index.
    fn read_results(&mut self, count: usize, mut look: impl FnMut(usize, f64)) -> Result<()> {
        for first in (0..count).step_by(TRANSFER_DOUBLES) {
            (self.alive)();
            let part = &mut self.host[..TRANSFER_DOUBLES.min(count - first)];
            self.context.read(self.arrays[0], first, part)?;
            (first..).zip(&*part).for_each(|(index, &value)| look(index, value));
        }
        Ok(())
    }

    /// Runs the kernel on fresh arrays, and checks all that it wrote.
    fn validate(&mut self, tuned: &Tuned) -> Result<()> {
        self.fill()?;
        self.run(tuned)?;
        let (mut faults, mut sum) = (0, 0.0);
        match tuned.work {
            Work::Copy => {
                self.read_results(self.doubles, |index, value| faults += usize::from(value != inputs(index).0))?
            }
            Work::Triad => self.read_results(self.doubles, |index, value| {
                let (b, c) = inputs(index);
                faults += usize::from(value != b + 3.0 * c)
            })?,
            Work::Dot => {
                self.read_results(self.doubles / DOT_TERMS, |_, value| sum += value)?;
                let sum_of_b: f64 = (0..1024).map(|index| inputs(index).0).sum();
                let expected: f64 = (0..self.doubles).step_by(1024).map(|index| sum_of_b * inputs(index).1).sum();
                faults += usize::from(sum != expected);
            }
        }
        if faults == 0 { Ok(()) } else { Err(wrong(tuned.work.name())) }
    }

    /// The three kernels and the driver's own copy, in turns.
    fn time_kernels(&self, tuned: &[Tuned; 3]) -> Result<Vec<GpuKernel>> {
        let result = |name: &str, arrays: usize, variant| GpuKernel {
            name: name.into(),
            variant,
            bytes: (arrays * 8 * self.doubles) as u64,
            ..GpuKernel::default()
        };
        let own =
            tuned.iter().map(|it| result(it.work.name(), if it.work == Work::Triad { 3 } else { 2 }, Some(it.variant)));
        let mut results: Vec<GpuKernel> = own.chain([result("device_copy", 2, None)]).collect();
        for _ in 0..SAMPLES {
            for (index, result) in results.iter_mut().enumerate() {
                let device_copy = || self.context.copy(self.arrays[1], self.arrays[0], self.doubles);
                result.seconds.push(tuned.get(index).map_or_else(device_copy, |tuned| self.run(tuned))?);
            }
        }
        Ok(results)
    }

    fn time_transfers(&mut self) -> Result<[GpuKernel; 2]> {
        let result =
            |name: &str| GpuKernel { name: name.into(), bytes: 8 * TRANSFER_DOUBLES as u64, ..GpuKernel::default() };
        let [mut to_device, mut to_host] = [result("to_device"), result("to_host")];
        (0..).zip(&mut *self.host).for_each(|(index, value)| *value = f64::from(index));
        for _ in 0..SAMPLES {
            to_device.seconds.push(self.context.write(self.host, self.arrays[0])?);
        }
        self.host.fill(-1.0);
        for _ in 0..SAMPLES {
            to_host.seconds.push(self.context.read(self.arrays[0], 0, self.host)?);
        }
        let came_back = (0..).zip(&*self.host).all(|(index, &value)| value == f64::from(index));
        if came_back { Ok([to_device, to_host]) } else { Err(wrong("transfer")) }
    }

    /// The host's seconds for each of so many launches and one wait, sample after sample.
    fn time_launches(&self, kernel: &Kernel, range: Range, launches: usize, samples: usize) -> Result<Vec<f64>> {
        (self.alive)();
        self.context.launch(kernel, range, launches)?;
        let sample = |_| {
            let start = Instant::now();
            self.context.launch(kernel, range, launches).map(|()| start.elapsed().as_secs_f64() / launches as f64)
        };
        (0..samples).map(sample).collect()
    }

    fn time_sizes(&self, triad: &Tuned) -> Result<Vec<GpuSize>> {
        let doubling = std::iter::successors(Some(1024), |doubles| Some(2 * doubles));
        let size = |doubles: usize| {
            let seconds = self.time_launches(&triad.kernel, triad.range(doubles), 1, SAMPLES)?;
            Ok(GpuSize { bytes: 24 * doubles as u64, seconds, ..GpuSize::default() })
        };
        doubling.take_while(|&doubles| doubles <= self.doubles).map(size).collect()
    }
}

pub fn describe(number: usize, device: &Device) -> Gpu {
    Gpu {
        device: number,
        name: device.name.clone(),
        is_gpu: device.is_gpu,
        platform: device.platform.clone(),
        driver: device.driver.clone(),
        compute_units: device.compute_units,
        memory_bytes: device.memory_bytes,
        numa_node: device.address.and_then(|address| gpus::numa_node(&Root::live(), address)),
        ..Gpu::default()
    }
}

/// Well beyond the device's cache, and within a quarter of its memory.
fn array_bytes(device: &Device) -> Result<u64> {
    let least = (BEYOND_CACHE * device.cache_bytes).max(SMALLEST_ARRAY_BYTES).next_multiple_of(8 * GRAIN as u64);
    let wanted = least.max(if device.is_gpu { GPU_ARRAY_BYTES } else { OTHER_ARRAY_BYTES });
    let on_host = if device.uses_host_memory { memory::room(&Root::live()).bytes } else { u64::MAX };
    let room = device.largest_buffer_bytes.min(device.memory_bytes.min(on_host) / 4);
    let bytes = wanted.min(room - room % (8 * GRAIN as u64));
    if bytes >= least { Ok(bytes) } else { Err(GpuFailure::ShortOfMemory { needed_bytes: 4 * least }) }
}

fn measure_with(device: &Device, gpu: &mut Gpu, alive: &dyn Fn()) -> Result<()> {
    let source = |start: &str| format!("#define DOT_TERMS {DOT_TERMS}\n{start}\n{}", include_str!("kernels.cl"));
    // A compiler may know the non-temporal store, and yet refuse it for some type.
    let context = device.open(&source("")).or_else(|_| device.open(&source("#define NONTEMPORAL PLAIN")))?;
    let doubles = gpu.array_bytes as usize / 8;
    let arrays = [context.buffer(doubles)?, context.buffer(doubles)?, context.buffer(doubles)?];
    let mut probe = Probe { host: context.pinned(TRANSFER_DOUBLES)?, context, arrays, doubles, alive };
    probe.fill()?;
    let tuned = [probe.tune(Work::Copy)?, probe.tune(Work::Triad)?, probe.tune(Work::Dot)?];
    tuned.iter().try_for_each(|tuned| probe.validate(tuned))?;
    gpu.kernels = probe.time_kernels(&tuned)?;
    gpu.kernels.extend(probe.time_transfers()?);
    gpu.sizes = probe.time_sizes(&tuned[1])?;
    let (nothing, one) = (probe.context.kernel("nothing", &arrays[..1])?, Range { items: 1, group: 1 });
    gpu.launch_seconds = probe.time_launches(&nothing, one, LAUNCHES, SAMPLES)?;
    gpu.launch_wait_seconds = probe.time_launches(&nothing, one, 1, LAUNCHES)?;
    let has_clock = gpu.kernels.iter().all(|kernel| least(kernel.seconds.iter().copied()) > Some(0.0));
    if has_clock { Ok(()) } else { Err(wrong("clock")) }
}

pub fn measure(number: usize, device: &Device, alive: &dyn Fn()) -> Result<Gpu> {
    if !device.has_doubles {
        return Err(GpuFailure::NoDoubles);
    }
    let mut gpu = Gpu { array_bytes: array_bytes(device)?, ..describe(number, device) };
    match measure_with(device, &mut gpu, alive) {
        Err(GpuFailure::Refused { code, .. }) if OUT_OF_MEMORY.contains(&code) => {
            Err(GpuFailure::ShortOfMemory { needed_bytes: 3 * gpu.array_bytes })
        }
        outcome => outcome.map(|()| gpu),
    }
}
