//! Bytes as text, and the serde and OpenAPI glue for types that travel as strings.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};

use crate::Malformed;

/// Standard, padded base64: the form that Hailwire writes.
pub fn to_base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

/// Reads standard or URL-safe base64, padded or not.
pub fn from_base64(text: &str) -> Result<Vec<u8>, Malformed> {
    // The text may be a secret, so the error does not quote it.
    STANDARD_PAD_INDIFFERENT
        .decode(text.trim().replace('-', "+").replace('_', "/"))
        .map_err(|_| Malformed("the value is not base64".into()))
}

/// Reads base64 that must hold exactly `N` bytes.
pub fn array_from_base64<const N: usize>(text: &str) -> Result<[u8; N], Malformed> {
    from_base64(text)?.try_into().map_err(|bytes: Vec<u8>| {
        Malformed(format!("expected base64 of {N} bytes, found {} bytes", bytes.len()))
    })
}

/// Reads hexadecimal that must hold exactly `N` bytes.
pub fn array_from_hex<const N: usize>(text: &str) -> Result<[u8; N], Malformed> {
    let mut bytes = [0; N];
    hex::decode_to_slice(text.trim(), &mut bytes)
        .map_err(|_| Malformed::not(text, format_args!("{} hexadecimal digits", 2 * N)))?;
    Ok(bytes)
}

/// Makes a type with `Display` and `FromStr` a JSON string, in serde and in OpenAPI.
macro_rules! travels_as_string {
    ($type:ident, $description:literal) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                utoipa::openapi::ObjectBuilder::new()
                    .schema_type(utoipa::openapi::Type::String)
                    .description(Some($description))
                    .into()
            }
        }

        impl utoipa::ToSchema for $type {}

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({self})", stringify!($type))
            }
        }
    };
}
pub(crate) use travels_as_string;

/// Declares a fixed run of bytes with its text form.
macro_rules! byte_string {
    ($type:ident[$length:literal], $write:path, $read:path, $description:literal) => {
        #[doc = $description]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub [u8; $length]);

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&$write(self.0))
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Malformed;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $read(text).map(Self)
            }
        }

        $crate::encoding::travels_as_string!($type, $description);
    };
}
pub(crate) use byte_string;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_four_forms_of_base64_read_alike() {
        for text in ["+/8=", "+/8", "-_8=", "-_8", " +/8=\n"] {
            assert_eq!(from_base64(text).unwrap(), [0xfb, 0xff], "{text}");
        }
    }

    #[test]
    fn a_wrong_length_is_named() {
        let error = array_from_base64::<32>("AAAA").unwrap_err();
        assert_eq!(error.0, "expected base64 of 32 bytes, found 3 bytes");
    }
}
