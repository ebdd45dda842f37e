//! How to run a program: plans, and one folder for each kind of kernel. `docs/architecture.md` shows how to add a kind.

#[macro_use]
mod kinds;

pub mod gemm;
pub mod job;
pub mod list;
pub mod plan;
pub mod space;
pub mod strategy;

// The folders that `kinds.rs` names.
mod portable;
mod sparse;
mod table;
