//! The options that the subcommands share.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fsspmdm::fused::{Fused, FusedBuilder, Graph};
use fsspmdm::{Builder, Effort, FsSpmdm, Layout, Operator, Scalar, Summation, Target};

/// The columns of B and C unless the user says otherwise: a panel as PyFR passes it.
pub const DEFAULT_N: usize = 40;

/// What every command needs to know about the product.
#[derive(Args)]
#[command(next_help_heading = "The product")]
pub struct Product {
    /// Scale A·B by X
    #[arg(long, value_name = "X", default_value = "1", allow_hyphen_values = true, value_parser = finite)]
    pub alpha: f64,
    /// Add X times what C holds [default: 0]
    #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = finite)]
    pub beta: Option<f64>,
    /// Compute in single precision
    #[arg(long)]
    pub f32: bool,
    /// Sum each row in column order, with no algebra
    #[arg(long)]
    pub plain: bool,
    /// The instruction set: avx2, avx512, neon or portable [default: this machine's best]
    #[arg(long, value_name = "T")]
    pub target: Option<Target>,
}

impl Product {
    /// alpha and beta in the element type. `default_beta` stands in if `--beta` was not given.
    pub fn scaling<T: Scalar>(&self, default_beta: f64) -> anyhow::Result<Scaling<T>> {
        let convert = |name, value| T::PRECISION.scalar(name, value).map(T::from_f64);
        let beta = self.beta.unwrap_or(default_beta);
        Ok(Scaling { alpha: convert("--alpha", self.alpha)?, beta: convert("--beta", beta)? })
    }

    /// Options that were not given are left to the library, which reads its environment variables.
    pub fn builder<'a, T: Scalar>(&self, a: &'a Operator, n: usize, scaling: Scaling<T>) -> Builder<'a, T> {
        let mut builder = FsSpmdm::builder(a, Layout::packed(n)).alpha(scaling.alpha).beta(scaling.beta);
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
        let is_scaled = self.alpha != 1.0 || self.beta.is_some_and(|beta| beta != 0.0);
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

#[derive(Args)]
pub struct Search {
    /// How hard to look for the fastest kernel: time nothing, time briefly, or time for up to seconds
    #[arg(long, value_name = "E", default_value = "measure", ignore_case = true, value_parser = efforts())]
    pub effort: Effort,
}

fn efforts() -> impl TypedValueParser<Value = Effort> {
    PossibleValuesParser::new(["estimate", "measure", "patient"]).try_map(|word| word.parse::<Effort>())
}

fn finite(text: &str) -> Result<f64, &'static str> {
    match text.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => Err("expected a finite number, such as -1, 0.5 or 2e-3"),
    }
}

pub fn columns(text: &str) -> Result<usize, &'static str> {
    match text.trim().parse() {
        Ok(0) | Err(_) => Err("expected a whole number from 1 up, in digits"),
        Ok(n) => Ok(n),
    }
}
