//! What create found, tried and kept.

use std::fmt;
use std::time::Duration;

use crate::base::error::Error;
use crate::base::scalar::Precision;
use crate::base::target::Target;
use crate::kernels::fallback::Fallback;
use crate::kernels::list;
use crate::kernels::plan::{Kernel, Plan};
use crate::kernels::space::Space;
use crate::math::program::{Operations, Structure};
use crate::matrix::operator::Operator;
use crate::matrix::preparation::Preparation;

/// What became of a candidate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// It took this many seconds for one call, scaled up from the sample if the product is large.
    Timed(f64),
    /// It was kept without timing, for this reason.
    Untimed(String),
    /// It was not built, for this reason.
    NotBuilt(String),
}

/// One plan that create considered.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The plan.
    pub plan: Plan,
    /// The size of its machine code; 0 if it has none.
    pub code_bytes: usize,
    /// Its time, or why it has none.
    pub outcome: Outcome,
}

/// How a handle came to be. It prints as a table.
///
/// ```
/// use fsspmdm::{FsSpmdm, Layout, Operator};
///
/// let a = Operator::from_entries((2, 2), [(0, 0, 2.0), (1, 1, 3.0)])?;
/// let op = FsSpmdm::<f64>::create(&a, Layout::packed(8))?;
/// assert_eq!(op.report().operations.products, 2);
/// println!("{}", op.report());
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// A's rows and columns.
    pub shape: (usize, usize),
    /// A's stored entries.
    pub entries: usize,
    /// The columns of B and C that the handle was tuned for.
    pub n: usize,
    /// The element type.
    pub precision: Precision,
    /// The instruction set of the kernel that was kept.
    pub target: Target,
    /// The work for each column if A were applied as it stands.
    pub plain_operations: Operations,
    /// The work for each column that the handle does.
    pub operations: Operations,
    /// The structure in A that made the difference.
    pub structure: Structure,
    /// Each entry of C is within this many ε of |alpha·A|·|B| + |beta·C|.
    pub error_bound: f64,
    /// Every plan that was considered.
    pub candidates: Vec<Candidate>,
    /// The plan that was kept.
    pub plan: Plan,
    /// Why generated code could not be used, if so. The plan's kernel then tells what runs instead: one that is
    /// [linked in](Kernel::Linked), or the slower [portable](Kernel::Portable) one.
    pub fallback: Option<Fallback>,
    /// The name of the user's [`MicroKernel`](crate::MicroKernel), if one was given. [`Kernel::Custom`] plans run it.
    pub micro_kernel: Option<&'static str>,
    /// Whether the plan came from [wisdom](crate::wisdom), so that nothing was timed.
    pub from_wisdom: bool,
    /// The plan for batches, and for calls that are seen to walk through memory, if there is one.
    pub streaming_plan: Option<Plan>,
    /// The time that create took.
    pub create_time: Duration,
    /// For a fused kernel, `shape` has the rows of all results and of all arguments, `entries` those of all products,
    /// and `error_bound` the largest of any one product.
    pub is_fused: bool,
    /// Whether B and C are complex. `precision` is then that of their parts, and the operations are real ones.
    pub is_complex: bool,
    /// Whether A is complex.
    pub has_complex_entries: bool,
}

impl Report {
    /// For a program with no structure, no error and no plan kept yet.
    pub(crate) fn new(space: &Space<'_>, target: Target) -> Self {
        Self {
            shape: (space.program.outputs, space.program.inputs),
            entries: space.terms(),
            n: space.signature.columns(),
            precision: space.signature.format.precision,
            target,
            plain_operations: space.operations,
            operations: space.operations,
            structure: Structure::default(),
            error_bound: 0.0,
            candidates: Vec::new(),
            plan: list::portable(space),
            fallback: None,
            micro_kernel: space.micro_kernel.map(|kernel| kernel.name),
            from_wisdom: false,
            streaming_plan: None,
            create_time: Duration::ZERO,
            is_fused: space.signature.is_graph(),
            is_complex: false,
            has_complex_entries: false,
        }
    }

    /// Turns the report on a real program into that on the complex product which it computes.
    pub(crate) fn for_complex(mut self, a: &Operator, Preparation { b, c }: Preparation) -> Self {
        let (m, k) = a.shape();
        let scaled_rows = if b.factor.is_some() { k } else { 0 } + if c.factor.is_some() { m } else { 0 };
        for operations in [&mut self.plain_operations, &mut self.operations] {
            operations.products = 2 * operations.products + 4 * scaled_rows;
            operations.additions *= 2;
        }
        // A complex product rounds each part twice.
        if scaled_rows > 0 {
            self.error_bound += 1.0;
        }
        Self { shape: (m, k), is_complex: true, has_complex_entries: a.is_complex(), ..self }
    }

    /// The element type in words, as in `f64` or `complex f32`.
    pub fn element(&self) -> String {
        format!("{}{}", if self.is_complex { "complex " } else { "" }, self.precision)
    }

    /// Records the plan that was kept, and lists it as untimed for `why` if it is not a candidate yet.
    pub(crate) fn keep(&mut self, plan: Plan, code_bytes: usize, why: &str) {
        self.plan = plan;
        // These are what any target falls back on.
        if matches!(plan.kernel, Kernel::Portable | Kernel::Linked) {
            self.target = Target::Portable;
        }
        match self.candidates.iter_mut().find(|candidate| candidate.plan == plan) {
            Some(candidate) => candidate.code_bytes = code_bytes,
            None => self.candidates.push(Candidate { plan, code_bytes, outcome: Outcome::Untimed(why.into()) }),
        }
    }

    /// The kept plan's seconds for one call, if it was timed.
    pub fn seconds(&self) -> Option<f64> {
        self.candidates.iter().find(|candidate| candidate.plan == self.plan).and_then(Candidate::seconds)
    }

    /// The speed of a call that takes `seconds`, counting two operations for each entry of A and column of B:
    /// four if B is complex, and eight if A is too.
    /// A fused kernel counts two for each product and one for each addition of its plain program.
    pub fn gflops(&self, seconds: f64) -> f64 {
        let for_each_entry = match (self.has_complex_entries, self.is_complex) {
            (true, _) => 8,
            (false, true) => 4,
            (false, false) => 2,
        };
        let for_each_column = if self.is_fused { self.plain_operations.flops() } else { for_each_entry * self.entries };
        1e-9 * for_each_column as f64 * self.n as f64 / seconds
    }
}

impl Candidate {
    pub(super) fn not_built(plan: Plan, why: &str) -> Self {
        Self { plan, code_bytes: 0, outcome: Outcome::NotBuilt(why.into()) }
    }

    pub(super) fn refused(plan: Plan, error: &Error) -> Self {
        match error {
            Error::InvalidPlan(why) => Self::not_built(plan, why),
            other => Self::not_built(plan, &other.to_string()),
        }
    }

    /// Its seconds for one call, if it was timed.
    pub fn seconds(&self) -> Option<f64> {
        if let Outcome::Timed(seconds) = self.outcome { Some(seconds) } else { None }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape: (m, k), entries, n, target, .. } = self;
        if self.is_fused {
            write!(f, "The kernel takes {k} rows to {m}, through {entries} entries of matrices")?;
        } else {
            write!(f, "A is {m}×{k} with {entries} entries")?;
        }
        writeln!(f, "; N = {n}, {}, {target}", self.element())?;
        writeln!(f, "Structure: {}", self.structure)?;
        write!(f, "Each column takes {}", self.operations)?;
        if self.operations != self.plain_operations {
            write!(f, ", down from {}", self.plain_operations)?;
        }
        let scale = if self.is_fused { "|A|·|x|, for each product A·x" } else { "|alpha·A|·|B| + |beta·C|" };
        writeln!(f, "\nError bound: {:.0} ε of {scale}", self.error_bound.ceil())?;

        let mut candidates: Vec<_> = self.candidates.iter().collect();
        let rank = |candidate: &Candidate| (candidate.plan != self.plan, candidate.seconds().unwrap_or(f64::INFINITY));
        candidates.sort_by(|a, b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        let width = candidates.iter().map(|candidate| candidate.plan.to_string().len()).max().unwrap_or(0);
        writeln!(f, "Candidates (* was kept):")?;
        for Candidate { plan, code_bytes, outcome } in candidates {
            write!(f, "{} {plan:width$}  ", if *plan == self.plan { '*' } else { ' ' })?;
            match outcome {
                Outcome::Timed(seconds) => {
                    let (micros, gflops) = (1e6 * seconds, self.gflops(*seconds));
                    writeln!(f, "{micros:10.3} µs {gflops:7.1} GFLOP/s {code_bytes:7} bytes")?;
                }
                Outcome::Untimed(why) => writeln!(f, "not timed: {why}")?,
                Outcome::NotBuilt(why) => writeln!(f, "not built: {why}")?,
            }
        }
        if let Some(name) = self.micro_kernel {
            writeln!(f, "Custom plans run the micro-kernel {name}")?;
        }
        if let Some(why) = &self.fallback {
            writeln!(f, "Fell back to the {} kernel: {why}", self.plan.kernel)?;
        }
        if let Some(plan) = self.streaming_plan {
            writeln!(f, "When calls walk through memory: {plan}")?;
        }
        let source = if self.from_wisdom { " from wisdom" } else { "" };
        write!(f, "Created{source} in {:.1} ms", 1e3 * self.create_time.as_secs_f64())
    }
}
