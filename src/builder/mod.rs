//! The options of create.

mod assemble;
mod create;
mod emit;
mod reference;

use num_complex::Complex;

use crate::base::error::Result;
use crate::base::scalar::{Element, Precision, Scalar};
use crate::base::target::Target;
use crate::handle::FsSpmdm;
use crate::kernels::custom::{MicroKernel, TileKernel};
use crate::kernels::plan::{Kernel, Plan, Stores};
use crate::math::program::Summation;
use crate::matrix::layout::Layout;
use crate::matrix::operator::Operator;
use crate::tuning::effort::Effort;
use crate::tuning::wisdom::Wisdom;

/// The options for a handle, from [`FsSpmdm::builder`].
///
/// ```
/// use fsspmdm::{Effort, FsSpmdm, Layout, Operator};
///
/// let a = Operator::from_entries((1, 1), [(0, 0, 3.0)])?;
/// let op = FsSpmdm::<f32>::builder(&a, Layout::packed(2)).alpha(2.0).beta(1.0).effort(Effort::Estimate).create()?;
/// let mut c = [1.0, 1.0];
/// op.execute(&[1.0, 2.0], &mut c)?;
/// assert_eq!(c, [7.0, 13.0]);
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `create` is called"]
pub struct Builder<'a, T: Element> {
    a: &'a Operator,
    layout: Layout,
    alpha: Complex<T::Real>,
    beta: Complex<T::Real>,
    accumulation: Precision,
    effort: Effort,
    summation: Option<Summation>,
    stores: Stores,
    target: Option<Target>,
    only: Option<(Kernel, Option<usize>)>,
    plan: Option<Plan>,
    micro_kernel: Option<TileKernel>,
    updatable: bool,
    wisdom: Option<&'a Wisdom>,
}

impl<T: Element> FsSpmdm<T> {
    /// Compiles C = A·B: times the candidate kernels and keeps the fastest.
    #[track_caller]
    pub fn create(a: &Operator, layout: Layout) -> Result<Self> {
        Self::builder(a, layout).create()
    }

    /// Like [`create`](Self::create), with alpha, beta and other options.
    pub fn builder(a: &Operator, layout: Layout) -> Builder<'_, T> {
        Builder::new(a, layout)
    }
}

impl<'a, T: Element> Builder<'a, T> {
    fn new(a: &'a Operator, layout: Layout) -> Self {
        Self {
            a,
            layout,
            alpha: Complex::from_complex(Complex::ONE),
            beta: Complex::default(),
            accumulation: T::Real::PRECISION,
            effort: Effort::default(),
            summation: None,
            stores: Stores::Cached,
            target: None,
            only: None,
            plan: None,
            micro_kernel: None,
            updatable: false,
            wisdom: None,
        }
    }

    /// Scales A·B. The default is 1; with 0, B is never read.
    pub fn alpha(self, alpha: T::Real) -> Self {
        self.complex_alpha(Complex::new(alpha, T::Real::default()))
    }

    /// Scales what C holds. With the default, 0, C is never read.
    pub fn beta(self, beta: T::Real) -> Self {
        self.complex_beta(Complex::new(beta, T::Real::default()))
    }

    /// Like [`alpha`](Self::alpha). Unless B and C are complex, create refuses an imaginary part other than 0.
    ///
    /// ```
    /// use fsspmdm::{Complex, FsSpmdm, Layout, Operator};
    ///
    /// let a = Operator::from_entries((1, 1), [(0, 0, 3.0)])?;
    /// let op = FsSpmdm::<Complex<f64>>::builder(&a, Layout::packed(1)).complex_alpha(Complex::I).create()?;
    /// let mut c = [Complex::ZERO];
    /// op.execute(&[Complex::new(1.0, 2.0)], &mut c)?;
    /// assert_eq!(c, [Complex::new(-6.0, 3.0)]);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn complex_alpha(self, alpha: Complex<T::Real>) -> Self {
        Self { alpha, ..self }
    }

    /// Like [`beta`](Self::beta). Unless B and C are complex, create refuses an imaginary part other than 0.
    pub fn complex_beta(self, beta: Complex<T::Real>) -> Self {
        Self { beta, ..self }
    }

    /// How hard to look for the fastest plan.
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// How sums are formed. The default is `FSSPMDM_SUMMATION`, or else [`Summation::Fast`].
    pub fn summation(self, summation: Summation) -> Self {
        Self { summation: Some(summation), ..self }
    }

    /// With [`Stores::NonTemporal`], says that C will not be read soon and may be written past the cache.
    ///
    /// Even with the default, [`Stores::Cached`], a looped or dense kernel may write past the cache if a typical
    /// call works through more than the last-level cache keeps. A [`plan`](Self::plan) decides this for itself.
    pub fn stores(self, stores: Stores) -> Self {
        Self { stores, ..self }
    }

    /// The instruction set to use. The default is `FSSPMDM_TARGET`, or else the best that this machine has.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Considers only one kind of kernel, and only `nr` vectors at a time if that is given.
    /// Where A is too large for a sparse kernel, or no code can be generated, another kind is kept all the same.
    pub fn only(self, kernel: Kernel, nr: Option<usize>) -> Self {
        Self { only: Some((kernel, nr)), ..self }
    }

    /// Compiles this plan and times nothing. A plan that cannot run this product makes create fail.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    /// Lets the user's own kernel race the built-in ones, or run without a race if it is forced.
    pub fn micro_kernel(self, micro_kernel: MicroKernel<T::Real>) -> Self {
        Self { micro_kernel: Some(micro_kernel.kernel), ..self }
    }

    /// Allows [`FsSpmdm::update`]. Summation is then plain, and stored zeros are part of A's structure.
    pub fn updatable(self) -> Self {
        Self { updatable: true, ..self }
    }

    /// Takes the plan from `wisdom` if it has one that was found with at least this effort, and otherwise records
    /// there what timing chooses. The default is the file `FSSPMDM_WISDOM`, or else none.
    pub fn wisdom(self, wisdom: &'a Wisdom) -> Self {
        Self { wisdom: Some(wisdom), ..self }
    }
}

impl Builder<'_, f32> {
    /// With [`Precision::F64`], B and C stay f32 in memory, but A and all sums are f64, and C is rounded once.
    ///
    /// ```
    /// use fsspmdm::{FsSpmdm, Layout, Operator, Precision};
    ///
    /// let a = Operator::from_entries((1, 3), [(0, 0, 1.0), (0, 1, 1.0), (0, 2, -1.0)])?;
    /// let op = FsSpmdm::<f32>::builder(&a, Layout::packed(1)).accumulation(Precision::F64).create()?;
    /// let mut c = [0.0];
    /// op.execute(&[1e9, 1.0, 1e9], &mut c)?;
    /// assert_eq!(c, [1.0]);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn accumulation(self, accumulation: Precision) -> Self {
        Self { accumulation, ..self }
    }
}
