//! A small GEMM as source. It has no program: its template is loops over tiles of C, with every size a constant.

use super::Options;
use super::print::{heading, type_blanks};
use super::text::{fill, literal};
use crate::base::error::{Error, Result};
use crate::kernels::gemm::Problem;

/// The sums of a tile fit 12 registers of 256 bits.
const TILE_ROWS: usize = 6;
const TILE_ROW_BYTES: usize = 64;

/// The options have been checked.
pub(crate) fn print_gemm(problem: &Problem, options: &Options) -> Result<String> {
    let dialect = options.language.dialect();
    let template = dialect.gemm_template.ok_or(Error::Emit("a small GEMM is written only in C or Rust"))?;
    if !problem.has_terms() {
        return Err(Error::Emit("alpha or a size is zero, so the product needs no kernel"));
    }
    let ([m, n, k], element) = (problem.oriented_sizes(), problem.precision.bytes());
    let [left, right, c] = problem.views([std::ptr::null(); 3]);
    let [a_length, b_length, c_length] = problem.matrices.map(|matrix| matrix.extent());
    let sizes = [
        ("m", m),
        ("n", n),
        ("k", k),
        ("tile rows", TILE_ROWS.min(m)),
        ("tile columns", (TILE_ROW_BYTES / problem.accumulation.bytes()).min(n)),
        ("left down", left.down / element),
        ("left across", left.across / element),
        ("right down", right.down / element),
        ("right across", right.across / element),
        ("c down", c.down / element),
        ("a length", a_length),
        ("b length", b_length),
        ("c length", c_length),
    ];
    let sizes = sizes.map(|(blank, size)| (blank, size.to_string()));
    let [alpha, beta] = [problem.alpha, problem.beta].map(|it| literal(it.get(), problem.accumulation, dialect));
    let ([left, right, _], description) = (problem.oriented(["a", "b", "c"]), problem.description());

    let mut values =
        vec![("kernel", &*options.name), ("description", &description), ("alpha", &alpha), ("beta", &beta)];
    values.extend([("left", left), ("right", right), ("stored", dialect.types[problem.precision as usize])]);
    values.extend(sizes.iter().map(|(blank, size)| (*blank, size.as_str())));
    values.extend(type_blanks(problem.accumulation, dialect));
    let contents = format!("C = alpha A B + beta C, where C overlaps neither factor.\n\n{}\n", problem.arithmetic());
    Ok(heading(options, &contents) + &fill(template, &values))
}
