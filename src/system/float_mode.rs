//! Shields create from the caller's floating-point mode.
//!
//! A solver may trap exceptions, flush denormals or round another way. The search overflows and divides by zero
//! harmlessly, and must find the same program in every mode.

/// Rounding, denormals, traps and exception flags.
#[derive(Clone, Copy)]
pub(crate) struct FloatMode(register::State);

impl FloatMode {
    pub fn current() -> Self {
        let state = register::swap(register::DEFAULT);
        register::swap(state);
        Self(state)
    }

    /// Runs `work` in this mode, and then restores the thread's own.
    pub fn apply<R>(self, work: impl FnOnce() -> R) -> R {
        /// Keeps the compiler from moving arithmetic across the change of mode.
        #[inline(never)]
        fn apart<R>(work: impl FnOnce() -> R) -> R {
            std::hint::black_box(work)()
        }

        let _restore = std::mem::DropGuard::new(register::swap(self.0), |own| _ = register::swap(own));
        apart(work)
    }
}

/// Runs `work` with round-to-nearest, denormals and no traps.
pub(crate) fn with_default_float_mode<R>(work: impl FnOnce() -> R) -> R {
    FloatMode(register::DEFAULT).apply(work)
}

#[cfg(target_arch = "x86_64")]
mod register {
    pub type State = u32;
    pub const DEFAULT: State = 0x1F80;

    pub fn swap(new: State) -> State {
        let mut old = 0;
        // SAFETY: both pointers are to locals, and `new` is the default or a value read from the register.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new, options(nostack))
        };
        old
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    pub type State = (u64, u64);
    pub const DEFAULT: State = (0, 0);

    pub fn swap(new: State) -> State {
        let (control, status);
        // SAFETY: user code may write both registers, and `new` is the default or a value read from them.
        unsafe {
            std::arch::asm!(
                "mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, {}", "msr fpsr, {}",
                out(reg) control, out(reg) status, in(reg) new.0, in(reg) new.1, options(nostack),
            );
        }
        (control, status)
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type State = u8;
    pub const DEFAULT: State = 0;

    pub fn swap(new: State) -> State {
        new
    }
}
