//! `fsspmdm tune`: what it takes, and what it leaves alone.

use serde_json::Value;

use crate::{A, Folder, Ran};

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

#[test]
fn searches_folders_and_goes_on_after_a_bad_file() {
    let folder = Folder::new();
    let files = [("ops/1.mtx", "junk"), ("ops/2.MTX", A), ("ops/in/3.mtx", A), ("ops/._2.mtx", ""), ("ops/notes", "")];
    files.iter().for_each(|(name, text)| folder.write(name, text));
    let ran = folder.run("tune ops ops/2.MTX --n 8,3,8 --json out.json").fails(1, "1.mtx, line 1");
    assert!(ran.output.contains("4 of 4") && ran.errors.lines().count() == 1, "{ran:?}");
    let report = folder.json("out.json");
    assert_eq!(each(&report["results"], "n"), [3, 8, 3, 8]);
    assert_eq!((&report["results"][0]["name"], each(&report["problems"], "path").len()), (&"2.MTX".into(), 1));
}

#[test]
fn a_job_too_large_for_memory_does_not_stop_the_others() {
    let ran = Folder::new().run("tune a.mtx --n 4,1000000000000000").fails(1, "of memory, but only");
    assert!(ran.output.contains("1 of 1"), "{ran:?}");
}

#[test]
fn reads_standard_input_and_writes_only_the_report_to_standard_output() {
    let ran = Ran::new(&mut Folder::new().fsspmdm("tune - --f32 --beta -1 --json -"), A).prints(&[]);
    let report: Value = serde_json::from_str(&ran.output).unwrap();
    assert_eq!(each(&report["results"], "name"), ["standard input"]);
    assert_eq!((&report["results"][0]["precision"], &report["options"]["beta"]), (&"f32".into(), &(-1.0).into()));
}

#[test]
fn empty_operators_have_reports() {
    let folder = Folder::new();
    folder.write("zero.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 0\n");
    folder.write("none.mtx", "%%MatrixMarket matrix coordinate real general\n0 0 0\n");
    folder.run("tune zero.mtx none.mtx --html out.html").prints(&["2 of 2"]);
    assert!(!folder.read("out.html").contains("NaN"));
}

#[test]
fn mistaken_outputs_are_refused_before_any_work() {
    let folder = Folder::new();
    folder.write("operator.txt", A);
    folder.write("empty/notes", "");
    for (arguments, message) in [
        ("--html a.mtx tet.mtx", "a.mtx names a matrix"),
        ("operator.txt --csv operator.txt", "already uses"),
        ("a.mtx --csv out --json ./out", "already uses"),
        ("a.mtx --csv - --json -", "already uses"),
        ("a.mtx --html nowhere/out.html", "folder does not exist"),
        ("a.mtx --html empty", "is a folder"),
        ("a.mtx --wisdom operator.txt", "operator.txt"),
        ("empty --html out", "no *.mtx"),
    ] {
        assert_eq!(folder.run(&format!("tune {arguments}")).fails(1, message).output, "");
    }
    assert_eq!((folder.read("a.mtx"), folder.read("operator.txt")), (A.into(), A.into()));
    assert!(!folder.path("out").exists());
}

#[test]
fn wisdom_holds_only_the_kept_plans_and_is_reused() {
    if fsspmdm::Target::detect() == fsspmdm::Target::Portable {
        return;
    }
    let folder = Folder::new();
    folder.run("tune tet.mtx --wisdom w --json first.json").prints(&["(plans: 1)"]);
    folder.run("tune tet.mtx a.mtx --wisdom w --json second.json").prints(&["(plans: 2)"]);
    let (first, second) = (folder.json("first.json"), folder.json("second.json"));
    assert_eq!(each(&second["results"], "from_wisdom"), [true, false]);
    assert_eq!(first["results"][0]["plan"], second["results"][0]["plan"]);
    let labels = each(&second["results"][0]["kernels"], "label");
    assert!(labels.iter().any(|label| label.as_str().unwrap().starts_with("dense")), "{labels:?}");
    assert_eq!(fsspmdm::wisdom::Wisdom::load(folder.path("w")).unwrap().len(), 2);
}

#[test]
fn prepares_the_layouts_that_python_looks_up() {
    let folder = Folder::new();
    folder.run("tune a.mtx --python").fails(2, "--wisdom");
    folder.run("tune a.mtx --n 5 --python --wisdom w").prints(&["Wrote w"]);
    let wisdom = folder.read("w");
    for key in ["n=5 layout=any", "n=1 layout=rows,1,1", "n=8 layout=any", "n=1000 layout=any"] {
        assert!(wisdom.contains(key), "{key} is not in {wisdom}");
    }
}
