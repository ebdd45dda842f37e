//! What the operating system and the process provide: memory, threads, files, settings and forks.

pub mod buffer;
pub mod caches;
pub mod code;
pub mod float_mode;
pub mod fork;
pub mod observe;
pub mod pool;
pub mod room;
pub mod settings;
pub mod whole_file;

/// Has `report` run when the process exits normally.
pub(crate) fn at_exit(report: extern "C" fn()) {
    // SAFETY: this is the signature in C's standard library, and a safe function may run at any time.
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(report);
}
