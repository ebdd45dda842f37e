//! `FSSPMDM_PERF`: names for generated code, in the map file that `perf report` reads.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::system::fork::Lock;

/// A line that this library has added to the map.
struct Line {
    code_end: usize,
    file_offset: u64,
}

/// By process, since a forked child has a file of its own, and by the address of the code.
static LINES: Lock<BTreeMap<(u32, usize), Line>> = Lock::new(BTreeMap::new());

pub(super) fn add(name: &dyn Display, code: &[u8]) -> Result<()> {
    // perf looks in /tmp, whatever TMPDIR says.
    let folder = if cfg!(unix) { PathBuf::from("/tmp") } else { std::env::temp_dir() };
    let path = folder.join(format!("perf-{}.map", std::process::id()));
    append(&path, name, code).map_err(|cause| Error::Io { name: path.display().to_string(), cause })
}

/// Other compilers in the process may share the file, so it is never rewritten.
fn append(path: &Path, name: &dyn Display, code: &[u8]) -> io::Result<()> {
    let (process, start, end) = (std::process::id(), code.as_ptr().addr(), code.as_ptr_range().end.addr());
    let mut lines = LINES.lock();
    let mut file = open_own(path, File::options().create(true).append(true))?;
    // The format cannot say that code was freed, and perf would pick either name for a reused address.
    for (_, stale) in lines.extract_if((process, 0)..(process, end), |_, line| line.code_end > start) {
        let mut file = open_own(path, File::options().write(true))?;
        file.seek(SeekFrom::Start(stale.file_offset))?;
        file.write_all(format!("{:016x} {:08x}", 0, 0).as_bytes())?;
    }
    let text = format!("{start:016x} {:08x} {name}\n", code.len());
    file.write_all(text.as_bytes())?;
    lines.insert((process, start), Line { code_end: end, file_offset: file.stream_position()? - text.len() as u64 });
    Ok(())
}

/// Anyone can guess the name, and put a link, a pipe or a file of their own there first.
#[cfg(unix)]
fn open_own(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

    let file = options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let found = file.metadata()?;
    // SAFETY: the call has no arguments and cannot fail.
    let user = unsafe { libc::geteuid() };
    if !found.is_file() || found.uid() != user || found.nlink() != 1 {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is not a plain file of this user's"));
    }
    Ok(file)
}

/// Here each user has a temporary folder of their own.
#[cfg(not(unix))]
fn open_own(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.open(path)
}
