//! Wisdom files: read within a limit, and merged under a lock.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Entries, MAX_FILE_BYTES};
use crate::error::{Error, Result, within_limit};
use crate::whole_file::write_whole_file;

pub(super) fn read(path: &Path) -> Result<Entries> {
    let name = path.display().to_string();
    read_from(File::open(path).map_err(|cause| Error::Io { name: name.clone(), cause })?, &name)
}

pub(super) fn read_if_present(path: &Path) -> Result<Entries> {
    match read(path) {
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(Entries::default()),
        outcome => outcome,
    }
}

pub(super) fn read_from(input: impl Read, name: &str) -> Result<Entries> {
    let mut bytes = Vec::new();
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let read = text.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes);
    let read = read.and_then(|bytes| match bytes > MAX_FILE_BYTES {
        true => Err(io::Error::new(ErrorKind::FileTooLarge, format!("wisdom is limited to {MAX_FILE_BYTES} bytes"))),
        false => Ok(()),
    });
    read.map_err(|cause| Error::Io { name: name.into(), cause })?;
    Entries::parse(&String::from_utf8_lossy(&bytes), name)
}

/// Adds entries to the file, and returns all that it then holds.
pub(super) fn merge(path: &Path, newer: Entries) -> Result<Entries> {
    let _turn = lock(path).map_err(|cause| Error::Io { name: path.display().to_string(), cause })?;
    let mut entries = read_if_present(path)?;
    entries.extend(newer);
    let text = entries.to_string();
    within_limit("the size of the wisdom file in bytes", text.len(), MAX_FILE_BYTES)?;
    write_whole_file(path, |file| file.write_all(text.as_bytes()))?;
    Ok(entries)
}

/// Locks a hidden file beside the wisdom, which itself is replaced on every save and so cannot hold a lock.
/// The system releases the lock when the file is closed, even by a crash.
fn lock(path: &Path) -> io::Result<File> {
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "wisdom can only be saved to a regular file"));
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let name = [".".as_ref(), path.file_name().unwrap_or_default(), ".lock".as_ref()];
    let path = path.with_file_name(OsString::from_iter(name));
    // Another user's lock file may be open to reading only, which is enough on a local disk.
    let file = File::options().write(true).create(true).truncate(false).open(&path);
    let file = file.or_else(|cause| File::open(&path).map_err(|_| cause))?;
    loop {
        match file.lock() {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            locked => return locked.map(|()| file),
        }
    }
}
