//! How a sparse kernel is called, and what it may then touch.

use std::mem::offset_of;

use crate::lower::Columns;
use crate::program::Program;
use crate::verify::{Contract, Linear, Region, Value};

/// Bytes from one row to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stride {
    Fixed(usize),
    /// Given with each call.
    Any,
}

/// The panel of B and C that a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub columns: Columns,
    pub b_stride: Stride,
    pub c_stride: Stride,
}

/// The fourth argument of a sparse kernel. The first three are its constants, B and C.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Args {
    pub b: *const u8,
    pub c: *mut u8,
    pub columns: usize,
    pub b_stride: usize,
    pub c_stride: usize,
    /// Only ever prefetched.
    pub next_b: *const u8,
    pub next_c: *const u8,
    /// At least [`Lowered::buffer_bytes`](super::Lowered::buffer_bytes), aligned to a cache line.
    pub buffer: *mut u8,
}

pub(super) fn contract(program: &Program, geometry: &Geometry, [constants, buffer]: [usize; 2]) -> Contract {
    let mut contract = Contract::default();
    let columns = match geometry.columns {
        Columns::Fixed(columns) => Linear::of(columns),
        Columns::UpTo(most) => contract.number(0, Some(most)),
    };
    let matrix = |rows, stride| Region {
        rows,
        stride: if let Stride::Fixed(bytes) = stride { Some(bytes) } else { None },
        ..Region::flat(Linear::default().plus(program.precision.bytes() as i64, &columns))
    };
    let b = contract.add(matrix(program.inputs, geometry.b_stride));
    let c = contract.add(matrix(program.outputs, geometry.c_stride).writable());
    let constants = contract.add(Region::flat(Linear::of(constants)));
    let buffer = contract.add(Region::flat(Linear::of(buffer)).writable());
    let args = contract.add(Region::record::<Args>([
        (offset_of!(Args, b), Value::start_of(b)),
        (offset_of!(Args, c), Value::start_of(c)),
        (offset_of!(Args, columns), Value::Number(columns)),
        (offset_of!(Args, b_stride), Value::RowOffset(b, 1)),
        (offset_of!(Args, c_stride), Value::RowOffset(c, 1)),
        (offset_of!(Args, buffer), Value::start_of(buffer)),
    ]));
    contract.arguments = [constants, b, c, args].map(Value::start_of);
    contract
}
