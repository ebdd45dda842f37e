//! `explain` and `tune` on the text of a fused kernel.

use crate::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    let text = "matrix A = '../a.mtx'\nargument u 3\nargument q 2\nnumber dt\n\
        result w = sqrt(u)\nupdate q = q + dt * (A @ u)\n";
    folder.write("kernels/step.graph", text);
    folder
}

#[test]
fn explain_lists_what_a_call_passes() {
    let folder = folder();
    let parts = ["Arguments:   u (3 rows)", "Numbers:     dt", "Results:     w (3 rows), q (2 rows, updated)", "f32"];
    folder.run("explain kernels/step.graph --f32 --n 16").prints(&parts);
    folder.run("explain kernels/step.graph --alpha 2").fails(1, "--alpha and --beta");
    folder.run("run kernels/step.graph").fails(1, "`fsspmdm tune`");
    folder.write("bad.GRAPH", "argument u 3\nresult w = v\n");
    folder.run("explain bad.GRAPH").fails(1, "bad.GRAPH, line 2: v is neither");
}

#[test]
fn tune_checks_times_and_reports() {
    let folder = folder();
    let command = "tune kernels/step.graph --n 8,5 --blocks 7 --json r.json --html r.html --csv r.csv --wisdom w";
    folder.run(command).prints(&["N = 5, 7 block(s)", "a column", "the same bits as the interpreter", "(kept)"]);
    let case = &folder.json("r.json")["fused"][1];
    assert!(case["n"] == 8 && case["blocks"] == 7 && case["passed"] == true && case["kernels"][0]["role"] == "kept");
    assert!((case["column_seconds"].as_f64().unwrap() * 56.0 / case["seconds"].as_f64().unwrap() - 1.0).abs() < 1e-9);
    assert!(folder.read("r.html").contains("<span>step.graph</span>") && !folder.read("r.html").contains("<table"));
    assert_eq!(folder.read("r.csv").lines().filter(|line| line.starts_with("\"step.graph\"")).count(), 2);
    assert_eq!(case["from_wisdom"], false);
    folder.run(command).prints(&["Wrote w"]);
    let again = &folder.json("r.json")["fused"][1];
    // With only the portable kernel there is nothing to choose, and so nothing to remember.
    assert!(again["plan"] == case["plan"] && (again["from_wisdom"] == true || again["target"] == "portable"));
    folder.run("tune a.mtx --html kernels/step.graph").fails(1, "names a fused kernel");
    folder.run("tune kernels/step.graph --blocks 1000000000000000").fails(1, "of memory");
}

#[test]
fn tune_takes_kernels_beside_operators_and_keeps_their_names_as_text() {
    let folder = folder();
    folder.write("R&D.graph", "argument u 1\nresult w = -u");
    folder.write("bad.graph", "argument u 1\n<script>");
    folder.run("tune R&D.graph bad.graph a.mtx --f32 --blocks 1 --html r.html --json r.json").fails(1, "line 2");
    let (page, json) = (folder.read("r.html"), folder.json("r.json"));
    assert!(page.contains("D.graph") && !page.contains("R&D") && !page.contains("`<`") && page.contains("<table"));
    assert!(json["fused"][0]["precision"] == "f32" && json["results"][0]["name"] == "a.mtx");
}
