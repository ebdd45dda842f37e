//! What a wisdom file holds, and its text: a header, one line for each entry, and `end`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::key::{DIGEST_BYTES, hasher};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::compile::isa;
use crate::kernels::list;
use crate::kernels::plan::Plan;

pub(super) const HEADER: &str = "fsspmdm wisdom";
pub(super) const LAST_LINE: &str = "\nend\n";
/// Comes before a block that was added in place. To a reader that does not know it, it is a comment.
pub(super) const APPENDED: &str = "# appended";
const VERSION: u64 = 1;
/// Longer than any plan or key, and short enough to quote in an error.
const LONGEST_PART: usize = 2000;

/// Keys are only ever compared, so entries for other machines and releases pass through untouched.
#[derive(Clone, Default)]
pub(super) struct Entries {
    pub plans: BTreeMap<String, Plan>,
    /// The text of `sums.rs`, which is parsed when it is needed.
    pub sums: BTreeMap<String, Arc<str>>,
    comments: Vec<String>,
}

impl Entries {
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let damaged = |line, cause| Error::Wisdom { name: name.into(), line, cause };
        let (mut entries, mut is_open, mut number) = (Self::default(), false, 0);
        for line in without_unfinished_block(text).lines().flat_map(|line| line.trim_end().split('\r')).map(str::trim) {
            number += 1;
            if line.starts_with('#') {
                if line != APPENDED {
                    entries.comments.push(line.into());
                }
                continue;
            }
            match tidied(line).as_str() {
                "" => {}
                "end" if is_open => is_open = false,
                line if is_open => entries.add(line).map_err(|cause| damaged(number, cause))?,
                line => match line.strip_prefix(HEADER).and_then(|version| version.trim().parse().ok()) {
                    Some(VERSION) => is_open = true,
                    Some(found @ VERSION..) => {
                        return Err(Error::NewerWisdom { name: name.into(), found, supported: VERSION });
                    }
                    _ => return Err(damaged(number, format!("wisdom starts with the line \"{HEADER} {VERSION}\""))),
                },
            }
        }
        if is_open { Err(damaged(number, "it is cut short: the line \"end\" is missing".into())) } else { Ok(entries) }
    }

    fn add(&mut self, line: &str) -> Result<(), String> {
        let parts = line.split_once(' ').and_then(|(kind, rest)| Some((kind, rest.split_once(':')?)));
        match parts.map(|(kind, (key, value))| (kind, key.trim(), value.trim())) {
            Some(("plan", key, plan)) => _ = self.plans.insert(checked_key(key)?, checked_plan(plan)?),
            Some(("sums", key, sealed)) => {
                let sums = sealed.split_once(' ').filter(|(found, sums)| *found == seal(key, sums));
                let (_, sums) = sums.ok_or("these sums do not match their checksum; the line can be deleted")?;
                self.sums.insert(checked_key(key)?, sums.into());
            }
            _ => return Err("the line is not \"plan KEY: PLAN\", \"sums KEY: SUMS\" or \"end\"".into()),
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.plans.is_empty() && self.sums.is_empty()
    }

    pub fn remove_keys_of(&mut self, other: &Self) {
        self.plans.retain(|key, _| !other.plans.contains_key(key));
        self.sums.retain(|key, _| !other.sums.contains_key(key));
    }

    /// Where both have an entry for a key, that of `newer` is kept.
    pub fn extend(&mut self, newer: Self) {
        self.plans.extend(newer.plans);
        self.sums.extend(newer.sums);
        if self.comments.is_empty() {
            self.comments = newer.comments;
        }
    }
}

/// The writer of the last appended block may still be at work, or may have been killed.
fn without_unfinished_block(text: &str) -> &str {
    match text.rfind(&format!("{LAST_LINE}{APPENDED}\n")).map(|at| text.split_at(at + LAST_LINE.len())) {
        Some((finished, block)) if !block.lines().any(|line| line.trim().eq_ignore_ascii_case("end")) => finished,
        _ => text,
    }
}

/// In lower case, with one space between words.
fn tidied(line: &str) -> String {
    let is_tidy = line.is_ascii() && !line.contains('\t') && !line.contains("  ");
    if is_tidy {
        line.to_ascii_lowercase()
    } else {
        line.to_ascii_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn checked_key(key: &str) -> Result<String, String> {
    let is_digest = |text: &str| text.len() == 2 * DIGEST_BYTES && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_pair = |word: &str| word.split_once('=').is_some_and(|(name, value)| !name.is_empty() && !value.is_empty());
    let has_operator = key.split(' ').any(|word| word.strip_prefix("operator=").is_some_and(is_digest));
    let is_key = has_operator && key.len() <= LONGEST_PART && key.split(' ').all(is_pair);
    if !is_key {
        return Err("the key is not a list of name=value with an operator's hash among them".into());
    }
    Ok(key.into())
}

/// Refuses what no target can run. Whether a plan fits its product is for create to find out.
fn checked_plan(text: &str) -> Result<Plan, String> {
    if text.len() > LONGEST_PART {
        return Err("the plan is too long".into());
    }
    let validated = text.parse().and_then(|plan: Plan| {
        let on = |target| list::validate(&plan, isa::machine(target).as_ref());
        Target::ALL.into_iter().fold(on(Target::Avx512), |outcome, target| on(target).or(outcome)).map(|()| plan)
    });
    validated.map_err(|error| error.to_string())
}

/// Ties sums to their key, since other sums would give other bits.
fn seal(key: &str, sums: &str) -> String {
    hasher().update(key.as_bytes()).update(b":").update(sums.as_bytes()).finalize().to_hex().to_string()
}

impl fmt::Display for Entries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER} {VERSION}")?;
        for comment in &self.comments {
            writeln!(f, "{comment}")?;
        }
        for (key, plan) in &self.plans {
            writeln!(f, "plan {key}: {plan}")?;
        }
        for (key, sums) in &self.sums {
            writeln!(f, "sums {key}: {} {sums}", seal(key, sums))?;
        }
        writeln!(f, "end")
    }
}
