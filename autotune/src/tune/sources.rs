//! The files behind the paths that `tune` is given.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::files::{self, is_standard};
use crate::report::Problem;
use crate::terminal::printable;

pub struct Source {
    pub path: PathBuf,
    /// The path without the folders that all sources share.
    pub name: String,
}

pub fn is_matrix(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    [".mtx", ".mtx.gz", ".mtx.bz2"].iter().any(|ending| name.ends_with(ending))
}

/// Each file once, in the order given, with folders searched in the order of their names.
pub fn find(paths: &[PathBuf]) -> (Vec<Source>, Vec<Problem>) {
    let (mut found, mut problems) = (Vec::new(), Vec::new());
    for path in paths {
        if is_standard(path) || !path.is_dir() {
            found.push(path.clone());
        } else {
            search_folder(path, &mut found, &mut problems);
        }
    }
    let mut seen = HashSet::new();
    found.retain(|path| seen.insert(files::resolved(path).unwrap_or_else(|| path.clone())));

    let shared = shared_folder(&found);
    let mut sources = Vec::new();
    for path in &found {
        let name = files::name(path.strip_prefix(shared).unwrap_or(path));
        sources.push(Source { path: path.clone(), name });
    }
    (sources, problems)
}

fn search_folder(path: &Path, found: &mut Vec<PathBuf>, problems: &mut Vec<Problem>) {
    let before = (found.len(), problems.len());
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_matrix(entry.path()) => found.push(entry.into_path()),
            Ok(_) => {}
            // Nothing is missed behind a link to a folder above, or a broken link that is not a matrix's.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) if error.path().is_some_and(|path| !is_matrix(path) && !path.exists()) => {}
            Err(error) => {
                problems.push(Problem { path: files::name(error.path().unwrap_or(path)), message: printable(error) })
            }
        }
    }
    if before == (found.len(), problems.len()) {
        let path = files::name(path);
        problems
            .push(Problem { message: format!("{path}: this folder has no *.mtx, *.mtx.gz or *.mtx.bz2 files"), path });
    }
}

/// The deepest folder that holds all of the files.
fn shared_folder(paths: &[PathBuf]) -> &Path {
    if let Some(first) = paths.first() {
        for folder in first.ancestors().skip(1) {
            if paths.iter().all(|path| path.starts_with(folder)) {
                return folder;
            }
        }
    }
    Path::new("")
}
