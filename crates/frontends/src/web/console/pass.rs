//! The operator's cookie. The operator's token never lapses, so a browser gets it only sealed,
//! together with the time at which the console stops taking it.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::error::Unspecified;
use hailwire_protocol::encoding::{from_base64, to_base64};
use hailwire_protocol::{Secret, Timestamp};

/// Seals and opens passes.
pub struct PassKey(pub [u8; 32]);

impl PassKey {
    pub fn seal(&self, token: &Secret, until: Timestamp) -> Result<String, Unspecified> {
        let mut sealed = [&until.0.to_be_bytes(), token.expose().as_bytes()].concat();
        let nonce = self.cipher()?.seal_in_place_append_tag(Aad::empty(), &mut sealed)?;
        Ok(to_base64([&nonce.as_ref()[..], &sealed].concat()))
    }

    pub fn open(&self, pass: &str, now: Timestamp) -> Option<Secret> {
        let mut pass = from_base64(pass).ok()?;
        let (nonce, sealed) = pass.split_first_chunk_mut::<NONCE_LEN>()?;
        let opened =
            self.cipher().ok()?.open_in_place(Nonce::from(&*nonce), Aad::empty(), sealed).ok()?;
        let (until, token) = opened.split_first_chunk()?;
        let token = str::from_utf8(token).ok()?;
        (now < Timestamp(i64::from_be_bytes(*until))).then(|| token.into())
    }

    fn cipher(&self) -> Result<RandomizedNonceKey, Unspecified> {
        RandomizedNonceKey::new(&AES_256_GCM, &self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_opens_only_under_its_key_and_before_its_time() {
        let (key, token) = (PassKey([1; 32]), Secret::from("the operator's"));
        let pass = key.seal(&token, Timestamp(100)).unwrap();
        assert_eq!(key.open(&pass, Timestamp(99)), Some(token));
        assert_eq!(key.open(&pass, Timestamp(100)), None);
        assert_eq!(PassKey([2; 32]).open(&pass, Timestamp(99)), None);
        assert_eq!(key.open(&pass[..8], Timestamp(99)), None);
    }
}
