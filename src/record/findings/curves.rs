//! Why a curve, or a domain, has the verdict that it has.

use crate::record::declare::choices;

#[derive(Clone, Debug, PartialEq)]
pub enum KneeReason {
    Plateau {
        cores: usize,
    },
    /// One point stands clearly above the rest, and the curve falls after it.
    Peak {
        cores: usize,
    },
    /// A plateau, and then a straight line as further domains are filled.
    FilledInOrder {
        domain_cores: usize,
    },
    /// The NUMA domains that it repeats or joins saturate.
    PartsSaturate,
    /// With the log-log slope at that many cores.
    Rising {
        cores: usize,
        slope: f64,
    },
    Bends {
        cores: usize,
        slope: f64,
    },
    TooFewAfter {
        cores: usize,
    },
    Noise(f64),
    OneCount,
    /// A run time that more cores do not lower, as under weak scaling.
    TimeStays {
        cores: usize,
        efficiency: f64,
    },
    TwoCounts,
    MissingValues,
    Disturbed,
    TooFewThreads,
    /// The fast cores show no plateau, and the slow ones only hold the team back.
    FewFastCores(usize),
    /// Another measurement of the same memory shows that the plateau is none.
    Contradicted,
    /// The kernel still gains, but so does one whose stores allocate less when memory is full.
    ReferenceUnclear,
    /// The kernel levels off far under the reference.
    OtherLimit,
    Unfit(Flaw),
    /// Only some of its cores, or none, could be used.
    NotAllAllowed,
    /// Some of its NUMA domains saturate, and others are not known to.
    PartsDiffer,
}

choices! {
    /// Why a reference is not fit to judge by.
    #[derive(PartialOrd, Ord)]
    pub enum Flaw {
        /// Its run was interrupted, or failed part-way.
        Incomplete,
        /// From a STREAM log that failed its own validation.
        NotValidated,
        /// From a log that gives the rate of one of several processes.
        OneProcess,
        /// From a log of a run on chosen CPUs or buffers.
        Narrowed,
        /// From a log of MPI ranks that ran, or may have run, on more than one node.
        SeveralNodes,
        InCache,
        RemotePages,
        /// Other processes, the hypervisor or a CPU quota held it back.
        Disturbed,
        /// The sweep moved clearly more.
        Beaten,
        /// In a brief test after the job, the node ran at a very different rate.
        Outdated,
    }

    /// What a sweep's plateau is the limit of.
    pub enum Limit {
        /// The path to memory from the cores that it used.
        Memory,
        /// It lies far under the reference.
        Other,
        /// A cache, or perhaps one, where the arrays were small.
        Cache,
    }

    /// Whether regular stores read their lines first, as copy shows beside kernels of certain traffic.
    pub enum WriteAllocate {
        Always,
        /// With all cores working, only some do.
        Partly,
        Never,
    }
}
