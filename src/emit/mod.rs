//! Kernels as source text, in C, Rust, CUDA or OpenCL, with the bits of a handle. `docs/emit.md` has the details.
//!
//! ```
//! use fsspmdm::emit::{Language, Options};
//! use fsspmdm::{FsSpmdm, Layout, Operator};
//!
//! let a = Operator::from_entries((1, 2), [(0, 0, -0.5), (0, 1, 0.5)])?;
//! let source = FsSpmdm::<f64>::builder(&a, Layout::any(8)).emit(&Options::new(Language::C).name("slope"))?;
//! assert!(source.contains("void slope(ptrdiff_t n, const double *b, ptrdiff_t ldb, double *c, ptrdiff_t ldc)"));
//! # Ok::<(), fsspmdm::Error>(())
//! ```
//!
//! [`Builder::emit`](crate::Builder::emit), [`FusedBuilder::emit`](crate::fused::FusedBuilder::emit) and
//! [`Gemm::emit`](crate::gemm::Gemm::emit) write the source. [`registry::link`](crate::registry::link) hands the
//! compiled kernel back to the library, for systems that forbid generated code.

mod dialect;
mod gemm;
mod parameter;
mod print;
mod statements;
mod text;

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Result, within_limit};
pub(crate) use gemm::print_gemm;
pub(crate) use parameter::Parameter;
pub(crate) use print::{Subject, print};

/// The most operations, rows and columns together that an emitted kernel may have. Each is a line for a compiler.
pub const MAX_SIZE: usize = 1 << 20;

/// A language to write a kernel in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// C99, which is C++ too. It uses the widest vectors that the compiler is told of.
    C,
    /// Rust. It finds the CPU's widest vectors as it runs.
    Rust,
    /// CUDA, with a thread for each column.
    Cuda,
    /// OpenCL C, with a work-item for each column.
    OpenCl,
}

impl Language {
    /// Every language.
    pub const ALL: &[Self] = &[Self::C, Self::Rust, Self::Cuda, Self::OpenCl];
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.dialect().name)
    }
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|language| language.dialect().name.eq_ignore_ascii_case(text.trim()));
        found.copied().ok_or(Error::Setting {
            name: "the language",
            value: text.into(),
            expected: "c, rust, cuda or opencl",
        })
    }
}

/// How a kernel is written out. What it computes comes from its builder.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    language: Language,
    name: String,
    comment: String,
    columns: Option<usize>,
}

impl Options {
    /// For a kernel named `apply`, for any N.
    pub fn new(language: Language) -> Self {
        Self { language, name: "apply".into(), comment: String::new(), columns: None }
    }

    /// The function's name: ASCII letters, digits and single underscores, and no word of the language's own.
    pub fn name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Any text, for a comment at the top.
    pub fn comment(self, comment: &str) -> Self {
        Self { comment: comment.into(), ..self }
    }

    /// Makes C and Rust fastest on rows of `n` entries with no gaps. The function still takes any columns and strides,
    /// but once linked in it serves only handles for this N. It does not apply to GPUs or small GEMMs.
    pub fn columns(self, n: usize) -> Self {
        Self { columns: Some(n), ..self }
    }

    /// Refuses what emitting would, whatever the kernel: a name that the language cannot take, or an N out of range.
    pub fn check(&self) -> Result<()> {
        text::check_name(&self.name, self.language.dialect())?;
        if self.columns == Some(0) {
            return Err(Error::Setting { name: "N", value: "0".into(), expected: "at least 1" });
        }
        within_limit("N", self.columns.unwrap_or(0), i32::MAX as usize)
    }
}
