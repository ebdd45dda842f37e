//! `fsspmdm run`.

use crate::{A, Folder, Ran, array};

/// B = [1 4; 2 5; 3 6], so that A·B = [7 16; -6 -15].
fn folder_with_b() -> Folder {
    let folder = Folder::new();
    folder.write("b.mtx", &array(3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    folder
}

#[test]
fn prints_candidates_winner_speed_and_error() {
    let folder = Folder::new();
    let ran =
        folder.run("run tet.mtx").prints(&["N = 40, f64", "Candidates", "Winner:", "GFLOP/s", "Error:", "passed"]);
    assert_eq!(ran.errors, "");
    folder.run("run tet.mtx --f32 --n 301 --alpha -2e-3 --beta -.5").prints(&["N = 301, f32", "C: random", "passed"]);
    folder.run("run tet.mtx --plain --effort estimate").prints(&["Structure: none used", "(limit 22)", "passed"]);
    folder.run("run tet.mtx --target portable --plan portable,nc=8").prints(&["Winner: portable nc=8", "passed"]);
}

#[test]
fn writes_the_product() {
    let folder = folder_with_b();
    folder.run("run a.mtx --b b.mtx --out c.mtx").prints(&["N = 2,"]);
    assert_eq!(folder.read("c.mtx"), array(2, &[7.0, -6.0, 16.0, -15.0]));
    folder.run("run a.mtx --b b.mtx --c c.mtx --out c.mtx").prints(&["beta = 1.0"]);
    assert_eq!(folder.read("c.mtx"), array(2, &[14.0, -12.0, 32.0, -30.0]));
    folder.run("run a.mtx --b b.mtx --c c.mtx --out c.mtx --alpha -1 --beta 2 --f32").prints(&[]);
    assert_eq!(folder.read("c.mtx"), array(2, &[21.0, -18.0, 48.0, -45.0]));
}

#[test]
fn pipes_carry_only_matrices_and_a_missing_c_is_zero() {
    let ran = Ran::new(&mut folder_with_b().fsspmdm("run - --b b.mtx --beta 3 --out -"), A).prints(&[]);
    assert_eq!(ran.output, array(2, &[7.0, -6.0, 16.0, -15.0]));
    assert!(ran.errors.contains("C: zeros"));
}

#[test]
fn a_nan_reaches_only_the_rows_that_read_it() {
    let ran = Ran::new(&mut Folder::new().fsspmdm("run a.mtx --b - --out -"), &array(3, &[1.0, f64::NAN, 3.0]));
    assert_eq!(ran.prints(&[]).output, array(2, &[7.0, f64::NAN]));
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let folder = folder_with_b();
    for arguments in ["run a.mtx --b b.mtx --out c.mtx", "run a.mtx --n 9999 --out -"] {
        let writer = std::io::pipe().unwrap().1;
        let ran = Ran::new(folder.fsspmdm(arguments).stdout(writer), "").prints(&[]);
        assert!(!ran.errors.contains("error:"), "{ran:?}");
    }
    assert!(folder.path("c.mtx").exists());
}

#[test]
fn refusals_name_their_cause() {
    let folder = folder_with_b();
    folder.write("bad.mtx", &A.replace("1 3 2", "1 3 \x1b[2J"));
    folder.write("huge.mtx", &array(3, &[1.0, 1e300, 1.0]));
    for (arguments, message) in [
        ("missing\x07.mtx", "missing\\u{7}.mtx: "),
        ("bad.mtx", "bad.mtx, line 4"),
        (".", "is a folder"),
        ("a.mtx --b b.mtx --n 5", "--n is 5, but b.mtx has 2 columns"),
        ("a.mtx --b b.mtx --c a.mtx", "b.mtx has 2 columns, but a.mtx has 3"),
        ("a.mtx --b a.mtx", "so B must have 3 rows"),
        ("- --b -", "only one of"),
        ("a.mtx --f32 --b huge.mtx", "row 2, column 1 is too large for f32"),
        ("a.mtx --f32 --alpha 1e-60", "outside the range of f32"),
        ("a.mtx --out nowhere/c.mtx", "folder does not exist"),
        ("a.mtx --out ./a.mtx", "already uses this file"),
        ("a.mtx --n 1000000000000000", "of memory, but only"),
    ] {
        folder.run(&format!("run {arguments}")).fails(1, message);
    }
    assert_eq!(folder.read("a.mtx"), A);
}

#[test]
#[cfg(target_os = "linux")]
fn the_address_space_limit_is_respected() {
    let folder = Folder::new();
    let limited = |n: &str| {
        let script = r#"ulimit -v 400000 && exec "$0" run a.mtx --n "$1""#;
        Ran::new(folder.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_fsspmdm"), n]), "")
    };
    limited("20000000").fails(1, "address-space limit");
    limited("40").prints(&["passed"]);
}

#[cfg(unix)]
#[test]
fn a_log_that_standard_output_appends_to_gains_the_result_alone() {
    let folder = Folder::new();
    folder.write("b.mtx", &array(3, &[1.0, 2.0, 3.0]));
    folder.write("log", "earlier\n");
    let log = std::fs::File::options().append(true).open(folder.path("log")).unwrap();
    let ended = folder.fsspmdm("run a.mtx --b b.mtx --out /dev/stdout").stdout(log).output().unwrap();
    assert!(ended.status.success() && String::from_utf8_lossy(&ended.stderr).contains("passed"), "{ended:?}");
    assert_eq!(folder.read("log"), format!("earlier\n{}", array(2, &[7.0, -6.0])));
}
