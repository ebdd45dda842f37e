//! How many threads suit a process that may be an OpenMP program, or one of many MPI ranks on its node.

use std::num::NonZero;

use super::affinity;
use crate::system::settings;

/// Where Open MPI, MPICH and Intel MPI, MVAPICH, Cray's PALS and `srun` say how many ranks share the node.
const RANKS_ON_NODE: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

/// Lets the calling thread, and so those that it starts, run on all the process's CPUs. Returns how many to start.
pub(super) fn unbind_and_count() -> usize {
    let cpus = affinity::of_process();
    let mut fair_share = usize::MAX;
    if let Some(ranks) = first_count(&RANKS_ON_NODE).filter(|&ranks| ranks > 1) {
        affinity::bind(&affinity::of_node());
        fair_share = (usable_cpus() / ranks).max(1);
    }
    affinity::bind(&cpus);
    first_count(&["RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS", "OMP_NUM_THREADS"]).unwrap_or(usable_cpus().min(fair_share))
}

fn usable_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The number that starts values such as `4`, `4,2` and `4(x2),3`. The variables are other programs', so one that is
/// malformed is passed over.
fn first_count(names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| settings::text(name)?.split([',', '(']).next()?.parse().ok().map(NonZero::get))
}
