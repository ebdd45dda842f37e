//! Which operators `data/` holds, and under what names.

use std::path::{Path, PathBuf};

use fsspmdm::Operator;
use fsspmdm::market::Document;

use crate::elements::{self, Kind, Shape};

const OPERATORS: [(Shape, usize, Kind); 8] = [
    (Shape::Quad, 4, Kind::Gradient),
    (Shape::Quad, 4, Kind::Faces),
    (Shape::Hex, 3, Kind::Gradient),
    (Shape::Hex, 2, Kind::Interpolation),
    (Shape::Tri, 4, Kind::Gradient),
    (Shape::Tri, 4, Kind::Faces),
    (Shape::Tet, 3, Kind::Gradient),
    (Shape::Tet, 3, Kind::Faces),
];

/// The name and the text of a fused kernel that uses one of the operators.
pub const KERNEL: (&str, &str) = (
    "hex-p2-mass.graph",
    "# The mass matrix of a curved hexahedron of order 2, integrated at 5 x 5 x 5 Gauss points.
matrix B = \"hex-p2-interpolation.mtx\"
argument u 27
argument weights 125  # Each point's weight times the Jacobian's determinant there.
result w = B.T @ (weights * (B @ u))
",
);

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("data")
}

/// Each file's path and contents.
pub fn files() -> impl Iterator<Item = (PathBuf, Document<Operator>)> {
    OPERATORS.into_iter().map(|(shape, order, kind)| {
        let name = format!("{shape:?}-p{order}-{kind:?}.mtx").to_lowercase();
        let result = match kind {
            Kind::Gradient => "the derivatives there, axis by axis",
            Kind::Faces => "those on the faces, face by face",
            Kind::Interpolation => "those at the nodes two orders higher",
        };
        let comments = format!("{shape:?} element of order {order}: from the values at the nodes to {result}.");
        (folder().join(name), Document { matrix: elements::operator(shape, order, kind), comments })
    })
}
