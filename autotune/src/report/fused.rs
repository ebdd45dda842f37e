//! The times from one race of a fused kernel's candidates.

use fsspmdm::Report;

use super::case::Entrant;

/// One file with a fused kernel, with a case for each N.
pub struct FusedSubject {
    pub name: String,
    pub path: String,
    pub cases: Vec<FusedCase>,
}

/// One fused kernel at one N.
pub struct FusedCase {
    pub report: Report,
    /// In each call that was timed.
    pub blocks: usize,
    /// The checked entries that are not the interpreter's.
    pub wrong_entries: usize,
    /// The kept kernel comes first.
    pub entrants: Vec<Entrant>,
}

impl FusedCase {
    pub(super) fn seconds(&self) -> f64 {
        *self.entrants[0].seconds.as_ref().expect("the kept kernel always runs")
    }

    /// The share of one column in a call that takes `seconds`.
    pub(super) fn for_a_column(&self, seconds: &f64) -> f64 {
        seconds / (self.blocks * self.report.n) as f64
    }

    pub(super) fn column_seconds(&self) -> f64 {
        self.for_a_column(&self.seconds())
    }

    pub(super) fn create_seconds(&self) -> f64 {
        self.report.create_time.as_secs_f64()
    }

    pub fn passed(&self) -> bool {
        self.wrong_entries == 0
    }

    pub fn verdict(&self) -> String {
        match self.wrong_entries {
            0 => "the same bits as the interpreter".into(),
            count => format!("{count} entries differ from the interpreter's"),
        }
    }
}
