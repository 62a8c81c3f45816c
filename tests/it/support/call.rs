//! Requests, and those who make them.

use std::sync::{Arc, LazyLock};

use futures_util::future::BoxFuture;
use hailwire_protocol::signing::Outgoing;
use hailwire_protocol::{Handle, Sha256, SigningKey, Timestamp};
use hailwire_relay::Clock;
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{Answer, Events, PATIENCE};

/// Keeps no connection, so that none outlives its test's runtime or its relay's process.
static HTTP: LazyLock<reqwest::Client> = LazyLock::new(|| {
    let builder = reqwest::Client::builder().pool_max_idle_per_host(0).no_proxy();
    builder.redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE).build().unwrap()
});

/// How a caller says who it is.
#[derive(Clone)]
pub enum Credentials {
    /// It does not.
    None,
    /// With `Authorization: Bearer`.
    Token(String),
    /// By signing each request.
    Key(Handle, Arc<SigningKey>),
}

/// Someone who calls a relay.
#[derive(Clone)]
pub struct Caller {
    /// Where the relay listens, as in `http://127.0.0.1:4242`.
    pub url: String,
    /// The base URL for which it signs.
    pub public_url: String,
    /// The clock by which it signs.
    pub clock: Arc<dyn Clock>,
    /// Who it says it is.
    pub credentials: Credentials,
}

impl Caller {
    /// The time by its clock.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The token that it bears.
    pub fn token(&self) -> &str {
        let Credentials::Token(token) = &self.credentials else { panic!("it bears no token") };
        token
    }

    /// A caller of the same relay that bears `token`.
    pub fn bearing(&self, token: &str) -> Self {
        Self { credentials: Credentials::Token(token.into()), ..self.clone() }
    }

    /// A caller of the same relay that signs as `handle`.
    pub fn signing(&self, handle: &str, key: &SigningKey) -> Self {
        let credentials = Credentials::Key(handle.parse().unwrap(), Arc::new(key.clone()));
        Self { credentials, ..self.clone() }
    }

    /// A request with exactly these bytes and no `Content-Type`. It is signed now.
    pub fn call(&self, method: Method, path: &str, body: impl Into<Vec<u8>>) -> Call {
        let url = format!("{}{path}", self.url);
        let call = Call { method, url, headers: HeaderMap::new(), body: body.into() };
        match &self.credentials {
            Credentials::None => call,
            Credentials::Token(token) => call.header("authorization", format!("Bearer {token}")),
            Credentials::Key(handle, key) => {
                let outgoing = Outgoing {
                    method: &call.method,
                    url: &format!("{}{path}", self.public_url),
                    body: (!call.body.is_empty()).then(|| Sha256::of(&call.body)),
                    handle: *handle,
                    created: self.now(),
                };
                Call { headers: outgoing.sign(key).headers(), ..call }
            }
        }
    }

    /// A GET.
    pub fn get(&self, path: &str) -> Call {
        self.call(Method::GET, path, "")
    }

    /// A DELETE.
    pub fn delete(&self, path: &str) -> Call {
        self.call(Method::DELETE, path, "")
    }

    /// A POST of JSON.
    pub fn post(&self, path: &str, body: Value) -> Call {
        self.call(Method::POST, path, body.to_string())
    }

    /// A POST of exactly these bytes.
    pub fn post_raw(&self, path: &str, body: impl Into<Vec<u8>>) -> Call {
        self.call(Method::POST, path, body)
    }

    /// A PUT of JSON.
    pub fn put(&self, path: &str, body: Value) -> Call {
        self.call(Method::PUT, path, body.to_string())
    }

    /// A PATCH of JSON.
    pub fn patch(&self, path: &str, body: Value) -> Call {
        self.call(Method::PATCH, path, body.to_string())
    }
}

/// A request that is sent when it is awaited. A clone is an exact replay.
#[derive(Clone)]
#[must_use]
pub struct Call {
    /// Its method.
    pub method: Method,
    /// Where it goes.
    pub url: String,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Vec<u8>,
}

impl Call {
    /// Adds a header line.
    pub fn header(mut self, name: &'static str, value: impl AsRef<str>) -> Self {
        self.headers.append(HeaderName::from_static(name), value.as_ref().parse().unwrap());
        self
    }

    /// Takes a header away.
    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    /// Sends it in the background, for a call that will wait.
    pub fn spawn(self) -> JoinHandle<Answer> {
        tokio::spawn(self.into_future())
    }

    /// Sends it, and reads the answer as server-sent events.
    pub async fn events(self) -> Events {
        Events::new(self.begin().await.unwrap())
    }

    /// Sends it to a relay that may not be there.
    pub async fn attempt(self) -> reqwest::Result<Answer> {
        let request = format!("{} {}", self.method, self.url);
        let response = self.begin().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Answer { request, status, headers, bytes: response.bytes().await?.into() })
    }

    async fn begin(self) -> reqwest::Result<reqwest::Response> {
        HTTP.request(self.method, self.url).headers(self.headers).body(self.body).send().await
    }
}

impl IntoFuture for Call {
    type Output = Answer;
    type IntoFuture = BoxFuture<'static, Answer>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.attempt().await.unwrap() })
    }
}
