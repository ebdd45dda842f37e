//! Calls a sparse kernel's code.

use std::ops::Range;

use crate::compile::constants::Constants;
use crate::compile::mapped::{Entry, Mapped};
use crate::compile::panel::Panel;
use crate::kernels::strategy::Body;
use crate::math::program::NewValues;

/// What one function needs when it is called.
pub(super) struct Needs {
    pub constants: Constants,
    pub buffer_bytes: usize,
    /// Without this, its fourth argument is not read.
    pub reads_panel: bool,
}

pub(super) struct SparseBody {
    /// For the function that runs whole panels, and then for the one that runs narrow panels, if there is one.
    pub needs: Vec<Needs>,
    /// The most columns in a narrow panel.
    pub narrow_columns: usize,
}

impl Body for SparseBody {
    fn buffer_bytes(&self) -> usize {
        self.needs.iter().map(|needs| needs.buffer_bytes).max().unwrap_or(0)
    }

    fn bare_call(&self, code: &Mapped) -> Option<(Entry, *const u8)> {
        if self.needs[0].reads_panel { None } else { Some((code.entry(0), self.needs[0].constants.as_ptr())) }
    }

    fn update(&mut self, values: NewValues<'_>) {
        for needs in &mut self.needs {
            needs.constants.update(values);
        }
    }

    unsafe fn run(&self, code: &Mapped, panel: &Panel, _: Range<usize>) {
        let function = usize::from(panel.columns <= self.narrow_columns);
        let (constants, places) = (self.needs[function].constants.as_ptr(), &panel.places);
        // SAFETY: the function was lowered for this panel's geometry and these constants.
        unsafe { code.entry(function)(constants, places[0].start, places[1].start, std::ptr::from_ref(panel).cast()) }
    }
}
