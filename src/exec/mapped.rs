//! Functions encoded for this machine and ready to call.

use std::fmt::Display;
use std::ops::Range;

#[cfg(all(windows, target_arch = "x86_64"))]
use super::function_table::FunctionTable;
use super::memory::Code;
use crate::error::{Error, Result};
use crate::ir::Function;
use crate::isa::{self, Abi};
use crate::observe;
use crate::target::Target;

/// The signature of all generated code.
pub(super) type Entry = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *const u8);

/// Functions in one run of pages.
pub(super) struct Mapped {
    /// Dropped before the code that it lies in.
    #[cfg(all(windows, target_arch = "x86_64"))]
    _table: Option<FunctionTable>,
    code: Code,
    places: Vec<Range<usize>>,
}

impl Mapped {
    /// `name` is what profilers and dumps call the code.
    pub fn new(functions: &[Function<'_>], target: Target, name: &dyn Display) -> Result<Self> {
        let (mut bytes, mut places) = (Vec::new(), Vec::new());
        for function in functions {
            let start = bytes.len();
            bytes.append(&mut isa::encode(function, target, Abi::HOST));
            places.push(start..bytes.len());
            bytes.resize(bytes.len().next_multiple_of(64), 0);
        }
        bytes.resize(bytes.len().max(64), 0);
        let code_bytes = bytes.len();
        #[cfg(all(windows, target_arch = "x86_64"))]
        let table = isa::append_function_table(&mut bytes, functions, &places, target);
        let code = Code::map(&bytes).map_err(Error::ExecutableMemory)?;
        observe::mapped(name, &code.bytes()[..code_bytes])?;
        Ok(Self {
            #[cfg(all(windows, target_arch = "x86_64"))]
            // SAFETY: the table was appended to this code, and its field is dropped first.
            _table: unsafe { FunctionTable::register(&code, table) }.map_err(Error::ExecutableMemory)?,
            code,
            places,
        })
    }

    pub fn bytes(&self) -> usize {
        self.code.bytes().len()
    }

    #[inline]
    pub fn entry(&self, function: usize) -> Entry {
        // SAFETY: a function with this signature was encoded at the offset.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.code.entry().add(self.places[function].start)) }
    }
}
