//! Loads, stores and prefetches. Their addressing modes differ by a few bits, so one table serves them all.

use dynasmrt::{DynasmApi, dynasm};

use super::Encoder;
use super::address::Reach;
use super::registers::{self, SCRATCH};
use crate::base::scalar::Precision;
use crate::compile::ir::{Address, Hint, Inst, Span, Vreg};

const LOAD: u32 = 1 << 22;
const SCALED_OFFSET: u32 = 1 << 24;
const REGISTER_OFFSET: u32 = 0x0020_6800;

const STNP: u32 = 0x2C00_0000;
const STP: u32 = 0x2D00_0000;
const LDP: u32 = STP | LOAD;

/// An access to one register's worth of memory.
#[derive(Clone, Copy)]
pub(super) struct Access {
    /// The `ldur`, `stur` or `prfum` form, with all operands zero.
    unscaled: u32,
    shift: u32,
}

impl Access {
    pub const LOAD_U32: Self = Self { unscaled: 0xB800_0000 | LOAD, shift: 2 };
    pub const LOAD_U64: Self = Self { unscaled: 0xF800_0000 | LOAD, shift: 3 };
    const PREFETCH: Self = Self { unscaled: 0xF880_0000, shift: 3 };

    pub fn store(span: Span) -> Self {
        debug_assert!(span.bytes <= 16 && !span.masked);
        match span.bytes {
            4 => Self { unscaled: 0xBC00_0000, shift: 2 },
            8 => Self { unscaled: 0xFC00_0000, shift: 3 },
            _ => Self { unscaled: 0x3C80_0000, shift: 4 },
        }
    }

    pub fn load(span: Span) -> Self {
        let store = Self::store(span);
        Self { unscaled: store.unscaled | LOAD, ..store }
    }

    /// `offset` in units of the access's size, if it is a whole number of them.
    fn units(self, offset: i32) -> Option<i32> {
        (offset.trailing_zeros() >= self.shift).then_some(offset >> self.shift)
    }

    /// The bits that encode `offset` for a single register.
    fn single_offset(self, offset: i32) -> Option<u32> {
        match (self.units(offset), offset) {
            (Some(units @ 0..4096), _) => Some(SCALED_OFFSET | (units as u32) << 10),
            (_, -256..256) => Some((offset as u32 & 0x1FF) << 12),
            _ => None,
        }
    }

    /// The bits that encode the size and `offset` for a pair of vector registers.
    fn pair_offset(self, offset: i32) -> Option<u32> {
        let units = self.units(offset).filter(|units| (-64..64).contains(units))?;
        Some((self.shift - 2) << 30 | (units as u32 & 0x7F) << 15)
    }
}

/// A vector load or store, as half of a possible pair.
#[derive(Clone, Copy)]
struct Half {
    pair_opcode: u32,
    span: Span,
    register: Vreg,
    address: Address,
}

impl Half {
    fn of(inst: &Inst) -> Option<Self> {
        match *inst {
            Inst::Load { span, dst, src } => Some(Self { pair_opcode: LDP, span, register: dst, address: src }),
            Inst::Store { span, dst, src, streaming } => {
                Some(Self { pair_opcode: if streaming { STNP } else { STP }, span, register: src, address: dst })
            }
            _ => None,
        }
    }

    fn pairs_below(self, high: Self) -> bool {
        let next = self.address.offset.checked_add(self.span.bytes.into());
        (self.pair_opcode, self.span) == (high.pair_opcode, high.span)
            && next.is_some_and(|offset| high.address == Address { offset, ..self.address })
            && (self.pair_opcode != LDP || self.register != high.register)
    }
}

impl Encoder {
    pub(super) fn access(&mut self, access: Access, register: u8, address: Address) {
        let fits = |offset| access.single_offset(offset).is_some();
        let (base, mode) = if let (Some(index), 0) = (address.index, address.offset) {
            (address.base.0, REGISTER_OFFSET | u32::from(index.0) << 16)
        } else {
            let reach = self.anchors.find(address, fits).unwrap_or_else(|| self.anchor(address, fits));
            (reach.base, access.single_offset(reach.offset).expect("the offset was chosen to fit"))
        };
        self.code.push_u32(access.unscaled | mode | u32::from(base) << 5 | u32::from(register));
    }

    /// Encodes two accesses to adjacent memory as one instruction, if they are that and it pays.
    pub(super) fn try_pair(&mut self, first: &Inst, second: &Inst) -> bool {
        let (low, high) = match (Half::of(first), Half::of(second)) {
            (Some(first), Some(second)) if first.pairs_below(second) => (first, second),
            (Some(first), Some(second)) if second.pairs_below(first) => (second, first),
            _ => return false,
        };
        let access = Access::store(low.span);
        let Some(Reach { base, offset }) = self.reach_pair(access, low) else { return false };
        let mode = access.pair_offset(offset).expect("the offset was chosen to fit");
        let [first, second] = [low, high].map(|half| u32::from(registers::vector(half.register)));
        self.code.push_u32(low.pair_opcode | mode | second << 10 | u32::from(base) << 5 | first);
        true
    }

    /// Pairs have a short reach, and a new anchor is not worth it where two single accesses need none.
    fn reach_pair(&mut self, access: Access, low: Half) -> Option<Reach> {
        let fits = |offset| access.pair_offset(offset).is_some();
        self.anchors.find(low.address, fits).or_else(|| {
            let singles = self.anchors.find(low.address, |offset| access.single_offset(offset).is_some());
            (singles.is_none() || low.pair_opcode == STNP).then(|| self.anchor(low.address, fits))
        })
    }

    /// A register that holds `address`, for instructions that take no offset. An anchor would push out a useful one.
    pub(super) fn exact_base(&mut self, address: Address) -> u8 {
        self.anchors.find(address, |offset| offset == 0).map(|reach| reach.base).unwrap_or_else(|| {
            self.offset(SCRATCH, address);
            SCRATCH
        })
    }

    pub(super) fn broadcast(&mut self, span: Span, dst: Vreg, src: Address) {
        let dst = registers::vector(dst);
        if self.is_scalar(span) {
            return self.access(Access::load(span), dst, src);
        }
        let base = self.exact_base(src);
        match self.precision {
            Precision::F32 => dynasm!(self.code; .arch aarch64; ld1r {V(dst).S4 * 1}, [X(base)]),
            Precision::F64 => dynasm!(self.code; .arch aarch64; ld1r {V(dst).D2 * 1}, [X(base)]),
        }
    }

    pub(super) fn prefetch(&mut self, hint: Hint, at: Address) {
        const PLDL1KEEP: u8 = 0;
        const PLDL2KEEP: u8 = 2;
        const PSTL1KEEP: u8 = 16;
        let operation = match hint {
            Hint::Read => PLDL1KEEP,
            Hint::Write => PSTL1KEEP,
            Hint::Later => PLDL2KEEP,
        };
        self.access(Access::PREFETCH, operation, at);
    }
}
