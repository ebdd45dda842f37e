//! Acoustics, ∂p/∂t + ∇·u = 0 and ∂u/∂t + ∇p = 0, in a periodic unit cube cut into `SIDE`³ elements.
//!
//! Elements are stored in blocks, each a line of `SIDE` elements along x. A block is a row-major matrix with a row for
//! each node and field, and a column for each element.

use std::array::from_fn;
use std::f64::consts::TAU;

use fsspmdm::Result;

use super::elements::{self, Shape};
use super::operators::Operators;
use super::quadrature;

/// The velocity's three components, then the pressure.
pub const FIELDS: usize = 4;
pub const PRESSURE: usize = 3;
/// The outward normal of the low and of the high face across an axis.
pub const NORMALS: [f64; 2] = [-1.0, 1.0];

/// The stages of Carpenter and Kennedy's low-storage Runge-Kutta scheme of order four.
const STAGES: [(f64, f64); 5] = [
    (0.0, 1432997174477.0 / 9575080441755.0),
    (-567301805773.0 / 1357537059087.0, 5161836677717.0 / 13612068292357.0),
    (-2404267990393.0 / 2016746695238.0, 1720146321549.0 / 2090206949498.0),
    (-3550918686646.0 / 2091501179385.0, 3134564353537.0 / 4481467310338.0),
    (-1275806237668.0 / 842570457699.0, 2277821191437.0 / 14882151754819.0),
];

/// One value in each element of a block.
pub type Line<const SIDE: usize> = [f64; SIDE];
/// One point's fields in each element of a block.
pub type Row<const SIDE: usize> = [Line<SIDE>; FIELDS];

/// One Runge-Kutta stage: increment = `keep`·increment + `dt`·∂q/∂t, and then q += `weight`·increment.
#[derive(Clone, Copy)]
pub struct Stage {
    pub keep: f64,
    pub dt: f64,
    pub weight: f64,
}

/// All the work that elements do without their neighbours, on every block.
pub trait ElementOperator<const SIDE: usize>: Sized {
    fn new(operators: &Operators) -> Result<Self>;

    /// Finds the wave (p + normal·u) / 2 that leaves through each point of each face.
    fn find_leaving(&mut self, state: &[Row<SIDE>], leaving: &mut [Line<SIDE>]) -> Result<()>;

    /// Takes a stage, with the upwind flux of the waves that leave and enter.
    fn advance(
        &mut self,
        stage: Stage,
        leaving: &[Line<SIDE>],
        entering: &[Line<SIDE>],
        state: &mut [Row<SIDE>],
        increment: &mut [Row<SIDE>],
    ) -> Result<()>;
}

pub struct Solver<E, const SIDE: usize> {
    degree: usize,
    time: f64,
    operator: E,
    // Every block, with y varying faster than z.
    state: Vec<Row<SIDE>>,
    increment: Vec<Row<SIDE>>,
    leaving: Vec<Line<SIDE>>,
    entering: Vec<Line<SIDE>>,
}

impl<E: ElementOperator<SIDE>, const SIDE: usize> Solver<E, SIDE> {
    /// Starts from the exact solution, with polynomials of this degree.
    pub fn new(degree: usize) -> Result<Self> {
        let operators = Operators::new(degree, 1.0 / SIDE as f64)?;
        let ((face_points, nodes), blocks) = (operators.trace.shape(), SIDE * SIDE);
        Ok(Self {
            degree,
            time: 0.0,
            operator: E::new(&operators)?,
            state: exact(degree, 0.0),
            increment: vec![[[0.0; SIDE]; FIELDS]; blocks * nodes],
            leaving: vec![[0.0; SIDE]; blocks * face_points],
            entering: vec![[0.0; SIDE]; blocks * face_points],
        })
    }

    pub fn stable_step(&self) -> f64 {
        0.6 / (SIDE * (self.degree + 1).pow(2)) as f64
    }

    pub fn step(&mut self, dt: f64) -> Result<()> {
        for (keep, weight) in STAGES {
            self.operator.find_leaving(&self.state, &mut self.leaving)?;
            exchange(&self.leaving, &mut self.entering);
            let stage = Stage { keep, dt, weight };
            self.operator.advance(stage, &self.leaving, &self.entering, &mut self.state, &mut self.increment)?;
        }
        self.time += dt;
        Ok(())
    }

    /// The L2 norm of the difference from the exact solution.
    pub fn error(&self) -> f64 {
        let (exact, weights) = (exact::<SIDE>(self.degree, self.time), quadrature::weights(self.degree, 3));
        let squares = self.state.iter().zip(&exact).zip(weights.iter().cycle()).map(|((found, exact), weight)| {
            let pairs = found.as_flattened().iter().zip(exact.as_flattened());
            weight * pairs.map(|(found, exact)| (found - exact).powi(2)).sum::<f64>()
        });
        (squares.sum::<f64>() / (2 * SIDE).pow(3) as f64).sqrt()
    }
}

/// The error after solving from time 0 to `end`.
pub fn error_at<E: ElementOperator<SIDE>, const SIDE: usize>(degree: usize, end: f64) -> Result<f64> {
    let mut solver = Solver::<E, SIDE>::new(degree)?;
    let steps = (end / solver.stable_step()).ceil();
    for _ in 0..steps as usize {
        solver.step(end / steps)?;
    }
    Ok(solver.error())
}

/// A plane wave along a diagonal of the cube, at every node.
fn exact<const SIDE: usize>(degree: usize, time: f64) -> Vec<Row<SIDE>> {
    let (wave_vector, frequency) = ([1.0, -1.0, 1.0], 3f64.sqrt());
    let nodes = elements::nodes(Shape::Hex, degree);
    let row = |block: usize, node: &[f64]| {
        let pressure: [f64; SIDE] = from_fn(|x| {
            let element = [x, block % SIDE, block / SIDE];
            let position = |axis: usize| (element[axis] as f64 + (node[axis] + 1.0) / 2.0) / SIDE as f64;
            let phase: f64 = (0..3).map(|axis| wave_vector[axis] * position(axis)).sum();
            (TAU * (phase - frequency * time)).sin()
        });
        from_fn(|field| if field == PRESSURE { pressure } else { pressure.map(|p| p * wave_vector[field] / frequency) })
    };
    (0..SIDE * SIDE).flat_map(|block| nodes.iter().map(move |node| row(block, node))).collect()
}

/// What enters an element through a face is what leaves its neighbour through the opposite one.
fn exchange<const SIDE: usize>(leaving: &[Line<SIDE>], entering: &mut [Line<SIDE>]) {
    let points = leaving.len() / (6 * SIDE * SIDE);
    for (index, entering) in entering.chunks_mut(points).enumerate() {
        let (block, face) = (index / 6, index % 6);
        let (y, z, shift) = (block % SIDE, block / SIDE, if face % 2 == 0 { SIDE - 1 } else { 1 });
        let neighbour = [block, (y + shift) % SIDE + SIDE * z, y + SIDE * ((z + shift) % SIDE)][face / 2];
        for (entering, leaving) in entering.iter_mut().zip(&leaving[(6 * neighbour + (face ^ 1)) * points..]) {
            // Along x, the neighbour is the next element of the same block.
            *entering = match face {
                0 => from_fn(|x| leaving[(x + SIDE - 1) % SIDE]),
                1 => from_fn(|x| leaving[(x + 1) % SIDE]),
                _ => *leaving,
            };
        }
    }
}

pub fn flat<const SIDE: usize>(rows: &[Row<SIDE>]) -> &[f64] {
    rows.as_flattened().as_flattened()
}

pub fn flat_mut<const SIDE: usize>(rows: &mut [Row<SIDE>]) -> &mut [f64] {
    rows.as_flattened_mut().as_flattened_mut()
}
