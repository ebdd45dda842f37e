//! Fused kernels: a solver's whole element operator, with its matrices and the pointwise work between them, compiled
//! as one kernel. `docs/fused.md` teaches them.
//!
//! ```
//! use fsspmdm::Operator;
//! use fsspmdm::fused::{Fused, Graph};
//!
//! let difference = Operator::from_entries((1, 2), [(0, 0, -1.0), (0, 1, 1.0)])?;
//! let graph = Graph::new();
//! let (u, conductance, dt) = (graph.argument("u", 2), graph.argument("conductance", 1), graph.number("dt"));
//! graph.update(u, u - dt * (&difference.transposed()? * (conductance * (&difference * u))));
//!
//! let step = Fused::<f64>::create(&graph, 2)?; // Two columns in a block.
//! let mut u = [0.0, 4.0, 8.0, 4.0];
//! step.execute(&[&[1.0, 1.0]], &[0.25], &mut [&mut u])?;
//! assert_eq!(u, [2.0, 4.0, 6.0, 4.0]);
//! # Ok::<(), fsspmdm::Error>(())
//! ```

mod blocks;
mod builder;
mod emit;
mod handle;
mod parameters;

pub use crate::base::text_cause::TextCause;
pub use crate::math::graph::{Condition, Graph, IntoRows, Rows};
pub use blocks::{Blocks, BlocksMut};
pub use builder::FusedBuilder;
pub use handle::Fused;
pub use parameters::{Parameter, Parameters};
