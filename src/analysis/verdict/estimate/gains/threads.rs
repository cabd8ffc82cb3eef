//! Threads and ranks that hold each other up: a shared line, a lock, a serial part, or uneven work.

use super::super::profile::{Profile, largest, ranked, sums};
use super::super::team::{Team, surely_busiest_seconds};
use super::Saving;
use crate::record::{Change, Lock, Pattern, Symbol};
use crate::thresholds::{
    BUSY, RUN_SHARE, SAVING_REACHED, SECOND_BOUND, SHARED_ATOMIC, SHARED_WRITE, SPREAD_THREADS, SYNCHRONISING,
    TAKING_TURNS, USUAL_IMBALANCE, USUAL_WAITING,
};
use memsat_profiler::analysis::Tally;

/// Parts of the names of the C library's and the runtimes' locks.
const LOCKS: [&str; 7] =
    ["pthread_mutex", "lll_lock", "pthread_rwlock", "pthread_spin", "gomp_mutex", "_critical", "__kmp_acquire"];

fn is_lock(symbol: &Symbol) -> bool {
    LOCKS.iter().any(|part| symbol.name.contains(part))
}

fn is_python(symbol: &Symbol) -> bool {
    memsat_profiler::names::is_python(&symbol.library) || symbol.file.as_ref().is_some_and(|it| it.ends_with(".py"))
}

fn reached(seconds: f64) -> [f64; 2] {
    [SAVING_REACHED.start() * seconds, SAVING_REACHED.end() * seconds]
}

/// The wall time of that part of a function's samples.
fn seconds_of(profile: &Profile, tally: &Tally, cpu_seconds: f64) -> f64 {
    let seconds = profile.by_symbol.get(&tally.symbol).map_or(0.0, |totals| totals.seconds);
    if cpu_seconds > 0.0 { seconds * cpu_seconds / tally.cpu_seconds } else { 0.0 }
}

fn shared_line(profile: &Profile, team: &Team) -> Option<Saving> {
    let tallies =
        || profile.tallies.values().filter(|it| it.shared_seconds > 0.0 && !is_lock(&profile.symbols[it.symbol]));
    let functions =
        ranked(sums(tallies().map(|tally| (tally.symbol, seconds_of(profile, tally, tally.shared_seconds)))));
    let &(function, _) = functions.first()?;
    let all: f64 = functions.iter().map(|(_, seconds)| seconds).sum();
    let atomic: f64 = tallies().map(|tally| seconds_of(profile, tally, tally.atomic_seconds)).sum();
    let saved = |plain_factor: f64, atomic_factor: f64| all - (all - atomic) / plain_factor - atomic / atomic_factor;
    Some(Saving {
        change: Change::SharedLine {
            function: profile.symbols[function].clone(),
            array: profile.array_name(profile.tallies[&function].shared_array),
            share: all / profile.run_seconds,
        },
        functions: profile.main_names(&functions),
        seconds: [
            saved(*SHARED_WRITE.start(), *SHARED_ATOMIC.start()),
            saved(SHARED_WRITE.end() * team.cores, SHARED_ATOMIC.end() * team.cores),
        ],
    })
}

fn serial_part(profile: &Profile, team: &Team) -> Option<Saving> {
    let functions = ranked(team.serial.clone());
    Some(Saving {
        change: Change::Serial {
            function: profile.symbols[functions.first()?.0].clone(),
            share: team.serial_seconds() / profile.run_seconds,
            cores: team.cores as usize,
        },
        functions: profile.main_names(&functions),
        seconds: reached(team.serial.values().sum()),
    })
}

/// Of the work that several threads share, the part of the one that has most.
fn busiest_share(profile: &Profile, team: &Team, busiest_seconds: fn(&Tally) -> f64) -> f64 {
    let shared = || profile.tallies.values().filter(|tally| !team.serial.contains_key(&tally.symbol));
    shared().map(busiest_seconds).sum::<f64>() / shared().map(|tally| tally.cpu_seconds).sum::<f64>()
}

/// By their wall time, the functions that wait.
fn waiting_functions(profile: &Profile) -> Vec<(usize, f64)> {
    let parts = profile
        .work
        .iter()
        .flat_map(|(moment, _)| moment.time_shares().map(|(part, share)| (part, share * moment.seconds)));
    ranked(sums(
        parts
            .filter(|(it, _)| it.pattern == Pattern::Waiting)
            .filter_map(|(part, seconds)| Some((part.symbol?, seconds))),
    ))
}

fn working_functions(profile: &Profile, value: impl Fn(&Tally) -> f64) -> Vec<(usize, f64)> {
    let own =
        profile.tallies.values().filter(|tally| tally.cpu_seconds > 0.0 && !is_lock(&profile.symbols[tally.symbol]));
    ranked(sums(own.map(|tally| (tally.symbol, value(tally)))))
}

/// Either much time goes to the lock itself, or threads with equal work only ever run one at a time.
fn lock(profile: &Profile, team: &Team) -> Option<Saving> {
    let in_locks = profile.tallies.values().filter(|tally| is_lock(&profile.symbols[tally.symbol]));
    let contended_seconds: f64 = in_locks.map(|tally| seconds_of(profile, tally, tally.shared_seconds)).sum();
    let waits = waiting_functions(profile);
    let waits_in = waits.first().and_then(|&(function, _)| profile.symbols.get(function));
    let spinning_seconds: f64 =
        waits.iter().filter(|it| profile.symbols.get(it.0).is_some_and(is_lock)).map(|it| it.1).sum();
    let parallel_seconds = team.seconds - team.serial_seconds();
    let working_cores = (team.working_seconds - team.serial_seconds()) / parallel_seconds;
    let takes_turns = working_cores <= TAKING_TURNS
        && busiest_share(profile, team, |tally| tally.busiest_thread_seconds)
            <= SPREAD_THREADS.min(BUSY / working_cores)
        && team.waiting_seconds >= RUN_SHARE * team.seconds
        // Threads that queue for a CPU run one after another without any lock.
        && team.oversubscribed_seconds < team.seconds / 2.0
        && !waits_in.is_some_and(|it| it.name.starts_with("MPI_") || it.name.contains("barrier"));
    let least_seconds = RUN_SHARE / 2.0 * team.seconds;
    let is_contended = contended_seconds >= least_seconds
        || spinning_seconds >= least_seconds.max(SECOND_BOUND * team.waiting_seconds);
    if !takes_turns && !is_contended {
        return None;
    }
    let functions = working_functions(profile, |tally| tally.cpu_seconds);
    let function = profile.symbols[functions.first()?.0].clone();
    let in_python = functions.iter().filter(|it| is_python(&profile.symbols[it.0])).map(|it| it.1).sum::<f64>();
    let is_pythons = takes_turns && in_python >= SECOND_BOUND * functions.iter().map(|it| it.1).sum::<f64>();
    // Handing a lock over takes time in the kernel and in the cache, which would be gone too.
    let own_cores = (working_cores - contended_seconds * team.cores / parallel_seconds).max(0.0)
        / if is_pythons { 1.0 } else { TAKING_TURNS };
    let most_seconds = parallel_seconds * (1.0 - own_cores / team.cores);
    Some(Saving {
        change: Change::Lock {
            lock: if is_pythons { Lock::Python } else { Lock::Other },
            function,
            cores: team.cores as usize,
        },
        functions: profile.main_names(&functions),
        seconds: [reached(team.waiting_seconds + contended_seconds)[0], reached(most_seconds)[1].min(parallel_seconds)],
    })
}

fn waiting(profile: &Profile, team: &Team) -> Option<Saving> {
    let working_cores = (team.working_seconds - team.serial_seconds()) / (team.seconds - team.serial_seconds());
    // One thread's excess must explain half of the waiting.
    let has_slowest_thread =
        busiest_share(profile, team, surely_busiest_seconds) >= (1.0 / team.cores).midpoint(1.0 / working_cores);
    let beyond_its_share = |tally: &Tally| surely_busiest_seconds(tally) - tally.cpu_seconds / team.cores;
    let uneven =
        working_functions(profile, |it| if team.serial.contains_key(&it.symbol) { 0.0 } else { beyond_its_share(it) });
    let uneven = largest(uneven).map(|(function, _)| function).filter(|_| has_slowest_thread);
    let busiest = working_functions(profile, |tally| tally.cpu_seconds).first().map(|it| it.0);
    let waits_in = waiting_functions(profile).first().map(|it| it.0);
    let symbol = |number: Option<usize>| profile.symbols.get(number?).cloned();
    let [least, most] = reached(team.waiting_seconds);
    let usual_share = if has_slowest_thread { USUAL_IMBALANCE } else { USUAL_WAITING };
    (team.waiting_seconds > usual_share * team.seconds).then(|| Saving {
        change: Change::Waiting {
            share: team.waiting_seconds / profile.run_seconds,
            waits_in: symbol(waits_in),
            uneven: symbol(uneven),
        },
        functions: profile.names(uneven.or(busiest).into_iter().chain(waits_in)),
        seconds: [if has_slowest_thread { least } else { SYNCHRONISING * team.waiting_seconds }, most],
    })
}

pub fn savings(profile: &Profile, team: &Team) -> Vec<Saving> {
    if team.cores < 2.0 {
        return Vec::new();
    }
    let held_up = lock(profile, team).or_else(|| waiting(profile, team));
    [shared_line(profile, team), serial_part(profile, team), held_up].into_iter().flatten().collect()
}
