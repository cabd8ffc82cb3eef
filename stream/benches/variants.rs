//! Every code variant's GB/s, from many single passes in turns: `cargo bench -p memsat-stream`.

use memsat_stream::{Arrays, Isa, Job, Kernel, Team, Timer, Tuning, current_cpus};

const ELEMENTS: usize = 24_000_000;
const ROUNDS: usize = 15;

fn name(tuning: &Tuning) -> String {
    let rows = tuning.band_rows().map_or(String::new(), |rows| format!("x{rows}"));
    format!("{}:{}{rows}+{}", tuning.isa().name(), tuning.streams(), tuning.prefetch_bytes())
}

/// Each variant's median elements a second.
fn in_turns(timer: &mut Timer, tunings: &[Tuning]) -> Vec<f64> {
    let mut seconds = vec![Vec::new(); tunings.len()];
    for (index, &tuning) in tunings.iter().enumerate().cycle().take(ROUNDS * tunings.len()) {
        timer.retune(tuning);
        seconds[index].extend(timer.sample(1, 1));
    }
    seconds.iter_mut().for_each(|own| own.sort_by(f64::total_cmp));
    seconds.iter().map(|own| timer.elements() as f64 / own[ROUNDS / 2]).collect()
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
