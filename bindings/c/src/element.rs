//! The four types that B and C may hold.

use fsspmdm::{Builder, Complex, Element, Precision};

use crate::object::Kind;
use crate::status::{Result, invalid};

// The header defines these two for each language, from cbindgen.toml.

/// cbindgen:ignore
pub type ComplexF32 = Complex<f32>;
/// cbindgen:ignore
pub type ComplexF64 = Complex<f64>;

pub(crate) trait HandleElement: Element {
    /// The tag of its handles.
    const KIND: Kind;

    fn accumulate_in_f64(builder: Builder<'_, Self>) -> Result<Builder<'_, Self>> {
        Ok(builder)
    }
}

impl HandleElement for f64 {
    const KIND: Kind = Kind::HandleF64;
}

impl HandleElement for ComplexF64 {
    const KIND: Kind = Kind::HandleComplexF64;
}

impl HandleElement for f32 {
    const KIND: Kind = Kind::HandleF32;

    fn accumulate_in_f64(builder: Builder<'_, Self>) -> Result<Builder<'_, Self>> {
        Ok(builder.accumulation(Precision::F64))
    }
}

impl HandleElement for ComplexF32 {
    const KIND: Kind = Kind::HandleComplexF32;

    fn accumulate_in_f64(_: Builder<'_, Self>) -> Result<Builder<'_, Self>> {
        Err(invalid("accumulate_f64 is for real handles, not for complex f32"))
    }
}
