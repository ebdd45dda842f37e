//! The parameters of an emitted function, after its number of columns.

use super::text::is_plain_name;
use crate::matrix::signature::Role;

/// A matrix, which is passed as a pointer and a stride, or one number.
pub(crate) struct Parameter {
    pub role: Role,
    pub(super) name: String,
    pub(super) stride: String,
    /// What the comment at the top calls it.
    pub(super) label: String,
    /// Its place in the signature.
    pub operand: usize,
    /// For a number, its row in that operand.
    pub row: u32,
}

impl Parameter {
    /// B and C.
    pub fn of_product() -> Vec<Self> {
        let matrix = |role, name: &str, operand| {
            let (name, stride, label) = (name.into(), format!("ld{name}"), name.to_uppercase());
            Self { role, name, stride, label, operand, row: 0 }
        };
        vec![matrix(Role::Input, "b", 0), matrix(Role::Output, "c", 1)]
    }

    /// One of a graph's, whose labels all differ. A prefix keeps its name apart from all other words.
    pub fn of_graph(position: usize, label: &str, role: Role, operand: usize, row: u32) -> Self {
        let stem = if is_plain_name(label) { label.into() } else { position.to_string() };
        let prefix = match role {
            Role::Input | Role::Numbers => "in",
            Role::Output => "out",
            Role::Update => "inout",
        };
        Self { role, name: format!("{prefix}_{stem}"), stride: format!("ld_{stem}"), label: label.into(), operand, row }
    }
}
