//! The generated element operators are right, and `data/` holds them.

#[path = "../examples/generate_data/catalogue.rs"]
mod catalogue;
#[path = "../examples/generate_data/elements.rs"]
mod elements;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use elements::{Kind, Point, Shape};
use fsspmdm::fused::Graph;
use fsspmdm::{Operator, market};

fn cases() -> impl Iterator<Item = (Shape, usize, Kind)> {
    [Shape::Quad, Shape::Hex, Shape::Tri, Shape::Tet].into_iter().flat_map(|shape| {
        (1..=6)
            .flat_map(move |order| [Kind::Gradient, Kind::Faces, Kind::Interpolation].map(|kind| (shape, order, kind)))
    })
}

fn entries(a: &Operator) -> Vec<(usize, usize, f64)> {
    let matrix = a.factors().next().unwrap();
    matrix.iter().map(|(&value, (row, column))| (row as usize, column as usize, value)).collect()
}

/// A product of random linear factors, as many as the element can represent: a constant and a slope for each axis.
struct Polynomial {
    shape: Shape,
    factors: Vec<(f64, Vec<f64>)>,
}

impl Polynomial {
    fn random(shape: Shape, order: usize, random: &mut fastrand::Rng) -> Self {
        let axes = shape.dimensions();
        let factor = |index: usize| {
            let varies_along = |axis| shape.is_simplex() || axis == index % axes;
            let slopes = (0..axes).map(|axis| if varies_along(axis) { random.f64() - 0.5 } else { 0.0 }).collect();
            (0.5 + random.f64() / 2.0, slopes)
        };
        Self { shape, factors: (0..if shape.is_simplex() { order } else { order * axes }).map(factor).collect() }
    }

    fn sample(&self, point: &Point, axis: Option<usize>) -> f64 {
        let cartesian = |k: usize| if self.shape.is_simplex() { 2.0 * point[k + 1] - 1.0 } else { point[k] };
        let (value, derivative) = self.factors.iter().fold((1.0, 0.0), |(value, derivative), (constant, slopes)| {
            let factor = constant + slopes.iter().enumerate().map(|(k, slope)| slope * cartesian(k)).sum::<f64>();
            (value * factor, derivative * factor + value * slopes[axis.unwrap_or(0)])
        });
        if axis.is_some() { derivative } else { value }
    }
}

#[test]
fn gauss_points_are_the_known_ones() {
    assert_eq!(elements::gauss_points(1), [0.0]);
    assert_relative_eq!(elements::gauss_points(3)[..], [-0.6f64.sqrt(), 0.0, 0.6f64.sqrt()]);
    assert_relative_eq!(elements::gauss_points(5)[4], (5.0 + 2.0 * (10.0f64 / 7.0).sqrt()).sqrt() / 3.0);
}

#[test]
fn operators_are_exact_on_polynomials() {
    let mut random = fastrand::Rng::with_seed(1);
    for (shape, order, kind) in cases() {
        let polynomial = Polynomial::random(shape, order, &mut random);
        let values: Vec<f64> = elements::nodes(shape, order).iter().map(|node| polynomial.sample(node, None)).collect();
        let (a, samples) = (elements::operator(shape, order, kind), elements::samples(shape, order, kind));
        assert_eq!(a.shape(), (samples.len(), values.len()));

        let mut results = vec![0.0; samples.len()];
        entries(&a).into_iter().for_each(|(row, column, weight)| results[row] += weight * values[column]);
        for (result, sample) in results.into_iter().zip(samples) {
            let error = (result - polynomial.sample(&sample.point, sample.axis)).abs();
            assert!(error < 1e-12, "{shape:?} {order} {kind:?} is off by {error:e}");
        }
    }
}

#[test]
fn operators_keep_the_symmetry_between_two_axes() {
    for (shape, order, kind) in cases().filter(|&(shape, order, _)| shape != Shape::Hex || order <= 3) {
        let first_axis = usize::from(shape.is_simplex());
        let mirrored = |point: &Point| {
            let mut image = point.clone();
            image.swap(first_axis, first_axis + 1);
            image
        };
        let (nodes, samples) = (elements::nodes(shape, order), elements::samples(shape, order, kind));
        let columns: Vec<_> =
            nodes.iter().map(|node| nodes.iter().position(|n| *n == mirrored(node)).unwrap()).collect();
        let mut dense = vec![vec![0.0; nodes.len()]; samples.len()];
        for (row, column, weight) in entries(&elements::operator(shape, order, kind)) {
            dense[row][column] = weight;
        }
        for (sample, weights) in samples.iter().zip(&dense) {
            let image = (mirrored(&sample.point), sample.axis.map(|axis| [1, 0, 2][axis]));
            let row = samples.iter().position(|other| other.point == image.0 && other.axis == image.1).unwrap();
            for (&weight, &column) in weights.iter().zip(&columns) {
                assert_relative_eq!(weight, dense[row][column], epsilon = 1e-20, max_relative = 4.0 * f64::EPSILON);
            }
        }
    }
}

#[test]
fn a_hex_gradient_couples_nodes_along_one_line_only() {
    assert_eq!(elements::operator(Shape::Hex, 3, Kind::Gradient).stored_entries(), 3 * 64 * 4);
}

#[test]
fn the_data_folder_matches_the_generator() {
    for (path, generated) in catalogue::files() {
        let stored = market::read_operator(&path).unwrap();
        assert_eq!(stored.comments, generated.comments);
        assert_eq!(stored.matrix.shape(), generated.matrix.shape());
        assert_eq!(stored.matrix.stored_entries(), generated.matrix.stored_entries());
        for (found, wanted) in entries(&stored.matrix).into_iter().zip(entries(&generated.matrix)) {
            assert_eq!((found.0, found.1), (wanted.0, wanted.1));
            // The platform's cosine may move a Gauss point by its last bit.
            assert_abs_diff_eq!(found.2, wanted.2, epsilon = 1e-13);
        }
    }
    let paths = std::fs::read_dir(catalogue::folder()).unwrap().map(|entry| entry.unwrap().path());
    let matrices = paths.filter(|path| path.extension().is_some_and(|extension| extension == "mtx"));
    assert_eq!(matrices.count(), catalogue::files().count());
}

#[test]
fn the_sample_kernel_is_the_generated_one() {
    let (name, text) = catalogue::KERNEL;
    let generated = Graph::read(text.as_bytes(), name, Some(&catalogue::folder()), &[]).unwrap();
    assert_eq!(Graph::from_file(catalogue::folder().join(name), &[]).unwrap(), generated);
}
