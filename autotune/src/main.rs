//! The `fsspmdm` command.

fn main() {}
