//! Back ends: each describes its registers and encodes the IR. Every one of them runs on every host.

// `dynasm!` wraps every register number in `into()`.
#![allow(clippy::useless_conversion)]

mod neon;
#[cfg(test)]
mod tests;
mod usage;
mod x86;

use crate::base::target::Target;
use crate::compile::ir::{Function, Machine};
pub(crate) use usage::written_gpr;

/// The distance between stack probes: the smallest guard page of any supported system.
const PAGE_BYTES: u32 = 4096;
/// The alignment that the IR promises for [`crate::compile::ir::Gpr::FRAME`].
const FRAME_ALIGNMENT: u32 = 64;

/// A calling convention of x86-64. AArch64 kernels suit every system alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abi {
    SystemV,
    Windows,
}

impl Abi {
    /// What `extern "C"` means on this host.
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::SystemV };
}

/// What lowering may use on `target`, or `None` if the target generates no code.
pub(crate) fn machine(target: Target) -> Option<Machine> {
    match target {
        Target::Portable => None,
        Target::Avx2 => Some(x86::AVX2),
        Target::Avx512 => Some(x86::AVX512),
        Target::Neon => Some(neon::MACHINE),
    }
}

/// Position-independent machine code with its entry at byte 0.
///
/// # Panics
///
/// If `target` has no [`machine`], or `function` jumps to a label that it never places.
pub(crate) fn encode(function: &Function, target: Target, abi: Abi) -> Vec<u8> {
    debug_assert!(function.frame_bytes <= Function::MAX_FRAME_BYTES);
    match target {
        Target::Portable => panic!("the portable target has no machine code"),
        Target::Avx2 | Target::Avx512 => x86::encode(function, target == Target::Avx512, abi),
        Target::Neon => neon::encode(function),
    }
}

/// The size of Windows' `RUNTIME_FUNCTION` on x64.
#[cfg(any(all(windows, target_arch = "x86_64"), test))]
pub(crate) const FUNCTION_ENTRY_BYTES: usize = 12;

/// Adds what Windows needs to unwind x86 functions that are at these rising `places` in `image`.
/// Returns where the table of them is.
#[cfg(any(all(windows, target_arch = "x86_64"), test))]
pub(crate) fn append_function_table(
    image: &mut Vec<u8>,
    functions: &[Function],
    places: &[std::ops::Range<usize>],
    target: Target,
) -> std::ops::Range<usize> {
    image.resize(image.len().next_multiple_of(4), 0);
    let mut table = Vec::with_capacity(FUNCTION_ENTRY_BYTES * functions.len());
    for (function, place) in functions.iter().zip(places) {
        for offset in [place.start, place.end, image.len()] {
            table.extend((offset as u32).to_le_bytes());
        }
        image.append(&mut x86::unwind_info(function, target == Target::Avx512));
    }
    let start = image.len();
    image.append(&mut table);
    start..image.len()
}
