//! The files named on the command line, where `-` is standard input or output.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fsspmdm::fused::Graph;

use crate::memory::Watched;
use crate::terminal::printable;

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether what is written to `path` would be mixed with text printed on standard output.
pub fn is_standard_output(path: &Path) -> bool {
    is_standard(path) || shares_standard_output(path).unwrap_or(false)
}

#[cfg(unix)]
fn shares_standard_output(path: &Path) -> io::Result<bool> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let named = fs::metadata(path)?;
    let standard = File::from(io::stdout().as_fd().try_clone_to_owned()?).metadata()?;
    // Nobody reads a file back from a terminal or from /dev/null.
    Ok((named.dev(), named.ino()) == (standard.dev(), standard.ino()) && !named.file_type().is_char_device())
}

#[cfg(not(unix))]
fn shares_standard_output(_path: &Path) -> io::Result<bool> {
    Ok(false)
}

/// What messages and reports call an input.
pub fn name(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { printable(path.display()) }
}

/// Whether a file holds the text of a fused kernel.
pub fn is_graph(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("graph"))
}

pub fn read_graph(path: &Path) -> Result<Graph> {
    read(path, |input, name| Graph::read(input, name, path.parent(), &[]))
}

/// Reads a file with one of the library's readers.
pub fn read<M>(path: &Path, reader: impl FnOnce(Box<dyn Read>, &str) -> fsspmdm::Result<M>) -> Result<M> {
    let name = name(path);
    ensure!(is_standard(path) || !path.is_dir(), "{name} is a folder; only `fsspmdm tune` takes folders");
    let input: Box<dyn Read> = if is_standard(path) {
        Box::new(Watched::new(io::stdin()))
    } else {
        Box::new(Watched::new(File::open(path).context(name.clone())?))
    };
    Ok(reader(input, &name)?)
}

/// Refuses, before any work is done, an output that has no place to go or would replace one of `others`.
pub fn check_output<'a>(option: &str, path: &Path, others: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let shown = path.display();
    let own = resolved(path).with_context(|| format!("{option} {shown}: its folder does not exist"))?;
    ensure!(is_standard(path) || !path.is_dir(), "{option} {shown}: this is a folder, not a file");
    let is_taken = others.into_iter().any(|other| resolved(other).is_some_and(|other| other == own));
    ensure!(!is_taken, "{option} {shown}: the command already uses this file for something else");
    Ok(())
}

/// One spelling for each file, whether or not it exists yet. `None` if its folder does not.
pub fn resolved(path: &Path) -> Option<PathBuf> {
    if is_standard(path) {
        return Some(path.into());
    }
    if let Ok(existing) = fs::canonicalize(path) {
        return Some(existing);
    }
    let absolute = std::path::absolute(path).ok()?;
    let folder = fs::canonicalize(absolute.parent()?).ok()?;
    if folder.is_dir() { Some(folder.join(path.file_name()?)) } else { None }
}
