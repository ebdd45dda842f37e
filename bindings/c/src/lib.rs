//! The C interface. `include/fsspmdm.h` is generated from this crate, and its opening comment states what callers
//! promise. That promise is the safety condition of every function here.

#![allow(clippy::missing_safety_doc)]

mod arguments;
mod checked_fused;
mod checked_handle;
mod compose;
mod element;
mod execute;
mod footprint;
mod fused;
mod gemm;
mod handle;
mod message;
mod object;
mod operator;
mod options;
mod registry;
mod status;
mod update;
mod version;
mod wisdom;
