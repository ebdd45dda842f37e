//! Brings any address within reach of an instruction's short offset, sharing the work among nearby accesses.

use super::Encoder;
use super::registers::ANCHORS;
use crate::compile::ir::{Address, Gpr};

/// A hardware base register, and an offset that the instruction can encode.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub base: u8,
    pub offset: i32,
}

/// What each register of [`ANCHORS`] is known to point at, and when it was last of use.
#[derive(Default)]
pub(super) struct Anchors {
    addresses: [Option<Address>; ANCHORS.len()],
    last_use: [u32; ANCHORS.len()],
    clock: u32,
}

impl Anchors {
    /// Drops what was derived from `gpr`, now that it has changed.
    pub fn forget(&mut self, gpr: Gpr) {
        for (address, last_use) in self.addresses.iter_mut().zip(&mut self.last_use) {
            if address.take_if(|address| address.base == gpr || address.index == Some(gpr)).is_some() {
                *last_use = 0;
            }
        }
    }

    /// A way to `address` that costs no instruction.
    pub fn find(&mut self, address: Address, fits: impl Fn(i32) -> bool) -> Option<Reach> {
        if address.index.is_none() && fits(address.offset) {
            return Some(Reach { base: address.base.0, offset: address.offset });
        }
        let (slot, offset) = self.addresses.iter().enumerate().find_map(|(slot, anchor)| {
            let anchor = anchor.filter(|anchor| (anchor.base, anchor.index) == (address.base, address.index))?;
            Some((slot, address.offset.checked_sub(anchor.offset).filter(|&offset| fits(offset))?))
        })?;
        Some(Reach { base: self.touch(slot), offset })
    }

    /// Gives the least recently used register over to `address`.
    fn claim(&mut self, address: Address) -> u8 {
        let slot = (0..ANCHORS.len()).min_by_key(|&slot| self.last_use[slot]).unwrap_or(0);
        self.addresses[slot] = Some(address);
        self.touch(slot)
    }

    fn touch(&mut self, slot: usize) -> u8 {
        self.clock += 1;
        self.last_use[slot] = self.clock;
        ANCHORS[slot]
    }
}

impl Encoder {
    /// Points a register near `address`. `fits` accepts the offsets that the instruction can encode, 0 among them.
    pub(super) fn anchor(&mut self, address: Address, fits: impl Fn(i32) -> bool) -> Reach {
        // A multiple of 4096 takes one addition where other offsets take two.
        let offset = Some(address.offset & 0xFFF).filter(|&low| fits(low)).unwrap_or(0);
        let anchor = Address { offset: address.offset - offset, ..address };
        let base = self.anchors.claim(anchor);
        self.offset(base, anchor);
        Reach { base, offset }
    }
}
