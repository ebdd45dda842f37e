//! What is asked of all kinds of kernel alike: whether a plan is valid, which plans to try, and a plan's code.

use bumpalo::Bump;

use super::job::Job;
use super::plan::{Kernel, Plan};
use super::space::Space;
use super::strategy::{Lowered, Strategy};
use crate::base::error::{Error, Result};
use crate::compile::ir::Machine;
use crate::compile::isa;
use crate::compile::staging::Staging;

macro_rules! strategies {
    ($($(#[$doc:meta])* $name:ident = $word:literal => $folder:ident::$strategy:ident,)*) => {
        pub(crate) fn strategy(kernel: Kernel) -> &'static dyn Strategy {
            match kernel {
                $(Kernel::$name => &super::$folder::$strategy,)*
            }
        }
    };
}
with_kernel_kinds!(strategies);

impl Kernel {
    /// Whether kernels of this kind are machine code made at create. The others are compiled Rust: they run on every
    /// target.
    ///
    /// ```
    /// use fsspmdm::Kernel;
    ///
    /// assert!(Kernel::Sparse.generates_code() && !Kernel::Portable.generates_code());
    /// ```
    pub fn generates_code(self) -> bool {
        strategy(self).generates_code()
    }

    /// Whether its plans may set the field that has this name in their text.
    pub(crate) fn takes(self, field: &str) -> bool {
        ["nc", "pack"].contains(&field) || strategy(self).parameters().contains(&field)
    }
}

/// Checks all that does not depend on the program. `machine` is `None` on the portable target.
pub(crate) fn validate(plan: &Plan, machine: Option<&Machine>) -> Result<()> {
    match broken_rule(plan, machine) {
        Some(rule) => Err(Error::InvalidPlan(format!("{rule} in \"{plan}\""))),
        None => Ok(()),
    }
}

fn broken_rule(plan: &Plan, machine: Option<&Machine>) -> Option<String> {
    let strategy = strategy(plan.kernel);
    if !(1..=Plan::MAX_NC).contains(&plan.nc) {
        return Some(format!("nc must be from 1 to {}", Plan::MAX_NC));
    }
    for name in plan.changed_fields() {
        if !plan.kernel.takes(name) {
            return Some(format!("a {} kernel takes no {name}", plan.kernel));
        }
    }
    if !strategy.generates_code() {
        return None;
    }
    let Some(machine) = machine else { return Some("the portable target runs no generated code".into()) };
    let is_vector_length =
        plan.bits.is_power_of_two() && (128..=8 * usize::from(machine.vector_bytes)).contains(&plan.bits);
    let rule = if !(1..=32).contains(&plan.mr) {
        "mr must be from 1 to 32"
    } else if !(1..=16).contains(&plan.nr) {
        "nr must be from 1 to 16"
    } else if plan.bits != 0 && !is_vector_length {
        "bits must be a vector length of the target"
    } else {
        strategy.broken_rule(plan, machine)?
    };
    Some(rule.into())
}

/// The kernel for a plan, and how operands must reach it.
pub(crate) fn lower<'a>(arena: &'a Bump, job: &Job<'_>, plan: &Plan) -> Result<(Lowered<'a>, Staging)> {
    validate(plan, isa::machine(job.target).as_ref())?;
    if job.signature.is_graph() && !strategy(plan.kernel).runs_graphs() {
        return Err(Error::InvalidPlan(format!("a {} kernel cannot run a graph", plan.kernel)));
    }
    let staging = job.staging(plan);
    Ok((strategy(plan.kernel).lower(arena, job, plan, &staging)?, staging))
}

/// The plan that needs no generated code, and runs every program.
pub(crate) fn portable(space: &Space<'_>) -> Plan {
    strategy(Kernel::Portable).usual(space, None)
}

/// The plans that create starts from.
pub(crate) struct Seeds {
    /// At least one, the likeliest first.
    pub plans: Vec<Plan>,
    /// With the reason for each.
    pub left_out: Vec<(Plan, &'static str)>,
}

pub(crate) fn seeds(space: &Space<'_>) -> Seeds {
    let mut seeds = Seeds { plans: Vec::new(), left_out: Vec::new() };
    if let Some((kernel, nr)) = space.only
        && !kernel.generates_code()
    {
        seeds.plans.push(strategy(kernel).usual(space, nr));
        return seeds;
    }
    if space.core.is_none() {
        seeds.plans.extend(strategy(Kernel::Custom).seeds(space));
        seeds.plans.push(portable(space));
        return seeds;
    }

    let proposed = proposals(space);
    for &plan in &proposed {
        match objection(space, &plan) {
            Some(why) => seeds.left_out.push((plan, why)),
            None => seeds.plans.push(plan),
        }
    }
    if seeds.plans.is_empty() {
        // What was asked for cannot be had, so the first plan of another kind is taken after all.
        let unrestricted = Space { only: None, ..*space };
        let is_asked_for = |plan: &Plan| space.only.is_some_and(|only| only.0 == plan.kernel);
        let other = proposed.into_iter().find(|plan| !is_asked_for(plan) && objection(&unrestricted, plan).is_none());
        seeds.plans.push(other.unwrap_or_else(|| portable(space)));
        seeds.left_out.retain(|known| known.0 != seeds.plans[0]);
    }
    seeds
}

/// Every kind's seeds, each once.
fn proposals(space: &Space<'_>) -> Vec<Plan> {
    let mut kinds = Kernel::ALL.to_vec();
    kinds.retain(|&kernel| !space.signature.is_graph() || strategy(kernel).runs_graphs());
    kinds.sort_by_key(|&kernel| !strategy(kernel).is_favourite(space));
    let mut all: Vec<Plan> = kinds.into_iter().flat_map(|kernel| strategy(kernel).seeds(space)).collect();
    if let Some((kernel, nr)) = space.only {
        all.push(strategy(kernel).usual(space, nr));
    }
    let mut distinct = Vec::new();
    for plan in all {
        if !distinct.contains(&plan) {
            distinct.push(plan);
        }
    }
    distinct
}

fn objection(space: &Space<'_>, plan: &Plan) -> Option<&'static str> {
    if let Some(why) = strategy(plan.kernel).objection(space, plan) {
        return Some(why);
    }
    let (kernel, nr) = space.only?;
    let is_asked_for = plan.kernel == kernel && nr.is_none_or(|nr| nr == plan.nr);
    if is_asked_for { None } else { Some("another kernel was asked for") }
}

/// The most axes that any kind has.
pub(crate) fn most_axes(space: &Space<'_>) -> usize {
    Kernel::ALL.iter().map(|&kernel| strategy(kernel).axes(space).len()).max().unwrap_or(0)
}

/// The usable plans that differ from `plan` along its kind's axis of this rank.
pub(crate) fn variations(space: &Space<'_>, plan: Plan, rank: usize) -> Vec<Plan> {
    let Some(axis) = strategy(plan.kernel).axes(space).get(rank) else { return Vec::new() };
    let only = space.only.map(|(_, nr)| (plan.kernel, nr));
    let mut plans = axis(space, plan);
    plans.retain(|plan| {
        broken_rule(plan, space.machine().as_ref()).is_none() && objection(&Space { only, ..*space }, plan).is_none()
    });
    plans
}
