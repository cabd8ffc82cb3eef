//! Every code variant's GB/s, from slices of many passes in turns: `cargo bench -p memsat-stream`.

use memsat_stream::{Arrays, Isa, Job, Kernel, Team, Timer, Tuning, current_cpus};

const ELEMENTS: usize = 24_000_000;
const ROUNDS: usize = 150;

fn name(tuning: &Tuning) -> String {
    let rows = tuning.band_rows().map_or(String::new(), |rows| format!("x{rows}"));
    format!("{}:{}{rows}+{}", tuning.isa().name(), tuning.streams(), tuning.prefetch_bytes())
}

/// Each variant's mean elements a second.
fn in_turns(timer: &mut Timer, tunings: &[Tuning]) -> Vec<f64> {
    let (mut order, mut seconds) = (Vec::from_iter(0..tunings.len()), vec![0.0; tunings.len()]);
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..ROUNDS {
        rng.shuffle(&mut order);
        let turns = Vec::from_iter(order.iter().map(|&index| tunings[index]));
        order.iter().zip(timer.sample_slices(&turns)).for_each(|(&index, slice)| seconds[index] += slice);
    }
    let elements = timer.elements() as f64 * ROUNDS as f64 / tunings.len() as f64;
    seconds.iter().map(|seconds| elements / seconds).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cpus = current_cpus()?;
    let mut arrays = Arrays::map(ELEMENTS)?;
    Team::new(&cpus)?.fill(vec![arrays.whole(cpus.len())]);
    println!("A variant is instruction set:streams[xrows]+prefetch bytes.");
    for threads in [1, cpus.len()] {
        let team = Team::new(&cpus[..threads])?;
        for kernel in [Kernel::Load, Kernel::Copy, Kernel::Triad, Kernel::Jacobi2d] {
            let widest = Isa::available().into_iter().take(2);
            let tunings: Vec<Tuning> = widest.flat_map(|isa| Tuning::candidates(kernel, isa)).collect();
            for &stores in kernel.store_kinds() {
                let job = Job { kernel, stores, tuning: tunings[0] };
                let bytes = f64::from(job.traffic().read + job.traffic().write);
                let rates = team.measure(vec![arrays.whole(threads)], job, |timer| in_turns(timer, &tunings))?;
                let cells =
                    tunings.iter().zip(rates).map(|(it, rate)| format!("{} {:.1}", name(it), rate * bytes / 1e9));
                println!("{threads} threads, {} {stores:?}: {}", kernel.name(), Vec::from_iter(cells).join(", "));
            }
        }
    }
    Ok(())
}
