//! Locks and lazy values that survive `fork`.
//!
//! A child has only the thread that forked, so whatever another thread had locked would stay locked for ever. All that
//! threads share is therefore used under a [`Delay`], and a fork waits until no thread has one. Since a delay covers
//! any number of locks, no order among them has to be known here.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

// Counters, and not a read-write lock, whose queue of waiting threads the child would inherit.
static DELAYING_THREADS: AtomicUsize = AtomicUsize::new(0);
static PENDING_FORKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// How many delays this thread has. Only the outermost counts in `DELAYING_THREADS`.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Makes other threads' forks wait until it is dropped. Its holder must not wait for a thread that has yet to take one.
#[must_use]
pub(crate) struct Delay(PhantomData<*const ()>);

pub(crate) fn delay() -> Delay {
    if DEPTH.get() == 0 {
        #[cfg(unix)]
        handlers::install();
        DELAYING_THREADS.fetch_add(1, SeqCst);
        while PENDING_FORKS.load(SeqCst) != 0 {
            DELAYING_THREADS.fetch_sub(1, SeqCst);
            wait_for_zero(&PENDING_FORKS);
            DELAYING_THREADS.fetch_add(1, SeqCst);
        }
    }
    DEPTH.set(DEPTH.get() + 1);
    Delay(PhantomData)
}

impl Drop for Delay {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        if DEPTH.get() == 0 {
            DELAYING_THREADS.fetch_sub(1, SeqCst);
        }
    }
}

fn wait_for_zero(counter: &AtomicUsize) {
    while counter.load(SeqCst) != 0 {
        std::thread::sleep(Duration::from_micros(50));
    }
}

#[cfg(unix)]
mod handlers {
    use std::sync::atomic::AtomicBool;

    use super::{DELAYING_THREADS, DEPTH, PENDING_FORKS, SeqCst, wait_for_zero};

    /// A `Once` could itself be caught by a fork. Threads that race here each install the handlers, which nest.
    pub fn install() {
        static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
        // SAFETY: the handlers are safe functions that do not unwind.
        if !IS_INSTALLED.load(SeqCst) && unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) } == 0 {
            IS_INSTALLED.store(true, SeqCst);
        }
    }

    extern "C" fn before() {
        PENDING_FORKS.fetch_add(1, SeqCst);
        // A thread that forks under a delay of its own, as from a key's `Hash`, would wait for itself.
        if DEPTH.get() == 0 {
            wait_for_zero(&DELAYING_THREADS);
        }
        // Lets the program's own fork handlers call the library.
        DEPTH.set(DEPTH.get() + 1);
    }

    extern "C" fn parent() {
        DEPTH.set(DEPTH.get() - 1);
        PENDING_FORKS.fetch_sub(1, SeqCst);
    }

    extern "C" fn child() {
        DEPTH.set(DEPTH.get() - 1);
        DELAYING_THREADS.store(usize::from(DEPTH.get() != 0), SeqCst);
        PENDING_FORKS.store(0, SeqCst);
    }
}

/// A mutex that no child inherits locked. A panic does not poison it, so its data must be sound wherever one can occur.
#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

pub(crate) struct Guard<'a, T> {
    // Fields drop in this order.
    data: MutexGuard<'a, T>,
    _delay: Delay,
}

impl<T> Lock<T> {
    pub const fn new(data: T) -> Self {
        Self(Mutex::new(data))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        let _delay = delay();
        Guard { data: self.0.lock().unwrap_or_else(PoisonError::into_inner), _delay }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.data
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.data
    }
}

/// A value that is made on first use, and that no child inherits half made.
pub(crate) struct Lazy<T> {
    value: OnceLock<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: OnceLock::new(), make }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        if let Some(value) = self.value.get() {
            return value;
        }
        let _delay = delay();
        self.value.get_or_init(self.make)
    }
}
