//! Settings from the environment. `docs/settings.md` lists them.

use std::path::PathBuf;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::plan::Prefetch;

/// The value of a variable; `None` if it is unset or blank.
pub(crate) fn text(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

/// A variable that names a file or folder; `None` if it is unset or empty.
pub(crate) fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The parsed value of a variable. A malformed value is an error that names the variable.
pub(crate) fn read<T: FromStr<Err = Error>>(name: &'static str) -> Result<Option<T>> {
    text(name).map(|text| text.parse()).transpose().map_err(|error| match error {
        Error::Setting { value, expected, .. } => Error::Setting { name, value, expected },
        other => other,
    })
}

/// Like [`read`], with a parser that gives `None` for anything but what is `expected`.
pub(crate) fn read_with<T>(
    name: &'static str,
    expected: &'static str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>> {
    text(name).map(|value| parse(&value).ok_or(Error::Setting { name, value, expected })).transpose()
}

/// Any usual spelling of on or off.
pub(crate) fn switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

/// The strategy that `FSSPMDM_PREFETCH` forces.
pub(crate) fn prefetch() -> Result<Option<Prefetch>> {
    read_with("FSSPMDM_PREFETCH", "none, ahead or next-panel", |text| text.replace('_', "-").parse().ok())
}
