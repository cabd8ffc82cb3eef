//! What lies inside each function: its arithmetic, its loops and its arrays.

use crate::record::{Flops, Function, FunctionArray, FunctionLoop};
use crate::report::document::{MISSING, Table};
use crate::report::sentences::estimate::rough;
use crate::report::sources::Sources;
use crate::report::{Block, Document, wording};
use crate::text::{percent, volume};

const MOST_SHOWN: usize = 20;
/// Of the application's time, for a function and for one of its loops.
const LEAST_SHARE: f64 = 0.01;
const LEAST_LOOP_SHARE: f64 = 0.002;
/// Of one function's loops, those whose source is shown.
const MOST_EXCERPTS: usize = 3;

fn vectors(flops: &Flops) -> Option<String> {
    let precision = wording::precision(flops.precision?);
    Some(match flops.lanes()? {
        1 => format!("scalar, {precision}"),
        _ => format!("{}-bit vectors, {precision}", flops.vector_bits?),
    })
}

/// Sentences on a function's flops.
fn arithmetic(function: &Function) -> String {
    let flops = &function.flops;
    let range = flops.gflops_range.map(|range| range.map(wording::two_digits));
    let rate = match (flops.gflops, range) {
        (Some(0.0), _) if flops.vector_bits.is_none() => "It does no floating-point arithmetic.".into(),
        (Some(gflops), Some([low, high])) => {
            let intensity =
                flops.flops_per_byte.map(|it| format!(", and {} for each byte loaded", wording::two_digits(it)));
            format!(
                "It adds {} Gflop/s to the run ({low} to {high}, estimated){}; mostly {}.",
                wording::two_digits(gflops),
                intensity.unwrap_or_default(),
                vectors(flops).unwrap_or_default()
            )
        }
        (None, Some([low, high])) => {
            format!("It adds between {low} and {high} Gflop/s to the run, and has no point on the roofline.")
        }
        _ => "Its flops are not known.".into(),
    };
    flops.flops_doubt.map_or(rate.clone(), |doubt| format!("{rate} {}", wording::flops_doubt(doubt)))
}

fn place(it: &FunctionLoop) -> Option<String> {
    Some(format!("{}:{}", it.file.as_ref()?, it.line?))
}

fn loops(loops: &[&FunctionLoop]) -> Table {
    let figure = |value: Option<f64>| value.map_or(MISSING.into(), wording::two_digits);
    let row = |(number, it): (usize, &&FunctionLoop)| {
        vec![
            place(it).unwrap_or(format!("loop {}", number + 1)),
            percent(it.share),
            it.loaded_gb.map_or(MISSING.into(), rough),
            figure(it.flops.running_gflops),
            figure(it.flops.flops_per_byte),
            vectors(&it.flops).unwrap_or_default().replace(" precision", ""),
        ]
    };
    Table::new(
        &["Loop", "Time", "GB loaded", "Gflop/s a core", "Flops a byte", "Arithmetic"],
        loops.iter().enumerate().map(row),
    )
}

fn arrays(arrays: &[FunctionArray]) -> Table {
    let row = |it: &FunctionArray| {
        vec![it.name.to_string(), volume(it.bytes as f64), rough(it.loaded_gb), percent(it.line_use)]
    };
    Table::new(&["Array", "Size", "GB loaded", "Line use"], arrays.iter().map(row))
}

fn inside(function: &Function, sources: &Sources) -> Block {
    let mut inside = Document::default();
    // The parameters tell a function from its overloads.
    if function.full_name.contains('(') {
        inside.text(format!("In full: {}", function.full_name));
    }
    inside.text(arithmetic(function));
    let shown = Vec::from_iter(function.loops.iter().filter(|it| it.share >= LEAST_LOOP_SHARE));
    inside.table(loops(&shown));
    inside.table(arrays(&function.arrays));
    for it in shown.iter().take(MOST_EXCERPTS) {
        if let Some(excerpt) = it.file.as_ref().zip(it.line).and_then(|(file, line)| sources.excerpt(file, line)) {
            inside.text(format!("Around {}:", place(it).unwrap_or_default()));
            inside.blocks.push(Block::Code(excerpt));
        }
    }
    Block::Details(format!("{}: {} of the time", function.symbol.name, percent(function.share)), inside.blocks)
}

pub fn add(document: &mut Document, functions: &[Function], sources: &Sources) {
    let has_inside = |it: &&Function| it.flops != Flops::default() || !it.arrays.is_empty();
    let shown =
        Vec::from_iter(functions.iter().take(MOST_SHOWN).filter(|it| it.share >= LEAST_SHARE).filter(has_inside));
    if !shown.is_empty() {
        document.heading("Inside each function (estimated)");
        document.blocks.extend(shown.into_iter().map(|function| inside(function, sources)));
    }
}
