//! What a thread was doing at each timer sample.

use super::thresholds::{FEWEST_PERIODS, LATE_TIMERS, SPINNING_BYTES, SPINNING_SAMPLES};
use super::trails::{Motion, Trails};
use crate::samples::{Access, Batch, Owner, TimerSample};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Running,
    /// At a narrow access whose addresses hop about in more memory than the cache holds.
    Hopping,
    Gathering,
    /// At a narrow access that skips words by even steps, in more memory than the cache holds.
    Striding,
    /// In a string instruction that watchpoints would slow. Its own pointer gives its bytes a second.
    Copying {
        loaded: f64,
        written: f64,
    },
    /// The same in more memory than the cache holds, but at no steady speed.
    CopyingUnsteadily,
    Kernel,
    /// In MPI or OpenMP, or spinning.
    Waiting,
    /// A library's thread that spins while it has no work.
    Spare,
    CodeNotRead,
}

#[derive(Clone, Copy, Debug)]
pub struct TimeShare {
    pub function: Option<usize>,
    pub activity: Activity,
    pub share: f64,
}

/// The kernel is not sampled, so its share is that of the samples which are missing.
pub fn kernel_share(batch: &Batch) -> f64 {
    let periods = batch.cpu_seconds / batch.period_seconds;
    if batch.samples.is_empty() {
        return f64::from(periods >= FEWEST_PERIODS);
    }
    // The last one may have been due just as the timer stopped.
    let expected = (periods - 0.1).floor().max(1.0);
    Some(1.0 - batch.samples.len() as f64 / expected).filter(|&missing| missing > LATE_TIMERS).unwrap_or(0.0)
}

/// How a thread waits, if most of its samples do. Its time in the kernel and in the C library is then waiting too.
fn prevailing_wait(samples: &[TimerSample]) -> Option<Activity> {
    let owned_by = |owner| samples.iter().filter(|it| it.owner == owner).count();
    let waiting = owned_by(Owner::Runtime) + owned_by(Owner::Pool);
    let kind = if owned_by(Owner::Pool) > owned_by(Owner::Runtime) { Activity::Spare } else { Activity::Waiting };
    (waiting > owned_by(Owner::Application) + owned_by(Owner::Blas)).then_some(kind)
}

/// Whether a thread stays at a few instructions while none of its registers changes, as when it polls a flag.
fn stands_still(samples: &[TimerSample]) -> bool {
    let is_like_first = |sample: &TimerSample| {
        let first = &samples[0];
        sample.address.abs_diff(first.address) < SPINNING_BYTES
            && !sample.registers.is_empty()
            && sample.registers == first.registers
            && sample.stack_hash == first.stack_hash
    };
    samples.len() >= SPINNING_SAMPLES && samples.iter().all(is_like_first)
}

fn copying(access: Access, motion: Motion) -> Activity {
    match motion {
        Motion::Steady(speed) => {
            Activity::Copying { loaded: if access == Access::Copy { speed } else { 0.0 }, written: speed }
        }
        Motion::InCache => Activity::Copying { loaded: 0.0, written: 0.0 },
        Motion::Hopping | Motion::Unknown => Activity::CopyingUnsteadily,
    }
}

/// One for each sample.
pub fn activities(batch: &Batch, trails: &Trails, slows_copies: bool) -> Vec<Activity> {
    let prevailing = prevailing_wait(&batch.samples);
    let spins = stands_still(&batch.samples);
    let mut motions = std::collections::BTreeMap::new();
    let activity = |sample: &TimerSample| {
        let access = sample.code.access;
        let site = sample.code.site;
        let mut motion = || *motions.entry(site).or_insert_with(|| trails.motion(site, batch.period_seconds));
        match (sample.owner, prevailing) {
            _ if sample.function.is_none() => Activity::CodeNotRead,
            _ if access.is_string() && slows_copies => copying(access, motion()),
            (Owner::Pool, _) => Activity::Spare,
            (Owner::Runtime | Owner::System, Some(wait)) => wait,
            (Owner::Runtime, None) => Activity::Waiting,
            _ if spins || access == Access::Pause => Activity::Waiting,
            _ if access == Access::Gather => Activity::Gathering,
            _ if sample.is_strided && motion() != Motion::InCache => Activity::Striding,
            _ if !access.is_string() && !sample.is_in_sweep && motion() == Motion::Hopping => Activity::Hopping,
            _ => Activity::Running,
        }
    };
    batch.samples.iter().map(activity).collect()
}

/// The batch's parts, each with the CPU time that it stands for in place of a share.
pub fn cpu_seconds(batch: &Batch, activities: &[Activity]) -> Vec<TimeShare> {
    let all = batch.weighted_seconds();
    let in_kernel = kernel_share(batch);
    let each = all * (1.0 - in_kernel) / batch.samples.len() as f64;
    let sampled = batch.samples.iter().zip(activities);
    let activity = prevailing_wait(&batch.samples).unwrap_or(Activity::Kernel);
    let kernel = TimeShare { function: None, activity, share: all * in_kernel };
    sampled
        .map(|(sample, &activity)| TimeShare { function: sample.function, activity, share: each })
        .chain([kernel])
        .collect()
}
