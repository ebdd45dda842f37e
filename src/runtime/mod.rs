//! Runs kernels on the user's memory: panels, copies, batches and threads.

pub mod compiled;
pub mod engine;
mod history;
pub mod product;
pub mod ring;
pub mod sample;
pub mod stand_ins;
