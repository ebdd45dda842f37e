//! What to compute: programs, and the algebra that makes them cheaper. Nothing here knows a machine or a clock.

pub mod algebra;
pub mod graph;
pub mod program;
