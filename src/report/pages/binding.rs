//! The ranks worth running on each NUMA domain, and the launch lines that give them.

use crate::record::RankAdvice;
use crate::report::{Block, Document};
use crate::text::count;

pub fn add(document: &mut Document, advice: &RankAdvice) {
    document.heading("Ranks worth running");
    let per_domain = count(advice.per_domain, "rank");
    let caveat = "A real code draws less on each core than these tuned loops, and may need more.";
    if advice.cpus.is_empty() {
        document.text(format!("It takes at least {per_domain} on each whole NUMA domain to fill its memory. {caveat}"));
        return;
    }
    document.text(format!(
        "It takes at least {per_domain} on each NUMA domain, {} on the node, to fill the memory. {caveat} On whole nodes, with NODES set to their number:",
        advice.cpus.len()
    ));
    document.blocks.push(Block::Code(launch_lines(&advice.cpus).join("\n")));
}

/// Every line names the CPUs: the launchers' own policies load domains and L3 groups unevenly.
fn launch_lines(cpus: &[u32]) -> [String; 4] {
    let list = |separator: &str| cpus.iter().map(u32::to_string).collect::<Vec<_>>().join(separator);
    let (per_node, nodes) = (cpus.len(), "${NODES:-1}");
    let ranks = format!("$(({nodes} * {per_node}))");
    // Open MPI's own lists hold logical core numbers, and their options differ between its versions.
    let pin = format!("bash -c 'c=({}); exec taskset -c ${{c[OMPI_COMM_WORLD_LOCAL_RANK]}} \"$@\"' -", list(" "));
    [
        format!("mpirun -n {ranks} --map-by ppr:{per_node}:node --bind-to none {pin} ./app   # Open MPI"),
        format!("mpiexec -n {ranks} -ppn {per_node} -bind-to user:{} ./app   # MPICH", list(",")),
        // Without -n, the allocation's own task count would win over --ntasks-per-node.
        format!(
            "srun -N {nodes} -n {ranks} --ntasks-per-node={per_node} --cpu-bind=map_cpu:{} ./app   # Slurm",
            list(",")
        ),
        format!("OMP_NUM_THREADS={per_node} OMP_PLACES='{{{}}}' OMP_PROC_BIND=close ./app   # OpenMP", list("},{")),
    ]
}
