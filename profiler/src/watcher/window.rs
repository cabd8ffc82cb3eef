//! One window: the same words, watched in all chosen threads of each team.

use crate::capture::{RawHit, System};
use crate::plan::{FULL_GRANT, Grant, Outcome, Team, TeamId, hot_pause};
use crate::samples::{Hit, Losses, WatchedTeam, Word};
use std::collections::BTreeMap;

/// Two words of a line whose first hits are this near each other were used together.
const FIRST_HITS_APART_SECONDS: f64 = 1e-3;

struct ArmedThread {
    /// At the window's start.
    cpu_seconds: f64,
    /// For each word.
    grants: Vec<Grant>,
}

#[derive(Clone, Default)]
struct Seen {
    first_hit: Option<f64>,
    visits: u32,
}

pub struct ArmedTeam {
    pub id: TeamId,
    pub watched: WatchedTeam,
    threads: BTreeMap<u32, ArmedThread>,
    hot_pause: f64,
    /// For each word.
    seen: Vec<Seen>,
}

impl ArmedTeam {
    /// `None` if no thread could be armed.
    pub fn arm(system: &mut impl System, team: &Team, words: Vec<Word>, losses: &mut Losses) -> Option<Self> {
        let addresses = Vec::from_iter(words.iter().map(|word| word.address));
        let mut threads = BTreeMap::new();
        for thread in &team.threads {
            let grants = vec![Grant::new(system.seconds()); words.len()];
            match system.arm(team.id.0, thread.id, &addresses, FULL_GRANT) {
                Ok(()) => _ = threads.insert(thread.id, ArmedThread { cpu_seconds: 0.0, grants }),
                Err(loss) => losses.count(loss),
            }
        }
        let busy_cores = team.threads.iter().map(|thread| thread.utilisation).sum();
        (!threads.is_empty()).then(|| Self {
            id: team.id,
            threads,
            hot_pause: hot_pause(team.cache_bytes, busy_cores),
            seen: vec![Seen::default(); words.len()],
            watched: WatchedTeam { pid: team.id.0, cache_bytes: team.cache_bytes, words, ..Default::default() },
        })
    }

    pub fn start_clocks(&mut self, system: &impl System) {
        self.threads.iter_mut().for_each(|(&id, thread)| thread.cpu_seconds = system.cpu_seconds(id));
    }

    pub fn stop_clocks(&mut self, system: &impl System) {
        let used = self.threads.iter().map(|(&id, thread)| system.cpu_seconds(id) - thread.cpu_seconds);
        self.watched.cpu_seconds = used.sum();
    }

    pub fn has_thread(&self, thread: u32) -> bool {
        self.threads.contains_key(&thread)
    }

    pub fn note_hit(&mut self, hit: RawHit) -> Option<Hit> {
        let index = self.watched.words.iter().position(|word| word.address == hit.word_address)?;
        let grant = &mut self.threads.get_mut(&hit.thread)?.grants[index];
        let is_visit = grant.note_hit(hit.seconds, self.hot_pause);
        let hits_left = grant.hits_left();
        self.seen[index].visits += u32::from(is_visit);
        self.seen[index].first_hit.get_or_insert(hit.seconds);
        let RawHit { thread, word_address, seconds, cpu, address, source, destination, regions } = hit;
        let word = self.watched.words[index].id;
        let pid = self.watched.pid;
        Some(Hit {
            word,
            word_address,
            pid,
            thread,
            hits_left,
            seconds,
            cpu,
            address,
            source,
            destination,
            regions,
            ..Hit::default()
        })
    }

    pub fn next_grant(&self) -> f64 {
        self.threads.values().flat_map(|thread| &thread.grants).filter_map(Grant::due).fold(f64::INFINITY, f64::min)
    }

    /// Returns how many watchpoints were switched on again.
    pub fn renew_grants(&mut self, system: &mut impl System) -> usize {
        let now = system.seconds();
        let mut count = 0;
        for (&id, thread) in &mut self.threads {
            for (index, grant) in thread.grants.iter_mut().enumerate() {
                if let Some(since) = grant.blind_since().filter(|_| grant.due() <= Some(now)) {
                    let word = &mut self.watched.words[index];
                    if system.grant(id, word.address, grant.next_hits()) {
                        grant.renew(system.seconds());
                        word.blind.push([since, system.seconds()]);
                    } else {
                        grant.give_up();
                    }
                    count += 1;
                }
            }
        }
        count
    }

    /// The bytes that were visited, roughly.
    pub fn visited_bytes(&self) -> f64 {
        self.watched.words.iter().zip(&self.seen).map(|(word, seen)| word.bytes * f64::from(seen.visits)).sum()
    }

    pub fn most_visits(&self) -> u32 {
        self.seen.iter().map(|seen| seen.visits).max().unwrap_or(0)
    }

    pub fn outcomes(&self) -> Vec<Outcome> {
        let outcome = |(index, (word, seen)): (usize, (&Word, &Seen))| {
            let is_with = |other: &Seen| {
                seen.first_hit.zip(other.first_hit).is_some_and(|(a, b)| (a - b).abs() < FIRST_HITS_APART_SECONDS)
            };
            let others =
                self.seen.iter().enumerate().filter(|&(other, _)| other != index && word.tests_line && seen.visits > 0);
            Outcome {
                address: word.address,
                was_visited: seen.visits > 0,
                neighbours: others.map(|(_, it)| is_with(it)).collect(),
            }
        };
        self.watched.words.iter().zip(&self.seen).enumerate().map(outcome).collect()
    }

    pub fn finish(mut self, end_seconds: f64) -> WatchedTeam {
        for thread in self.threads.values() {
            for (word, grant) in self.watched.words.iter_mut().zip(&thread.grants) {
                word.blind.extend(grant.blind_since().map(|since| [since, end_seconds.max(since)]));
            }
        }
        self.watched
    }
}
