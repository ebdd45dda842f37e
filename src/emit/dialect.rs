//! All that differs between the languages. The text around the statements is in `templates`.

use super::Language;

/// In the forms of expressions, `${a}` to `${d}` are variables, and `${k}` is a number.
pub(super) struct Dialect {
    pub name: &'static str,
    pub template: &'static str,
    /// For a small GEMM, if the language has one.
    pub gemm_template: Option<&'static str>,
    /// Names that a kernel cannot have. `word*` stands for all that start so, and `word+` takes in `wordf` and `word4`.
    pub reserved: &'static [&'static str],
    /// The names of f32 and f64.
    pub types: [&'static str; 2],
    pub f32_suffix: &'static str,
    /// The blanks of the template that have an item for each parameter.
    pub lists: &'static [List],
    pub indent: &'static str,
    /// Some `${variables}`, each of which is written as `variable` says.
    pub declaration: &'static str,
    pub variable: &'static str,
    pub load: &'static str,
    pub store: &'static str,
    /// `${k}` in every column.
    pub number: &'static str,
    pub negate: &'static str,
    pub add: &'static str,
    pub subtract: &'static str,
    /// Neither this nor `multiply` may be fused with a later addition.
    pub scale: &'static str,
    pub multiply: &'static str,
    pub accumulate: &'static str,
    pub multiply_add: &'static str,
    pub divide: &'static str,
    pub root: &'static str,
    /// `${c}` if `${a} ${test} ${b}`, and otherwise `${d}`.
    pub choose: &'static str,
}

pub(super) struct List {
    pub blank: &'static str,
    /// For a matrix that is only read, one that is written, and a number. An empty form leaves the parameter out.
    pub forms: [&'static str; 3],
    pub separator: &'static str,
}

const fn list(blank: &'static str, forms: [&'static str; 3], separator: &'static str) -> List {
    List { blank, forms, separator }
}

/// The same form for all matrices.
const fn arguments(blank: &'static str, matrix: &'static str, number: &'static str) -> List {
    list(blank, [matrix, matrix, number], ", ")
}

impl Language {
    pub(super) fn dialect(self) -> &'static Dialect {
        match self {
            Self::C => &C,
            Self::Rust => &RUST,
            Self::Cuda => &CUDA,
            Self::OpenCl => &OPENCL,
        }
    }
}

/// The keywords of C and C++, and what their standard headers declare that a kernel might be called.
const C_WORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char+ class compl concept \
    const const_cast consteval constexpr constinit continue co_await co_return co_yield decltype default delete do \
    double+ dynamic_cast else enum explicit export extern false float+ for friend goto if inline int+ long+ mutable \
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast \
    requires restrict return short+ signed sizeof static static_assert static_cast struct switch template this \
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while \
    xor xor_eq main std linux unix NULL NAN INFINITY ptrdiff_t size_t offsetof assert abort abs acos+ acosh+ asin+ asinh+ \
    atan+ atanh+ calloc cbrt+ ceil+ conj+ copysign+ cos+ cosh+ div drem erf+ erfc+ exit exp+ expm1 fabs+ fdim+ finite \
    floor+ fma+ fmax+ fmin+ fmod+ free frexp+ gamma+ hypot+ index isfinite isinf isnan j0 j1 jn labs ldexp+ ldiv lgamma+ \
    log+ log1p logb+ malloc memcpy memmove memset modf+ nan+ pow+ printf qsort rand random realloc remainder+ rint+ \
    round+ scalb select signbit sin+ sincos+ sinh+ sqrt+ system tan+ tanh+ tgamma+ trunc+ y0 y1 yn";

const GPU_WORDS: &str = "half+ uchar+ uint+ ulong+ ushort+ max min rsqrt+ norm+";

const C: Dialect = Dialect {
    name: "c",
    template: include_str!("templates/kernel.c.in"),
    gemm_template: Some(include_str!("templates/gemm.c.in")),
    reserved: &[C_WORDS, "FS_* fs_*"],
    types: ["float", "double"],
    f32_suffix: "f",
    lists: &[
        list(
            "parameters",
            ["const ${T} *${name}, ptrdiff_t ${ld}", "${T} *${name}, ptrdiff_t ${ld}", "${T} ${name}"],
            ", ",
        ),
        list("all used", ["(void)${name}, (void)${ld}", "(void)${name}, (void)${ld}", "(void)${name}"], ", "),
        arguments("arguments", "${name}, ${ld}", "${name}"),
        arguments("usual arguments", "${name}, ${usual ld}", "${name}"),
        arguments("arguments at j", "${name} + j, ${ld}", "${name}"),
        arguments(
            "linked arguments",
            "(${T} *)fs_starts[${operand}], fs_strides[${operand}]",
            "((${T} *)fs_starts[${operand}])[${row} * fs_strides[${operand}]]",
        ),
    ],
    indent: "  ",
    declaration: "FS_VECTOR ${variables};",
    variable: "${a}",
    load: "FS_LOAD(${name} + ${row} * ${ld})",
    store: "FS_STORE(${name} + ${row} * ${ld}, ${a})",
    number: "FS_ALL(${k})",
    negate: "-${a}",
    add: "${a} + ${b}",
    subtract: "${a} - ${b}",
    scale: "FS_ALL(${k}) * ${a}",
    multiply: "${a} * ${b}",
    accumulate: "FS_FMA(FS_ALL(${k}), ${a}, ${b})",
    multiply_add: "FS_FMA(${a}, ${b}, ${c})",
    divide: "${a} / ${b}",
    root: "FS_SQRT(${a})",
    choose: "FS_CHOOSE(${a} ${test} ${b}, ${c}, ${d})",
};

const MOVES: List = list("moves", ["${name} += j;", "${name} += j;", ""], " ");

const OPENCL: Dialect = Dialect {
    name: "opencl",
    template: include_str!("templates/kernel.cl.in"),
    gemm_template: None,
    reserved: &[
        C_WORDS,
        GPU_WORDS,
        "kernel global local constant generic uniform pipe read_only write_only read_write complex imaginary quad \
         all any barrier clamp clz cross degrees distance dot fract hadd length mad+ mix normalize popcount prefetch \
         radians rotate shuffle+ sign smoothstep step upsample vload* vstore* get_* convert_* as_* atomic_* native_* cl_*",
    ],
    lists: &[
        list(
            "parameters",
            [
                "__global const ${T} *restrict ${name}, long ${ld}",
                "__global ${T} *restrict ${name}, long ${ld}",
                "${T} ${name}",
            ],
            ", ",
        ),
        MOVES,
    ],
    declaration: "${T} ${variables};",
    load: "${name}[${row} * ${ld}]",
    store: "${name}[${row} * ${ld}] = ${a}",
    number: "${k}",
    scale: "${k} * ${a}",
    accumulate: "fma(${k}, ${a}, ${b})",
    multiply_add: "fma(${a}, ${b}, ${c})",
    root: "sqrt(${a})",
    choose: "(${a} ${test} ${b} ? ${c} : ${d})",
    ..C
};

/// The compiler never fuses or approximates the functions that name their rounding.
const CUDA: Dialect = Dialect {
    name: "cuda",
    template: include_str!("templates/kernel.cu.in"),
    reserved: &[C_WORDS, GPU_WORDS, "blockDim blockIdx gridDim threadIdx warpSize dim3 clock cuda* atomic* make_*"],
    lists: &[
        list(
            "parameters",
            [
                "const ${T} *__restrict__ ${name}, ptrdiff_t ${ld}",
                "${T} *__restrict__ ${name}, ptrdiff_t ${ld}",
                "${T} ${name}",
            ],
            ", ",
        ),
        MOVES,
    ],
    scale: "__${f or d}mul_rn(${k}, ${a})",
    multiply: "__${f or d}mul_rn(${a}, ${b})",
    accumulate: "fma${f}(${k}, ${a}, ${b})",
    multiply_add: "fma${f}(${a}, ${b}, ${c})",
    divide: "__${f or d}div_rn(${a}, ${b})",
    root: "__${f or d}sqrt_rn(${a})",
    ..OPENCL
};

const RUST: Dialect = Dialect {
    name: "rust",
    template: include_str!("templates/kernel.rs.in"),
    gemm_template: Some(include_str!("templates/gemm.rs.in")),
    reserved: &[
        "abstract as async await become box break const continue crate do dyn else enum extern false final fn \
        for gen if impl in let loop macro match mod move mut override priv pub ref return self Self static struct super \
        trait true try type typeof unsafe unsized use virtual where while yield main core std f32 f64 usize isize str",
    ],
    types: ["f32", "f64"],
    f32_suffix: "",
    lists: &[
        list("slices", ["${name}: &[${T}], ${ld}: usize", "${name}: &mut [${T}], ${ld}: usize", "${name}: ${T}"], ", "),
        list("checks", [CHECK, CHECK, ""], "\n    "),
        list("pointers", ["${name}.as_ptr(), ${ld}", "${name}.as_mut_ptr(), ${ld}", "${name}"], ", "),
        list(
            "parameters",
            ["${name}: *const ${T}, ${ld}: usize", "${name}: *mut ${T}, ${ld}: usize", "${name}: ${T}"],
            ", ",
        ),
        arguments("arguments", "${name}, ${ld}", "${name}"),
        arguments("usual arguments", "${name}, ${usual ld}", "${name}"),
        arguments("arguments at j", "${name}.wrapping_add(j), ${ld}", "${name}"),
        arguments(
            "linked arguments",
            "(*starts.add(${operand})).cast(), *strides.add(${operand}) as usize",
            "*(*starts.add(${operand})).cast::<${T}>().offset(${row} * *strides.add(${operand}))",
        ),
    ],
    indent: "            ",
    declaration: "let [${variables}] = [V::all(0.0); _];",
    variable: "mut ${a}",
    load: "V::load(${name}.add(${row} * ${ld}))",
    store: "${a}.store(${name}.add(${row} * ${ld}))",
    number: "V::all(${k})",
    negate: "V::all(-1.0).mul(${a})",
    add: "${a}.add(${b})",
    subtract: "${a}.sub(${b})",
    scale: "V::all(${k}).mul(${a})",
    multiply: "${a}.mul(${b})",
    accumulate: "V::all(${k}).fma(${a}, ${b})",
    multiply_add: "${a}.fma(${b}, ${c})",
    divide: "${a}.div(${b})",
    root: "${a}.root()",
    choose: "V::choose([${a}, ${b}, ${c}, ${d}], |x, y| x ${test} y)",
};

const CHECK: &str = "assert!(holds(${name}.len(), ${rows}, ${ld}), \"${name} is too short, or ${ld} is below n\");";
