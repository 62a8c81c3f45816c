//! A room's code or link, as people paste it.

use std::str::FromStr;

use hailwire_protocol::seal::RoomSecret;
use hailwire_protocol::{Malformed, RelayUrl, RoomCode};

/// All that a code or link says.
pub(super) struct RoomLink {
    pub relay: Option<RelayUrl>,
    pub code: RoomCode,
    pub secret: Option<RoomSecret>,
}

/// The part of a code or link that a relay may see.
pub(crate) fn without_secret(text: &str) -> &str {
    text.split('#').next().unwrap_or_default()
}

impl FromStr for RoomLink {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        // Chat apps and sentences put brackets, quotes and full stops around a link.
        let text = text.trim_matches(|sign: char| !sign.is_alphanumeric());
        let (place, fragment) = text.split_once('#').unzip();
        let place = place.unwrap_or(text);
        let base = place.to_ascii_lowercase().rfind("/j/").map(|end| &place[..end]);
        Ok(Self {
            code: place.parse()?,
            relay: base.filter(|base| !base.is_empty()).map(str::parse).transpose()?,
            secret: fragment.map(RoomSecret::from_fragment).transpose()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "7k3m-9xq2-d4hv-01zt";

    #[test]
    fn a_link_is_read_as_people_paste_it() {
        let secret = RoomSecret::generate();
        let link = format!("https://relay.example/hw/j/{CODE}#{}", secret.to_fragment());
        for pasted in [format!(" <{link}>\r\n"), format!("“{link}”."), link.replace('#', ".md#")]
        {
            let read: RoomLink = pasted.parse().unwrap();
            assert_eq!(read.relay.unwrap().as_str(), "https://relay.example/hw");
            assert_eq!((read.code.to_string().as_str(), read.secret), (CODE, Some(secret.clone())));
        }
    }

    #[test]
    fn a_cut_secret_is_refused_rather_than_dropped() {
        let error = format!("{CODE}#0123abcd").parse::<RoomLink>().err().unwrap();
        assert!(error.0.contains("whole link"));
    }
}
