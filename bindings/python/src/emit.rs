//! Kernels as source text.

use fsspmdm::emit::Options;
use fsspmdm::fused::{Fused, Graph};
use fsspmdm::{Precision, Scalar};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::raise;
use crate::fused::graph::{self, Output, Step};
use crate::options::{Tuning, precision, tuned};

/// How to write a kernel out: the language, the function's name, the columns to favour and a comment.
#[derive(FromPyObject)]
pub struct Style(String, String, Option<usize>, String);

impl Style {
    pub fn options(&self) -> PyResult<Options> {
        let Self(language, name, n, comment) = self;
        let options = Options::new(language.parse().map_err(raise)?).name(name).comment(comment);
        Ok(if let Some(n) = n { options.columns(*n) } else { options })
    }
}

/// The source of a trace whose arguments have these names.
#[pyfunction]
pub fn emit_trace(
    steps: Vec<Step<'_>>,
    outputs: Vec<Output>,
    names: Vec<String>,
    dtype: &str,
    options: &Bound<'_, PyDict>,
    style: Style,
) -> PyResult<String> {
    fn typed<T: Scalar>(graph: &Graph, tuning: &Tuning, options: &Options) -> fsspmdm::Result<String> {
        tuned!(Fused::<T>::builder(graph, 1), tuning, None).emit(options)
    }
    let (graph, tuning) = (graph::build(&steps, &outputs, &names)?, Tuning::of(options)?);
    let (precision, style) = (precision(dtype)?, style.options()?);
    let source = options.py().detach(move || match precision {
        Precision::F32 => typed::<f32>(&graph, &tuning, &style),
        Precision::F64 => typed::<f64>(&graph, &tuning, &style),
    });
    source.map_err(raise)
}
