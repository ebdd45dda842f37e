//! Which pool a parallel call uses, and how it is started.

use std::error::Error as _;
use std::{process, thread};

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use super::size;
use crate::system::fork::Lazy;

pub(super) enum Pool {
    /// The pool that the caller runs in, or else rayon's global one.
    Current,
    Private(ThreadPool),
}

/// The process that made the first handle.
static FIRST_PROCESS: Lazy<u32> = Lazy::new(process::id);

/// To be called for each handle, so that a later fork is noticed whoever starts rayon's global pool.
pub(crate) fn note_process() {
    let _: u32 = *FIRST_PROCESS;
}

impl Pool {
    /// `None` where the system refuses threads, and in a child that has left them behind in its parent.
    pub fn get() -> Option<&'static Self> {
        static STARTED: Lazy<(u32, Option<Pool>)> = Lazy::new(|| (process::id(), Pool::start()));
        if rayon::current_thread_index().is_some() {
            return Some(&Self::Current);
        }
        let (owner, pool) = &*STARTED;
        if *owner == process::id() { pool.as_ref() } else { None }
    }

    /// Threads inherit their CPUs, so a thread of our own starts them, and the caller stays bound as it is.
    fn start() -> Option<Self> {
        let is_forked = *FIRST_PROCESS != process::id();
        let starter = thread::Builder::new().spawn(move || {
            let builder = ThreadPoolBuilder::new().num_threads(size::unbind_and_count());
            if is_forked {
                // The parent may have started the global pool by itself, and then its threads are gone.
                return builder.build().ok().map(Self::Private);
            }
            match builder.build_global() {
                Err(refusal) if refusal.source().is_some() => None,
                // Without a cause, the error says that the program has its pool already.
                _ => Some(Self::Current),
            }
        });
        starter.ok()?.join().ok()?
    }

    pub fn threads(&self) -> usize {
        match self {
            Self::Current => rayon::current_num_threads(),
            Self::Private(pool) => pool.current_num_threads(),
        }
    }

    pub fn in_place_scope<'scope>(&self, work: impl FnOnce(&Scope<'scope>)) {
        match self {
            Self::Current => rayon::in_place_scope(work),
            Self::Private(pool) => pool.in_place_scope(work),
        }
    }
}
