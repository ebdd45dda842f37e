//! The example's wave solver converges as theory says, and agrees with itself on sprs.

#[allow(dead_code)]
#[path = "../examples/generate_data/elements.rs"]
mod elements;
#[path = "../examples/wave/fused.rs"]
mod fused;
#[path = "../examples/wave/on_sprs.rs"]
mod on_sprs;
#[path = "../examples/wave/operators.rs"]
mod operators;
#[path = "../examples/common/quadrature.rs"]
mod quadrature;
#[path = "../examples/wave/solver.rs"]
mod solver;

use fused::Kernels;
use on_sprs::Sprs;
use solver::error_at;

const END_TIME: f64 = 0.25;

#[test]
fn the_order_of_convergence_is_one_above_the_degree() -> fsspmdm::Result<()> {
    for degree in 1..=3 {
        let order = (error_at::<Kernels, 4>(degree, END_TIME)? / error_at::<Kernels, 8>(degree, END_TIME)?).log2();
        assert!((order - (degree + 1) as f64).abs() < 0.3, "degree {degree} converges with order {order}");
    }
    Ok(())
}

#[test]
fn fused_kernels_and_sprs_reach_the_same_error() -> fsspmdm::Result<()> {
    let (ours, theirs) = (error_at::<Kernels, 3>(3, END_TIME)?, error_at::<Sprs<3>, 3>(3, END_TIME)?);
    assert!((ours - theirs).abs() < 1e-13, "{ours} against {theirs}");
    Ok(())
}
