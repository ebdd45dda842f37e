//! `fsspmdm emit`.

use crate::{A, Folder, Ran};

#[test]
fn writes_each_language_under_a_name_from_the_file() {
    let folder = Folder::new();
    let c = "void tet(ptrdiff_t n, const double *b, ptrdiff_t ldb, double *c, ptrdiff_t ldc)";
    folder.run("emit tet.mtx --lang c").prints(&[c, "n=any"]);
    folder.run("emit a.mtx --lang rust --name slope --n 40").prints(&["pub fn slope(", "n=40"]);
    folder.run("emit a.mtx --lang cuda --f32 --alpha -2").prints(&["__global__ void a(", "6.0f"]);
    Ran::new(&mut folder.fsspmdm("emit - --lang opencl"), A).prints(&["__kernel void apply("]);
    folder.write("div.mtx", A);
    folder.run("emit div.mtx --lang c").prints(&["void apply("]);
}

#[test]
fn writes_fused_kernels_and_small_gemms_to_files() {
    let folder = Folder::new();
    folder.write("my step.graph", "argument u 3\nnumber dt\nupdate u = u * dt");
    Ran::new(folder.fsspmdm("emit --lang c --out step.c").arg("my step.graph"), "").prints(&[]);
    assert!(folder.read("step.c").contains("void my_step(ptrdiff_t n, double in_dt, double *inout_u, ptrdiff_t ld_u)"));
    folder.run("emit --gemm 3x4x5 --column-major --beta 1 --lang c").prints(&["void gemm_3x4x5(", "column-major"]);
}

#[test]
fn refuses_mistakes_and_leaves_the_input_alone() {
    let folder = Folder::new();
    folder.run("emit a.mtx --lang go").fails(2, "c, rust, cuda or opencl");
    folder.run("emit --gemm 3x4 --lang c").fails(2, "three sizes");
    folder.run("emit a.mtx --lang c --name a(){}").fails(1, "the kernel's name");
    folder.run("emit a.mtx --lang c --alpha 1+2i").fails(1, "are real");
    folder.run("emit a.mtx --lang c --out a.mtx").fails(1, "already uses this file");
    assert_eq!(folder.read("a.mtx"), A);
}
