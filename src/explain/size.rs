//! Amounts of memory and disk in the units that people think in.

use crate::base::quantity::Quantity;

const UNITS: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// A way to write a number of bytes.
pub type Spelling = fn(Quantity) -> String;

/// Writes a size in the largest unit that it fills, with at most two decimals.
pub fn short(size: Quantity) -> String {
    let mut amount = size.units() as f64;
    let mut unit = "";
    for larger in UNITS {
        if amount.abs() >= 1024.0 {
            amount /= 1024.0;
            unit = larger;
        }
    }
    format!("{}{unit}", (amount * 100.0).round() / 100.0)
}

/// As [`short`], but a whole number of mebibytes stays exact.
pub fn exact_if_round(size: Quantity) -> String {
    if size.units() % (1 << 20) == 0 {
        size.to_string()
    } else {
        short(size)
    }
}
