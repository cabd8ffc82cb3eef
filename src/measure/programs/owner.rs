//! Whose a function is: time in MPI or OpenMP that moves no data is waiting.

/// The libraries of MPI, of the transports under it, and of OpenMP.
const RUNTIMES: &str = "libmpi libopen-pal libopen-rte mca_ libmca_ libpmi libucp libucs libuct libucc libfabric libpsm \
    libibverbs libmlx libcxi libhcoll libevent libgomp libomp libiomp libnvomp libcraymp libtbb";
/// The same in a program that was linked statically, and other ways to wait.
const RUNTIME_FUNCTIONS: &str = "MPI_ MPID MPIR_ opal_ ompi_ gomp_ GOMP_ __kmp kmp_ sched_yield __sched_yield \
    __GI___sched_yield pthread_spin exec_blas inner_thread";
const SYSTEM: &str = "libc.so libc- libpthread librt [vdso]";
const BLAS: &str = "libopenblas libscipy_openblas libblas libflexiblas libmkl libblis libarmpl";
/// OpenBLAS's threads spin here between calls.
const POOL: &str = "blas_thread_server";
const ENTRIES: &str = "MPI_ GOMP_barrier __kmpc_barrier";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Owner {
    #[default]
    Application,
    /// Its kernels mean more with the name of the function that called them.
    Blas,
    Runtime,
    /// What a runtime calls while it waits, as an application may.
    System,
    /// A library's thread that has no work.
    Pool,
}

fn begins(text: &str, starts: &str) -> bool {
    starts.split(' ').any(|start| text.starts_with(start))
}

impl Owner {
    pub fn of_library(name: &str) -> Self {
        let kinds = [(RUNTIMES, Self::Runtime), (SYSTEM, Self::System), (BLAS, Self::Blas)];
        kinds.into_iter().find(|(starts, _)| begins(name, starts)).map_or(Self::Application, |(_, owner)| owner)
    }

    /// Where its name says more than its library's.
    pub fn of_function(name: &str) -> Option<Self> {
        if name.starts_with(POOL) { Some(Self::Pool) } else { begins(name, RUNTIME_FUNCTIONS).then_some(Self::Runtime) }
    }
}

/// Whether what a runtime or the system does under this function is counted as its time.
pub fn names_its_callees(function: &str) -> bool {
    begins(function, ENTRIES) || function.starts_with(POOL)
}
