//! Tuning results that outlive a process.
