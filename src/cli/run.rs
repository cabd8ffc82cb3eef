use super::measuring::{self, MeasureArgs};
use super::out_dir::OutDir;
use super::{Outcome, console, gpu};
use crate::archive::cache;
use crate::measure::Measured;
use crate::plan::Options;
use crate::record::Topology;
use crate::report::notes;

/// Characterize this node: the reference, a Jacobi sweep and its knee (the default command)
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat run --quick\n  memsat run --full --out node-page\n  srun --ntasks-per-node=1 --cpu-bind=none memsat run --out fleet"
)]
#[group(id = "run")]
pub struct Args {
    #[command(flatten)]
    measure: MeasureArgs,
    /// Add the cache levels, the size curve, latency under load, the NUMA matrix and any GPUs
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    patience: gpu::Patience,
    /// Sweep identical NUMA domains too
    #[arg(long)]
    all_domains: bool,
    /// Save nothing; without this or --out, a folder memsat-HOST-TIME is made here
    #[arg(long, conflicts_with = "out")]
    no_save: bool,
    /// Run on the modelled node in this JSON file, in its own time; the result is no measurement
    #[cfg(feature = "model")]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cpus", "events"])]
    model: Option<std::path::PathBuf>,
}

impl Args {
    fn options(&self, topology: &Topology) -> Options {
        Options { all_domains: self.all_domains, ..self.measure.options() }.for_run(topology, self.full)
    }

    fn deliver(&self, measured: Measured, out: Option<&OutDir>) -> Outcome {
        let mut fresh = None;
        if out.is_none() && !self.no_save {
            fresh = OutDir::fresh(&measured.record).map_err(|error| console::warn(&notes::not_saved(&error))).ok();
        }
        if self.measure.threads.is_none() {
            // The cache only spares a later check some time.
            let _ = cache::offer(&measured.record);
        }
        measuring::deliver(measured, out.or(fresh.as_ref()), self.measure.json)
    }
}

#[cfg(feature = "model")]
fn on_model(args: &Args, file: &std::path::Path) -> Outcome {
    use crate::measure::carry_out;
    use crate::measure::model::ModelBench;

    let node = measuring::model(file)?;
    let mut blank = node.blank_record();
    args.measure.dimms.apply(&mut blank.machine)?;
    let plan = crate::plan::Plan::new(&blank.machine, node.room(), &args.options(&blank.machine.topology))?;
    let out = args.measure.out.claim(&blank.machine.host, None)?;
    let measured = carry_out(&plan, blank, &mut ModelBench::new(&node), &mut console::Progress::new()?);
    args.deliver(measured, out.as_ref())
}

pub fn main(args: Args) -> Outcome {
    if !args.full {
        args.patience.warn_if_given();
    }
    #[cfg(feature = "model")]
    if let Some(file) = &args.model {
        return on_model(&args, file);
    }
    let (machine, _) = args.measure.machine()?;
    measuring::run_plan(&args.measure, &machine, &args.options(&machine.topology), |mut measured, out| {
        if args.full && measured.outcome.is_ok() {
            measured.outcome = gpu::add_any(&mut measured.record, &args.patience);
        }
        args.deliver(measured, out)
    })
}
