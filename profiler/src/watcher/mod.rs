//! Carries out the plan for watchpoints, window after window.

mod thread;
mod window;

pub use thread::WatcherThread;

use crate::capture::{RawHit, System};
use crate::plan::{Budget, Chooser, History, Memory, Selection, SplitStores, Team, TeamId};
use crate::samples::{Hardware, Hit, Loss, Losses, WATCHPOINTS, WatchedWindow};
use fastrand::Rng;
use std::collections::BTreeMap;
use window::ArmedTeam;

/// How soon a new selection, or a debugger, is noticed.
const LOOK_SECONDS: f64 = 0.15;
const LONG_WAIT_SECONDS: f64 = 0.5;
/// Of the selected threads' work. A window that watches less of it gives way to a new one.
const COVERED_SHARE: f64 = 0.75;
/// Arming, reading the clock and disarming interrupt a thread this often, and so does a grant.
const INTERRUPTS_FOR_WINDOW: f64 = 14.0;
const INTERRUPTS_FOR_GRANT: f64 = 3.0;
/// Such an interrupt takes about this much of the time of a hit.
const INTERRUPT_OF_HIT: f64 = 0.5;
/// The watcher's own time does not delay a job that leaves a CPU free, but must still be bounded.
const WEIGHT_OF_SPARE_CPU: f64 = 0.3;
/// What is known of more processes than this is dropped, once they are no longer selected.
const MOST_KNOWN: usize = 256;

/// What the timer samples of a turn tell the watcher.
#[derive(Default)]
pub struct Update {
    pub selection: Selection,
    /// The share of the job's time that armed watchpoints take.
    pub slowdown: f64,
    /// That of its time at stores that they slow, in the turn before.
    pub split_store_share: f64,
    /// By thread, the values of registers, which may be pointers.
    pub pointers: Vec<(u32, u64)>,
}

#[derive(Default)]
pub struct Captured {
    /// Their code has not been looked up yet.
    pub hits: Vec<Hit>,
    pub windows: Vec<WatchedWindow>,
    pub losses: Losses,
}

impl Captured {
    fn is_empty(&self) -> bool {
        self.hits.is_empty() && self.windows.is_empty() && self.losses.0.is_empty()
    }
}

#[derive(Default)]
struct KnownProcess {
    memory: Memory,
    /// For each of its teams.
    choosers: BTreeMap<TeamId, Chooser>,
}

struct OpenWindow {
    start_seconds: f64,
    planned_end: f64,
    next_look: f64,
    teams: Vec<ArmedTeam>,
}

pub struct Watcher {
    hardware: Hardware,
    random: Rng,
    budget: Budget,
    selection: Selection,
    /// The share of the job's time that armed watchpoints take.
    slowdown: f64,
    split_stores: SplitStores,
    known: BTreeMap<u32, KnownProcess>,
    window: Option<OpenWindow>,
    /// The time, and the watcher's own CPU time, up to which the budget has been charged.
    charged_at: f64,
    charged_own_seconds: f64,
    /// What the job has lost since, in hits.
    uncharged_hits: f64,
    unchanged_since: Option<f64>,
    history: History,
    next_word: u64,
    pub captured: Captured,
}

impl Watcher {
    pub fn new(system: &impl System, hardware: Hardware, random: Rng) -> Self {
        Self {
            hardware,
            random,
            budget: Budget::new(system.seconds()),
            selection: Selection::default(),
            slowdown: 0.0,
            split_stores: SplitStores::default(),
            known: BTreeMap::new(),
            window: None,
            charged_at: system.seconds(),
            charged_own_seconds: system.own_seconds(),
            uncharged_hits: 0.0,
            unchanged_since: None,
            history: History::default(),
            next_word: 0,
            captured: Captured::default(),
        }
    }

    pub fn update(&mut self, system: &mut impl System, update: Update) {
        let now = system.seconds();
        let earlier = std::mem::replace(&mut self.selection, update.selection);
        self.charge(system);
        self.split_stores.end_turn(update.split_store_share);
        self.slowdown = (update.slowdown + self.split_stores.charged_slowdown()).min(1.0);
        for pointers in update.pointers.chunk_by(|a, b| a.0 == b.0) {
            let team = earlier.teams.iter().find(|team| team.threads.iter().any(|thread| thread.id == pointers[0].0));
            if let Some((memory, chooser)) = team.and_then(|team| self.chooser(team.id)) {
                pointers.iter().for_each(|&(_, address)| chooser.note_address(memory, address, now));
            }
        }
        if self.window.as_ref().is_some_and(|window| self.is_outdated(window)) {
            self.close(system);
            self.unchanged_since = self.unchanged_since.filter(|_| self.selection.is_partial);
        }
    }

    fn chooser(&mut self, team: TeamId) -> Option<(&Memory, &mut Chooser)> {
        let KnownProcess { memory, choosers } = self.known.get_mut(&team.0)?;
        Some((memory, choosers.entry(team).or_insert_with(|| Chooser::new(self.hardware.line_bytes, &mut self.random))))
    }

    fn is_outdated(&self, window: &OpenWindow) -> bool {
        let selected = self.selection.threads();
        if self.selection.is_partial {
            // Other threads of its processes still tell what the watched ones do.
            return !window.teams.iter().all(|armed| selected.clone().any(|thread| thread.pid == armed.watched.pid));
        }
        let armed = selected.clone().filter(|thread| window.teams.iter().any(|it| it.has_thread(thread.id)));
        let covered: f64 = armed.map(|thread| thread.utilisation).sum();
        covered < COVERED_SHARE * selected.map(|thread| thread.utilisation).sum::<f64>()
    }

    /// Returns the cost since the last call.
    fn charge(&mut self, system: &impl System) -> f64 {
        let now = system.seconds();
        let own_seconds = system.own_seconds();
        let hit_seconds = self.hardware.watchpoints.map_or(0.0, |costs| costs.hit_seconds);
        let slowed_seconds = if self.window.is_some() { self.slowdown * (now - self.charged_at) } else { 0.0 };
        let own_weight = if self.selection.has_spare_cpu { WEIGHT_OF_SPARE_CPU } else { 1.0 };
        let cost = own_weight * (own_seconds - self.charged_own_seconds) + self.uncharged_hits * hit_seconds;
        let cost = cost / self.selection.cores_sharing_delays() + slowed_seconds;
        self.budget.charge(now, cost);
        self.split_stores.pass(now - self.charged_at, self.window.is_some());
        self.charged_at = now;
        self.charged_own_seconds = own_seconds;
        self.uncharged_hits = 0.0;
        cost
    }

    /// Looks for new memory, if that is due.
    fn look_for_memory(&mut self, system: &impl System, pid: u32) -> Result<(), Loss> {
        let now = system.seconds();
        let known = self.known.entry(pid).or_default();
        if known.memory.wants_look(now) {
            let map = system.memory_map(pid).ok_or(Loss::MemoryNotFound)?;
            known.memory.look(&map, |addresses| system.present(pid, addresses), now, &mut self.random);
        }
        if known.memory.is_found() { Ok(()) } else { Err(Loss::MemoryNotFound) }
    }

    fn arm(&mut self, system: &mut impl System, team: &Team) -> Result<Option<ArmedTeam>, Loss> {
        if system.is_traced(team.id.0) {
            return Err(Loss::Debugger);
        }
        self.look_for_memory(system, team.id.0)?;
        let mut random = self.random.fork();
        let (memory, chooser) = self.chooser(team.id).ok_or(Loss::MemoryNotFound)?;
        let memory_bytes = memory.bytes();
        let mut words = chooser.choose(memory, &mut random);
        for word in &mut words {
            word.id = self.next_word;
            self.next_word += 1;
        }
        let mut armed = ArmedTeam::arm(system, team, words, &mut self.captured.losses);
        armed.iter_mut().for_each(|armed| armed.watched.memory_bytes = memory_bytes);
        Ok(armed)
    }

    fn open(&mut self, system: &mut impl System) {
        let selected = self.selection.teams.clone();
        system.keep_only(&Vec::from_iter(self.selection.threads().map(|thread| thread.id)));
        if self.known.len() > MOST_KNOWN {
            self.known.retain(|&pid, _| selected.iter().any(|team| team.id.0 == pid));
        }
        let mut teams = Vec::new();
        for team in &selected {
            match self.arm(system, team) {
                Ok(armed) => teams.extend(armed),
                Err(loss) => self.captured.losses.count(loss),
            }
        }
        if teams.is_empty() {
            return;
        }
        teams.iter_mut().for_each(|team| team.start_clocks(system));
        // A thread that is not running takes no interrupt.
        self.uncharged_hits += self.selection.busy_cores() * INTERRUPTS_FOR_WINDOW * INTERRUPT_OF_HIT;
        let arming_seconds = self.charge(system);
        self.history.note_arming(arming_seconds);
        let now = system.seconds();
        let age = now - *self.unchanged_since.get_or_insert(now);
        let has_partial_lines =
            teams.iter().any(|it| self.chooser(it.id).is_some_and(|(_, it)| it.has_partial_lines()));
        // Windows of one length could fall in step with the job's iterations.
        let seconds = self.history.window_seconds(age, has_partial_lines) * (0.75 + 0.5 * self.random.f64());
        self.window =
            Some(OpenWindow { start_seconds: now, planned_end: now + seconds, next_look: now + LOOK_SECONDS, teams });
    }

    fn note_hits(&mut self, hits: Vec<RawHit>) {
        self.uncharged_hits += hits.len() as f64;
        let Some(window) = &mut self.window else { return };
        for hit in hits {
            let team = window.teams.iter_mut().find(|team| team.has_thread(hit.thread));
            self.captured.hits.extend(team.and_then(|team| team.note_hit(hit)));
        }
    }

    /// Ends the window, if one is open.
    pub fn close(&mut self, system: &mut impl System) {
        let end_seconds = system.seconds();
        self.window.iter_mut().flat_map(|window| &mut window.teams).for_each(|it| it.stop_clocks(system));
        self.note_hits(system.disarm());
        self.charge(system);
        let Some(OpenWindow { start_seconds, teams, .. }) = self.window.take() else { return };
        let mut visited_bytes = 0.0;
        for team in &teams {
            let outcomes = team.outcomes();
            if let Some((memory, chooser)) = self.chooser(team.id) {
                chooser.learn(memory, &outcomes, end_seconds);
                visited_bytes += team.visited_bytes() * chooser.line_factor();
            }
        }
        let cpu_seconds = teams.iter().map(|team| team.watched.cpu_seconds).sum();
        let word_bytes = teams.iter().map(|team| team.watched.memory_bytes).fold(0.0, f64::max) / WATCHPOINTS as f64;
        self.split_stores.note_window(visited_bytes, cpu_seconds, word_bytes);
        let cache_bytes: f64 = teams.iter().map(|team| team.watched.cache_bytes).sum();
        let most_visits = teams.iter().map(ArmedTeam::most_visits).max().unwrap_or(0);
        self.history.note_window(end_seconds - start_seconds, visited_bytes / cache_bytes.max(1.0), most_visits);
        let teams = teams.into_iter().map(|team| team.finish(end_seconds)).collect();
        self.captured.windows.push(WatchedWindow { start_seconds, end_seconds, teams });
    }

    /// Finds buffers that come and go within a window. Returns whether the window must end, for new memory or a debugger.
    fn look_around(&mut self, system: &impl System) -> bool {
        let now = system.seconds();
        let Some(window) = self.window.as_mut().filter(|window| now >= window.next_look) else { return false };
        window.next_look = now + LOOK_SECONDS;
        let watched = Vec::from_iter(window.teams.iter().map(|team| (team.watched.pid, team.watched.memory_bytes)));
        watched.into_iter().any(|(pid, memory_bytes)| {
            let _ = self.look_for_memory(system, pid);
            self.known[&pid].memory.has_outgrown(memory_bytes) || system.is_traced(pid)
        })
    }

    /// Does what is due, and waits for the next thing to do.
    pub fn step(&mut self, system: &mut impl System) {
        self.charge(system);
        let now = system.seconds();
        let Some(window) = &mut self.window else {
            let wait_seconds = self.budget.wait_seconds(self.history.least_cost(self.slowdown));
            if wait_seconds > 0.0 {
                // Even a thread's clock takes time at each switch.
                if self.slowdown > 0.0 && wait_seconds > LONG_WAIT_SECONDS {
                    system.keep_only(&[]);
                }
                system.wait(now + wait_seconds.min(LOOK_SECONDS));
            } else {
                self.open(system);
                if self.window.is_none() {
                    system.wait(now + LOOK_SECONDS);
                }
            }
            return;
        };
        let end = window.planned_end.min(now + self.budget.affordable_seconds(self.slowdown));
        let grants: usize = window.teams.iter_mut().map(|team| team.renew_grants(system)).sum();
        self.uncharged_hits += grants as f64 * INTERRUPTS_FOR_GRANT * INTERRUPT_OF_HIT;
        let next =
            window.teams.iter().map(ArmedTeam::next_grant).fold(end.min(now + self.history.poll_seconds()), f64::min);
        self.note_hits(system.wait(next));
        if system.seconds() >= end || self.look_around(system) {
            self.close(system);
        }
    }
}
