//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::io_error;
use crate::error::Result;

/// Creates or replaces the file at `path` with what `content` writes, or on any error leaves `path` as it was.
///
/// The bytes go, buffered, to a hidden file in the same folder, which is then renamed. A replaced file keeps its
/// permissions and the symbolic links to it. Devices and pipes cannot be replaced, so they are written directly.
///
/// ```no_run
/// fsspmdm::market::write_whole_file("times.csv", |file| writeln!(file, "kernel,seconds"))?;
/// # Ok::<(), fsspmdm::Error>(())
/// ```
pub fn write_whole_file(path: impl AsRef<Path>, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    replace(path.as_ref(), content).map_err(|cause| io_error(path.as_ref().display(), cause))
}

fn replace(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let (target, permissions) = match fs::metadata(path) {
        Ok(old) if !old.is_file() => return buffered(File::create(path)?, content),
        Ok(old) if old.permissions().readonly() => return Err(ErrorKind::PermissionDenied.into()),
        Ok(old) => (fs::canonicalize(path)?, Some(old.permissions())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => (path.to_owned(), None),
        Err(cause) => return Err(cause),
    };
    let (draft, file) = Draft::create_beside(&target)?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    buffered(&file, content)?;
    file.sync_all()?;
    drop(file);
    fs::rename(&draft.0, target)
}

/// Flushes explicitly, because dropping a buffer hides its errors.
pub(super) fn buffered(output: impl Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    content(&mut output)?;
    output.flush()
}

/// The path of a file in the making, which is removed unless it has been renamed.
struct Draft(PathBuf);

impl Draft {
    fn create_beside(target: &Path) -> io::Result<(Self, File)> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        loop {
            let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
            let path = target.with_file_name(format!(".fsspmdm-{}-{serial}.tmp", std::process::id()));
            match File::create_new(&path) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                created => return created.map(|file| (Self(path), file)),
            }
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
