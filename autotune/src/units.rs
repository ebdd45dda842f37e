//! Numbers as people read them.

/// About three significant digits, and never an exponent.
pub fn rounded(value: f64) -> String {
    let decimals = if value < 9.995 {
        2
    } else if value < 99.95 {
        1
    } else {
        0
    };
    format!("{value:.decimals$}")
}

pub fn time(seconds: f64) -> String {
    for (size, unit) in [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")] {
        if seconds >= 0.9995 * size {
            return format!("{} {unit}", rounded(seconds / size));
        }
    }
    format!("{} ns", rounded(seconds / 1e-9))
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
