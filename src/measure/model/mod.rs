//! A modelled node as a [`Bench`], so that the real plan and analysis can meet hundreds of cores in a test.
//!
//! Nothing from here is a measurement, and every record of a model says so.

mod clock;
mod formula;
mod node;
mod stopwatch;
#[cfg(test)]
mod tests;

pub use node::ModelNode;
#[cfg(test)]
pub use node::{Allocation, Burst};

use super::bench::{Bench, Chase, Counting, Pages, Stopwatch, Totals};
use crate::plan::{BufferPlan, CHECK_PASSES, Workload};
use crate::record::CoreSample;
use crate::stats::most;
use anyhow::{Context, Result};
use clock::Clock;
use memsat_stream::{Kernel, PeakKernel};
use node::Seat;
use stopwatch::{ModelStopwatch, Pass, SocketBytes};

/// In each domain.
const FIRST_TOUCH_GBS: f64 = 15.0;
const THREAD_START_SECONDS: f64 = 50e-6;
/// Two fused multiply-adds in each cycle at 2.5 GHz.
const SCALAR_GFLOPS: f64 = 10.0;
/// How much faster than from memory a core works in its L2, and in the L3.
const IN_L2: f64 = 5.0;
const IN_L3: f64 = 2.0;
const IDLE_NS: f64 = 100.0;
/// What another socket's memory adds to the latency, and takes from the bandwidth.
const REMOTE: f64 = 2.0;

pub struct ModelBench {
    node: ModelNode,
    seats: Vec<Seat>,
    clock: Clock,
    buffers: Vec<BufferPlan>,
    chain_node: u32,
}

impl ModelBench {
    pub fn new(node: &ModelNode) -> Self {
        Self { node: node.clone(), seats: node.seats(), clock: Clock::new(node), buffers: Vec::new(), chain_node: 0 }
    }

    pub fn seats_of(&self, cpus: &[u32]) -> Vec<Seat> {
        cpus.iter().map(|cpu| self.seats[(cpu % self.node.cores()) as usize]).collect()
    }

    fn distance(&self, seat: &Seat, numa: u32) -> f64 {
        if seat.socket == numa / self.node.domains_per_socket { 1.0 } else { REMOTE }
    }

    fn pages(&self, plan: &BufferPlan) -> Pages {
        Pages { on_node: Some(1.0 - self.node.remote_pages), huge_share: Some(1.0), bound: plan.bind }
    }

    /// How many times its memory rate a core reaches, if each thread's bytes stay in a cache.
    fn in_cache(&self, seats: &[Seat], bytes_per_thread: f64) -> Option<f64> {
        let l2_bytes = f64::from(self.node.l2_kib) * 1024.0;
        let l3_of = |seat: &Seat| if self.node.link_gbs.is_some() { seat.chiplet } else { seat.socket };
        let sharing = seats.iter().filter(|seat| l3_of(seat) == l3_of(&seats[0])).count() as f64;
        match bytes_per_thread {
            bytes if bytes <= l2_bytes => Some(IN_L2),
            bytes if bytes <= l2_bytes + f64::from(self.node.l3_mib) * 1_048_576.0 / sharing => Some(IN_L3),
            _ => None,
        }
    }

    /// Every thread has the same work, so a pass ends when the slowest is done.
    fn pass(&self, workload: &Workload) -> Result<Pass> {
        let (seats, kernel, bytes) = (self.seats_of(&workload.cpus), workload.job.kernel, workload.job.traffic());
        let buffer_of = |cpu: &u32| self.buffers.iter().position(|buffer| buffer.cpus.contains(*cpu));
        let buffers: Vec<usize> =
            workload.cpus.iter().map(buffer_of).collect::<Option<_>>().context("a CPU has no arrays")?;
        let mut threads = vec![0; self.buffers.len()];
        buffers.iter().for_each(|&buffer| threads[buffer] += 1);
        let part =
            |&it: &usize| workload.extent.elements_per_thread(self.buffers[it].array_bytes as usize / 8, threads[it]);
        let length = buffers.iter().map(part).min().context("a team needs a CPU")?;
        // A kernel with one array goes over all three in turn.
        let has_one_array = matches!(kernel, Kernel::Load | Kernel::Store | Kernel::Update);
        let elements = length as f64 * if has_one_array { 3.0 } else { 1.0 };

        let demands = self.node.demands(&seats);
        let in_cache = self.in_cache(&seats, (8 * length * kernel.arrays_touched()) as f64);
        let rates = match in_cache {
            Some(factor) => demands.iter().map(|demand| factor * demand).collect(),
            None => self.node.carried(&seats, &demands, bytes.write > 0),
        };
        let domain_cores = f64::from(self.node.cores_per_socket) / f64::from(self.node.domains_per_socket);
        let (mut seconds, mut moved) = (0.0, vec![SocketBytes::default(); self.node.sockets as usize]);
        for ((seat, rate), &buffer) in seats.iter().zip(rates).zip(&buffers) {
            let allocated = self.node.allocated(threads[buffer] as f64 / domain_cores);
            let read = elements * (f64::from(bytes.read) + allocated * f64::from(bytes.write_allocate));
            let (written, numa) = (elements * f64::from(bytes.write), self.buffers[buffer].numa);
            let slowed = self.distance(seat, numa) * (1.0 + (REMOTE - 1.0) * self.node.remote_pages);
            seconds = f64::max(seconds, slowed * (read + written) / rate / 1e9);
            if in_cache.is_none() {
                let socket = &mut moved[(numa / self.node.domains_per_socket) as usize];
                socket.read += read;
                socket.written += written;
            }
        }
        Ok(Pass {
            threads: seats.len(),
            seconds,
            elements: elements as u64 * seats.len() as u64,
            array_bytes: (8 * length * seats.len()) as u64,
            bytes: self.node.counters.then_some(moved),
        })
    }
}

impl Bench for ModelBench {
    fn totals(&self) -> Totals {
        self.clock.totals(self.seats.len())
    }

    fn counts_sockets(&self) -> bool {
        self.node.counters
    }

    fn idle(&mut self, seconds: f64) -> Option<Counting> {
        self.clock.pass(seconds, 0);
        let nothing = vec![SocketBytes::default(); self.node.sockets as usize];
        self.node.counters.then(|| stopwatch::counting(&nothing, 0, seconds))
    }

    fn place(&mut self, plans: &[BufferPlan]) -> Result<Vec<Pages>> {
        self.buffers = plans.to_vec();
        let largest = most(plans.iter().map(|plan| 3.0 * plan.array_bytes as f64)).unwrap_or(0.0);
        self.clock.pass(largest / 1e9 / FIRST_TOUCH_GBS, plans.iter().map(|plan| plan.touchers.len()).sum());
        Ok(plans.iter().map(|plan| self.pages(plan)).collect())
    }

    fn time(&mut self, workload: &Workload, timing: &mut dyn FnMut(&mut dyn Stopwatch)) -> Result<()> {
        let pass = self.pass(workload)?;
        self.clock.pass(THREAD_START_SECONDS * pass.threads as f64, 1);
        timing(&mut ModelStopwatch { clock: &mut self.clock, pass: &pass });
        self.clock.pass(CHECK_PASSES * pass.seconds, pass.threads);
        Ok(())
    }

    fn start_and_join(&mut self, cpus: &[u32]) -> Result<Vec<f64>> {
        // Each arrival moves one cache line.
        Ok(vec![self.clock.draw(2.0 * IDLE_NS * 1e-9 * cpus.len() as f64)])
    }

    fn compute(&mut self, cpus: &[u32], kernel: PeakKernel, samples: usize, runs: usize) -> Result<Vec<f64>> {
        // Scalar code keeps its clock on all cores, and vectors lose a little of it with each.
        let slowdown = if kernel.lanes() > 1 { (cpus.len() as f64).powf(0.05) } else { 1.0 };
        let of_core = SCALAR_GFLOPS * kernel.lanes() as f64 / slowdown;
        let seconds = (samples * runs) as f64 * kernel.flops() / 1e9 / of_core;
        self.clock.pass(seconds + THREAD_START_SECONDS * cpus.len() as f64, cpus.len());
        Ok((0..samples).map(|_| of_core * cpus.len() as f64 / self.clock.draw(1.0)).collect())
    }

    fn place_chain(&mut self, plan: &BufferPlan) -> Result<Pages> {
        self.chain_node = plan.numa;
        self.clock.pass(plan.chain_bytes() as f64 / 1e9 / FIRST_TOUCH_GBS, 1);
        Ok(self.pages(plan))
    }

    fn chase(&mut self, cpu: u32, readers: &[u32], duty: f64) -> Result<Chase> {
        let seats = self.seats_of(readers);
        let demands: Vec<f64> = self.node.demands(&seats).iter().map(|demand| duty * demand).collect();
        let readers_gbs = self.node.carried(&seats, &demands, false).iter().fold(0.0, |sum, gbs| sum + gbs);
        let queueing = 1.0 + 2.0 * (readers_gbs / self.node.domain_gbs).powi(4);
        let ns = IDLE_NS * queueing * self.distance(&self.seats_of(&[cpu])[0], self.chain_node);
        self.clock.pass(0.08, 1 + readers.len());
        Ok(Chase { samples_ns: (0..5).map(|_| self.clock.draw(ns)).collect(), readers_gbs })
    }

    fn probe_cores(&mut self, cpus: &[u32], seconds: f64) -> Result<Vec<CoreSample>> {
        let seats = self.seats_of(cpus);
        let demands = self.node.demands(&seats);
        let rates = self.node.carried(&seats, &demands, false);
        self.clock.pass(seconds + THREAD_START_SECONDS * cpus.len() as f64, cpus.len());
        let sample = |(demand, gbs): (&f64, f64)| CoreSample {
            gflops: 2.0 * demand / self.clock.draw(1.0),
            gbs: gbs / self.clock.draw(1.0),
            ..CoreSample::default()
        };
        Ok(demands.iter().zip(rates).map(sample).collect())
    }
}
