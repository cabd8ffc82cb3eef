//! The bytes behind the flops that PETSc logs.

use crate::record::logs::{Log, PetscEvent};
use crate::stats::most;

/// What an event moves, for real doubles.
struct Traffic {
    name: &'static str,
    /// Where that is fixed.
    flop_per_element: Option<f64>,
    /// The least and the most.
    bytes_per_flop: [f64; 2],
}

const fn moves(name: &'static str, flop_per_element: Option<f64>, bytes_per_flop: [f64; 2]) -> Traffic {
    Traffic { name, flop_per_element, bytes_per_flop }
}

const TRAFFIC: [Traffic; 13] = [
    moves("VecAXPY", Some(2.0), [12.0, 12.0]),
    moves("VecAYPX", Some(2.0), [12.0, 24.0]),
    moves("VecWAXPY", Some(2.0), [12.0, 32.0]),
    moves("VecMAXPY", None, [6.0, 12.0]),
    moves("VecScale", Some(1.0), [16.0, 16.0]),
    moves("VecPointwiseMult", Some(1.0), [24.0, 32.0]),
    moves("VecDot", Some(2.0), [8.0, 8.0]),
    moves("VecTDot", Some(2.0), [8.0, 8.0]),
    moves("VecMDot", None, [4.0, 8.0]),
    moves("VecNorm", Some(2.0), [4.0, 4.0]),
    moves("MatMult", None, [6.0, 9.0]),
    // Multigrid's transfers, whose rows are short.
    moves("MatMultAdd", None, [6.0, 12.0]),
    moves("MatMultTranspose", None, [6.0, 12.0]),
];
/// The least that a matrix takes: its values alone, as in block formats.
const MATRIX_BYTES_PER_FLOP: f64 = 4.0;
/// These pass over a matrix too, but no rate follows from their flops.
const MATRIX_SWEEPS: [&str; 2] = ["MatSolve", "MatSOR"];
/// PETSc has a few hundred.
const STAGE_EVENTS: usize = 1000;

fn of(event: &PetscEvent) -> Option<&'static Traffic> {
    TRAFFIC.iter().find(|it| it.name == event.name).filter(|_| event.flop > 0.0 && event.count > 0)
}

fn is_matrix(event: &PetscEvent) -> bool {
    event.name.starts_with("Mat")
}

/// Complex numbers log other flop counts, so only real ones are converted.
pub fn scalar_bytes(log: &Log) -> Option<f64> {
    Some(log.scalar_bytes.unwrap_or(8) as f64).filter(|&bytes| bytes <= 8.0 && !log.has_complex_scalars)
}

/// The least and the most.
pub fn bytes_per_flop(event: &PetscEvent, log: &Log) -> Option<[f64; 2]> {
    let ([least, most], scalar) = (of(event)?.bytes_per_flop, scalar_bytes(log)?);
    let least = if log.has_blocks && is_matrix(event) { MATRIX_BYTES_PER_FLOP } else { least };
    Some([least, most].map(|bytes| bytes * scalar / 8.0))
}

/// Of one vector on one rank.
pub fn vector_bytes(event: &PetscEvent, log: &Log) -> Option<f64> {
    Some(scalar_bytes(log)? * event.flop / event.count as f64 / of(event)?.flop_per_element?)
}

/// The bytes that one rank passes over in a call.
pub fn footprint(event: &PetscEvent, log: &Log) -> Option<f64> {
    let bytes_per_flop = match of(event) {
        // A vector that is written was read too: VecAXPY moves three vectors' bytes, and holds two.
        Some(traffic) => traffic.bytes_per_flop[0].min(8.0),
        None => MATRIX_SWEEPS.contains(&event.name.as_str()).then_some(MATRIX_BYTES_PER_FLOP)?,
    };
    Some(bytes_per_flop * scalar_bytes(log)? / 8.0 * event.flop / event.count.max(1) as f64)
}

/// What a rank touches between two calls: the largest matrix and the largest set of vectors in the event's stage.
pub fn touched_between_calls(event: &PetscEvent, stage: &[PetscEvent], log: &Log) -> Option<f64> {
    // A solver has a few vector operations for each product; an event that is called less often seldom comes between.
    let how_often = |other: &PetscEvent| (4.0 * other.count as f64 / event.count as f64).min(1.0);
    let largest = |of_matrices: bool| {
        let others = stage.iter().take(STAGE_EVENTS).filter(|other| is_matrix(other) == of_matrices);
        most(others.filter_map(|other| Some(footprint(other, log)? * how_often(other)))).unwrap_or(0.0)
    };
    of(event).map(|_| largest(true) + largest(false))
}
