//! A chain of dependent loads that pinned threads take turns to follow.

use super::arrays::pages;
use crate::measure::bench::Pages;
use crate::plan::BufferPlan;
use anyhow::{Context, Result};
use memsat_stream::{Chain, Memory, Team};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const CHASE_TIME: Duration = Duration::from_millis(80);
const LOADS_PER_SAMPLE: u32 = 100_000;

pub struct Chaser(Mutex<Chain>);

impl Chaser {
    pub fn link(plan: &BufferPlan) -> Result<(Self, Pages)> {
        let mut memory = Memory::map(plan.chain_bytes() as usize / 64 * 64)
            .context("cannot map the latency chain; give a smaller --size")?;
        let bound = plan.bind && memory.prefer_node(plan.numa).is_ok();
        let memory = Mutex::new(Some(memory));
        let linked = Team::new(&plan.touchers[..1])?.each(|_| memory.lock().ok()?.take().map(Chain::link));
        let chain = linked.into_iter().flatten().next().context("cannot link the latency chain")?;
        let pages = pages(chain.memory(), plan.numa, bound);
        Ok((Self(Mutex::new(chain)), pages))
    }

    /// Nanoseconds per load, in short samples.
    pub fn follow(&self, follower: &Team) -> Vec<f64> {
        let follow = |_| {
            let (start, mut samples) = (Instant::now(), Vec::new());
            if let Ok(mut chain) = self.0.lock() {
                while start.elapsed() < CHASE_TIME {
                    samples.push(chain.follow(LOADS_PER_SAMPLE));
                }
            }
            samples
        };
        follower.each(follow).concat()
    }
}
