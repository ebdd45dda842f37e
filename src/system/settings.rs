//! Settings from the environment. `docs/settings.md` lists them.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::base::error::{Error, Result};
use crate::base::target::Target;

/// The value of a variable; `None` if it is unset or blank.
pub(crate) fn text(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

/// A variable that names a file or folder; `None` if it is unset or empty.
pub(crate) fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The files that a variable's value names, in the syntax of `PATH`. Empty parts are kept.
///
/// A file's own name may hold the separator. So the value is one path if that file exists; or if it could be created,
/// and nothing suggests a list.
pub(crate) fn files_in(value: &Path) -> Vec<PathBuf> {
    let parts: Vec<_> = std::env::split_paths(value).collect();
    let has_folder = value.parent().is_some_and(|folder| folder.as_os_str().is_empty() || folder.is_dir());
    let suggests_list = parts.iter().any(|part| part.as_os_str().is_empty() || part.is_file());
    let is_one_path = parts.len() == 1 || value.symlink_metadata().is_ok() || (has_folder && !suggests_list);
    if is_one_path { vec![value.into()] } else { parts }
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

/// The target that was asked for, or else `FSSPMDM_TARGET`, or else the best that this machine has.
pub(crate) fn target(asked_for: Option<Target>) -> Result<Target> {
    match asked_for {
        Some(target) => Ok(target),
        None => Ok(read("FSSPMDM_TARGET")?.unwrap_or_else(Target::detect)),
    }
}
