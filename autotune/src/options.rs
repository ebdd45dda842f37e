//! The options that the subcommands share.

use std::fmt;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fsspmdm::fused::{Fused, FusedBuilder, Graph};
use fsspmdm::{Builder, Complex, Effort, Element, FsSpmdm, Layout, Operator, Scalar, Summation, Target};

/// The columns of B and C unless the user says otherwise: a panel as PyFR passes it.
pub const DEFAULT_N: usize = 40;

/// What every command needs to know about the product.
#[derive(Args)]
#[command(next_help_heading = "The product")]
pub struct Product {
    /// Scale A·B by X, which may be complex, as in 1+2i
    #[arg(long, value_name = "X", default_value = "1", allow_hyphen_values = true, value_parser = finite)]
    pub alpha: Complex<f64>,
    /// Add X times what C holds [default: 0]
    #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = finite)]
    pub beta: Option<Complex<f64>>,
    /// Compute in single precision
    #[arg(long)]
    pub f32: bool,
    /// Make B and C complex even if A, alpha, beta and their files are real
    #[arg(long)]
    pub complex: bool,
    /// Sum each row in column order, with no algebra
    #[arg(long)]
    pub plain: bool,
    /// The instruction set: avx2, avx512, neon or portable [default: this machine's best]
    #[arg(long, value_name = "T")]
    pub target: Option<Target>,
}

impl Product {
    /// alpha and beta with parts of the type `T`. `default_beta` stands in if `--beta` was not given.
    pub fn scaling<T: Scalar>(&self, default_beta: f64) -> anyhow::Result<Scaling<Complex<T>>> {
        let convert = |name, Complex { re, im }| -> fsspmdm::Result<_> {
            Ok(Complex::new(T::from_f64(T::PRECISION.scalar(name, re)?), T::from_f64(T::PRECISION.scalar(name, im)?)))
        };
        let beta = self.beta.unwrap_or(default_beta.into());
        Ok(Scaling { alpha: convert("--alpha", self.alpha)?, beta: convert("--beta", beta)? })
    }

    /// Whether this operator, or an option, calls for complex B and C.
    pub fn is_complex(&self, a: &Operator) -> bool {
        a.is_complex() || self.complex || self.alpha.im != 0.0 || self.beta.is_some_and(|beta| beta.im != 0.0)
    }

    /// Options that were not given are left to the library, which reads its environment variables.
    pub fn builder<'a, T: Element>(&self, a: &'a Operator, n: usize, scaling: Scaling<T>) -> Builder<'a, T> {
        self.builder_for(a, Layout::packed(n), scaling)
    }

    pub fn builder_for<'a, T: Element>(&self, a: &'a Operator, layout: Layout, scaling: Scaling<T>) -> Builder<'a, T> {
        let Scaling { alpha, beta } = scaling.converted();
        let mut builder = FsSpmdm::builder(a, layout).complex_alpha(alpha).complex_beta(beta);
        if self.plain {
            builder = builder.summation(Summation::Plain);
        }
        if let Some(target) = self.target {
            builder = builder.target(target);
        }
        builder
    }

    /// The same for a fused kernel.
    pub fn fused_builder<'a, T: Scalar>(&self, graph: &'a Graph, n: usize) -> anyhow::Result<FusedBuilder<'a, T>> {
        let is_scaled = self.alpha != Complex::ONE || self.beta.is_some_and(|beta| beta != Complex::ZERO);
        anyhow::ensure!(!self.complex, "--complex does not apply to a fused kernel, whose data is real");
        anyhow::ensure!(!is_scaled, "--alpha and --beta do not apply to a fused kernel; write them in its text");
        let mut builder = Fused::builder(graph, n);
        if self.plain {
            builder = builder.summation(Summation::Plain);
        }
        if let Some(target) = self.target {
            builder = builder.target(target);
        }
        Ok(builder)
    }
}

#[derive(Clone, Copy)]
pub struct Scaling<T> {
    pub alpha: T,
    pub beta: T,
}

impl<T: Element> Scaling<T> {
    /// The same in another type. A real one takes the real parts.
    pub fn converted<U: Element>(self) -> Scaling<U> {
        Scaling { alpha: U::from_complex(self.alpha.to_complex()), beta: U::from_complex(self.beta.to_complex()) }
    }
}

impl<T: Element> fmt::Display for Scaling<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scaling::<Complex<T::Real>> { alpha, beta } = self.converted();
        for (name, Complex { re, im }) in [("alpha", alpha), (", beta", beta)] {
            write!(f, "{name} = {re:?}")?;
            if im != T::Real::default() {
                write!(f, "{im:+?}i")?;
            }
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Search {
    /// How hard to look for the fastest kernel: time nothing, time briefly, or time for up to seconds
    #[arg(long, value_name = "E", default_value = "measure", ignore_case = true, value_parser = efforts())]
    pub effort: Effort,
}

fn efforts() -> impl TypedValueParser<Value = Effort> {
    PossibleValuesParser::new(["estimate", "measure", "patient"]).try_map(|word| word.parse::<Effort>())
}

/// Python prints a complex number with a `j`, and in brackets.
fn finite(text: &str) -> Result<Complex<f64>, &'static str> {
    let text = text.trim();
    let text = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
    match text.parse::<Complex<f64>>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => Err("expected a finite number, such as -1, 0.5, 2e-3 or 1+2i"),
    }
}

pub fn columns(text: &str) -> Result<usize, &'static str> {
    match text.trim().parse() {
        Ok(0) | Err(_) => Err("expected a whole number from 1 up, in digits"),
        Ok(n) => Ok(n),
    }
}
