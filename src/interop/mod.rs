//! Conversions from other crates' matrices.
