//! What create would build, without running it: for any target, on any host.

use std::fmt;
use std::time::Instant;

use bumpalo::Bump;

use crate::base::error::Result;
use crate::compile::ir::{Function, Gpr, Inst, Operand};
use crate::compile::isa::{self, Abi};
use crate::kernels::job::Job;
use crate::kernels::list;
use crate::kernels::plan::Plan;
use crate::kernels::space::Space;
use crate::tuning::report::Report;

/// The program, plan and code for a product, from [`Builder::explain`](crate::Builder::explain).
///
/// ```
/// use fsspmdm::{FsSpmdm, Layout, Operator, Target};
///
/// let a = Operator::from_entries((1, 2), [(0, 0, 2.0), (0, 1, 3.0)])?;
/// let explanation = FsSpmdm::<f64>::builder(&a, Layout::packed(2)).target(Target::Neon).explain()?;
/// assert_eq!(explanation.instructions.arithmetic, 2);
/// assert_eq!(explanation.code.len() % 4, 0);
/// # Ok::<(), fsspmdm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The structure, the operation counts, the error bound and the plan. Nothing in it was timed.
    pub report: Report,
    /// The kernel's intermediate form, as text. It may change between releases.
    pub ir: String,
    /// The machine code of the kernel: one function after another.
    pub code: Vec<u8>,
    /// What that code consists of.
    pub instructions: Instructions,
}

/// Counts of the instructions in a kernel, each counted once however often it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instructions {
    /// All of them.
    pub total: usize,
    /// Vector multiplications, additions and multiply-adds.
    pub arithmetic: usize,
    /// Vector reads of memory, those folded into arithmetic included.
    pub loads: usize,
    /// Vector stores, spills included.
    pub stores: usize,
    /// Stores to the stack for want of registers.
    pub spills: usize,
    /// Register copies that keep a multiply-add from overwriting a value that is still needed.
    pub copies: usize,
}

impl Instructions {
    /// `in_frame` tells which registers point into the stack frame.
    fn count(&mut self, inst: &Inst, in_frame: &mut [bool]) {
        let reads = |operand: &Operand| usize::from(matches!(operand, Operand::Memory(_) | Operand::Splat(_)));
        if matches!(inst, Inst::Label(_)) {
            return;
        }
        self.total += 1;
        match inst {
            Inst::Offset { dst, src } => in_frame[usize::from(dst.0)] = in_frame[usize::from(src.base.0)],
            Inst::Load { .. } | Inst::Broadcast { .. } => self.loads += 1,
            Inst::Store { dst, .. } => {
                self.stores += 1;
                if in_frame[usize::from(dst.base.0)] {
                    self.spills += 1;
                }
            }
            Inst::Binary { b, .. } => {
                self.arithmetic += 1;
                self.loads += reads(b);
            }
            Inst::Root { .. } => self.arithmetic += 1,
            Inst::Fma { dst, a, b, c, .. } => {
                self.arithmetic += 1;
                self.loads += reads(b) + reads(c);
                let overwrites_an_operand = dst == a || [b, c].contains(&&Operand::Reg(*dst));
                if !overwrites_an_operand {
                    self.copies += 1;
                    self.total += 1;
                }
            }
            _ => {}
        }
    }
}

impl fmt::Display for Instructions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { total, arithmetic, loads, stores, spills, copies } = self;
        write!(
            f,
            "{total} instructions: {arithmetic} arithmetic, {loads} loads, {stores} stores ({spills} spills), {copies} copies"
        )
    }
}

/// The code for the `forced` plan, or else the likeliest. The work on it began at `started`.
pub(crate) fn explain(
    job: &Job<'_>,
    space: &Space<'_>,
    forced: Option<Plan>,
    mut report: Report,
    started: Instant,
) -> Result<Explanation> {
    let plan = forced.unwrap_or_else(|| list::seeds(space).plans[0]);
    let arena = Bump::new();
    let functions = list::lower(&arena, job, &plan)?.0.functions;
    let mut instructions = Instructions::default();
    let mut in_frame: Vec<bool> = (0..=Gpr::FRAME.0).map(|register| Gpr(register) == Gpr::FRAME).collect();
    for inst in functions.iter().flat_map(|function| function.body) {
        instructions.count(inst, &mut in_frame);
    }
    let ir = functions.iter().map(Function::to_string).collect();
    let code: Vec<u8> = functions.iter().flat_map(|function| isa::encode(function, job.target, Abi::HOST)).collect();
    report.keep(plan, code.len(), "it was only explained");
    report.create_time = started.elapsed();
    Ok(Explanation { report, ir, code, instructions })
}
