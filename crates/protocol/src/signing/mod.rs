//! Hailwire's profile of RFC 9421 message signatures and RFC 9530 digests, with Ed25519.

mod components;
mod received;

use http::{HeaderMap, HeaderName, HeaderValue, Method};
pub use received::{Received, Target, read_content_digest};

use crate::encoding::to_base64;
use crate::{Handle, Sha256, Signature, SigningKey, Timestamp};

/// The header that lists what a signature covers.
pub const SIGNATURE_INPUT: HeaderName = HeaderName::from_static("signature-input");
/// The header that holds the signature.
pub const SIGNATURE: HeaderName = HeaderName::from_static("signature");
/// The header that holds the body's hash.
pub const CONTENT_DIGEST: HeaderName = HeaderName::from_static("content-digest");

/// A request about to be signed.
#[derive(Debug, Clone, Copy)]
pub struct Outgoing<'a> {
    /// Its method.
    pub method: &'a Method,
    /// Its whole URL, query included.
    pub url: &'a str,
    /// The hash of its body, if it has one.
    pub body: Option<Sha256>,
    /// The signer.
    pub handle: Handle,
    /// The time by the relay's clock, as well as the signer knows it.
    pub created: Timestamp,
}

/// A request's signature, with what it covers.
#[derive(Debug, Clone)]
pub struct Signed {
    /// The signature base: the text that was signed.
    pub base: String,
    /// The signature over `base`.
    pub signature: Signature,
    parameters: String,
    content_digest: Option<String>,
}

impl Outgoing<'_> {
    /// Signs the request under a new random nonce.
    pub fn sign(self, key: &SigningKey) -> Signed {
        self.sign_with_nonce(key, rand::random())
    }

    fn sign_with_nonce(self, key: &SigningKey, nonce: [u8; 16]) -> Signed {
        let Self { method, url, handle, .. } = self;
        let (created, nonce) = (self.created.seconds(), hex::encode(nonce));
        let content_digest = self.body.map(|hash| format!("sha-256=:{}:", to_base64(hash.0)));
        let (digest_line, covers_digest) = match &content_digest {
            Some(value) => (format!("\"content-digest\": {value}\n"), r#" "content-digest""#),
            None => (String::new(), ""),
        };
        let parameters = format!(
            r#"("@method" "@target-uri"{covers_digest});created={created};keyid="{handle}";nonce="{nonce}""#
        );
        let base = format!(
            "\"@method\": {method}\n\"@target-uri\": {url}\n{digest_line}\"@signature-params\": {parameters}"
        );
        Signed { signature: key.sign(base.as_bytes()), base, parameters, content_digest }
    }
}

impl Signed {
    /// The headers that carry the signature.
    pub fn headers(&self) -> HeaderMap {
        let values = [
            (CONTENT_DIGEST, self.content_digest.clone()),
            (SIGNATURE_INPUT, Some(format!("sig={}", self.parameters))),
            (SIGNATURE, Some(format!("sig=:{}:", self.signature))),
        ];
        let header = |value| HeaderValue::try_from(value).expect("handles and base64 are ASCII");
        values.into_iter().filter_map(|(name, value)| Some((name, header(value?)))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::array_from_hex;

    #[test]
    fn a_known_request_has_its_known_signature_and_is_read_back() {
        let key = SigningKey::from_seed(std::array::from_fn(|index| index as u8));
        let body = Some(Sha256::of(r#"{"to":"bob","body":{"text":"hi"}}"#));
        let url = "https://relay.example/v1/messages";
        let outgoing = Outgoing {
            method: &Method::POST,
            url,
            body,
            handle: "alice".parse().unwrap(),
            created: Timestamp::from_seconds(1_798_891_200),
        };
        let nonce = array_from_hex("4f1c2a9be07d4c35a1b86e52d90f7c13").unwrap();
        let signed = outgoing.sign_with_nonce(&key, nonce);
        assert_eq!(
            signed.signature.to_string(),
            "SBleCVeSwgCi4kQx+Tptu1Q3ySRi5Cx/b5CsNPQANzn0fjCEzGT7BI0BKIm/krpWTCJOY8duO78LiZfM0G3AAw=="
        );

        let headers = signed.headers();
        let received = Received::read(&headers).unwrap();
        let target = Target { method: &Method::POST, url, headers: &headers };
        assert_eq!(received.base(target).unwrap(), signed.base);
        assert_eq!(received.covered_digest(&headers).unwrap(), body);
    }
}
