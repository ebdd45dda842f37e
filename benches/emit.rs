//! Times emitted C beside the generated kernels, and beside GiMMiK's C.
//!
//!     cargo bench --bench emit -- FOLDER|A.mtx... [--n N] [--gimmik PYTHON] [--build-only]
//!
//! PYTHON is an interpreter that can import `gimmik`. `CC` and `CFLAGS` replace `cc` and `-O3 -march=native`.
//! Compiled kernels are kept, so a second run only times.

mod common;

use std::env;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{geometric_mean, race};
use fsspmdm::emit::{Language, Options};
use fsspmdm::{FsSpmdm, Layout, Operator};
use libloading::Library;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Kernel = unsafe extern "C" fn(isize, *const f64, isize, *mut f64, isize);

/// Prints GiMMiK's kernel, with its sizes compiled in, behind the arguments of ours.
const GIMMIK: &str = r##"
import sys, gimmik, numpy
m, k, n = map(int, sys.argv[1:4])
a = numpy.loadtxt(sys.argv[4]).reshape(m, k)
print(next(gimmik.CMatMul(a, n=n, ldb=n, ldc=n).kernels(numpy.float64, kname="inner"))[0])
print("void apply(long n, const double *b, long ldb, double *c, long ldc) { inner(b, c); }")
"##;

#[derive(Default)]
struct Settings {
    files: Vec<PathBuf>,
    n: usize,
    python: Option<String>,
    only_builds: bool,
}

fn settings() -> Result<Settings> {
    let (mut settings, mut words) = (Settings { n: 40, ..Settings::default() }, env::args().skip(1));
    while let Some(word) = words.next() {
        match word.as_str() {
            "--bench" => {}
            "--n" => settings.n = words.next().unwrap_or_default().parse()?,
            "--gimmik" => settings.python = words.next(),
            "--build-only" => settings.only_builds = true,
            folder if Path::new(folder).is_dir() => {
                for entry in fs::read_dir(folder)? {
                    settings.files.push(entry?.path());
                }
            }
            file => settings.files.push(file.into()),
        }
    }
    settings.files.retain(|path| path.extension().is_some_and(|extension| extension == "mtx"));
    settings.files.sort();
    if settings.files.is_empty() { Err("name a folder of .mtx files, such as data".into()) } else { Ok(settings) }
}

/// A file that is named after all that decides its content.
fn cached(key: &str, extension: &str) -> PathBuf {
    let digest = blake2b_simd::blake2b(key.as_bytes()).to_hex();
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("emit-{}.{extension}", &digest[..20]))
}

fn compile(source: &str, more_flags: &str) -> Result<Library> {
    let compiler = env::var("CC").unwrap_or("cc".into());
    let flags = format!("{} {more_flags}", env::var("CFLAGS").unwrap_or("-O3 -march=native".into()));
    let [text, library] = ["c", "so"].map(|extension| cached(&format!("{compiler} {flags} {source}"), extension));
    if !library.exists() {
        fs::write(&text, source)?;
        let mut command = Command::new(compiler);
        command.args(flags.split_whitespace()).args(["-shared", "-fPIC", "-o"]).args([&library, &text]).arg("-lm");
        if !command.status()?.success() {
            return Err(format!("{command:?} failed").into());
        }
    }
    // SAFETY: it has one kernel, and runs nothing as it loads.
    Ok(unsafe { Library::new(library) }?)
}

fn gimmik_source(python: &str, a: &Operator, n: usize) -> Result<String> {
    let (m, k) = a.shape();
    let mut dense = vec![0.0; m * k];
    for (&value, (row, column)) in a.factors().next().ok_or("A has no factor")? {
        dense[row as usize * k + column as usize] = value;
    }
    let values: String = dense.iter().map(|value| format!("{value:?}\n")).collect();
    let [input, output] = ["txt", "gimmik"].map(|extension| cached(&format!("{python} {m} {n} {values}"), extension));
    if !output.exists() {
        fs::write(&input, values)?;
        let sizes = [m, k, n].map(|size| size.to_string());
        let run = Command::new(python).args(["-c", GIMMIK]).args(sizes).arg(input).output()?;
        if !run.status.success() {
            return Err(String::from_utf8_lossy(&run.stderr).into());
        }
        fs::write(&output, run.stdout)?;
    }
    Ok(fs::read_to_string(output)?)
}

/// `len` elements from the start of a cache line.
fn aligned(memory: &mut [f64], len: usize) -> &mut [f64] {
    let first = memory.as_ptr().align_offset(64);
    &mut memory[first..first + len]
}

/// Seconds for a call of the handle and of each library. The first two libraries must give the handle's bits.
fn measure(a: &Operator, n: usize, libraries: &[Library]) -> Result<Vec<f64>> {
    let (op, (m, k)) = (FsSpmdm::<f64>::create(a, Layout::packed(n))?, a.shape());
    let (mut b, mut c) = (Vec::from_iter((0..k * n + 8).map(|_| fastrand::f64() - 0.5)), vec![0.0; m * n + 8]);
    let (b, c, mut expected) = (&*aligned(&mut b, k * n), aligned(&mut c, m * n), vec![0.0; m * n]);
    op.execute(b, &mut expected)?;
    let (c, len, n) = (c.as_mut_ptr(), c.len(), n as isize);
    // SAFETY: C has this length, and the contenders take turns.
    let borrow_c = move || unsafe { std::slice::from_raw_parts_mut(c, len) };
    let mut contenders: Vec<Box<dyn FnMut()>> = vec![Box::new(|| op.execute(b, borrow_c()).unwrap())];
    for (index, library) in libraries.iter().enumerate() {
        // SAFETY: each library has this function.
        let kernel = unsafe { *library.get::<Kernel>(b"apply")? };
        // SAFETY: B and C have the kernel's shapes.
        let run = move || unsafe { kernel(n, b.as_ptr(), n, c, n) };
        borrow_c().fill(f64::NAN);
        run();
        let tolerance = if index < 2 { 0.0 } else { 1e-9 };
        assert!(borrow_c().iter().zip(&expected).all(|(found, wanted)| (found - wanted).abs() <= tolerance));
        contenders.push(Box::new(run));
    }
    Ok(race(&mut Vec::from_iter(contenders.iter_mut().map(|contender| &mut **contender as &mut dyn FnMut()))))
}

fn main() -> Result<()> {
    let Settings { files, n, python, only_builds } = settings()?;
    let mut ratios: [Vec<f64>; 4] = Default::default();
    println!(
        "{:24}{:>12}{:>12}{:>12}{:>12}",
        "speed of emitted C", "any N/JIT", "for N/JIT", "any/GiMMiK", "for/GiMMiK"
    );
    for path in files {
        let a = Operator::from_matrix_market(&path)?;
        let (builder, any) = (FsSpmdm::<f64>::builder(&a, Layout::packed(n)), Options::new(Language::C));
        let mut libraries = vec![compile(&builder.emit(&any)?, "")?, compile(&builder.emit(&any.columns(n))?, "")?];
        if let Some(python) = &python {
            libraries.push(compile(&gimmik_source(python, &a, n)?, "-fopenmp-simd")?);
        }
        if only_builds {
            continue;
        }
        let seconds = measure(&a, n, &libraries)?;
        print!("{:24}", path.file_stem().unwrap_or_default().display());
        for (all, (rival, ours)) in ratios.iter_mut().zip([(0, 1), (0, 2), (3, 1), (3, 2)]) {
            if let Some(rival) = seconds.get(rival) {
                all.push(rival / seconds[ours]);
                print!("{:12.2}", rival / seconds[ours]);
            }
        }
        println!();
    }
    let means = ratios.iter().filter(|all| !all.is_empty()).map(|all| format!("{:12.2}", geometric_mean(all)));
    println!("{:24}{}", "geometric mean", String::from_iter(means));
    Ok(())
}
