mod evidence;
mod reference;

use super::measuring::{CpuArgs, EventArgs};
use super::out_dir::{OutArgs, OutDir};
use super::{GATE_MISSED, Outcome, console, values};
use crate::analysis::derive;
use crate::launch::ranks::{self, Role};
use crate::launch::{Ended, Family, Launch, Side, Unwatched, act_by_default};
use crate::machine::launcher::Launcher;
use crate::machine::processes::is_running;
use crate::machine::{Root, memory};
use crate::measure::check::{self, Job, Markers, Saving, Start, command};
use crate::measure::sampler;
use crate::plan::reruns::RerunPlan;
use crate::record::{Check, CpuSet, Criteria, Machine, Record, Verdict};
use crate::report::writers::terminal;
use crate::report::{notes, pages};
use crate::text::percent;
use crate::thresholds::{PHASE_SECONDS, RUN_SHARE, SATURATED};
use crate::usage;
use anyhow::{Context, Result, anyhow, ensure};
use reference::FoundReference;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// `{n}`, which clap would turn into a line break if no style code stood in it.
const PLACEHOLDER: &str = "{\u{1b}[0mn}";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Expectation {
    Saturated,
    #[value(alias = "not_saturated")]
    NotSaturated,
}

impl Expectation {
    fn verdict(self) -> Verdict {
        if self == Self::Saturated { Verdict::Saturated } else { Verdict::NotSaturated }
    }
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
    #[arg(long, conflicts_with_all = ["command", "scale", "bytes", "flops", "cpus"])]
    pid: Option<u32>,
    /// Stop watching --pid after this long
    #[arg(long, value_name = "TIME", value_parser = values::duration, requires = "pid", conflicts_with = "command")]
    duration: Option<Duration>,
    /// A saved record or a STREAM log [default: measured on first need, and cached]
    #[arg(long, value_name = "RECORD")]
    reference: Option<PathBuf>,
    /// The memory traffic of the whole run on this node, write-allocate included: 98GB, or read=65GB,write=33GB
    #[arg(long, value_name = "SIZE", value_parser = values::traffic)]
    bytes: Option<values::Traffic>,
    /// The floating-point operations of the whole run on this node, for the roofline: 2.5e12, or 2.5T
    #[arg(long, value_name = "COUNT", value_parser = values::flops)]
    flops: Option<f64>,
    #[arg(long, help = format!("Find out by experiment: rerun the command on 1…N cores, beside memory load, and beside \
        copies of itself. {PLACEHOLDER} in it becomes the core count, as does OMP_NUM_THREADS"))]
    scale: bool,
    /// The core counts for --scale, such as 1,4,9,16 or 1-8 [default: about ten, up to a NUMA domain's]
    #[arg(long, value_name = "COUNTS", requires = "scale")]
    cores: Option<CpuSet>,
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
    /// Preload the library that reports LIKWID-style regions, even if the command names no program that uses it
    #[arg(long, conflicts_with = "no_markers")]
    markers: bool,
    /// Report no regions, and leave the environment untouched
    #[arg(long)]
    no_markers: bool,
    /// Do not sample the application, which estimates its traffic and finds its hot functions
    #[arg(long)]
    no_sampling: bool,
    /// Save every sample beside the record, for `report` to analyse again. They hold the application's addresses and registers
    #[arg(long, requires = "out", conflicts_with = "no_sampling")]
    save_samples: bool,
    /// Wait for processes that outlive the command, which otherwise run on unwatched
    #[arg(long)]
    wait_children: bool,
    /// Put the command's arguments in the record and the report; they may hold passwords
    #[arg(long)]
    save_arguments: bool,
    #[command(flatten)]
    cpus: CpuArgs,
    #[command(flatten)]
    events: EventArgs,
    #[command(flatten)]
    out: OutArgs,
    /// Print all of the report: arrays, phases, the scaling curve, thresholds and counters
    #[arg(long, conflicts_with = "json")]
    full: bool,
    /// Print the record as JSON, to stderr, in place of the report
    #[arg(long)]
    json: bool,
}

impl Args {
    fn blank_check(&self) -> Check {
        Check {
            sampling: (!self.no_sampling).then(sampler::choose_method),
            thresholds: Criteria {
                ceiling_share: self.threshold,
                phase_seconds: self.phase.as_secs_f64(),
                run_share: self.coverage,
            },
            command: self.saved_command(),
            pid: self.pid,
            trust_counters: self.trust_counters,
            declared_bytes: self.bytes.map(|it| it.bytes),
            declared_flops: self.flops,
            declared_write_bytes: self.bytes.and_then(|it| it.written),
            ..Check::default()
        }
    }

    fn saved_command(&self) -> Vec<String> {
        if self.save_arguments || self.command.is_empty() {
            return self.command.iter().map(|word| word.to_string_lossy().into()).collect();
        }
        vec![Launch { command: self.command.clone(), ..Launch::default() }.program_name()]
    }

    fn start<'a>(&self, launch: Launch) -> Start<'a> {
        let markers = match (self.markers, self.no_markers) {
            (true, _) => Markers::Always,
            (_, true) => Markers::Never,
            _ => Markers::IfUsed,
        };
        Start { launch, markers, wait_children: self.wait_children, job: None }
    }
}

/// Under `--scale` the watched run is on the most cores that the command accepts.
fn watch_widest(args: &Args, plan: &RerunPlan, blank: &Record, family: &mut Family, saving: Saving) -> Result<Record> {
    let mut choices = plan.watched_cpus().into_iter().peekable();
    loop {
        let cpus = choices.next().context("there is no core to run on")?;
        let record = check::watch_command(
            blank.clone(),
            family,
            args.start(command::on_cpus(&args.command, &cpus)),
            &args.events.events,
            saving,
        )?;
        if choices.peek().is_none()
            || !record.check.as_ref().is_some_and(|it| RerunPlan::was_refused(&args.command, it))
        {
            return Ok(record);
        }
        if !args.json {
            console::note(&notes::count_refused(cpus.len()));
        }
    }
}

enum Exit {
    Code(u8),
    /// If a signal ended the application, the same one ends memsat, as a shell expects.
    Like(Ended),
}

fn show(args: &Args, record: &Record, check: &Check, is_saved: bool) -> Result<()> {
    // On a thousand nodes, the one with rank 0 reports in full and the others in a line.
    let is_first = check.job.is_none() || check.ranks().iter().any(|rank| rank.rank == 0);
    if args.json {
        console::to_stderr(&console::json(record)?);
    } else if check.start_error.is_none() && (is_first || !is_saved) {
        let page = if args.full { pages::record_in_full } else { pages::record };
        console::to_stderr(&terminal::write(&page(record)));
        console::warnings(if args.full { &[] } else { &record.warnings });
    }
    Ok(())
}

/// Watches, judges and reports: without a launcher, or as the rank that leads its node.
fn lead(args: &Args, machine: Machine, family: &mut Family, start: Start) -> Result<Exit> {
    args.events.validate(&Root::live(), &machine)?;
    let plan = || RerunPlan::new(&machine, memory::room(&Root::live()), args.repeats, args.cores.as_ref());
    let plan = args.scale.then(plan).transpose()?;
    let given = args.reference.as_deref().map(|path| FoundReference::given(path, &machine)).transpose()?;
    let (out, is_rank) =
        (args.out.claim(&machine.host, start.job.as_ref().map(|job| job.launcher))?, start.job.is_some());
    let known = given.or_else(|| FoundReference::cached_for_part(&machine).filter(|_| is_rank));
    let conclude = |mut record: Record, known: Option<&FoundReference>| {
        if let Some(job) = record.check.as_mut().and_then(|check| check.job.as_mut()) {
            job.folder = args.out.out.as_ref().map(|dir| dir.display().to_string());
        }
        known.into_iter().for_each(|reference| reference.hand_to(&mut record));
        derive(&mut record);
        record
    };
    let keep = |record: Record| out.iter().for_each(|out| out.keep(&conclude(record.clone(), known.as_ref())));
    let samples = out.as_ref().filter(|_| args.save_samples).map(OutDir::start_samples).transpose()?;
    let saving = Saving { keeper: out.is_some().then_some(&keep), samples: samples.as_ref().map(|it| it.as_file()) };
    let check = args.blank_check();
    if let Some(note) = check.sampling.as_ref().and_then(notes::sampling_obstacle).filter(|_| !args.json) {
        console::note(&note);
    }
    let (blank, events) = (Record { check: Some(check), ..Record::new(machine) }, &args.events.events);
    let mut record = match (args.pid, &plan) {
        (Some(pid), _) => check::watch_process(blank, family, pid, args.duration, events, saving)?,
        (None, Some(plan)) => watch_widest(args, plan, &blank, family, saving)?,
        (None, None) => check::watch_command(blank, family, start, events, saving)?,
    };
    let ended = family.ended.pop();
    // A rank has nothing left to add but its reference's test, and the launcher may not wait for that.
    keep(Record { complete: record.complete && is_rank, ..record.clone() });
    let job_was_interrupted = family.interrupted;
    evidence::gather(args, plan.as_ref(), &mut record, family, known);
    let record = conclude(record, None);
    let check = record.check.as_ref().context("the check left no result")?;
    // Before anything is printed: a launcher that is shutting down may no longer read it.
    out.iter().filter(|_| is_rank).for_each(|out| out.keep(&record));
    show(args, &record, check, out.is_some())?;
    let saved = out.as_ref().map_or(Ok(()), |out| out.save(&record, args.json));
    let saved =
        saved.and_then(|()| out.as_ref().zip(samples).map_or(Ok(()), |(out, it)| out.save_samples(&record, it)));
    if let Some(ended) = ended.filter(|ended| ended.status != 0) {
        saved.err().iter().for_each(console::error);
        return Ok(Exit::Like(ended));
    }
    saved?;
    check.start_error.iter().try_for_each(|error| Err(anyhow!("{error}")))?;
    ensure!(job_was_interrupted || !family.interrupted, "the reruns were interrupted");
    let misses_gate = args.expect.is_some_and(|expected| expected.verdict() != check.verdict);
    Ok(Exit::Code(if misses_gate { GATE_MISSED } else { 0 }))
}

fn watch(
    args: &Args,
    machine: Machine,
    family: &mut Family,
    launch: Launch,
    launcher: Option<&Launcher>,
) -> Result<Exit> {
    let mut start = args.start(launch);
    let Some(launcher) = launcher else { return lead(args, machine, family, start) };
    loop {
        let follower = match ranks::join(launcher, &machine.host, args.out.out.as_deref())? {
            Role::Leader(leader) => {
                return lead(args, machine, family, Start { job: Some(Job { launcher, leader }), ..start });
            }
            Role::Follower(follower) => follower,
        };
        if let Some(welcome) = follower.greet(ranks::own_rank(launcher, &machine, family, Instant::now())) {
            // The leader, which has the same folders, warns if the library cannot be written.
            let _libraries = welcome.board.and_then(|board| start.connect_markers(&board, launcher.rank).ok());
            let ended = follower.run(launcher, &start.launch, start.wait_children, &machine, family)?;
            return Ok(ended.map_or(Exit::Code(1), Exit::Like));
        }
    }
}

/// The job's status stands, unless it is 0 and a gate, a record or reruns were asked for.
fn finish_unwatched(args: &Args, unwatched: Unwatched, launch: &Launch) -> Result<Exit> {
    console::warn(&notes::watcher_lost(unwatched.watcher_status));
    let ended =
        unwatched.finish(Some(launch).filter(|_| !args.scale && args.pid.is_none() && args.expect.is_none()))?;
    if args.wait_children {
        unwatched.wait_for_children();
    }
    if ended.status != 0 {
        return Ok(Exit::Like(ended));
    }
    if args.expect.is_some() {
        return Ok(Exit::Code(GATE_MISSED));
    }
    ensure!(args.out.out.is_none(), "the application ended well, but its record is incomplete");
    ensure!(!args.scale, "the application ended well, but was not rerun");
    Ok(Exit::Code(0))
}

pub fn main(args: Args) -> Outcome {
    let launcher = Launcher::detect().filter(|_| args.pid.is_none());
    if args.scale && launcher.is_some() {
        return Err(usage::error("--scale starts the launcher itself: memsat check --scale -- mpirun -n {n} ./app"));
    }
    if let Some(pid) = args.pid {
        ensure!(is_running(&Root::live(), pid), "there is no running process {pid}");
        let given = [
            ("--wait-children", args.wait_children),
            ("--markers", args.markers),
            ("--no-markers", args.no_markers),
            ("--save-arguments", args.save_arguments),
        ];
        console::warn_unused(&given, "a command that memsat starts");
    }
    let (machine, order) = args.cpus.machine()?;
    let cpus = order.map(|_| machine.topology.allowed.clone());
    let launch = Launch { command: args.command.clone(), cpus, ..Launch::default() };
    let exit = match Family::found(args.pid.is_none())? {
        Side::Watcher(mut family) => watch(&args, machine, &mut family, launch, launcher.as_ref())?,
        Side::Front(unwatched) => finish_unwatched(&args, *unwatched, &launch)?,
    };
    Ok(match exit {
        Exit::Code(code) => code,
        Exit::Like(ended) => {
            ended.signal.into_iter().for_each(act_by_default);
            ended.status as u8
        }
    })
}
