//! Proves that a kernel touches only the memory in its contract, before its code is mapped.
//!
//! The integer instructions run on symbols. A loop's body runs for a symbolic turn, on registers that are shown to move
//! by the same amount on every turn. Whatever cannot be proved is refused. Prefetches never fault, and are let through.

mod contract;
mod linear;
mod loops;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::base::error::{Error, Result};
use crate::compile::ir::{Address, Function, Gpr, Inst, Operand, Span};
pub(crate) use contract::{Content, Contract, Region, RegionId};
pub(crate) use linear::Linear;

/// The integer registers, [`Gpr::FRAME`], and the lanes of the mask.
/// They are on the heap, since each level of nested loops keeps several copies and the stack may be short.
type Registers = Vec<Content>;
const MASK: usize = Gpr::COUNT as usize + 1;

/// How far from a register memory may be touched. It is worked out once, and serves until the register changes.
#[derive(Clone, Copy)]
struct Reach {
    region: RegionId,
    offset: i64,
    stride: i64,
    last_row: i64,
    bytes: i64,
    /// The same, less the masked lanes.
    bytes_before_mask: i64,
}

struct Verifier<'a> {
    body: &'a [Inst],
    element_bytes: i64,
    contract: Contract,
    registers: Registers,
    reaches: [Option<Reach>; MASK],
    /// For each label, where it is and where the last jump to it is.
    labels: Vec<(usize, usize)>,
    is_in_series: bool,
    /// Off on a run that only finds out how the registers move.
    checks_access: bool,
    /// The first instruction that could not be proved safe.
    fault: Option<usize>,
}

pub(crate) fn verify(function: &Function<'_>, mut contract: Contract) -> Result<()> {
    let mut registers = vec![Content::Unknown; MASK + 1];
    registers[..4].clone_from_slice(&contract.arguments);
    let frame = contract.add(Region::flat(Linear::of(function.frame_bytes as usize)).writable());
    registers[usize::from(Gpr::FRAME.0)] = Content::start_of(frame);
    let mut verifier = Verifier {
        body: function.body,
        element_bytes: function.precision.bytes() as i64,
        contract,
        registers,
        reaches: [None; MASK],
        labels: loops::find_labels(function),
        is_in_series: false,
        checks_access: true,
        fault: None,
    };
    verifier.run(0..function.body.len());
    let refusal =
        |at: usize| format!("instruction {at} of its code, `{}`, could not be proved safe", function.body[at]);
    verifier.fault.map_or(Ok(()), |at| Err(Error::InvalidPlan(refusal(at))))
}

impl Verifier<'_> {
    fn run(&mut self, Range { start: mut at, end }: Range<usize>) {
        while at < end {
            let next = match self.body[at] {
                Inst::Label(label) => self.counted_loop(at, label, end),
                Inst::JumpIfBelow { .. } => self.guarded(at, end),
                ref inst => self.step(inst).map(|()| at + 1),
            };
            self.fault = self.fault.or(next.is_none().then_some(at));
            at = next.unwrap_or(at + 1);
        }
    }

    fn get(&self, register: Gpr) -> &Content {
        &self.registers[usize::from(register.0)]
    }

    fn set(&mut self, register: Gpr, value: Content) -> Option<()> {
        (self.registers[usize::from(register.0)], self.reaches[usize::from(register.0)]) = (value, None);
        (register != Gpr::FRAME).then_some(())
    }

    /// Also to be called when what is known of the symbols changes.
    fn set_all(&mut self, registers: Registers) {
        (self.registers, self.reaches) = (registers, [None; MASK]);
    }

    #[inline]
    fn step(&mut self, inst: &Inst) -> Option<()> {
        let element = Span { bytes: self.element_bytes as u8, masked: false };
        let half = |span: Span| Span { bytes: span.bytes / 2, ..span };
        match *inst {
            Inst::Load { span, src, .. } => self.access(src, span, false),
            Inst::Broadcast { src, .. } => self.access(src, element, false),
            Inst::Store { span, dst, .. } => self.access(dst, span, true),
            Inst::LoadUpper { span, src, .. } => self.access(src, half(span), false),
            Inst::StoreUpper { span, dst, .. } => self.access(dst, half(span), true),
            Inst::Binary { span, b, .. } => self.operand(b, span, element),
            Inst::Fma { span, b, c, .. } => self.operand(b, span, element).and(self.operand(c, span, element)),
            Inst::Zero { .. } | Inst::Root { .. } | Inst::Prefetch { .. } => Some(()),
            _ => self.integer_step(inst),
        }
    }

    fn integer_step(&mut self, inst: &Inst) -> Option<()> {
        match *inst {
            Inst::SetMask { lanes } => {
                (self.registers[MASK], self.reaches) = (self.get(lanes).clone(), [None; MASK]);
                Some(())
            }
            Inst::Set { dst, value } => self.set(dst, Content::Number(Linear::default().shifted(value))),
            Inst::Offset { dst, src } => self.set(dst, self.evaluate(src)),
            Inst::Scale { dst, src, factor } => match *self.get(src) {
                Content::RowOffset(region, row) if factor >= 0 => {
                    self.set(dst, Content::RowOffset(region, row * i64::from(factor)))
                }
                _ => self.set(dst, Content::Unknown),
            },
            Inst::Multiply { dst, src } => match (self.get(dst), self.get(src)) {
                (&Content::RowNumber(region), &Content::RowOffset(same, 1)) if region == same => {
                    self.set(dst, Content::RowOffset(region, self.contract.regions[region].rows.max(1) as i64 - 1))
                }
                _ => self.set(dst, Content::Unknown),
            },
            Inst::LoadIndex { dst, src } => self.load_integer(dst, src, 4),
            Inst::LoadWord { dst, src } => self.load_integer(dst, src, 8),
            // A jump that closes no loop.
            _ => None,
        }
    }

    fn evaluate(&self, Address { base, index, offset }: Address) -> Content {
        let value = self.get(base).plus(offset.into(), &Linear::of(1));
        match (value, index.map(|index| self.get(index))) {
            (value, None) => value,
            (value, Some(Content::Number(amount))) => value.plus(1, amount),
            (Content::Pointer { region, bytes, most_row }, Some(&Content::RowOffset(same, rows))) if region == same => {
                Content::Pointer { region, bytes, most_row: most_row + rows }
            }
            _ => Content::Unknown,
        }
    }

    fn load_integer(&mut self, dst: Gpr, src: Address, size: u8) -> Option<()> {
        let checked = self.access(src, Span { bytes: size, masked: false }, false);
        let content = self.field(src, size.into()).unwrap_or_default();
        self.set(dst, content).and(checked)
    }

    /// What an integer of so many bytes at an address holds, if it lies in one field whatever the symbols are.
    fn field(&self, address: Address, size: i64) -> Option<Content> {
        let Content::Pointer { region, bytes, .. } = self.evaluate(address) else { return None };
        let is_aligned = bytes.constant % size == 0 && bytes.divided(size)?[1] == Linear::default();
        let (first, last) =
            (bytes.constant as usize, self.contract.knowledge.most(&bytes).saturating_add(size - 1) as usize);
        let fields = &self.contract.regions[region].fields;
        let (range, content) = fields.get(fields.partition_point(|field| field.0.end <= first))?;
        if is_aligned && range.contains(&first) && range.contains(&last) { Some(content.clone()) } else { None }
    }

    #[inline]
    fn operand(&mut self, operand: Operand, span: Span, element: Span) -> Option<()> {
        match operand {
            Operand::Memory(address) => self.access(address, Span { masked: false, ..span }, false),
            Operand::Splat(address) => self.access(address, element, false),
            Operand::Reg(_) | Operand::Lane(..) => Some(()),
        }
    }

    #[inline]
    fn access(&mut self, address: Address, span: Span, is_store: bool) -> Option<()> {
        if !self.checks_access {
            return Some(());
        }
        let base = usize::from(address.base.0);
        if self.reaches[base].is_none() {
            self.reaches[base] = self.reach(address.base);
        }
        let reach = self.reaches[base].as_ref()?;
        let indexed_row = match address.index.map(|index| self.get(index)) {
            None => 0,
            Some(&Content::RowOffset(region, row)) if region == reach.region => row,
            Some(_) => return None,
        };
        let offset = reach.offset + i64::from(address.offset);
        let (row, column) =
            if offset < reach.stride { (0, offset) } else { (offset / reach.stride, offset % reach.stride) };
        let fits = column + i64::from(span.bytes) <= reach.bytes || span.masked && column <= reach.bytes_before_mask;
        let is_allowed = !is_store || self.contract.regions[reach.region].is_writable;
        (offset >= 0 && row + indexed_row <= reach.last_row && fits && is_allowed).then_some(())
    }

    #[inline(never)]
    fn reach(&self, base: Gpr) -> Option<Reach> {
        let &Content::Pointer { region, ref bytes, most_row } = self.get(base) else { return None };
        let (Region { rows, row_bytes, stride, .. }, knowledge) =
            (&self.contract.regions[region], &self.contract.knowledge);
        let stride = stride.filter(|&stride| stride > 0 && *rows > 1).map_or(i64::MAX, |stride| stride as i64);
        let [later_rows, later_bytes] = bytes.divided(stride)?;
        let left = row_bytes.plus(-1, &later_bytes);
        let bytes_before_mask = match &self.registers[MASK] {
            Content::Number(lanes) if knowledge.least(lanes) >= 0 => {
                knowledge.least(&left.plus(-self.element_bytes, lanes))
            }
            _ => -1,
        };
        let last_row = (*rows as i64 - 1 - most_row).saturating_sub(knowledge.most(&later_rows));
        Some(Reach {
            region,
            offset: bytes.constant,
            stride,
            last_row,
            bytes: knowledge.least(&left),
            bytes_before_mask,
        })
    }
}
