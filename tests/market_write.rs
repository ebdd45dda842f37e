//! Written values read back exactly, and files appear whole or not at all.

use std::assert_matches;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use fsspmdm::{Error, MatRef, Operator, Scalar, market};

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("market").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn assert_reads_back<T: Scalar>(values: impl Iterator<Item = T>) {
    let values: Vec<T> = values.collect();
    let mut text = Vec::new();
    market::write_dense_to(&mut text, "output", MatRef::new(&values, 2, values.len() / 2).unwrap(), "").unwrap();
    let read = market::read_dense_from(&text[..], "input").unwrap().matrix;
    assert_eq!(read.shape, (2, values.len() / 2));
    for (found, written) in read.values.into_iter().zip(values.into_iter().map(Into::<f64>::into)) {
        assert!(found.to_bits() == written.to_bits() || (found.is_nan() && written.is_nan()), "{written:e}");
    }
}

#[test]
fn dense_values_read_back_bit_for_bit() {
    let mut random = fastrand::Rng::with_seed(2);
    let edges = [0.0, -0.0, 5e-324, f64::MAX, f64::MIN_POSITIVE, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    assert_reads_back((0..20_000).map(|_| f64::from_bits(random.u64(..))).chain(edges));
    // The shortest spelling of the first, read as f64 and then narrowed, is another f32.
    assert_reads_back([7.038531e-26, 0.1].into_iter().chain((0..20_000).map(|_| f32::from_bits(random.u32(..)))));
}

#[test]
fn views_are_written_by_their_entries() {
    let path = empty_folder("views").join("c.mtx");
    market::write_dense(&path, MatRef::column_major(&[1.0, 2.0, 9.0, 3.0, 4.0], 2, 2, 3).unwrap(), "").unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        "%%MatrixMarket matrix array real general\n2 2\n1.0\n2.0\n3.0\n4.0\n"
    );
    assert_eq!(market::read_dense(&path).unwrap().matrix.view().unwrap().get(0, 1), Some(3.0));
}

#[test]
fn operators_and_comments_read_back_plain_and_compressed() {
    let folder = empty_folder("operators");
    let a = Operator::from_entries((4, 3), [(0, 2, 1.0 / 3.0), (3, 0, -1e-300), (3, 1, 0.0)]).unwrap();
    for name in ["a.mtx", "a.mtx.gz", "a.mtx.bz2"] {
        let path = folder.join(name);
        market::write_operator(&path, &a, "one\r1 1 1\r\nthree").unwrap();
        let file = market::read_operator(&path).unwrap();
        assert_eq!((&file.matrix, file.comments.as_str()), (&a, "one\n1 1 1\nthree"));
        assert_eq!(fs::read(&path).unwrap().starts_with(&[0x1f, 0x8b]), name.ends_with(".gz"));
        assert_eq!(fs::read(&path).unwrap().starts_with(b"BZh"), name.ends_with(".bz2"));
    }
    assert_eq!(fs::read_dir(folder).unwrap().count(), 3);
}

#[test]
fn a_failed_write_leaves_the_folder_as_it_was() {
    let folder = empty_folder("failure");
    let old = folder.join("old.mtx");
    fs::write(&old, "old").unwrap();
    let a = Operator::from_entries((1, 1), [(0, 0, 2.0)]).unwrap();
    for path in [old.clone(), folder.join("new.mtx"), folder.join("missing/new.mtx"), folder.clone()] {
        let interrupted = market::write_whole_file(&path, |file| {
            file.write_all(&[b'x'; 100_000])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert_matches!(interrupted, Err(Error::Io { name, .. }) if Path::new(&name) == path);
        assert!(market::write_operator(&path, &a.then(&a).unwrap(), "").is_err());
        assert!(market::write_operator(&path, &a, &"x".repeat(market::MAX_LINE_BYTES)).is_err());
    }
    assert_eq!(fs::read_to_string(old).unwrap(), "old");
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
}

#[test]
fn a_full_stream_is_an_error() {
    let result = market::write_dense_to(&mut [0u8; 10][..], "small", MatRef::new(&[1.0], 1, 1).unwrap(), "");
    assert_matches!(result, Err(Error::Io { name, .. }) if name == "small");
}

#[cfg(unix)]
#[test]
fn replacing_a_file_keeps_its_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = empty_folder("links");
    let (file, link) = (folder.join("file"), folder.join("link"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();
    market::write_whole_file(&link, |output| output.write_all(b"new")).unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(unix)]
#[test]
fn links_to_a_file_that_does_not_exist_yet_are_kept() {
    use std::os::unix::fs::symlink;

    let folder = empty_folder("dangling");
    fs::create_dir(folder.join("inner")).unwrap();
    symlink("inner/second", folder.join("first")).unwrap();
    symlink("../file", folder.join("inner/second")).unwrap();
    market::write_whole_file(folder.join("first"), |output| output.write_all(b"new")).unwrap();
    assert!(folder.join("first").is_symlink() && folder.join("inner/second").is_symlink());
    assert_eq!(fs::read_to_string(folder.join("file")).unwrap(), "new");

    symlink("circle", folder.join("circle")).unwrap();
    assert!(market::write_whole_file(folder.join("circle"), |_| Ok(())).is_err());
}

#[cfg(unix)]
#[test]
fn a_new_file_has_the_usual_mode_and_a_replaced_one_keeps_its_owner_and_group() {
    use std::os::unix::fs::{MetadataExt, chown};

    let folder = empty_folder("owners");
    let access = |name| fs::metadata(folder.join(name)).map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    fs::write(folder.join("old"), "old").unwrap();
    market::write_whole_file(folder.join("new"), |_| Ok(())).unwrap();
    assert_eq!(access("new"), access("old"));

    // Only root may do this; for others the file stays their own.
    _ = chown(folder.join("old"), Some(1234), Some(4321));
    let before = access("old");
    market::write_whole_file(folder.join("old"), |_| Ok(())).unwrap();
    assert_eq!(access("old"), before);
}

#[cfg(unix)]
#[test]
fn an_open_descriptor_is_written_where_it_stands() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let folder = empty_folder("descriptors");
    let mut log = fs::File::create(folder.join("log")).unwrap();
    let number = log.as_raw_fd();
    std::os::unix::fs::symlink(format!("/dev/fd/{number}"), folder.join("link")).unwrap();
    let mut paths = vec![PathBuf::from(format!("/dev/fd/{number}")), folder.join("link")];
    if cfg!(target_os = "linux") {
        paths.push(format!("/proc/self/fd/{number}").into());
    }
    for path in &paths {
        log.write_all(b"(").unwrap();
        market::write_whole_file(path, |output| output.write_all(b"new")).unwrap();
        log.write_all(b")").unwrap();
    }
    assert_eq!(fs::read_to_string(folder.join("log")).unwrap(), "(new)".repeat(paths.len()));
}

#[test]
fn abandoned_drafts_are_removed_and_those_in_use_are_not() {
    let (folder, elsewhere) = (empty_folder("drafts"), empty_folder("drafts-elsewhere"));
    fs::write(folder.join(".fsspmdm-1-killed.tmp"), "half").unwrap();
    fs::write(folder.join("notes.tmp"), "mine").unwrap();
    let written = market::write_whole_file(folder.join("outer"), |output| {
        // A write to another folder makes the next one here look for drafts again.
        market::write_whole_file(elsewhere.join("file"), |_| Ok(())).unwrap();
        market::write_whole_file(folder.join("inner"), |_| Ok(())).unwrap();
        output.write_all(b"whole")
    });
    written.unwrap();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["inner", "notes.tmp", "outer"]);
}
