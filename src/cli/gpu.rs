use super::console::{self, Progress};
use super::measuring;
use super::out_dir::OutArgs;
use super::{Outcome, values};
use crate::analysis::derive;
use crate::machine::{self, Root};
use crate::measure::{Measured, Observer, gpu};
use crate::record::{CpuSet, Gpu, GpuFailure, Record};
use crate::report::notes;
use crate::text::some_of;
use crate::usage;
use anyhow::{Result, anyhow, bail, ensure};
use std::time::Duration;

/// Measure the GPUs' bandwidth, the cost of a launch, and the problem size that pays
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat gpu\n  memsat gpu --device 1 --json\n  srun --ntasks-per-node=1 --gpus-per-node=4 memsat gpu --out gpus"
)]
pub struct Args {
    /// Only the OpenCL device with this number, which may be a CPU [default: every GPU]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    out: OutArgs,
    /// Print the record as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Patience {
    /// Give a GPU up when its driver does not answer for this long [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    gpu_timeout: Option<Duration>,
}

impl Patience {
    fn timeout(&self) -> Duration {
        self.gpu_timeout.unwrap_or(Duration::from_secs(60))
    }

    pub fn warn_if_given(&self) {
        console::warn_unused(&[("--gpu-timeout", self.gpu_timeout.is_some())], "a run with --full");
    }
}

#[derive(clap::Args)]
pub struct ProbeArgs {
    pub device: Option<usize>,
    pub cpus: Option<CpuSet>,
}

fn listed(devices: &[Gpu]) -> String {
    some_of(&Vec::from_iter(devices.iter().map(|device| format!("{} ({})", device.device, device.name))))
}

fn add(record: &mut Record, devices: Vec<Gpu>, patience: &Patience, progress: &mut Progress) {
    record.gpus = gpu::measure(devices, &record.machine.topology, patience.timeout(), progress);
    record.complete &= !progress.interrupted();
    derive(record);
}

/// For `run --full`. A node that has no GPU gets no word of it.
pub fn add_any(record: &mut Record, patience: &Patience) -> Result<()> {
    let mut progress = Progress::new()?;
    let found = gpu::devices(patience.timeout(), &progress).and_then(|mut devices| {
        devices.retain(gpu::is_measured_unasked);
        if devices.is_empty() { Err(GpuFailure::NoDevice) } else { Ok(devices) }
    });
    match found {
        Ok(devices) => add(record, devices, patience, &mut progress),
        Err(failure) if failure.is_absence() && !machine::gpus::any(&Root::live()) => {}
        Err(failure) => record.gpu_failure = Some(failure),
    }
    ensure!(!progress.interrupted(), "{}", GpuFailure::Interrupted);
    Ok(())
}

fn chosen(all: Vec<Gpu>, number: Option<usize>) -> Result<Vec<Gpu>> {
    let is_chosen = |device: &&Gpu| number.map_or(gpu::is_measured_unasked(device), |number| number == device.device);
    let chosen: Vec<Gpu> = all.iter().filter(is_chosen).cloned().collect();
    match number {
        _ if !chosen.is_empty() => Ok(chosen),
        _ if all.is_empty() => bail!("{}", GpuFailure::NoDevice),
        Some(number) => Err(usage::error(format!("there is no device {number}; OpenCL shows {}", listed(&all)))),
        None => bail!("{}. --device measures one of its other devices: {}", GpuFailure::NoDevice, listed(&all)),
    }
}

pub fn main(args: Args) -> Outcome {
    let machine = machine::read(&Root::live())?;
    // First, so that a host without GPUs leaves an empty folder, which `compare` reports.
    let Some(claim) = measuring::claim(&machine, &args.out)? else { return Ok(0) };
    let mut progress = Progress::new()?;
    let all = gpu::devices(args.patience.timeout(), &progress).map_err(|failure| anyhow!("{failure}"))?;
    let devices = chosen(all, args.device)?;
    let mut record = Record { complete: true, ..Record::new(machine) };
    add(&mut record, devices, &args.patience, &mut progress);
    drop(progress);
    let failures: Vec<String> = record.gpus.iter().filter_map(notes::gpu_failed).collect();
    let outcome = if failures.is_empty() { Ok(()) } else { Err(anyhow!(failures.join("; "))) };
    if failures.len() == record.gpus.len() && !args.json {
        // The error says all, but a fleet's folder must show that this node's GPUs failed.
        claim.out.iter().try_for_each(|out| out.save(&record, true))?;
        return outcome.map(|()| 0);
    }
    measuring::deliver(Measured { record, outcome }, claim.out.as_ref(), args.json)
}
