//! `fsspmdm tune --against`, with a library that is built from `fixtures/rival.rs`.

use std::env::consts::DLL_EXTENSION;

use crate::{Folder, Ran};

/// Returns the library's name.
fn build_rival(folder: &Folder) -> String {
    folder.write("rival.rs", include_str!("../fixtures/rival.rs"));
    let library = format!("rival.{DLL_EXTENSION}");
    let arguments = ["--edition=2024", "--crate-type=cdylib", "rival.rs", "-o", &library];
    Ran::new(folder.command(option_env!("RUSTC").unwrap_or("rustc")).args(arguments), "").prints(&[]);
    library
}

#[test]
fn times_a_library_only_where_it_gives_the_right_result() {
    let folder = Folder::new();
    let library = build_rival(&folder);
    folder.write("vast.mtx", "%%MatrixMarket matrix coordinate real general\n5000 5000 1\n1 1 2\n");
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
fn the_page_names_the_library_and_says_where_it_refused_or_was_wrong() {
    let folder = Folder::new();
    let library = build_rival(&folder);
    let page_for = |widths: &str| {
        folder.run(&format!("tune a.mtx --against {library} --effort estimate --n {widths} --html out")).prints(&[]);
        folder.read("out")
    };
    let page = page_for("5,6,8");
    for part in [
        format!("<button>vs {library}</button>"),
        format!("No bar for {library}: its create returned NULL"),
        format!("No bar for {library}: its result is wrong"),
        "title=\"its create returned NULL\">–".into(),
        "the 1 of 3 that it ran".into(),
        // The other library's fault is not counted as ours.
        "Every result is within its bound".into(),
    ] {
        assert!(page.contains(&part), "{part}");
    }
    assert_eq!(page.matches(&format!("\n{library}\n")).count(), 1, "it has a bar only for N = 8");

    let page = page_for("5");
    assert!(page.contains(&format!("<b>No times</b> for {library}")) && !page.contains(&format!("fast as {library}")));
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
