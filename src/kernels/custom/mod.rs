//! Dense products on a micro-kernel of the user's.
//!
//! As in the dense kind, only rows with just the same sources share a tile, so no zero of A is ever multiplied. Each
//! such group is a small dense product: its coefficients are packed at create, and its rows of B on every call.

mod body;
mod micro_kernel;
mod tiles;

use bumpalo::Bump;

use super::job::Job;
use super::plan::{Kernel, Plan};
use super::space::Space;
use super::strategy::{Lowered, Strategy};
use crate::base::error::{Error, Result};
use crate::compile::staging::Staging;
pub use micro_kernel::{MicroKernel, MicroKernelFn};
pub(crate) use tiles::TileKernel;

pub(super) struct Custom;

impl Strategy for Custom {
    fn parameters(&self) -> &'static [&'static str] {
        &["mc", "kc"]
    }

    fn generates_code(&self) -> bool {
        false
    }

    fn usual(&self, space: &Space<'_>, _: Option<usize>) -> Plan {
        let Some(kernel) = space.micro_kernel else { return Plan::new(Kernel::Custom) };
        let nc = (8 * kernel.columns).min(space.signature.columns().max(1));
        Plan { nc, mc: kernel.mc, kc: kernel.kc, ..Plan::new(Kernel::Custom) }
    }

    fn seeds(&self, space: &Space<'_>) -> Vec<Plan> {
        if space.micro_kernel.is_some() { vec![self.usual(space, None)] } else { Vec::new() }
    }

    fn lower<'a>(&self, _: &'a Bump, job: &Job<'_>, plan: &Plan, _: &Staging) -> Result<Lowered<'a>> {
        let kernel = job.micro_kernel.ok_or(Error::InvalidPlan("no micro-kernel was given".into()))?;
        kernel.check_sums(job.program.precision)?;
        Ok(Lowered { functions: Vec::new(), body: Box::new(body::CustomBody::new(job, plan, *kernel)?) })
    }
}
