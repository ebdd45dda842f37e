//! `fsspmdm tune --against`, with a library that is built from `fixtures/rival.rs`.

use std::env::consts::DLL_EXTENSION;

use crate::{Folder, Ran};

#[test]
fn times_a_library_only_where_it_gives_the_right_result() {
    let folder = Folder::new();
    folder.write("rival.rs", include_str!("../fixtures/rival.rs"));
    folder.write("vast.mtx", "%%MatrixMarket matrix coordinate real general\n5000 5000 1\n1 1 2\n");
    let library = format!("rival.{DLL_EXTENSION}");
    let arguments = ["--edition=2024", "--crate-type=cdylib", "rival.rs", "-o", &library];
    Ran::new(folder.command(option_env!("RUSTC").unwrap_or("rustc")).args(arguments), "").prints(&[]);

    let tune = format!("tune a.mtx vast.mtx --against {library} --effort estimate --alpha -2 --json out.json");
    for options in ["--n 5,6,8", "--n 5,6,8 --f32 --beta 0.5"] {
        let summary = format!("Against {library}: geometric mean");
        folder.run(&format!("{tune} {options}")).prints(&[&summary, "over 1 of 6"]);
        let report = folder.json("out.json");
        let problem = |index: usize| report["results"][index]["against_problem"].as_str().unwrap_or("none");
        for (index, cause) in ["returned NULL", "result is wrong", "none", "dense A"].into_iter().enumerate() {
            assert!(problem(index).contains(cause), "{}", problem(index));
        }
        let [theirs, ours] = ["against_seconds", "seconds"].map(|name| report["results"][2][name].as_f64().unwrap());
        let mean = report["summary"]["against_ratio"]["geometric_mean"].as_f64().unwrap();
        assert!((mean * ours / theirs - 1.0).abs() < 1e-9);
    }
}

#[test]
fn other_files_are_refused() {
    let folder = Folder::new();
    folder.run("tune a.mtx --against tet.mtx").fails(1, "--against tet.mtx");
    folder.run("tune a.mtx --against ./missing").fails(1, "--against ./missing");
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        folder.run("tune a.mtx --against libm.so.6").fails(1, "it has no libxsmm_fsspmdm_create");
    }
}
