//! One hexahedron: its nodes, its matrices, and the graphs of the work on it.

use std::array::from_fn;
use std::f64::consts::PI;

use fsspmdm::fused::{Graph, Rows};
use fsspmdm::{Operator, Result};

use super::elements::{self, Kind, Sample, Shape};
use super::quadrature;

pub struct Element {
    /// The nodes along each axis of [-1, 1]³. They include the ends, where neighbours share them.
    pub line: Vec<f64>,
    /// From the nodes to the Gauss points, as one sparse factor for each axis.
    pub interpolation: Operator,
    /// From the values at the Gauss points to the derivatives there, axis by axis.
    gradient: Operator,
    weights: Vec<f64>,
}

impl Element {
    pub fn new(degree: usize) -> Result<Self> {
        let line: Vec<f64> = (0..=degree).map(|node| (PI * (node as f64 / degree as f64 - 0.5)).sin()).collect();
        // One more point than nodes along each axis, for the sake of the curved geometry.
        let points = elements::gauss_points(degree + 2);
        let along = |axis| interpolation_along(axis, &line, &points);
        Ok(Self {
            interpolation: along(0)?.then(&along(1)?)?.then(&along(2)?)?,
            gradient: elements::operator(Shape::Hex, degree + 1, Kind::Gradient),
            weights: quadrature::weights(degree + 1, 3),
            line,
        })
    }

    /// From the nodes' coordinates to each Gauss point's metric and share of the volume.
    pub fn geometry(&self) -> Graph {
        let graph = Graph::new();
        let coordinates = ["x", "y", "z"].map(|name| graph.argument(name, self.interpolation.shape().1));
        let derivatives = coordinates.map(|x| (&self.gradient * (&self.interpolation * x)).split::<3>());
        let [r, s, t]: [[Rows<'_>; 3]; 3] = from_fn(|axis| derivatives.map(|of_coordinate| of_coordinate[axis]));
        // The rows of the inverse Jacobian, times its determinant.
        let normals = [cross(s, t), cross(t, r), cross(r, s)];
        let (determinant, weights) = (dot(r, normals[0]), graph.constants(&self.weights));
        let scale = weights / determinant;
        let upper_triangle = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)];
        graph.result("metric", graph.concatenate(upper_triangle.map(|(i, j)| scale * dot(normals[i], normals[j]))));
        graph.result("volumes", weights * determinant);
        graph
    }

    /// The integral of ∇u·∇φ for each node's basis function φ.
    pub fn stiffness(&self) -> Result<Graph> {
        let (graph, (points, nodes)) = (Graph::new(), self.interpolation.shape());
        let (u, metric) = (graph.argument("u", nodes), graph.argument("metric", 6 * points));
        let derivatives = self.interpolation.then(&self.gradient)?;
        let (slope, [rr, rs, rt, ss, st, tt]) = ((&derivatives * u).split(), metric.split());
        let flux = [[rr, rs, rt], [rs, ss, st], [rt, st, tt]].map(|row| dot(row, slope));
        graph.result("integrals", &derivatives.transposed()? * graph.concatenate(flux));
        Ok(graph)
    }
}

/// From nodes to points along one axis, where the axes before it have points already and those after it still nodes.
fn interpolation_along(axis: u32, nodes: &[f64], points: &[f64]) -> Result<Operator> {
    let (before, after) = (points.len().pow(axis), nodes.len().pow(2 - axis));
    let mut entries = Vec::new();
    for (point, &x) in points.iter().enumerate() {
        let weights = elements::tensor_weights(nodes, &Sample { point: vec![x], axis: None });
        for (node, &weight) in weights.iter().enumerate() {
            for line in 0..before * after {
                let at = |place: usize, length: usize| line % before + before * (place + length * (line / before));
                entries.push((at(point, points.len()), at(node, nodes.len()), weight));
            }
        }
    }
    Operator::from_entries((before * points.len() * after, before * nodes.len() * after), entries)
}

fn dot<'g>(a: [Rows<'g>; 3], b: [Rows<'g>; 3]) -> Rows<'g> {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross<'g>(a: [Rows<'g>; 3], b: [Rows<'g>; 3]) -> [Rows<'g>; 3] {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i])
}
