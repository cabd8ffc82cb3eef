//! What the commands say on stderr, beside their results.

use crate::plan::reruns::Forecast;
use crate::record::{Estimated, Sampling, SocketTraffic, Source};
use crate::text::{count, gbs, percent, size};
use std::path::Path;
use std::time::Duration;

pub const FIGURES_LEFT_OUT: &str = "The figures are left out; with -o FILE.md they are written beside it.";
pub const BASELINE_UNFIT: &str = "the baseline has no sound read rate of a socket on these cores; `memsat health --out DIR` on a good, idle node saves one";
pub const BASELINE_FAULTY: &str = "The baseline's own test found a fault.";
pub const BASELINE_FOREIGN: &str = "The baseline is of other hardware than some of these nodes.";
pub const REFERENCE_FOREIGN: &str = "The reference is of other hardware, so shares of it say little about this node.";
pub const NOTHING_TO_VERIFY: &str = "There are no socket-wide counters to verify.";

pub fn forecast(Forecast { most_runs, seconds, copies, bytes, shortage }: &Forecast) -> String {
    let time = humantime::format_duration(Duration::from_secs(match *seconds as u64 {
        seconds @ ..120 => seconds.max(1),
        seconds => seconds.next_multiple_of(60),
    }));
    let shortage = shortage.map_or(String::new(), |room| {
        format!(" But {} leaves {}, so the copies may have to be left out.", room.limit, size(room.bytes))
    });
    format!(
        "memsat: rerunning the command up to {most_runs} times. Estimated: about {time}, and up to {} of memory for {copies} side by side.{shortage}",
        size(*bytes)
    )
}

/// What to say before the job starts, if watchpoints will not serve.
pub fn sampling_obstacle(sampling: &Sampling) -> Option<String> {
    let cause = match sampling.obstacle().or(sampling.fallback())? {
        Estimated::NoMethod(refused) | Estimated::ByPages(refused) => refused.to_string(),
        _ => "watchpoints do not work here".into(),
    };
    Some(format!("memsat: {cause}, so the report will know less."))
}

pub const NO_SAMPLES_SAVED: &str = "no samples were saved: there were no timer samples, the disk was full, or the run was cut short beside an earlier record";

pub fn watcher_lost(status: Option<i32>) -> String {
    let fate =
        status.map_or("could not start (see `ulimit -u`)".into(), |status| format!("ended with status {status}"));
    format!("memsat's watching process {fate}, so there is no report. The application runs without it.")
}

pub fn unused(option: &str, use_is_for: &str) -> String {
    format!("{option} is only for {use_is_for}, and was not used.")
}

pub fn reference_series(name: &str) -> String {
    format!("The reference holds several series; its runs of '{name}' stand for the host's memory.")
}

pub fn no_nontemporal_form(kernel: &str) -> String {
    format!("{kernel} has no form with non-temporal stores; leave --stores out")
}

pub fn count_refused(cores: usize) -> String {
    format!("memsat: the command failed on {}; trying fewer.", count(cores, "core"))
}

pub fn modelled(name: &str) -> String {
    format!("'{name}' is a modelled node: none of its figures is a measurement.")
}

pub fn measuring_reference(seconds: f64, outdated_by: Option<f64>) -> String {
    let why = outdated_by.map(|speed| format!(" It now runs at {} of the cached one.", percent(speed)));
    format!("memsat: measuring this node's reference (about {seconds:.0} s).{}", why.unwrap_or_default())
}

pub fn progress(activity: impl std::fmt::Display, seconds_left: f64) -> String {
    if seconds_left >= 1.0 { format!("{activity}, about {seconds_left:.0} s left") } else { activity.to_string() }
}

pub fn traffic_source(host: &str, source: Source) -> String {
    format!("Traffic on {host} is {source}.")
}

pub fn impossible_traffic(traffic: &SocketTraffic) -> String {
    format!(
        "Socket {} counts {}, which is more than its memory can move. `memsat doctor --verify` checks the counters.",
        traffic.socket,
        gbs(traffic.total_gbs.unwrap_or(0.0))
    )
}

pub fn saved(dir: &Path, names: &[String]) -> String {
    format!("Saved in {}: {}", dir.display(), names.join(", "))
}

pub fn saved_aside(file: &Path) -> String {
    format!("Kept the earlier record, and saved this incomplete one as {}", file.display())
}

pub fn left_alone(file: &Path) -> String {
    format!("{} is read-only, edited or not memsat's, and was left as it is; --force replaces it.", file.display())
}

pub fn saved_snapshot(file: &Path) -> String {
    format!("Saved {}; unpack it into a folder for --root.", file.display())
}

pub fn not_saved(error: &anyhow::Error) -> String {
    format!("Nothing is saved: {error:#}. Give --out.")
}

pub fn gpu_failed(gpu: &crate::record::Gpu) -> Option<String> {
    Some(format!("{}: {}", super::wording::gpu(gpu), gpu.failure.as_ref()?))
}

pub const NO_SOURCES: &str = "--source holds none of the files of the hot loops. Their names need a build with -g.";

pub fn sources_differ(name: &str) -> String {
    format!("--source holds several files called {name}, so none is shown. Give a folder further in.")
}
