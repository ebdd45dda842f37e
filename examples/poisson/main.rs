//! A spectral-element solver for Poisson's equation on curved hexahedra: `cargo run --release --example poisson`.
//!
//! It shows that the error falls with the expected order.

mod element;
#[allow(dead_code)]
#[path = "../generate_data/elements.rs"]
mod elements;
mod mesh;
#[path = "../common/quadrature.rs"]
mod quadrature;
mod solver;

use solver::solve;

fn main() -> fsspmdm::Result<()> {
    println!("Error against the exact solution, and iterations of conjugate gradients on the finer mesh");
    println!("degree  4³ elements  8³ elements  order  expected  iterations");
    for degree in 1..=5 {
        let (coarse, fine) = (solve(degree, 4)?.error, solve(degree, 8)?);
        let (order, expected) = ((coarse / fine.error).log2(), degree + 1);
        println!("{degree:6}  {coarse:11.3e}  {:11.3e}  {order:5.2}  {expected:8}  {:10}", fine.error, fine.iterations);
    }
    Ok(())
}
