//! The reruns of `--scale` without their start-up, which is often serial and says nothing of the work.

use crate::record::{ScalePoint, Scaling};
use crate::stats::{least, median, most};
use crate::thresholds::{NEARLY_ALL, WORK_SECONDS, WORK_SHARE};

pub enum Startup {
    Negligible,
    /// With the experiment as it is without it.
    Apart(Box<Scaling>),
    /// With its share of the run on the fewest cores. What follows it is too little to judge.
    Dominant(f64),
}

fn share(point: &ScalePoint) -> Option<f64> {
    median(point.startup_seconds.iter().zip(&point.seconds).map(|(startup, whole)| startup / whole))
}

fn subtract(seconds: &mut [f64], startups: &[f64]) {
    seconds.iter_mut().zip(startups).for_each(|(seconds, startup)| *seconds -= startup);
}

pub fn of(scaling: &Scaling) -> Startup {
    if most(scaling.points.iter().filter_map(share)) < Some(1.0 - NEARLY_ALL) {
        return Startup::Negligible;
    }
    let mut work = scaling.clone();
    for point in &mut work.points {
        subtract(&mut point.seconds, &point.startup_seconds);
        point.busy_cores = point.work_busy_cores.unwrap_or(point.busy_cores);
    }
    subtract(&mut work.beside_compute, &scaling.startup_beside_compute);
    subtract(&mut work.beside_memory, &scaling.startup_beside_memory);
    subtract(&mut work.beside_copies, &scaling.startup_beside_copies);
    let runs = work.points.iter().map(|point| &point.seconds).chain([
        &work.beside_compute,
        &work.beside_memory,
        &work.beside_copies,
    ]);
    let on_fewest = scaling.points.first().and_then(share).unwrap_or(0.0);
    if least(runs.flatten().copied()) >= Some(WORK_SECONDS) && 1.0 - on_fewest >= WORK_SHARE {
        Startup::Apart(Box::new(work))
    } else if on_fewest < 1.0 - NEARLY_ALL {
        Startup::Negligible
    } else {
        Startup::Dominant(on_fewest)
    }
}
