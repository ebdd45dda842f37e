//! Pages for outcomes that a real run cannot be made to have: wrong results, and races with chosen times.

use std::path::Path;

use fsspmdm::{Effort, FsSpmdm, Layout, Outcome, Report, market};

use super::*;
use crate::check::Inputs;
use crate::options::Scaling;

const A: &[u8] = b"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n";
const SCALING: Scaling<f64> = Scaling { alpha: 1.0, beta: 0.0 };
const KEPT: &str = "sparse mr=1 nr=1";
const OTHER: &str = "sparse mr=2 nr=1";

fn entrant(role: Role, label: &str, seconds: f64) -> Entrant {
    Entrant { role, label: label.into(), seconds: Ok(seconds) }
}

/// The findings for A = [2] and B = [3], if the product came out as `result`.
fn findings(result: f64) -> Findings {
    let file = market::read_operator_from(A, "a.mtx").unwrap();
    let a = &file.matrix;
    let handle = FsSpmdm::<f64>::builder(a, Layout::packed(1)).effort(Effort::Estimate).create().unwrap();
    let inputs = Inputs { a, scaling: SCALING, n: 1, b: &[3.0], c: &[], is_random: false, is_plain: false };
    let mut subject = Subject::new("a.mtx", Path::new("a.mtx"), &file);
    subject.cases.push(Case {
        report: handle.report().clone(),
        verdict: inputs.check(&[result]),
        entrants: vec![entrant(Role::Kept, KEPT, 1.0), entrant(Role::Portable, "plain portable", 2.0)],
        rival_create_seconds: None,
        peak: None,
        bandwidth: 16.0,
        working_set: 16.0,
        traffic: 16.0,
    });
    let setup = Setup::new(SCALING, Effort::Estimate, None);
    Findings { setup, subjects: vec![subject], fused: Vec::new(), problems: Vec::new() }
}

fn page(findings: &Findings) -> String {
    let mut bytes = Vec::new();
    html(findings, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// A report in which create has timed `KEPT` at one second, and `OTHER` as given.
fn timed_report(other_seconds: f64) -> Report {
    let mut report = findings(6.0).subjects.remove(0).cases.remove(0).report;
    report.plan = KEPT.parse().unwrap();
    report.candidates = vec![report.candidates[0].clone(); 2];
    for (candidate, (label, seconds)) in report.candidates.iter_mut().zip([(KEPT, 1.0), (OTHER, other_seconds)]) {
        (candidate.plan, candidate.outcome) = (label.parse().unwrap(), Outcome::Timed(seconds));
    }
    report
}

#[test]
fn a_wrong_result_shows_in_the_summary_the_table_and_its_section() {
    let right = page(&findings(6.0));
    assert!(right.contains("Every result is within its bound"));
    for result in [7.0, f64::NAN] {
        let wrong = page(&findings(result));
        assert!(!wrong.contains("Every result is within its bound"));
        for mark in ["<b>1 wrong</b>", "<b>Wrong result</b>", "<b class=\"bad\">Wrong: "] {
            assert!(wrong.contains(mark) && !right.contains(mark), "{mark}");
        }
    }
}

#[test]
fn a_wrong_fused_kernel_counts_in_the_summary() {
    let mut findings = findings(6.0);
    let entrants = vec![entrant(Role::Kept, KEPT, 1.0), entrant(Role::Candidate, OTHER, 0.8)];
    let cases = vec![FusedCase { report: timed_report(2.0), blocks: 1, wrong_entries: 3, entrants }];
    findings.fused.push(FusedSubject { name: "k.graph".into(), path: "k.graph".into(), cases });
    let page = page(&findings);
    assert!(["<b>1 wrong</b>", "Wrong: 3 entries differ", "is 25% faster"].iter().all(|part| page.contains(part)));
}

#[test]
fn a_kept_kernel_that_does_not_lead_says_why() {
    assert!(!page(&findings(6.0)).contains("Why it was kept"));
    let (mut with_algebra, mut from_wisdom) = (timed_report(2.0), timed_report(2.0));
    with_algebra.plain_operations.products += 1;
    from_wisdom.candidates[0].outcome = Outcome::Untimed("it came from wisdom".into());
    for (report, role, label, reason) in [
        (timed_report(1.1), Role::Candidate, OTHER, "the kept one was 10% faster"),
        (timed_report(0.99), Role::Candidate, OTHER, "near tie"),
        (timed_report(0.5), Role::Candidate, OTHER, "lost its heat"),
        (from_wisdom, Role::Candidate, OTHER, "without timing: it came from wisdom"),
        (timed_report(2.0), Role::Plain, "plain dense", "only for this comparison"),
        (with_algebra, Role::Plain, "plain dense", "--plain"),
        (timed_report(2.0), Role::Rival, "libother.so", "another library"),
    ] {
        let mut findings = findings(6.0);
        let case = &mut findings.subjects[0].cases[0];
        case.report = report;
        case.entrants.push(entrant(role, label, 0.8));
        let page = page(&findings);
        let line = page.lines().find(|line| line.contains("Why it was kept")).unwrap();
        assert!(line.contains(&format!("Here {label} is 25% faster.")) && line.contains(reason), "{line}");
    }
}

#[test]
fn a_long_label_is_broken_before_it_reaches_the_times() {
    let mut findings = findings(6.0);
    let label = "looped nc=40 mc=256 mr=1 nr=5 prefetch=ahead stores=non-temporal";
    findings.subjects[0].cases[0].entrants[0].label = label.into();
    let page = page(&findings);
    assert!(page.contains("nr=5 prefetch=ahead\n") && page.contains("\nstores=non-temporal (kept)\n"));
}
