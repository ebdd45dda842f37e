//! The kernel IR: vector and integer instructions on registers that are already allocated.
//!
//! Lowering writes it once for every instruction set; a back end only encodes it.

mod print;

use crate::base::scalar::Precision;
use crate::math::program::Comparison;

/// A vector register, below [`Machine::registers`]. Back ends may number the hardware's registers in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vreg(pub u8);

/// A 64-bit integer register, below [`Gpr::COUNT`]. Registers 0 to 3 start out holding the kernel's four arguments.
/// Low numbers are the cheapest to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Gpr(pub u8);

impl Gpr {
    pub const COUNT: u8 = 13;
    /// Points at [`Function::frame_bytes`] of stack, aligned to 64 bytes. Only ever the base of an address.
    pub const FRAME: Self = Self(Self::COUNT);

    pub fn at(self, offset: i32) -> Address {
        Address { base: self, index: None, offset }
    }

    pub fn indexed(self, index: Self) -> Address {
        Address { base: self, index: Some(index), offset: 0 }
    }
}

/// `base + index + offset`, in bytes, with no alignment promised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub base: Gpr,
    pub index: Option<Gpr>,
    pub offset: i32,
}

impl Address {
    pub fn shifted(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

/// The part of a vector register that an instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    /// A power of two, from one element to [`Machine::vector_bytes`].
    pub bytes: u8,
    /// Memory is touched only in the lanes chosen by [`Inst::SetMask`]; the others read as zero.
    /// Needs [`Machine::masks`] and at least 16 bytes.
    pub masked: bool,
}

impl Span {
    /// Whether a store of this span may bypass the cache.
    pub fn can_stream(self) -> bool {
        !self.masked && self.bytes >= 16
    }
}

/// A source of an arithmetic instruction. At most one source of an instruction is not a `Reg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Reg(Vreg),
    /// A span of memory. Needs [`Machine::memory_operands`] and an unmasked span of one element or at least 16 bytes.
    Memory(Address),
    /// One element of memory in every lane. Needs [`Machine::broadcast_operands`].
    Splat(Address),
    /// One lane of a register in every lane. Needs [`Machine::lane_operands`]; only as the factor `b`.
    Lane(Vreg, u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    /// NaN if `b` is. If only `a` is, the result is either.
    Min,
    Max,
    /// All ones where it holds, and zeros elsewhere. This and the operations on bits take `b` in a register.
    Compare(Comparison),
    And,
    /// The bits of `b` that are not set in `a`.
    AndNot,
    Or,
}

impl BinaryOp {
    pub fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Mul)
    }

    /// Whether `b` may be in memory.
    pub fn reads_memory(self) -> bool {
        !matches!(self, Self::Compare(_) | Self::And | Self::AndNot | Self::Or)
    }
}

/// What a prefetched line is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    /// Reading soon: into the first-level cache.
    Read,
    /// Writing soon.
    Write,
    /// Use in a while: into the second-level cache.
    Later,
}

/// A place in the code, below [`Function::labels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inst {
    /// Reads exactly the span, and zeroes the lanes above it.
    Load {
        span: Span,
        dst: Vreg,
        src: Address,
    },
    /// Reads one element into at least the span's lanes.
    Broadcast {
        span: Span,
        dst: Vreg,
        src: Address,
    },
    /// Writes exactly the span. A streaming store has an unmasked span of at least 16 bytes, aligned to its size.
    Store {
        span: Span,
        dst: Address,
        src: Vreg,
        streaming: bool,
    },
    /// Reads the upper half of an unmasked span of at least 16 bytes, and keeps the lower half.
    LoadUpper {
        span: Span,
        dst: Vreg,
        src: Address,
    },
    /// Writes the upper half of an unmasked span of at least 16 bytes.
    StoreUpper {
        span: Span,
        dst: Address,
        src: Vreg,
    },
    Zero {
        dst: Vreg,
    },
    /// `dst = a op b`.
    Binary {
        op: BinaryOp,
        span: Span,
        dst: Vreg,
        a: Vreg,
        b: Operand,
    },
    /// The square root.
    Root {
        span: Span,
        dst: Vreg,
        src: Vreg,
    },
    /// `dst = ±a·b ± c`, rounded once. It is one instruction where `dst` is `c`, or with
    /// [`Machine::flexible_fma`] any of the sources. Without that, `dst` is `c` or no source at all, and `c` is not
    /// negated. `c` is a `Reg` or `Memory`.
    Fma {
        span: Span,
        dst: Vreg,
        a: Vreg,
        b: Operand,
        c: Operand,
        negate_product: bool,
        negate_addend: bool,
    },
    Prefetch {
        hint: Hint,
        at: Address,
    },
    /// Masked spans cover the first `lanes` elements from here on: fewer than 16.
    SetMask {
        lanes: Gpr,
    },

    Set {
        dst: Gpr,
        value: i64,
    },
    /// `dst` becomes the address itself: a move, an addition or both.
    Offset {
        dst: Gpr,
        src: Address,
    },
    /// `dst = src · factor`.
    Scale {
        dst: Gpr,
        src: Gpr,
        factor: i32,
    },
    /// `dst = dst · src`.
    Multiply {
        dst: Gpr,
        src: Gpr,
    },
    /// Reads an unsigned 32-bit integer.
    LoadIndex {
        dst: Gpr,
        src: Address,
    },
    /// Reads a 64-bit integer or pointer.
    LoadWord {
        dst: Gpr,
        src: Address,
    },

    Label(Label),
    Jump(Label),
    /// Jumps if `value < limit`, unsigned.
    JumpIfBelow {
        value: Gpr,
        limit: i32,
        target: Label,
    },
    /// Subtracts one from `counter`, and jumps unless that leaves zero.
    Repeat {
        counter: Gpr,
        target: Label,
    },
}

/// One kernel: a C function of four pointer-sized arguments that returns after its last instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function<'a> {
    pub precision: Precision,
    pub body: &'a [Inst],
    pub labels: u32,
    /// At most [`Function::MAX_FRAME_BYTES`].
    pub frame_bytes: u32,
}

impl Function<'_> {
    /// Leaves room, within 64 KB of stack, for alignment, saved registers and the caller.
    pub const MAX_FRAME_BYTES: u32 = 60 * 1024;
}

/// All that lowering knows about an instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub registers: u8,
    pub vector_bytes: u8,
    pub masks: bool,
    pub memory_operands: bool,
    pub broadcast_operands: bool,
    pub lane_operands: bool,
    pub flexible_fma: bool,
}

impl Machine {
    /// Whether arithmetic on this span may take an [`Operand::Memory`].
    pub fn folds(&self, span: Span, precision: Precision) -> bool {
        self.memory_operands && !span.masked && (span.bytes >= 16 || usize::from(span.bytes) == precision.bytes())
    }
}
