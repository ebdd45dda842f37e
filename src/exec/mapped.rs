//! Functions encoded for this machine and ready to call.

use std::fmt::Display;

use super::memory::Code;
use crate::error::{Error, Result};
use crate::ir::Function;
use crate::isa::{self, Abi};
use crate::observe;
use crate::target::Target;

/// The signature of all generated code.
pub(super) type Entry = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *const u8);

/// Functions in one mapping.
pub(super) struct Mapped {
    code: Code,
    offsets: Vec<usize>,
}

impl Mapped {
    /// `name` is what profilers and dumps call the code.
    pub fn new(functions: &[Function<'_>], target: Target, name: &dyn Display) -> Result<Self> {
        let (mut bytes, mut offsets) = (Vec::new(), Vec::new());
        for function in functions {
            offsets.push(bytes.len());
            bytes.append(&mut isa::encode(function, target, Abi::HOST));
            bytes.resize(bytes.len().next_multiple_of(64), 0);
        }
        bytes.resize(bytes.len().max(64), 0);
        let code = Code::map(&bytes).map_err(Error::ExecutableMemory)?;
        observe::mapped(name, code.bytes())?;
        Ok(Self { code, offsets })
    }

    pub fn bytes(&self) -> usize {
        self.code.bytes().len()
    }

    #[inline]
    pub fn entry(&self, function: usize) -> Entry {
        // SAFETY: a function with this signature was encoded at the offset.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.code.entry().add(self.offsets[function])) }
    }
}
