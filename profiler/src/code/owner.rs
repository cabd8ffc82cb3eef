//! Whose a function is: time in MPI, OpenMP or a GPU's runtime that moves no data is waiting.
//!
//! Each list is of whole names, in which `*` stands for any text. A user's own names must not fit by chance.

use crate::samples::Owner;

/// The libraries of MPI, of the transports under it, of OpenMP and of GPUs, each without its version or ending.
const RUNTIMES: &str = "libmpi libmpi_* libmpich* libmpifort* libmpicxx libopen-pal libopen-rte mca_* libmca_* libpmi \
    libpmi2 libpmix libucp libucs libuct libuct_* libucc libucc_* libfabric lib*-fi libpsm2 libpsm_infinipath libibverbs \
    libmlx4* libmlx5* libcxi libhcoll libevent_core libevent_pthreads libgomp libomp libiomp5 libnvomp libcraymp libfjomp* \
    libtbb libcuda libcudart libhsa-runtime64 libamdhip64 libze_*";
/// The same in a program that was linked statically, and other ways to wait. MPI and C reserve the open-ended ones.
const RUNTIME_FUNCTIONS: &str = "MPI_* MPID* MPIR_* opal_progress* ompi_request_* ompi_coll_* ompi_sync_wait* GOMP_* \
    gomp_*barrier* gomp_mutex_* gomp_thread_start __kmp* kmp_flag* sched_yield __sched_yield __GI___sched_yield \
    pthread_spin_* exec_blas exec_blas_async*";
const SYSTEM: &str = "libc libpthread librt [vdso]";
const BLAS: &str = "libopenblas* libscipy_openblas* libblas libblas64 libflexiblas* libmkl_* libblis* libarmpl*";
/// OpenBLAS's threads spin in the first while they wait for each other, and in the second between calls.
const BLAS_WAIT: &str = "inner_thread";
const POOL: &str = "blas_thread_server*";
const ENTRIES: &str = "MPI_* GOMP_barrier* __kmpc_barrier*";

fn is_listed(name: &str, list: &str) -> bool {
    let fits = |pattern: &str| {
        let mut pieces = pattern.split('*');
        let after_first = name.strip_prefix(pieces.next()?)?;
        let Some(last) = pieces.next_back() else { return Some(after_first.is_empty()) };
        let rest = pieces.try_fold(after_first, |rest, piece| Some(rest.split_once(piece)?.1))?;
        Some(rest.ends_with(last))
    };
    list.split(' ').any(|pattern| fits(pattern) == Some(true))
}

/// `libgomp` of `libgomp.so.1`, and of `libgomp-a34b3233.so.1.0.0` as Python's wheels name it.
fn stem(library: &str) -> &str {
    let name = library.split(".so").next().unwrap_or(library);
    let is_version = |text: &str| text.chars().all(|it| it.is_ascii_hexdigit() || it == '.');
    name.rsplit_once('-').filter(|(_, last)| is_version(last)).map_or(name, |(first, _)| stem(first))
}

impl Owner {
    pub fn of_library(name: &str) -> Self {
        let kinds = [(RUNTIMES, Self::Runtime), (SYSTEM, Self::System), (BLAS, Self::Blas)];
        kinds.into_iter().find(|(list, _)| is_listed(stem(name), list)).map_or(Self::Application, |(_, owner)| owner)
    }

    /// Of a function in a library of this owner.
    pub fn of_function(self, name: &str) -> Self {
        if is_listed(name, POOL) {
            Self::Pool
        } else if is_listed(name, RUNTIME_FUNCTIONS) || self == Self::Blas && name == BLAS_WAIT {
            Self::Runtime
        } else {
            self
        }
    }
}

/// Whether what a runtime or the system does under this function is counted as its time.
pub fn names_its_callees(function: &str) -> bool {
    is_listed(function, ENTRIES) || is_listed(function, POOL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runtimes_are_known_by_their_whole_names() {
        let runtimes = "libcuda.so.550.54 libhsa-runtime64.so.1 libamdhip64.so.6 libze_intel_gpu.so.1 libfjomp.so \
            libverbs-1.1-fi.so libpsm3-fi.so libgomp-a34b3233.so.1.0.0 libmpi.so.40 libopen-pal.so.40 libevent_core-2.1.so.7";
        for name in runtimes.split(' ') {
            assert_eq!(Owner::of_library(name), Owner::Runtime, "{name}");
        }
        for name in "libmpir.so.23 libompl.so.16 libzen.so.0 libcudnn.so.9 libblast.so libcrypto.so.3 solver".split(' ')
        {
            assert_eq!(Owner::of_library(name), Owner::Application, "{name}");
        }
        assert_eq!(["libc.so.6", "libc-2.28.so"].map(Owner::of_library), [Owner::System; 2]);
    }

    #[test]
    fn a_users_function_does_not_wait_for_its_name() {
        for name in ["kmp_search", "opal_track", "gomp_test", "inner_thread", "ompi_demo", "exec_blast"] {
            assert_eq!(Owner::Application.of_function(name), Owner::Application, "{name}");
        }
        for name in ["__kmp_fork_barrier(int, int)", "gomp_team_barrier_wait_end", "MPI_Waitall", "opal_progress"] {
            assert_eq!(Owner::Application.of_function(name), Owner::Runtime, "{name}");
        }
        assert_eq!(Owner::Blas.of_function("inner_thread"), Owner::Runtime);
    }
}
