//! No text panics the reader of graphs, and what it accepts survives being printed and read again.
#![no_main]

use fsspmdm::fused::Graph;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(graph) = Graph::read(bytes, "input", None, &[]) else { return };
    let printed = graph.to_string();
    let copy: Graph = printed.parse().unwrap();
    assert_eq!(copy.to_string(), printed);
    assert!(copy == graph || printed.contains("NaN"));
});
