//! A micro-kernel of the user's, and its check against the reference.

use std::fmt;
use std::marker::PhantomData;

use super::tiles::TileKernel;
use crate::base::error::{Error, Result};
use crate::base::scalar::Scalar;
use crate::matrix::storage::Order;
use crate::system::float_mode::with_default_float_mode;

/// Adds `k` steps to an MR×NR tile of C. [`MicroKernel::new`] has its contract.
pub type MicroKernelFn<T> = unsafe fn(k: usize, a: *const T, b: *const T, c: *mut T, leading: usize);

/// The innermost loop of a dense product, written by the user.
///
/// Give it to [`Builder::micro_kernel`](crate::Builder::micro_kernel) or
/// [`Gemm::with_micro_kernel`](crate::gemm::Gemm::with_micro_kernel). It races the built-in kernels unless it is
/// [`forced`](Self::forced).
///
/// ```
/// use fsspmdm::{FsSpmdm, Kernel, Layout, MicroKernel, Operator, Order};
///
/// unsafe fn two_by_four(k: usize, a: *const f64, b: *const f64, c: *mut f64, leading: usize) {
///     for step in 0..k {
///         for (i, j) in (0..2).flat_map(|i| (0..4).map(move |j| (i, j))) {
///             // SAFETY: the caller gives k steps of A and B, and a tile of C.
///             unsafe {
///                 let sum = c.add(i * leading + j);
///                 *sum = (*a.add(2 * step + i)).mul_add(*b.add(4 * step + j), *sum);
///             }
///         }
///     }
/// }
///
/// // SAFETY: the function keeps the contract.
/// let kernel = unsafe { MicroKernel::new("two-by-four", (2, 4), Order::RowMajor, two_by_four) }?;
/// let a = Operator::from_entries((1, 2), [(0, 0, 2.0), (0, 1, 3.0)])?;
/// let op = FsSpmdm::<f64>::builder(&a, Layout::packed(1)).micro_kernel(kernel.forced()).create()?;
/// let mut c = [0.0];
/// op.execute(&[10.0, 1.0], &mut c)?;
/// assert_eq!((c, op.report().plan.kernel), ([23.0], Kernel::Custom));
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct MicroKernel<T> {
    pub(crate) kernel: TileKernel,
    element: PhantomData<T>,
}

const MOST_SIDE: usize = 256;
const MOST_BLOCK: usize = 4096;
const LONGEST_NAME: usize = 40;

impl<T: Scalar> MicroKernel<T> {
    /// Checks `function` against the reference on some samples, bit for bit.
    ///
    /// The name stands in reports and wisdom. It has up to 40 letters, digits, `-`, `_` and `.`. MR and NR are from 1 to
    /// 256. `order` is how the function prefers its tile to be stored. Where C is stored the other way, the library
    /// exchanges the roles of A and B.
    ///
    /// # Safety
    /// Any thread may call `function(k, a, b, c, leading)` on this CPU, with k ≥ 1. Step p of A is the MR numbers from
    /// `a + p·MR`, and step p of B the NR numbers from `b + p·NR`. Entry (i, j) of the tile is at `c + i·leading + j`
    /// if `order` is row-major, and at `c + j·leading + i` if not. All three are aligned for `T` only.
    ///
    /// For p rising, the function sets each entry to `fma(a[p][i], b[p][j], entry)`. It touches no other memory of
    /// theirs, and does not unwind.
    pub unsafe fn new(
        name: &'static str,
        (mr, nr): (usize, usize),
        order: Order,
        function: MicroKernelFn<T>,
    ) -> Result<Self> {
        let refused = |why: String| Error::MicroKernel { name: name.into(), why };
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_allowed) {
            return Err(refused(format!("a name is 1 to {LONGEST_NAME} letters, digits, '-', '_' or '.'")));
        }
        if !(1..=MOST_SIDE).contains(&mr) || !(1..=MOST_SIDE).contains(&nr) {
            return Err(refused(format!("its tile is {mr}×{nr}, but each side must be from 1 to {MOST_SIDE}")));
        }
        let kernel = TileKernel::new(name, (mr, nr), order, function);
        // SAFETY: the caller's promise.
        match with_default_float_mode(|| unsafe { first_difference::<T>(&kernel) }) {
            Some(why) => Err(refused(why)),
            None => Ok(Self { kernel, element: PhantomData }),
        }
    }

    /// Sets the rows of A and the steps that are packed at a time. Each is kept from 1 to 4096; the default is 256.
    #[must_use]
    pub fn blocks(mut self, mc: usize, kc: usize) -> Self {
        (self.kernel.mc, self.kernel.kc) = (mc.clamp(1, MOST_BLOCK), kc.clamp(1, MOST_BLOCK));
        self
    }

    /// Makes it run without a race.
    #[must_use]
    pub fn forced(mut self) -> Self {
        self.kernel.is_forced = true;
        self
    }
}

impl<T> fmt::Debug for MicroKernel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MicroKernel({})", self.kernel.name)
    }
}

/// How the kernel's result differs from the reference's, if it does. The depths reach the ends of unrolled loops, and
/// the tile has gaps, which must stay as they are.
///
/// # Safety
/// The kernel keeps its contract on memory, for the type `T`.
unsafe fn first_difference<T: Scalar>(kernel: &TileKernel) -> Option<String> {
    let (rows, columns, leading) = (kernel.rows, kernel.columns, kernel.columns + 3);
    let numbers = |count: usize, seed: f64| -> Vec<T> {
        (0..count).map(|index| T::from_f64(((index as f64 + seed) * 0.754_877_666_246_692_7).fract() - 0.5)).collect()
    };
    for depth in [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 37] {
        let (a, b) = (numbers(depth * rows, 0.3), numbers(depth * columns, 1e3));
        let mut found = numbers(rows * leading, 1e5);
        let mut expected = found.clone();
        for step in 0..depth {
            for row in 0..rows {
                for column in 0..columns {
                    let sum = &mut expected[row * leading + column];
                    *sum = a[step * rows + row].fused(b[step * columns + column], *sum);
                }
            }
        }
        // SAFETY: the caller's promise, and the three vectors are as long as the contract says.
        unsafe { kernel.run(depth, a.as_ptr().cast(), b.as_ptr().cast(), found.as_mut_ptr().cast(), leading) };
        if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
            let (found, expected) = (found[at], expected[at]);
            return Some(if at % leading < columns {
                format!(
                    "after {depth} steps it gives {found:e} where one fused multiply-add for each step gives {expected:e}"
                )
            } else {
                "it writes outside its tile".into()
            });
        }
    }
    None
}
