//! CPU lists as users type them: kernel numbers (`0-3,8`) or LIKWID's domain syntax (`S0:0-9`, `M1`).

use crate::record::{CpuSet, Topology, deal};
use anyhow::{Context, Result, bail, ensure};

const LENGTH_LIMIT: usize = 64 << 10;

/// The CPUs in the order given, each once. All must be allowed.
pub fn resolve(expression: &str, topology: &Topology) -> Result<Vec<u32>> {
    ensure!(expression.len() <= LENGTH_LIMIT, "the CPU list is over the limit of {LENGTH_LIMIT} characters");
    let mut cpus = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for term in expression.to_ascii_uppercase().split('@') {
        cpus.extend(resolve_term(term.trim(), topology)?.into_iter().filter(|&cpu| seen.insert(cpu)));
    }
    ensure!(!cpus.is_empty(), "'{expression}' names no allowed CPU; this process may use {}", topology.allowed);
    Ok(cpus)
}

fn resolve_term(term: &str, topology: &Topology) -> Result<Vec<u32>> {
    let number = |text: &str| {
        text.parse::<u16>()
            .ok()
            .filter(|&count| count > 0)
            .map(usize::from)
            .with_context(|| format!("'{text}' in '{term}' is not a count from 1 to 65535"))
    };
    let by_index = |domain: &str, list: &str| {
        let cpus = cores_first(&domain_cpus(domain, topology)?, topology);
        pick(list, |index| {
            cpus.get(index as usize)
                .copied()
                .with_context(|| format!("{domain} has only {} allowed CPUs, so no index {index}", cpus.len()))
        })
    };
    let expression = |domain: &str, count: &str, chunk: usize, stride: usize| {
        let (cpus, count) = (siblings_adjacent(&domain_cpus(domain, topology)?, topology), number(count)?);
        ensure!(count <= cpus.len(), "{domain} has only {} allowed CPUs, not {count}", cpus.len());
        Ok((0..count).map(|index| cpus[(index / chunk * stride + index % chunk) % cpus.len()]).collect())
    };
    match term.split(':').collect::<Vec<_>>()[..] {
        [list] if !list.starts_with(char::is_alphabetic) => pick(list, |cpu| {
            ensure!(
                topology.allowed.contains(cpu),
                "CPU {cpu} is not available; this process may use {}",
                topology.allowed
            );
            Ok(cpu)
        }),
        [domain] => Ok(siblings_adjacent(&domain_cpus(domain, topology)?, topology)),
        [kind, "SCATTER"] => {
            Ok(deal(domains(kind, topology)?.iter().map(|cpus| cores_first(cpus, topology)).collect()))
        }
        ["L", list] => by_index("N", list),
        ["E", domain, count] => expression(domain, count, 1, 1),
        ["E", domain, count, chunk, stride] => expression(domain, count, number(chunk)?, number(stride)?),
        ["L", domain, list] | [domain, list] => by_index(domain, list),
        _ => bail!("cannot read the CPU list '{term}'; write 0-3,8 or S0:0-9 or M1 or E:N:4:1:2"),
    }
}

fn pick(list: &str, cpu_for: impl Fn(u32) -> Result<u32>) -> Result<Vec<u32>> {
    let mut cpus = Vec::new();
    for range in list.split([',', ' ']).filter(|range| !range.is_empty()) {
        for number in CpuSet::parse_range(range)? {
            cpus.push(cpu_for(number)?);
        }
    }
    Ok(cpus)
}

/// The allowed CPUs of each domain of a kind.
fn domains(kind: &str, topology: &Topology) -> Result<Vec<CpuSet>> {
    let mut all: Vec<CpuSet> = match kind {
        "N" => vec![topology.online.clone()],
        "S" => topology.packages.iter().map(|package| package.cpus.clone()).collect(),
        "M" => topology.domains().into_iter().map(|node| node.cpus).collect(),
        "C" => topology.caches_at(3).map(|(cpus, _)| cpus.clone()).collect(),
        _ => bail!("'{kind}' is no CPU domain; use kernel numbers (0-3,8), N, S0 (socket), M0 (NUMA) or C0 (L3 cache)"),
    };
    if kind == "C" {
        all.sort_by_key(|cpus| (cpus.first().and_then(|cpu| topology.socket_of(cpu)), cpus.first()));
    }
    Ok(all.iter().map(|cpus| cpus.and(&topology.allowed)).collect())
}

fn domain_cpus(name: &str, topology: &Topology) -> Result<CpuSet> {
    let kind = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let all = domains(kind, topology)?;
    let index = if name == "N" { Some(0) } else { name[kind.len()..].parse::<usize>().ok() };
    index.and_then(|index| all.get(index).cloned()).with_context(|| {
        format!("there is no domain {name}; this node has {} of kind {kind}, counted from {kind}0", all.len())
    })
}

fn threads_by_core(cpus: &CpuSet, topology: &Topology) -> Vec<Vec<u32>> {
    let mut cores: Vec<Vec<u32>> = topology.cores.iter().map(|core| core.and(cpus).iter().collect()).collect();
    cores.retain(|threads| !threads.is_empty());
    cores.sort_by_key(|threads| topology.socket_of(threads[0]));
    cores
}

fn siblings_adjacent(cpus: &CpuSet, topology: &Topology) -> Vec<u32> {
    threads_by_core(cpus, topology).concat()
}

fn cores_first(cpus: &CpuSet, topology: &Topology) -> Vec<u32> {
    deal(threads_by_core(cpus, topology))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Node;

    #[test]
    fn likwid_expressions_give_likwids_order() {
        // Socket 0 is 0,4,1,5 and socket 1 is 2,6,3,7.
        let topology = Node { sockets: 2, cores_per_group: 2, threads: 2, ..Node::default() }.machine().topology;
        let cases: [(&str, &[u32]); 9] = [
            ("4,0-2", &[4, 0, 1, 2]),
            ("S0:0-2", &[0, 1, 4]),
            ("l:s0:0-2", &[0, 1, 4]),
            ("M1", &[2, 6, 3, 7]),
            ("C1:1", &[3]),
            ("E:N:4", &[0, 4, 1, 5]),
            ("E:N:4:1:2", &[0, 1, 2, 3]),
            ("S:scatter", &[0, 2, 1, 3, 4, 6, 5, 7]),
            ("S0:0@S1:0", &[0, 2]),
        ];
        for (expression, cpus) in cases {
            assert_eq!(resolve(expression, &topology).unwrap(), cpus, "{expression}");
        }
        for wrong in ["8", "S2", "S0:4", "X1", "E:N:9", "E:N:2:0:1", "", "S"] {
            assert!(resolve(wrong, &topology).is_err(), "{wrong}");
        }
    }
}
