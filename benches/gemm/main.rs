//! Times small GEMMs beside LIBXSMM.

fn main() {}
