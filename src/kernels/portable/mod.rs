//! The portable kernel: Rust that the compiler vectorises, for other CPUs and for systems that refuse generated code.

mod graph;
mod product;

use bumpalo::Bump;

use super::job::Job;
use super::plan::{Kernel, Plan};
use super::space::Space;
use super::strategy::{Body, Lowered, Strategy};
use crate::base::error::Result;
use crate::compile::staging::Staging;

pub(super) struct Portable;

impl Strategy for Portable {
    fn parameters(&self) -> &'static [&'static str] {
        &[]
    }

    fn generates_code(&self) -> bool {
        false
    }

    fn runs_graphs(&self) -> bool {
        true
    }

    fn usual(&self, space: &Space<'_>, _: Option<usize>) -> Plan {
        Plan {
            nc: if space.is_in_place() && !space.signature.is_graph() { 768 } else { 48 },
            ..Plan::new(Kernel::Portable)
        }
    }

    /// It is what create falls back on, and never races.
    fn seeds(&self, _: &Space<'_>) -> Vec<Plan> {
        Vec::new()
    }

    fn lower<'a>(&self, _: &'a Bump, job: &Job<'_>, _: &Plan, _: &Staging) -> Result<Lowered<'a>> {
        let program = job.program.try_clone()?;
        let body: Box<dyn Body> = if job.signature.is_graph() {
            Box::new(graph::GraphBody { program, signature: job.signature.clone() })
        } else {
            Box::new(product::ProductBody { program })
        };
        Ok(Lowered { functions: Vec::new(), body })
    }
}
