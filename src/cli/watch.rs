use super::console::{self, Progress};
use super::measuring::EventArgs;
use super::output::Force;
use super::{Outcome, WrongUsage, values};
use crate::analysis::{ceiling, peak};
use crate::archive::{self, cache};
use crate::counters::{self, Request};
use crate::machine::{self, Root};
use crate::measure::Observer;
use crate::measure::sampler::{Roots, Sampler, TrafficProbe};
use crate::record::{Machine, Record, SocketSample};
use crate::report::notes;
use crate::report::writers::live::{LineFormat, TrafficRow};
use crate::{saving, usage};
use anyhow::{Context, Result, bail};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// Show each socket's read and write bandwidth as it happens
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  memsat watch\n  memsat watch --interval 200ms --count 50 > traffic.csv\n  \
    memsat watch --interval 15s -o /var/lib/prometheus/node-exporter/memsat.prom\n  memsat watch --format influx --cluster main")]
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
    /// [default: a table on a terminal, and CSV in a pipe]
    #[arg(long, ignore_case = true)]
    format: Option<LineFormat>,
    /// Replace this file after each interval, in Prometheus's format
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write InfluxDB's lines for this cluster of ClusterCockpit's
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    force: Force,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl Args {
    fn format(&self) -> Result<LineFormat> {
        let is_prom = |file: &PathBuf| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("prom"));
        match (self.format.or(self.json.then_some(LineFormat::Json)), &self.output) {
            (Some(LineFormat::Prometheus), _) => Ok(LineFormat::Prometheus),
            (None, Some(file)) if is_prom(file) => Ok(LineFormat::Prometheus),
            (_, Some(_)) => {
                Err(usage::error("-o takes a .prom file for Prometheus; send other formats to a file with >"))
            }
            (Some(format), None) => Ok(format),
            (None, None) => Ok(if std::io::stdout().is_terminal() { LineFormat::Table } else { LineFormat::Csv }),
        }
    }
}

fn reference(given: Option<&Path>, machine: &Machine) -> Result<Option<Record>> {
    let Some(path) = given else { return Ok(cache::widest(machine)) };
    let reference = archive::reference(path, machine)?;
    console::warn_of_reference(&reference);
    if reference.machine.hardware() != machine.hardware() {
        console::warn(notes::REFERENCE_FOREIGN);
    }
    Ok(Some(reference))
}

pub fn main(args: Args) -> Outcome {
    let format = args.format()?;
    args.output.iter().try_for_each(|file| args.force.permits_metrics(file))?;
    let machine = machine::read(&Root::live())?;
    console::warn_unused(&[("--cluster", args.cluster.is_some() && format != LineFormat::Influx)], "--format influx");
    let reference = reference(args.reference.as_deref(), &machine)?;
    let request = Request { user_events: &args.events.events, links: true, subjects: &[] };
    let (meter, counters) = counters::open(&Root::live(), &machine, request).context(WrongUsage)?;
    let Some(source) = counters.source else {
        let obstacle = counters.obstacle.unwrap_or_default();
        bail!("there are no memory counters to watch: {}. To get them: {}", obstacle.cause, obstacle.fix);
    };
    console::note(&notes::traffic_source(&machine.host, source));
    let (stop, probe) = (Progress::new()?, Box::new(TrafficProbe::new(meter, args.channels)));
    let mut sampler =
        Sampler::start(Root::live(), Box::new(Instant::now()), &machine.topology, vec![probe], Roots::default());
    let (mut text, peak, mut has_doubted) = (format.header(), peak::of_machine(&machine), false);
    for _ in 0..args.count.unwrap_or(usize::MAX) {
        while let Some(left) = args.interval.checked_sub(Duration::from_secs_f64(sampler.open_seconds())) {
            if stop.interrupted() {
                return Ok(0);
            }
            std::thread::sleep(left.min(Duration::from_millis(250)));
        }
        sampler.sample(Roots::default());
        let (mut rows, time) = (Vec::new(), SystemTime::now());
        for sample in sampler.take_samples() {
            for SocketSample { traffic, channels, .. } in sample.sockets {
                let reference_share = reference.as_ref().and_then(|it| ceiling::share_of_socket(it, &traffic));
                if !has_doubted && ceiling::is_impossible(&traffic, reference_share, &peak) {
                    console::warn(&notes::impossible_traffic(&traffic));
                    has_doubted = true;
                }
                let (seconds, host) = (sample.start_seconds + sample.seconds, machine.host.clone());
                rows.push(TrafficRow { seconds, traffic, reference_share, source, channels, time, host });
            }
        }
        let lines = std::mem::take(&mut text) + &format.write(rows, args.cluster.as_deref())?;
        match &args.output {
            Some(file) => saving::write_whole(file, lines.as_bytes())?,
            None if !console::print(&lines)? => break,
            None => {}
        }
    }
    Ok(0)
}
