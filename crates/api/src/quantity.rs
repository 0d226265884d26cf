//! Kubernetes' quantities, such as `500m` and `1Gi`, with exact arithmetic.

use std::{cmp::Ordering, fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS_PER_UNIT: i128 = 1_000_000_000;
/// The SI suffixes from 10⁻⁹ up, in steps of a thousand.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// The longest text accepted: far more than any quantity needs, and still fast to parse.
const MAX_LENGTH: usize = 256;

/// An amount stored in billionths, as precise as the API server's. It saturates near 10²⁹.
///
/// Two quantities are equal if their amounts are, whatever their notation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// The error for text that is not a valid quantity.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a quantity")]
pub struct QuantityError(String);

impl Quantity {
    /// The quantity `0`.
    pub const ZERO: Self = Self { nanos: 0, notation: Notation::Decimal };
    /// The quantity `1`, which is what one object adds to an object count.
    pub const ONE: Self = Self { nanos: NANOS_PER_UNIT, notation: Notation::Decimal };

    /// Returns the sum, clamped instead of overflowing.
    #[must_use]
    pub fn saturating_add(self, other: Self) -> Self {
        self.combined(other, self.nanos.saturating_add(other.nanos))
    }

    /// Returns the difference, which may be negative, clamped instead of overflowing.
    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        self.combined(other, self.nanos.saturating_sub(other.nanos))
    }

    /// Returns the product in the same notation, clamped instead of overflowing.
    #[must_use]
    pub fn saturating_mul(self, factor: i64) -> Self {
        Self { nanos: self.nanos.saturating_mul(factor.into()), ..self }
    }

    /// Returns the product, rounded down to thousandths, or to a whole number from a thousand up.
    #[must_use]
    pub fn scaled_by(self, factor: Self) -> Self {
        const THOUSANDTH: i128 = NANOS_PER_UNIT / 1000;
        let nanos = (self.nanos / THOUSANDTH).saturating_mul(factor.nanos) / 1000;
        // Amounts of that size are bytes, of which the API server wants no fraction.
        let step = if nanos >= 1000 * NANOS_PER_UNIT { NANOS_PER_UNIT } else { THOUSANDTH };
        Self { nanos: nanos - nanos % step, ..self }
    }

    /// Returns the amount approximately.
    pub fn as_f64(self) -> f64 {
        self.share_of(Self::ONE)
    }

    /// Returns `self / whole` approximately. The result is infinite or NaN if `whole` is zero.
    pub fn share_of(self, whole: Self) -> f64 {
        self.nanos as f64 / whole.nanos as f64
    }

    /// Rounds away from zero, as the API server does for the amounts in a quota or a container.
    #[must_use]
    pub fn rounded_up_to_thousandths(self) -> Self {
        const STEP: i128 = NANOS_PER_UNIT / 1000;
        let rest = self.nanos % STEP;
        Self { nanos: (self.nanos - rest).saturating_add(rest.signum() * STEP), ..self }
    }

    /// Builds a result in the notation of its first non-zero operand.
    fn combined(self, other: Self, nanos: i128) -> Self {
        Self { nanos, notation: if self.nanos == 0 { other.notation } else { self.notation } }
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        parse(text).ok_or_else(|| QuantityError(text.chars().take(MAX_LENGTH).collect()))
    }
}

fn parse(text: &str) -> Option<Quantity> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at_checked(end)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = (whole.chars().chain(fraction.chars())).map(|c| c.to_digit(10).map(u64::from));
    let mut digits: Vec<u64> = digits.collect::<Option<_>>()?;
    if digits.is_empty() || text.len() > MAX_LENGTH {
        return None;
    }

    let position =
        |suffixes: &[&str]| (0..).zip(suffixes).find(|(_, s)| **s == suffix).map(|(i, _)| i);
    let (notation, exponent): (Notation, i64) = if let Some(step) = position(&DECIMAL_SUFFIXES) {
        (Notation::Decimal, step * 3 - 9)
    } else if let Some(step) = position(&BINARY_SUFFIXES) {
        (0..step).for_each(|_| multiply(&mut digits, 1024));
        (Notation::Binary, 0)
    } else {
        (Notation::Exponent, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into())
    };

    let mut nanos = scale(&digits, exponent + 9 - i64::try_from(fraction.len()).ok()?);
    if notation == Notation::Binary {
        nanos = nanos.min(i128::from(i64::MAX) * NANOS_PER_UNIT);
    }
    Some(Quantity { nanos: if text.starts_with('-') { -nanos } else { nanos }, notation })
}

/// Multiplies by long multiplication, so that no digit is lost before the result is rounded.
fn multiply(digits: &mut Vec<u64>, factor: u64) {
    let mut carry = 0;
    for digit in digits.iter_mut().rev() {
        let product = *digit * factor + carry;
        (*digit, carry) = (product % 10, product / 10);
    }
    while carry > 0 {
        digits.insert(0, carry % 10);
        carry /= 10;
    }
}

/// Returns `digits` × 10^`exponent`, rounded up as the API server does, so that a non-zero amount
/// never becomes zero.
fn scale(digits: &[u64], exponent: i64) -> i128 {
    let dropped = usize::try_from(-exponent).unwrap_or(0);
    let (kept, rest) = digits.split_at(digits.len().saturating_sub(dropped));
    let append = |value: i128, &digit: &u64| value.saturating_mul(10).saturating_add(digit.into());
    let factor = 10_i128.saturating_pow(u32::try_from(exponent).unwrap_or(0));
    let round_up = rest.iter().any(|&digit| digit != 0);
    kept.iter().fold(0, append).saturating_mul(factor).saturating_add(round_up.into())
}

/// Writes the API server's canonical form, with the largest suffix that leaves a whole number.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduce = |mut value: i128, base: i128, suffixes: &[&'static str]| {
            let mut steps = 0;
            while value % base == 0 && steps + 1 < suffixes.len() {
                (value, steps) = (value / base, steps + 1);
            }
            (value, steps, suffixes.get(steps).copied().unwrap_or_default())
        };
        let units = self.nanos / NANOS_PER_UNIT;
        if self.nanos == 0 {
            return f.write_str("0");
        }
        if self.notation == Notation::Binary
            && self.nanos % NANOS_PER_UNIT == 0
            && units.abs() >= 1024
        {
            let (value, _, suffix) = reduce(units, 1024, &BINARY_SUFFIXES);
            return write!(f, "{value}{suffix}");
        }
        let (value, steps, suffix) = reduce(self.nanos, 1000, &DECIMAL_SUFFIXES);
        match self.notation {
            Notation::Exponent if !suffix.is_empty() => {
                write!(f, "{value}e{}", steps.cast_signed() * 3 - 9)
            }
            _ => write!(f, "{value}{suffix}"),
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum IntOrString {
            Int(i64),
            String(String),
        }
        let text = match IntOrString::deserialize(deserializer)? {
            IntOrString::Int(number) => number.to_string(),
            IntOrString::String(text) => text,
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn sums_are_exact_and_canonical() {
        for (a, b, sum) in [
            ("1Gi", "512Mi", "1536Mi"),
            ("0", "1024Mi", "1Gi"),
            ("0.1", "0.2", "300m"),
            ("999m", "1m", "1"),
            ("1e3", "1k", "2e3"),
            ("0.1n", "-0", "1n"),
            ("9Ei", "0", "9223372036854775807"),
            ("1", "-1.5", "-500m"),
        ] {
            assert_eq!(quantity(a).saturating_add(quantity(b)).to_string(), sum, "{a} + {b}");
        }
    }

    #[test]
    fn extremes_saturate_and_nonsense_is_refused() {
        assert!(quantity("1e2000000000") > quantity("1000000E"));
        assert_eq!(quantity("1e-2000000000"), quantity("1n"));
        assert_eq!(quantity("0e99"), Quantity::ZERO);
        for bad in ["", "Gi", ".", "1.2.3", "1K", "1e1.5", "1 Gi", "--1", "1e"] {
            assert_eq!(bad.parse::<Quantity>(), Err(QuantityError(bad.into())));
        }
    }
}
