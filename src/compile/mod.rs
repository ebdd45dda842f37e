//! The parts that every kind of kernel is compiled with: the IR, its proof of bounds, its encoders, and the decisions
//! about columns and copies that the code and its caller share.

pub mod constants;
pub mod core;
pub mod emitter;
#[cfg(all(windows, target_arch = "x86_64"))]
mod function_table;
pub mod ir;
pub mod isa;
pub mod mapped;
pub mod panel;
pub mod staging;
pub mod strips;
pub mod tile;
pub mod vector;
pub mod verify;
