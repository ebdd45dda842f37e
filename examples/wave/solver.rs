//! Acoustics, ∂p/∂t + ∇·u = 0 and ∂u/∂t + ∇p = 0, in a periodic unit cube cut into `SIDE`³ elements.
//!
//! Elements are stored in blocks, each a line of `SIDE` elements along x. A block is a row-major matrix with a row for
//! each node and a column for each field and element. So one product applies an operator to a whole block, the loops
//! between the products vectorise, and a block's temporaries stay in cache.

use std::array::from_fn;
use std::f64::consts::TAU;

use fsspmdm::Result;

use super::elements::{self, Shape};
use super::operators::{self, Operators};
use super::product::{Mode, Product};

/// The velocity's three components, then the pressure.
const FIELDS: usize = 4;
const PRESSURE: usize = 3;

/// The stages of Carpenter and Kennedy's low-storage Runge-Kutta scheme of order four.
const STAGES: [(f64, f64); 5] = [
    (0.0, 1432997174477.0 / 9575080441755.0),
    (-567301805773.0 / 1357537059087.0, 5161836677717.0 / 13612068292357.0),
    (-2404267990393.0 / 2016746695238.0, 1720146321549.0 / 2090206949498.0),
    (-3550918686646.0 / 2091501179385.0, 3134564353537.0 / 4481467310338.0),
    (-1275806237668.0 / 842570457699.0, 2277821191437.0 / 14882151754819.0),
];

/// One point's values in each element of a block.
type Row<const SIDE: usize> = [[f64; SIDE]; FIELDS];

pub struct Solver<P, const SIDE: usize> {
    degree: usize,
    time: f64,
    trace: P,
    volume: P,
    lift: P,
    // Every block, with y varying faster than z.
    state: Vec<Row<SIDE>>,
    increment: Vec<Row<SIDE>>,
    traces: Vec<Row<SIDE>>,
    // The block being worked on.
    flux: Vec<Row<SIDE>>,
    face_flux: Vec<Row<SIDE>>,
    rate: Vec<Row<SIDE>>,
}

impl<P: Product, const SIDE: usize> Solver<P, SIDE> {
    /// Starts from the exact solution, with polynomials of this degree.
    pub fn new(degree: usize) -> Result<Self> {
        let Operators { trace, volume, lift } = Operators::new(degree, 1.0 / SIDE as f64)?;
        let ((face_points, nodes), blocks, n) = (trace.shape(), SIDE * SIDE, FIELDS * SIDE);
        let zeros = |rows| vec![[[0.0; SIDE]; FIELDS]; rows];
        Ok(Self {
            degree,
            time: 0.0,
            trace: P::new(&trace, n, Mode::Overwrite)?,
            volume: P::new(&volume, n, Mode::Overwrite)?,
            lift: P::new(&lift, n, Mode::Add)?,
            state: exact(degree, 0.0),
            increment: zeros(blocks * nodes),
            traces: zeros(blocks * face_points),
            flux: zeros(3 * nodes),
            face_flux: zeros(face_points),
            rate: zeros(nodes),
        })
    }

    pub fn stable_step(&self) -> f64 {
        0.6 / (SIDE * (self.degree + 1).pow(2)) as f64
    }

    pub fn step(&mut self, dt: f64) -> Result<()> {
        let (nodes, face_points) = (self.rate.len(), self.face_flux.len());
        for (keep, weight) in STAGES {
            for (state, traces) in self.state.chunks(nodes).zip(self.traces.chunks_mut(face_points)) {
                self.trace.apply(flat(state), flat_mut(traces))?;
            }
            let blocks = self.state.chunks_mut(nodes).zip(self.increment.chunks_mut(nodes));
            for (block, (state, increment)) in blocks.enumerate() {
                volume_flux(state, &mut self.flux);
                self.volume.apply(flat(&self.flux), flat_mut(&mut self.rate))?;
                face_flux(&self.traces, block, &mut self.face_flux);
                self.lift.apply(flat(&self.face_flux), flat_mut(&mut self.rate))?;
                let values = flat_mut(state).iter_mut().zip(flat_mut(increment));
                for ((value, increment), rate) in values.zip(flat(&self.rate)) {
                    *increment = keep * *increment + dt * rate;
                    *value += weight * *increment;
                }
            }
        }
        self.time += dt;
        Ok(())
    }

    /// The L2 norm of the difference from the exact solution.
    pub fn error(&self) -> f64 {
        let (exact, weights) = (exact::<SIDE>(self.degree, self.time), operators::weights(self.degree, 3));
        let squares = self.state.iter().zip(&exact).zip(weights.iter().cycle()).map(|((found, exact), weight)| {
            let pairs = found.as_flattened().iter().zip(exact.as_flattened());
            weight * pairs.map(|(found, exact)| (found - exact).powi(2)).sum::<f64>()
        });
        (squares.sum::<f64>() / (2 * SIDE).pow(3) as f64).sqrt()
    }
}

/// The error after solving from time 0 to `end`.
pub fn error_at<P: Product, const SIDE: usize>(degree: usize, end: f64) -> Result<f64> {
    let mut solver = Solver::<P, SIDE>::new(degree)?;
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

/// The flux along each axis at a block's nodes. Its other components are always zero.
fn volume_flux<const SIDE: usize>(state: &[Row<SIDE>], flux: &mut [Row<SIDE>]) {
    for (axis, along) in flux.chunks_mut(state.len()).enumerate() {
        for (flux, state) in along.iter_mut().zip(state) {
            (flux[axis], flux[PRESSURE]) = (state[PRESSURE], state[axis]);
        }
    }
}

/// The upwind flux out through each face of a block's elements. Its other components are always zero.
fn face_flux<const SIDE: usize>(traces: &[Row<SIDE>], block: usize, flux: &mut [Row<SIDE>]) {
    let points = flux.len() / 6;
    let on_face = |block: usize, face: usize| &traces[(6 * block + face) * points..][..points];
    let (y, z) = (block % SIDE, block / SIDE);
    for (face, flux) in flux.chunks_mut(points).enumerate() {
        let (axis, (normal, shift)) = (face / 2, if face % 2 == 0 { (-1.0, SIDE - 1) } else { (1.0, 1) });
        let neighbour = [block, (y + shift) % SIDE + SIDE * z, y + SIDE * ((z + shift) % SIDE)][axis];
        // Along x, the neighbour is the next element of the same block.
        let across = |values: &[f64; SIDE]| match face {
            0 => from_fn(|x| values[(x + SIDE - 1) % SIDE]),
            1 => from_fn(|x| values[(x + 1) % SIDE]),
            _ => *values,
        };
        for ((flux, inside), outside) in flux.iter_mut().zip(on_face(block, face)).zip(on_face(neighbour, face ^ 1)) {
            let (pressure, velocity) = (across(&outside[PRESSURE]), across(&outside[axis]));
            let leaving: [f64; SIDE] = from_fn(|x| (inside[PRESSURE][x] + normal * inside[axis][x]) / 2.0);
            let entering: [f64; SIDE] = from_fn(|x| (pressure[x] - normal * velocity[x]) / 2.0);
            flux[axis] = from_fn(|x| normal * (leaving[x] + entering[x]));
            flux[PRESSURE] = from_fn(|x| leaving[x] - entering[x]);
        }
    }
}

fn flat<const SIDE: usize>(rows: &[Row<SIDE>]) -> &[f64] {
    rows.as_flattened().as_flattened()
}

fn flat_mut<const SIDE: usize>(rows: &mut [Row<SIDE>]) -> &mut [f64] {
    rows.as_flattened_mut().as_flattened_mut()
}
