//! `fsspmdm explain`.

use crate::{A, Folder, Ran};

#[test]
fn shows_structure_counts_bound_and_plan_but_no_listing_unasked() {
    let parts = ["40×20 with 800 entries", "symmetries", "Plain:       800 products", "Error bound", "Plan:", "Code:"];
    let ran = Folder::new().run("explain tet.mtx --target avx2").prints(&parts);
    assert_eq!(ran.output.lines().count(), 7);
}

#[test]
fn disassembles_every_target_on_any_host() {
    let folder = Folder::new();
    for (target, marks) in [("avx2", ["vfmadd", "ymm"]), ("avx512", ["vfmadd", "zmm"]), ("neon", ["fmla", ".2d"])] {
        for plan in ["", "--plan dense,mr=3,nr=2", "--plan looped,nr=2,stores=non-temporal"] {
            let ran = folder.run(&format!("explain tet.mtx --n 37 --target {target} --ir --asm {plan}")).prints(&marks);
            assert!(ran.output.contains("Intermediate form:") && ran.output.trim_end().ends_with("ret"), "{ran:?}");
            assert!(!ran.output.contains(".word") && !ran.output.contains("(bad)"), "{ran:?}");
        }
    }
}

#[test]
fn says_when_there_is_no_code() {
    Ran::new(&mut Folder::new().fsspmdm("explain - --target portable --asm"), A).prints(&["none is generated"]);
    Folder::new().run("explain a.mtx --target avx2 --plan dense,mr=30").fails(1, "registers");
}
