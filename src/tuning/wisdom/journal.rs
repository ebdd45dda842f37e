//! Saving after every create, at a cost that does not grow with the file: new entries are appended as a block.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::entries::{APPENDED, HEADER, LAST_LINE};
use super::{Entries, MAX_FILE_BYTES, file};
use crate::base::error::{Error, Result};
use crate::system::fork::Lock;

/// A file this small is rewritten, which keeps it sorted.
const SMALL_FILE_BYTES: usize = 16 << 10;
/// Enough to tell a file that has only grown from one that was rewritten.
const ENDING_BYTES: usize = 1 << 10;

/// How much of a file is known to be valid wisdom that can be appended to.
#[derive(Default)]
pub(super) struct Journal(Lock<Option<Known>>);

struct Known {
    length: usize,
    ending: Vec<u8>,
}

impl Journal {
    /// Adds entries to the file. Returns what it holds, except perhaps what earlier calls have seen.
    pub fn add(&self, path: &Path, mut new: Entries) -> Result<Entries> {
        let _turn = file::take_turn(path)?;
        let mut known = self.0.lock();
        let Some((mut file, mut unseen, end)) = catch_up(path, known.take(), &mut new) else {
            return file::rewrite(path, new);
        };
        let block = if new.is_empty() { String::new() } else { format!("{APPENDED}\n{new}") };
        if end.length + block.len() > MAX_FILE_BYTES {
            return file::rewrite(path, new);
        }
        if let Err(cause) = file.write_all(block.as_bytes()).and_then(|()| file.sync_data()) {
            _ = file.set_len(end.length as u64);
            return Err(Error::Io { name: path.display().to_string(), cause });
        }
        *known = Some(Known::at(end.length + block.len(), &[&end.ending, block.as_bytes()].concat()));
        unseen.extend(new);
        Ok(unseen)
    }
}

impl Known {
    fn at(length: usize, last_bytes: &[u8]) -> Self {
        Self { length, ending: last_bytes[last_bytes.len().saturating_sub(ENDING_BYTES)..].to_vec() }
    }
}

/// Opens the file and reads what is not known of it. Drops from `new` what another process has just added.
///
/// `None` if the file should be rewritten instead, which also finds the words for any fault.
fn catch_up(path: &Path, known: Option<Known>, new: &mut Entries) -> Option<(File, Entries, Known)> {
    let mut file = File::options().read(true).write(true).open(path).ok()?;
    if file.metadata().ok()?.permissions().readonly() {
        return None;
    }
    if let Some(Known { length, ending }) = known {
        let bytes = read_rest(&mut file, length - ending.len()).ok()?;
        if let Some(added) = bytes.strip_prefix(ending.as_slice()) {
            let unseen = parse_blocks(added)?;
            new.remove_keys_of(&unseen);
            return Some((file, unseen, Known::at(length + added.len(), &bytes)));
        }
    }
    let bytes = read_rest(&mut file, 0).ok()?;
    if bytes.len() <= SMALL_FILE_BYTES || !bytes.starts_with(HEADER.as_bytes()) {
        return None;
    }
    let entries = parse_blocks(&bytes)?;
    let is_mostly_superseded = bytes.len() > 2 * entries.to_string().len();
    if is_mostly_superseded { None } else { Some((file, entries, Known::at(bytes.len(), &bytes))) }
}

fn read_rest(file: &mut File, start: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start as u64))?;
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The entries of whole blocks, as this library writes them.
fn parse_blocks(bytes: &[u8]) -> Option<Entries> {
    let text = std::str::from_utf8(bytes).ok()?;
    if text.is_empty() || text.ends_with(LAST_LINE) { Entries::parse(text, "").ok() } else { None }
}
