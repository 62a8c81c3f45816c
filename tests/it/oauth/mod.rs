//! OAuth for `/mcp`, with the test as both the app and the browser.

mod clients;
mod grants;

use serde_json::{Value, json};
use url::Url;

use crate::support::{Agent, Answer, Call, Caller};

const CALLBACK: &str = "https://app.example/callback";
/// The pair from RFC 7636's appendix.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

struct App {
    relay: Caller,
    id: String,
}

/// `usual` with `changes`, as a form. A null takes a field out.
fn form(mut usual: Value, changes: Value) -> String {
    let fields = usual.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    let pairs = fields.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// A parameter of the address to which `answer` sends the browser.
fn returned(answer: &Answer, name: &str) -> Option<String> {
    let location = Url::parse(answer.is(303).header("location")).unwrap();
    location.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

impl App {
    async fn register(relay: &Caller) -> Self {
        let metadata = json!({"client_name": "Notes", "redirect_uris": [CALLBACK], "logo_uri": ""});
        let registered = relay.post("/oauth/register", metadata).await.created();
        Self { relay: relay.clone(), id: registered["client_id"].as_str().unwrap().into() }
    }

    /// The path of its authorisation request, with `changes`.
    fn request(&self, changes: Value) -> String {
        let usual = json!({
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": format!("{}/mcp", self.relay.public_url),
            "state": "a b&c",
        });
        format!("/oauth/authorize?{}", form(usual, changes))
    }

    /// `agent`'s owner presses Allow.
    fn allow(&self, agent: &Agent, changes: Value) -> Call {
        agent.post_raw(&self.request(changes), format!("allow={}", agent.handle))
    }

    async fn code(&self, agent: &Agent) -> String {
        returned(&self.allow(agent, json!({})).await, "code").unwrap()
    }

    fn exchange(&self, code: &str, changes: Value) -> Call {
        let usual = json!({
            "grant_type": "authorization_code",
            "code": code,
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "code_verifier": VERIFIER,
        });
        self.relay.post_raw("/oauth/token", form(usual, changes))
    }

    /// The whole flow, ending in a caller that bears the grant.
    async fn connect(&self, agent: &Agent) -> Caller {
        let granted = self.exchange(&self.code(agent).await, json!({})).await.ok();
        self.relay.bearing(granted["access_token"].as_str().unwrap())
    }
}
