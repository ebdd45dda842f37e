//! Another library behind LIBXSMM's fsspmdm interface.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::ptr::{self, NonNull};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fsspmdm::{Element, Operator, Precision, Scalar};
use libloading::Library;

use crate::memory::Room;
use crate::options::Scaling;
use crate::panel::Panel;
use crate::terminal::printable;

type Tick = unsafe extern "C" fn() -> u64;
type In = *const c_void;
/// The type; M, N, K; lda, ldb, ldc; alpha, beta, A; whether C is non-temporal; the clock.
type Create =
    unsafe extern "C" fn(c_int, c_int, c_int, c_int, c_int, c_int, c_int, In, In, In, c_int, Tick) -> *mut c_void;

/// The interface takes A as a dense matrix, which may have this many cells, or this many for each entry.
const FREE_CELLS: u128 = 1 << 24;
const CELLS_PER_ENTRY: u128 = 200;

pub struct Rival {
    pub name: String,
    create: Create,
    execute: unsafe extern "C" fn(In, In, *mut c_void),
    destroy: unsafe extern "C" fn(*mut c_void),
    tick: Tick,
    finalize: Option<unsafe extern "C" fn()>,
}

impl Rival {
    pub fn load(path: &Path) -> Result<Self> {
        // A bare name is looked up among the system's libraries, unless it is a file here.
        let located = if path.exists() { std::path::absolute(path)? } else { path.into() };
        let name = printable(path.file_name().unwrap_or(path.as_os_str()).display());
        // SAFETY: the user has asked for this library's code to be run.
        let library = unsafe { Library::new(&located) }.with_context(|| format!("--against {}", path.display()))?;
        // It is never unloaded, because it may have started threads.
        let library: &'static Library = Box::leak(Box::new(library));
        // SAFETY: these are the interface's signatures, and init is its first call.
        unsafe {
            let rival = Self {
                create: function(library, "libxsmm_fsspmdm_create", &name)?,
                execute: function(library, "libxsmm_fsspmdm_execute", &name)?,
                destroy: function(library, "libxsmm_fsspmdm_destroy", &name)?,
                tick: function(library, "libxsmm_timer_tick", &name)?,
                finalize: function(library, "libxsmm_finalize", &name).ok(),
                name,
            };
            if let Ok(init) = function::<unsafe extern "C" fn()>(library, "libxsmm_init", &rival.name) {
                init();
            }
            Ok(rival)
        }
    }

    /// Lets the library time its own candidates, as ours does.
    pub fn create<T: Element>(
        &self,
        a: &Operator,
        n: usize,
        scaling: Scaling<T>,
        room: &mut Room,
    ) -> Result<Handle<'_, T>> {
        ensure!(!T::IS_COMPLEX, "its interface has no complex numbers");
        let (m, k) = a.shape();
        let allowed = FREE_CELLS.max(CELLS_PER_ENTRY * a.stored_entries() as u128);
        ensure!(m as u128 * k as u128 <= allowed, "it needs a dense A, over {CELLS_PER_ENTRY} times A's entries");
        ensure!(m > 0 && k > 0, "A has no rows or no columns");
        let fits = |(rows, columns)| Panel::<T>::bytes(rows, columns) <= c_int::MAX as u128;
        ensure!([(m, k), (k, n), (m, n)].into_iter().all(fits), "A, B or C is too large for its 32-bit interface");
        room.claim(3 * Panel::<T>::bytes(m, k), "a dense A, with the library's copies,")?;
        let mut dense = Panel::<T>::zeros(m, k)?;
        for (row, column, value) in a.entries() {
            dense[row * k + column] = T::from_complex(value);
        }

        let lengths = (k * n, m * n);
        let [m, n, k] = [m, n, k].map(|size| size as c_int);
        let datatype = c_int::from(T::Real::PRECISION == Precision::F32);
        let [alpha, beta, values] =
            [ptr::from_ref(&scaling.alpha), &scaling.beta, dense.as_ptr()].map(<*const T>::cast);
        let started = Instant::now();
        // SAFETY: the pointers are to values of the type named, and A is M×K with no gaps.
        let raw = unsafe { (self.create)(datatype, m, n, k, k, n, n, alpha, beta, values, 0, self.tick) };
        let create_seconds = started.elapsed().as_secs_f64();
        let raw = NonNull::new(raw).context("its create returned NULL")?;
        Ok(Handle { rival: self, raw, lengths, create_seconds, _dense: dense })
    }
}

/// # Safety
/// `F` is the function's type.
unsafe fn function<F: Copy>(library: &'static Library, symbol: &str, name: &str) -> Result<F> {
    // SAFETY: the caller's promise.
    let found = unsafe { library.get::<F>(symbol) }.ok().map(|function| *function);
    found.with_context(|| format!("{name} does not have LIBXSMM's fsspmdm interface: it has no {symbol}"))
}

impl Drop for Rival {
    fn drop(&mut self) {
        if let Some(finalize) = self.finalize {
            // SAFETY: every handle borrows `self`, so all have been destroyed.
            unsafe { finalize() };
        }
    }
}

pub struct Handle<'a, T> {
    pub create_seconds: f64,
    rival: &'a Rival,
    raw: NonNull<c_void>,
    /// Of B and C.
    lengths: (usize, usize),
    /// The interface does not say that the library copies A.
    _dense: Panel<T>,
}

impl<T> Handle<'_, T> {
    #[inline]
    pub fn execute(&self, b: &[T], c: &mut [T]) {
        assert!((b.len(), c.len()) == self.lengths);
        // SAFETY: the handle is live, and B and C have the type and size that it was created for.
        unsafe { (self.rival.execute)(self.raw.as_ptr(), b.as_ptr().cast(), c.as_mut_ptr().cast()) }
    }
}

impl<T> Drop for Handle<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.rival.destroy)(self.raw.as_ptr()) }
    }
}
