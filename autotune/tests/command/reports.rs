//! The HTML, JSON and CSV reports.

use std::collections::HashMap;

use crate::Folder;

fn csv_rows(text: &str) -> Vec<HashMap<String, String>> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

#[test]
fn figures_follow_from_the_race_and_agree_between_reports() {
    let folder = Folder::new();
    folder.run("tune tet.mtx --json out.json --csv out.csv --html out.html").prints(&["Wrote out.html"]);
    let (report, page) = (folder.json("out.json"), folder.read("out.html"));
    let result = &report["results"][0];
    let figure = |name: &str| result[name].as_f64().unwrap();
    let kernels = result["kernels"].as_array().unwrap();
    let fastest = |roles: &[&str]| {
        let in_role = kernels.iter().filter(|kernel| roles.iter().any(|role| kernel["role"] == *role));
        in_role.filter_map(|kernel| kernel["seconds"].as_f64()).fold(f64::INFINITY, f64::min)
    };
    let kept = fastest(&["kept"]);
    let row = &csv_rows(&folder.read("out.csv"))[0];
    for (name, expected) in [
        ("seconds", kept),
        ("gflops", 2e-9 * 800.0 * 40.0 / kept),
        ("speedup", fastest(&["plain", "portable"]) / kept),
        ("executed_gflops", 1e-9 * (2.0 * figure("products") + figure("additions")) * 40.0 / kept),
        ("bandwidth_share", 1e-9 * 60.0 * 40.0 * 8.0 / kept / figure("bandwidth_gb_per_second")),
    ] {
        let found = [figure(name), row[name].parse().unwrap()];
        assert!(found.iter().all(|found| (found / expected - 1.0).abs() < 1e-9), "{name}: {found:?}, not {expected}");
    }
    assert!(figure("products") < figure("plain_products") && result["passed"] == true);
    assert!(kernels.iter().all(|kernel| page.contains(kernel["label"].as_str().unwrap())));
    assert!(["plain sparse 1x", "plain sparse 2x", "plain dense"].iter().all(|label| page.contains(label)));
    assert!(!page.contains(" src=") && !page.contains("href=\"http") && !page.contains("url("));
}

#[test]
fn kernels_that_were_not_built_say_why() {
    let folder = Folder::new();
    folder.run("tune a.mtx --target portable --html out.html").prints(&[]);
    let kernels = "plain sparse 1x, plain sparse 2x, plain dense, sparse 1x, sparse 2x, dense";
    assert!(folder.read("out.html").contains(&format!("No bar for {kernels}: no code is generated")));
}

#[test]
fn no_note_denies_a_bar_that_is_there() {
    if fsspmdm::Target::detect() == fsspmdm::Target::Portable {
        return;
    }
    let folder = Folder::new();
    folder.write("vast.mtx", "%%MatrixMarket matrix coordinate real general\n2000 2000 2\n1 1 2\n9 7 3\n");
    folder.run("tune vast.mtx --n 8 --html out.html").prints(&[]);
    let page = folder.read("out.html");
    assert!(page.contains("\nplain dense\n") && page.contains("The bar for plain dense is forced"));
    assert!(!page.lines().any(|line| line.contains("No bar for") && line.contains("dense")));
}

#[test]
fn each_width_has_a_heading_and_links_both_ways() {
    let folder = Folder::new();
    folder.run("tune a.mtx tet.mtx --n 4,8 --effort estimate --html out.html").prints(&[]);
    let page = folder.read("out.html");
    for (operator, n) in [(1, 4), (1, 8), (2, 4), (2, 8)] {
        let line_after = |start: String| page.split_once(&start).unwrap().1.lines().next().unwrap().to_owned();
        assert!(line_after(format!("id=\"row-{operator}-{n}\"")).contains(&format!("#case-{operator}-{n}\"")));
        let heading = line_after(format!("id=\"case-{operator}-{n}\">\n<h3>"));
        assert!(heading.contains(&format!("N = {n}")) && heading.contains(&format!("#row-{operator}-{n}\"")));
    }
    for link in page.split("href=\"#").skip(1) {
        let name = link.split_once('"').unwrap().0;
        assert_eq!(page.matches(&format!(" id=\"{name}\"")).count(), 1, "{name}");
    }
}

#[test]
fn plan_labels_are_explained_for_operators_and_fused_kernels() {
    let folder = Folder::new();
    folder.write("k.graph", include_str!("../../../data/hex-p2-mass.graph"));
    folder.write("hex-p2-interpolation.mtx", include_str!("../../../data/hex-p2-interpolation.mtx"));
    for input in ["a.mtx", "k.graph --blocks 1"] {
        folder.run(&format!("tune {input} --n 4 --effort estimate --html out.html")).prints(&[]);
        let page = folder.read("out.html");
        assert!(["href=\"#plans\"", "<dt>looped<dd>", "<dt>reuse=<dd>"].iter().all(|part| page.contains(part)));
    }
}

#[test]
fn it_is_said_when_no_report_is_written() {
    let folder = Folder::new();
    folder.write("bad.mtx", "no matrix");
    folder.run("tune bad.mtx missing.mtx --html out.html").fails(1, "no report was written");
    assert!(!folder.path("out.html").exists());
    for arguments in ["tune bad.mtx", "tune bad.mtx a.mtx --html out.html"] {
        assert!(!folder.run(arguments).fails(1, "bad.mtx").errors.contains("no report"));
    }
}

#[test]
#[cfg(unix)]
fn names_and_comments_stay_text() {
    let folder = Folder::new();
    let name = "=<img src=x onerror=\"f()\">\x1b[2J\n.mtx";
    folder.write(name, &crate::A.replacen('\n', "\n% @SUM(1);-2 <script>f()</script>\x07\n% & more\n", 1));
    folder.write("+<b>bad.mtx", "%%MatrixMarket <i>");
    folder.run("tune . --html out.html --csv out.csv --json out.json").fails(1, "bad.mtx");

    let page = folder.read("out.html");
    assert!(["<img", "<script>f", "<b>bad", "Market <i>", "\x1b", "\x07"].iter().all(|markup| !page.contains(markup)));
    assert!(page.contains("img src=x onerror="));
    let shown = "=<img src=x onerror=\"f()\">\\u{1b}[2J\\n.mtx";
    let rows = csv_rows(&folder.read("out.csv"));
    assert_eq!(rows[0]["name"], format!("'{shown}"));
    assert_eq!(rows[0]["comments"], "'@SUM(1);'-2 <script>f()</script>\\u{7} & more");
    assert!(rows.last().unwrap()["problem"].contains("line 1"));
    assert_eq!(folder.json("out.json")["results"][0]["name"], shown);
}
