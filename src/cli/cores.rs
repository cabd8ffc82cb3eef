use super::Outcome;
use super::measuring::{self, CpuArgs};
use super::out_dir::OutArgs;
use crate::machine::{Root, memory};
use crate::plan::Plan;

/// Find slow or shared cores among those that this job may use
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat cores\n  srun --ntasks-per-node=1 --cpu-bind=none memsat cores --out cores"
)]
pub struct Args {
    #[command(flatten)]
    cpus: CpuArgs,
    #[command(flatten)]
    out: OutArgs,
    /// Print the record as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Outcome {
    let (machine, _) = args.cpus.machine()?;
    let plan = Plan::cores(&machine, memory::room(&Root::live()))?;
    let Some(claim) = measuring::claim(&machine, &args.out)? else { return Ok(0) };
    measuring::deliver(measuring::measure(&machine, None, &plan)?, claim.out.as_ref(), args.json)
}
