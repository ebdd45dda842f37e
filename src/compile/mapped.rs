//! Functions encoded for this machine and ready to call.

use std::fmt::Display;
use std::ops::Range;

#[cfg(all(windows, target_arch = "x86_64"))]
use super::function_table::FunctionTable;
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::compile::ir::Function;
use crate::compile::isa::{self, Abi};
use crate::system::code::Code;
use crate::system::observe;

/// The signature of all generated code.
pub(crate) type Entry = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *const u8);

/// Functions in one run of pages.
pub(crate) struct Mapped {
    /// Dropped before the code that it lies in.
    #[cfg(all(windows, target_arch = "x86_64"))]
    _table: Option<FunctionTable>,
    /// `None` if there are no functions.
    code: Option<Code>,
    start: usize,
    places: Vec<Range<usize>>,
}

impl Mapped {
    /// `name` is what profilers and dumps call the code.
    pub fn new(functions: &[Function<'_>], target: Target, name: &dyn Display) -> Result<Self> {
        let (mut bytes, mut places) = (Vec::new(), Vec::new());
        if functions.is_empty() {
            return Ok(Self {
                #[cfg(all(windows, target_arch = "x86_64"))]
                _table: None,
                code: None,
                start: 0,
                places,
            });
        }
        for function in functions {
            let start = bytes.len();
            bytes.append(&mut isa::encode(function, target, Abi::HOST));
            places.push(start..bytes.len());
            bytes.resize(bytes.len().next_multiple_of(64), 0);
        }
        let code_bytes = bytes.len();
        #[cfg(all(windows, target_arch = "x86_64"))]
        let table = isa::append_function_table(&mut bytes, functions, &places, target);
        let code = Code::map(&bytes).map_err(Error::ExecutableMemory)?;
        observe::mapped(name, &code.bytes()[..code_bytes])?;
        Ok(Self {
            #[cfg(all(windows, target_arch = "x86_64"))]
            // SAFETY: the table was appended to this code, and its field is dropped first.
            _table: unsafe { FunctionTable::register(&code, table) }.map_err(Error::ExecutableMemory)?,
            start: code.entry().expose_provenance(),
            code: Some(code),
            places,
        })
    }

    pub fn bytes(&self) -> usize {
        self.code.as_ref().map_or(0, |code| code.bytes().len())
    }

    #[inline]
    pub fn entry(&self, function: usize) -> Entry {
        // SAFETY: a function with this signature was encoded at the offset.
        unsafe { std::mem::transmute::<usize, Entry>(self.start + self.places[function].start) }
    }
}
