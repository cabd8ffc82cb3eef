//! How a modelled node shares its bandwidth among threads.

use super::node::{Allocation, ModelNode, Seat};
use std::collections::BTreeMap;

/// Of `core_gbs`, what an efficiency core draws, and a core with two busy threads.
const SLOW_CORE: f64 = 0.45;
const BOTH_THREADS: f64 = 1.1;
const FAULTY_CORE: f64 = 0.5;

/// Sums one value for each seat by the part of the node that it is in.
fn totals(seats: &[Seat], values: &[f64], part: fn(&Seat) -> u32) -> BTreeMap<u32, f64> {
    let mut totals = BTreeMap::new();
    seats.iter().zip(values).for_each(|(seat, value)| *totals.entry(part(seat)).or_default() += value);
    totals
}

impl ModelNode {
    /// The smooth minimum: real knees are soft.
    fn soft(&self, a: f64, b: f64) -> f64 {
        let (low, high) = (a.min(b), a.max(b));
        low / (1.0 + (low / high).powf(self.sharpness)).powf(self.sharpness.recip())
    }

    /// Cuts the demands down to what each part carries, in proportion.
    fn limited(
        &self,
        seats: &[Seat],
        demands: &[f64],
        part: fn(&Seat) -> u32,
        capacity: impl Fn(&Seat) -> f64,
    ) -> Vec<f64> {
        let totals = totals(seats, demands, part);
        let carried = |(seat, demand): (&Seat, &f64)| {
            demand * self.soft(totals[&part(seat)], capacity(seat)) / totals[&part(seat)]
        };
        seats.iter().zip(demands).map(carried).collect()
    }

    /// What each thread would draw with memory all to itself.
    pub fn demands(&self, seats: &[Seat]) -> Vec<f64> {
        let threads = totals(seats, &vec![1.0; seats.len()], |seat| seat.core);
        let demand = |seat: &Seat| {
            let health = if self.faulty_cpus.contains(seat.core) { FAULTY_CORE } else { 1.0 };
            let core = health * self.core_gbs * if seat.is_slow { SLOW_CORE } else { 1.0 };
            if threads[&seat.core] > 1.0 { BOTH_THREADS * core / threads[&seat.core] } else { core }
        };
        seats.iter().map(demand).collect()
    }

    /// The GB/s of traffic that each of these demands gets.
    pub fn carried(&self, seats: &[Seat], demands: &[f64], writes: bool) -> Vec<f64> {
        let through_links = match self.link_gbs {
            Some(link_gbs) => self.limited(seats, demands, |seat| seat.chiplet, |_| link_gbs),
            None => demands.to_vec(),
        };
        let domain_gbs = self.domain_gbs * if writes { self.write_factor } else { 1.0 };
        let kept = |seat: &Seat| self.socket_factors.get(seat.socket as usize).unwrap_or(&1.0) * domain_gbs;
        self.limited(seats, &through_links, |seat| seat.domain, kept)
    }

    /// The share of their lines that regular stores read first, in a domain with this share of its cores busy.
    pub fn allocated(&self, busy_share: f64) -> f64 {
        match self.write_allocate {
            Allocation::Always => 1.0,
            Allocation::Never => 0.0,
            Allocation::UnderLoad => 1.0 - 0.6 * busy_share.min(1.0).powi(2),
        }
    }
}
