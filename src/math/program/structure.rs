//! A count of the structure that a program exploits.

use std::fmt;

/// What the search found in A and used. All zero for a plain program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Structure {
    /// Blocks split by a twofold symmetry.
    pub twofold_symmetries: usize,
    /// Blocks split by a threefold symmetry.
    pub threefold_symmetries: usize,
    /// Gradients and divergences taken along other directions, in which they have all the symmetries of their element.
    pub direction_changes: usize,
    /// Blocks applied in two stages, as Kronecker products are.
    pub factorisations: usize,
    /// Blocks whose repeated rows or columns are computed once.
    pub repeats: usize,
    /// Blocks in which some rows or columns are combinations of the others.
    pub dependencies: usize,
    /// Sums of two terms that several rows share.
    pub shared_sums: usize,
    /// Rows that stay plain because their rewrite failed the accuracy check.
    pub rejected_rows: usize,
}

impl fmt::Display for Structure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            ("twofold symmetries", self.twofold_symmetries),
            ("threefold symmetries", self.threefold_symmetries),
            ("changes of direction", self.direction_changes),
            ("Kronecker factorisations", self.factorisations),
            ("blocks with repeats", self.repeats),
            ("blocks with dependent rows", self.dependencies),
            ("shared sums", self.shared_sums),
            ("rows kept plain for accuracy", self.rejected_rows),
        ];
        let found: Vec<_> =
            counts.iter().filter(|count| count.1 > 0).map(|(name, count)| format!("{name}: {count}")).collect();
        f.pad(&if found.is_empty() { "none used".into() } else { found.join(", ") })
    }
}

impl std::ops::AddAssign for Structure {
    fn add_assign(&mut self, more: Self) {
        self.twofold_symmetries += more.twofold_symmetries;
        self.threefold_symmetries += more.threefold_symmetries;
        self.direction_changes += more.direction_changes;
        self.factorisations += more.factorisations;
        self.repeats += more.repeats;
        self.dependencies += more.dependencies;
        self.shared_sums += more.shared_sums;
        self.rejected_rows += more.rejected_rows;
    }
}
