//! Chooses among plans: by timing them, by estimate, or from what earlier runs have stored.

pub mod choose;
pub mod effort;
pub mod report;
mod search;
pub mod stopwatch;
mod timer;
pub mod wisdom;
