//! Compiled kernels: one table for the process, and a small one for each thread in front of it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rustc_hash::FxHashMap;

use super::counters::{self, Hits};
use super::{Counts, Kind, SizeClass, obey_verbose, tell_of_fallback};
use crate::base::error::Result;
use crate::base::scalar::Scalar;
use crate::base::target::Target;
use crate::kernels::fallback::Fallback;
use crate::kernels::gemm::CompiledGemm;
use crate::kernels::gemm::{Descriptor, Problem};
use crate::system::float_mode::with_default_float_mode;
use crate::system::fork::{Lazy, Lock};
use crate::system::observe::{self, Event};

/// The most kernels that the registry keeps. Past that, it forgets the oldest.
pub const MAX_KERNELS: usize = 16_384;
/// The most kernels of one type that a thread keeps. Past that, it starts afresh.
const MAX_THREAD_KERNELS: usize = 128;

/// Locked while its kernel compiles, so that only those who want the same kernel wait.
type Slot = Arc<Lock<Option<CompiledGemm>>>;

#[derive(Default)]
struct Shared {
    slots: FxHashMap<Problem, Slot>,
    oldest_first: VecDeque<Problem>,
}

static SHARED: Lazy<Lock<Shared>> = Lazy::new(Lock::default);
/// How often the registry has been cleared.
static GENERATION: AtomicUsize = AtomicUsize::new(0);
/// Whether a kernel without generated code may be in the registry.
static HAS_PORTABLE: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Local {
    generation: usize,
    /// By precision: each kernel, with the row of the statistics that it counts in.
    kernels: [FxHashMap<Descriptor, (Arc<CompiledGemm>, usize)>; 2],
    hits: Hits,
}

thread_local! {
    static LOCAL: RefCell<Local> = RefCell::default();
}

/// The kernel for `descriptor` and `T`.
#[inline]
#[track_caller]
pub(crate) fn dispatch<T: Scalar>(descriptor: &Descriptor) -> Result<Arc<CompiledGemm>> {
    let name = fmt::from_fn(|f| match descriptor.resolve::<T>() {
        Ok(problem) => write!(f, "{problem}"),
        Err(_) => write!(f, "gemm {} {descriptor:?}", T::PRECISION),
    });
    observe::event(Event::Dispatch, &name)?;
    let hit = LOCAL.try_with(|local| {
        let local = local.try_borrow().ok().filter(|local| local.generation == GENERATION.load(Ordering::Relaxed))?;
        let (kernel, row) = local.kernels[T::PRECISION as usize].get(descriptor)?;
        local.hits.count(*row);
        Some(Arc::clone(kernel))
    });
    match hit {
        Ok(Some(kernel)) => Ok(kernel),
        _ => miss(descriptor, descriptor.resolve::<T>()?),
    }
}

#[cold]
fn miss(descriptor: &Descriptor, problem: Problem) -> Result<Arc<CompiledGemm>> {
    obey_verbose()?;
    let generation = GENERATION.load(Ordering::Acquire);
    let row = counters::row(Kind::Gemm, problem.precision, SizeClass::of(descriptor.sizes()));
    let kernel = Arc::new(find_or_compile(problem, row)?);
    // A thread that is shutting down does without its own table.
    _ = LOCAL.try_with(|local| {
        let local = &mut *local.borrow_mut();
        if std::mem::replace(&mut local.generation, generation) != generation {
            local.kernels = Default::default();
        }
        let kernels = &mut local.kernels[problem.precision as usize];
        if kernels.len() == MAX_THREAD_KERNELS {
            kernels.clear();
        }
        kernels.insert(*descriptor, (Arc::clone(&kernel), row));
    });
    Ok(kernel)
}

fn find_or_compile(problem: Problem, row: usize) -> Result<CompiledGemm> {
    let slot = SHARED.lock().slot(problem);
    let mut slot = slot.lock();
    if let Some(kernel) = &*slot {
        counters::add(row, Counts::hits(1));
        return Ok(kernel.clone());
    }
    let kernel = slot.insert(with_default_float_mode(|| CompiledGemm::compile(problem))?);
    counters::add(row, Counts::miss(kernel.is_linked(), kernel.code_bytes()));
    if kernel.target == Target::Portable {
        HAS_PORTABLE.store(true, Ordering::Relaxed);
        if let Some(why) = Fallback::of_system(problem.target) {
            tell_of_fallback(&problem.arithmetic(), kernel.is_linked(), &why);
        }
    }
    Ok(kernel.clone())
}

impl Shared {
    fn slot(&mut self, problem: Problem) -> Slot {
        if let Some(slot) = self.slots.get(&problem) {
            return Arc::clone(slot);
        }
        if self.slots.len() == MAX_KERNELS
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.slots.remove(&oldest);
        }
        self.oldest_first.push_back(problem);
        Arc::clone(self.slots.entry(problem).or_default())
    }
}

/// Forgets every kernel. Those that are held stay valid; another thread lets go of its cached ones when it next
/// dispatches, or ends.
pub fn clear() {
    let forgotten = std::mem::take(&mut *SHARED.lock());
    GENERATION.fetch_add(1, Ordering::Release);
    drop(forgotten);
    _ = LOCAL.try_with(|local| local.borrow_mut().kernels = Default::default());
}

/// Makes sure that no portable kernel is found again. A process that has one seldom has any other.
pub(super) fn forget_portable() {
    if HAS_PORTABLE.swap(false, Ordering::Relaxed) {
        clear();
    }
}

pub(super) fn len() -> usize {
    SHARED.lock().slots.len()
}
