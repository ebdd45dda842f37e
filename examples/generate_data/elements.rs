//! The operators of nodal high-order elements. Self-contained, so that tests and benchmarks can include it by path.
//!
//! An operator has a column for each of the element's [`nodes`] and a row for each of its [`samples`].

use fsspmdm::Operator;

/// Smaller entries are exact zeros blurred by rounding.
const NOISE: f64 = 1e-13;

/// A reference element: [-1, 1]^d, or the simplex in its lowest corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Quad,
    Hex,
    Tri,
    Tet,
}

impl Shape {
    pub fn dimensions(self) -> usize {
        if matches!(self, Self::Quad | Self::Tri) { 2 } else { 3 }
    }

    pub fn is_simplex(self) -> bool {
        matches!(self, Self::Tri | Self::Tet)
    }
}

/// What an operator computes from the values at the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The derivatives at the nodes, axis by axis.
    Gradient,
    /// The values at the faces' nodes, face by face.
    Faces,
    /// The values at the nodes of the element two orders higher.
    Interpolation,
}

/// Cartesian coordinates in a quad or hex. Barycentric ones in a simplex, where symmetries only reorder them; there
/// Cartesian coordinate `k` is `2 * point[k + 1] - 1`.
pub type Point = Vec<f64>;

/// What one row computes: the value at a point, or the derivative there along an axis.
pub struct Sample {
    pub point: Point,
    pub axis: Option<usize>,
}

/// The operator for polynomials of degree `order`: along each axis in a quad or hex, in total in a simplex.
pub fn operator(shape: Shape, order: usize, kind: Kind) -> Operator {
    let samples = samples(shape, order, kind);
    let rows: Vec<Vec<f64>> = if shape.is_simplex() {
        let basis = SimplexBasis::new(shape.dimensions(), order);
        samples.iter().map(|sample| basis.weights(sample)).collect()
    } else {
        let line = gauss_points(order + 1);
        samples.iter().map(|sample| tensor_weights(&line, sample)).collect()
    };
    let entries = rows
        .iter()
        .enumerate()
        .flat_map(|(row, weights)| weights.iter().enumerate().map(move |(column, &weight)| (row, column, weight)));
    Operator::from_entries((rows.len(), rows[0].len()), entries.filter(|entry| entry.2.abs() > NOISE))
        .expect("the weights are finite")
}

/// The points that carry the element's values.
pub fn nodes(shape: Shape, order: usize) -> Vec<Point> {
    let dimensions = shape.dimensions();
    if shape.is_simplex() { simplex_nodes(dimensions, order) } else { tensor_nodes(dimensions, order) }
}

/// What each row of an operator computes.
pub fn samples(shape: Shape, order: usize, kind: Kind) -> Vec<Sample> {
    let at = |points: Vec<Point>, axis| points.into_iter().map(move |point| Sample { point, axis });
    match kind {
        Kind::Gradient => (0..shape.dimensions()).flat_map(|axis| at(nodes(shape, order), Some(axis))).collect(),
        Kind::Faces => at(face_nodes(shape, order), None).collect(),
        Kind::Interpolation => at(nodes(shape, order + 2), None).collect(),
    }
}

/// The roots of the Legendre polynomial of degree `count`, ascending and exactly symmetric about 0.
pub fn gauss_points(count: usize) -> Vec<f64> {
    const NEWTON_STEPS: usize = 10;
    let degree = count as f64;
    let newton_step = |x: f64, _| {
        let (below, value) = (1..count)
            .map(|k| k as f64)
            .fold((1.0, x), |(below, value), k| (value, ((2.0 * k + 1.0) * x * value - k * below) / (k + 1.0)));
        x - value * (x * x - 1.0) / (degree * (x * value - below))
    };
    let mut points = vec![0.0; count];
    for index in 0..count / 2 {
        let guess = (std::f64::consts::PI * (index as f64 + 0.75) / (degree + 0.5)).cos();
        let root = (0..NEWTON_STEPS).fold(guess, newton_step);
        (points[index], points[count - 1 - index]) = (-root, root);
    }
    points
}

/// Every list of `length` numbers from 0 to `most`, the first varying fastest.
fn multi_indices(length: usize, most: usize) -> impl Iterator<Item = Vec<usize>> {
    let (base, length) = (most + 1, length as u32);
    (0..base.pow(length)).map(move |number| (0..length).map(|place| number / base.pow(place) % base).collect())
}

/// The multi-indices over a simplex's vertices that add up to `order`.
fn lattice(dimensions: usize, order: usize) -> impl Iterator<Item = Vec<usize>> {
    multi_indices(dimensions + 1, order).filter(move |indices| indices.iter().sum::<usize>() == order)
}

fn tensor_nodes(dimensions: usize, order: usize) -> Vec<Point> {
    let line = gauss_points(order + 1);
    multi_indices(dimensions, order).map(|indices| indices.iter().map(|&index| line[index]).collect()).collect()
}

/// The regular lattice with Gauss spacing in each barycentric coordinate: interior, fully symmetric, and on a line
/// the Gauss points themselves.
fn simplex_nodes(dimensions: usize, order: usize) -> Vec<Point> {
    let line = gauss_points(order + 1);
    let node = |indices: Vec<usize>| {
        let weights: Vec<f64> = indices.iter().map(|&index| 1.0 + line[index]).collect();
        let total: f64 = ascending(weights.iter().copied()).sum();
        weights.iter().map(|weight| weight / total).collect()
    };
    lattice(dimensions, order).map(node).collect()
}

/// A face is where one coordinate is at its bound; the others are those of a node one dimension down.
fn face_nodes(shape: Shape, order: usize) -> Vec<Point> {
    let dimensions = shape.dimensions();
    let (face, coordinates, bounds): (_, _, &[f64]) = if shape.is_simplex() {
        (simplex_nodes(dimensions - 1, order), dimensions + 1, &[0.0])
    } else {
        (tensor_nodes(dimensions - 1, order), dimensions, &[-1.0, 1.0])
    };
    let mut points = Vec::new();
    for fixed in 0..coordinates {
        for &bound in bounds {
            points.extend(face.iter().map(|node| [&node[..fixed], &[bound], &node[fixed..]].concat()));
        }
    }
    points
}

/// Sums and products taken in this order round alike at points that a symmetry relates.
fn ascending(values: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.into_iter()
}

/// The Kronecker product of one-dimensional Lagrange polynomials on `line`, at one sample.
pub fn tensor_weights(line: &[f64], sample: &Sample) -> Vec<f64> {
    let lagrange = |node: usize, x: f64, differentiate: bool| -> f64 {
        let others = (0..line.len()).filter(|&other| other != node);
        let product_without = |left_out: usize| -> f64 {
            let kept = others.clone().filter(|&other| other != left_out);
            kept.map(|other| (x - line[other]) / (line[node] - line[other])).product()
        };
        if differentiate {
            others.clone().map(|other| product_without(other) / (line[node] - line[other])).sum()
        } else {
            product_without(node)
        }
    };
    let along_axes: Vec<Vec<f64>> = (sample.point.iter().enumerate())
        .map(|(axis, &x)| (0..line.len()).map(|node| lagrange(node, x, sample.axis == Some(axis))).collect())
        .collect();
    multi_indices(along_axes.len(), line.len() - 1)
        .map(|indices| indices.iter().zip(&along_axes).map(|(&node, weights)| weights[node]).product())
        .collect()
}

/// The Lagrange basis of a simplex, by way of Bernstein polynomials, which the element's symmetries only permute.
struct SimplexBasis {
    exponents: Vec<Vec<usize>>,
    /// A row for each polynomial and a column for each node.
    vandermonde: Vec<Vec<f64>>,
    inverse: Vec<Vec<f64>>,
}

impl SimplexBasis {
    fn new(dimensions: usize, order: usize) -> Self {
        let nodes = simplex_nodes(dimensions, order);
        let exponents: Vec<_> = lattice(dimensions, order).collect();
        let vandermonde: Vec<Vec<f64>> =
            exponents.iter().map(|powers| nodes.iter().map(|node| monomial(node, powers)).collect()).collect();
        Self { exponents, inverse: inverse(&vandermonde), vandermonde }
    }

    /// One step of refinement removes the elimination's rounding errors, which have no symmetry.
    fn weights(&self, Sample { point, axis }: &Sample) -> Vec<f64> {
        let sampled = |powers: &Vec<usize>| match axis {
            None => monomial(point, powers),
            Some(axis) => (partial(point, powers, axis + 1) - partial(point, powers, 0)) / 2.0,
        };
        let wanted: Vec<f64> = self.exponents.iter().map(sampled).collect();
        let rough: Vec<f64> = self.inverse.iter().map(|row| add_products(0.0, row, &wanted)).collect();
        let residual: Vec<f64> =
            self.vandermonde.iter().zip(&wanted).map(|(row, value)| -add_products(-value, row, &rough)).collect();
        self.inverse.iter().zip(rough).map(|(row, weight)| add_products(weight, row, &residual)).collect()
    }
}

/// A Bernstein polynomial without its constant factor. Unlike `powi`, this rounds alike on every platform.
fn monomial(point: &[f64], powers: &[usize]) -> f64 {
    ascending(point.iter().zip(powers).flat_map(|(&x, &power)| std::iter::repeat_n(x, power))).product()
}

/// The monomial's derivative by one barycentric coordinate.
fn partial(point: &[f64], powers: &[usize], coordinate: usize) -> f64 {
    let mut lowered = powers.to_vec();
    lowered[coordinate] = powers[coordinate].saturating_sub(1);
    powers[coordinate] as f64 * monomial(point, &lowered)
}

/// `start + left·right`, as if in twice the precision.
fn add_products(start: f64, left: &[f64], right: &[f64]) -> f64 {
    let (mut sum, mut lost) = (start, 0.0);
    for (a, b) in left.iter().zip(right) {
        let product = a * b;
        let next = sum + product;
        let added = next - sum;
        lost += a.mul_add(*b, -product) + (sum - (next - added)) + (product - added);
        sum = next;
    }
    sum + lost
}

/// Gauss-Jordan elimination with partial pivoting.
fn inverse(matrix: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let size = matrix.len();
    let unit_row = |row| (0..size).map(move |column| f64::from(row == column));
    let mut rows: Vec<Vec<f64>> =
        (0..size).map(|row| matrix[row].iter().copied().chain(unit_row(row)).collect()).collect();
    for step in 0..size {
        let largest = (step..size).max_by(|&a, &b| rows[a][step].abs().total_cmp(&rows[b][step].abs()));
        rows.swap(step, largest.unwrap_or(step));
        let pivot_row: Vec<f64> = rows[step].iter().map(|value| value / rows[step][step]).collect();
        for row in &mut rows {
            let factor = row[step];
            row.iter_mut().zip(&pivot_row).for_each(|(value, pivot)| *value -= factor * pivot);
        }
        rows[step] = pivot_row;
    }
    rows.into_iter().map(|row| row[size..].to_vec()).collect()
}
