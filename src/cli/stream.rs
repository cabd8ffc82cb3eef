use super::measuring::{self, MeasureArgs};
use super::{Outcome, console, values};
use crate::plan::{Coverage, Options, STREAM_KERNELS};
use crate::record::Stores;
use crate::report::notes;
use crate::report::writers::classic;
use memsat_stream::Kernel;

/// Measure the reference of each NUMA domain, each socket and the node
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat stream\n  memsat stream --threads 1 --kernel triad,load --size 2GB\n  memsat stream --classic"
)]
pub struct Args {
    #[command(flatten)]
    measure: MeasureArgs,
    /// Only these kernels
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = values::kernel(STREAM_KERNELS), conflicts_with = "classic")]
    kernel: Vec<Kernel>,
    /// Only this kind of store [default: both]
    #[arg(long)]
    stores: Option<Stores>,
    /// Print STREAM's own table for the whole node, with the faster kind of store for each kernel
    #[arg(long, conflicts_with = "json")]
    classic: bool,
}

pub fn main(args: Args) -> Outcome {
    let (machine, _) = args.measure.machine()?;
    if let Some(kernel) = values::lacking(&args.kernel, args.stores) {
        console::warn(&notes::no_nontemporal_form(kernel.name()));
    }
    let coverage = match &args.kernel[..] {
        _ if args.classic => Coverage::Node(values::loops(&STREAM_KERNELS[..4], args.stores)),
        [] => Coverage::Kernels(values::loops(STREAM_KERNELS, args.stores)),
        kernels => Coverage::Kernels(values::loops(kernels, args.stores)),
    };
    measuring::run_plan(&args.measure, &machine, &Options { coverage, ..args.measure.options() }, |measured, out| {
        if args.classic {
            measuring::deliver_with(measured, out, |record| console::print(&classic::write(record)?).map(drop))
        } else {
            measuring::deliver(measured, out, args.measure.json)
        }
    })
}
