//! Small functions, run on every target that this CPU supports and compared with plain Rust.

mod arithmetic;
mod calls;
mod integer;
mod vector;

use std::mem::transmute;

use super::Setup;
use crate::compile::ir::{Address, Gpr, Inst, Span, Vreg};
use crate::compile::isa::Abi;
use crate::system::code::Code;

const INPUT: Gpr = Gpr(0);
const OUTPUT: Gpr = Gpr(1);

fn setups() -> impl Iterator<Item = Setup> {
    Setup::all().filter(|setup| setup.target.is_supported())
}

/// Runs `body`.
///
/// # Safety
///
/// Given `arguments`, it must touch only its frame and memory that the caller may touch in the same way.
unsafe fn run(setup: Setup, body: &[Inst], frame_bytes: u32, [a, b, c, d]: [usize; 4]) {
    let code = Code::map(&setup.encode(body, frame_bytes)).unwrap();
    macro_rules! call {
        ($abi:literal) => {
            // SAFETY: the code was encoded for this convention, and the caller vouches for what it does.
            unsafe { transmute::<*const u8, extern $abi fn(usize, usize, usize, usize)>(code.entry())(a, b, c, d) }
        };
    }
    match setup.abi {
        #[cfg(target_arch = "x86_64")]
        Abi::SystemV => call!("sysv64"),
        #[cfg(target_arch = "x86_64")]
        Abi::Windows => call!("win64"),
        #[cfg(not(target_arch = "x86_64"))]
        Abi::SystemV | Abi::Windows => call!("C"),
    }
}

fn store(span: Span, dst: Address, src: Vreg) -> Inst {
    Inst::Store { span, dst, src, streaming: false }
}

fn address_of<T>(values: &mut [T]) -> usize {
    values.as_mut_ptr().expose_provenance()
}
