//! The words that every layer uses: errors, element types and instruction sets.

pub mod error;
pub mod market_cause;
pub mod scalar;
pub mod target;
pub mod text_cause;
