//! A whole small product as one function: loops over tiles, over products and over k, with every size fixed.
//!
//! From the outside in: strips of C, the tiles down a strip, the products of a sum, and the steps of k. A tile stays in
//! registers through the inner two. A loop of one turn is not written, and moves between tiles fold into offsets.

use std::mem::offset_of;
use std::ops::Range;

use bumpalo::Bump;

use super::tiling::{EqualStrips, LEADING_STEPS, Model, leading_rows};
use crate::base::error::Result;
use crate::base::scalar::Precision;
use crate::compile::core::Core;
use crate::compile::emitter::Emitter;
use crate::compile::ir::{Address, Function, Gpr, Hint, Inst};
use crate::compile::tile::Tile;
use crate::compile::verify::{Content, Contract, Linear, Region};
use crate::kernels::plan::Prefetch;
use crate::math::program::Start;
use crate::system::caches::LINE;

/// The fourth argument of a kernel. The first three are the two factors and C.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Args {
    /// The bytes of a number of the kernel's precision.
    pub alpha: [u8; 8],
    pub beta: [u8; 8],
    /// At least one.
    pub products: usize,
    /// Bytes from each of the first three arguments to that of the next product.
    pub steps: [usize; 3],
}

/// How many products a kernel sums.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Products {
    One,
    /// [`Args::products`], with C in registers throughout.
    Many,
}

/// How sums and C meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Update {
    /// The sums start from zero, and C becomes alpha · sum + beta · C.
    Scale { has_alpha: bool, old: Start },
    /// C holds partial sums, which go on.
    Continue,
}

/// A product with contiguous rows of B and C. No size is zero, and no matrix spans more than [`Nest::MAX_BYTES`].
#[derive(Clone, Copy)]
pub(crate) struct Nest {
    pub precision: Precision,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Bytes from one row of A, B and C to the next.
    pub down: [usize; 3],
    /// Bytes from one column of A to the next.
    pub a_across: usize,
    /// Whether B is the first argument and A the second.
    pub is_swapped: bool,
    pub update: Update,
    pub prefetch: Prefetch,
}

const ARGS: Gpr = Gpr(3);
const DEPTH: Gpr = Gpr(4);
const TILES: Gpr = Gpr(5);
const STRIPS: Gpr = Gpr(6);
const PRODUCTS: Gpr = Gpr(7);
const STEPS: [Gpr; 3] = [Gpr(8), Gpr(9), Gpr(12)];
const FIRST_FACTORS: [Gpr; 2] = [Gpr(10), Gpr(11)];

const A: usize = 0;
const B: usize = 1;
const C: usize = 2;
/// How many rows of B ahead [`Prefetch::Ahead`] reaches.
const ROWS_AHEAD: i32 = 4;
/// The most steps of k that run without a loop, and the steps in one turn of a loop.
const UNLOOPED_STEPS: usize = 8;
const LOOPED_STEPS: usize = 4;
/// The steps that a tile is expected to take, at least, in a sum of many products.
const MANY_STEPS: usize = 64;

impl Nest {
    /// Leaves room in a 32-bit offset for steps past either end.
    pub const MAX_BYTES: usize = 1 << 28;

    pub fn lower<'a>(&self, arena: &'a Bump, core: Core, products: Products) -> Result<Function<'a>> {
        let arguments = if self.is_swapped { [1, 0, 2] } else { [0, 1, 2] };
        let machine = core.machine;
        let mut out = Emitter::new(arena, machine, self.precision, 1024);
        // How many of A, B and C need their step to the next product.
        let stepped = match (self.prefetch, products) {
            (Prefetch::NextPanel, _) => 3,
            (_, Products::Many) => 2,
            (_, Products::One) => 0,
        };
        for (dst, argument) in STEPS.into_iter().zip(arguments).take(stepped) {
            let offset = offset_of!(Args, steps) + usize::from(argument) * size_of::<usize>();
            out.push(Inst::LoadWord { dst, src: ARGS.at(offset as i32) });
        }
        let steps = if products == Products::One { self.k } else { self.k.max(MANY_STEPS) };
        let strips = Model::new(core, self.precision, steps, self.k, self.down[B])
            .strips(self.m, self.n * self.precision.bytes());
        if strips.iter().flat_map(|equal| &equal.vectors).any(|vector| vector.span.masked) {
            let lanes = usize::from(machine.vector_bytes) / self.precision.bytes();
            out.push(Inst::Set { dst: DEPTH, value: (self.n % lanes) as i64 });
            out.push(Inst::SetMask { lanes: DEPTH });
        }
        let mut writer = Writer { nest: self, core, products, out, at: arguments.map(|argument| Gpr(argument).at(0)) };
        for equal in &strips {
            writer.strips(equal);
        }
        writer.out.finish(0, self.contract(arguments))
    }

    /// `arguments` holds the positions of A, B and C.
    fn contract(&self, arguments: [u8; 3]) -> Contract {
        let (mut contract, element) = (Contract::default(), self.precision.bytes());
        let a = if self.down[A] == element { (self.k, self.m, self.a_across) } else { (self.m, self.k, self.down[A]) };
        let products = contract.number(1, None);
        let mut words = vec![(offset_of!(Args, products), Content::Number(products.clone()))];
        for (matrix, (rows, columns, stride)) in
            [a, (self.k, self.n, self.down[B]), (self.m, self.n, self.down[C])].into_iter().enumerate()
        {
            let (step, argument) = (contract.number(0, None), usize::from(arguments[matrix]));
            words.push((offset_of!(Args, steps) + argument * size_of::<usize>(), Content::Number(step.clone())));
            // All products of a sum share one C.
            let (step, is_writable) = if matrix == C { (None, true) } else { (Some(step), false) };
            let region =
                Region { rows, stride: Some(stride), step, is_writable, ..Region::flat(Linear::of(columns * element)) };
            contract.arguments[argument] = Content::start_of(contract.add(region));
        }
        contract.arguments[3] = Content::start_of(contract.add(Region::record(size_of::<Args>(), words)));
        contract.members = Some(products);
        contract
    }
}

struct Writer<'n, 'a> {
    nest: &'n Nest,
    core: Core,
    products: Products,
    out: Emitter<'a>,
    /// The current entries of A, B and C. Moves gather in the offsets, and reach the registers only in loops.
    at: [Address; 3],
}

impl Writer<'_, '_> {
    fn advance(&mut self, bytes: [usize; 3], times: isize) {
        self.at = [A, B, C].map(|matrix| self.at[matrix].shifted((bytes[matrix] as isize * times) as i32));
    }

    /// Moves a matrix's register, so that its current entry is at `offset`.
    fn settle(&mut self, matrix: usize, offset: i32) {
        let at = &mut self.at[matrix];
        if at.offset != offset {
            self.out.push(Inst::Offset { dst: at.base, src: at.shifted(-offset) });
            at.offset = offset;
        }
    }

    /// Runs `body` `count` times, and advances by `bytes` after each.
    fn repeat(&mut self, counter: Gpr, count: usize, bytes: [usize; 3], body: impl FnOnce(&mut Self)) {
        if count == 1 {
            body(self);
            return self.advance(bytes, 1);
        }
        for matrix in [A, B, C] {
            if bytes[matrix] != 0 {
                self.settle(matrix, 0);
            }
        }
        self.out.push(Inst::Set { dst: counter, value: count as i64 });
        let (target, before) = (self.out.here(), self.at);
        body(self);
        self.advance(bytes, 1);
        for matrix in [A, B, C] {
            self.settle(matrix, before[matrix].offset);
        }
        self.out.push(Inst::Repeat { counter, target });
    }

    fn strips(&mut self, strips: &EqualStrips) {
        let row = [self.nest.down[A], 0, self.nest.down[C]];
        self.repeat(STRIPS, strips.count, [0, strips.bytes, strips.bytes], |this| {
            for height in &strips.heights {
                let tile = Tile { rows: height.size, strip: &strips.vectors[..] };
                this.repeat(TILES, height.count, row.map(|bytes| bytes * height.size), |this| {
                    this.tile(&tile, strips.bytes)
                });
            }
            this.advance(row, -(this.nest.m as isize));
        });
    }

    fn tile(&mut self, tile: &Tile<'_>, row_bytes: usize) {
        let (c, c_step) = (self.at[C], self.nest.down[C] as i32);
        let row_of_c = |_: &mut Emitter<'_>, row: usize| c.shifted(row as i32 * c_step);
        let [alpha, beta] = [offset_of!(Args, alpha), offset_of!(Args, beta)].map(|offset| ARGS.at(offset as i32));
        for row in 0..tile.rows as i32 {
            self.prefetch(C, row * c_step, row_bytes);
        }

        let start = if self.nest.update == Update::Continue { Start::Stored } else { Start::Zero };
        tile.begin(&mut self.out, start, beta, row_of_c);
        match self.products {
            Products::One => self.product(tile, row_bytes),
            Products::Many => self.each_product(|this| this.product(tile, row_bytes)),
        }
        match self.nest.update {
            Update::Continue => tile.end(&mut self.out, false, row_of_c),
            Update::Scale { has_alpha, old } => {
                tile.end_scaled(&mut self.out, has_alpha.then_some(alpha), (old, beta), c, c_step);
            }
        }
    }

    fn each_product(&mut self, body: impl FnOnce(&mut Self)) {
        let first = self.at;
        for matrix in [A, B] {
            self.out.push(Inst::Offset { dst: FIRST_FACTORS[matrix], src: first[matrix] });
            self.settle(matrix, 0);
        }
        self.out.push(Inst::LoadWord { dst: PRODUCTS, src: ARGS.at(offset_of!(Args, products) as i32) });
        let target = self.out.here();
        body(self);
        for matrix in [A, B] {
            self.settle(matrix, 0);
            let dst = first[matrix].base;
            self.out.push(Inst::Offset { dst, src: dst.indexed(STEPS[matrix]) });
        }
        self.out.push(Inst::Repeat { counter: PRODUCTS, target });
        for matrix in [A, B] {
            self.out.push(Inst::Offset { dst: first[matrix].base, src: FIRST_FACTORS[matrix].at(0) });
        }
    }

    /// Adds one product to the tile.
    fn product(&mut self, tile: &Tile<'_>, row_bytes: usize) {
        let (k, all) = (self.nest.k, 0..tile.rows);
        let mut left = k;
        if self.products == Products::One
            && let Some(first) = leading_rows(tile.rows, tile.strip.len(), &self.core)
        {
            let count = k.min(LEADING_STEPS);
            self.steps(tile, 0..first, row_bytes, count);
            self.advance(self.step(), -(count as isize));
            self.steps(tile, first..tile.rows, row_bytes, count);
            left -= count;
        }
        if left > UNLOOPED_STEPS {
            self.repeat(DEPTH, left / LOOPED_STEPS, [0; 3], |this| {
                this.steps(tile, all.clone(), row_bytes, LOOPED_STEPS)
            });
            left %= LOOPED_STEPS;
        }
        self.steps(tile, all, row_bytes, left);
        self.advance(self.step(), -(k as isize));
    }

    fn step(&self) -> [usize; 3] {
        [self.nest.a_across, self.nest.down[B], 0]
    }

    fn steps(&mut self, tile: &Tile<'_>, rows: Range<usize>, row_bytes: usize, count: usize) {
        let [a_down, b_down, _] = self.nest.down.map(|bytes| bytes as i32);
        let is_next = self.nest.prefetch == Prefetch::NextPanel;
        for step in 0..count {
            self.prefetch(B, if is_next { 0 } else { ROWS_AHEAD * b_down }, row_bytes);
            if is_next {
                // Each step takes its share of the rows.
                for row in rows.clone().skip(step).step_by(count) {
                    self.prefetch(A, row as i32 * a_down, 1);
                }
            }
            tile.update_rows(&mut self.out, rows.clone(), self.at[A], a_down, self.at[B]);
            self.advance(self.step(), 1);
        }
    }

    /// Prefetches `bytes` from `offset` on, in this product's matrix or the next one's, as the strategy has it.
    fn prefetch(&mut self, matrix: usize, offset: i32, bytes: usize) {
        let (hint, index) = match self.nest.prefetch {
            Prefetch::None => return,
            Prefetch::Ahead => (if matrix == C { Hint::Write } else { Hint::Read }, None),
            Prefetch::NextPanel => (Hint::Later, Some(STEPS[matrix])),
        };
        for line in (0..bytes).step_by(LINE) {
            let at = Address { index, ..self.at[matrix] }.shifted(offset + line as i32);
            self.out.push(Inst::Prefetch { hint, at });
        }
    }
}
