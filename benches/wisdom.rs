//! How much sooner a handle is created from wisdom than by timing, at PyFR's N = 40.
//!
//! `cargo bench --bench wisdom [-- A.mtx ...]`; without files, the operators in `data/`.

mod common;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use common::{geometric_mean, race};
use fsspmdm::wisdom::Wisdom;
use fsspmdm::{FsSpmdm, Layout, market};

fn operator_files() -> std::io::Result<Vec<PathBuf>> {
    let mut files: Vec<_> = std::env::args_os().skip(1).filter(|word| word != "--bench").map(PathBuf::from).collect();
    if files.is_empty() {
        for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("data").read_dir()? {
            files.extend(Some(entry?.path()).filter(|path| path.extension().is_some_and(|ending| ending == "mtx")));
        }
        files.sort();
    }
    Ok(files)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut timed, mut recalled, mut loaded) = (Vec::new(), Vec::new(), Vec::new());
    let (all, folder) = (Wisdom::new(), tempfile::tempdir()?);
    println!(
        "{:32} {:>9} {:>9} {:>9} {:>7} {:>10}",
        "operator", "timed ms", "wisdom ms", "+ parse", "ratio", "with parse"
    );
    let print = |name: &str, [timed, recalled, loaded]: [f64; 3]| {
        let ([a, b, c], [d, e]) =
            ([timed, recalled, loaded].map(|time| 1e3 * time), [timed / recalled, timed / loaded]);
        println!("{name:32} {a:9.3} {b:9.3} {c:9.3} {d:7.2} {e:10.2}");
    };
    for file in operator_files()? {
        let a = market::read_operator(&file)?.matrix;
        let (builder, own) = (FsSpmdm::<f64>::builder(&a, Layout::packed(40)), Wisdom::new());
        builder.clone().wisdom(&all).create()?;
        builder.clone().wisdom(&own).create()?;
        let text = own.to_string();
        let recall = |wisdom: &Wisdom| assert!(builder.clone().wisdom(wisdom).create().unwrap().report().from_wisdom);
        let times = race(&mut [
            &mut || assert!(builder.create().unwrap().report().seconds().is_some()),
            &mut || recall(&own),
            &mut || recall(&Wisdom::load_from(text.as_bytes(), "the text").unwrap()),
        ]);
        print(&file.file_stem().unwrap_or_default().to_string_lossy(), [times[0], times[1], times[2]]);
        timed.push(times[0]);
        recalled.push(times[1]);
        loaded.push(times[2]);
    }
    print("geometric mean", [timed, recalled, loaded].map(|times| geometric_mean(&times)));

    let (path, start) = (folder.path().join("all.wisdom"), Instant::now());
    all.save(&path)?;
    let saved = Instant::now();
    let plans = Wisdom::load(&path)?.len();
    let (load, bytes) = (saved.elapsed(), path.metadata()?.len());
    println!("{plans} plans in {bytes} bytes: saved in {:.1?}, loaded in {load:.1?}", saved - start);
    Ok(())
}
