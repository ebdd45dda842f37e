//! A discontinuous Galerkin solver for sound waves in three dimensions: `cargo run --release --example wave`.
//!
//! It shows that the error falls with the expected order, then times the same solver on fused kernels and on sprs.

#[allow(dead_code)]
#[path = "../generate_data/elements.rs"]
mod elements;
mod fused;
mod on_sprs;
mod operators;
#[path = "../common/quadrature.rs"]
mod quadrature;
mod solver;

use std::time::Instant;

use fsspmdm::Result;
use fused::Kernels;
use on_sprs::Sprs;
use solver::{ElementOperator, Solver, error_at};

const END_TIME: f64 = 0.25;
const TIMED_SIDE: usize = 8;
const ROUNDS: usize = 10;

fn main() -> Result<()> {
    println!("Error at t = {END_TIME} against the exact plane wave");
    println!("degree  4³ elements  8³ elements  order  expected");
    for degree in 1..=5 {
        let (coarse, fine) = (error_at::<Kernels, 4>(degree, END_TIME)?, error_at::<Kernels, 8>(degree, END_TIME)?);
        println!("{degree:6}  {coarse:11.3e}  {fine:11.3e}  {:5.2}  {:8}", (coarse / fine).log2(), degree + 1);
    }

    println!("\nMilliseconds for a whole time step on {TIMED_SIDE}³ elements, on one thread");
    println!("degree  fsspmdm     sprs  speed-up");
    for degree in 1..=5 {
        let (mut ours, mut theirs) = (Solver::<Kernels, _>::new(degree)?, Solver::<Sprs<_>, _>::new(degree)?);
        let (mut our_time, mut their_time) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..ROUNDS {
            our_time = our_time.min(time_step(&mut ours)?);
            their_time = their_time.min(time_step(&mut theirs)?);
        }
        println!("{degree:6}  {our_time:7.2}  {their_time:7.2}  {:7.1}x", their_time / our_time);
    }
    Ok(())
}

fn time_step(solver: &mut Solver<impl ElementOperator<TIMED_SIDE>, TIMED_SIDE>) -> Result<f64> {
    let started = Instant::now();
    solver.step(solver.stable_step())?;
    Ok(1e3 * started.elapsed().as_secs_f64())
}
