//! The portable kernel: compiled Rust that walks a table, for other CPUs and for systems that refuse generated code.

mod graph;
mod loops;
mod product;
mod table;
mod tiles;
mod vector;

use bumpalo::Bump;

use super::job::Job;
use super::plan::{Kernel, Plan};
use super::space::Space;
use super::strategy::{Body, Lowered, Strategy};
use crate::base::error::Result;
use crate::base::scalar::Precision;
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

    fn lower<'a>(&self, _: &'a Bump, job: &Job<'_>, _: &Plan, staging: &Staging) -> Result<Lowered<'a>> {
        let body: Box<dyn Body> = if job.signature.is_graph() {
            Box::new(graph::GraphBody { program: job.program.try_clone()?, signature: job.signature.clone() })
        } else if job.program.precision == Precision::F32 {
            Box::new(product::ProductBody::<f32>::new(job.program, staging)?)
        } else {
            Box::new(product::ProductBody::<f64>::new(job.program, staging)?)
        };
        Ok(Lowered { functions: Vec::new(), body })
    }
}
