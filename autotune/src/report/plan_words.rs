//! What the words of a plan's label mean. A test holds these lists to the words that the library parses.

pub const KINDS: &[(&str, &str)] = &[
    ("sparse", "Generated code with one instruction for each operation. Sparse 1x and 2x have nr=1 and nr=2."),
    ("looped", "Generated loops that walk a compact table of A, a few rows at a time."),
    ("dense", "Generated loops over rows of A that have the same columns. Other rows run as in looped."),
    ("portable", "Compiled Rust, with no generated code."),
    ("sliced", "Compiled Rust that takes one column of B at a time, with a row of A in each lane of a vector."),
    ("linked", "Emitted source that was compiled into the program, for where no code can be generated."),
    ("custom", "A micro-kernel that a Rust program has supplied, on rows of A that have the same columns."),
];

pub const SETTINGS: &[(&str, &str)] = &[
    ("nc", "Columns in a panel: the part of B and C that is finished before the next is begun."),
    ("pack", "With b, each panel of B is first copied to a buffer."),
    ("mc", "Rows that are worked on as one block."),
    ("kc", "Columns of A that are worked on as one block."),
    ("reuse", "Rows of A are taken in an order that suits a cache of so many rows of B."),
    ("section", "Operations that get a loop over the panel of their own, so that their code stays in the cache."),
    ("repeat", "In a fused kernel, work that repeats on other rows becomes loops of about so many operations."),
    ("mr", "Rows that are summed side by side. In sliced, the fewest like rows that share their loads of B."),
    ("nr", "Vectors of each row that are summed side by side."),
    ("bits", "The length of a vector, where it is not simply the longest."),
    ("fuse", "The percentage of additions that are issued as multiply-adds, to use every pipe of the core."),
    ("prefetch", "With ahead, data is fetched shortly before its use; with next-panel, a whole panel or block early."),
    ("cache", "In a fused kernel, the level of cache that next-panel fetches into."),
    ("stores", "With non-temporal, results are written past the cache."),
];

#[cfg(test)]
mod tests {
    use fsspmdm::{Kernel, Plan};

    use super::*;

    fn words(list: &[(&'static str, &str)]) -> Vec<&'static str> {
        list.iter().map(|entry| entry.0).collect()
    }

    #[test]
    fn every_word_of_a_plan_is_explained() {
        assert_eq!(words(KINDS), Kernel::ALL.iter().map(Kernel::to_string).collect::<Vec<_>>());
        // The parser lists every setting when it meets an unknown one.
        let refusal = "sparse unknown=1".parse::<Plan>().unwrap_err().to_string();
        assert_eq!(words(SETTINGS).join(", "), refusal.split_once("among ").unwrap().1);
    }
}
