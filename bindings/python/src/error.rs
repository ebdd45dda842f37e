//! The library's errors as Python's exceptions.

use fsspmdm::Error;
use pyo3::exceptions::PyMemoryError;
use pyo3::{PyErr, import_exception};

import_exception!(fsspmdm._errors, ArgumentError);
import_exception!(fsspmdm._errors, DTypeError);
import_exception!(fsspmdm._errors, FormatError);
import_exception!(fsspmdm._errors, OverlapError);
import_exception!(fsspmdm._errors, ShapeError);

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Shape { .. } => ShapeError::new_err(message),
        Error::Complex { .. } => DTypeError::new_err(message),
        Error::Market { .. } | Error::Wisdom { .. } | Error::NewerWisdom { .. } => FormatError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Io { cause, .. } | Error::ExecutableMemory(cause) => std::io::Error::new(cause.kind(), message).into(),
        _ => ArgumentError::new_err(message),
    }
}
