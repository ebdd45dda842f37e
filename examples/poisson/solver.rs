//! -∇²u = f in the unit cube with u = 0 on its faces, by conjugate gradients. The exact solution is [`bump`].

use std::f64::consts::PI;

use fsspmdm::fused::Fused;
use fsspmdm::{FsSpmdm, Layout, Result};

use super::element::Element;
use super::mesh::{Mesh, WIDTH, bump};

/// The iteration ends when the residual has fallen by this factor.
const TOLERANCE: f64 = 1e-11;

pub struct Solution {
    /// The L2 norm of the difference from the exact solution.
    pub error: f64,
    pub iterations: usize,
}

/// Solves with polynomials of this degree on `side`³ elements.
pub fn solve(degree: usize, side: usize) -> Result<Solution> {
    let element = Element::new(degree)?;
    let (mesh, (points, nodes)) = (Mesh::new(side, &element.line), element.interpolation.shape());
    let zeros = |rows: usize| vec![0.0; mesh.blocks * rows * WIDTH];
    let create = |graph| Fused::<f64>::builder(&graph, WIDTH).blocks(mesh.blocks).create();

    let ([x, y, z], mut metric, mut volumes) = (&mesh.coordinates, zeros(6 * points), zeros(points));
    create(element.geometry())?.execute(&[x, y, z], &[], &mut [&mut metric, &mut volumes])?;

    let interpolation = FsSpmdm::create(&element.interpolation, Layout::packed(WIDTH))?;
    let integration = FsSpmdm::create(&element.interpolation.transposed()?, Layout::packed(WIDTH))?;
    let to_points = |values: &[f64]| on_blocks(&interpolation, mesh.blocks, values);
    let (x, y, z) = (to_points(x)?, to_points(y)?, to_points(z)?);
    let exact: Vec<f64> = (0..x.len()).map(|point| bump([x[point], y[point], z[point]])).collect();
    let source: Vec<f64> = exact.iter().zip(&volumes).map(|(u, volume)| 3.0 * PI * PI * u * volume).collect();
    let mut load = vec![0.0; mesh.unknowns];
    mesh.assemble(&on_blocks(&integration, mesh.blocks, &source)?, &mut load);

    let (stiffness, mut local, mut integrals) = (create(element.stiffness()?)?, zeros(nodes), zeros(nodes));
    let (solution, iterations) = conjugate_gradients(load, |u, product| {
        mesh.gather(u, &mut local);
        stiffness.execute(&[&local, &metric], &[], &mut [&mut integrals])?;
        mesh.assemble(&integrals, product);
        Ok(())
    })?;

    mesh.gather(&solution, &mut local);
    let found = to_points(&local)?;
    let squares = (0..found.len()).map(|point| volumes[point] * (found[point] - exact[point]).powi(2));
    Ok(Solution { error: squares.sum::<f64>().sqrt(), iterations })
}

/// The x with A·x = `b`, and the number of iterations. `apply` writes A times its first argument to its second.
fn conjugate_gradients(
    b: Vec<f64>,
    mut apply: impl FnMut(&[f64], &mut [f64]) -> Result<()>,
) -> Result<(Vec<f64>, usize)> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (mut x, mut product, mut direction, mut residual) = (vec![0.0; b.len()], vec![0.0; b.len()], b.clone(), b);
    let (mut square, mut iterations) = (dot(&residual, &residual), 0);
    let goal = TOLERANCE * TOLERANCE * square;
    while square > goal {
        assert!(iterations < 10 * x.len(), "conjugate gradients do not converge");
        apply(&direction, &mut product)?;
        let length = square / dot(&direction, &product);
        for index in 0..x.len() {
            x[index] += length * direction[index];
            residual[index] -= length * product[index];
        }
        let previous = std::mem::replace(&mut square, dot(&residual, &residual));
        for (direction, residual) in direction.iter_mut().zip(&residual) {
            *direction = residual + square / previous * *direction;
        }
        iterations += 1;
    }
    Ok((x, iterations))
}

/// A plain product on every block, for the work outside the iteration.
fn on_blocks(a: &FsSpmdm<f64>, blocks: usize, b: &[f64]) -> Result<Vec<f64>> {
    let mut c = vec![0.0; blocks * a.report().shape.0 * WIDTH];
    a.execute_batch(blocks, b, &mut c)?;
    Ok(c)
}
