//! Matrices as users give them: the fixed A, borrowed dense operands, files and other crates' types.

mod foreign;
mod interop;
pub mod layout;
pub mod market;
pub mod operator;
pub mod pack;
pub mod preparation;
pub mod signature;
pub mod storage;
pub mod strided;
pub mod view;
