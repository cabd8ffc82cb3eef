use super::tables::TableOptions;
use super::{Outcome, console};
use crate::analysis::{doubts, knee};
use crate::import::table;
use crate::record::Knee;
use crate::record::curves::Reading;
use crate::report::pages;
use std::path::PathBuf;

/// Find where your own curve of bandwidth, speedup or run time against cores saturates
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat knee scaling.csv\n  memsat knee stream.dat --column triad --unit MB/s --json\n  memsat knee runs.md --column total --as time --series large"
)]
pub struct Args {
    /// A table with a column of cores and one of values, or a log of several runs of STREAM or likwid-bench; - for stdin
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableOptions,
}

pub fn main(args: Args) -> Outcome {
    let curve = args.table.one_curve(crate::text::read(&args.file, table::SIZE_LIMIT)?, &args.file)?;
    let (knee, doubts) = (knee::of_curve(&curve), doubts::find(&curve));
    #[derive(serde::Serialize)]
    struct Found<'a> {
        #[serde(flatten)]
        knee: &'a Knee,
        reading: &'a Reading,
        doubts: Vec<String>,
    }
    let found =
        Found { knee: &knee, reading: &curve.reading, doubts: doubts.iter().map(ToString::to_string).collect() };
    if args.json {
        found.doubts.iter().for_each(|doubt| console::warn(doubt));
    }
    console::show(args.json, &found, || pages::curves::knee(&curve, &knee, &doubts)).map(|()| 0)
}
