//! The flops of each loop: those in its instructions, times its rate of iterations.
//!
//! The rate is that at which its instructions touch words, over the words that one iteration touches. A part of the code
//! that touches none takes its rate from the loop around it. Few words are watched, so where the pace of a loop's addresses
//! lies within their range, that is the better figure.

use super::accesses::{Accesses, Seen, WindowAccesses};
use super::thresholds::{
    COUNT_BIAS, CUT_VISITS, FASTEST_INSTRUCTIONS_A_SECOND, MOST_HIDDEN, MUCH_SLOWED, UNSAMPLED_SHARE,
};
use super::traffic::statistics::{lower_end, upper_end};
use crate::plan::FULL_GRANT;
use crate::samples::{CodePart, Repeats};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// For each function. The others are joined.
const MOST_LOOPS: usize = 16;

/// Why flops are not counted, or only as a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FlopsDoubt {
    /// Generated code, a function that is too long or too rare, or one whose borders are not known.
    CodeNotRead,
    /// No watchpoint was hit by it: it works on registers or the stack, as a function called for each element does.
    NoAccessSeen,
    /// It uses its data again sooner than watchpoints can follow.
    ReusedQuickly,
    /// A branch may jump over some of its arithmetic.
    Branches,
    Masks,
    /// Its stores cross cache lines, which this CPU does slowly under watchpoints.
    Slowed,
}

/// One function's arithmetic in one loop, without the loops inside that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct LoopTally {
    /// Its place in `sampling.loops`. Null for all other code.
    pub in_loop: Option<usize>,
    pub cpu_seconds: f64,
    /// The part of that in arithmetic that was not counted, and that only `high` allows for.
    pub uncounted_seconds: f64,
    /// In billions, with their range.
    pub gigaflops: f64,
    pub low: f64,
    pub high: f64,
    /// Of most of its arithmetic; 0 if it has none.
    pub vector_bits: u32,
    pub is_single: bool,
    pub has_calls: bool,
    pub doubt: Option<FlopsDoubt>,
}

/// What was seen of one instruction.
#[derive(Default)]
struct Site {
    /// Its touches, by the watched line.
    lines: BTreeMap<usize, f64>,
    has_visits: bool,
    has_long_visits: bool,
    last_place: u32,
    /// The touches that were seen where any number more were hidden.
    hidden: f64,
}

/// What was seen of one function.
#[derive(Default)]
struct Observed {
    /// Without what the watchpoints are estimated to have taken of it, and with that.
    watched_seconds: f64,
    slowed_seconds: f64,
    sites: HashMap<u32, Site>,
    /// By instruction.
    sampled_seconds: BTreeMap<u32, f64>,
}

/// How often a part ran in the whole run: at least, likely, and at most.
#[derive(Clone, Copy)]
struct Runs {
    count: [f64; 3],
    doubt: Option<FlopsDoubt>,
}

impl Site {
    /// Lower is surer. A small array, which is in use all the time, is seldom watched and then counts for very much.
    fn rank(&self) -> (bool, bool) {
        (!self.has_visits, self.may_be_cut())
    }

    /// One that always comes early in a visit is seen in all of them.
    fn may_be_cut(&self) -> bool {
        self.has_long_visits && self.last_place >= FULL_GRANT / 2
    }

    fn is_countable(&self) -> bool {
        self.hidden < MOST_HIDDEN * (self.lines.values().sum::<f64>() + self.hidden)
    }
}

impl Observed {
    fn seconds_in(&self, part: &CodePart) -> f64 {
        part.sites.iter().filter_map(|site| self.sampled_seconds.get(site)).sum()
    }

    /// From a part's own accesses.
    fn runs(&self, part: &CodePart, all_seconds: f64) -> Result<Runs, FlopsDoubt> {
        let seen =
            Vec::from_iter(part.accesses.iter().filter_map(|(site, words)| Some((self.sites.get(site)?, *words))));
        let doubt = if seen.iter().any(|(site, _)| site.hidden > 0.0) {
            FlopsDoubt::ReusedQuickly
        } else {
            FlopsDoubt::NoAccessSeen
        };
        let countable = || seen.iter().filter(|(site, _)| site.is_countable());
        let surest = countable().map(|(site, _)| site.rank()).min();
        let chosen = Vec::from_iter(countable().filter(|(site, _)| Some(site.rank()) == surest));
        let mut by_line = BTreeMap::<usize, f64>::new();
        for (&line, touches) in chosen.iter().flat_map(|(site, _)| &site.lines) {
            *by_line.entry(line).or_default() += touches;
        }
        let touches: f64 = by_line.values().sum();
        let variance: f64 = by_line.values().map(|it| it * it).sum();
        if touches == 0.0 || self.watched_seconds == 0.0 {
            return Err(doubt);
        }

        // Good and Turing's rule: the instructions that were seen once show how many were not seen by chance.
        let seen_words: f64 = chosen.iter().map(|(_, words)| f64::from(*words)).sum();
        let unseen = part.accesses.iter().filter(|(site, _)| !self.sites.contains_key(site));
        let all_words = seen_words + unseen.map(|(_, words)| f64::from(*words)).sum::<f64>();
        let sightings: usize = chosen.iter().map(|(site, _)| site.lines.len()).sum();
        let once = chosen.iter().filter(|(site, _)| site.lines.len() == 1).count() as f64;
        let words = |once: f64| (seen_words / (1.0 - once / sightings as f64).max(0.0)).min(all_words);
        let slowdown = self.slowed_seconds / self.watched_seconds;
        // Arithmetic hides some of a large slowdown, so the middle between all and none of it is taken.
        let is_slowed = slowdown >= MUCH_SLOWED;
        let is_cut = chosen.iter().any(|(site, _)| site.may_be_cut());
        let count = [
            lower_end(touches, variance) / words(once + 2.0 * once.sqrt() + 1.0) / COUNT_BIAS / slowdown,
            touches / words(once) / if is_slowed { slowdown.sqrt() } else { 1.0 },
            upper_end(touches, variance, variance / touches) / seen_words
                * if is_cut { CUT_VISITS } else { COUNT_BIAS },
        ];
        Ok(Runs {
            count: count.map(|it| it * all_seconds / self.watched_seconds),
            doubt: is_slowed.then_some(FlopsDoubt::Slowed),
        })
    }

    /// For each part. Those that lie in others come after them.
    fn all_runs(&self, parts: &[CodePart], all_seconds: f64) -> Vec<Result<Runs, FlopsDoubt>> {
        let mut all: Vec<Result<Runs, FlopsDoubt>> = Vec::new();
        for part in parts {
            let from_outer = |doubt| {
                let outer =
                    part.outer.and_then(|outer| all.get(outer).copied()).ok_or(doubt)?.map_err(|it| it.max(doubt))?;
                let was_sampled = f64::from(self.seconds_in(part) > 0.0);
                let (factors, doubt) = match part.repeats {
                    Repeats::AtMostOnce => ([0.0, was_sampled / 2.0, 1.0], Some(FlopsDoubt::Branches)),
                    Repeats::Times { count, is_guarded: true } => ([0.0, count, count], Some(FlopsDoubt::Branches)),
                    Repeats::Times { count, is_guarded: false } => ([count; 3], outer.doubt),
                    Repeats::Unknown => return Err(doubt),
                };
                Ok(Runs { count: [0, 1, 2].map(|end| factors[end] * outer.count[end]), doubt })
            };
            let runs = self.runs(part, all_seconds).or_else(from_outer);
            let seconds = self.seconds_in(part);
            let most = seconds.max(UNSAMPLED_SHARE * all_seconds) * FASTEST_INSTRUCTIONS_A_SECOND
                / part.sites.len().max(1) as f64;
            let runs = match (runs, part.pace.map(|pace| pace * seconds)) {
                (Ok(runs @ Runs { count: [low, _, high], .. }), Some(paced)) if (low..=high).contains(&paced) => {
                    Ok(Runs { count: [low, paced, high], ..runs })
                }
                // An address may skip any number of rows, as those that other threads take.
                (Err(doubt @ FlopsDoubt::NoAccessSeen), Some(paced)) if paced <= most => {
                    Ok(Runs { count: [0.0, paced, most], doubt: Some(doubt) })
                }
                (runs, _) => runs,
            };
            let bounded = |runs: Runs| match runs.count {
                [_, likely, _] if likely > most && seconds > UNSAMPLED_SHARE * all_seconds => {
                    Err(runs.doubt.unwrap_or(FlopsDoubt::NoAccessSeen))
                }
                [low, ..] if low > most => Ok(Runs { count: [0.0, most / 2.0, most], ..runs }),
                count => Ok(Runs { count: count.map(|count| count.min(most)), ..runs }),
            };
            all.push(runs.and_then(bounded));
        }
        all
    }

    fn tallies<'a>(&self, functions: impl Iterator<Item = &'a [CodePart]>) -> Vec<LoopTally> {
        let all_seconds: f64 = self.sampled_seconds.values().sum();
        let mut tallies = Vec::new();
        for (part, runs) in functions.flat_map(|parts| parts.iter().zip(self.all_runs(parts, all_seconds))) {
            let cpu_seconds = self.seconds_in(part);
            let most_flops = f64::from(part.flops + part.masked_flops + part.disputed_flops) / 1e9;
            let CodePart { in_loop, vector_bits, is_single, has_calls, .. } = *part;
            let plain = LoopTally { in_loop, cpu_seconds, vector_bits, is_single, has_calls, ..LoopTally::default() };
            tallies.push(match runs {
                _ if most_flops == 0.0 => plain,
                Ok(Runs { count: [least, likely, most], doubt }) => LoopTally {
                    gigaflops: likely * (f64::from(part.flops) + f64::from(part.masked_flops) / 2.0) / 1e9,
                    low: least * f64::from(part.flops) / 1e9,
                    high: most * most_flops,
                    doubt: doubt.or((part.masked_flops > 0).then_some(FlopsDoubt::Masks)),
                    ..plain
                },
                Err(doubt) => LoopTally {
                    uncounted_seconds: cpu_seconds,
                    high: cpu_seconds * FASTEST_INSTRUCTIONS_A_SECOND / part.sites.len() as f64 * most_flops,
                    doubt: Some(doubt),
                    ..plain
                },
            });
        }
        let unread_seconds = all_seconds - tallies.iter().map(|it| it.cpu_seconds).sum::<f64>();
        tallies.extend((unread_seconds > 1e-6).then(|| LoopTally {
            cpu_seconds: unread_seconds,
            uncounted_seconds: unread_seconds,
            high: unread_seconds * FASTEST_INSTRUCTIONS_A_SECOND / 1e9,
            doubt: Some(FlopsDoubt::CodeNotRead),
            ..LoopTally::default()
        }));
        tallies.retain(|it| it.cpu_seconds > 0.0 || it.high > 0.0);
        tallies
    }
}

impl LoopTally {
    /// The width is that of the part with the most flops, and the doubt that of the part with the widest range.
    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self> + Clone) -> Self {
        let total = |value: fn(&Self) -> f64| parts.clone().into_iter().map(value).sum();
        let largest = |value: fn(&Self) -> f64| parts.clone().into_iter().max_by(|a, b| value(a).total_cmp(&value(b)));
        let gigaflops: f64 = total(|it| it.gigaflops);
        // The parts' errors partly cancel, but not a bias that all share.
        let together = |error: fn(&Self) -> f64, bias: f64| {
            parts.clone().into_iter().map(error).fold(0.0, f64::hypot).max(bias * gigaflops).min(total(error))
        };
        let main = largest(|it| if it.gigaflops > 0.0 { it.gigaflops } else { 1e-9 * it.high });
        let doubtful = largest(|it| it.doubt.map_or(0.0, |_| it.high - it.low));
        Self {
            cpu_seconds: total(|it| it.cpu_seconds),
            uncounted_seconds: total(|it| it.uncounted_seconds),
            gigaflops,
            low: gigaflops - together(|it| it.gigaflops - it.low, 1.0 - 1.0 / COUNT_BIAS),
            high: gigaflops + together(|it| it.high - it.gigaflops, COUNT_BIAS - 1.0),
            doubt: doubtful.filter(|it| it.high - it.low > MOST_HIDDEN * gigaflops).and_then(|it| it.doubt),
            ..main.cloned().unwrap_or_default()
        }
    }

    /// One for each loop, the longest first.
    pub fn by_loop(parts: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut by_loop = BTreeMap::<Option<usize>, Vec<Self>>::new();
        parts.into_iter().for_each(|part| by_loop.entry(part.in_loop).or_default().push(part));
        let mut others = by_loop.remove(&None).unwrap_or_default();
        let mut loops = Vec::from_iter(by_loop.values().map(Self::sum));
        loops.sort_by(|a, b| b.cpu_seconds.total_cmp(&a.cpu_seconds));
        others.extend(loops.split_off(loops.partition_point(|it| it.cpu_seconds > 0.0).min(MOST_LOOPS)));
        loops.extend((!others.is_empty()).then(|| Self { in_loop: None, ..Self::sum(&others) }));
        loops
    }
}

/// By function, with the functions under their new numbers. `sampled` has the CPU time of each function at each instruction.
pub fn tallies(
    functions: &[Vec<CodePart>],
    windows: &[WindowAccesses],
    sampled: impl Iterator<Item = (usize, u32, f64)>,
    new_number: impl Fn(usize) -> Option<usize>,
) -> BTreeMap<usize, Vec<LoopTally>> {
    let mut visits = BTreeMap::<(u32, u32), f64>::new();
    windows.iter().flat_map(|it| &it.visits).for_each(|(&key, words)| *visits.entry(key).or_default() += words);
    let with_hits =
        |leader: u32, fewest: u32| visits.range((leader, fewest)..=(leader, u32::MAX)).map(|it| it.1).sum::<f64>();

    let long_leader =
        |it: &Accesses| if let Seen::InVisit { leader, is_long: true, .. } = it.seen { Some(leader) } else { None };
    let long_leaders =
        BTreeSet::from_iter(windows.iter().flat_map(|window| &window.by_line).flatten().filter_map(long_leader));

    let mut all = BTreeMap::<usize, Observed>::new();
    for (function, site, seconds) in sampled {
        let Some(function) = new_number(function) else { continue };
        *all.entry(function).or_default().sampled_seconds.entry(site).or_default() += seconds;
    }
    for (function, [watched, slowed]) in windows.iter().flat_map(|window| &window.exposure) {
        let Some(observed) = function.and_then(&new_number).and_then(|it| all.get_mut(&it)) else { continue };
        observed.watched_seconds += watched;
        observed.slowed_seconds += slowed;
    }
    for (line, accesses) in windows.iter().flat_map(|window| &window.by_line).enumerate() {
        for it in accesses {
            let Some(observed) = it.function.and_then(&new_number).and_then(|it| all.get_mut(&it)) else { continue };
            let site = observed.sites.entry(it.site).or_default();
            match it.seen {
                Seen::InVisit { leader, place, is_long } => {
                    // It stands for those in the visits that had too few hits left to show it.
                    *site.lines.entry(line).or_default() +=
                        it.count * with_hits(leader, 0) / with_hits(leader, place + 1);
                    site.has_visits = true;
                    site.has_long_visits |= is_long || long_leaders.contains(&leader);
                    site.last_place = site.last_place.max(place);
                }
                Seen::InCycle => *site.lines.entry(line).or_default() += it.count,
                Seen::TooOften => site.hidden += it.count,
            }
        }
    }
    let mut holders = HashMap::new();
    for (holder, parts) in functions.iter().enumerate() {
        holders.extend(parts.iter().flat_map(|part| &part.sites).map(|&site| (site, holder)));
    }
    let tallies = |observed: &Observed| {
        let own = BTreeSet::from_iter(observed.sampled_seconds.keys().filter_map(|site| holders.get(site)));
        LoopTally::by_loop(observed.tallies(own.into_iter().map(|&holder| &functions[holder][..])))
    };
    all.iter().map(|(&function, observed)| (function, tallies(observed))).collect()
}
