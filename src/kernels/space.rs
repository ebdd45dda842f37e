//! What strategies know about a job when they propose plans for it.

use super::custom::TileKernel;
use super::plan::{Kernel, Plan, Stores};
use crate::compile::core::Core;
use crate::compile::ir::Machine;
use crate::compile::staging::Staging;
use crate::math::program::{Operations, Program};
use crate::matrix::signature::{Operand, Role, Signature};
use crate::system::caches::{Caches, LINE};

/// Bypassing the cache for less than this saves less time than the fence after it takes.
const FENCE_BYTES: usize = 8 << 10;

/// The plans for one program on one core.
#[derive(Clone, Copy)]
pub(crate) struct Space<'a> {
    pub program: &'a Program,
    pub operations: Operations,
    pub signature: &'a Signature,
    /// `None` on the portable target.
    pub core: Option<Core>,
    /// What the user allows.
    pub stores: Stores,
    /// The only kernel, and perhaps the only width, that may be kept.
    pub only: Option<(Kernel, Option<usize>)>,
    pub micro_kernel: Option<&'a TileKernel>,
}

impl Space<'_> {
    pub fn machine(&self) -> Option<Machine> {
        self.core.map(|core| core.machine)
    }

    pub fn caches(&self) -> Caches {
        self.core.map_or(Caches::TYPICAL, |core| core.caches)
    }

    pub fn likes_wide_strips(&self) -> bool {
        self.core.is_some_and(|core| core.likes_wide_strips)
    }

    pub fn registers(&self) -> usize {
        self.machine().map_or(16, |machine| machine.registers.into())
    }

    pub fn vector_bytes(&self) -> usize {
        self.machine().map_or(16, |machine| machine.vector_bytes.into())
    }

    pub fn column_bytes(&self) -> usize {
        self.signature.computed_as(self.program.precision).bytes()
    }

    /// Columns in a vector.
    pub fn lanes(&self) -> usize {
        self.vector_bytes() / self.column_bytes()
    }

    /// Vectors in a row of an operand.
    pub fn vectors(&self) -> usize {
        self.signature.columns().div_ceil(self.lanes()).max(1)
    }

    /// Those of them that fill a cache line.
    pub fn vectors_in_line(&self) -> usize {
        (LINE / self.vector_bytes()).min(self.vectors())
    }

    /// The rows of all operands.
    pub fn rows(&self) -> usize {
        (self.program.inputs + self.program.outputs).max(1)
    }

    /// The memory that a typical call works through.
    pub fn typical_bytes(&self) -> usize {
        let columns = self.signature.columns().saturating_mul(self.signature.graph_blocks.unwrap_or(1));
        columns.saturating_mul(self.rows() * self.column_bytes())
    }

    /// The same, with the entries of A.
    pub fn bytes_with_entries(&self) -> usize {
        self.typical_bytes().saturating_add(self.terms() * (size_of::<u32>() + self.program.precision.bytes()))
    }

    /// Whether a call walks through more than half of the last-level cache, on rows too short for the hardware to
    /// prefetch along.
    pub fn comes_from_memory(&self) -> bool {
        let is_tall = self.program.inputs * LINE > self.caches().second;
        is_tall && !self.is_wide() && self.bytes_with_entries() > self.caches().last / 2
    }

    pub fn terms(&self) -> usize {
        self.program.coefficients().len()
    }

    pub fn is_in_place(&self) -> bool {
        Staging::is_needless(self.signature, self.program.precision)
    }

    /// Whether the operands are too large for the first-level cache by their width alone.
    pub fn is_wide(&self) -> bool {
        self.vectors() > 16
    }

    /// Whether B and C are single, contiguous columns of real numbers.
    pub fn is_one_vector(&self) -> bool {
        let is_contiguous = |operand: &Operand| operand.storage.steps().0 == 1;
        self.signature.columns() == 1
            && self.signature.format.parts == 1
            && self.signature.operands.iter().all(is_contiguous)
    }

    /// Single columns need no transposing, which is most of the work when there are few.
    pub fn has_few_columns_to_transpose(&self) -> bool {
        self.signature.is_fixed && !self.is_in_place() && self.signature.columns() <= 4
    }

    /// Packing copies every row of B, which cannot pay unless rows are read more than once.
    pub fn rereads_inputs(&self) -> bool {
        self.terms() > self.program.inputs
    }

    /// Whether the rows of an operand fall into so few sets of the first-level cache that they evict each other.
    pub fn has_colliding_rows(&self) -> bool {
        let collides = |Operand { storage, .. }: &Operand| {
            let stride = storage.steps().0 * self.column_bytes();
            storage.rows > 4 && stride.is_multiple_of(1024) || storage.rows > 64 && stride.is_multiple_of(512)
        };
        self.is_in_place() && self.signature.operands.iter().any(collides)
    }

    /// The columns in a panel of about this many vectors, in whole strips; or all of a fixed N that is not much more.
    pub fn panel(&self, vectors: usize, nr: usize) -> usize {
        let (strips, strip_columns, n) = (vectors.div_ceil(nr), nr * self.lanes(), self.signature.columns().max(1));
        let wanted = strips * strip_columns;
        let columns = if !self.signature.is_fixed {
            wanted
        } else if n <= wanted * 3 / 2 {
            n
        } else {
            // Panels that divide N leave no narrower one that needs code of its own.
            let mut near = (strips - strips / 4..=strips).rev().map(|strips| strips * strip_columns);
            near.find(|&columns| n.is_multiple_of(columns)).unwrap_or(wanted)
        };
        columns.min(Plan::MAX_NC)
    }

    /// The vectors in a panel whose copy stays in the first-level cache.
    pub fn cached_vectors(&self) -> usize {
        (self.caches().near_bytes() / (self.rows() * self.vector_bytes())).clamp(1, 32)
    }

    /// The width up to `most` that covers a row with the fewest, and most even, strips.
    pub fn even_width(&self, most: usize) -> usize {
        self.vectors().div_ceil(self.vectors().div_ceil(most))
    }

    /// The stores that the user allows, if the outputs suit them.
    pub fn usable_stores(&self) -> Stores {
        let (mut is_aligned, mut bytes) = (self.is_in_place() || self.signature.is_graph(), 0usize);
        for Operand { role, storage } in &self.signature.operands {
            if *role == Role::Output {
                // A graph's column-major results are streamed as they are copied out, if they have no gaps.
                let is_one_run = self.signature.is_graph() && storage.steps() == (1, storage.rows);
                is_aligned &= is_one_run || storage.steps().0.is_multiple_of(self.lanes()) || storage.rows == 1;
                bytes = bytes.saturating_add(storage.rows.saturating_mul(storage.columns));
            }
        }
        let is_large = bytes
            .saturating_mul(self.column_bytes() * self.signature.graph_blocks.unwrap_or(1).min(FENCE_BYTES))
            >= FENCE_BYTES;
        if is_aligned && is_large && self.program.beta == 0.0 { self.stores } else { Stores::Cached }
    }

    /// The plan with half-length vectors, if the core's are long. They help where a row leaves most of the last vector
    /// empty, where masks are slow, and on cores that split long vectors.
    pub fn with_half_vectors(&self, plan: Plan) -> Option<Plan> {
        if self.vector_bytes() == 64 { Some(Plan { bits: 256, ..plan }) } else { None }
    }
}
