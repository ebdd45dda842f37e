//! Keeps a bundle of two kernels in the registry, and accumulates a batch of small products into one C.

use fsspmdm::gemm::{Descriptor, Gemm};
use fsspmdm::{Result, registry};

const SIZES: (usize, usize, usize) = (13, 5, 7);
const PRODUCTS: usize = 1000;
const ROUNDS: usize = 3;

struct Bundle {
    /// C = A·B.
    overwrite: Gemm<f64>,
    /// C += A·B.
    accumulate: Gemm<f64>,
}

fn bundle((m, n, k): (usize, usize, usize)) -> Result<Bundle> {
    let product = Descriptor::new(m, n, k);
    Ok(Bundle { overwrite: Gemm::dispatch(&product)?, accumulate: Gemm::dispatch(&product.beta(1.0))? })
}

fn main() -> Result<()> {
    let (m, n, k) = SIZES;
    let a: Vec<f64> = (0..PRODUCTS * m * k).map(|index| (index % 11) as f64).collect();
    let b: Vec<f64> = (0..PRODUCTS * k * n).map(|index| (index % 3) as f64).collect();
    let mut c = vec![0.0; m * n];

    for round in 0..ROUNDS {
        let kernels = match registry::lookup::<Bundle>(&SIZES) {
            Some(kernels) => kernels,
            None => registry::register(&SIZES, bundle(SIZES)?)?,
        };
        // The first product clears C, and the rest are added while C stays in registers.
        kernels.overwrite.execute(&a, &b, &mut c)?;
        kernels.accumulate.execute_reduce(PRODUCTS - 1, &a[m * k..], &b[k * n..], &mut c)?;
        println!("round {round}: the entries of C sum to {}", c.iter().sum::<f64>());
    }

    println!("{}", registry::statistics());
    registry::release::<Bundle>(&SIZES);
    Ok(())
}
