//! What a PETSc log says about the GPUs, alone and against a reference.

use super::{Context, traffic};
use crate::record::Gpu;
use crate::record::logs::{EventValue, GpuFill, GpuRate, Log, LogFinding, PetscEvent};
use crate::thresholds::{ABOVE_CEILING, GPU_WAITING, LAUNCH_SECONDS, SATURATED};

pub fn runs_on_gpu(event: &PetscEvent) -> bool {
    event.gpu_flop_percent.is_some_and(|percent| percent > 0.0)
}

impl Context<'_> {
    fn best_gpu(&self) -> Option<&Gpu> {
        let measured = self.reference?.gpus.iter().filter(|gpu| gpu.triad_gbs.is_some());
        measured.max_by(|a, b| a.triad_gbs.unwrap_or(0.0).total_cmp(&b.triad_gbs.unwrap_or(0.0)))
    }

    /// The GPUs that the job used: as given, or all that its nodes have, and at most one for each rank.
    fn gpus(&self, ranks: Option<u64>) -> Option<u64> {
        // Another tool's log is of one GPU, and does not say how many its node has.
        let on_a_node = self
            .reference
            .filter(|_| self.best_gpu().is_some_and(|gpu| !gpu.sizes.is_empty()))
            .map(|it| it.gpus.len() as u64);
        let nodes = self.nodes.or((ranks.is_some() && ranks <= on_a_node).then_some(1));
        let of_nodes =
            nodes.zip(on_a_node).map(|(nodes, each)| nodes.saturating_mul(each).min(ranks.unwrap_or(u64::MAX)));
        self.gpus.or(ranks.filter(|&ranks| ranks == 1)).or(of_nodes)
    }

    /// The triad of all those GPUs together.
    pub(super) fn gpus_gbs(&self, ranks: Option<u64>) -> Option<f64> {
        Some(self.best_gpu()?.triad_gbs? * self.gpus(ranks)? as f64)
    }
}

/// For VecAXPY, whose bytes are certain, or else the event with the most work.
fn rate(log: &Log, context: Context) -> Option<LogFinding> {
    let converted = log.events.iter().filter(|event| event.gpu_gbs.is_some() && event.count > 0);
    let event = converted.max_by_key(|event| (event.name == "VecAXPY", event.flop as u64))?;
    let (gbs, [least, most]) = ([event.gpu_gbs?, event.gpu_gbs_high?], traffic::bytes_per_flop(event, log)?);
    let call_bytes = least * event.flop / event.count as f64;
    let gpu = context.best_gpu();
    let is_small = |bar: Option<u64>| bar.is_some_and(|bar| call_bytes * most / least < bar as f64);
    let fill = match event.reference_share {
        _ if gpu.is_none() => GpuFill::NoReference,
        None => GpuFill::GpusUnknown,
        Some(share) if share > ABOVE_CEILING => GpuFill::Above,
        Some(share) if share >= SATURATED => GpuFill::Saturated,
        Some(share) if share * most / least >= SATURATED => GpuFill::Perhaps,
        Some(_) if is_small(gpu?.cheap_launch_bytes) => GpuFill::CallsTooSmall,
        Some(_) => GpuFill::Below,
    };
    Some(LogFinding::GpuRate(GpuRate {
        event: event.name.clone(),
        gbs,
        fill,
        reference: context.gpus(log.ranks).zip(gpu.and_then(|gpu| gpu.triad_gbs)),
        call_bytes,
        vector_bytes: event.vector_bytes,
        sizes: gpu.and_then(|gpu| Some([gpu.half_bandwidth_bytes?, gpu.cheap_launch_bytes?])),
    }))
}

/// The event that spends the most time on copies between the host and the GPU, against what the reference needs.
fn copies(log: &Log, context: Context) -> Option<LogFinding> {
    let only_copy = log.events.iter().filter(|it| it.name.contains("Copy") && it.count > 0 && it.copied_mb > Some(0.0));
    let event = only_copy.max_by(|a, b| a.seconds.unwrap_or(0.0).total_cmp(&b.seconds.unwrap_or(0.0)))?;
    let (gpu, calls) = (context.best_gpu()?, event.count as f64);
    let link_gbs = gpu.gbs(if event.name.contains("CopyFrom") { "to_host" } else { "to_device" })?;
    let (bytes, wait_seconds) = (1e6 * event.copied_mb? / calls, gpu.launch_wait_us? / 1e6);
    let moving_seconds = bytes / link_gbs / 1e9;
    Some(LogFinding::GpuCopies {
        event: event.name.clone(),
        bytes,
        seconds: event.seconds? / calls,
        reference_seconds: wait_seconds + moving_seconds,
        is_mostly_latency: wait_seconds > moving_seconds,
    })
}

pub fn findings(log: &Log, context: Context) -> Vec<LogFinding> {
    let on_gpu = || log.events.iter().filter(|event| runs_on_gpu(event));
    let below = |bar: f64, value: fn(&PetscEvent) -> Option<f64>| -> Option<Vec<EventValue>> {
        let valued = on_gpu().filter_map(|event| Some(EventValue { event: event.name.clone(), value: value(event)? }));
        Some(valued.filter(|it| it.value < bar).collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    let waiting = below(GPU_WAITING, |event| Some(event.mflops? / event.gpu_mflops.filter(|&rate| rate > 0.0)?));
    let short = below(LAUNCH_SECONDS, |event| Some(event.seconds? / event.count as f64));
    let found = [
        rate(log, context),
        copies(log, context),
        waiting.map(LogFinding::GpuWaits),
        short.map(LogFinding::GpuLaunchBound),
        on_gpu().any(|event| event.seconds.is_none()).then_some(LogFinding::GpuUntimed),
    ];
    found.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::super::tests::explained;
    use super::*;
    use crate::analysis::gpu::tests::modelled;
    use crate::record::Record;

    #[test]
    fn rates_are_set_against_all_gpus_and_calls_against_the_sizes_that_pay() {
        let reference =
            Record { gpus: vec![modelled(0, 1000.0, 25.0), modelled(1, 1000.0, 25.0)], ..Record::default() };
        let judged = |flop: &str, gpu_mflops: u32, nodes, gpus| {
            let row = format!(
                "VecAXPY 1000 1.0 1.0e+00 1.0 {flop} 1.0 0.0e+00 0.0e+00 0.0e+00 9 9 0 0 0 9 9 0 0 0 2000 {gpu_mflops} 0 0.00e+00 0 0.00e+00 100"
            );
            let log = explained(&row, 8, Context { reference: Some(&reference), nodes, gpus });
            let Some(LogFinding::GpuRate(rate)) = log.findings[0].found() else { panic!("{log:?}") };
            (log.events[0].reference_share, rate.call_bytes, rate.fill)
        };
        // 300 Gflop/s at 12 bytes a flop are 3,600 GB/s, and two nodes have four GPUs.
        assert_eq!(judged("2.00e+11", 300_000, Some(2), None), (Some(0.9), 2.4e9, GpuFill::Saturated));
        assert_eq!(judged("2.00e+11", 300_000, None, Some(8)), (Some(0.45), 2.4e9, GpuFill::Below));
        assert_eq!(judged("2.00e+08", 50_000, Some(2), None), (Some(0.15), 2.4e6, GpuFill::CallsTooSmall));
        assert_eq!(judged("2.00e+08", 50_000, None, None), (None, 2.4e6, GpuFill::GpusUnknown));
    }
}
