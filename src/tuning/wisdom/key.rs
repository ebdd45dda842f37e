//! Keys: all that a plan's speed depends on, as text. Users' files hold them, so their spelling never changes.

use num_complex::Complex;

use crate::base::target::Target;
use crate::kernels::plan::{Kernel, Stores};
use crate::math::graph::Graph;
use crate::math::program::{ComplexScaling, Summation};
use crate::matrix::operator::Operator;
use crate::matrix::signature::{Operand, Signature};
use crate::matrix::storage::Order;
use crate::system::fork::Lazy;

pub(super) const DIGEST_BYTES: usize = 16;

pub(super) fn hasher() -> blake2b_simd::State {
    blake2b_simd::Params::new().hash_length(DIGEST_BYTES).to_state()
}

/// What a create asks of wisdom.
pub(crate) struct Question<'a> {
    pub a: &'a Operator,
    pub scaling: ComplexScaling,
    pub summation: Summation,
    pub updatable: bool,
    pub signature: &'a Signature,
    pub stores: Stores,
    pub only: Option<(Kernel, Option<usize>)>,
    /// The name of the user's own.
    pub micro_kernel: Option<&'a str>,
    pub target: Target,
}

impl Question<'_> {
    /// The key of the sums, and that of the plan but for its effort.
    pub(super) fn keys(&self) -> (String, String) {
        let Self { a, scaling: ComplexScaling { precision, alpha, beta }, stores, target, .. } = self;
        let ((m, k), operator) = (a.shape(), digest(a, !self.updatable));
        let [alpha, beta] = [alpha, beta].map(spelled);
        let product = format!("m={m} k={k} operator={operator} type={precision} alpha={alpha} beta={beta}");

        let &Signature { ref operands, is_fixed, format, .. } = self.signature;
        let (b, c) = (operands[0].storage, operands[1].storage);
        let elements = match format.parts {
            2 => " elements=complex",
            _ if format.precision != *precision => " elements=f32",
            _ => "",
        };
        let layout = match (is_fixed, b.order) {
            (false, _) => "any".into(),
            (true, Order::RowMajor) => format!("rows,{},{}", b.leading, c.leading),
            (true, Order::ColumnMajor) => format!("columns,{},{}", b.leading, c.leading),
        };
        let summation = match self.summation {
            _ if self.updatable => "updatable",
            Summation::Fast => "fast",
            Summation::Plain => "plain",
        };
        let only = match self.only {
            None => String::new(),
            Some((kernel, None)) => format!(" only={kernel}"),
            Some((kernel, Some(nr))) => format!(" only={kernel},{nr}"),
        };
        let custom = self.micro_kernel.map_or(String::new(), |name| format!(" micro-kernel={name}"));
        let options =
            format!("n={} layout={layout}{elements} summation={summation} stores={stores}{only}{custom}", b.columns);
        let plan = format!("{product} {options} target={target} cpu={}", *CPU);
        (product, plan)
    }
}

/// What the create of a fused kernel asks of wisdom.
pub(crate) struct GraphQuestion<'a> {
    pub graph: &'a Graph,
    pub summation: Summation,
    pub signature: &'a Signature,
    pub target: Target,
}

impl GraphQuestion<'_> {
    /// The key of the plan, but for its effort.
    pub(super) fn key(&self) -> String {
        let Self { graph, signature, target, .. } = self;
        let mut state = hasher();
        for word in graph.parts().as_words() {
            state.update(&word.to_le_bytes());
        }
        for matrix in &graph.parts().matrices {
            state.update(digest(matrix, true).as_bytes());
        }
        let (operator, precision, n) = (state.finalize().to_hex(), signature.format.precision, signature.columns());
        let mut layout = Vec::new();
        for Operand { storage, .. } in &signature.operands {
            layout.push(format!(
                "{},{}",
                if storage.order == Order::RowMajor { "rows" } else { "columns" },
                storage.leading
            ));
        }
        // Calls of about the same size are best run in the same way.
        let (layout, blocks) = (layout.join(","), 1usize << signature.graph_blocks.unwrap_or(1).ilog2());
        let summation = if self.summation == Summation::Plain { "plain" } else { "fast" };
        let options = format!("n={n} blocks={blocks} layout={layout} summation={summation}");
        format!("kind=fused operator={operator} type={precision} {options} target={target} cpu={}", *CPU)
    }
}

/// As in `2` or `1.0-0.5i`.
fn spelled(Complex { re, im }: &Complex<f64>) -> String {
    if *im == 0.0 { format!("{re}") } else { format!("{re:?}{im:+?}i") }
}

/// BLAKE2b of each factor's sizes, row starts, columns and perhaps values, all little-endian. A complex factor goes on
/// with the word `imaginary`, which no size starts like, and perhaps those parts.
fn digest(a: &Operator, with_values: bool) -> String {
    fn feed<T: Copy, const N: usize>(state: &mut blake2b_simd::State, items: &[T], bytes: impl Fn(T) -> [u8; N]) {
        for chunk in items.chunks(1024) {
            state.update(chunk.iter().map(|&item| bytes(item)).collect::<Vec<_>>().as_flattened());
        }
    }
    let mut state = hasher();
    for (factor, imaginary) in a.factors().zip(a.imaginary_parts()) {
        feed(&mut state, &[factor.rows(), factor.cols(), factor.nnz()], |size| (size as u64).to_le_bytes());
        let (starts, columns, values) = factor.into_raw_storage();
        feed(&mut state, starts, u32::to_le_bytes);
        feed(&mut state, columns, u32::to_le_bytes);
        feed(&mut state, if with_values { values } else { &[] }, f64::to_le_bytes);
        if let Some(parts) = imaginary {
            state.update(b"imaginary");
            feed(&mut state, if with_values { parts } else { &[] }, f64::to_le_bytes);
        }
    }
    state.finalize().to_hex().to_string()
}

static CPU: Lazy<String> = Lazy::new(|| {
    let name = cpu_name().unwrap_or_else(|| format!("{} {}", std::env::consts::ARCH, std::env::consts::OS));
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
});

/// Virtual machines give many generations one brand, so the family and model follow it.
#[cfg(target_arch = "x86_64")]
fn cpu_name() -> Option<String> {
    let cpuid = raw_cpuid::CpuId::new();
    let (brand, features) = (cpuid.get_processor_brand_string(), cpuid.get_feature_info()?);
    let brand = brand.as_ref().map_or("x86", |brand| brand.as_str());
    Some(format!("{brand} {} {}", features.family_id(), features.model_id()))
}

/// Linux on Arm publishes the register that identifies the core.
#[cfg(not(target_arch = "x86_64"))]
fn cpu_name() -> Option<String> {
    let midr = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1").ok()?;
    Some(format!("arm {midr}"))
}
