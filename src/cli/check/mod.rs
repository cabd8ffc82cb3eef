mod evidence;

use super::measuring::{CpuArgs, EventArgs};
use super::out_dir::OutArgs;
use super::{GATE_MISSED, Outcome, console, values};
use crate::analysis::derive;
use crate::archive;
use crate::machine::Root;
use crate::machine::launcher::Launcher;
use crate::measure::check::ranks::{self, Role};
use crate::measure::check::{self, Family, Inherited, Launch, Watched, command};
use crate::record::{Check, Criteria, Machine, Record, ReferenceSource, Verdict};
use crate::report::pages;
use crate::report::writers::terminal;
use crate::text::percent;
use crate::thresholds::{PHASE_SECONDS, RUN_SHARE, SATURATED};
use crate::usage;
use anyhow::{Context, anyhow, ensure};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// `{n}`, which clap would turn into a line break if no style code stood in it.
const PLACEHOLDER: &str = "{\u{1b}[0mn}";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Expectation {
    Saturated,
    #[value(alias = "not_saturated")]
    NotSaturated,
}

/// Does an application saturate memory bandwidth? Its output is untouched; the report goes to stderr
#[derive(clap::Args)]
#[command(
    after_help = format!("Examples:\n  memsat check -- ./app input.dat\n  memsat check --scale --out result -- mpirun -n {PLACEHOLDER} ./app\n  \
    memsat check --pid 4711 --duration 30s\n  mpirun -n 40 memsat check --out job -- ./app")
)]
pub struct Args {
    /// The application and its arguments; no shell is involved
    #[arg(trailing_var_arg = true, required_unless_present = "pid")]
    command: Vec<OsString>,
    /// Watch a running process and its children, until it ends or Ctrl-C
    #[arg(long, conflicts_with_all = ["command", "scale", "bytes", "cpus"])]
    pid: Option<u32>,
    /// Stop watching --pid after this long
    #[arg(long, value_name = "TIME", value_parser = values::duration, requires = "pid", conflicts_with = "command")]
    duration: Option<Duration>,
    /// A saved record or a STREAM log [default: measured on first need, and cached]
    #[arg(long, value_name = "RECORD")]
    reference: Option<PathBuf>,
    /// The memory traffic of the whole run on this node, write-allocate included
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    bytes: Option<u64>,
    #[arg(long, help = format!("Find out by experiment: rerun the command on 1…N cores, beside memory load, and beside \
        copies of itself. {PLACEHOLDER} in it becomes the core count, as does OMP_NUM_THREADS"))]
    scale: bool,
    /// How often --scale repeats each run [default: 3, fewer for long runs]
    #[arg(long, value_name = "N", value_parser = values::count, requires = "scale")]
    repeats: Option<usize>,
    /// Exit with code 3 unless this is the verdict
    #[arg(long)]
    expect: Option<Expectation>,
    /// Give a verdict even from counters that failed their self-check
    #[arg(long)]
    trust_counters: bool,
    /// The share of the ceiling from which traffic is saturated
    #[arg(long, default_value = percent(SATURATED), value_name = "SHARE", value_parser = values::share)]
    threshold: f64,
    /// The shortest phase that counts
    #[arg(long, default_value = format!("{PHASE_SECONDS}s"), value_name = "TIME", value_parser = values::duration)]
    phase: Duration,
    /// The share of the run that saturated phases must cover
    #[arg(long, default_value = percent(RUN_SHARE), value_name = "SHARE", value_parser = values::share)]
    coverage: f64,
    /// Do not preload the library that reports LIKWID-style regions
    #[arg(long)]
    no_markers: bool,
    /// Wait for processes that outlive the command, which are otherwise ended after two seconds
    #[arg(long)]
    wait_children: bool,
    #[command(flatten)]
    cpus: CpuArgs,
    #[command(flatten)]
    events: EventArgs,
    #[command(flatten)]
    out: OutArgs,
    /// Print the record as JSON, to stderr, in place of the report
    #[arg(long)]
    json: bool,
}

impl Args {
    fn blank_check(&self) -> Check {
        Check {
            thresholds: Criteria {
                ceiling_share: self.threshold,
                phase_seconds: self.phase.as_secs_f64(),
                run_share: self.coverage,
            },
            command: self.command.iter().map(|word| word.to_string_lossy().into()).collect(),
            pid: self.pid,
            trust_counters: self.trust_counters,
            declared_bytes: self.bytes,
            ..Check::default()
        }
    }

    /// Under `--scale` the watched run is the one on all cores.
    fn launch(&self, machine: &Machine, pinned: bool) -> Launch {
        let topology = &machine.topology;
        match self.scale {
            true => command::on_cpus(&self.command, &topology.one_thread_per_core()),
            false => Launch {
                command: self.command.clone(),
                cpus: pinned.then(|| topology.allowed.clone()),
                ..Launch::default()
            },
        }
    }
}

pub fn main(args: Args) -> Outcome {
    let (inherited, launcher) = (Inherited::note(), Launcher::detect().filter(|_| args.pid.is_none()));
    let (machine, order) = args.cpus.machine()?;
    if args.scale && launcher.is_some() {
        return Err(usage::error("--scale starts the launcher itself: memsat check --scale -- mpirun -n {n} ./app"));
    }
    ensure!(args.pid.is_none_or(check::is_running), "there is no running process {}", args.pid.unwrap_or(0));
    let launch = args.launch(&machine, order.is_some());
    let job = match launcher
        .as_ref()
        .map(|it| ranks::join(it, &machine.host, args.out.out.as_deref()).map(|role| (it, role)))
        .transpose()?
    {
        Some((launcher, Role::Follower(follower))) => {
            return follower.run(launcher, launch, &machine, inherited, args.wait_children).map(|status| status as u8);
        }
        Some((launcher, Role::Leader(leader))) => Some((launcher, leader)),
        None => None,
    };
    args.events.validate(&Root::live(), &machine)?;
    let mut given = None;
    if let Some(path) = &args.reference {
        let from = ReferenceSource::File(path.display().to_string());
        given = Some(evidence::FoundReference { record: archive::reference(path, &machine)?, from });
    }
    let out = args.out.claim(&machine.host, launcher.as_ref())?;
    let (mut record, mut family) =
        (Record { check: Some(args.blank_check()), ..Record::new(machine) }, Family::new(inherited));
    let target = match args.pid {
        Some(pid) => Watched::Pid { pid, duration: args.duration },
        None => Watched::Command { launch, markers: !args.no_markers, wait_children: args.wait_children, job },
    };
    check::watch(&mut record, &mut family, target, &args.events.events)?;
    evidence::gather(
        &args,
        &mut record,
        &mut family,
        given,
        launcher.is_some() || args.pid.is_some_and(check::is_running),
    );
    if let Some(job) = record.check.as_mut().and_then(|check| check.job.as_mut()) {
        job.folder = args.out.out.as_ref().map(|dir| dir.display().to_string());
    }
    derive(&mut record);
    let check = record.check.as_ref().context("the check left no result")?;
    // On a thousand nodes, the one with rank 0 reports in full and the others in a line.
    let is_first = check.job.as_ref().is_none_or(|job| job.ranks.iter().any(|rank| rank.rank == 0));
    if args.json {
        console::note(&console::json(&record)?);
    } else if check.start_error.is_none() && (is_first || out.is_none()) {
        console::note(&terminal::write(&pages::record(&record)));
        console::warnings(&record.warnings);
    }
    let saved = out.map_or(Ok(()), |out| out.save(&record, args.json));
    if let Some(status) = check.exit_status.filter(|&status| status != 0) {
        saved.err().iter().for_each(console::error);
        return Ok(status as u8);
    }
    saved?;
    check.start_error.iter().try_for_each(|error| Err(anyhow!("{error}")))?;
    let expected =
        args.expect.map(|it| if it == Expectation::Saturated { Verdict::Saturated } else { Verdict::NotSaturated });
    Ok(if expected.is_some_and(|expected| expected != check.verdict) { GATE_MISSED } else { 0 })
}
