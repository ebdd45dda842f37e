//! `FSSPMDM_DUMP`: each kernel's machine code in a file of its own.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::system::whole_file::write_whole_file;

/// File systems take 255 bytes.
const LONGEST_STEM: usize = 200;

/// Creates the folder, and returns a path to it that survives a change of the working folder.
pub(super) fn prepare(folder: PathBuf) -> Result<PathBuf> {
    let created = std::fs::create_dir_all(&folder).and_then(|()| std::path::absolute(&folder));
    created.map_err(|cause| Error::Io { name: format!("FSSPMDM_DUMP={}", folder.display()), cause })
}

pub(super) fn write(folder: &Path, name: &dyn Display, code: &[u8]) -> Result<()> {
    let name = name.to_string().replace('=', "");
    let mut stem = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !".-".contains(letter), "_");
    stem.truncate(LONGEST_STEM);
    // Operators of one shape have one name.
    let digest = blake2b_simd::Params::new().hash_length(4).hash(code).to_hex();
    write_whole_file(folder.join(format!("{stem}_{digest}.bin")), |file| file.write_all(code))
}
