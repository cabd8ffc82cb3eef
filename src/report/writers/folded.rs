//! Folded stacks for flame graphs, weighted by the bytes loaded from memory.

use crate::record::{Check, Function, Record};
use crate::report::wording;
use crate::text::one_line;
use std::collections::BTreeMap;

/// A semicolon would end the frame.
fn frame(name: &str) -> String {
    one_line(name).trim().replace(';', ":")
}

/// The ways in which a function was called, each with its share. Those not seen have no callers.
fn callers<'a>(check: &'a Check, function: &Function) -> Vec<(&'a [String], f64)> {
    let tally = check.sampling.as_ref().and_then(|sampling| {
        let is_it = |symbol: usize| {
            sampling
                .symbols
                .get(symbol)
                .is_some_and(|it| it.name == function.full_name && it.library == function.symbol.library)
        };
        sampling.tallies.iter().find(|tally| is_it(tally.symbol))
    });
    let stacks = Vec::from_iter(tally.iter().flat_map(|it| &it.stacks).map(|it| (&it.callers[..], it.share)));
    let rest = 1.0 - stacks.iter().map(|(_, share)| share).sum::<f64>();
    stacks.into_iter().chain([(&[][..], rest)]).collect()
}

/// A function's gigabytes in each of its loops, and outside them.
fn leaves(function: &Function, loaded_gb: f64) -> Vec<(Option<String>, f64)> {
    let in_loop = |it: &crate::record::FunctionLoop| {
        Some((Some(format!("loop at {}:{}", it.file.as_ref()?, it.line?)), it.loaded_gb?))
    };
    let loops = Vec::from_iter(function.loops.iter().filter_map(in_loop));
    let in_loops: f64 = loops.iter().map(|(_, gb)| gb).sum();
    let scale = if in_loops > loaded_gb { loaded_gb / in_loops } else { 1.0 };
    loops.into_iter().map(|(name, gb)| (name, scale * gb)).chain([(None, loaded_gb - scale * in_loops)]).collect()
}

/// The nodes of a job are added up. Empty if no function's bytes are known.
pub fn write(records: &[Record]) -> String {
    let mut bytes = BTreeMap::<String, f64>::new();
    for check in records.iter().flat_map(|record| &record.check) {
        let program = wording::program(check);
        for (function, loaded_gb) in check.functions.iter().filter_map(|it| Some((it, it.loaded_gb?))) {
            let own = Vec::from_iter(function.symbol.name.split(" > "));
            for (callers, share) in callers(check, function) {
                // A name such as `A > B` holds a caller already.
                let outer = callers.iter().map(String::as_str).take_while(|caller| own.len() == 1 || *caller != own[0]);
                let frames =
                    Vec::from_iter([program.as_str()].into_iter().chain(outer).chain(own.iter().copied()).map(frame));
                for (leaf, gb) in leaves(function, loaded_gb) {
                    let stack = Vec::from_iter(frames.iter().cloned().chain(leaf.as_deref().map(frame))).join(";");
                    *bytes.entry(stack).or_default() += 1e9 * share * gb;
                }
            }
        }
    }
    bytes.into_iter().filter(|(_, bytes)| *bytes >= 1e3).map(|(stack, bytes)| format!("{stack} {bytes:.0}\n")).collect()
}
