//! The CPUs of the whole process. Linux keeps a set only for each thread, and OpenMP narrows those to one core.

use std::collections::BTreeSet;
use std::ffi::c_int;

use libc::cpu_set_t;

use crate::system::settings;

type Cpus = BTreeSet<usize>;

const MOST_CPUS: usize = 8 * size_of::<cpu_set_t>();

/// Every CPU. Binding to them gives those that the job's cgroup allows.
pub(super) fn of_node() -> Cpus {
    (0..MOST_CPUS).collect()
}

/// The CPUs that some thread may use, or that OpenMP keeps for threads it has yet to start.
pub(super) fn of_process() -> Cpus {
    let mut cpus = of_thread(0);
    for task in std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
        if let Ok(thread) = task.file_name().to_string_lossy().parse() {
            cpus.extend(of_thread(thread));
        }
    }
    // Asking can start OpenMP's runtime, so it is done only where that binds threads.
    let binders = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];
    if binders.into_iter().any(|name| settings::text(name).is_some()) {
        cpus.extend(openmp_places());
    }
    cpus
}

/// Binds the calling thread. If the system refuses, it stays where it is.
pub(super) fn bind(cpus: &Cpus) {
    if *cpus == of_thread(0) {
        return;
    }
    // SAFETY: zeros are an empty set, the indices are within it, and the size is its own.
    unsafe {
        let mut set = std::mem::zeroed();
        for &cpu in cpus.range(..MOST_CPUS) {
            libc::CPU_SET(cpu, &mut set);
        }
        libc::sched_setaffinity(0, size_of::<cpu_set_t>(), &set);
    }
}

/// Thread 0 is the caller. One that has ended has no CPUs.
fn of_thread(thread: libc::pid_t) -> Cpus {
    // SAFETY: as in `bind`.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sched_getaffinity(thread, size_of::<cpu_set_t>(), &mut set);
        (0..MOST_CPUS).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
    }
}

/// The CPUs in the places of an OpenMP runtime that is already loaded.
fn openmp_places() -> Cpus {
    let mut cpus = Cpus::new();
    // SAFETY: the names are C strings and nothing new is loaded. The signatures are those of OpenMP 4.5, and each
    // buffer has the length that the runtime asks for.
    unsafe {
        // Python loads libraries privately, so that only their names find them.
        let named = [c"libgomp.so.1", c"libomp.so", c"libiomp5.so"]
            .map(|name| libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD));
        for library in named.into_iter().filter(|library| !library.is_null()).chain([libc::RTLD_DEFAULT]) {
            let functions = [c"omp_get_num_places", c"omp_get_place_num_procs", c"omp_get_place_proc_ids"]
                .map(|name| libc::dlsym(library, name.as_ptr()));
            if functions.iter().any(|function| function.is_null()) {
                continue;
            }
            let places: unsafe extern "C" fn() -> c_int = std::mem::transmute(functions[0]);
            let place_size: unsafe extern "C" fn(c_int) -> c_int = std::mem::transmute(functions[1]);
            let place_cpus: unsafe extern "C" fn(c_int, *mut c_int) = std::mem::transmute(functions[2]);
            for place in 0..places() {
                let mut found = vec![-1; place_size(place).max(0) as usize];
                place_cpus(place, found.as_mut_ptr());
                cpus.extend(found.into_iter().filter_map(|cpu| usize::try_from(cpu).ok()));
            }
        }
    }
    cpus
}
