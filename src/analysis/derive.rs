//! Every conclusion in a record, drawn from its observations.

use super::{
    channels, fitness, gpu, health, peak, references, roofs, saturation, self_check, sizes, slow_cores, sweeps,
    verdict, warnings,
};
use crate::record::Record;

/// Runs after measuring and after loading, so that an old record gets today's analysis. Twice is the same as once.
pub fn derive(record: &mut Record) {
    // A check has the self-check of its reference, whose idle traffic it does not hold.
    if record.check.is_none() {
        record.counters.self_check = self_check::judge(record);
    }
    channels::limit_to_cpu(record);
    references::find_knees(record);
    references::find_write_allocate(record);
    sweeps::conclude(record);
    fitness::find_flaws(record);
    saturation::summarise(record);
    record.peak = peak::of_record(record);
    health::judge(record);
    if let Some(curve) = &mut record.sizes {
        sizes::conclude(curve);
    }
    record.gpus.iter_mut().for_each(gpu::conclude);
    gpu::find_slow(record);
    let is_throttled = record.is_throttled();
    slow_cores::flag(&mut record.cores, &record.machine.topology, is_throttled);
    verdict::judge(record);
    roofs::conclude(record);
    warnings::renew(record);
}
