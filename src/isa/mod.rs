//! Back ends: each describes its registers and encodes the IR.
