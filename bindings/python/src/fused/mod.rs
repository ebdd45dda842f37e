//! The native half of `fuse`: compiles what the Python half traced, and repeats calls that it has checked.

pub mod blocks;
pub mod dispatcher;
pub mod graph;
pub mod kernel;
pub mod route;
