//! Settings from the environment.

use std::str::FromStr;

use crate::error::{Error, Result};

/// The value of a variable; `None` if it is unset or empty. A malformed value is an error that names the variable.
pub(crate) fn read<T: FromStr<Err = Error>>(name: &'static str) -> Result<Option<T>> {
    let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    text.to_string_lossy().parse().map(Some).map_err(|error| match error {
        Error::Setting { value, expected, .. } => Error::Setting { name, value, expected },
        other => other,
    })
}
