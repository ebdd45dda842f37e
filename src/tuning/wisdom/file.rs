//! Wisdom files: read within a limit, and merged under a lock.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Entries, MAX_FILE_BYTES};
use crate::base::error::{Error, Result, within_limit};
use crate::system::whole_file::{Destination, follow_links, write_whole_file};

/// How often a read starts again because the file was replaced under it.
const MOST_RETRIES: usize = 20;

pub(super) fn read(path: &Path) -> Result<Entries> {
    read_retrying(|| File::open(path), &path.display().to_string())
}

/// On NFS, an open file goes stale when another machine renames a new one over it.
fn read_retrying<R: Read>(mut open: impl FnMut() -> io::Result<R>, name: &str) -> Result<Entries> {
    let mut attempt = || read_from(open().map_err(|cause| Error::Io { name: name.into(), cause })?, name);
    for _ in 0..MOST_RETRIES {
        match attempt() {
            Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::StaleNetworkFileHandle => {}
            outcome => return outcome,
        }
    }
    attempt()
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
    let failed = |cause| Error::Io { name: name.into(), cause };
    text.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() > MAX_FILE_BYTES {
        let why = format!("wisdom is limited to {MAX_FILE_BYTES} bytes");
        return Err(failed(io::Error::new(ErrorKind::FileTooLarge, why)));
    }
    Entries::parse(&String::from_utf8_lossy(&bytes), name)
}

/// Adds entries to the file, and returns all that it then holds. The caller must have its [`Turn`].
pub(super) fn rewrite(path: &Path, newer: Entries) -> Result<Entries> {
    let mut entries = read_if_present(path)?;
    entries.extend(newer);
    let text = entries.to_string();
    within_limit("the size of the wisdom file in bytes", text.len(), MAX_FILE_BYTES)?;
    write_whole_file(path, |file| file.write_all(text.as_bytes()))?;
    Ok(entries)
}

/// The sole right to change a wisdom file.
pub(super) struct Turn(File);

pub(super) fn take_turn(path: &Path) -> Result<Turn> {
    lock(path).map(Turn).map_err(|cause| Error::Io { name: path.display().to_string(), cause })
}

impl Drop for Turn {
    /// Closing is not enough: a child that was forked meanwhile keeps the file open.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// Locks a hidden file beside the wisdom, which itself is replaced by saves and so cannot hold a lock.
/// The system releases the lock when the file is closed, even by a crash.
fn lock(path: &Path) -> io::Result<File> {
    let irregular = || io::Error::new(ErrorKind::InvalidInput, "wisdom can only be saved to a regular file");
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(irregular());
    }
    // A link shares its target's lock, even before the target exists.
    let Destination::Path(path) = follow_links(path)? else { return Err(irregular()) };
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A file that fails to read if it has no text.
    struct Remote(Option<&'static [u8]>);

    impl Read for Remote {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.as_mut().ok_or(ErrorKind::StaleNetworkFileHandle)?.read(buffer)
        }
    }

    #[test]
    fn a_stale_file_is_opened_again_but_not_for_ever() {
        let text = include_bytes!("../../../tests/fixtures/version-1.wisdom");
        let mut opened =
            [Ok(Remote(None)), Err(ErrorKind::StaleNetworkFileHandle.into()), Ok(Remote(Some(text)))].into_iter();
        assert!(!read_retrying(|| opened.next().unwrap(), "w").unwrap().is_empty());
        assert!(matches!(read_retrying(|| Ok(Remote(None)), "w"), Err(Error::Io { .. })));
    }

    #[test]
    fn a_turn_ends_though_a_child_keeps_the_file_open() {
        let folder = tempfile::tempdir().unwrap();
        let turn = take_turn(&folder.path().join("w")).unwrap();
        let (_inherited, next) = (turn.0.try_clone().unwrap(), File::open(folder.path().join(".w.lock")).unwrap());
        assert!(next.try_lock().is_err());
        drop(turn);
        assert!(next.try_lock().is_ok());
    }
}
