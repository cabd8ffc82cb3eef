use super::console::{self, Progress};
use super::measuring::EventArgs;
use super::{Outcome, WrongUsage, values};
use crate::analysis::ceiling;
use crate::archive::{self, cache};
use crate::counters::{self, Request};
use crate::machine::{self, Root};
use crate::measure::Observer;
use crate::measure::sampler::{Roots, Sampler, TrafficProbe};
use crate::record::SocketSample;
use crate::report::notes;
use crate::report::writers::live::{LineFormat, TrafficRow};
use anyhow::{Context, bail};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Show each socket's read and write bandwidth as it happens
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  memsat watch\n  memsat watch --interval 200ms --count 50 > traffic.csv")]
pub struct Args {
    /// The time between lines
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = values::duration)]
    interval: Duration,
    /// Stop after this many intervals
    #[arg(long, value_name = "N", value_parser = values::count)]
    count: Option<usize>,
    /// Add each memory channel
    #[arg(long)]
    channels: bool,
    /// A saved record or a STREAM log to give shares of [default: the cached reference]
    #[arg(long, value_name = "RECORD")]
    reference: Option<PathBuf>,
    #[command(flatten)]
    events: EventArgs,
    /// Print JSON lines; otherwise a table on a terminal, and CSV in a pipe
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Outcome {
    let machine = machine::read(&Root::live())?;
    let reference = args
        .reference
        .as_deref()
        .map(|path| archive::reference(path, &machine))
        .transpose()?
        .or_else(|| cache::widest(&machine));
    console::warn_of_models(&reference);
    let request = Request { user_events: &args.events.events, links: true, subjects: &[] };
    let (meter, counters) = counters::open(&Root::live(), &machine, request).context(WrongUsage)?;
    let Some(source) = counters.source else {
        let obstacle = counters.obstacle.unwrap_or_default();
        bail!("there are no memory counters to watch: {}. To get them: {}", obstacle.cause, obstacle.fix);
    };
    let format = if args.json {
        LineFormat::JsonLines
    } else if std::io::stdout().is_terminal() {
        LineFormat::Table
    } else {
        LineFormat::Csv
    };
    console::note(&notes::traffic_source(source));
    let (stop, probe) = (Progress::new()?, Box::new(TrafficProbe::new(meter, args.channels)));
    let mut sampler =
        Sampler::start(Root::live(), Box::new(Instant::now()), &machine.topology, vec![probe], Roots::default());
    let mut text = format.header();
    for _ in 0..args.count.unwrap_or(usize::MAX) {
        while let Some(left) = args.interval.checked_sub(Duration::from_secs_f64(sampler.open_seconds())) {
            if stop.interrupted() {
                return Ok(0);
            }
            std::thread::sleep(left.min(Duration::from_millis(250)));
        }
        sampler.sample(Roots::default());
        for sample in sampler.take_samples() {
            for SocketSample { traffic, channels, .. } in sample.sockets {
                let reference_share = reference.as_ref().and_then(|it| ceiling::share_of_socket(it, &traffic));
                let seconds = sample.start_seconds + sample.seconds;
                text += &format.line(&TrafficRow { seconds, traffic, reference_share, source, channels })?;
            }
        }
        if !console::print(&std::mem::take(&mut text))? {
            break;
        }
    }
    Ok(0)
}
