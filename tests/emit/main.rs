//! Kernels as source text. The tests compile it with `cc` and `rustc`; `.ci/emit` adds OpenCL and CUDA.

#![cfg(unix)]

mod cases;
#[path = "../child/mod.rs"]
mod child;
#[path = "../common/mod.rs"]
mod common;
mod languages;
mod linked;

use std::assert_matches;

use fsspmdm::emit::{Language, MAX_SIZE, Options};
use fsspmdm::fused::{Fused, Graph};
use fsspmdm::gemm::{Descriptor, Gemm};
use fsspmdm::{Error, FsSpmdm, Layout, Operator, Precision};

fn one() -> Operator {
    Operator::from_entries((1, 1), [(0, 0, 2.0)]).unwrap()
}

#[test]
fn a_name_must_be_free_in_its_language() {
    let a = one();
    let emit = |language, name| FsSpmdm::<f64>::builder(&a, Layout::any(1)).emit(&Options::new(language).name(name));
    let mut refused =
        vec![(Language::C, "div"), (Language::C, "sqrtf"), (Language::C, "FS_FMA"), (Language::Rust, "fn")];
    refused.extend([(Language::OpenCl, "kernel"), (Language::OpenCl, "float4"), (Language::Cuda, "threadIdx")]);
    for &language in Language::ALL {
        refused
            .extend(["", "2d", "a b", "a(){}", "_a", "a__b", "é", "a\n", "if", "${body}"].map(|name| (language, name)));
        assert!(emit(language, "Grad_3d").unwrap().contains(" Grad_3d("));
    }
    for (language, name) in refused {
        assert!(matches!(emit(language, name), Err(Error::Setting { .. })), "{language} {name}");
    }
}

#[test]
fn users_text_appears_only_in_comments() {
    let graph = Graph::new();
    graph.result("_WORD", graph.argument("x__WORD", 1) * graph.number("_WORD_"));
    for &language in Language::ALL {
        let options = Options::new(language).comment("WORD\nWORD\rWORD\\\n??/");
        let source = Fused::<f64>::builder(&graph, 8).emit(&options).unwrap();
        assert_eq!(source.matches("WORD").count(), 6);
        for line in source.split(['\n', '\r']) {
            assert!(line.starts_with("// ") || !line.contains("WORD"), "{line}");
            assert!(!line.ends_with('\\') && !line.ends_with("??/"), "{line}");
        }
    }
}

#[test]
fn what_cannot_be_emitted_is_refused() {
    let (a, c) = (one(), Options::new(Language::C));
    let builder = FsSpmdm::<f32>::builder(&a, Layout::any(1));
    let refusals = [
        builder.clone().updatable().emit(&c),
        builder.clone().accumulation(Precision::F64).emit(&c),
        Gemm::<f64>::emit(&Descriptor::new(2, 0, 2), &c),
        Gemm::<f64>::emit(&Descriptor::new(2, 2, 2), &Options::new(Language::Cuda)),
    ];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Err(Error::Emit(_)))));
    assert_matches!(builder.emit(&c.clone().columns(0)), Err(Error::Setting { .. }));
    let imaginary = builder.clone().complex_alpha(fsspmdm::Complex::I);
    assert_matches!(imaginary.emit(&c), Err(Error::Complex { .. }));
    let huge = Operator::from_entries((1, MAX_SIZE), [(0, 0, 2.0)]).unwrap();
    assert_matches!(FsSpmdm::<f32>::builder(&huge, Layout::any(1)).emit(&c), Err(Error::TooLarge { .. }));
}
