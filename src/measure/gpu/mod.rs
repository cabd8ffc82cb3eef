//! The node's GPUs. The driver runs only in child processes, so one that hangs or crashes costs nothing else.

mod opencl;
mod probe;

use super::{Activity, Observer};
use crate::machine::gpus;
use crate::record::{CpuSet, Gpu, GpuFailure, Topology};
use memsat_stream::CpuMask;
use rustix::process::{Signal, set_parent_process_death_signal};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The hidden command that runs [`serve`].
pub const CHILD_COMMAND: &str = "gpu-probe";
/// Drivers print too, so the child's own lines start with this. Alone it says that the driver still answers.
const MARK: &str = "memsat-gpu:";

/// All devices described, or one measured.
type Answer = Result<Vec<Gpu>, GpuFailure>;

/// The child's part: lists the devices, or measures one from these CPUs.
pub fn serve(number: Option<usize>, cpus: Option<CpuSet>) -> anyhow::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // This comes before the driver is loaded, so that its threads and the memory that it pins are near the GPU too.
    if let Some(cpus) = cpus {
        CpuMask::new(cpus.iter()).apply()?;
    }
    let say = |text: &str| drop(writeln!(std::io::stdout(), "\n{MARK}{text}"));
    let answer: Answer = opencl::devices().and_then(|devices| match number {
        None => Ok(devices.iter().enumerate().map(|(number, device)| probe::describe(number, device)).collect()),
        Some(number) => {
            Ok(vec![probe::measure(number, devices.get(number).ok_or(GpuFailure::NoDevice)?, &|| say(""))?])
        }
    });
    say(&serde_json::to_string(&answer)?);
    Ok(())
}

fn start(device: Option<&Gpu>) -> std::io::Result<(Child, mpsc::Receiver<String>)> {
    let (reader, writer) = std::io::pipe()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(CHILD_COMMAND);
    if let Some(device) = device {
        command.arg(device.device.to_string()).args(device.host_cpus.iter().map(CpuSet::to_string));
    }
    // Each vendor's OpenCL honours the job's list of devices, except that AMD's does not know HIP's names for it.
    let names = ["GPU_DEVICE_ORDINAL", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"];
    command.envs(
        names
            .iter()
            .find_map(|name| std::env::var_os(name).filter(|list| !list.is_empty()))
            .map(|list| (names[0], list)),
    );
    let child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    let (sender, lines) = mpsc::sync_channel(64);
    let texts = BufReader::new(reader)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned());
    std::thread::Builder::new().spawn(move || texts.take_while(|line| sender.send(line.clone()).is_ok()).count())?;
    Ok((child, lines))
}

fn ask(device: Option<&Gpu>, patience: Duration, observer: &dyn Observer) -> Answer {
    let crashed = |detail: String| GpuFailure::Crashed { detail: format!("{:.200}", crate::text::one_line(&detail)) };
    let (mut child, lines) = start(device).map_err(|error| crashed(error.to_string()))?;
    let (mut heard, mut last_words) = (Instant::now(), String::new());
    let answer = loop {
        match lines.recv_timeout(Duration::from_millis(100)) {
            _ if observer.interrupted() => break Err(GpuFailure::Interrupted),
            Ok(line) if line == MARK => heard = Instant::now(),
            Ok(line) if line.starts_with(MARK) => {
                break serde_json::from_str(&line[MARK.len()..])
                    .unwrap_or_else(|error| Err(crashed(error.to_string())));
            }
            _ if heard.elapsed() > patience => break Err(GpuFailure::Hung { seconds: patience.as_secs_f64() }),
            Ok(line) if !line.trim().is_empty() => last_words = format!("; {line}"),
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => match child.try_wait() {
                Ok(Some(status)) => break Err(crashed(format!("{status}{last_words}"))),
                _ => std::thread::sleep(Duration::from_millis(10)),
            },
        }
    };
    // A process that is stuck in the kernel's driver does not end when it is killed, so nothing waits for it.
    let _ = child.kill();
    let _ = std::thread::Builder::new().spawn(move || child.wait());
    answer
}

/// Every device that the job may use. `patience` is how long a driver may stay silent.
pub fn devices(patience: Duration, observer: &dyn Observer) -> Answer {
    if cfg!(target_feature = "crt-static") {
        return Err(GpuFailure::StaticBinary);
    }
    ask(None, patience, observer)
}

/// Mesa's old driver lists a GPU a second time, and ignores which ones the job was given.
pub fn is_measured_unasked(device: &Gpu) -> bool {
    device.is_gpu && device.platform != "Clover"
}

/// One after the other, so that their transfers do not compete.
pub fn measure(devices: Vec<Gpu>, topology: &Topology, patience: Duration, observer: &mut dyn Observer) -> Vec<Gpu> {
    let measure_one = |mut device: Gpu| {
        device.host_cpus = device.numa_node.and_then(|node| gpus::cpus_near(topology, node));
        observer.progress(Activity::Gpu(device.device), 0.0);
        let measured = ask(Some(&device), patience, observer).and_then(|mut one| one.pop().ok_or(GpuFailure::NoDevice));
        match measured {
            Ok(gpu) => Gpu { host_cpus: device.host_cpus, ..gpu },
            Err(failure) => Gpu { failure: Some(failure), ..device },
        }
    };
    devices.into_iter().map(measure_one).collect()
}
