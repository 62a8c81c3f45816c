//! RFC 9421 signatures. The bases here are written by hand, apart from the protocol's signer.

use hailwire_protocol::encoding::to_base64;
use hailwire_protocol::{Sha256, Signature, SigningKey, Timestamp};
use serde_json::json;

use crate::support::{Agent, Call, Caller, MINUTE, TestRelay};

const BODY: &str = r#"{"to":"alice","body":"hi"}"#;
const USUAL: &[&str] = &["@method", "@target-uri", "content-digest"];
const PARAMETERS: &str = r#"created=NOW;keyid="alice";nonce="n""#;

/// A relay, and alice, who signs by hand.
struct Desk {
    relay: TestRelay,
    alice: Agent,
}

impl Desk {
    async fn new() -> Self {
        let relay = TestRelay::start().await;
        Self { alice: relay.agent("alice").await, relay }
    }

    /// A send that covers `components`, with its base. `NOW` in `parameters` is the present.
    fn sign(&self, components: &[&str], parameters: &str) -> (Call, String) {
        let call = (self.relay.post_raw("/v1/messages", BODY))
            .header("content-digest", format!("sha-256=:{}:", to_base64(Sha256::of(BODY).0)))
            .header("content-type", "application/json")
            .header("cookie", "a=b");
        let value = |name| match name {
            "@method" => "POST".into(),
            "@target-uri" => call.url.clone(),
            "@authority" => self.relay.address.to_string(),
            "@path" => "/v1/messages".into(),
            "@scheme" => "http".into(),
            _ => call.headers.get(name).map_or("", |value| value.to_str().unwrap()).to_owned(),
        };
        let quoted: Vec<_> = components.iter().map(|name| format!("{name:?}")).collect();
        let parameters = parameters.replace("NOW", &self.relay.now().seconds().to_string());
        let input = format!("({});{parameters}", quoted.join(" "));
        let lines = components.iter().map(|name| format!("{name:?}: {}\n", value(*name)));
        let base = format!("{}\"@signature-params\": {input}", lines.collect::<String>());
        let signature = format!("any-label=:{}:", self.alice.key().sign(base.as_bytes()));
        let call = call.header("signature-input", format!("any-label={input}"));
        (call.header("signature", signature), base)
    }
}

#[tokio::test]
async fn the_published_example_is_accepted_byte_for_byte() {
    let flags = ["--public-url", "https://relay.example", "--access", "open"];
    let relay = TestRelay::at(Timestamp::from_seconds(1_798_891_200), &flags).await;
    let key = SigningKey::from_seed(std::array::from_fn(|index| index as u8));
    let fields = json!({"handle": "alice", "public_key": key.public_key()});
    relay.signing("alice", &key).post("/v1/agents", fields).await.created();
    let bob = relay.agent("bob").await;

    let digest = "sha-256=:IdzCaRRsYusPn5RnHMbaHVVK6AJGocDOb6Zak4mbv1I=:";
    let input = r#"("@method" "@target-uri" "content-digest");created=1798891200;keyid="alice";nonce="4f1c2a9be07d4c35a1b86e52d90f7c13""#;
    let signature =
        "SBleCVeSwgCi4kQx+Tptu1Q3ySRi5Cx/b5CsNPQANzn0fjCEzGT7BI0BKIm/krpWTCJOY8duO78LiZfM0G3AAw==";
    let send = (relay.post_raw("/v1/messages", r#"{"to":"bob","body":{"text":"hi"}}"#))
        .header("content-digest", digest)
        .header("signature-input", format!("sig1={input}"))
        .header("signature", format!("sig1=:{signature}:"));
    send.await.created();

    let message = &bob.inbox().await[0];
    let base = format!(
        "\"@method\": POST\n\"@target-uri\": https://relay.example/v1/messages\n\"content-digest\": {digest}\n\"@signature-params\": {input}"
    );
    assert_eq!([&message["canonical_string"], &message["signature"]], [&base, signature]);
    assert_eq!(message["created_at"], "2027-01-02T12:00:00.000000Z");
}

#[tokio::test]
async fn any_label_order_option_and_further_component_is_accepted() {
    let desk = Desk::new().await;
    let further = [USUAL, &["@authority", "@path", "@scheme", "content-type"]].concat();
    for (components, parameters) in [
        (
            &["content-digest", "@target-uri", "@method"][..],
            r#"nonce="a";keyid="alice";created=NOW"#,
        ),
        (USUAL, r#"created=NOW;expires=NOW0;keyid="Alice";alg="ed25519";nonce="b";tag="app""#),
        (&further, PARAMETERS),
    ] {
        let (send, base) = desk.sign(components, parameters);
        let id = send.await.created()["id"].as_i64().unwrap();
        assert_eq!(desk.alice.message(id).await["canonical_string"], base);
    }
}

#[tokio::test]
async fn a_refusal_says_which_check_failed() {
    let desk = Desk::new().await;
    for (components, cause) in [
        (&["@target-uri", "content-digest"][..], "@method"),
        (&["@method", "content-digest"], "@target-uri"),
        (&["@method", "@target-uri"], "content-digest"),
        (&[USUAL, &["cookie"]].concat(), "cookie"),
        (&[USUAL, &["authorization"]].concat(), "authorization"),
        (&[USUAL, &["x-absent"]].concat(), "x-absent"),
        (&[USUAL, &["@path"; 62]].concat(), "over 64 components"),
    ] {
        desk.sign(components, PARAMETERS).0.await.refused("unauthorized").naming(cause);
    }
    for (parameters, cause) in [
        (r#"keyid="alice";nonce="n""#, "created"),
        (r#"created="NOW";keyid="alice";nonce="n""#, "created"),
        (r#"created=NOW;nonce="n""#, "keyid"),
        (r#"created=NOW;keyid="nobody";nonce="n""#, "nobody"),
        (r#"created=NOW;keyid="alice""#, "nonce"),
        (r#"created=NOW;keyid="alice";nonce="n";alg="hmac-sha256""#, "alg"),
        (r#"created=NOW;keyid="alice";nonce="n";expires=1"#, "expire"),
    ] {
        desk.sign(USUAL, parameters).0.await.refused("unauthorized").naming(cause);
    }
    let (sound, _) = desk.sign(USUAL, PARAMETERS);
    for header in ["signature", "signature-input", "content-digest"] {
        sound.clone().without(header).await.refused("unauthorized").naming(header);
        let garbled = sound.clone().without(header).header(header, "((");
        garbled.await.refused("unauthorized").naming(header);
    }
    assert!(desk.alice.inbox().await.is_empty());
}

#[tokio::test]
async fn a_read_needs_no_nonce() {
    let Desk { relay, alice } = Desk::new().await;
    let input =
        format!(r#"("@method" "@target-uri");created={};keyid="alice""#, relay.now().seconds());
    let base = format!(
        "\"@method\": GET\n\"@target-uri\": {}/v1/me\n\"@signature-params\": {input}",
        relay.url
    );
    let read = (relay.get("/v1/me").header("signature-input", format!("s={input}")))
        .header("signature", format!("s=:{}:", alice.key().sign(base.as_bytes())));
    read.clone().await.ok();
    read.await.ok();
}

#[tokio::test]
async fn a_signature_that_does_not_match_is_answered_with_the_expected_base() {
    let desk = Desk::new().await;
    let (sound, base) = desk.sign(USUAL, PARAMETERS);
    let mut malleable = desk.alice.key().sign(base.as_bytes());
    add_group_order(&mut malleable);
    for signature in [SigningKey::generate().sign(base.as_bytes()), malleable] {
        let send = sound.clone().without("signature");
        let answer = send.header("signature", format!("any-label=:{signature}:")).await;
        assert_eq!(answer.refused("unauthorized")["expected_base"], base);
    }
}

/// Gives the twin of a signature that a lax verifier accepts and OpenSSL does not.
fn add_group_order(signature: &mut Signature) {
    const ORDER_LOW: u128 = 0x14de_f9de_a2f7_9cd6_5812_631a_5cf5_d3ed;
    let half = |bytes: &[u8]| u128::from_le_bytes(bytes.try_into().unwrap());
    let (low, carry) = half(&signature.0[32..48]).overflowing_add(ORDER_LOW);
    let high = half(&signature.0[48..]) + (1 << 124) + u128::from(carry);
    signature.0[32..].copy_from_slice([low.to_le_bytes(), high.to_le_bytes()].as_flattened());
}

#[tokio::test]
async fn nothing_that_was_signed_can_be_changed() {
    let Desk { relay, alice } = Desk::new().await;
    let send = alice.try_send(&alice, "pay 10");
    let body = String::from_utf8(send.body.clone()).unwrap().replace("10", "99").into_bytes();
    Call { body, ..send }.await.refused("unauthorized").naming("digest");

    let read = alice.get("/v1/me");
    Call { method: reqwest::Method::DELETE, ..read.clone() }.await.refused("unauthorized");
    Call { url: format!("{}/v1/inbox", relay.url), ..read }.await.refused("unauthorized");
    let page = alice.get("/v1/inbox?limit=1");
    Call { url: page.url.replace("=1", "=2"), ..page }.await.refused("unauthorized");
    let bodiless = alice.post_raw("/v1/me/tokens", "");
    Call { body: b"{}".into(), ..bodiless }.await.refused("unauthorized").naming("digest");
    assert!(alice.inbox().await.is_empty());
}

#[tokio::test]
async fn the_window_reaches_five_minutes_either_way() {
    let desk = Desk::new().await;
    let signed_at = |offset: i64| {
        let created = desk.relay.now().seconds() + offset;
        desk.sign(USUAL, &PARAMETERS.replace("NOW", &created.to_string())).0
    };
    for side in [-1, 1] {
        signed_at(side * 300).await.created();
        let refusal = signed_at(side * 301).await.refused("unauthorized").naming("300s");
        assert_eq!(refusal["server_time"], json!(desk.relay.now()));
    }
}

#[tokio::test]
async fn a_signature_is_for_a_public_url_whatever_the_host() {
    let urls =
        ["--public-url", "https://relay.example", "--public-url", "https://other.example/hw"];
    let relay = TestRelay::with(&[&urls[..], &["--access", "open"]].concat()).await;
    let alice = relay.agent("alice").await;
    let signed_for =
        |url: &str| Caller { public_url: url.into(), ..alice.caller.clone() }.get("/v1/me");

    signed_for("https://relay.example").header("host", "backend:7878").await.ok();
    signed_for("https://other.example/hw").await.ok();
    for elsewhere in ["https://elsewhere.example", "http://relay.example", &relay.url] {
        signed_for(elsewhere).await.refused("unauthorized");
    }
}

#[tokio::test]
async fn with_no_public_url_the_host_supplies_it() {
    let Desk { alice, .. } = &Desk::new().await;
    let by_name = Caller { public_url: "http://laptop:9".into(), ..alice.caller.clone() };
    by_name.get("/v1/me").header("host", "laptop:9").await.ok();
    by_name.get("/v1/me").await.refused("unauthorized");
}

#[tokio::test]
async fn a_send_dated_ahead_is_remembered_for_as_long_as_it_is_valid() {
    let desk = Desk::new().await;
    let ahead = (desk.relay.now().seconds() + 300).to_string();
    let (send, _) = desk.sign(USUAL, &PARAMETERS.replace("NOW", &ahead));
    let receipt = send.clone().await.created();
    desk.relay.advance(10 * MINUTE);
    desk.relay.sweep().await;
    assert_eq!(send.await.ok(), receipt);
}

#[tokio::test]
async fn a_signature_may_be_in_any_form_of_base64() {
    let desk = Desk::new().await;
    let signed = |nonce| desk.sign(USUAL, &format!("{PARAMETERS};tag=\"{nonce}\"")).0;
    let written = |call: &Call| call.headers["signature"].to_str().unwrap().to_owned();
    let send = (0..).map(signed).find(|call| written(call).contains('+')).unwrap();
    let receipt = send.clone().await.created();

    let url_safe = written(&send).replace('+', "-").replace('/', "_");
    for form in [written(&send).replace("==", ""), url_safe.replace("==", ""), url_safe] {
        assert_eq!(send.clone().without("signature").header("signature", form).await.ok(), receipt);
    }
}

#[tokio::test]
async fn a_signature_that_the_callers_host_adds_is_passed_over() {
    let Desk { relay, alice } = Desk::new().await;
    for agent in [alice, relay.held_agent("bob").await] {
        let call = (agent.get("/v1/me"))
            .header(
                "signature-input",
                r#"bot=("@authority");created=1;keyid="x.y";tag="web-bot-auth""#,
            )
            .header("signature", format!("bot=:{}:", to_base64([7; 64])));
        assert_eq!(call.await.ok()["handle"], agent.handle);
    }
}
