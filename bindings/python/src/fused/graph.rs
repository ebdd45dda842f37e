//! From the steps of a trace to a graph.

use fsspmdm::fused::{Graph, Rows};
use pyo3::prelude::*;

use crate::error::{ArgumentError, raise};
use crate::matrix::Matrix;

/// An operation under NumPy's name, the earlier steps that it reads, and whatever else it needs.
pub type Step<'py> = (String, Vec<usize>, Bound<'py, PyAny>);
/// A result's step, and the step of the argument that it replaces.
pub type Output = (usize, Option<usize>);

/// Arguments that `names` does not reach are named by their index.
pub fn build(steps: &[Step<'_>], outputs: &[Output], names: &[String]) -> PyResult<Graph> {
    let graph = Graph::new();
    let mut values = Vec::with_capacity(steps.len());
    for (operation, sources, detail) in steps {
        let sources: Vec<_> = sources.iter().map(|&source| values[source]).collect();
        values.push(add(&graph, operation, &sources, detail, names)?);
    }
    for (index, &(step, replaced)) in outputs.iter().enumerate() {
        match replaced {
            Some(argument) => graph.update(values[argument], values[step]),
            None => graph.result(&format!("result_{index}"), values[step]),
        }
    }
    graph.check().map_err(raise)?;
    Ok(graph)
}

fn add<'g>(
    graph: &'g Graph,
    operation: &str,
    sources: &[Rows<'g>],
    detail: &Bound<'_, PyAny>,
    names: &[String],
) -> PyResult<Rows<'g>> {
    let name = |index: usize| names.get(index).cloned().unwrap_or_else(|| format!("argument_{index}"));
    Ok(match (operation, sources) {
        ("argument", []) => {
            let (index, rows): (usize, usize) = detail.extract()?;
            graph.argument(&name(index), rows)
        }
        ("number", []) => graph.number(&name(detail.extract()?)),
        ("constants", []) => graph.constants(&detail.extract::<Vec<f64>>()?),
        ("concatenate", parts) => graph.concatenate(parts.iter().copied()),
        ("pick", &[x]) => x.pick(&detail.extract::<Vec<usize>>()?),
        ("product", &[x]) => &detail.cast::<Matrix>()?.get().0 * x,
        ("power", &[x]) => x.powi(detail.extract()?),
        ("negative", &[x]) => -x,
        ("absolute", &[x]) => x.abs(),
        ("sqrt", &[x]) => x.sqrt(),
        ("add", &[x, y]) => x + y,
        ("subtract", &[x, y]) => x - y,
        ("multiply", &[x, y]) => x * y,
        ("divide", &[x, y]) => x / y,
        ("minimum", &[x, y]) => x.minimum(y),
        ("maximum", &[x, y]) => x.maximum(y),
        ("less", &[x, y, yes, no]) => x.lt(y).choose(yes, no),
        ("less_equal", &[x, y, yes, no]) => x.le(y).choose(yes, no),
        ("greater", &[x, y, yes, no]) => x.gt(y).choose(yes, no),
        ("greater_equal", &[x, y, yes, no]) => x.ge(y).choose(yes, no),
        ("equal", &[x, y, yes, no]) => x.eq(y).choose(yes, no),
        ("not_equal", &[x, y, yes, no]) => x.ne(y).choose(yes, no),
        _ => return Err(ArgumentError::new_err(format!("no step is {operation} of {} values", sources.len()))),
    })
}
