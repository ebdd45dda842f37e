//! The times from one race, and every figure that is derived from them.

use fsspmdm::Report;

use crate::check::Verdict;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The handle that create returned.
    Kept,
    /// Another plan for the same program.
    Candidate,
    /// Generated code with no algebra.
    Plain,
    /// No generated code and no algebra.
    Portable,
    /// The library named by `--against`.
    Rival,
}

impl Role {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Kept => "kept",
            Self::Candidate => "candidate",
            Self::Plain => "plain",
            Self::Portable => "portable",
            Self::Rival => "against",
        }
    }
}

pub struct Entrant {
    pub role: Role,
    pub label: String,
    /// For one call, or why it did not run.
    pub seconds: Result<f64, String>,
}

/// One operator at one N.
pub struct Case {
    pub report: Report,
    pub verdict: Verdict,
    pub entrants: Vec<Entrant>,
    pub rival_create_seconds: Option<f64>,
    /// Operations a second in a loop of nothing but multiply-adds.
    pub peak: Option<f64>,
    /// Bytes a second in a loop that only reads this B and writes this C.
    pub bandwidth: f64,
    /// The bytes of B and C.
    pub working_set: f64,
    /// Those of them that the product has to touch.
    pub traffic: f64,
}

impl Case {
    fn fastest(&self, role: Role) -> Option<(&str, f64)> {
        let in_role = self.entrants.iter().filter(|entrant| entrant.role == role);
        let timed = in_role.filter_map(|entrant| Some((&*entrant.label, *entrant.seconds.as_ref().ok()?)));
        timed.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub(super) fn seconds(&self) -> f64 {
        self.fastest(Role::Kept).expect("the kept handle always runs").1
    }

    pub(super) fn gflops(&self) -> f64 {
        self.report.gflops(self.seconds())
    }

    /// The fastest kernel with no algebra.
    pub(super) fn baseline(&self) -> Option<(&str, f64)> {
        [Role::Plain, Role::Portable]
            .into_iter()
            .filter_map(|role| self.fastest(role))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub(super) fn speedup(&self) -> Option<f64> {
        Some(self.baseline()?.1 / self.seconds())
    }

    pub(super) fn rival_seconds(&self) -> Option<f64> {
        Some(self.fastest(Role::Rival)?.1)
    }

    pub(super) fn rival_ratio(&self) -> Option<f64> {
        Some(self.rival_seconds()? / self.seconds())
    }

    /// Why the other library has no time, if there is one.
    pub(super) fn rival_problem(&self) -> Option<&str> {
        self.entrants.iter().find(|entrant| entrant.role == Role::Rival)?.seconds.as_ref().err().map(String::as_str)
    }

    pub(super) fn portable_seconds(&self) -> Option<f64> {
        Some(self.fastest(Role::Portable)?.1)
    }

    pub(super) fn create_seconds(&self) -> f64 {
        self.report.create_time.as_secs_f64()
    }

    /// The calls after which create has cost less than generating no code would have. `None` if it never does.
    pub(super) fn repaying_calls(&self) -> Option<f64> {
        let gain = self.portable_seconds()? - self.seconds();
        let has_code = self.report.plan.kernel.generates_code();
        // Otherwise the same kernel was timed twice, and any gain is noise.
        let differs = has_code || self.saved_share() > 0.0;
        if differs && gain > 0.0 { Some((self.create_seconds() / gain).ceil()) } else { None }
    }

    /// The share of the plain program's work that the algebra removed.
    pub(super) fn saved_share(&self) -> f64 {
        let plain = self.report.plain_operations.flops() as f64;
        if plain == 0.0 { 0.0 } else { 1.0 - self.report.operations.flops() as f64 / plain }
    }

    /// Operations a second that are really done.
    pub(super) fn executed(&self) -> f64 {
        self.report.operations.flops() as f64 * self.report.n as f64 / self.seconds()
    }

    pub(super) fn peak_share(&self) -> Option<f64> {
        Some(self.executed() / self.peak?)
    }

    pub(super) fn bandwidth_share(&self) -> f64 {
        if self.traffic == 0.0 { 0.0 } else { self.traffic / self.seconds() / self.bandwidth }
    }
}
