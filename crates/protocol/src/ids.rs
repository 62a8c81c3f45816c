//! The ids of messages and files.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use crate::Malformed;
use crate::encoding::{array_from_hex, byte_string};

const FORM: &str = "a message id: a positive 63-bit integer, or a string of its digits";

/// A message's id. Ids rise with time and are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
pub struct MessageId(pub i64);

impl FromStr for MessageId {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        match text.parse() {
            Ok(id @ 1..) if !text.starts_with('+') => Ok(Self(id)),
            _ => Err(Malformed::not(text, FORM)),
        }
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'de> Deserialize<'de> for MessageId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct NumberOrDigits;

        impl de::Visitor<'_> for NumberOrDigits {
            type Value = MessageId;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(FORM)
            }

            fn visit_u64<E: de::Error>(self, id: u64) -> Result<MessageId, E> {
                match i64::try_from(id) {
                    Ok(id @ 1..) => Ok(MessageId(id)),
                    _ => Err(E::invalid_value(de::Unexpected::Unsigned(id), &self)),
                }
            }

            fn visit_str<E: de::Error>(self, digits: &str) -> Result<MessageId, E> {
                digits.parse().map_err(E::custom)
            }
        }

        input.deserialize_any(NumberOrDigits)
    }
}

byte_string!(FileId[16], hex::encode, array_from_hex, "A file's id: 32 hexadecimal digits.");

impl FileId {
    /// An id that nobody can guess, because in a room it is all that guards the file.
    pub fn generate() -> Self {
        Self(rand::random())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_a_positive_integer_or_its_digits() {
        let read = |json| serde_json::from_str::<MessageId>(json).ok();
        assert_eq!(read("7"), Some(MessageId(7)));
        assert_eq!(read(r#""9223372036854775807""#), Some(MessageId(i64::MAX)));
        for json in ["0", "-1", "1.5", "9223372036854775808", r#""+1""#, r#""x""#, "true", "[1]"] {
            assert_eq!(read(json), None, "{json}");
        }
    }
}
