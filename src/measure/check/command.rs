//! A real command as the subject of `check --scale`.

use super::growth::Growth;
use super::scale::{Repeatable, Rerun};
use crate::launch::{Family, Launch};
use crate::machine::load::children_usage;
use crate::machine::{Root, memory};
use crate::measure::bench::{Bench, Totals};
use crate::measure::live::LiveBench;
use crate::plan::BufferPlan;
use crate::plan::reruns::fits;
use crate::stats::mean;
use crate::text::size;
use anyhow::{Result, ensure};
use memsat_stream::Pressure;
use std::ffi::OsString;
use std::time::Instant;

const THREAD_VARIABLES: [&str; 9] = [
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "JULIA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "GOMAXPROCS",
];
/// Open MPI 4 and 5 would otherwise bind ranks to cores of their own choosing.
const UNBOUND_MPI: [&str; 2] = ["OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"];

/// Another run would compete with them, and might overwrite what they are writing.
pub const LEFT_RUNNING: &str = "the command left processes running; give --wait-children";

/// The command pinned to `cpus`, with their number in the thread variables and in place of `{n}`.
pub fn on_cpus(command: &[OsString], cpus: &[u32]) -> Launch {
    let n = cpus.len().to_string();
    let fill = |word: &OsString| word.to_str().map_or(word.clone(), |word| word.replace("{n}", &n).into());
    let variables =
        THREAD_VARIABLES.map(|name| (name, n.as_str())).into_iter().chain(UNBOUND_MPI.map(|name| (name, "none")));
    Launch {
        command: command.iter().map(fill).collect(),
        cpus: Some(cpus.iter().copied().collect()),
        environment: variables.map(|(name, value)| (name.into(), value.into())).collect(),
        is_one_of_many: true,
        repeat: false,
    }
}

pub struct RepeatedCommand<'a> {
    pub command: &'a [OsString],
    pub family: &'a mut Family,
    pub bench: LiveBench,
    /// Whether a run lasts until the processes that it has left end too.
    pub wait_children: bool,
}

fn run_copies(command: &[OsString], family: &mut Family, wait_children: bool, copies: &[&[u32]]) -> Result<Rerun> {
    let (started, cpu_before) = (Instant::now(), children_usage().cpu_seconds);
    let outcome =
        copies.iter().try_for_each(|cpus| family.start(&Launch { repeat: true, ..on_cpus(command, cpus) }).map(drop));
    let (mut growth, paused_before) = (Growth::default(), family.paused);
    let mut children_ended = None;
    while family.is_at_work(wait_children) {
        let only_children = !family.is_running();
        family.wait(growth.look(started.elapsed().as_secs_f64()));
        children_ended = only_children.then(Instant::now);
    }
    family.count_leftovers();
    let ended = std::mem::take(&mut family.ended);
    outcome?;
    ensure!(!family.interrupted, "it was interrupted");
    ensure!(!family.is_at_work(true), LEFT_RUNNING);
    ensure!(family.paused == paused_before, "it was paused");
    Ok(Rerun {
        status: ended.iter().map(|ended| ended.status).max().unwrap_or(0),
        resident_bytes: growth.largest_bytes(),
        started_up: growth.started_up(),
        seconds: mean(ended.iter().map(|ended| (children_ended.unwrap_or(ended.at) - started).as_secs_f64()))
            .unwrap_or(0.0),
        cpu_seconds: children_usage().cpu_seconds - cpu_before,
    })
}

impl Repeatable for RepeatedCommand<'_> {
    fn totals(&self) -> Totals {
        self.bench.totals()
    }

    fn run(&mut self, copies: &[&[u32]]) -> Result<Rerun> {
        run_copies(self.command, self.family, self.wait_children, copies)
    }

    fn make_room(&mut self, buffer: &BufferPlan, copies: usize, bytes: u64) -> Result<()> {
        self.bench.place(std::slice::from_ref(buffer))?;
        let needed = bytes.saturating_mul(copies as u64);
        let room = memory::room_in_domain(&Root::live(), buffer.numa);
        ensure!(
            fits(needed, room),
            "{copies} copies side by side would need {}, and {} leaves {}; use a smaller problem",
            size(needed),
            room.limit,
            size(room.bytes)
        );
        Ok(())
    }

    fn run_beside(&mut self, cpus: &[u32], neighbours: &[u32], pressure: Pressure) -> Result<Rerun> {
        let (rerun, _) = self
            .bench
            .beside(neighbours, pressure, || run_copies(self.command, self.family, self.wait_children, &[cpus]))?;
        rerun
    }
}
