//! The element operator as sprs's products with loops between them, for comparison.
//!
//! One product applies a matrix to every field of a block, the loops vectorise, and the temporaries stay in cache.

use std::array::from_fn;

use fsspmdm::{Operator, Result};
use ndarray::{ArrayView2, ArrayViewMut2};

use super::operators::Operators;
use super::solver::{ElementOperator, FIELDS, Line, NORMALS, PRESSURE, Row, Stage, flat, flat_mut};

type Matrix = sprs::CsMatI<f64, u32>;

pub struct Sprs<const SIDE: usize> {
    trace: Matrix,
    volume: Matrix,
    lift: Matrix,
    // The block being worked on. Along an axis, only that component of the velocity and the pressure have a flux.
    traces: Vec<Row<SIDE>>,
    flux: Vec<Row<SIDE>>,
    face_flux: Vec<Row<SIDE>>,
    rate: Vec<Row<SIDE>>,
}

impl<const SIDE: usize> ElementOperator<SIDE> for Sprs<SIDE> {
    fn new(Operators { trace, volume, lift }: &Operators) -> Result<Self> {
        let matrix = |a: &Operator| a.factors().next().expect("an operator has a factor").to_owned();
        let (zeros, (face_points, nodes)) = (|rows| vec![[[0.0; SIDE]; FIELDS]; rows], trace.shape());
        Ok(Self {
            trace: matrix(trace),
            volume: matrix(volume),
            lift: matrix(lift),
            traces: zeros(face_points),
            flux: zeros(3 * nodes),
            face_flux: zeros(face_points),
            rate: zeros(nodes),
        })
    }

    fn find_leaving(&mut self, state: &[Row<SIDE>], leaving: &mut [Line<SIDE>]) -> Result<()> {
        let (face_points, nodes) = self.trace.shape();
        for (state, leaving) in state.chunks(nodes).zip(leaving.chunks_mut(face_points)) {
            flat_mut(&mut self.traces).fill(0.0);
            add_product(&self.trace, state, &mut self.traces);
            for (point, (leaving, trace)) in leaving.iter_mut().zip(&self.traces).enumerate() {
                let (axis, normal) = direction(point, face_points);
                *leaving = from_fn(|x| 0.5 * (trace[PRESSURE][x] + normal * trace[axis][x]));
            }
        }
        Ok(())
    }

    fn advance(
        &mut self,
        Stage { keep, dt, weight }: Stage,
        leaving: &[Line<SIDE>],
        entering: &[Line<SIDE>],
        state: &mut [Row<SIDE>],
        increment: &mut [Row<SIDE>],
    ) -> Result<()> {
        let (face_points, nodes) = self.trace.shape();
        for (block, (state, increment)) in state.chunks_mut(nodes).zip(increment.chunks_mut(nodes)).enumerate() {
            for (axis, along) in self.flux.chunks_mut(nodes).enumerate() {
                for (flux, state) in along.iter_mut().zip(&*state) {
                    (flux[axis], flux[PRESSURE]) = (state[PRESSURE], state[axis]);
                }
            }
            for (point, flux) in self.face_flux.iter_mut().enumerate() {
                let ((axis, normal), row) = (direction(point, face_points), block * face_points + point);
                flux[axis] = from_fn(|x| normal * (leaving[row][x] + entering[row][x]));
                flux[PRESSURE] = from_fn(|x| leaving[row][x] - entering[row][x]);
            }
            flat_mut(&mut self.rate).fill(0.0);
            add_product(&self.volume, &self.flux, &mut self.rate);
            add_product(&self.lift, &self.face_flux, &mut self.rate);
            for ((value, increment), rate) in flat_mut(state).iter_mut().zip(flat_mut(increment)).zip(flat(&self.rate))
            {
                *increment = keep * *increment + dt * rate;
                *value += weight * *increment;
            }
        }
        Ok(())
    }
}

/// The axis across the face that a point lies on, and the outward normal along it.
fn direction(point: usize, face_points: usize) -> (usize, f64) {
    let face = 6 * point / face_points;
    (face / 2, NORMALS[face % 2])
}

fn add_product<const SIDE: usize>(a: &Matrix, b: &[Row<SIDE>], c: &mut [Row<SIDE>]) {
    let b = ArrayView2::from_shape((a.cols(), FIELDS * SIDE), flat(b)).expect("B is K×N");
    let c = ArrayViewMut2::from_shape((a.rows(), FIELDS * SIDE), flat_mut(c)).expect("C is M×N");
    sprs::prod::csr_mulacc_dense_rowmaj(a.view(), b, c);
}
