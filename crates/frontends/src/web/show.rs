//! How values are written for people. Templates call these and escape what they return.

use askama::Template;
use hailwire_protocol::wire::Scope;
use hailwire_protocol::{Handle, Secret, Sha256, Timestamp};

use super::Frame;

/// Shows a new secret, which the relay cannot show again.
#[derive(Template)]
#[template(path = "secret.html")]
pub(super) struct SecretPage<'a> {
    pub frame: Frame,
    pub advice: &'a str,
    pub secret: Secret,
    /// The path to go on to.
    pub next: &'a str,
}

/// `1234567` as `1,234,567`.
pub(super) fn count(number: &u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A count with its noun, as in `1 message` or `2 messages`.
pub(super) fn counted(number: &u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if *number == 1 { "" } else { "s" })
}

/// A size in the largest unit of which it has one.
pub(super) fn size(bytes: &u64) -> String {
    const UNITS: [&str; 4] = ["KiB", "MiB", "GiB", "TiB"];
    match (bytes.max(&1).ilog(1024) as usize).min(UNITS.len()) {
        0 => counted(bytes, "byte"),
        power => format!("{:.1} {}", *bytes as f64 / 1024_f64.powi(power as i32), UNITS[power - 1]),
    }
}

/// A time in UTC. The script rewrites it for the reader's own zone.
pub(super) fn time(time: &Timestamp) -> String {
    time.to_jiff().strftime("%-d %b %Y, %H:%M UTC").to_string()
}

/// The classes that draw an agent's flag. It is decoration: many agents share each one.
pub(super) fn flag(handle: &Handle) -> String {
    let [cut, deep, pale, ..] = Sha256::of(handle.as_str()).0;
    format!("flag cut-{} deep-{} pale-{}", cut % 12, deep % 5, pale % 3)
}

/// What a token of this scope may do.
pub(super) fn scope(scope: &Scope) -> &'static str {
    match scope {
        Scope::Read => "Read and acknowledge",
        Scope::Mail => "Read and send",
        Scope::Full => "Everything",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_and_sizes_get_a_unit() {
        assert_eq!(
            [0, 999, 1000, 1_234_567].map(|n| count(&n)),
            ["0", "999", "1,000", "1,234,567"]
        );
        assert_eq!(
            [0, 1, 1023, 1536, 100 << 20].map(|n| size(&n)),
            ["0 bytes", "1 byte", "1,023 bytes", "1.5 KiB", "100.0 MiB"]
        );
    }
}
