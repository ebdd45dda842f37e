//! The element operator as two fused kernels.

use std::array::from_fn;

use fsspmdm::fused::{Fused, Graph, Rows};
use fsspmdm::{Operator, Result};

use super::operators::Operators;
use super::solver::{ElementOperator, FIELDS, Line, NORMALS, PRESSURE, Row, Stage, flat, flat_mut};

pub struct Kernels {
    find_leaving: Fused<f64>,
    advance: Fused<f64>,
}

impl<const SIDE: usize> ElementOperator<SIDE> for Kernels {
    fn new(operators: &Operators) -> Result<Self> {
        let create = |graph: Graph| Fused::builder(&graph, SIDE).blocks(SIDE * SIDE).create();
        Ok(Self { find_leaving: create(leaving_graph(operators)?)?, advance: create(stage_graph(operators)?)? })
    }

    fn find_leaving(&mut self, state: &[Row<SIDE>], leaving: &mut [Line<SIDE>]) -> Result<()> {
        self.find_leaving.execute(&[flat(state)], &[], &mut [leaving.as_flattened_mut()])
    }

    fn advance(
        &mut self,
        Stage { keep, dt, weight }: Stage,
        leaving: &[Line<SIDE>],
        entering: &[Line<SIDE>],
        state: &mut [Row<SIDE>],
        increment: &mut [Row<SIDE>],
    ) -> Result<()> {
        let waves = [leaving.as_flattened(), entering.as_flattened()];
        self.advance.execute(&waves, &[keep, dt, weight], &mut [flat_mut(state), flat_mut(increment)])
    }
}

fn leaving_graph(operators: &Operators) -> Result<Graph> {
    let graph = Graph::new();
    let fields = separate(graph.argument("state", FIELDS * operators.trace.shape().1));
    let mut faces = Vec::new();
    for (axis, &velocity) in fields[..PRESSURE].iter().enumerate() {
        let trace = rows_along(axis, &operators.trace)?;
        faces.push(0.5 * (&trace * fields[PRESSURE] + normals(&graph, trace.shape().0) * (&trace * velocity)));
    }
    graph.result("leaving", graph.concatenate(faces));
    Ok(graph)
}

fn stage_graph(Operators { trace, volume, lift }: &Operators) -> Result<Graph> {
    let (graph, (face_points, nodes)) = (Graph::new(), trace.shape());
    let [leaving, entering] = ["leaving", "entering"].map(|name| graph.argument(name, face_points));
    let [state, increment] = ["state", "increment"].map(|name| graph.argument(name, FIELDS * nodes));
    let [keep, dt, weight] = ["keep", "dt", "weight"].map(|name| graph.number(name));

    let [u, v, w, pressure] = separate(state);
    let mut rates = Vec::new();
    for (axis, on_faces) in (leaving + entering).split::<3>().into_iter().enumerate() {
        let flux = normals(&graph, on_faces.rows()) * on_faces;
        rates.push(&columns_along(axis, volume)? * pressure + &columns_along(axis, lift)? * flux);
    }
    rates.push(volume * graph.concatenate([u, v, w]) + lift * (leaving - entering));

    let node_by_node: Vec<_> = (0..FIELDS * nodes).map(|row| row % FIELDS * nodes + row / FIELDS).collect();
    let new_increment = keep * increment + dt * graph.concatenate(rates).pick(&node_by_node);
    graph.update(state, state + weight * new_increment);
    graph.update(increment, new_increment);
    Ok(graph)
}

/// Each field's rows. Picking rows costs nothing when the kernel runs.
fn separate(state: Rows<'_>) -> [Rows<'_>; FIELDS] {
    from_fn(|field| state.pick(&(field..state.rows()).step_by(FIELDS).collect::<Vec<_>>()))
}

/// The outward normal at the points of the two faces across an axis.
fn normals(graph: &Graph, points: usize) -> Rows<'_> {
    graph.constants(&NORMALS.map(|normal| vec![normal; points / 2]).concat())
}

/// The third of a matrix's rows that belongs to one axis.
fn rows_along(axis: usize, a: &Operator) -> Result<Operator> {
    let (rows, mut entries) = (a.shape().0 / 3, Vec::new());
    for (&value, (row, column)) in a.factors().flatten() {
        if row as usize / rows == axis {
            entries.push((row as usize % rows, column as usize, value));
        }
    }
    Operator::from_entries((rows, a.shape().1), entries)
}

fn columns_along(axis: usize, a: &Operator) -> Result<Operator> {
    rows_along(axis, &a.transposed()?)?.transposed()
}
