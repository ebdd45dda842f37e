//! Wisdom on disk: as editors save it, damaged, and shared by processes.

mod child;

use std::assert_matches;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::{env, fs};

use fsspmdm::wisdom::{MAX_FILE_BYTES, Wisdom};
use fsspmdm::{Error, FsSpmdm, Layout, Operator, Result, Target};

fn fixture() -> String {
    include_str!("fixtures/version-1.wisdom").replace('\r', "")
}

fn parse(bytes: impl AsRef<[u8]>) -> Result<Wisdom> {
    Wisdom::load_from(bytes.as_ref(), "the text")
}

fn with_one_plan(n: usize) -> Wisdom {
    parse(format!("fsspmdm wisdom 1\nplan operator={:032} n={n}: portable\nend", 0)).unwrap()
}

fn create(n: usize) -> Result<FsSpmdm<f64>> {
    FsSpmdm::create(&Operator::from_entries((1, 2), [(0, 0, 2.0), (0, 1, 3.0)])?, Layout::packed(n))
}

#[test]
fn an_edited_file_reads_like_a_clean_one() {
    let clean = fixture();
    let body = |edit: fn(&str) -> String| {
        clean
            .lines()
            .map(|line| if line.starts_with('#') { line.into() } else { edit(line) } + "\n")
            .collect::<String>()
    };
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t\n\n  "),
        format!("\u{feff}\n{}", clean.trim_end()),
        body(str::to_uppercase),
        body(|line| line.replace(' ', "\t ")),
        body(|line| line.replace(' ', "\u{a0}").replace(':', " : ")),
        format!("{clean}{}", clean.replace("# Every release must read this file whole. Do not change it.", "")),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(parse(&bytes).unwrap().to_string(), clean, "{}", String::from_utf8_lossy(&bytes));
    }
    assert!(parse(" \n").unwrap().is_empty());
}

#[test]
fn a_damaged_or_newer_file_is_explained_and_left_alone() {
    let (clean, folder) = (fixture(), tempfile::tempdir().unwrap());
    let path = folder.path().join("w");
    for (text, message) in [
        ("%%MatrixMarket matrix array real general".into(), "line 1: not valid wisdom: wisdom starts with"),
        (clean.replace("wisdom 1", "wisdom 0"), "line 1: not valid wisdom"),
        (clean.replace("wisdom 1", "wisdom 2"), "version 2, from a newer release"),
        (clean.replace("end\n", ""), "line 7: not valid wisdom: it is cut short"),
        (format!("{clean}more"), "line 9: not valid wisdom"),
        (clean.replace("sums", "code"), "line 7: not valid wisdom: the line is not"),
        (clean.replace("2.5e-1", "2.6e-1"), "line 7: not valid wisdom: these sums do not match their checksum"),
        (clean.replace("sums m=2", "sums m=3"), "do not match their checksum"),
        (clean.replacen("operator=", "operator=z", 1), "line 3: not valid wisdom: the key"),
        (clean.replace("nc=40", "nc=0"), "nc must be from 1"),
        (clean.replace("nc=40", "nc=forty"), "not a whole number"),
        (clean.replace("sparse", "spares"), "\"spares\""),
    ] {
        fs::write(&path, &text).unwrap();
        for error in [Wisdom::load(&path).unwrap_err(), with_one_plan(1).save(&path).unwrap_err()] {
            let said = error.to_string();
            assert!(said.contains(message) && said.contains(path.to_str().unwrap()), "{said}");
            assert_matches!(error, Error::Wisdom { .. } | Error::NewerWisdom { found: 2, .. });
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    for length in 1..clean.trim_end().len() {
        assert!(parse(&clean[..length]).is_err(), "cut to {length} bytes");
    }
}

#[test]
fn missing_endless_and_irregular_files_are_errors() {
    let folder = tempfile::tempdir().unwrap();
    let kind = |error| if let Error::Io { cause, .. } = error { cause.kind() } else { panic!("{error}") };
    assert_eq!(kind(Wisdom::load(folder.path().join("none")).unwrap_err()), ErrorKind::NotFound);
    assert_eq!(kind(Wisdom::new().save(folder.path()).unwrap_err()), ErrorKind::InvalidInput);
    assert_eq!(kind(Wisdom::load_from(std::io::repeat(b' '), "a pipe").unwrap_err()), ErrorKind::FileTooLarge);
    assert!(Wisdom::load_from(std::io::repeat(b' ').take(MAX_FILE_BYTES as u64), "a pipe").is_ok());
}

#[test]
fn saving_keeps_what_the_file_holds() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w");
    fs::write(&path, fixture()).unwrap();
    with_one_plan(1).save(&path).unwrap();
    parse(with_one_plan(1).to_string().replace("portable", "portable nc=7")).unwrap().save(&path).unwrap();
    let added = format!("plan operator={:032} n=1: portable nc=7\n", 0);
    assert_eq!(fs::read_to_string(&path).unwrap(), fixture().replace("sums ", &format!("{added}sums ")));
}

#[test]
fn processes_that_save_at_once_lose_nothing() {
    const RANKS: usize = 8;
    const SAVES: usize = 12;
    if let Some(rank) = child::role() {
        let (first, path) = (rank.parse::<usize>().unwrap() * SAVES, env::var("SHARED").unwrap());
        // Standard input closes once every rank has started.
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        for save in 0..SAVES {
            with_one_plan(first + save).save(&path).unwrap();
            assert!(Wisdom::load(&path).unwrap().len() > save);
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w");
    let start = |rank: usize| {
        child::command(&rank.to_string()).env("SHARED", &path).stdin(std::process::Stdio::piped()).spawn().unwrap()
    };
    let mut ranks: Vec<_> = (0..RANKS).map(start).collect();
    ranks.iter_mut().for_each(|rank| drop(rank.stdin.take()));
    ranks.into_iter().for_each(|rank| _ = child::finish(rank));
    assert_eq!(Wisdom::load(&path).unwrap().len(), RANKS * SAVES);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "the wisdom and its lock");
}

#[test]
fn the_environment_names_a_file_that_serves_the_next_run() {
    match child::role().as_deref() {
        Some("damaged") => {
            return [false, true].into_iter().for_each(|is_known| {
                (8..10).for_each(|n| assert_eq!(create(n).unwrap().report().from_wisdom, is_known))
            });
        }
        Some(run) => return (8..10).for_each(|n| assert_eq!(create(n).unwrap().report().from_wisdom, run == "again")),
        None if Target::detect() == Target::Portable => return,
        None => {}
    }
    let folder = tempfile::tempdir().unwrap();
    let run = |role, name| child::run(child::command(role).env("FSSPMDM_WISDOM", name).current_dir(folder.path()));
    assert_eq!(run("first", "w") + &run("again", "w"), "");
    assert_eq!(Wisdom::load(folder.path().join("w")).unwrap().len(), 2);

    let complaints = run("first", "no/such/folder");
    assert!(complaints.starts_with("fsspmdm: FSSPMDM_WISDOM is not saved") && complaints.lines().count() == 1);

    fs::write(folder.path().join("notes"), "precious").unwrap();
    fs::write(folder.path().join("newer"), "fsspmdm wisdom 2").unwrap();
    for name in ["notes", "newer", ".", "notes/w"].into_iter().take(if cfg!(unix) { 4 } else { 3 }) {
        let complaints = run("damaged", name);
        assert!(complaints.starts_with("fsspmdm: FSSPMDM_WISDOM is ignored") && complaints.lines().count() == 1);
    }
    assert_eq!(fs::read_to_string(folder.path().join("notes")).unwrap(), "precious");
    assert_eq!(fs::read_to_string(folder.path().join("newer")).unwrap(), "fsspmdm wisdom 2");
}

/// Runs a create for each width in a child, in `folder`. Returns where each plan came from, and the complaints.
fn with_files(folder: &Path, files: &[&str], widths: &str) -> (String, String) {
    let value = files.join(if cfg!(windows) { ";" } else { ":" });
    let complaints = child::run(child::command(widths).env("FSSPMDM_WISDOM", value).current_dir(folder));
    (fs::read_to_string(folder.join("said")).unwrap(), complaints)
}

/// Does the child's part of [`with_files`]. Returns whether the test should end here.
fn is_child_or_untimed() -> bool {
    let Some(widths) = child::role() else { return Target::detect() == Target::Portable };
    let mut said = Vec::new();
    for n in widths.split(' ') {
        let report = create(n.parse().unwrap()).unwrap().report().clone();
        said.push(if report.from_wisdom { format!("nc={}", report.plan.nc) } else { "timed".into() });
    }
    fs::write("said", said.join(" ")).unwrap();
    true
}

/// Puts `plan` in place of every plan in a file.
fn replace_plans(path: &Path, plan: &str) {
    let mut text = String::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        match line.split_once(':') {
            Some((key, _)) if key.starts_with("plan") => text += &format!("{key}: {plan}\n"),
            _ => text += &format!("{line}\n"),
        }
    }
    fs::write(path, text).unwrap();
}

#[test]
fn earlier_files_of_a_list_come_first_and_are_only_read() {
    if is_child_or_untimed() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (run, path) = (|files: &[&str], n| with_files(folder.path(), files, n), |name| folder.path().join(name));
    let quietly = |said: &str| (said.to_owned(), String::new());
    run(&["site"], "8");
    run(&["own"], "8 9");
    replace_plans(&path("site"), "portable nc=3");
    replace_plans(&path("own"), "portable nc=5");
    fs::remove_file(path(".site.lock")).unwrap();
    let site = fs::read(path("site")).unwrap();

    assert_eq!(run(&["site", "missing", "", "own"], "8 9 10"), quietly("nc=3 nc=5 timed"));
    assert_eq!(Wisdom::load(path("own")).unwrap().len(), 3);
    assert_eq!(run(&["site", "new"], "8 9"), quietly("nc=3 timed"));
    assert_eq!(Wisdom::load(path("new")).unwrap().len(), 1, "the site's entries are not copied");
    assert_eq!(run(&["site", ""], "8 9"), quietly("nc=3 timed"));
    assert_eq!(fs::read(path("site")).unwrap(), site);
    assert!(!path(".site.lock").exists() && !path("missing").exists());

    fs::write(path("damaged"), "precious").unwrap();
    for files in [["damaged", "site", "own"], ["site", "own", "damaged"]] {
        let (said, complaints) = run(&files, "8 9 11");
        assert!(said.starts_with("nc=3 nc=5") && complaints.lines().count() == 1 && complaints.contains("damaged"));
    }
    assert_eq!(fs::read_to_string(path("damaged")).unwrap(), "precious");
}

#[test]
fn an_unusable_entry_of_an_earlier_file_does_not_hide_a_later_one() {
    if is_child_or_untimed() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (site, own) = (folder.path().join("site"), folder.path().join("own"));
    with_files(folder.path(), &["site"], "8");
    // Only a fused kernel takes this plan.
    replace_plans(&site, "sparse nc=3 repeat=100");
    // The sums become those of another build, with a checksum to match.
    let text = fs::read_to_string(&site).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix("sums ")).unwrap();
    let (key, sums) = (line.split_once(':').unwrap().0, "build=0123456789abcdef plain");
    let checksum = blake2b_simd::Params::new().hash_length(16).hash(format!("{key}:{sums}").as_bytes()).to_hex();
    fs::write(&site, text.replace(line, &format!("{key}: {checksum} {sums}"))).unwrap();

    assert_eq!(with_files(folder.path(), &["site", "own"], "8"), ("timed".into(), String::new()));
    // A save would move this comment to the top.
    let saved = fs::read_to_string(&own).unwrap() + "# untouched\n";
    assert!(saved.contains("\nsums "));
    fs::write(&own, &saved).unwrap();
    assert!(with_files(folder.path(), &["site", "own"], "8").0.starts_with("nc="));
    assert_eq!(fs::read_to_string(&own).unwrap(), saved);
}

#[test]
fn a_single_path_may_hold_the_separator() {
    if is_child_or_untimed() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let joined = |parts: &[&str]| folder.path().join(env::join_paths(parts).unwrap());
    fs::create_dir(joined(&["12", "30"])).unwrap();
    for parts in [["12", "30/w"], ["at-12", "30.wisdom"]] {
        assert_eq!(with_files(folder.path(), &parts, "8"), ("timed".into(), String::new()));
        assert_eq!(Wisdom::load(joined(&parts)).unwrap().len(), 1);
        // Once it exists, it stays one path whatever appears beside it.
        fs::write(folder.path().join(parts[0]), "").unwrap();
        assert!(with_files(folder.path(), &parts, "8").0.starts_with("nc="));
        assert!(!folder.path().join(parts[1]).exists());
    }
    // No file can have this name, so it is a list although neither of its files exists yet.
    with_files(folder.path(), &["site", "./own"], "8");
    assert_eq!(Wisdom::load(folder.path().join("own")).unwrap().len(), 1);
}

const MANY: usize = 400;

/// A file large enough to be appended to.
fn many_plans() -> String {
    parse((0..MANY).map(|n| with_one_plan(n).to_string()).collect::<String>()).unwrap().to_string()
}

#[test]
fn creates_append_to_a_large_file_and_get_over_a_killed_save() {
    if let Some(first) = child::role() {
        let first: usize = first.parse().unwrap();
        return (first..first + 10).for_each(|n| assert_eq!(create(n).unwrap().report().shape, (1, 2)));
    }
    if Target::detect() == Target::Portable {
        return;
    }
    let (folder, before) = (tempfile::tempdir().unwrap(), many_plans());
    let path = folder.path().join("w");
    let start = |first: &str| child::command(first).env("FSSPMDM_WISDOM", &path).spawn().unwrap();
    fs::write(&path, &before).unwrap();
    assert_eq!(["1", "6", "11"].map(start).map(child::finish).concat(), "");
    let after = fs::read_to_string(&path).unwrap();
    assert!(after.starts_with(&before), "the file was rewritten");
    assert_eq!(parse(&after).unwrap().len(), MANY + 20);

    let block = format!("# appended\n{}", with_one_plan(MANY));
    for length in 0..block.trim_end().len() {
        assert_eq!(parse(format!("{before}{}", &block[..length])).unwrap().len(), MANY);
    }
    fs::write(&path, format!("{after}{}", &block[..40])).unwrap();
    assert_eq!(child::finish(start("21")), "");
    assert_eq!(Wisdom::load(&path).unwrap().len(), MANY + 30);
}

#[test]
fn a_file_that_changes_during_the_run_is_read_again() {
    let Some(path) = child::role() else {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("w");
        if Target::detect() != Target::Portable {
            let complaints = child::run(child::command(path.to_str().unwrap()).env("FSSPMDM_WISDOM", &path));
            assert!(complaints.contains("is not saved") && complaints.lines().count() == 1, "{complaints}");
        }
        return;
    };
    let utf16 = format!("\u{feff}{}", many_plans()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (n, bytes) in (1..).zip([many_plans().into_bytes(), utf16, many_plans().repeat(3).into_bytes()]) {
        fs::write(&path, bytes).unwrap();
        [n, n + 10].map(create).into_iter().for_each(|op| drop(op.unwrap()));
        assert_eq!(Wisdom::load(&path).unwrap().len(), MANY + 2);
        assert!(fs::read(&path).unwrap().len() < 2 * many_plans().len());
    }
    let damaged = fs::read_to_string(&path).unwrap() + "precious\nend\n";
    fs::write(&path, &damaged).unwrap();
    create(20).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
}

#[cfg(unix)]
#[test]
fn a_link_shares_the_lock_of_a_target_that_does_not_exist_yet() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("target", folder.path().join("link")).unwrap();
    with_one_plan(1).save(folder.path().join("link")).unwrap();
    assert_eq!([".target.lock", ".link.lock"].map(|name| folder.path().join(name).exists()), [true, false]);
}
