//! The steps of a run, in the order in which they are taken.

use super::options::{CEILING_LOOPS, Coverage, Depth, KEY_KERNELS, Loop, Options, STREAM_KERNELS, loops};
use super::pace::Pace;
use super::points;
use super::sizing::{self, BufferPlan};
use super::step::{Counts, Priority, Step, Work};
use super::targets::{Target, targets};
use crate::machine::memory::Room;
use crate::record::{AllowedPart, Concern, Domain, FillOrder, Level, Machine};
use crate::usage::{self, WrongUsage};
use anyhow::{Context, Result, bail};

/// Long enough for multiplexed counters to take their turns.
const IDLE_SECONDS: f64 = 0.2;

/// A domain whose CPUs are another's, so that one measurement stands for both.
#[derive(Clone, Debug)]
pub struct Alias {
    pub target: Target,
    pub of: Domain,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(super) steps: Vec<Step>,
    pub(super) aliases: Vec<Alias>,
    /// Domains with unequal parts, whose references are those parts' sums.
    pub(super) sums: Vec<Target>,
    pub(super) placement: FillOrder,
    pub(super) budget_seconds: f64,
    pub(super) depth: Depth,
    pub(super) concerns: Vec<Concern>,
}

/// The node's domains, each set of CPUs once.
struct Domains {
    distinct: Vec<Target>,
    aliases: Vec<Alias>,
}

impl Domains {
    fn of(machine: &Machine, buffers: &[BufferPlan], options: &Options) -> Self {
        let mut domains = Self { distinct: Vec::new(), aliases: Vec::new() };
        for target in targets(machine, buffers, options) {
            match domains.distinct.iter().find(|earlier| earlier.allowed == target.allowed) {
                Some(earlier) => domains.aliases.push(Alias { target, of: earlier.domain }),
                None => domains.distinct.push(target),
            }
        }
        domains
    }

    /// Whether the target goes by such a name, its own or an alias.
    fn is_called(&self, target: &Target, is_wanted: impl Fn(Domain) -> bool) -> bool {
        is_wanted(target.domain) || self.aliases.iter().any(|it| it.of == target.domain && is_wanted(it.target.domain))
    }

    fn numa(&self) -> impl Iterator<Item = &Target> {
        self.distinct.iter().filter(|target| target.domain.is_numa())
    }

    /// One NUMA domain of each kind, unless the user names another domain or asks for more cores than it has.
    fn swept(&self, options: &Options) -> Result<Vec<&Target>> {
        let needed = options.sweep_counts.iter().flatten().copied().chain(options.threads).max().unwrap_or(1);
        let fits = |target: &&Target| target.order.len() >= needed;
        let too_few = || format!("there are not {needed} CPUs to sweep over; see `memsat topology`");
        if let Some(wanted) = options.sweep_domain {
            let Some(target) = self.distinct.iter().find(|target| self.is_called(target, |name| name == wanted)) else {
                let all = self.distinct.iter().chain(self.aliases.iter().map(|alias| &alias.target));
                let names: Vec<String> = all.map(|target| target.domain.to_string()).collect();
                bail!("there is no domain '{wanted}' here; choose from {}", names.join(", "));
            };
            return Ok(vec![Some(target).filter(fits).with_context(too_few)?]);
        }
        let numa: Vec<&Target> =
            self.numa().filter(|it| options.all_domains || it.twin_of.is_none()).filter(fits).collect();
        if numa.is_empty() { Ok(vec![self.distinct.iter().find(fits).with_context(too_few)?]) } else { Ok(numa) }
    }

    fn referenced(&self, swept: &[&Target], options: &Options) -> Vec<&Target> {
        let is_wanted = |target: &&Target| match options.coverage {
            Coverage::Everything | Coverage::Kernels(_) => true,
            Coverage::Sockets(_) => self.is_called(target, Domain::is_socket),
            Coverage::Node(_) => self.is_called(target, |name| name == Domain::Node),
            Coverage::ForSweeps => {
                // The self-check needs each socket on its own.
                let is_socket = self.is_called(target, Domain::is_socket);
                let serves =
                    |it: &&Target| it.domain == target.domain || is_socket && target.allowed.meets(&it.allowed);
                options.sweeps.iter().any(|sweep| sweep.level == Level::Memory) && swept.iter().any(serves)
            }
        };
        let has_threads = |target: &&Target| options.threads.is_none_or(|threads| threads <= target.order.len());
        self.distinct.iter().filter(is_wanted).filter(has_threads).collect()
    }

    fn partial(&self) -> Option<Concern> {
        let part = |it: &Target| AllowedPart { domain: it.domain, cores: it.cores, domain_cores: it.domain_cores };
        let parts: Vec<AllowedPart> = self.numa().filter(|it| it.cores < it.domain_cores).map(part).collect();
        (!parts.is_empty()).then_some(Concern::PartialDomain { parts })
    }
}

fn kernels_of(coverage: &Coverage) -> Vec<Loop> {
    match coverage {
        Coverage::Kernels(kernels) | Coverage::Sockets(kernels) | Coverage::Node(kernels) => kernels.clone(),
        Coverage::Everything => loops(STREAM_KERNELS),
        Coverage::ForSweeps => loops(KEY_KERNELS),
    }
}

fn budget_seconds(machine: &Machine, depth: Depth) -> f64 {
    match depth {
        Depth::Full => 48.0,
        Depth::Quick => 10.0,
        // A few cores show no plateau, however long they are timed.
        Depth::Brief => (1.0 + 0.3 * machine.topology.cores_in(&machine.topology.allowed) as f64).min(7.0),
    }
}

/// The NUMA nodes that have memory which we may use.
fn memory_nodes(machine: &Machine) -> Vec<u32> {
    let is_allowed = |id: u32| machine.settings.allowed_memory_nodes.as_ref().is_none_or(|nodes| nodes.contains(id));
    let nodes = machine.topology.numa_nodes.iter().filter(|node| node.memory_bytes != Some(0));
    nodes.map(|node| node.id).filter(|&id| is_allowed(id)).collect()
}

fn each_core(machine: &Machine, buffers: &[BufferPlan]) -> Target {
    let mut node = Target::default();
    node.order = sizing::cores_by_domain(&machine.topology, buffers);
    node.cores = node.order.len();
    node
}

/// More threads than that would be throttled.
fn within_quota(machine: &Machine, mut node: Target) -> Target {
    node.order.truncate(machine.settings.cpu_quota.map_or(usize::MAX, |quota| (quota as usize).max(1)));
    node.cores = node.order.len();
    node
}

impl Plan {
    pub fn new(machine: &Machine, room: Room, options: &Options) -> Result<Self> {
        let buffers = sizing::buffers(machine, room, options)?;
        let domains = Domains::of(machine, &buffers.plans, options);
        let most = domains.distinct.iter().map(|target| target.order.len()).max().unwrap_or(0);
        if let Some(threads) = options.threads.filter(|&threads| threads > most) {
            let message = format!("--threads {threads} is more than the {most} CPUs that can be used");
            return Err(usage::error(message + "; see `memsat topology`"));
        }
        let swept = domains.swept(options).context(WrongUsage)?;
        let extra_sweeps = (options.sweeps.len() * if options.all_domains { swept.len() } else { 1 }).saturating_sub(1);
        let mut plan = Self {
            placement: options.placement,
            budget_seconds: budget_seconds(machine, options.depth) * (1.0 + 0.2 * extra_sweeps as f64),
            depth: options.depth,
            concerns: buffers.concern.into_iter().chain(domains.partial()).collect(),
            ..Self::idle(IDLE_SECONDS)
        };
        let node = within_quota(machine, each_core(machine, &buffers.plans));
        plan.add(&Target::default(), Work::Place(buffers.plans), Priority::Answer);
        plan.add_references(&domains, &domains.referenced(&swept, options), options);
        plan.add_sweeps(machine, &domains, &swept, options)?;
        if let Some(first) = domains.numa().next() {
            if options.profile {
                plan.add(first, Work::Sizes, Priority::Last);
                plan.add(
                    &node,
                    Work::Roofs { working_sets: sizing::cache_working_sets(&machine.topology) },
                    Priority::Last,
                );
                plan.add(first, Work::Latency, Priority::Last);
            }
            if options.wants_matrix(&machine.topology) {
                let (domains, memory_nodes) = (domains.numa().cloned().collect(), memory_nodes(machine));
                plan.add(first, Work::NumaMatrix { domains, memory_nodes }, Priority::Last);
            }
        }
        // What matters most is measured first, so that neither a slow node nor Ctrl-C costs the answer.
        plan.steps.sort_by_key(|step| step.priority);
        plan.aliases = domains.aliases;
        Ok(plan)
    }

    /// Only looks at the node, for this long.
    pub fn idle(seconds: f64) -> Self {
        let mut plan = Self::default();
        plan.add(&Target::default(), Work::Idle { seconds }, Priority::Answer);
        plan
    }

    /// Tests each core.
    pub fn cores(machine: &Machine, room: Room) -> Result<Self> {
        let buffers = sizing::buffers(machine, room, &Options::default())?.plans;
        let node = each_core(machine, &buffers);
        let mut plan = Self::default();
        plan.add(&node, Work::Place(buffers), Priority::Last);
        plan.add(&node, Work::Cores, Priority::Last);
        Ok(plan)
    }

    /// Only the roofs, on arrays that are just large enough.
    pub fn roofs(machine: &Machine, room: Room) -> Result<Self> {
        let topology = &machine.topology;
        let working_sets = sizing::cache_working_sets(topology);
        let cores = topology.domains().iter().map(|it| topology.cores_in(&it.cpus.and(&topology.allowed))).max();
        let array_bytes = (working_sets.last().unwrap_or(&0) * cores.unwrap_or(1) as u64).max(1 << 20);
        let buffers =
            sizing::buffers(machine, room, &Options { array_bytes: Some(array_bytes), ..Options::default() })?;
        let node = within_quota(machine, each_core(machine, &buffers.plans));
        let mut plan = Self::default();
        plan.add(&node, Work::Place(buffers.plans), Priority::Last);
        plan.add(&node, Work::Roofs { working_sets }, Priority::Last);
        Ok(plan)
    }

    /// The seconds that the whole plan is expected to take, before anything is measured.
    pub fn estimate(&self) -> f64 {
        Pace::new(self.depth, false).expect(self.steps.iter(), self.budget_seconds)
    }

    fn add(&mut self, target: &Target, work: Work, priority: Priority) {
        self.steps.push(Step { target: target.clone(), work, priority });
    }

    fn add_references(&mut self, domains: &Domains, referenced: &[&Target], options: &Options) {
        let is_measured = |domain: &Domain| referenced.iter().any(|target| target.domain == *domain);
        for (index, &target) in referenced.iter().enumerate() {
            let joins_measured = target.parts.len() > 1 && target.parts.iter().all(is_measured);
            let repeats_measured = target.twin_of.as_ref().is_some_and(is_measured);
            if joins_measured && !target.is_even && options.threads.is_none() {
                self.sums.push(target.clone());
                continue;
            }
            let counts = match options.threads {
                Some(threads) => Counts { threads: vec![threads], refine: false },
                None if joins_measured || repeats_measured => Counts { threads: Vec::new(), refine: false },
                None => Counts { threads: points::scan_counts(target), refine: true },
            };
            let is_lesser = repeats_measured && !domains.is_called(target, Domain::is_socket);
            let priority = if is_lesser { Priority::Twin } else { Priority::Reference };
            let scan_priority = match index {
                0 if counts.refine => Priority::Answer,
                _ if counts.refine && target.domain.is_numa() => Priority::Curve,
                _ => priority,
            };
            self.add(target, Work::Scan(counts), scan_priority);
            let (mut kernels, is_brief) = (kernels_of(&options.coverage), options.depth == Depth::Brief);
            if is_brief && index > 0 && !domains.is_called(target, |name| name == Domain::Node) {
                kernels.retain(|it| CEILING_LOOPS.contains(it));
            }
            self.add(target, Work::Kernels { kernels, threads: None, is_tuned: !is_brief }, priority);
        }
    }

    fn add_sweeps(&mut self, machine: &Machine, domains: &Domains, swept: &[&Target], options: &Options) -> Result<()> {
        let given = options.threads.map(|threads| vec![threads]).or(options.sweep_counts.clone());
        for request in &options.sweeps {
            for &target in swept {
                let mut stands_for = Vec::new();
                if !options.all_domains && options.sweep_domain.is_none() {
                    stands_for
                        .extend(domains.numa().filter(|it| it.twin_of == Some(target.domain)).map(|it| it.domain));
                }
                let counts = match given.clone() {
                    Some(threads) => Counts { threads, refine: false },
                    None => Counts {
                        threads: points::sweep_counts(target, options),
                        refine: request.level == Level::Memory,
                    },
                };
                let bytes_per_thread = sizing::bytes_per_thread(&machine.topology, &target.allowed, request.level)?;
                let (kernel, level) = (request.kernel, request.level);
                self.add(target, Work::Sweep { kernel, level, bytes_per_thread, counts, stands_for }, Priority::Curve);
            }
        }
        Ok(())
    }
}
