//! The options that products and fused kernels share.

use std::str::FromStr;

use fsspmdm::{Effort, Error, Plan, Precision, Summation, Target};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{DTypeError, raise};
use crate::wisdom::Wisdom;

/// How to compile, as the Python half's dictionary says.
pub struct Tuning {
    pub effort: Effort,
    pub summation: Option<Summation>,
    pub target: Option<Target>,
    pub plan: Option<Plan>,
    pub wisdom: Option<Py<Wisdom>>,
}

impl Tuning {
    pub fn of(options: &Bound<'_, PyDict>) -> PyResult<Self> {
        Ok(Self {
            effort: parsed(options, "effort")?.unwrap_or_default(),
            summation: parsed(options, "summation")?,
            target: parsed(options, "target")?,
            plan: parsed(options, "plan")?,
            wisdom: typed(options, "wisdom", "an fsspmdm.Wisdom, as from Wisdom.load(path)")?,
        })
    }
}

fn typed<'py, T: FromPyObjectOwned<'py>>(
    options: &Bound<'py, PyDict>,
    name: &str,
    expected: &str,
) -> PyResult<Option<T>> {
    let value = options.as_any().get_item(name)?;
    match value.extract() {
        Ok(value) => Ok(value),
        Err(_) => Err(DTypeError::new_err(format!("{name} is {}, but must be {expected}", value.repr()?))),
    }
}

fn parsed<T: FromStr<Err = Error>>(options: &Bound<'_, PyDict>, name: &str) -> PyResult<Option<T>> {
    let text: Option<String> = typed(options, name, "a string")?;
    text.map(|text| text.parse().map_err(raise)).transpose()
}

/// Refuses a misspelt option now, where the first kernel may be compiled much later.
#[pyfunction]
pub fn check_options(options: &Bound<'_, PyDict>) -> PyResult<()> {
    Tuning::of(options).map(drop)
}

pub fn precision(dtype: &str) -> PyResult<Precision> {
    match dtype {
        "float32" => Ok(Precision::F32),
        "float64" => Ok(Precision::F64),
        other => Err(raise(Error::Setting { name: "dtype", value: other.into(), expected: "float32 or float64" })),
    }
}

/// Sets a [`Tuning`] on either kind of builder, with this plan or none.
macro_rules! tuned {
    ($builder:expr, $tuning:expr, $plan:expr) => {{
        let mut builder = $builder.effort($tuning.effort);
        if let Some(summation) = $tuning.summation {
            builder = builder.summation(summation);
        }
        if let Some(target) = $tuning.target {
            builder = builder.target(target);
        }
        if let Some(plan) = $plan {
            builder = builder.plan(plan);
        }
        if let Some(wisdom) = &$tuning.wisdom {
            builder = builder.wisdom(&wisdom.get().0);
        }
        builder
    }};
}
pub(crate) use tuned;
