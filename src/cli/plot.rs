use super::output::Force;
use super::tables::TableOptions;
use super::{Outcome, console, inputs};
use crate::analysis::doubts;
use crate::archive;
use crate::import;
use crate::record::Record;
use crate::record::curves::Curve;
use crate::report::figures::{Inputs, Kind};
use crate::report::hide_hosts;
use crate::usage;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use memsat_plots::{Panel, Theme};
use std::path::{Path, PathBuf};

const CURVE_LIMIT: usize = 256;

/// Draw a figure from records, tables or STREAM logs; several are overlaid
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  memsat plot node -o sweep.svg\n  memsat plot old new --label Rome --label Genoa --figure stream -o both.png\n  memsat plot before after --figure roofline -o roofline.svg\n  memsat plot scaling.csv --theme dark --size 1200x500 --title 'Our solver' -o solver.svg"
)]
pub struct Args {
    /// Records, their folders, folders of hosts, CSV files, or logs of several STREAM runs
    #[arg(required = true, value_name = "RECORD_OR_CSV")]
    paths: Vec<PathBuf>,
    /// The file to write: .svg or .png
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Which figure [default: the first that the inputs have data for]
    #[arg(long, ignore_case = true)]
    figure: Option<Kind>,
    /// In place of the figure's own title
    #[arg(long)]
    title: Option<String>,
    /// In place of the caption of machine and method
    #[arg(long)]
    caption: Option<String>,
    /// The name of an input in the legend; give one for each, in order
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// In place of the horizontal axes' label
    #[arg(long, value_name = "LABEL")]
    x_label: Option<String>,
    /// In place of a panel's vertical label; give one for each, in order
    #[arg(long = "y-label", value_name = "LABEL")]
    y_labels: Vec<String>,
    /// Width and height in pixels; a PNG has twice as many
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: Option<(u32, u32)>,
    /// The background
    #[arg(long, default_value = "light", value_parser = ["light", "dark"])]
    theme: String,
    /// Leave out host names
    #[arg(long, alias = "anonymize")]
    no_hosts: bool,
    #[command(flatten)]
    force: Force,
    #[command(flatten)]
    table: TableOptions,
}

fn size(text: &str) -> Result<(u32, u32), String> {
    let pixels = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| width.trim().parse().ok().zip(height.trim().parse().ok()));
    pixels
        .filter(|(width, height)| (480..=4000).contains(width) && (240..=4000).contains(height))
        .ok_or_else(|| "write from 480x240 to 4000x4000".into())
}

/// What the inputs hold, each with the number of the path that it came from.
#[derive(Default)]
struct Opened {
    records: Vec<Record>,
    record_paths: Vec<usize>,
    silent: Vec<String>,
    curves: Vec<(usize, Curve)>,
}

impl Opened {
    fn add(&mut self, number: usize, path: &Path, options: &TableOptions) -> Result<()> {
        let text = (!path.is_dir()).then(|| import::read_text(path)).transpose()?;
        match text {
            None => {
                let found = inputs::records(&[path.into()])?;
                self.records.extend(found.records);
                self.silent.extend(found.silent);
            }
            Some(text) if archive::is_record(&text) => self.records.push(archive::record_from_text(&text, path)?),
            Some(text) if text.trim_start().starts_with('<') => {
                anyhow::bail!("{} is a page or a figure; give the record.json that it was made from", path.display())
            }
            Some(text) => {
                for curve in options.curves(text, path)? {
                    console::note(&format!("{}: {}", path.display(), curve.reading));
                    doubts::find(&curve).iter().for_each(|doubt| console::warn(&doubt.to_string()));
                    self.curves.push((number, curve));
                }
                ensure!(
                    self.curves.len() <= CURVE_LIMIT,
                    "a figure can show {CURVE_LIMIT} curves from files; choose some with --column or --series"
                );
            }
        }
        self.record_paths.resize(self.records.len(), number);
        Ok(())
    }

    fn labelled(&self, args: &Args) -> Inputs<'_> {
        let mut inputs = Inputs { silent: &self.silent, ..Inputs::of(&self.records) };
        for ((label, record), &number) in inputs.records.iter_mut().zip(&self.record_paths) {
            let is_one_of_many = self.record_paths.iter().filter(|&&other| other == number).count() > 1;
            args.labels.get(number).into_iter().for_each(|given| {
                *label = if is_one_of_many { format!("{given} {}", record.machine.host) } else { given.clone() }
            });
        }
        let stems: Vec<_> =
            args.paths.iter().map(|path| path.file_stem().unwrap_or_default().to_string_lossy()).collect();
        for (number, curve) in &self.curves {
            let stem_repeats = stems.iter().filter(|&stem| *stem == stems[*number]).count() > 1;
            let name = args.labels.get(*number).cloned().unwrap_or_else(|| {
                if stem_repeats { format!("{} #{}", stems[*number], number + 1) } else { stems[*number].to_string() }
            });
            let has_siblings = self.curves.iter().filter(|(other, _)| other == number).count() > 1;
            inputs.curves.push((if has_siblings { format!("{name}: {}", curve.name) } else { name }, curve));
        }
        inputs
    }
}

pub fn main(args: Args) -> Outcome {
    let extension = args.output.extension().map(|extension| extension.to_string_lossy().to_lowercase());
    let Some(extension @ ("svg" | "png")) = extension.as_deref() else {
        return Err(usage::error("-o must end in .svg or .png"));
    };
    if args.labels.len() > args.paths.len() {
        return Err(usage::error("there are more --label options than inputs"));
    }
    let mut loaded = Opened::default();
    args.paths.iter().enumerate().try_for_each(|(number, path)| loaded.add(number, path, &args.table))?;
    if args.no_hosts {
        hide_hosts(&mut loaded.records, &mut loaded.silent);
    }
    let inputs = loaded.labelled(&args);
    let many = args.paths.iter().any(|path| archive::is_job_folder(path));
    let preferred: &[Kind] = if many { &[Kind::Job, Kind::Fleet] } else { &[Kind::Sweep] };
    let mut available =
        preferred.iter().chain(Kind::value_variants()).filter_map(|&kind| Some((kind, kind.draw(&inputs)?)));
    let figure = available.clone().find(|(kind, _)| args.figure.is_none_or(|wanted| wanted == *kind));
    let (kind, mut figure) =
        figure.with_context(|| match available.next().and_then(|(kind, _)| kind.to_possible_value()) {
            Some(other) => format!(
                "the inputs have no data for that figure; try --figure {}, or measure with `memsat {} --out DIR`",
                other.get_name(),
                match args.figure {
                    Some(Kind::Timeline | Kind::Job | Kind::Prediction) => "check",
                    Some(Kind::Roofline) if loaded.records.iter().any(|it| it.check.is_some()) => "check --flops COUNT",
                    Some(Kind::Cores) => "cores",
                    Some(Kind::Gpu) => "gpu",
                    _ => "run --full",
                }
            ),
            None => "the inputs hold nothing to draw".into(),
        })?;
    let has_panel = |is_it: fn(&Panel) -> bool| figure.panels.iter().any(is_it);
    let (has_lines, has_bars) = (
        has_panel(|it| matches!(it, Panel::Lines { .. } | Panel::Scatter { .. })),
        has_panel(|it| matches!(it, Panel::Bars { .. })),
    );
    let unused = [
        ("--x-label", args.x_label.is_some() && !has_lines && !has_bars),
        ("--y-label", !args.y_labels.is_empty() && !has_lines),
        ("--label", !args.labels.is_empty() && matches!(kind, Kind::Fleet | Kind::Job)),
    ];
    console::warn_unused(&unused, "other kinds of figure");
    figure.title = args.title.clone().unwrap_or(figure.title);
    figure.caption = args.caption.clone().unwrap_or(figure.caption);
    (figure.size, figure.theme) = (args.size, if args.theme == "dark" { Theme::Dark } else { Theme::Light });
    for (index, panel) in figure.panels.iter_mut().enumerate() {
        let (x, y) = match panel {
            Panel::Lines { x, y, .. } => (Some(&mut x.0), Some(&mut y.0)),
            Panel::Scatter { x, y, .. } => (Some(x), Some(y)),
            Panel::Bars { axis, .. } => (Some(axis), None),
            _ => (None, None),
        };
        [x.zip(args.x_label.as_ref()), y.zip(args.y_labels.get(index))]
            .into_iter()
            .flatten()
            .for_each(|(label, given)| label.clone_from(given));
    }
    args.force
        .write(&args.output, &if extension == "png" { figure.png()? } else { figure.svg().into_bytes() })
        .map(|()| 0)
}
