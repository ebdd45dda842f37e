//! The example's Poisson solver converges as theory says.

#[path = "../examples/poisson/element.rs"]
mod element;
#[allow(dead_code)]
#[path = "../examples/generate_data/elements.rs"]
mod elements;
#[path = "../examples/poisson/mesh.rs"]
mod mesh;
#[path = "../examples/common/quadrature.rs"]
mod quadrature;
#[path = "../examples/poisson/solver.rs"]
mod solver;

#[test]
fn the_order_of_convergence_is_one_above_the_degree() -> fsspmdm::Result<()> {
    for degree in 1..=3 {
        let (coarse, fine) = (solver::solve(degree, 4)?, solver::solve(degree, 6)?);
        let order = (coarse.error / fine.error).log(6.0 / 4.0);
        assert!((order - (degree + 1) as f64).abs() < 0.3, "degree {degree} converges with order {order}");
        assert!(fine.iterations < 300, "degree {degree} takes {} iterations", fine.iterations);
    }
    Ok(())
}
