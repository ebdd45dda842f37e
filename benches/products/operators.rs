//! The operators that are timed.

use fastrand::Rng;
use fsspmdm::Operator;

use crate::elements::{Kind, Shape, operator};
use crate::matrices::{Matrix, number};

/// The 7-point Laplacian on a grid.
pub fn laplacian([x, y, z]: [usize; 3]) -> Operator {
    let row = move |at: usize| {
        let axes = [(x * y, at / (x * y), z), (x, at / x % y, y), (1, at % x, x)];
        let before = axes.into_iter().filter(|axis| axis.1 > 0).map(move |axis| (at, at - axis.0, -1.0));
        let after = axes.into_iter().rev().filter(|axis| axis.1 + 1 < axis.2).map(move |axis| (at, at + axis.0, -1.0));
        before.chain([(at, at, 6.0)]).chain(after)
    };
    Operator::from_entries((x * y * z, x * y * z), (0..x * y * z).flat_map(row)).unwrap()
}

pub fn scattered(rng: &mut Rng, size: usize, entries_in_row: usize) -> Operator {
    let entries: Vec<_> =
        (0..size * entries_in_row).map(|_| (rng.usize(..size), rng.usize(..size), number(rng))).collect();
    Operator::from_entries((size, size), entries).unwrap()
}

/// Element operators and matrices with no structure, from a few dozen entries to a few hundred thousand.
pub fn mixed(rng: &mut Rng, is_shuffled: bool) -> Vec<(String, Operator)> {
    let mut all = Vec::new();
    for (name, shape) in [("quad", Shape::Quad), ("hex", Shape::Hex), ("tri", Shape::Tri), ("tet", Shape::Tet)] {
        for (kind_name, kind) in [("gradient", Kind::Gradient), ("faces", Kind::Faces)] {
            let order = rng.usize(2..=5);
            let a = operator(shape, order, kind);
            let a = if is_shuffled { Matrix::of(&a).shuffled(rng).operator() } else { a };
            all.push((format!("{name}-p{order}-{kind_name}"), a));
        }
    }
    for (least, entries_in_row) in [(50, 8), (400, 40), (5000, 10)] {
        let size = rng.usize(least..least * 3 / 2);
        all.push((format!("scattered-{size}"), scattered(rng, size, entries_in_row)));
    }
    let side = rng.usize(18..26);
    all.push((format!("laplacian-{}", side.pow(3)), laplacian([side; 3])));
    all
}
