//! Names and phrases that pages and figures share.

use super::document::MISSING;
use crate::record::{
    Ceiling, Check, CpuSet, Domain, Finding, FlopsDoubt, Knee, Level, Precision, Record, SlowCause, Source, Stores,
    Sweep, Symbol, Verdict, word,
};
use crate::text;
use crate::thresholds::{FALLEN, SAME_RATE};

pub fn cell(value: Option<f64>) -> String {
    value.map_or(MISSING.into(), text::number)
}

pub fn share_cell(share: Option<f64>) -> String {
    share.map_or(MISSING.into(), text::percent)
}

pub fn spread_cell(spread: Option<f64>) -> String {
    spread.map_or(MISSING.into(), |spread| format!("±{:.1}%", 100.0 * spread))
}

pub fn verdict(verdict: Verdict) -> String {
    word(verdict).replace('_', " ")
}

/// What was watched: the command as a shell would take it, or the process.
pub fn subject(check: &Check) -> String {
    match check.pid {
        Some(pid) => format!("process {pid}"),
        None => {
            let command = shlex::try_join(check.command.iter().map(String::as_str)).unwrap_or_default();
            // A launcher's or a shell's name alone does not tell one job from another.
            match check.programs.first().filter(|busiest| check.command.len() == 1 && !command.contains(*busiest)) {
                Some(busiest) => format!("{command} ({busiest})"),
                None => command,
            }
        }
    }
}

/// The same without folders and arguments.
pub fn program(check: &Check) -> String {
    let command = check.command.first().and_then(|path| path.rsplit('/').next());
    let is_named = |name: &&str| check.programs.first().is_none_or(|busiest| name.starts_with(busiest.as_str()));
    command.filter(is_named).or(check.programs.first().map(String::as_str)).map_or_else(|| subject(check), String::from)
}

/// "step.f90:88", or failing that the file or the library.
pub fn place(symbol: &Symbol) -> String {
    let line = symbol.line.map_or(String::new(), |line| format!(":{line}"));
    let library = symbol.library.split(".cpython-").next().unwrap_or_default();
    format!("{}{line}", symbol.file.as_deref().unwrap_or(library))
}

/// "1.2 to 1.3×", with as many digits as tell the two apart.
pub fn speedups(low: f64, high: f64) -> String {
    let digits = |value: f64| {
        if value >= 9.95 {
            0
        } else if high < 1.25 {
            2
        } else {
            1
        }
    };
    match [low, high].map(|value| format!("{value:.*}", digits(value))) {
        [low, high] if low == high => format!("{high}×"),
        [_, high] if (1.0..1.005).contains(&low) => format!("up to {high}×"),
        [low, high] => format!("{low} to {high}×"),
    }
}

/// For estimates that may be far below 1.
pub fn two_digits(value: f64) -> String {
    format!("{value:.*}", if value > 0.0 { (1.0 - value.log10().floor()).clamp(0.0, 4.0) as usize } else { 0 })
}

pub fn precision(precision: Precision) -> &'static str {
    if precision == Precision::Single { "single precision" } else { "double precision" }
}

pub fn arithmetic(own: Precision, is_vector: bool) -> String {
    format!("{}, {}", if is_vector { "vectors" } else { "scalar" }, precision(own))
}

pub fn flops_doubt(doubt: FlopsDoubt) -> &'static str {
    match doubt {
        FlopsDoubt::CodeNotRead => "Some of its code could not be read for them, as generated code cannot.",
        FlopsDoubt::NoAccessSeen => {
            "Iterations are counted by their accesses to arrays, and some of its arithmetic had none that was caught."
        }
        FlopsDoubt::ReusedQuickly => {
            "It uses its data again sooner than watchpoints can follow, so not all iterations were counted."
        }
        FlopsDoubt::Branches => "Branches may skip some of its arithmetic.",
        FlopsDoubt::Slowed => {
            "Its stores cross cache lines, so it ran slower while it was watched; that is allowed for by a model."
        }
        FlopsDoubt::Masks => "Masks may switch off some of its lanes.",
    }
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn stores(stores: Option<Stores>) -> &'static str {
    if stores == Some(Stores::Nontemporal) { "non-temporal" } else { "regular" }
}

/// For use in a sentence: "socket 0".
pub fn domain_name(domain: Domain) -> String {
    match domain {
        Domain::Node => "the node".into(),
        Domain::Socket(id) => format!("socket {id}"),
        Domain::Numa(id) => format!("NUMA domain {id}"),
        Domain::Link(id) => format!("one L3 group's link in NUMA domain {id}"),
    }
}

/// Several, with the NUMA domains as ranges: "socket 0, NUMA domains 1-3,5".
pub fn domain_names(domains: &[Domain]) -> String {
    let numa: CpuSet =
        domains.iter().filter_map(|it| if let Domain::Numa(id) = it { Some(*id) } else { None }).collect();
    let apart = domains.iter().filter(|domain| !domain.is_numa() || numa.len() == 1);
    let mut names: Vec<String> = apart.map(|&domain| domain_name(domain)).collect();
    if numa.len() > 1 {
        names.push(format!("NUMA domains {numa}"));
    }
    text::some_of(&names)
}

/// What users know a domain as: a NUMA domain that is a whole socket is the socket.
pub fn known_as(record: &Record, domain: Domain) -> Domain {
    let topology = &record.machine.topology;
    let cpus = topology.cpus_of(domain).filter(|_| domain.is_numa());
    let socket = topology.packages.iter().find(|package| Some(&package.cpus) == cpus.as_ref());
    socket.map_or(domain, |socket| Domain::Socket(socket.id))
}

pub fn domain(record: &Record, domain: Domain) -> String {
    domain_name(known_as(record, domain))
}

/// Whether its ends differ by enough to be worth giving both.
pub fn is_range(ceiling: Ceiling) -> bool {
    ceiling.high > SAME_RATE * ceiling.low
}

/// "Jacobi", "Triad with non-temporal stores", "Load in L2".
pub fn sweep(sweep: &Sweep) -> String {
    let kernel = if sweep.kernel == "jacobi2d" { "Jacobi".into() } else { capitalised(&sweep.kernel) };
    let stores = if sweep.stores == Some(Stores::Nontemporal) { " with non-temporal stores" } else { "" };
    let level =
        if sweep.level == Level::Memory { String::new() } else { format!(" in {}", word(sweep.level).to_uppercase()) };
    format!("{kernel}{stores}{level}")
}

pub fn machine(record: &Record) -> String {
    let kind = match record.model {
        Some(_) => ", a model and no measurement",
        None if record.machine.settings.virtual_machine => ", virtual machine",
        None => "",
    };
    format!("{}: {}{kind}", record.machine.host, record.machine.hardware())
}

/// "counted", marked if the counts cannot be trusted.
pub fn counted(record: &Record) -> &'static str {
    let checks = &record.counters.self_check;
    match record.counters.source {
        _ if checks.iter().any(|check| check.finding != Finding::Right) => "counted (failed self-check)",
        _ if record.model.is_some() => "counted in the model",
        Some(Source::Resctrl) => "estimated (resctrl)",
        Some(Source::Guessed) => "counted (guessed events)",
        Some(Source::Controller | Source::User) if checks.is_empty() => "counted (no self-check)",
        _ => "counted",
    }
}

/// The same for several nodes: one whose counts are in doubt marks the sum.
pub fn counted_on<'a>(records: impl IntoIterator<Item = &'a Record>) -> &'static str {
    records.into_iter().map(counted).find(|words| *words != "counted").unwrap_or("counted")
}

pub fn slow(cause: SlowCause) -> &'static str {
    match cause {
        SlowCause::Shared => "shared with another process",
        SlowCause::Arithmetic => "slow at arithmetic",
        SlowCause::Bandwidth => "slow to memory",
    }
}

/// A sentence to add if a curve ends far under its plateau.
pub fn decline(knee: &Knee) -> String {
    let sentence = |share| format!(" With more cores it falls again, to {} of that.", text::percent(share));
    knee.end_share.filter(|&share| share < FALLEN).map_or(String::new(), sentence)
}

pub fn gpu(gpu: &crate::record::Gpu) -> String {
    match gpu.is_gpu {
        true => format!("GPU {} ({})", gpu.device, gpu.name),
        false => format!("device {} ({}), which is no GPU", gpu.device, gpu.name),
    }
}
