//! The sentences that go with a race: why the kept kernel does not lead it, and why some kernels are missing.

use fsspmdm::{Outcome, Report};

use super::case::{Entrant, Role};

/// Create's preference for short code is worth at most this much time.
const NEAR_TIE: f64 = 1.06;

/// `None` if nothing was faster than the kept kernel.
pub fn why_kept(report: &Report, entrants: &[Entrant]) -> Option<String> {
    let timed = entrants.iter().filter_map(|entrant| Some((entrant, *entrant.seconds.as_ref().ok()?)));
    let (_, kept_seconds) = timed.clone().find(|(entrant, _)| entrant.role == Role::Kept)?;
    let mut faster: Vec<_> = timed.filter(|&(_, seconds)| seconds < kept_seconds).collect();
    faster.sort_by(|a, b| a.1.total_cmp(&b.1));

    let mut sentences = Vec::new();
    for (entrant, seconds) in faster {
        let lead = format!("Here {} is {} faster.", entrant.label, margin(seconds, kept_seconds));
        if entrant.role == Role::Rival {
            sentences.push(format!("{lead} It is another library, which create cannot choose."));
        } else {
            sentences.push(format!("{lead} {}", why_passed_over(report, entrant)));
            break;
        }
    }
    if sentences.is_empty() { None } else { Some(sentences.join(" ")) }
}

/// Why create did not choose one of its own kernels that has turned out faster.
fn why_passed_over(report: &Report, leader: &Entrant) -> String {
    let outcome_of = |label: &str| {
        let candidate = report.candidates.iter().find(|candidate| candidate.plan.to_string() == label);
        candidate.map(|candidate| &candidate.outcome)
    };
    if leader.role != Role::Candidate && report.operations != report.plain_operations {
        return "Create keeps the algebra whatever the times, so that timing never changes a result; \
                --plain turns it off."
            .into();
    }
    match (outcome_of(&report.plan.to_string()), outcome_of(&leader.label)) {
        (Some(Outcome::Untimed(why)), _) => format!("Create kept its plan without timing: {why}."),
        (Some(&Outcome::Timed(kept)), Some(&Outcome::Timed(other))) => {
            if kept <= other {
                format!("In create's own, shorter timing, the kept one was {} faster.", margin(kept, other))
            } else if kept <= NEAR_TIE * other {
                "Create timed them as a near tie, which goes to less code or to the plan that already leads.".into()
            } else {
                "Create times its candidates in short heats, and that one lost its heat.".into()
            }
        }
        _ => "It was built only for this comparison, and the kept one won among create's candidates.".into(),
    }
}

fn margin(faster: f64, slower: f64) -> String {
    let percent = 100.0 * (slower / faster - 1.0);
    if percent < 1.0 { "under 1%".into() } else { format!("{percent:.0}%") }
}

/// A sentence for each reason that kernels have no time.
pub fn missing_bars(entrants: &[Entrant]) -> Vec<String> {
    let mut notes = Vec::new();
    let mut labels_by_reason: Vec<(&str, Vec<&str>)> = Vec::new();
    for entrant in entrants {
        let Err(why) = &entrant.seconds else { continue };
        if let Some(plain) = forced_baseline(entrant, entrants) {
            notes.push(format!(
                "Create passed over {}: {why}. The bar for {plain} is forced all the same, as a baseline.",
                entrant.label
            ));
        } else if let Some((_, labels)) = labels_by_reason.iter_mut().find(|(reason, _)| reason == why) {
            labels.push(&entrant.label);
        } else {
            labels_by_reason.push((why, vec![&entrant.label]));
        }
    }
    for (why, labels) in labels_by_reason {
        notes.push(format!("No bar for {}: {why}.", labels.join(", ")));
    }
    notes
}

/// The label of a plain kernel of this candidate's kind, if only plain ones of that kind ran.
fn forced_baseline<'a>(candidate: &Entrant, entrants: &'a [Entrant]) -> Option<&'a str> {
    if candidate.role != Role::Candidate {
        return None;
    }
    let mut baseline = None;
    for other in entrants.iter().filter(|other| other.seconds.is_ok() && kind(other) == kind(candidate)) {
        if other.role != Role::Plain {
            return None;
        }
        baseline = Some(other.label.as_str());
    }
    baseline
}

fn kind(entrant: &Entrant) -> Option<&str> {
    entrant.label.split(' ').find(|&word| word != "plain")
}
