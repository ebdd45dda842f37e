//! Tells Windows on x64 how to unwind generated functions.

use std::io;
use std::ops::Range;

use windows_sys::Win32::System::Diagnostics::Debug::{RtlAddFunctionTable, RtlDeleteFunctionTable};

use crate::compile::isa::FUNCTION_ENTRY_BYTES;
use crate::system::code::Code;

/// The address of a table that Windows knows until this is dropped.
pub(super) struct FunctionTable(usize);

impl FunctionTable {
    /// # Safety
    /// `table` is where [`crate::compile::isa::append_function_table`] put it in `code`, which outlives the result.
    pub unsafe fn register(code: &Code, table: Range<usize>) -> io::Result<Option<Self>> {
        let (entries, count) = (code.bytes()[table.clone()].as_ptr(), table.len() / FUNCTION_ENTRY_BYTES);
        if count == 0 {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        if unsafe { RtlAddFunctionTable(entries.cast(), count as u32, code.entry().addr() as u64) } != 0 {
            Ok(Some(Self(entries.expose_provenance())))
        } else {
            Err(io::Error::new(io::ErrorKind::OutOfMemory, "Windows refused the code's function table"))
        }
    }
}

impl Drop for FunctionTable {
    fn drop(&mut self) {
        // SAFETY: the table was registered, and is still mapped.
        unsafe { RtlDeleteFunctionTable(std::ptr::with_exposed_provenance(self.0)) };
    }
}
