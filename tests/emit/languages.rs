//! Compiles the cases in each language and, but for CUDA, runs them.

use std::fs;
use std::process::Command;

use fsspmdm::emit::Language;
use fsspmdm::{Precision, Target};
use tempfile::TempDir;

use crate::cases::{self, Argument, Case, N, STRIDES, check_output, run, spread};

/// Each case's calls, as `call` writes them from its type's place in a pair, its stride and its arguments' bits.
fn calls(cases: &[Case], mut call: impl FnMut(&Case, usize, usize, &[String]) -> String) -> String {
    let mut text = String::new();
    for case in cases {
        for stride in STRIDES {
            let bits = |argument: &Argument| {
                let values = match argument {
                    Argument::Number(number) => vec![*number],
                    Argument::Matrix { before, .. } => spread(before, stride),
                };
                String::from_iter(values.iter().map(|value| format!("{:#x},", value.to_bits())))
            };
            let kind = usize::from(case.precision == Precision::F64);
            text += &call(case, kind, stride, &Vec::from_iter(case.arguments.iter().map(bits)));
        }
    }
    text
}

fn sources(cases: &[Case]) -> String {
    cases.iter().map(|case| case.source.as_str()).collect()
}

#[test]
fn c_has_the_interpreters_bits() {
    let (cases, folder) = (cases::all(Language::C), TempDir::new().unwrap());
    let calls = calls(&cases, |case, kind, stride, bits| {
        let (element, mut before, mut passed, mut after) = (["float", "double"][kind], vec![], vec![], vec![]);
        for (at, (argument, bits)) in case.arguments.iter().zip(bits).enumerate() {
            before.push(format!("READ({element}, x{at}, {bits})"));
            passed.push(if let Argument::Number(_) = argument {
                format!("*x{at}")
            } else {
                format!("x{at}, {stride}")
            });
            if let Argument::Matrix { after: Some(_), .. } = argument {
                after.push(format!("PRINT(x{at})"));
            }
        }
        format!("{{ {} {}({N}, {}); {} }}\n", before.concat(), case.name, passed.join(", "), after.concat())
    });
    fs::write(folder.path().join("main.c"), format!("{}{C_DRIVER}int main(void) {{\n{calls}}}\n", sources(&cases)))
        .unwrap();

    let mut all_flags = vec!["-O1 -std=c99 -pedantic"];
    if Target::Avx2.is_supported() {
        all_flags.push("-O2 -mavx2 -mfma");
    }
    all_flags.push(if Target::Avx512.is_supported() { "-O3 -mavx512f -mfma" } else { "-O3" });
    for flags in all_flags {
        let mut compile = Command::new(std::env::var("CC").unwrap_or("cc".into()));
        compile.args(flags.split(' ')).args(["-Wall", "-Wextra", "-Werror", "main.c", "-o", "main", "-lm"]);
        run(folder.path(), &mut compile);
        check_output(&cases, &run(folder.path(), &mut Command::new(folder.path().join("main"))));
    }
}

const C_DRIVER: &str = r#"
#include <stdio.h>
typedef union { unsigned long long bits; double value; } Word;
static double value_of(unsigned long long bits) { Word word = {bits}; return word.value; }
static void print(double value) { Word word; word.value = value; printf("%llu\n", word.bits); }
#define EACH(x) for (volatile size_t i = 0; i < sizeof x / sizeof *x; i++)
#define READ(T, x, ...) static const unsigned long long x##_bits[] = {__VA_ARGS__}; \
  T x[sizeof x##_bits / 8]; EACH(x) x[i] = (T)value_of(x##_bits[i]);
#define PRINT(x) EACH(x) print(x[i]);
"#;

#[test]
fn rust_has_the_interpreters_bits() {
    let (cases, folder) = (cases::all(Language::Rust), TempDir::new().unwrap());
    let calls = calls(&cases, |case, kind, stride, bits| {
        let (element, mut before, mut passed, mut after) = (["f32", "f64"][kind], vec![], vec![], vec![]);
        for (at, (argument, bits)) in case.arguments.iter().zip(bits).enumerate() {
            before.push(format!("let x{at} = &mut read_{element}(&[{bits}]);"));
            passed.push(if let Argument::Number(_) = argument {
                format!("x{at}[0]")
            } else {
                format!("x{at}, {stride}")
            });
            if let Argument::Matrix { after: Some(_), .. } = argument {
                after.push(format!("print(x{at});"));
            }
        }
        format!("{{ {} {}({N}, {}); {} }}\n", before.concat(), case.name, passed.join(", "), after.concat())
    });
    fs::write(folder.path().join("main.rs"), format!("{}{RUST_DRIVER}{calls}}}\n", sources(&cases))).unwrap();
    run(folder.path(), Command::new("rustc").args(["--edition=2024", "-Dwarnings", "main.rs"]));
    check_output(&cases, &run(folder.path(), &mut Command::new(folder.path().join("main"))));
}

const RUST_DRIVER: &str = r#"
fn read_f64(bits: &[u64]) -> Vec<f64> { bits.iter().map(|&bits| f64::from_bits(bits)).collect() }
fn read_f32(bits: &[u64]) -> Vec<f32> { read_f64(bits).into_iter().map(|value| value as f32).collect() }
fn print<T: Copy + Into<f64>>(values: &[T]) { values.iter().for_each(|&value| println!("{}", value.into().to_bits())) }
fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    assert!(std::panic::catch_unwind(|| b(2, &[0.0; 7], 2, &mut [0.0; 12], 2)).is_err());
    assert!(std::panic::catch_unwind(|| b(2, &[0.0; 8], 2, &mut [0.0; 12], 1)).is_err());
"#;

/// Runs a script after the sources have been written to the file `source`.
fn python(cases: &[Case], script: &str) -> String {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("source"), sources(cases)).unwrap();
    fs::write(folder.path().join("main.py"), script).unwrap();
    run(folder.path(), Command::new("python3").arg("main.py"))
}

#[test]
#[ignore = "needs OpenCL and pyopencl, which .ci/emit installs"]
fn opencl_has_the_interpreters_bits() {
    let cases = cases::all(Language::OpenCl);
    let calls = calls(&cases, |case, kind, stride, bits| {
        let mut passed = String::new();
        for (argument, bits) in case.arguments.iter().zip(bits) {
            let role = match argument {
                Argument::Number(_) => "number",
                Argument::Matrix { after: None, .. } => "read",
                Argument::Matrix { .. } => "written",
            };
            passed += &format!("({role:?}, [{bits}]), ");
        }
        format!("call({:?}, {:?}, {N}, {stride}, [{passed}])\n", case.name, ["f4", "f8"][kind])
    });
    check_output(&cases, &python(&cases, &format!("{OPENCL_DRIVER}{calls}")));
}

const OPENCL_DRIVER: &str = r#"
import numpy as np, pyopencl as cl, pyopencl.array
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, open("source").read()).build(["-cl-fp32-correctly-rounded-divide-sqrt"])

def call(name, dtype, n, stride, arguments):
    passed, results = [np.int64(n)], []
    for role, bits in arguments:
        values = np.array(bits, "u8").view("f8").astype(dtype)
        array = cl.array.to_device(queue, values)
        passed += [values[0]] if role == "number" else [array.data, np.int64(stride)]
        results += [array] if role == "written" else []
    cl.Kernel(program, name)(queue, (n + 9,), None, *passed)
    for array in results:
        print(*array.get().astype("f8").view("u8"))
"#;

#[test]
#[ignore = "needs NVRTC, which .ci/emit installs"]
fn cuda_compiles_and_leaves_no_product_to_be_fused() {
    let cases = cases::all(Language::Cuda);
    let ptx = python(&cases, CUDA_DRIVER);
    for case in &cases {
        assert!(ptx.contains(&format!(".entry {}(", case.name)), "{}", case.name);
    }
    // The assembler may fuse only those products that name no rounding.
    assert!(ptx.contains("fma.rn.f64") && ptx.contains("mul.rn.f64") && ptx.contains("mul.rn.f32"));
    assert!(!ptx.contains("mul.f64") && !ptx.contains("mul.f32") && !ptx.contains(".approx"));
}

const CUDA_DRIVER: &str = r#"
import ctypes, pathlib, sys, nvidia.cuda_nvrtc
nvrtc = ctypes.CDLL(str(next(pathlib.Path(nvidia.cuda_nvrtc.__path__[0]).glob("lib/libnvrtc.so*"))))
program, size = ctypes.c_void_p(), ctypes.c_size_t()
assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), open("source", "rb").read(), b"source", 0, None, None) == 0
failed = nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"--gpu-architecture=sm_90"))

def get(what):
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, text)
    return text.value.decode()

if failed or get("ProgramLog").strip():
    sys.exit(get("ProgramLog"))
print(get("PTX"))
"#;
