//! Memory that is given back to the kernel and faulted in again, step after step.

use super::super::profile::{Profile, ranked, sums};
use super::Saving;
use crate::record::{Change, Check, Pattern};
use crate::thresholds::{BESIDE_FAULTS, FAULT_COST, FAULTED_AGAIN, SAVING_REACHED};
use memsat_profiler::analysis::Tally;

pub fn repeated(check: &Check, profile: &Profile) -> Option<Saving> {
    let costs = check.sampling.as_ref()?.page_costs?;
    let small_gb = |tally: &Tally| tally.small_faults * costs.page_bytes as f64 / 1e9;
    let huge_gb = |tally: &Tally| tally.huge_faults * costs.huge_page_bytes.unwrap_or(0) as f64 / 1e9;
    let cost = |tally: &Tally| small_gb(tally) / costs.small_gbs + huge_gb(tally) / costs.huge_gbs;
    let tallies = || profile.tallies.values();

    // The sampled thread's faults stand for those of the whole job.
    let sampled: f64 = tallies().map(|tally| tally.file_faults + tally.small_faults + tally.huge_faults).sum();
    let faults =
        check.samples.iter().map(|sample| sample.faults).sum::<f64>() - check.numa_hint_faults.unwrap_or(0) as f64;
    let scale = Some(faults / sampled).filter(|it| it.is_finite())?;
    let gigabytes = scale * tallies().map(|tally| small_gb(tally) + huge_gb(tally)).sum::<f64>();
    let resident_gb = Some(check.resident_bytes.max(check.summed_resident_bytes)? as f64 / 1e9)
        .filter(|gb| gigabytes >= FAULTED_AGAIN * gb)?;
    let expected_cpu_seconds = scale * tallies().map(cost).sum::<f64>() * (1.0 - resident_gb / gigabytes);

    let parts = profile
        .work
        .iter()
        .flat_map(|(moment, _)| moment.time_shares().map(|(part, share)| (part, share * moment.seconds)));
    let kernel_seconds: f64 =
        parts.filter(|(part, _)| part.pattern == Pattern::Kernel).map(|(_, seconds)| seconds).sum();
    // The rest of the kernel's time is spent on other things, such as I/O.
    let of_kernel = Some(expected_cpu_seconds / profile.all.kernel_seconds).filter(|share| share.is_finite())?;
    let [least, most] =
        [FAULT_COST.start(), FAULT_COST.end()].map(|factor| (factor * of_kernel).min(1.0) * kernel_seconds);

    let beside_seconds = most.min(BESIDE_FAULTS * (profile.run_seconds - most));
    // What looks like a set-up may be the first steps, with the same faults.
    let repeated_setup_seconds = check.estimate.as_ref()?.setup_seconds * (most / profile.run_seconds);

    let functions = ranked(sums(tallies().map(|tally| (tally.symbol, cost(tally)))));
    Some(Saving {
        change: Change::PageFaults {
            function: functions.first().map(|&(function, _)| profile.symbols[function].clone()),
            gigabytes,
            share: most / profile.run_seconds,
        },
        functions: profile.main_names(&functions),
        seconds: [SAVING_REACHED.start() * least, most + beside_seconds + repeated_setup_seconds],
    })
}
