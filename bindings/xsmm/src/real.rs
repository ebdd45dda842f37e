//! The real LIBXSMM, in a program that loads this library ahead of it.
//!
//! LIBXSMM starts and ends itself by calls that go through the dynamic linker. Those arrive here, and are passed on.

use std::ffi::c_ulonglong;
use std::sync::OnceLock;

/// The functions that this library hides but does not replace.
pub struct Real {
    pub init: extern "C" fn(),
    pub finalize: extern "C" fn(),
    pub timer_tick: extern "C" fn() -> c_ulonglong,
}

static REAL: OnceLock<Real> = OnceLock::new();

/// Looks again after each miss, since LIBXSMM may be loaded at any time. It calls `libxsmm_init` when it is.
pub fn find() -> Option<&'static Real> {
    #[cfg(unix)]
    if found().is_none() {
        _ = REAL.set(linker::search()?);
    }
    found()
}

pub fn found() -> Option<&'static Real> {
    REAL.get()
}

/// Windows binds each import to one library, so nothing is hidden there.
#[cfg(unix)]
mod linker {
    use std::ffi::{CStr, c_ulonglong, c_void};
    use std::mem::{MaybeUninit, transmute};

    use super::Real;

    type Library = *mut c_void;

    pub fn search() -> Option<Real> {
        let real = functions_in(libc::RTLD_NEXT).or_else(loaded_privately);
        // SAFETY: this only forgets the misses, which the program should not find in its own next `dlerror`.
        unsafe { libc::dlerror() };
        real
    }

    /// A LIBXSMM that came with a plug-in, such as a Python module, is not among the libraries after this one.
    fn loaded_privately() -> Option<Real> {
        if !hides_other_libraries() {
            return None;
        }
        for name in [c"libxsmm.so.2", c"libxsmm.so.1", c"libxsmm.so"] {
            // SAFETY: nothing is loaded. The library is never closed, so that its functions stay valid.
            let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
            // This library may itself be installed under that name.
            if !library.is_null() && symbol(library, c"libxsmm_get_target_archid").is_some() {
                return functions_in(library);
            }
        }
        None
    }

    /// Whether the whole program's `libxsmm_init` is the one here. If not, LIBXSMM is not this library's to end.
    fn hides_other_libraries() -> bool {
        // SAFETY: NULL names the program, which is loaded already.
        let program = unsafe { libc::dlopen(std::ptr::null(), libc::RTLD_LAZY) };
        let Some(init) = symbol(program, c"libxsmm_init") else { return false };
        library_base(init) == library_base(search as *const c_void)
    }

    fn library_base(address: *const c_void) -> *mut c_void {
        let mut found = MaybeUninit::<libc::Dl_info>::zeroed();
        // SAFETY: any address may be asked about, and the zeros that a miss leaves are valid.
        unsafe {
            libc::dladdr(address, found.as_mut_ptr());
            found.assume_init().dli_fbase
        }
    }

    fn functions_in(library: Library) -> Option<Real> {
        let init = symbol(library, c"libxsmm_init")?;
        let finalize = symbol(library, c"libxsmm_finalize")?;
        let timer_tick = symbol(library, c"libxsmm_timer_tick")?;
        // SAFETY: every version of LIBXSMM gives these names these types.
        unsafe {
            Some(Real {
                init: transmute::<*mut c_void, extern "C" fn()>(init),
                finalize: transmute::<*mut c_void, extern "C" fn()>(finalize),
                timer_tick: transmute::<*mut c_void, extern "C" fn() -> c_ulonglong>(timer_tick),
            })
        }
    }

    fn symbol(library: Library, name: &CStr) -> Option<*mut c_void> {
        // SAFETY: the library is open, or is one of the linker's special handles.
        let address = unsafe { libc::dlsym(library, name.as_ptr()) };
        if address.is_null() { None } else { Some(address) }
    }
}
