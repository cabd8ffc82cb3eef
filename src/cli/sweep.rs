use super::measuring::{self, MeasureArgs};
use super::{Outcome, values};
use crate::plan::{Coverage, Options, SweepRequest};
use crate::record::{CpuSet, Domain, FillOrder, Level, Stores};
use crate::report::notes;
use crate::usage;
use memsat_stream::Kernel;

/// Run a kernel on more and more pinned cores, and find where it stops speeding up
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat sweep\n  memsat sweep --kernel triad --stores nontemporal --cpus S1 --cores 1-4,8,16\n  memsat sweep --level l2,l3,memory --out levels"
)]
pub struct Args {
    #[command(flatten)]
    measure: MeasureArgs,
    /// One or more kernels
    #[arg(long, value_delimiter = ',', ignore_case = true, default_value = "jacobi2d", value_parser = values::kernel(Kernel::ALL))]
    kernel: Vec<Kernel>,
    /// How results are written
    #[arg(long, default_value = "regular", ignore_case = true)]
    stores: Stores,
    /// Size the work for one or more levels
    #[arg(long, value_delimiter = ',', default_value = "memory", ignore_case = true)]
    level: Vec<Level>,
    /// The core counts, as in 1-4,8,16 [default: dense near the knee, sparse on the plateau]
    #[arg(long, value_name = "LIST", conflicts_with = "threads")]
    cores: Option<CpuSet>,
    /// The order in which cores are filled [default: that of --cpus, or spread]
    #[arg(long)]
    placement: Option<FillOrder>,
    /// Sweep this domain: numa1, socket0, node, or link0 for one L3 group [default: one NUMA domain of each kind]
    #[arg(long)]
    domain: Option<Domain>,
    /// Sweep identical NUMA domains too
    #[arg(long, conflicts_with = "domain")]
    all_domains: bool,
}

pub fn main(args: Args) -> Outcome {
    let (machine, order) = args.measure.machine()?;
    if args.cores.as_ref().is_some_and(|counts| counts.first().is_none_or(|first| first == 0)) {
        return Err(usage::error("--cores takes counts from 1 up; --cpus names CPUs"));
    }
    if let Some(kernel) = values::lacking(&args.kernel, Some(args.stores)) {
        return Err(usage::error(notes::no_nontemporal_form(kernel.name())));
    }
    let loops = values::loops(&args.kernel, Some(args.stores));
    let options = Options {
        coverage: Coverage::ForSweeps,
        sweeps: loops
            .iter()
            .flat_map(|&kernel| args.level.iter().map(move |&level| SweepRequest { kernel, level }))
            .collect(),
        sweep_counts: args.cores.map(|counts| counts.iter().map(|count| count as usize).collect()),
        order: order.filter(|_| args.placement.is_none()),
        placement: args.placement.unwrap_or_default(),
        sweep_domain: args.domain,
        all_domains: args.all_domains,
        ..args.measure.options()
    };
    measuring::run_plan(&args.measure, &machine, &options, |measured, out| {
        measuring::deliver(measured, out, args.measure.json)
    })
}
