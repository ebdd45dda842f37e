//! Compressed files, read and written.

use std::io::{self, Read, Write};
use std::path::Path;

use bzip2::read::MultiBzDecoder;
use bzip2::write::BzEncoder;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

use crate::system::whole_file::buffered;

const GZIP_START: &[u8] = &[0x1f, 0x8b];
/// A digit follows, which tells the data from a title that starts with these letters.
const BZIP2_START: &[u8] = b"BZh";

/// The unpacked bytes. Goes by the content, since a stream has no file extension.
pub(super) fn unpacked<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    input.by_ref().take(BZIP2_START.len() as u64 + 1).read_to_end(&mut start)?;
    let is_gzip = start.starts_with(GZIP_START);
    let is_bzip2 = matches!(start.strip_prefix(BZIP2_START), Some([b'1'..=b'9']));
    let whole = io::Cursor::new(start).chain(input);
    if is_gzip {
        Ok(Box::new(Unpacker { format: "gzip", decoder: MultiGzDecoder::new(whole) }))
    } else if is_bzip2 {
        Ok(Box::new(Unpacker { format: "bzip2", decoder: MultiBzDecoder::new(whole) }))
    } else {
        Ok(Box::new(whole))
    }
}

/// Writes `content` to `file`, packed as the extension of `path` says.
pub(super) fn write_packed(
    path: &Path,
    file: &mut dyn Write,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let extension = path.extension().unwrap_or_default();
    if extension.eq_ignore_ascii_case("gz") {
        let mut encoder = GzEncoder::new(file, flate2::Compression::default());
        buffered(&mut encoder, content)?;
        encoder.try_finish()
    } else if extension.eq_ignore_ascii_case("bz2") {
        let mut encoder = BzEncoder::new(file, bzip2::Compression::default());
        buffered(&mut encoder, content)?;
        encoder.try_finish()
    } else {
        content(file)
    }
}

/// Names the format in a decoder's errors, which do not.
struct Unpacker<D> {
    format: &'static str,
    decoder: D,
}

impl<D: Read> Read for Unpacker<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let named =
            |cause: io::Error| io::Error::new(cause.kind(), format!("cannot unpack {} data: {cause}", self.format));
        self.decoder.read(buffer).map_err(named)
    }
}
