//! Shortens a loop's code by pointing spare registers at the places that it is working on.
//!
//! An x86 offset takes one byte near its base and four elsewhere. Long offsets crowd the cache of decoded instructions.

use crate::base::scalar::Precision;
use crate::compile::ir::{Address, Gpr, Inst, Machine, Operand};
use crate::compile::isa::written_gpr;

/// A new base costs an instruction, and has to shorten this many of the accesses in sight.
const LEAST_GAIN: usize = 6;
const SIGHT: usize = 48;
/// Short loops fit the cache as they are.
const SHORTEST_BODY: usize = 300;

/// The address that an instruction reads or writes, and the bytes there.
fn access(inst: &mut Inst, precision: Precision) -> Option<(&mut Address, i32)> {
    match inst {
        Inst::Load { span, src: address, .. }
        | Inst::Store { span, dst: address, .. }
        | Inst::Binary { span, b: Operand::Memory(address), .. }
        | Inst::Fma { span, b: Operand::Memory(address), .. } => Some((address, span.bytes.into())),
        Inst::Broadcast { src: address, .. }
        | Inst::Binary { b: Operand::Splat(address), .. }
        | Inst::Fma { b: Operand::Splat(address), .. } => Some((address, precision.bytes() as i32)),
        _ => None,
    }
}

/// An access, with the unit that its short offset counts in.
#[derive(Clone, Copy)]
struct Access {
    address: Address,
    unit: i32,
}

impl Access {
    fn is_near(self, base: Address) -> bool {
        let distance = self.address.offset - base.offset;
        self.address.base == base.base
            && distance & (self.unit - 1) == 0
            && (-128 * self.unit..128 * self.unit).contains(&distance)
    }
}

/// `body` is straight-line code that leaves the `spare` registers alone.
pub(super) fn rebase(mut body: Vec<Inst>, spare: &[Gpr], machine: &Machine, precision: Precision) -> Vec<Inst> {
    if body.len() < SHORTEST_BODY || spare.is_empty() || !machine.memory_operands {
        return body;
    }
    // A register that is filled more than once points at different things.
    let mut writes = [0; Gpr::COUNT as usize + 1];
    for register in body.iter().filter_map(written_gpr) {
        writes[usize::from(register.0)] += 1;
    }
    let mut far: Vec<(usize, Access)> = Vec::new();
    for (position, inst) in body.iter_mut().enumerate() {
        let Some((&mut address, bytes)) = access(inst, precision) else { continue };
        // Only EVEX, which also brings broadcast operands, scales its offsets.
        let access = Access { address, unit: if machine.broadcast_operands { bytes } else { 1 } };
        if address.index.is_none() && writes[usize::from(address.base.0)] <= 1 && !access.is_near(address.base.at(0)) {
            far.push((position, access));
        }
    }

    let mut shortened = Vec::with_capacity(body.len() + far.len() / LEAST_GAIN);
    // The most recently used last.
    let mut bases: Vec<(Gpr, Address)> = Vec::new();
    let mut copied = 0;
    for (index, &(position, current)) in far.iter().enumerate() {
        let base = match bases.iter().position(|base| current.is_near(base.1)) {
            Some(known) => bases.remove(known),
            None => {
                // Accesses mostly move up, so the base goes well ahead of this one.
                let src = Address { offset: current.address.offset + 112 * current.unit, ..current.address };
                let gains = |later: &&(usize, Access)| {
                    later.1.is_near(src) && !bases.iter().any(|base| later.1.is_near(base.1))
                };
                if far[index..].iter().take(SIGHT).filter(gains).nth(LEAST_GAIN).is_none() {
                    continue;
                }
                let dst = spare.get(bases.len()).copied().unwrap_or_else(|| bases.remove(0).0);
                shortened.extend_from_slice(&body[std::mem::replace(&mut copied, position)..position]);
                shortened.push(Inst::Offset { dst, src });
                (dst, src)
            }
        };
        if let Some((address, _)) = access(&mut body[position], precision) {
            *address = base.0.at(address.offset - base.1.offset);
        }
        bases.push(base);
    }
    shortened.extend_from_slice(&body[copied..]);
    shortened
}
