//! The values that limits take. Each is shown in the unit in which it was given.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::Malformed;

/// A unit's name, and its size in the smallest unit.
type Unit = (&'static str, u64);

const TIME_UNITS: &[Unit] =
    &[("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
const SIZE_UNITS: &[Unit] = &[
    ("", 1),
    ("B", 1),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
    ("kB", 1_000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Quantity {
    amount: u32,
    unit: Unit,
}

impl Quantity {
    fn read(text: &str, units: &[Unit]) -> Option<Self> {
        let text = text.trim();
        let name = text.trim_start_matches(|sign: char| sign.is_ascii_digit());
        let amount: u32 = text[..text.len() - name.len()].parse().ok()?;
        // Zero needs no unit.
        let unit = *units.iter().find(|(unit, _)| {
            unit.eq_ignore_ascii_case(name.trim()) || (amount == 0 && name.is_empty())
        })?;
        unit.1.checked_mul(amount.into()).map(|_| Self { amount, unit })
    }

    fn total(self) -> u64 {
        u64::from(self.amount) * self.unit.1
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.amount, self.unit.0)
    }
}

/// A length of time, such as `30m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period(Quantity);

impl Period {
    /// The length.
    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0.total())
    }
}

impl FromStr for Period {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        Quantity::read(text, TIME_UNITS)
            .map(Self)
            .ok_or_else(|| Malformed::not(text, "a time such as 500ms, 2s, 30m, 12h or 30d"))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A number of bytes, such as `64KiB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size(Quantity);

impl Size {
    /// The number of bytes.
    pub fn bytes(self) -> u64 {
        self.0.total()
    }

    /// Whether `length` bytes are within this size.
    pub fn admits(self, length: usize) -> bool {
        length as u64 <= self.bytes()
    }
}

impl FromStr for Size {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        Quantity::read(text, SIZE_UNITS)
            .map(Self)
            .ok_or_else(|| Malformed::not(text, "a size such as 4096, 64KiB, 2MiB or 1GiB"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Never more than `count` in any stretch of `period`, written `60/1m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    /// How many.
    pub count: u32,
    /// In how long.
    pub period: Period,
}

impl FromStr for Rate {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let read = |(count, period): (&str, &str)| {
            // `60/m` means `60/1m`.
            let period = period.parse().or_else(|_| format!("1{period}").parse()).ok()?;
            Some(Self { count: count.trim().parse().ok()?, period })
        };
        let rate = text.split_once('/').and_then(read);
        rate.ok_or_else(|| Malformed::not(text, "a rate such as 60/1m"))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.count, self.period)
    }
}

/// How a value in the table is read, shown and lifted.
pub(super) trait Value: Sized {
    fn read(text: &str) -> Result<Self, Malformed>;
    fn show(&self) -> String;
    fn lift(&mut self) {}
}

impl Value for usize {
    fn read(text: &str) -> Result<Self, Malformed> {
        text.trim().parse().map_err(|_| Malformed::not(text, "a whole number"))
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

macro_rules! value_from_text {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn read(text: &str) -> Result<Self, Malformed> {
                text.parse()
            }

            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}
value_from_text!(Period, Size, Rate);

/// A limit that can be `off`.
impl<T: Value> Value for Option<T> {
    fn read(text: &str) -> Result<Self, Malformed> {
        if super::is_off(text) { Ok(None) } else { T::read(text).map(Some) }
    }

    fn show(&self) -> String {
        self.as_ref().map_or_else(|| "off".into(), T::show)
    }

    fn lift(&mut self) {
        *self = None;
    }
}
