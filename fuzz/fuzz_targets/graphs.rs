//! Random graphs, layouts and forced plans against the reference interpreter, with every matrix against guard pages.

#![no_main]

#[path = "../../tests/common/mod.rs"]
mod common;

use common::case::Choices;
use common::graph_case::check_graph;
use fsspmdm::Target;

libfuzzer_sys::fuzz_target!(|input: (u8, u32, &[u8])| {
    let (kind, seed, bytes) = input;
    let target = Target::ALL[usize::from(kind) % Target::ALL.len()];
    let check = if kind < 128 { check_graph::<f64> } else { check_graph::<f32> };
    check(&mut Choices { bytes, rng: fastrand::Rng::with_seed(seed.into()) }, target);
});
