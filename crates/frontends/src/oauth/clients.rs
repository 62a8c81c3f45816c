//! Who is asking: a client that registered here, or one whose id is the URL of its metadata.

use std::sync::Arc;

use aws_lc_rs::hmac;
use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use hailwire_protocol::parse;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::redirects::Callback;
use super::{Authority, LARGEST_REQUEST, Refusal, SCOPE};

/// Hosts keep an id for good, so it names its format.
const ID_PREFIX: &str = "hwc1.";
/// An id travels in a URL, twice encoded while its user signs in, and proxies refuse 8 KiB.
const LONGEST_ID: usize = 2048;
/// Enough for a product's name, and too little for a paragraph on the consent page.
const NAME_CHARS: usize = 40;

/// Fetches documents from addresses that strangers choose.
pub trait Fetch: Send + Sync + 'static {
    /// The body of a successful GET of `url`, if it has at most `limit` bytes, or else what went
    /// wrong. It must give up in good time, follow no redirect and dial no private address.
    fn get<'a>(&'a self, url: &'a str, limit: usize) -> BoxFuture<'a, Result<Vec<u8>, String>>;
}

/// The part of RFC 7591's metadata that matters here.
#[derive(Debug, Serialize, Deserialize)]
struct Metadata {
    #[serde(skip_serializing)]
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Vec<String>,
}

/// A client, as it describes itself.
#[derive(Debug)]
pub(super) struct App {
    /// Its own claim, cut down to plain words.
    pub(super) name: String,
    /// The host that published its metadata, if one did.
    pub(super) publisher: Option<String>,
    callbacks: Vec<Callback>,
}

impl App {
    fn new(metadata: &Metadata, publisher: Option<&str>) -> Self {
        let is_plain = |sign: &char| sign.is_alphanumeric() || " .,-_()'&+".contains(*sign);
        let claimed = metadata.client_name.as_deref().unwrap_or_default();
        let name: String = claimed.chars().filter(is_plain).take(NAME_CHARS).collect();
        Self {
            name: if name.trim().is_empty() { "An unnamed app" } else { name.trim() }.to_owned(),
            publisher: publisher.map(str::to_owned),
            callbacks: metadata
                .redirect_uris
                .iter()
                .filter_map(|uri| Callback::parse(uri))
                .collect(),
        }
    }

    /// The registered address that `wanted` names. A client with only one need not name it.
    pub(super) fn callback(&self, wanted: Option<&str>) -> Result<Callback, Refusal> {
        let callback = match (wanted, self.callbacks.as_slice()) {
            (None, [only]) => Some(only.clone()),
            (_, registered) => wanted
                .and_then(Callback::parse)
                .filter(|wanted| registered.iter().any(|callback| callback.admits(wanted))),
        };
        let why = "redirect_uri is not one that the app registered";
        callback.ok_or_else(|| Refusal::new("invalid_request", why))
    }
}

pub(super) struct Clients {
    key: hmac::Key,
    fetch: Box<dyn Fetch>,
}

/// Whether a client's id is the URL of its metadata, which finding it would fetch.
pub(super) fn is_published(id: &str) -> bool {
    Url::parse(id).is_ok()
}

impl Clients {
    pub(super) fn new(secret: [u8; 32], fetch: impl Fetch) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, &secret), fetch: Box::new(fetch) }
    }

    pub(super) async fn find(&self, id: &str) -> Result<App, Refusal> {
        let app = match Url::parse(id) {
            Ok(url) => self.published(id, url).await,
            Err(_) => self.registered(id).ok_or_else(|| {
                "client_id was not issued by this relay: remove the connector and add it again"
                    .into()
            }),
        };
        app.map_err(|why| Refusal::new("invalid_client", why))
    }

    fn issue(&self, metadata: &Metadata) -> String {
        let signed = format!("{ID_PREFIX}{}", URL_SAFE_NO_PAD.encode(json!(metadata).to_string()));
        let tag = URL_SAFE_NO_PAD.encode(hmac::sign(&self.key, signed.as_bytes()));
        format!("{signed}.{tag}")
    }

    fn registered(&self, id: &str) -> Option<App> {
        let (signed, tag) = id.rsplit_once('.')?;
        hmac::verify(&self.key, signed.as_bytes(), &URL_SAFE_NO_PAD.decode(tag).ok()?).ok()?;
        let metadata = URL_SAFE_NO_PAD.decode(signed.strip_prefix(ID_PREFIX)?).ok()?;
        Some(App::new(&parse::json(&metadata).ok()?, None))
    }

    async fn published(&self, id: &str, url: Url) -> Result<App, String> {
        let is_plain = url.username().is_empty() && url.password().is_none();
        if url.scheme() != "https" || url.path() == "/" || url.fragment().is_some() || !is_plain {
            return Err(
                "a client_id that is a URL needs https, a path, and no login or fragment".into()
            );
        }
        let document = self.fetch.get(url.as_str(), LARGEST_REQUEST).await;
        let document =
            document.map_err(|why| format!("the app's metadata was not fetched: {why}"))?;
        // The parser's own words would quote the document, which the asker may have no right to.
        let metadata = parse::json::<Metadata>(&document).ok();
        let metadata = metadata
            .filter(|metadata| metadata.client_id.as_deref() == Some(id))
            .ok_or("the app's metadata must have redirect_uris, and its own URL as client_id")?;
        Ok(App::new(&metadata, url.host_str()))
    }
}

/// Dynamic registration (RFC 7591). Every client is public, whatever it asked to be.
pub(super) async fn register(
    State(authority): State<Arc<Authority>>,
    body: Bytes,
) -> Result<impl IntoResponse, Refusal> {
    let mut metadata: Metadata =
        parse::json(&body).map_err(|why| Refusal::new("invalid_client_metadata", why.0))?;
    let app = App::new(&metadata, None);
    if app.callbacks.is_empty() || app.callbacks.len() < metadata.redirect_uris.len() {
        let why = "each of redirect_uris must be https, http on loopback or an app's own scheme, \
            with no login or fragment";
        return Err(Refusal::new("invalid_redirect_uri", why));
    }
    metadata.client_name = Some(app.name);
    let client_id = authority.clients.issue(&metadata);
    if client_id.len() > LONGEST_ID {
        return Err(Refusal::new(
            "invalid_redirect_uri",
            "register fewer or shorter redirect_uris",
        ));
    }
    let registered = json!({
        "client_id": client_id,
        "client_name": metadata.client_name,
        "redirect_uris": metadata.redirect_uris,
        "token_endpoint_auth_method": "none",
        "grant_types": ["authorization_code"],
        "response_types": ["code"],
        "scope": SCOPE,
    });
    Ok((StatusCode::CREATED, Json(registered)))
}
