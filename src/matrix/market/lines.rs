//! Turns a stream of bytes into numbered lines of bounded length.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::compression::unpacked;
use super::{Cause, MAX_COMMENT_BYTES, MAX_LINE_BYTES, io_error};
use crate::base::error::{Error, Result};

const CHUNK_BYTES: usize = 1 << 16;

/// A cursor over lines that end in LF, CR LF or CR.
pub(crate) struct Lines<'a> {
    text: Box<dyn Read + 'a>,
    name: &'a str,
    buffer: Vec<u8>,
    unread: Range<usize>,
    current: Range<usize>,
    number: u64,
    after_carriage_return: bool,
    skipped_bytes: usize,
}

impl<'a> Lines<'a> {
    pub fn new(input: impl Read + 'a, name: &'a str) -> Result<Self> {
        let bytes = unpacked(input).map_err(|cause| io_error(name, cause))?;
        Ok(Self {
            text: Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)),
            name,
            buffer: Vec::new(),
            unread: 0..0,
            current: 0..0,
            number: 0,
            after_carriage_return: false,
            skipped_bytes: 0,
        })
    }

    /// Moves to the next line, if there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        let mut searched = 0;
        loop {
            let unread = &self.buffer[self.unread.clone()];
            let end = memchr::memchr2(b'\n', b'\r', &unread[searched..]).map(|at| searched + at);
            searched = end.unwrap_or(unread.len());
            if searched > MAX_LINE_BYTES {
                return Err(self.error_at(self.number + 1, Cause::LongLine));
            }
            let start = self.unread.start;
            if let Some(end) = end {
                let is_carriage_return = unread[end] == b'\r';
                let follows_one = std::mem::replace(&mut self.after_carriage_return, is_carriage_return);
                self.unread.start += end + 1;
                if end == 0 && follows_one && !is_carriage_return {
                    continue;
                }
                self.current = start..start + end;
            } else if self.refill()? {
                continue;
            } else if self.unread.is_empty() {
                return Ok(false);
            } else {
                self.current = std::mem::take(&mut self.unread);
            }
            self.number += 1;
            return Ok(true);
        }
    }

    /// The current line, without its ending.
    #[inline]
    pub fn current(&self) -> &[u8] {
        &self.buffer[self.current.clone()]
    }

    /// The current line's number, from 1; 0 before the first.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Notes that the current line holds no data, so that an endless run of such lines is refused.
    pub fn count_as_skipped(&mut self) -> Result<()> {
        self.skipped_bytes += self.current.len() + 1;
        if self.skipped_bytes > MAX_COMMENT_BYTES { Err(self.error(Cause::LongComments)) } else { Ok(()) }
    }

    /// Notes that the current line holds data.
    pub fn count_as_data(&mut self) {
        self.skipped_bytes = 0;
    }

    pub fn error(&self, cause: impl Into<Cause>) -> Error {
        self.error_at(self.number, cause)
    }

    pub fn error_at(&self, line: u64, cause: impl Into<Cause>) -> Error {
        Error::Market { name: self.name.to_owned(), line, cause: cause.into() }
    }

    /// Reads more after the unfinished line; false at the end of the input.
    #[cold]
    fn refill(&mut self) -> Result<bool> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let needed = self.unread.end + CHUNK_BYTES;
        if let Some(more) = needed.checked_sub(self.buffer.len()) {
            let refused = Error::OutOfMemory { what: "a line", bytes: needed };
            self.buffer.try_reserve(more).map_err(|_| self.error(refused))?;
            self.buffer.resize(needed, 0);
        }
        loop {
            match self.text.read(&mut self.buffer[self.unread.end..]) {
                Ok(count) => {
                    self.unread.end += count;
                    return Ok(count > 0);
                }
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(io_error(self.name, cause)),
            }
        }
    }
}
