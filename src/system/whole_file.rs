//! Files that appear whole or not at all.
//!
//! The bytes go to a draft, a hidden file beside the target, which is then renamed. A writer holds its draft until the
//! rename, and the system lets go for one that is killed. So a draft that nobody holds is abandoned, and is removed.

use std::fs::{self, File, Metadata};
use std::hash::BuildHasher;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::base::error::{Error, Result};

const DRAFT_PREFIX: &str = ".fsspmdm-";
const DRAFT_SUFFIX: &str = ".tmp";

/// Creates or replaces the file at `path` with what `content` writes, or on any error leaves `path` as it was.
///
/// Symbolic links are followed, even to a file that does not exist yet. A replaced file keeps its permissions, and its
/// owner and group where the system allows. Devices, pipes and open descriptors such as `/dev/stdout` cannot be
/// replaced, so they are written directly, after whatever they have been sent before.
///
/// ```no_run
/// fsspmdm::market::write_whole_file("times.csv", |file| writeln!(file, "kernel,seconds"))?;
/// # Ok::<(), fsspmdm::Error>(())
/// ```
pub fn write_whole_file(path: impl AsRef<Path>, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let path = path.as_ref();
    write(path, content).map_err(|cause| Error::Io { name: path.display().to_string(), cause })
}

/// Flushes explicitly, because dropping a buffer hides its errors.
pub(crate) fn buffered(output: impl Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    content(&mut output)?;
    output.flush()
}

fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // The system follows the links first, so that one which it forbids is not followed here either.
    let old = match fs::metadata(path) {
        Ok(old) => Some(old),
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        Err(cause) => return Err(cause),
    };
    let target = match follow_links(path)? {
        Destination::Descriptor(file) => return buffered(file, content),
        Destination::Path(target) => target,
    };
    match old {
        Some(old) if !old.is_file() => buffered(File::create(path)?, content),
        Some(old) if old.permissions().readonly() => Err(ErrorKind::PermissionDenied.into()),
        old => replace(&target, old.as_ref(), content),
    }
}

pub(crate) enum Destination {
    /// Something that a process has open already, as after a shell's `>>`.
    Descriptor(File),
    /// A path that does not end in a link. It need not exist.
    Path(PathBuf),
}

pub(crate) fn follow_links(path: &Path) -> io::Result<Destination> {
    const MOST_LINKS: usize = 64;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if let Some(file) = system::open_descriptor(&path)? {
            return Ok(Destination::Descriptor(file));
        }
        if !path.is_symlink() {
            return Ok(Destination::Path(path));
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

fn replace(
    target: &Path,
    old: Option<&Metadata>,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let folder = folder_of(target);
    remove_abandoned_drafts(folder);
    // A forked child draws the same random names as its parent.
    let prefix = format!("{DRAFT_PREFIX}{}-", std::process::id());
    let mut draft = tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(DRAFT_SUFFIX)
        .make_in(folder, |path| system::create_held(path, old))?;
    if let Some(old) = old {
        system::copy_access(old, draft.as_file())?;
    }
    buffered(draft.as_file(), content)?;
    draft.as_file().sync_all()?;
    // On Windows this, unlike `persist`, replaces a file that a reader has open.
    fs::rename(draft.path(), target)?;
    draft.disable_cleanup(true);
    Ok(())
}

/// Failures are ignored: tidying is no reason to refuse a write.
fn remove_abandoned_drafts(folder: &Path) {
    // Listing the folder for each of many files in it would take quadratic time.
    static LAST_FOLDER: AtomicU64 = AtomicU64::new(0);
    let hash = rustc_hash::FxBuildHasher.hash_one(folder);
    if LAST_FOLDER.swap(hash, Ordering::Relaxed) == hash {
        return;
    }
    let Ok(entries) = fs::read_dir(folder) else { return };
    for entry in entries.flatten() {
        let name = entry.file_name();
        let is_draft = name.to_str().is_some_and(|name| name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX));
        if is_draft && entry.file_type().is_ok_and(|kind| kind.is_file()) {
            _ = system::remove_unless_held(&entry.path());
        }
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{self, File, Metadata, Permissions, TryLockError};
    use std::io::{self, ErrorKind};
    use std::os::fd::{BorrowedFd, RawFd};
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
    use std::path::Path;

    /// The open file that a path such as `/dev/fd/1` or `/proc/42/fd/1` stands for; `None` for any other path.
    pub fn open_descriptor(path: &Path) -> io::Result<Option<File>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Ok(number @ 0..) = name.parse::<RawFd>() else { return Ok(None) };
        let folder = fs::canonicalize(super::folder_of(path))?;
        if !folder.ends_with("fd") {
            return Ok(None);
        }
        if folder == Path::new("/dev/fd") || fs::canonicalize("/proc/self").is_ok_and(|own| folder.starts_with(own)) {
            fs::symlink_metadata(path)?;
            // A duplicate shares the position with later writers, which opening the path again would not.
            // SAFETY: the descriptor is listed as open, and the caller lends it by naming it.
            let duplicate = unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?;
            return Ok(Some(duplicate.into()));
        }
        if folder.starts_with("/proc") {
            return File::options().append(true).open(path).map(Some);
        }
        Ok(None)
    }

    /// Creates a draft and locks it. `AlreadyExists` asks for another name.
    pub fn create_held(path: &Path, old: Option<&Metadata>) -> io::Result<File> {
        // The old file may be private, so its successor is too until `copy_access`.
        let mode = if old.is_some() { 0o600 } else { 0o666 };
        let file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        // Until it is locked it looks abandoned. On a file system with no locks, nobody can take it either.
        let was_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !path.try_exists()?;
        if was_taken { Err(ErrorKind::AlreadyExists.into()) } else { Ok(file) }
    }

    pub fn remove_unless_held(path: &Path) -> io::Result<()> {
        let file = File::open(path)?;
        file.try_lock_shared()?;
        fs::remove_file(path)
    }

    pub fn copy_access(old: &Metadata, new: &File) -> io::Result<()> {
        const GROUP: u32 = 0o070;
        const OTHERS: u32 = 0o007;
        let mut mode = old.mode();
        // Only root may give a file away, but any member of a group may hand a file to it.
        let has_group = fchown(new, Some(old.uid()), Some(old.gid())).is_ok()
            || fchown(new, None, Some(old.gid())).is_ok()
            || new.metadata()?.gid() == old.gid();
        if !has_group {
            // Another group must not inherit the rights of the old one.
            mode = (mode & !GROUP) | ((mode & OTHERS) << 3);
        }
        new.set_permissions(Permissions::from_mode(mode))
    }
}

#[cfg(windows)]
mod system {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::os::windows::fs::OpenOptionsExt;
    use std::path::Path;

    pub fn open_descriptor(_path: &Path) -> io::Result<Option<File>> {
        Ok(None)
    }

    /// To have a draft open is to hold it.
    pub fn create_held(path: &Path, _old: Option<&Metadata>) -> io::Result<File> {
        File::create_new(path)
    }

    pub fn remove_unless_held(path: &Path) -> io::Result<()> {
        // An open that shares nothing fails while anyone else has the file open.
        drop(File::options().read(true).share_mode(0).open(path)?);
        fs::remove_file(path)
    }

    pub fn copy_access(old: &Metadata, new: &File) -> io::Result<()> {
        new.set_permissions(old.permissions())
    }
}
