//! Numbers as people read them.

/// About three significant digits, and never an exponent.
pub fn rounded(value: f64) -> String {
    let decimals = [99.95, 9.995].iter().take_while(|&&least| value < least).count();
    format!("{value:.decimals$}")
}

pub fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|unit| seconds >= 0.9995 * unit.0).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", rounded(seconds / size))
}

pub fn ratio(value: Option<f64>) -> String {
    value.map_or("–".into(), |value| rounded(value) + "×")
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_keep_three_digits_across_units() {
        let shown = [4e-9, 9.996e-6, 999.7e-6, 0.0123, 4000.0].map(super::time);
        assert_eq!(shown, ["4.00 ns", "10.0 µs", "1.00 ms", "12.3 ms", "4000 s"]);
    }
}
