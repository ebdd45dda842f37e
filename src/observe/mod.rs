//! Tracing, names for profilers, and dumps of code.

use std::fmt::Display;

use crate::error::Result;

/// Code has become executable.
pub(crate) fn mapped(_name: &dyn Display, _code: &[u8]) -> Result<()> {
    Ok(())
}
