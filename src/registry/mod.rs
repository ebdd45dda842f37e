//! The kernel cache, user entries and statistics.
