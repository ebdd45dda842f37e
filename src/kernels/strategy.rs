//! What a kind of kernel has to provide: plans worth timing, their variations, and the code for a plan.

use std::ops::Range;

use bumpalo::Bump;

use super::job::Job;
use super::plan::{Kernel, Plan};
use super::space::Space;
use crate::base::error::Result;
use crate::compile::ir::{Function, Machine};
use crate::compile::mapped::{Entry, Mapped};
use crate::compile::panel::Panel;
use crate::compile::staging::Staging;
use crate::math::program::NewValues;

/// Gives the plans that differ from one plan in one respect. Those that are invalid or known already are dropped.
pub(crate) type Axis = fn(&Space<'_>, Plan) -> Vec<Plan>;

pub(crate) trait Strategy: Sync {
    /// The fields of a [`Plan`] that this kind reads, by their names in a plan's text, beside `nc` and `pack`. All
    /// others must keep their defaults.
    fn parameters(&self) -> &'static [&'static str];

    /// The rule, if any, that a plan breaks on this machine whatever the program. A kind that generates no code is
    /// not asked, and refuses plans in [`lower`](Self::lower).
    fn broken_rule(&self, _plan: &Plan, _machine: &Machine) -> Option<&'static str> {
        None
    }

    /// Whether its kernels are machine code. If not, they also run on the portable target.
    fn generates_code(&self) -> bool {
        true
    }

    /// Whether it runs the programs of graphs too, with their pointwise steps and their many operands.
    fn runs_graphs(&self) -> bool {
        false
    }

    /// Its likeliest plan, `nr` vectors wide if that is given.
    fn usual(&self, space: &Space<'_>, nr: Option<usize>) -> Plan;

    /// The plans that create times first, the likeliest of them first.
    fn seeds(&self, space: &Space<'_>) -> Vec<Plan> {
        vec![self.usual(space, None)]
    }

    /// Whether its first seed is likely to beat those of the kinds that are listed before it.
    fn is_favourite(&self, _space: &Space<'_>) -> bool {
        false
    }

    /// Whether its first seed is so likely to win that timing is not worth its cost, unless the user is patient.
    fn is_certain(&self, _space: &Space<'_>) -> bool {
        false
    }

    /// Why a plan is not worth compiling for this program, if it is not. Reports show the reason.
    fn objection(&self, _space: &Space<'_>, _plan: &Plan) -> Option<&'static str> {
        None
    }

    /// The ways to vary a plan that has done well, the most rewarding first.
    fn axes(&self, _space: &Space<'_>) -> &'static [Axis] {
        &[]
    }

    /// A twin of the kept plan for calls that walk through memory one panel at a time, if it has one.
    fn streaming(&self, _space: &Space<'_>, _plan: Plan) -> Option<Plan> {
        None
    }

    /// The kind of kernel that should take calls of the space's width, if the kept plan would be slow on them.
    fn companion(&self, _space: &Space<'_>, _kept: &Plan) -> Option<Kernel> {
        None
    }

    /// Whether its code is faster with the strides in it. A handle for any layout then gets a second kernel.
    fn compiles_strides(&self) -> bool {
        false
    }

    /// The kernel for a valid plan. Its panels and strides are those of `staging`.
    fn lower<'a>(&self, arena: &'a Bump, job: &Job<'_>, plan: &Plan, staging: &Staging) -> Result<Lowered<'a>>;
}

/// A kernel whose code has been proved safe, but is not encoded yet.
pub(crate) struct Lowered<'a> {
    /// Each comes from [`Emitter::finish`](crate::compile::emitter::Emitter::finish). A kind in plain Rust has none.
    pub functions: Vec<Function<'a>>,
    pub body: Box<dyn Body>,
}

/// The Rust half of a kernel: it owns the data that the code reads, and calls the code on one panel.
pub(crate) trait Body: Send + Sync {
    /// The scratch memory that it needs for a panel.
    fn buffer_bytes(&self) -> usize {
        0
    }

    /// The number of groups of rows that threads can compute apart.
    fn blocks(&self) -> usize {
        1
    }

    /// A function and its first argument, if those and the starts of B and C are all that a whole panel in place needs.
    /// The shortest calls then skip [`run`](Self::run).
    fn bare_call(&self, _code: &Mapped) -> Option<(Entry, *const u8)> {
        None
    }

    /// Whether it does without the plan's non-temporal stores where outputs are not aligned for them. If not, a second
    /// kernel is compiled for such calls.
    fn takes_any_alignment(&self) -> bool {
        false
    }

    /// Replaces the coefficients of a variable program.
    fn update(&mut self, values: NewValues<'_>);

    /// Computes some of the [`blocks`](Self::blocks) of a panel. Function `i` of the lowering is `code.entry(i)`.
    ///
    /// # Safety
    /// `code` was made of this kernel's functions. The panel follows its staging, its operands are valid and apart, its
    /// buffer has [`buffer_bytes`](Self::buffer_bytes), and outputs are aligned as the body needs.
    unsafe fn run(&self, code: &Mapped, panel: &Panel, blocks: Range<usize>);
}
