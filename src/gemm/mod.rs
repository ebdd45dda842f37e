//! Small dense products whose A arrives with each call.
