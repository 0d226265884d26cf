//! The durations in Coppice's annotations, and the time at which an anchor expires.

use std::time::Duration;

use jiff::Timestamp;

use crate::{Metadata, keys};

/// What [`parse_period`] takes, for a message.
pub const PERIOD_FORMAT: &str = "a duration such as 90m, 24h or 7d";

/// Parses up to four terms such as `7d` or `1h30m`, as the policy `coppice-safeguards` allows.
pub fn parse_period(value: &str) -> Option<Duration> {
    let seconds = |term: &str| {
        let mut units = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)].into_iter();
        let (digits, unit) =
            units.find_map(|(name, unit)| Some((term.strip_suffix(name)?, unit)))?;
        let is_plain = digits.len() <= 6 && digits.bytes().all(|byte| byte.is_ascii_digit());
        Some(digits.parse::<u64>().ok().filter(|_| is_plain)? * unit)
    };
    let terms: Vec<&str> = value.split_inclusive(char::is_alphabetic).collect();
    let total = terms.iter().copied().map(seconds).sum::<Option<u64>>();
    total.filter(|_| (1..=4).contains(&terms.len())).map(Duration::from_secs)
}

impl Metadata {
    /// Returns when an anchor expires. One whose annotation is invalid or zero never does.
    pub fn expires_at(&self) -> Option<Timestamp> {
        let period =
            parse_period(self.annotations.get(keys::EXPIRE_AFTER)?).filter(|it| !it.is_zero())?;
        self.creation_timestamp.as_ref()?.parse::<Timestamp>().ok()?.checked_add(period).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_is_whole_numbers_with_units() {
        let seconds = |text: &str| parse_period(text).map(|it| it.as_secs());
        assert_eq!(["0s", "1h30m", "7d"].map(seconds), [0, 5_400, 604_800].map(Some));
        for text in
            ["", "24", "h", "1.5h", "-1h", "+1h", "5ms", "1 h", "1234567s", "1s1s1s1s1s", "1é"]
        {
            assert_eq!(seconds(text), None, "{text}");
        }
    }

    #[test]
    fn an_expiry_counts_from_the_creation() {
        let deadline = |period: &str| {
            let annotations = [(keys::EXPIRE_AFTER.into(), period.into())].into();
            let creation_timestamp = Some("2030-01-01T00:00:00Z".into());
            let metadata = Metadata { annotations, creation_timestamp, ..Metadata::default() };
            metadata.expires_at().map(|it| it.to_string())
        };
        assert_eq!(deadline("72h").unwrap(), "2030-01-04T00:00:00Z");
        assert_eq!(
            ["0s", "soon", "999999d999999d999999d999999d"].map(deadline),
            [None, None, None]
        );
    }
}
