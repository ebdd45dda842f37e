//! Times fixed-A products beside sprs, faer and, if its path is given, LIBXSMM.
//!
//!     cargo bench --features faer --bench products -- [SECTION...] [-v]
//!
//! `BENCH_SEED` repeats a run's inputs, and `BENCH_ONLY` picks the features whose titles contain it. `BENCH_LIBXSMM`
//! and `BENCH_DROP_IN` name libraries with LIBXSMM's interface.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../../examples/generate_data/elements.rs"]
mod elements;
mod features;
mod large;
#[allow(dead_code)]
#[path = "../../tests/common/matrices.rs"]
mod matrices;
mod operators;
mod peers;
mod services;

fn main() {
    let seed =
        std::env::var("BENCH_SEED").map_or_else(|_| fastrand::u64(..1_000_000), |seed| seed.parse().expect("a number"));
    println!("seed {seed}, target {}", fsspmdm::Target::detect());
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let sections = [
        ("features", features::rank as fn(&mut _)),
        ("large", large::rank),
        ("dense", services::dense),
        ("threads", services::threads),
        ("update", services::update),
        ("reader", services::reader),
        ("search", services::search),
        ("scale", services::scale),
    ];
    for (name, run) in sections {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            run(&mut fastrand::Rng::with_seed(seed));
        }
    }
}
