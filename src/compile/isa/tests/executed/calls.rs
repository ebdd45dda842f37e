//! The calling conventions: arguments, frames, and the registers that a caller expects back.

use super::{address_of, run, setups};
use crate::compile::ir::{Function, Gpr, Inst, Vreg};
use crate::compile::isa::tests::span;

#[test]
fn all_four_arguments_arrive() {
    for setup in setups() {
        let mut words = [[1_u64], [2], [3], [4]];
        let loads = [0, 1, 2, 3].map(|n| Inst::Load { span: span(8), dst: Vreg(n), src: Gpr(n).at(0) });
        let store = |n| Inst::Store { span: span(8), dst: Gpr(n).at(0), src: Vreg((n + 1) % 4), streaming: false };
        let arguments = words.each_mut().map(|word| address_of(word));
        // SAFETY: each argument points at the eight bytes that are read and written through it.
        unsafe { run(setup, &[loads, [0, 1, 2, 3].map(store)].concat(), 0, arguments) };
        assert_eq!(words, [[2], [3], [4], [1]]);
    }
}

#[test]
fn frames_are_aligned_and_hold_their_contents() {
    for setup in setups() {
        for frame_bytes in [64, 4032, 4096, 8256, Function::MAX_FRAME_BYTES] {
            let (span, vreg) = (setup.full(), Vreg(setup.machine().registers - 1));
            let copy = |from: Gpr, to: Gpr| {
                (0..frame_bytes as i32).step_by(span.bytes.into()).flat_map(move |at| {
                    // On x86, a streaming store faults unless it is aligned.
                    let store = Inst::Store { span, dst: to.at(at), src: vreg, streaming: to == Gpr::FRAME };
                    [Inst::Load { span, dst: vreg, src: from.at(at) }, store]
                })
            };
            let body: Vec<_> = copy(Gpr(0), Gpr::FRAME).chain(copy(Gpr::FRAME, Gpr(1))).collect();
            let mut input: Vec<u32> = (0..frame_bytes / 4).collect();
            let mut output = vec![0_u32; input.len()];
            // SAFETY: both buffers are as long as the frame.
            unsafe { run(setup, &body, frame_bytes, [address_of(&mut input), address_of(&mut output), 0, 0]) };
            assert_eq!(output, input);
        }
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[test]
fn callee_saved_registers_survive() {
    for setup in setups() {
        for (frame_bytes, spared) in [(0, 0), (0, 1), (64, 0), (64, 3), (8192, 0)] {
            let mut body: Vec<_> = crate::compile::isa::tests::gprs().map(|dst| Inst::Set { dst, value: 1 }).collect();
            body.extend(setup.machine().masks.then_some(Inst::SetMask { lanes: Gpr(0) }));
            body.extend(setup.vregs().take((setup.machine().registers - spared).into()).map(|dst| Inst::Zero { dst }));
            let wipe = |at| Inst::Store { span: span(16), dst: Gpr::FRAME.at(at), src: Vreg(0), streaming: false };
            body.extend((0..frame_bytes).step_by(16).map(wipe));
            let code = crate::system::code::Code::map(&setup.encode(&body, frame_bytes as u32)).unwrap();

            let before: [u64; 18] = std::array::from_fn(|n| 100 + n as u64);
            let mut after = before;
            // SAFETY: the code touches nothing but its frame.
            let saved = unsafe { call_with_registers(code.entry(), setup.abi, &mut after) };
            assert_eq!(after[..saved], before[..saved], "{setup:?}");
        }
    }
}

/// Calls `entry` with `values` in the callee-saved registers, reads them back, and returns how many there are.
#[cfg(target_arch = "x86_64")]
unsafe fn call_with_registers(entry: *const u8, abi: crate::compile::isa::Abi, values: &mut [u64; 18]) -> usize {
    // SAFETY: rbx and rbp cannot be operands, so they are saved by hand; the stack stays aligned.
    unsafe {
        std::arch::asm!(
            "push rbx", "push rbp", "mov rbx, rcx", "mov rbp, rdx",
            "sub rsp, 32", "call rax", "add rsp, 32",
            "mov rcx, rbx", "mov rdx, rbp", "pop rbp", "pop rbx",
            in("rax") entry, inout("rcx") values[0], inout("rdx") values[1],
            inout("r12") values[2], inout("r13") values[3], inout("r14") values[4], inout("r15") values[5],
            inout("rsi") values[6], inout("rdi") values[7], inout("xmm6") values[8], inout("xmm7") values[9],
            inout("xmm8") values[10], inout("xmm9") values[11], inout("xmm10") values[12], inout("xmm11") values[13],
            inout("xmm12") values[14], inout("xmm13") values[15], inout("xmm14") values[16], inout("xmm15") values[17],
            clobber_abi("sysv64"),
        );
    }
    if abi == crate::compile::isa::Abi::Windows { 18 } else { 6 }
}

#[cfg(target_arch = "aarch64")]
unsafe fn call_with_registers(entry: *const u8, _: crate::compile::isa::Abi, values: &mut [u64; 18]) -> usize {
    // SAFETY: this is a C call, with everything that it may change declared.
    unsafe {
        std::arch::asm!(
            "blr x0",
            in("x0") entry,
            inout("d8") values[0], inout("d9") values[1], inout("d10") values[2], inout("d11") values[3],
            inout("d12") values[4], inout("d13") values[5], inout("d14") values[6], inout("d15") values[7],
            inout("x20") values[8], inout("x21") values[9], inout("x22") values[10], inout("x23") values[11],
            inout("x24") values[12], inout("x25") values[13], inout("x26") values[14], inout("x27") values[15],
            inout("x28") values[16],
            clobber_abi("C"),
        );
    }
    17
}
