//! The weak form on a cube with Gauss nodes, where the mass matrix is the diagonal of the quadrature weights.

use fsspmdm::{Operator, Result};

use super::elements::{self, Kind, Shape};
use super::quadrature::weights;

/// For ∂q/∂t + ∇·F = 0: ∂q/∂t = `volume`·F + `lift`·(the flux out through the faces).
pub struct Operators {
    /// From the nodes to the faces' points: the low and the high face across x, then y, then z.
    pub trace: Operator,
    /// From the flux at the nodes, axis by axis, to the nodes.
    pub volume: Operator,
    /// From the faces' points to the nodes.
    pub lift: Operator,
}

impl Operators {
    /// For polynomials of this degree on an element with edges of length `width`.
    pub fn new(degree: usize, width: f64) -> Result<Self> {
        let (inside, on_face) = (weights(degree, 3), weights(degree, 2));
        // scale·M⁻¹·Aᵀ·W, where W holds the weights of the points that A's rows stand for.
        let adjoint = |a: &Operator, row_weights: &[f64], scale: f64| {
            let entries = a.factors().flatten().map(|(value, (row, node))| {
                let (row, node) = (row as usize, node as usize);
                (node, row, scale * value * row_weights[row % row_weights.len()] / inside[node])
            });
            Operator::from_entries((a.shape().1, a.shape().0), entries.collect::<Vec<_>>())
        };
        let [gradient, trace] = [Kind::Gradient, Kind::Faces].map(|kind| elements::operator(Shape::Hex, degree, kind));
        let scale = 2.0 / width;
        Ok(Self { volume: adjoint(&gradient, &inside, scale)?, lift: adjoint(&trace, &on_face, -scale)?, trace })
    }
}
