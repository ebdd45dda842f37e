//! Complex files and scalars.

use crate::{Folder, array};

/// With `h.mtx`, which is [2 1+3i; 1-3i 5].
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("h.mtx", "%%MatrixMarket matrix coordinate complex hermitian\n2 2 3\n1 1 2 0\n2 1 1 -3\n2 2 5 0\n");
    folder
}

fn column(values: &[(f64, f64)]) -> String {
    let lines: String = values.iter().map(|(re, im)| format!("{re:?} {im:?}\n")).collect();
    format!("%%MatrixMarket matrix array complex general\n{} 1\n{lines}", values.len())
}

#[test]
fn any_complex_input_makes_the_result_complex() {
    let folder = folder();
    let result = |arguments: &str| folder.run(&format!("run {arguments} --out -")).prints(&[]).output;
    folder.write("two.mtx", &array(2, &[1.0, 2.0]));
    folder.write("three.mtx", &array(3, &[1.0, 2.0, 3.0]));
    folder.write("b.mtx", &column(&[(1.0, 1.0), (2.0, -1.0), (0.0, 3.0)]));
    folder.write("c.mtx", &column(&[(1.0, 2.0), (3.0, 4.0)]));
    assert_eq!(result("h.mtx --b two.mtx"), column(&[(4.0, 6.0), (11.0, -3.0)]));
    assert_eq!(result("a.mtx --b b.mtx --f32"), column(&[(1.0, 7.0), (-6.0, 3.0)]));
    assert_eq!(result("a.mtx --b three.mtx --c c.mtx"), column(&[(8.0, 2.0), (-3.0, 4.0)]));
    assert_eq!(result("a.mtx --b three.mtx --alpha -1+2i"), column(&[(-7.0, 14.0), (6.0, -12.0)]));
    assert_eq!(result("h.mtx --b two.mtx --c c.mtx --alpha (1+1j) --beta -i"), column(&[(0.0, 9.0), (18.0, 5.0)]));
}

#[test]
fn random_products_pass_their_check() {
    let folder = folder();
    folder.run("run h.mtx --n 301").prints(&["complex f64", "passed"]);
    folder.run("run tet.mtx --complex").prints(&["complex f64", "passed"]);
    folder.run("run tet.mtx --f32 --alpha 0.3-2e-3i --beta 2i").prints(&["0.3-0.002i, beta = 0.0+2.0i", "passed"]);
    folder.run("run h.mtx --alpha 1+nani").fails(2, "finite");
}

#[test]
fn tune_and_explain_take_them() {
    let folder = folder();
    folder.run("explain h.mtx --target neon").prints(&["2×2 with 4 entries", "complex f64"]);
    folder.run("tune h.mtx a.mtx --n 1,8 --json all.json").prints(&["h.mtx", "a.mtx"]);
    assert_eq!(folder.json("all.json")["results"].as_array().unwrap().len(), 4);
    folder.run("tune h.mtx --alpha 1+2i --beta 0.5i --json all.json --html all.html").prints(&["h.mtx"]);
    let found = folder.json("all.json");
    assert!(found["options"]["alpha_imaginary"] == 2.0 && found["results"][0]["precision"] == "complex f64");
    assert!(folder.read("all.html").contains("1+2i"));
}
