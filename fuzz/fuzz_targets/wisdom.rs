//! No input panics the wisdom parser, what it accepts survives being written and read again, and no plan or sums
//! give a wrong product.
#![no_main]

use std::sync::LazyLock;

use fsspmdm::wisdom::Wisdom;
use fsspmdm::{Builder, FsSpmdm, Layout, Operator};

const N: usize = 21;
const ENTRIES: [(usize, usize, f64); 5] = [(0, 0, 2.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 2.0), (2, 2, -1.0)];

static A: LazyLock<Operator> = LazyLock::new(|| Operator::from_entries((3, 3), ENTRIES).unwrap());

/// A fuzzer cannot guess hashes, so they come from real wisdom: the plan's key, the sums' key and the build.
static KEYS: LazyLock<[String; 3]> = LazyLock::new(|| {
    let wisdom = Wisdom::new();
    builder().wisdom(&wisdom).create().unwrap();
    let text = wisdom.to_string();
    let after = |start: &str, end: char| text.split_once(start).unwrap().1.split_once(end).unwrap().0.to_owned();
    [after("\nplan ", ':'), after("\nsums ", ':'), after(" build=", ' ')]
});

fn builder() -> Builder<'static, f64> {
    FsSpmdm::builder(&A, Layout::packed(N))
}

/// Takes the input as a plan on one line and sums on the next.
fn as_entries(bytes: &[u8]) -> Option<Wisdom> {
    let (plan, sums) = str::from_utf8(bytes).ok()?.split_once('\n')?;
    let [plan_key, sums_key, build] = &*KEYS;
    let sums = format!("build={build} {}", sums.trim());
    let seal = blake2b_simd::Params::new().hash_length(16).hash(format!("{sums_key}:{sums}").as_bytes()).to_hex();
    let text = format!("fsspmdm wisdom 1\nplan {plan_key}: {plan}\nsums {sums_key}: {seal} {sums}\nend");
    Wisdom::load_from(text.as_bytes(), "entries").ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(wisdom) = Wisdom::load_from(bytes, "input") {
        let text = wisdom.to_string();
        assert_eq!(Wisdom::load_from(text.as_bytes(), "copy").unwrap().to_string(), text);
    }
    if let Some(wisdom) = as_entries(bytes) {
        let (b, mut c, mut expected) =
            (Vec::from_iter((0..3 * N).map(|at| at as f64)), [f64::NAN; 3 * N], [0.0; 3 * N]);
        builder().wisdom(&wisdom).create().unwrap().execute(&b, &mut c).unwrap();
        for (row, column, value) in ENTRIES {
            (0..N).for_each(|at| expected[row * N + at] += value * b[column * N + at]);
        }
        assert!(c.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-11), "{c:?}");
    }
});
