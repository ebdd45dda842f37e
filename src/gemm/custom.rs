//! Small products on a user's micro-kernel or packer.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Descriptor, Gemm};
use crate::base::error::{Error, Result};
use crate::base::scalar::Scalar;
use crate::kernels::custom::MicroKernel;
use crate::kernels::gemm::CompiledGemm;
use crate::matrix::storage::{Order, Storage};
use crate::system::room::try_filled;

const WHAT: &str = "a small product's operands";

impl<T: Scalar> Gemm<T> {
    /// Times the built-in kernel for a descriptor against the user's, unless that is forced, and keeps the faster.
    /// Only the built-in one is kept in the [`registry`](crate::registry), so hold on to the result.
    #[track_caller]
    pub fn with_micro_kernel(descriptor: &Descriptor, micro_kernel: MicroKernel<T>) -> Result<Self> {
        let custom = CompiledGemm::with_micro_kernel(descriptor.resolve::<T>()?, micro_kernel.kernel)?;
        let custom = Self::of(Arc::new(custom));
        if micro_kernel.kernel.is_forced {
            return Ok(custom);
        }
        let built_in = Self::dispatch(descriptor)?;
        let [custom_time, built_in_time] = race([&custom, &built_in])?;
        Ok(if custom_time < built_in_time { custom } else { built_in })
    }

    /// The name of the user's micro-kernel, if that is what runs.
    pub fn micro_kernel(&self) -> Option<&'static str> {
        self.kernel.micro_kernel()
    }

    /// Like [`execute`](Self::execute), for a B that the library cannot read as it lies.
    ///
    /// `pack(columns, panel)` writes those columns of B to `panel`, row by row with no gaps. A small product has only
    /// one panel, and its descriptor must store B like that.
    pub fn execute_with_packer(
        &self,
        a: &[T],
        mut pack: impl FnMut(Range<usize>, &mut [T]),
        c: &mut [T],
    ) -> Result<()> {
        let stored = self.kernel.problem.matrices[1];
        let packed = Storage::new::<T>("B", (stored.rows, stored.columns), Order::RowMajor, stored.columns)?;
        if stored.steps() != packed.steps() && stored.extent() > 0 {
            return Err(Error::LayoutMismatch { what: "B", expected: stored.to_string(), found: packed.to_string() });
        }
        let mut panel = try_filled(WHAT, T::default(), packed.extent())?;
        pack(0..packed.columns, &mut panel);
        self.execute(a, &panel, c)
    }
}

/// Each one's least time for the same number of products of zeros.
fn race<T: Scalar>(field: [&Gemm<T>; 2]) -> Result<[Duration; 2]> {
    const ROUNDS: usize = 5;
    /// Multiply-adds that take long enough for the clock not to matter.
    const WORK: usize = 1 << 20;
    let [a, b, c] = field[0].kernel.extents.map(|extent| try_filled(WHAT, T::default(), extent));
    let (a, b, mut c, (m, n, k)) = (a?, b?, c?, field[0].sizes());
    let runs = (WORK / m.saturating_mul(n).saturating_mul(k).max(1)).clamp(1, 1000);
    let mut least = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        for (gemm, least) in field.iter().zip(&mut least) {
            let started = Instant::now();
            for _ in 0..runs {
                gemm.execute(&a, &b, &mut c)?;
            }
            *least = started.elapsed().min(*least);
        }
    }
    Ok(least)
}
