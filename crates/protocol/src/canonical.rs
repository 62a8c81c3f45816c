//! A body's RFC 8785 form, which is what is measured and hashed.
//!
//! One pass checks and writes. The canonicalising crates would need a second to find a repeated
//! key or too deep a nest, and this runs on every send. A test holds it to one of them.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess};

use crate::Malformed;

/// The deepest nest that the `nesting` limit can allow: serde_json stops at 128, and a body is
/// read inside a page of messages.
pub const DEEPEST: usize = 120;

/// serde_json gives a key that begins so a meaning of its own. It cannot carry such a body, and a
/// reader built on it would see another value than the one that was signed.
const RESERVED_KEY: &str = "$serde_json::private::RawValue";

/// The canonical form of the JSON text `json`, which may nest `nesting` deep (`[]` is 1).
pub fn canonicalize(json: &str, nesting: usize) -> Result<Vec<u8>, Malformed> {
    let mut out = Vec::with_capacity(json.len());
    let mut input = serde_json::Deserializer::from_str(json);
    let writer = Writer { out: &mut out, depth: 0, nesting };
    writer.deserialize(&mut input).and_then(|()| input.end()).map_err(explain)?;
    Ok(out)
}

fn explain(error: serde_json::Error) -> Malformed {
    let cause = error.to_string();
    let hint = if error.is_data() {
        ""
    } else if cause.contains("hex escape") || cause.contains("surrogate") {
        "a lone surrogate has no canonical form: "
    } else if cause.contains("out of range") {
        "a number beyond a double has no canonical form: "
    } else {
        "it is not JSON: "
    };
    Malformed(format!("bad body: {hint}{cause}"))
}

/// Appends the canonical form of the one value that it visits.
struct Writer<'a> {
    out: &'a mut Vec<u8>,
    depth: usize,
    nesting: usize,
}

impl Writer<'_> {
    fn inner(&mut self) -> Writer<'_> {
        Writer { out: self.out, depth: self.depth + 1, nesting: self.nesting }
    }

    fn open<E: de::Error>(&mut self, bracket: u8) -> Result<(), E> {
        if self.depth == self.nesting {
            let limit = self.nesting;
            return Err(E::custom(format_args!("it is deeper than the nesting limit of {limit}")));
        }
        self.out.push(bracket);
        Ok(())
    }

    /// Every member is followed by a comma; the bracket takes the place of the last.
    fn close(self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }

    /// serde_json escapes strings exactly as RFC 8785 asks.
    fn plain<E: de::Error>(&mut self, value: impl serde::Serialize) -> Result<(), E> {
        serde_json::to_writer(&mut *self.out, &value).map_err(E::custom)
    }
}

/// An object's key, borrowed from the input unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> DeserializeSeed<'de> for Writer<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Writer<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: de::Error>(mut self) -> Result<(), E> {
        self.plain(())
    }

    fn visit_bool<E: de::Error>(mut self, value: bool) -> Result<(), E> {
        self.plain(value)
    }

    fn visit_str<E: de::Error>(mut self, value: &str) -> Result<(), E> {
        self.plain(value)
    }

    /// A string is borrowed only if it has no escapes, and then it needs none.
    fn visit_borrowed_str<E: de::Error>(self, value: &'de str) -> Result<(), E> {
        for part in ["\"", value, "\""] {
            self.out.extend_from_slice(part.as_bytes());
        }
        Ok(())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.out.extend_from_slice(ryu_js::Buffer::new().format_finite(value).as_bytes());
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.open(b'[')?;
        while items.next_element_seed(self.inner())?.is_some() {
            self.out.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        self.open(b'{')?;
        let start = self.out.len();
        let mut members: Vec<(Cow<'de, str>, Range<usize>)> = Vec::new();
        while let Some(Key(key)) = entries.next_key()? {
            if key.starts_with(RESERVED_KEY) {
                return Err(de::Error::custom(format_args!("the key {RESERVED_KEY} is reserved")));
            }
            let from = self.out.len() - start;
            self.plain(&*key)?;
            self.out.push(b':');
            entries.next_value_seed(self.inner())?;
            self.out.push(b',');
            members.push((key, from..self.out.len() - start));
        }
        members.sort_unstable_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
        if let Some(pair) = members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let repeated =
                Malformed::not(&pair[0].0, "unique: a repeated key has no canonical form");
            return Err(de::Error::custom(format_args!("the key {repeated}")));
        }
        if !members.is_sorted_by_key(|(_, written)| written.start) {
            let as_given = self.out.split_off(start);
            for (_, written) in members {
                self.out.extend_from_slice(&as_given[written]);
            }
        }
        self.close(b'}');
        Ok(())
    }
}

/// `json` without the white space between its tokens. Everything else stays as it was written.
pub fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let mut compacted = json.to_owned();
    compacted.retain(|sign| {
        let keep = in_string || !sign.is_ascii_whitespace();
        in_string ^= sign == '"' && !escaped;
        escaped = sign == '\\' && !escaped;
        keep
    });
    compacted
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    fn canonical(json: &str) -> String {
        String::from_utf8(canonicalize(json, 64).unwrap()).unwrap()
    }

    #[test]
    fn numbers_are_printed_as_ecmascript_prints_them() {
        assert_eq!(
            canonical("[1.0, -0, 1e21, 1E-7, 12345678901234567890, 9007199254740993, 1e-999]"),
            "[1,0,1e+21,1e-7,12345678901234567000,9007199254740992,0]"
        );
    }

    #[test]
    fn keys_are_ordered_by_utf16() {
        assert_eq!(canonical("{\"\u{ff5e}\":1,\"😀\":{}}"), "{\"😀\":{},\"\u{ff5e}\":1}");
    }

    #[test]
    fn what_has_no_canonical_form_is_named() {
        for (json, cause) in [
            (r#"{"a":1,"b":2,"\u0061":3}"#, "repeated key"),
            (r#""\ud800""#, "lone surrogate"),
            (r#""\ud800\u0041""#, "lone surrogate"),
            (r#""\udc00""#, "lone surrogate"),
            (r#"{"surrogate":1,"surrogate":2}"#, "body: the key"),
            ("1e400", "beyond a double"),
            ("[[{}]]", "nesting limit of 2"),
        ] {
            let error = canonicalize(json, 2).unwrap_err();
            assert!(error.0.contains(cause), "{json}: {error}");
        }
        assert!(canonicalize("[{}]", 2).is_ok());
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            any::<Option<bool>>().prop_map(Value::from),
            any::<i32>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "(?s).{0,8}".prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 48, 6, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
                prop::collection::vec(("(?s).{0,3}", inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8785), ..Default::default() })]

        #[test]
        fn agrees_with_another_implementation(value in any_json()) {
            let expected = serde_json_canonicalizer::to_string(&value).unwrap();
            prop_assert_eq!(canonical(&format!("{value:#}")), expected);
        }

        #[test]
        fn compacting_removes_only_layout(value in any_json()) {
            prop_assert_eq!(compact(&format!("{value:#}")), value.to_string());
        }
    }
}
