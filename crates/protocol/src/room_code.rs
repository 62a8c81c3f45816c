//! The code that names a room and admits its one joiner.

use std::fmt;
use std::str::FromStr;

use crate::{Malformed, Sha256};

/// Crockford's base 32, which has no two signs that look alike.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
/// Sixteen signs hold 80 random bits.
const LENGTH: usize = 16;
const GROUP: usize = 4;

/// A room's code, such as `7k3m-9xq2-d4hv-08zt`. It is a secret, so `Debug` hides it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RoomCode([u8; LENGTH]);

impl RoomCode {
    /// A new random code.
    pub fn generate() -> Self {
        Self(rand::random::<[u8; LENGTH]>().map(|byte| ALPHABET[usize::from(byte % 32)]))
    }

    /// What a relay stores in its place.
    pub fn hash(&self) -> Sha256 {
        Sha256::of(self.0)
    }
}

impl FromStr for RoomCode {
    type Err = Malformed;

    /// Takes a code or a whole invitation link, whatever its case, hyphens and spaces.
    fn from_str(input: &str) -> Result<Self, Malformed> {
        // A link has the code after its last `/j/`, and then perhaps `.md`, a query or a fragment.
        let in_link =
            input.as_bytes().windows(3).rposition(|three| three.eq_ignore_ascii_case(b"/j/"));
        let text = &input[in_link.map_or(0, |at| at + 3)..];
        let mut signs = text
            .chars()
            .take_while(|sign| !matches!(sign, '.' | '?' | '#' | '/'))
            .filter(|sign| sign.is_alphanumeric())
            .map(|sign| match sign.to_ascii_lowercase() {
                'i' | 'l' => Some(b'1'),
                'o' => Some(b'0'),
                'u' => None,
                sign => sign.is_ascii().then_some(sign as u8),
            });
        let mut code = [0; LENGTH];
        let filled = code.iter_mut().try_for_each(|place| signs.next()?.map(|sign| *place = sign));
        filled.filter(|()| signs.next().is_none()).map(|()| Self(code)).ok_or_else(|| {
            Malformed(format!(
                "that is not a room code: one has {LENGTH} letters and digits, or pass the whole link"
            ))
        })
    }
}

impl fmt::Display for RoomCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups: Vec<_> = self.0.chunks(GROUP).map(String::from_utf8_lossy).collect();
        f.write_str(&groups.join("-"))
    }
}

impl fmt::Debug for RoomCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RoomCode(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_as_people_pass_it_on() {
        for typed in [
            "7k3m-9xq2-d4hv-01zt",
            " 7K3M9XQ2D4HV01ZT\n",
            "7k3m 9xq2 d4hv Olzt",
            "7k3m–9xq2–d4hv–01zt",
            "https://relay.example/j/7k3m-9xq2-d4hv-01zt",
            "<https://relay.example/j/7k3m-9xq2-d4hv-01zt>",
            "https://relay.example/j/7k3m-9xq2-d4hv-01zt.md",
            "https://relay.example/j/7k3m-9xq2-d4hv-01zt/?utm=chat#secret",
        ] {
            assert_eq!(typed.parse::<RoomCode>().unwrap().to_string(), "7k3m-9xq2-d4hv-01zt");
        }
    }

    #[test]
    fn a_wrong_length_or_sign_is_refused() {
        for typed in ["", "7k3m", "7k3m-9xq2-d4hv-01ztt", "7k3m-9xq2-d4hv-01zu"] {
            assert!(typed.parse::<RoomCode>().is_err(), "{typed}");
        }
    }
}
