//! Imports in `src/` point one way: a layer names only those that `src/lib.rs` lists before it.

use std::fs;
use std::path::{Path, PathBuf};

/// Where `src/lib.rs` stops listing layers. The modules after it are one last layer.
const TOP: &str = "// The public types, on top.";

fn modules(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')).collect()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// The first name of every path that starts at the crate's root, in a module `depth` levels below it.
/// Comments do not count, since documentation may link upwards.
fn names_from_root(text: &str, depth: usize) -> Vec<&str> {
    let mut names = Vec::new();
    for line in text.lines() {
        let code = line.split("//").next().unwrap_or_default();
        let mut paths: Vec<&str> = code.split("crate::").skip(1).collect();
        // Indented lines may belong to an inner module, whose `super` is another.
        paths.extend(code.strip_prefix(&format!("use {}", "super::".repeat(depth))));
        for path in paths {
            names.push(path.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap());
        }
    }
    names
}

#[test]
fn each_layer_imports_only_from_those_below() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let layers = modules(root.split_once(TOP).expect("the comment that ends the layers").0);
    let mut imports = 0;
    for (level, layer) in layers.iter().enumerate() {
        for file in files_under(&source.join(layer)) {
            let depth = file.strip_prefix(&source).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
            for name in names_from_root(&fs::read_to_string(&file).unwrap(), depth) {
                // A name that the root re-exports, or a `{` group, would hide its layer, so those fail too.
                assert!(layers[..=level].contains(&name), "{} reaches up to `crate::{name}`", file.display());
                imports += 1;
            }
        }
    }
    assert!(layers.len() > 1 && imports > 100, "only {imports} imports were found in {layers:?}");
}
