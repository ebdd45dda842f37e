//! Gauss quadrature, whose points are the nodes of a quad or hex in `elements`.

use super::elements;

/// The weights of Gauss quadrature on [-1, 1]^`dimensions`, in the order of the nodes.
pub fn weights(degree: usize, dimensions: usize) -> Vec<f64> {
    // A weight is proportional to 1 / ((1 - x²)·P'(x)²), and P' at a root to its distances from the other roots.
    let points = elements::gauss_points(degree + 1);
    let slope = |x: f64| points.iter().filter(|&&other| other != x).map(|other| x - other).product::<f64>();
    let line: Vec<f64> = points.iter().map(|&x| 1.0 / ((1.0 - x * x) * slope(x).powi(2))).collect();
    let scale = 2.0 / line.iter().sum::<f64>();
    (0..dimensions).fold(vec![1.0], |lower, _| {
        line.iter().flat_map(|weight| lower.iter().map(move |other| scale * weight * other)).collect()
    })
}
