//! Small dense products whose A arrives with each call: C = alpha·A·B + beta·C, by the rules of BLAS.
//!
//! ```
//! use fsspmdm::gemm::{Descriptor, Gemm};
//!
//! let gemm = Gemm::<f64>::dispatch(&Descriptor::new(2, 2, 2))?;
//! let mut c = [0.0; 4];
//! gemm.execute(&[1.0, 2.0, 3.0, 4.0], &[0.0, 1.0, 1.0, 0.0], &mut c)?;
//! assert_eq!(c, [2.0, 1.0, 4.0, 3.0]);
//! # Ok::<(), fsspmdm::Error>(())
//! ```

mod custom;
mod handle;

pub use crate::kernels::gemm::{Batch, Descriptor, Transpose};
pub use handle::Gemm;
