//! A product along one axis of B and C, as the fewest and widest matrices.
//!
//! The other axes are joined where the strides allow. The longest that makes a row-major or column-major matrix with
//! the product's axis becomes the columns, and the rest are looped over.

use fsspmdm::{Element, FsSpmdm, MatMut, MatRef};
use numpy::PyUntypedArrayMethods;

use crate::array::{self, Array, Format};
use crate::axes::{self, Axis};

/// Each pair is for B and then C.
pub struct Call {
    pub format: Format,
    starts: [*mut u8; 2],
    rows: [usize; 2],
    row_steps: [isize; 2],
    columns: Axis<2>,
    outer: Vec<Axis<2>>,
}

// SAFETY: the addresses are only used by `run`, whose caller vouches for them.
unsafe impl Sync for Call {}

impl Call {
    /// `None` if the arrays cannot be used where they lie. They have this format, and one shape but for `axis`.
    #[inline]
    pub fn new(b: &Array<'_>, c: &Array<'_>, axis: usize, format: Format) -> Option<Self> {
        let along = |axis| Axis { count: c.shape()[axis], steps: [format.step(b, axis), format.step(c, axis)] };
        let (starts, rows) = ([array::start(b), array::start(c)], [b.shape()[axis], c.shape()[axis]]);
        let row_steps = along(axis).steps;
        let mut call = Self { format, starts, rows, row_steps, columns: Axis::SINGLE, outer: Vec::new() };
        if c.ndim() == 2 {
            call.columns = along(1 - axis);
        } else if c.ndim() > 2 {
            call.outer.extend((0..c.ndim()).filter(|&other| other != axis).map(along));
            axes::join(&mut call.outer);
        }
        if call.outer.is_empty() {
            return (call.is_packed() || call.makes_matrices(call.columns)).then_some(call);
        }
        let usable = (0..call.outer.len()).filter(|&index| call.makes_matrices(call.outer[index]));
        let longest = usable.max_by_key(|&index| call.outer[index].count)?;
        call.columns = call.outer.remove(longest);
        Some(call)
    }

    fn makes_matrices(&self, columns: Axis<2>) -> bool {
        (0..2).all(|at| {
            let (shape, strides) = ((self.rows[at], columns.count), (self.row_steps[at], columns.steps[at]));
            // SAFETY: bytes need no alignment, and none is read.
            unsafe { MatRef::from_raw_strides(self.starts[at].cast_const(), shape, strides) }.is_ok()
        })
    }

    /// Takes each complex column as two real ones, if the rows are contiguous.
    #[inline]
    pub fn split_complex_columns(&mut self) {
        if !self.format.is_complex || self.columns.count > 1 && self.columns.steps != [1, 1] {
            return;
        }
        let doubled = |steps: [isize; 2]| steps.map(|step| step.wrapping_mul(2));
        self.format.is_complex = false;
        self.row_steps = doubled(self.row_steps);
        self.columns = Axis { count: 2 * self.columns.count, steps: [1, 1] };
        for axis in &mut self.outer {
            axis.steps = doubled(axis.steps);
        }
    }

    /// Takes each column as a product of its own, if those of B and C are contiguous.
    pub fn split_into_vectors(&mut self) {
        if self.row_steps == [1, 1] && self.columns.count > 1 {
            self.outer.push(self.columns);
            self.columns = Axis::SINGLE;
        }
    }

    pub fn columns(&self) -> usize {
        self.columns.count
    }

    /// The size of one B and its C.
    pub fn matrix_bytes(&self) -> usize {
        (self.rows[0] + self.rows[1]).saturating_mul(self.columns.count).saturating_mul(self.format.bytes())
    }

    /// Whether the matrices are row-major with no gaps.
    pub fn is_packed(&self) -> bool {
        let Axis { count, steps } = self.columns;
        (0..2).all(|at| (count == 1 || steps[at] == 1) && (self.rows[at] < 2 || self.row_steps[at] == count as isize))
    }

    /// How many packed matrices follow each other with no gaps.
    pub fn batch(&self) -> usize {
        let sizes = self.rows.map(|rows| (rows * self.columns.count) as isize);
        match self.outer.last() {
            Some(axis) if self.is_packed() && axis.steps == sizes && sizes[0] > 0 => axis.count,
            _ => 1,
        }
    }

    /// With `is_batch`, the product has the packed layout of this call, whose [`batch`](Self::batch) is more than 1.
    ///
    /// # Safety
    /// `T` has the call's format. The arrays are alive, and C is writable and shares no entry with B or itself. As
    /// with NumPy's own functions, it is for the user to keep other threads from them.
    pub unsafe fn run<T: Element>(&self, product: &FsSpmdm<T>, is_batch: bool, parallel: bool) -> fsspmdm::Result<()> {
        let (starts, [k, m], n) = (self.starts.map(|start| start.cast::<T>()), self.rows, self.columns.count);
        if is_batch && let Some((&Axis { count, .. }, outer)) = self.outer.split_last() {
            return axes::for_each(outer, starts, &mut |[b, c]| {
                // SAFETY: the caller's promise, and a batch has no gaps.
                let (b, c) = unsafe {
                    (std::slice::from_raw_parts(b, count * k * n), std::slice::from_raw_parts_mut(c, count * m * n))
                };
                if parallel { product.par_execute_batch(count, b, c) } else { product.execute_batch(count, b, c) }
            });
        }
        let strides = [0, 1].map(|at| (self.row_steps[at], self.columns.steps[at]));
        axes::for_each(&self.outer, starts, &mut |[b, c]| {
            // SAFETY: the caller's promise.
            let (b, c) = unsafe {
                (MatRef::from_raw_strides(b, (k, n), strides[0])?, MatMut::from_raw_strides(c, (m, n), strides[1])?)
            };
            if parallel { product.par_execute(b, c) } else { product.execute(b, c) }
        })
    }
}
