//! Describes a prologue in Windows' `UNWIND_INFO` format, so that exceptions and debuggers can walk past a kernel.

/// What one instruction of a prologue does to the stack.
#[derive(Clone, Copy)]
#[cfg_attr(not(any(all(windows, target_arch = "x86_64"), test)), allow(dead_code))]
pub(super) enum Step {
    Push(u8),
    /// A multiple of 8 bytes, up to a page.
    Allocate(u32),
    /// At a multiple of 16 bytes from the final rsp.
    SaveVector {
        register: u8,
        offset: u32,
    },
}

/// Each step comes with the offset of the instruction after it. No frame register is named, since rsp stays put.
#[cfg(any(all(windows, target_arch = "x86_64"), test))]
pub(super) fn info(steps: &[(usize, Step)]) -> Vec<u8> {
    const VERSION: u8 = 1;
    const PUSH_NONVOL: u8 = 0;
    const ALLOC_LARGE: u8 = 1;
    const ALLOC_SMALL: u8 = 2;
    const SAVE_XMM128: u8 = 8;

    let short = |offset: usize| u8::try_from(offset).expect("even the largest frame has a short prologue");
    let mut info = vec![VERSION, short(steps.last().map_or(0, |step| step.0)), 0, 0];
    for &(end, step) in steps.iter().rev() {
        let (operation, detail, operand) = match step {
            Step::Push(register) => (PUSH_NONVOL, register, None),
            Step::Allocate(bytes @ ..=128) => (ALLOC_SMALL, (bytes / 8 - 1) as u8, None),
            Step::Allocate(bytes) => (ALLOC_LARGE, 0, Some(bytes / 8)),
            Step::SaveVector { register, offset } => (SAVE_XMM128, register, Some(offset / 16)),
        };
        info.extend([short(end), detail << 4 | operation]);
        if let Some(operand) = operand {
            info.extend((operand as u16).to_le_bytes());
        }
    }
    // The count is of two-byte slots, without the header and the padding.
    info[2] = (info.len() / 2 - 2) as u8;
    info.resize(info.len().next_multiple_of(4), 0);
    info
}
