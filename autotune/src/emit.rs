//! `fsspmdm emit`: a kernel as source text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fsspmdm::emit::{self, Language};
use fsspmdm::gemm::{Descriptor, Gemm};
use fsspmdm::{Order, Scalar, market};

use crate::files;
use crate::memory::{self, Room};
use crate::options::{self, DEFAULT_N, Product};
use crate::status::Status;
use crate::terminal::to_standard_output;

#[derive(clap::Args)]
#[command(
    mut_arg("target", |target| target.hide(true)),
    mut_arg("complex", |complex| complex.hide(true)),
    after_help = "The source needs nothing from this library, and gives the same bits as it does. In C it defines
  void NAME(ptrdiff_t n, const double *b, ptrdiff_t ldb, double *c, ptrdiff_t ldc)

Examples:
  fsspmdm emit A.mtx --lang c --name gradient --n 40 --out gradient.c
  fsspmdm emit kernel.graph --lang cuda --f32
  fsspmdm emit --gemm 13x5x7 --column-major --beta 1 --lang rust"
)]
pub struct Options {
    /// The operator: a Matrix Market file, compressed or not, or - for standard input. Or a fused kernel: *.graph
    #[arg(value_name = "A.mtx", required_unless_present = "gemm")]
    a: Option<PathBuf>,
    /// The language: c, rust, cuda or opencl
    #[arg(long, value_name = "L")]
    lang: Language,
    /// The function's name [default: made from the file's]
    #[arg(long)]
    name: Option<String>,
    /// Make C and Rust fastest on rows of N entries with no gaps. Once linked in, the kernel serves only this N
    #[arg(short, long, value_parser = options::columns)]
    n: Option<usize>,
    /// Where to write the source
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    out: PathBuf,
    /// Text for a comment at the top
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Option<String>,
    /// Write a small GEMM with no gaps, whose A comes with each call, instead
    #[arg(long, value_name = "MxNxK", value_parser = sizes, conflicts_with_all = ["a", "n", "plain"])]
    gemm: Option<[usize; 3]>,
    /// Store the GEMM's matrices as BLAS does
    #[arg(long, conflicts_with = "a")]
    column_major: bool,
    #[command(flatten)]
    pub product: Product,
}

pub fn emit<T: Scalar>(options: &Options) -> Result<Status> {
    ensure!(options.product.target.is_none(), "--target does not apply to source; tell its compiler instead");
    let Product { alpha, beta, complex, .. } = options.product;
    let is_complex = complex || alpha.im != 0.0 || beta.is_some_and(|beta| beta.im != 0.0);
    ensure!(!is_complex, "emitted kernels are real; for complex B and C alone, call one with twice the columns");
    let input = options.a.as_deref().filter(|path| !files::is_standard(path));
    files::check_output("--out", &options.out, input)?;
    let style = style(options, input);
    style.check()?;

    let source = match &options.a {
        Some(path) => of_file::<T>(path, &options.product, &style)?,
        None => of_gemm::<T>(options, &style)?,
    };
    if files::is_standard(&options.out) {
        to_standard_output(|output| output.write_all(source.as_bytes()))?;
    } else {
        market::write_whole_file(&options.out, |output| output.write_all(source.as_bytes()))?;
    }
    Ok(Status::Done)
}

fn style(options: &Options, input: Option<&Path>) -> emit::Options {
    let mut style = emit::Options::new(options.lang).comment(options.comment.as_deref().unwrap_or_default());
    if let Some(name) = &options.name {
        style = style.name(name);
    } else if let Some([m, n, k]) = options.gemm {
        style = style.name(&format!("gemm_{m}x{n}x{k}"));
    } else if let Some(stem) = input.and_then(Path::file_prefix) {
        let stem = stem.to_string_lossy();
        let words = stem.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let named = style.clone().name(&Vec::from_iter(words).join("_"));
        // Otherwise it keeps the library's default.
        if named.check().is_ok() {
            style = named;
        }
    }
    match options.n {
        Some(n) => style.columns(n),
        None => style,
    }
}

fn of_file<T: Scalar>(path: &Path, product: &Product, style: &emit::Options) -> Result<String> {
    if files::is_graph(path) {
        let graph = files::read_graph(path)?;
        Room::now().claim(memory::FOR_FUSED_CREATE, "this kernel")?;
        return product.fused_builder::<T>(&graph, DEFAULT_N)?.emit(style).context(files::name(path));
    }
    let scaling = product.scaling::<T>(0.0)?.converted::<T>();
    let a = files::read(path, market::read_operator_from)?.matrix;
    Room::now().claim(memory::for_create(&a), "this operator")?;
    product.builder(&a, DEFAULT_N, scaling).emit(style).context(files::name(path))
}

fn of_gemm<T: Scalar>(options: &Options, style: &emit::Options) -> Result<String> {
    let ([m, n, k], Product { alpha, beta, .. }) = (options.gemm.unwrap_or_default(), &options.product);
    let order = if options.column_major { Order::ColumnMajor } else { Order::RowMajor };
    Ok(Gemm::<T>::emit(
        &Descriptor::new(m, n, k).order(order).alpha(alpha.re).beta(beta.unwrap_or_default().re),
        style,
    )?)
}

fn sizes(text: &str) -> Result<[usize; 3], &'static str> {
    let sizes: Vec<usize> = text.split('x').map(options::columns).collect::<Result<_, _>>()?;
    sizes.try_into().map_err(|_| "expected three sizes, as in 13x5x7")
}
