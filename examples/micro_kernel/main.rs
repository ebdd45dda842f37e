//! A dense layer on some samples of a table in half precision, with a micro-kernel and a packer of the user's own.
//!
//!     cargo run --release --example micro_kernel

#[cfg(target_arch = "x86_64")]
mod kernel;

use std::ops::Range;

use fsspmdm::{FsSpmdm, Layout, MatRef, Operator};
use half::f16;

const OUTPUTS: usize = 120;
const FEATURES: usize = 200;
const SAMPLES: usize = 10_000;

fn main() -> fsspmdm::Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let weights: Vec<f32> = (0..OUTPUTS * FEATURES).map(|_| rng.f32() - 0.5).collect();
    let table: Vec<f16> = (0..SAMPLES * FEATURES).map(|_| f16::from_f32(rng.f32())).collect();
    let chosen: Vec<usize> = (0..3000).map(|_| rng.usize(..SAMPLES)).collect();

    let a = Operator::from_dense(MatRef::new(&weights, OUTPUTS, FEATURES)?)?;
    let builder = FsSpmdm::<f32>::builder(&a, Layout::about(512));
    #[cfg(target_arch = "x86_64")]
    let builder = match kernel::avx2()? {
        Some(kernel) => builder.micro_kernel(kernel),
        None => builder,
    };
    let layer = builder.create()?;
    println!("{}", layer.report());

    // Column j of B is the sample `chosen[j]`.
    let gather = |columns: Range<usize>, panel: &mut [f32]| {
        let width = columns.len();
        for (column, &sample) in chosen[columns].iter().enumerate() {
            for (feature, value) in table[sample * FEATURES..][..FEATURES].iter().enumerate() {
                panel[feature * width + column] = value.to_f32();
            }
        }
    };
    let mut c = vec![0.0; OUTPUTS * chosen.len()];
    layer.execute_with_packer(gather, &mut c)?;

    let (mut whole_b, mut expected) = (vec![0.0; FEATURES * chosen.len()], c.clone());
    gather(0..chosen.len(), &mut whole_b);
    layer.execute(&whole_b, &mut expected)?;
    assert!(c == expected);
    println!("Packed panel by panel, {} samples give the same bits as from a whole B.", chosen.len());
    Ok(())
}
