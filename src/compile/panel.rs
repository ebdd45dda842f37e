//! What a kernel is told about one panel, and what it may therefore touch.

use std::mem::offset_of;

use super::staging::Stride;
use super::strips::Columns;
use super::verify::{Content, Contract, Linear, Region, RegionId};
use crate::base::scalar::Precision;
use crate::matrix::signature::Signature;

/// Where one operand's part of a panel is. Its columns are contiguous.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Place {
    pub start: *mut u8,
    pub stride: usize,
    /// The start of the panel after this one, in the user's memory. It is only ever prefetched.
    pub next: *const u8,
}

impl Place {
    pub const NOWHERE: Self = Self { start: std::ptr::null_mut(), stride: 0, next: std::ptr::null() };
}

/// One call of a kernel: a [`Place`] for each operand of the signature, and perhaps some unused ones after them.
#[repr(C)]
pub(crate) struct Panel<Places: ?Sized = [Place]> {
    /// With a column for each part of a complex number.
    pub columns: usize,
    /// As many bytes as the kernel has asked for, aligned to a cache line.
    pub buffer: *mut u8,
    pub places: Places,
}

/// A word of a [`Panel`], for generated code to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Columns,
    Buffer,
    Start(usize),
    Stride(usize),
    Next(usize),
}

impl Word {
    pub fn offset(self) -> usize {
        type Empty = Panel<[Place; 0]>;
        let place = |operand: usize| offset_of!(Empty, places) + operand * size_of::<Place>();
        match self {
            Self::Columns => offset_of!(Empty, columns),
            Self::Buffer => offset_of!(Empty, buffer),
            Self::Start(operand) => place(operand) + offset_of!(Place, start),
            Self::Stride(operand) => place(operand) + offset_of!(Place, stride),
            Self::Next(operand) => place(operand) + offset_of!(Place, next),
        }
    }
}

/// The panel that a function is compiled for.
#[derive(Clone)]
pub(crate) struct Geometry {
    pub columns: Columns,
    /// One for each operand.
    pub strides: Vec<Stride>,
}

/// The regions in the [contract](Geometry::contract) of a panel.
pub(crate) const BUFFER_REGION: RegionId = 0;

pub(crate) fn operand_region(operand: usize) -> RegionId {
    1 + operand
}

impl Geometry {
    /// The contract of a function whose arguments are its `constants`, the starts of the first two operands, and the
    /// [`Panel`], whose buffer has so many rows of so many bytes.
    pub fn contract(
        &self,
        signature: &Signature,
        precision: Precision,
        constants: Region,
        (buffer_rows, buffer_stride): (usize, usize),
    ) -> Contract {
        let mut contract = Contract::default();
        let columns = match self.columns {
            Columns::Fixed(columns) => Linear::of(columns),
            Columns::UpTo(most) => contract.number(0, Some(most)),
        };
        let row_bytes = Linear::default().plus(precision.bytes() as i64, &columns);
        let buffer =
            Region { rows: buffer_rows, stride: Some(buffer_stride), ..Region::flat(Linear::of(buffer_stride)) };
        let buffer = contract.add(buffer.writable());
        let mut words = vec![(Word::Columns, Content::Number(columns)), (Word::Buffer, Content::start_of(buffer))];
        let mut regions: Vec<RegionId> = Vec::new();
        for (index, (operand, stride)) in signature.operands.iter().zip(&self.strides).enumerate() {
            let region = contract.add(Region {
                rows: signature.kernel_rows(index),
                stride: if let Stride::Fixed(bytes) = stride { Some(*bytes) } else { None },
                is_writable: operand.role.has_outputs(),
                ..Region::flat(row_bytes.clone())
            });
            words.push((Word::Start(index), Content::start_of(region)));
            words.push((Word::Stride(index), Content::RowOffset(region, 1)));
            regions.push(region);
        }
        let panel_bytes = Word::Start(regions.len()).offset();
        let panel = Region::record(panel_bytes, words.into_iter().map(|(word, value)| (word.offset(), value)));
        let start = |operand: usize| regions.get(operand).map_or(Content::Unknown, |&region| Content::start_of(region));
        let [constants, panel] = [constants, panel].map(|region| Content::start_of(contract.add(region)));
        contract.arguments = [constants, start(0), start(1), panel];
        contract
    }
}
