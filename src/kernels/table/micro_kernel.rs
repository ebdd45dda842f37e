//! Micro-kernels that walk a [table](super::layout) of tiles.
//!
//! One is two loops: over the tiles of a pass, and over the steps of a tile. A step reads a row number from the table,
//! and adds that row's strip, times a coefficient, to the sums in registers. The proof of bounds takes the row numbers on
//! trust, so the table is checked against the same contract when it is made.

use std::mem::offset_of;

use bumpalo::Bump;

use super::layout::{Shape, Table};
use crate::base::error::Result;
use crate::base::scalar::Precision;
use crate::compile::emitter::Emitter;
use crate::compile::ir::{Address, Function, Gpr, Hint, Inst};
use crate::compile::strips::Strip;
use crate::compile::tile::Tile;
use crate::compile::verify::{Content, Contract, Linear, Region};
use crate::kernels::job::Job;
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::math::program::Start;
use crate::matrix::operator::Operator;
use crate::system::caches::LINE;
use crate::system::room::ensure_room;

/// The fourth argument of a micro-kernel. The first three are the table's values, the sources and the destination.
#[repr(C)]
pub(crate) struct Args {
    pub indices: *const u32,
    /// The same, up to [`INDICES_AHEAD`](super::layout::INDICES_AHEAD) on.
    pub ahead: *const u32,
    /// The rows from which `prefetches_next_block` goes on. They may lie past the end.
    pub later_source: *const u8,
    pub later_destination: *const u8,
    /// At least one.
    pub tiles: usize,
    /// Bytes between rows.
    pub source_stride: usize,
    pub destination_stride: usize,
    /// Lanes in the strip's masked vector.
    pub masked_lanes: usize,
    /// The first argument again, for tiles that each start from there.
    pub shared_values: *const u8,
    /// Points at beta.
    pub beta: *const u8,
}

const VALUES: Gpr = Gpr(0);
const SOURCE: Gpr = Gpr(1);
const DESTINATION: Gpr = Gpr(2);
const ARGS: Gpr = Gpr(3);
const INDICES: Gpr = Gpr(4);
const ROW: Gpr = Gpr(5);
const STEPS: Gpr = Gpr(6);
const SOURCE_STRIDE: Gpr = Gpr(7);
const DESTINATION_STRIDE: Gpr = Gpr(8);
const TILES: Gpr = Gpr(9);
const HEADER: Gpr = Gpr(10);
const LATER_INDICES: Gpr = Gpr(11);
/// No kernel has both kinds of prefetch.
const LATER_SOURCE: Gpr = LATER_INDICES;
const LATER_DESTINATION: Gpr = Gpr(12);
/// A tile has read beta by the time that it looks for a row.
const BETA: Gpr = ROW;

/// Covers the latency of memory, and reaches into the next page, which the hardware's prefetchers do not.
const AHEAD: i32 = 4096;

/// What a micro-kernel does about the caches.
#[derive(Clone, Copy, Default)]
pub(super) struct CacheUse {
    pub streams: bool,
    pub prefetches_values: bool,
    /// Each step prefetches the row that a later index names. A few of those are a tile's header, which does no harm.
    pub prefetches_sources: bool,
    /// Each row prefetches one row of B and of C for the next block, in address order. Sorting rows by length hides that
    /// order from the hardware's prefetchers.
    pub prefetches_next_block: bool,
}

/// One function for each strip and, within that, each shape. With non-temporal stores, a second such set follows that
/// has them, for the calls whose C is aligned.
pub(super) fn all<'a>(
    arena: &'a Bump,
    job: &Job<'_>,
    plan: &Plan,
    table: &Table,
    strips: &[Strip],
) -> Result<Vec<Function<'a>>> {
    let (core, precision) = (job.core()?, job.program.precision);
    ensure_room("generating code", table.shapes.len() << 18)?;
    let is_large = job.program.coefficients().len() * precision.bytes() > core.caches.second;
    let mut functions = Vec::new();
    let sets: &[bool] = if may_stream(plan) { &[false, true] } else { &[false] };
    for &streams in sets {
        for strip in strips {
            for &shape in &table.shapes {
                let mut out = Emitter::new(arena, core.machine, precision, 256);
                let cache_use = CacheUse {
                    streams: streams && shape.writes_c,
                    // Unshared tiles have no loads to spare, unless they wait for memory anyway.
                    prefetches_values: is_large && (shape.shares_sources || plan.prefetch != Prefetch::None),
                    prefetches_sources: plan.prefetch == Prefetch::Ahead,
                    prefetches_next_block: plan.prefetch == Prefetch::NextPanel,
                };
                lower(&mut out, shape, strip, cache_use);
                functions.push(out.finish(0, contract(shape, strip, table.rows_for(shape, job.program), precision))?);
            }
        }
    }
    Ok(functions)
}

/// Sums that are cut into parts are read back, so they must stay in the cache.
pub(super) fn may_stream(plan: &Plan) -> bool {
    plan.stores == Stores::NonTemporal && plan.kc == 0
}

/// What [`Table::new`] has checked of the table, and what the caller promises of the strip.
pub(super) fn contract(
    shape: Shape,
    strip: &Strip,
    [source_rows, destination_rows]: [usize; 2],
    precision: Precision,
) -> Contract {
    let (mut contract, element) = (Contract::default(), precision.bytes());
    let tiles = contract.number(1, None);
    let steps = if shape.is_empty { Linear::of(0) } else { contract.number(1, Some(Operator::MAX_ENTRIES)) };
    let masked_lanes = if strip.is_masked() { contract.number(1, Some(15)) } else { Linear::of(0) };
    let row_bytes = Linear::of(strip.whole_columns * element).plus(element as i64, &masked_lanes);
    let source = contract.add(Region { rows: source_rows, ..Region::flat(row_bytes.clone()) });
    let destination = contract.add(Region { rows: destination_rows, ..Region::flat(row_bytes).writable() });

    let series = |bytes: Linear| Region { step: Some(bytes.clone()), ..Region::flat(bytes) };
    let header = 4 + 4 * usize::from(shape.rows);
    let value_bytes = Linear::of(0).plus((shape.values_in_step() * element) as i64, &steps);
    let values = contract.add(if shape.shares_values { Region::flat(value_bytes) } else { series(value_bytes) });
    let indices = series(Linear::of(header).plus(4 * shape.sources_in_step() as i64, &steps));
    let fields = vec![
        (0..4, Content::Number(steps)),
        (4..header, Content::RowNumber(destination)),
        (header..usize::MAX, Content::RowNumber(source)),
    ];
    let ahead = contract.add(indices.clone());
    let indices = contract.add(Region { fields, ..indices });
    let beta = contract.add(Region::flat(Linear::of(element)));
    let args = contract.add(Region::record(
        size_of::<Args>(),
        [
            (offset_of!(Args, indices), Content::start_of(indices)),
            (offset_of!(Args, ahead), Content::start_of(ahead)),
            (offset_of!(Args, tiles), Content::Number(tiles.clone())),
            (offset_of!(Args, source_stride), Content::RowOffset(source, 1)),
            (offset_of!(Args, destination_stride), Content::RowOffset(destination, 1)),
            (offset_of!(Args, masked_lanes), Content::Number(masked_lanes)),
            (offset_of!(Args, shared_values), Content::start_of(values)),
            (offset_of!(Args, beta), Content::start_of(beta)),
        ],
    ));
    (contract.arguments, contract.members) = ([values, source, destination, args].map(Content::start_of), Some(tiles));
    contract
}

fn load_argument(out: &mut Emitter<'_>, dst: Gpr, offset: usize) {
    out.push(Inst::LoadWord { dst, src: ARGS.at(offset as i32) });
}

pub(super) fn lower(out: &mut Emitter<'_>, shape: Shape, strip: &Strip, cache_use: CacheUse) {
    load_argument(out, INDICES, offset_of!(Args, indices));
    if cache_use.prefetches_sources {
        load_argument(out, LATER_INDICES, offset_of!(Args, ahead));
    }
    if cache_use.prefetches_next_block {
        load_argument(out, LATER_SOURCE, offset_of!(Args, later_source));
        load_argument(out, LATER_DESTINATION, offset_of!(Args, later_destination));
    }
    load_argument(out, TILES, offset_of!(Args, tiles));
    load_argument(out, SOURCE_STRIDE, offset_of!(Args, source_stride));
    load_argument(out, DESTINATION_STRIDE, offset_of!(Args, destination_stride));
    load_argument(out, ROW, offset_of!(Args, masked_lanes));
    if strip.is_masked() {
        out.push(Inst::SetMask { lanes: ROW });
    }

    let row_address = |out: &mut Emitter<'_>, base: Gpr, stride, index| {
        out.push(Inst::LoadIndex { dst: ROW, src: index });
        out.push(Inst::Multiply { dst: ROW, src: stride });
        let address = base.indexed(ROW);
        if strip.vectors.len() == 1 {
            return address;
        }
        out.push(Inst::Offset { dst: ROW, src: address });
        ROW.at(0)
    };
    let destination =
        |out: &mut Emitter<'_>, row| row_address(out, DESTINATION, DESTINATION_STRIDE, HEADER.at(4 + 4 * row as i32));
    let tile = Tile { rows: shape.rows.into(), strip: &strip.vectors };
    let (rows, element) = (i32::from(shape.rows), out.precision.bytes() as i32);

    let advance_indices = |out: &mut Emitter<'_>, bytes: i32| {
        out.push(Inst::Offset { dst: INDICES, src: INDICES.at(bytes) });
        if cache_use.prefetches_sources {
            out.push(Inst::Offset { dst: LATER_INDICES, src: LATER_INDICES.at(bytes) });
        }
    };
    let prefetch_row = |out: &mut Emitter<'_>, hint, row: Address| {
        for line in (0..(strip.whole_columns as i32 * element).max(1)).step_by(LINE) {
            out.push(Inst::Prefetch { hint, at: row.shifted(line) });
        }
    };
    let prefetch_next_rows = |out: &mut Emitter<'_>, row: Gpr, stride| {
        for _ in 0..rows {
            prefetch_row(out, Hint::Later, row.at(0));
            out.push(Inst::Offset { dst: row, src: row.indexed(stride) });
        }
    };

    let next_tile = out.here();
    if shape.shares_values {
        load_argument(out, VALUES, offset_of!(Args, shared_values));
    }
    if shape.start == Start::Scaled {
        load_argument(out, BETA, offset_of!(Args, beta));
    }
    if cache_use.prefetches_next_block {
        prefetch_next_rows(out, LATER_SOURCE, SOURCE_STRIDE);
        if !cache_use.streams {
            prefetch_next_rows(out, LATER_DESTINATION, DESTINATION_STRIDE);
        }
    }
    out.push(Inst::Offset { dst: HEADER, src: INDICES.at(0) });
    out.push(Inst::LoadIndex { dst: STEPS, src: INDICES.at(0) });
    advance_indices(out, 4 + 4 * rows);
    tile.begin(out, shape.start, BETA.at(0), destination);
    if !shape.is_empty {
        let next_step = out.here();
        if cache_use.prefetches_values && !shape.shares_values {
            for line in (0..rows * element).step_by(LINE) {
                out.push(Inst::Prefetch { hint: Hint::Read, at: VALUES.at(AHEAD + line) });
            }
        }
        if cache_use.prefetches_sources {
            out.push(Inst::Prefetch { hint: Hint::Read, at: LATER_INDICES.at(AHEAD / 2) });
            for source in 0..shape.sources_in_step() as i32 {
                let row = row_address(out, SOURCE, SOURCE_STRIDE, LATER_INDICES.at(4 * source));
                prefetch_row(out, Hint::Read, row);
            }
        }
        if cache_use.prefetches_next_block && cache_use.prefetches_values {
            out.push(Inst::Prefetch { hint: Hint::Read, at: INDICES.at(AHEAD / 2) });
        }
        if shape.shares_sources {
            let b = row_address(out, SOURCE, SOURCE_STRIDE, INDICES.at(0));
            tile.update_all(out, VALUES.at(0), element, b);
        } else {
            for row in 0..rows {
                let b = row_address(out, SOURCE, SOURCE_STRIDE, INDICES.at(4 * row));
                if shape.shares_values && row > 0 {
                    tile.update_row_alike(out, row as usize, b);
                } else {
                    tile.update_row(out, row as usize, VALUES.at(element * row), b);
                }
            }
        }
        advance_indices(out, 4 * shape.sources_in_step() as i32);
        out.push(Inst::Offset { dst: VALUES, src: VALUES.at(element * shape.values_in_step() as i32) });
        out.push(Inst::Repeat { counter: STEPS, target: next_step });
    }
    tile.end(out, cache_use.streams, destination);
    out.push(Inst::Repeat { counter: TILES, target: next_tile });
}
