//! What one kind of evidence says.

use super::path::Paths;
use crate::record::{Advice, Evidence, Lack, PathName, Traffic, Verdict};

#[derive(Default)]
pub struct Opinion {
    pub verdict: Verdict,
    pub evidence: Vec<Evidence>,
    pub advice: Vec<Advice>,
    pub saturated_share: Option<f64>,
    /// Empty if it is of the run as a whole.
    pub by_sample: Vec<Verdict>,
}

impl Opinion {
    pub fn new(verdict: Verdict, evidence: Evidence) -> Self {
        Self { verdict, evidence: vec![evidence], ..Self::default() }
    }

    pub fn undecided(evidence: Evidence, advice: Advice) -> Self {
        Self { advice: vec![advice], ..Self::new(Verdict::Inconclusive, evidence) }
    }

    pub fn unjudged(traffic: Traffic, lack: Lack) -> Self {
        let advice = match lack {
            Lack::NoReference => Advice::MeasureAReference,
            Lack::ForeignReference => Advice::UseThisKindsReference,
            Lack::UnfitReference(_) => Advice::RenewTheReference,
            Lack::OutsideReference => Advice::UseAWholeNodesReference,
            Lack::UncheckedCounters | Lack::FailedCounters => Advice::VerifyOrTrustCounters,
        };
        Self::undecided(Evidence::Unjudged(traffic, lack), advice)
    }

    /// For traffic that reaches a reference which did not saturate.
    pub fn at_own_limit(paths: &Paths, path: &PathName) -> Self {
        let advice = Vec::from_iter((!paths.reference_has_all_cores()).then_some(Advice::RepeatOnAllCores));
        Self { advice, ..Self::new(Verdict::Inconclusive, Evidence::AtOwnLimit(path.clone())) }
    }
}
