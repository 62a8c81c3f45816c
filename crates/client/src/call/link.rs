//! One exchange with a relay, over the network or in process, and what is learned of that relay.

use std::error::Error as _;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use axum::Router;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use hailwire_protocol::{ApiError, Limits, RelayUrl, Timestamp, Visitor};
use http::header::{LOCATION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use tokio::sync::OnceCell;
use tower::ServiceExt;
use url::{Host, Url};

use crate::{Error, Result};

/// A relay answers within 10 s even when its store hangs, so a longer silence is a dead connection.
pub(super) const SILENCE: Duration = Duration::from_secs(15);
/// A host that has not accepted by now is down or filtered.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Below the time after which a relay closes an idle connection, so none is reused as it closes.
const IDLE_REUSE: Duration = Duration::from_secs(10);
/// Above the largest page of mail, and a bound on what a dishonest relay can make a client hold.
const LARGEST_ANSWER: usize = 256 << 20;

pub(crate) type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// The way to one relay.
pub(crate) struct Link {
    pub url: RelayUrl,
    pub limits: OnceCell<Limits>,
    route: Route,
    /// The relay's clock less this machine's, in microseconds.
    skew: AtomicI64,
    has_answered: AtomicBool,
}

enum Route {
    Network(reqwest::Client),
    InProcess(Router, Visitor),
}

pub(super) enum Sending {
    Whole(Bytes),
    Streamed(Chunks),
}

/// The host of `url`.
pub(crate) fn host(url: &str) -> Option<Host> {
    Some(Url::parse(url).ok()?.host()?.to_owned())
}

/// The innermost cause, which says what happened and does not quote the URL with its room code.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

impl Link {
    pub fn network(url: RelayUrl) -> Result<Self> {
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_REUSE);
        if !url.is_https() {
            // Reading the system's roots takes longer than a whole command on loopback.
            builder = builder.tls_certs_only([]);
        }
        if hailwire_protocol::is_loopback(url.as_str()) {
            builder = builder.no_proxy();
        }
        let http = builder.build().map_err(|error| {
            Error::Invalid(format!("cannot set up connections to {url}: {}", root_cause(error)))
        })?;
        Ok(Self::new(url, Route::Network(http)))
    }

    pub fn in_process(api: Router, visitor: Visitor) -> Self {
        Self::new(visitor.base_url.clone(), Route::InProcess(api, visitor))
    }

    fn new(url: RelayUrl, route: Route) -> Self {
        Self { url, route, limits: OnceCell::new(), skew: 0.into(), has_answered: false.into() }
    }

    pub fn is_in_process(&self) -> bool {
        matches!(self.route, Route::InProcess(..))
    }

    pub(super) fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    /// The time by the relay's clock, as well as it is known.
    pub fn now(&self) -> Timestamp {
        let here = Timestamp::from(SystemTime::now());
        Timestamp(here.0.saturating_add(self.skew.load(Ordering::Relaxed)))
    }

    pub(super) fn set_clock(&self, server_time: Timestamp) {
        let here = Timestamp::from(SystemTime::now());
        self.skew.store(server_time.0.saturating_sub(here.0), Ordering::Relaxed);
    }

    /// Sends one request. Anything but a 2xx is an error.
    pub(super) async fn exchange(
        &self,
        method: Method,
        target: &str,
        mut headers: HeaderMap,
        body: Sending,
    ) -> Result<Answer> {
        const NAME: &str = concat!("Hailwire/", env!("CARGO_PKG_VERSION"));
        headers.insert(USER_AGENT, HeaderValue::from_static(NAME));
        let (status, headers, chunks) = match &self.route {
            Route::Network(http) => {
                let request = http.request(method, format!("{}{target}", self.url));
                let request = request.headers(headers).body(match body {
                    Sending::Whole(bytes) => bytes.into(),
                    Sending::Streamed(chunks) => reqwest::Body::wrap_stream(chunks),
                });
                let mut response = request.send().await.map_err(|error| Error::Unreachable {
                    url: self.url.clone(),
                    may_have_arrived: !error.is_connect(),
                    cause: root_cause(error),
                })?;
                let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
                let chunks = response.bytes_stream();
                (
                    status,
                    headers,
                    chunks.map_err(|error| io::Error::other(root_cause(error))).boxed(),
                )
            }
            Route::InProcess(api, visitor) => {
                let mut request = http::Request::new(match body {
                    Sending::Whole(bytes) => bytes.into(),
                    Sending::Streamed(chunks) => axum::body::Body::from_stream(chunks),
                });
                *request.uri_mut() =
                    target.parse().map_err(|_| Error::Invalid("that is not a path".into()))?;
                (*request.method_mut(), *request.headers_mut()) = (method, headers);
                request.extensions_mut().insert(visitor.clone());
                let Ok(response) = api.clone().oneshot(request).await;
                let (head, body) = response.into_parts();
                (
                    head.status,
                    head.headers,
                    body.into_data_stream().map_err(io::Error::other).boxed(),
                )
            }
        };
        self.has_answered.store(true, Ordering::Relaxed);
        let answer = Answer { url: self.url.clone(), headers, chunks };
        if status.is_success() { Ok(answer) } else { Err(answer.into_error(status).await) }
    }
}

/// The connection to `url` failed after the request had left.
pub(crate) fn lost(url: &RelayUrl, cause: impl ToString) -> Error {
    Error::Unreachable { url: url.clone(), cause: cause.to_string(), may_have_arrived: true }
}

/// An answer whose body is still to be read.
pub(crate) struct Answer {
    url: RelayUrl,
    headers: HeaderMap,
    chunks: Chunks,
}

impl Answer {
    pub fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let next = tokio::time::timeout(SILENCE, self.chunks.try_next()).await;
        next.map_err(|_| lost(&self.url, "its answer stalled"))?
            .map_err(|cause| lost(&self.url, cause))
    }

    pub(super) async fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if bytes.len() + chunk.len() > LARGEST_ANSWER {
                return Err(self.odd("the answer is too large"));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    pub fn odd(&self, cause: impl ToString) -> Error {
        Error::BadAnswer { url: self.url.clone(), cause: cause.to_string() }
    }

    async fn into_error(mut self, status: StatusCode) -> Error {
        let refusal = match self.bytes().await {
            Ok(bytes) => serde_json::from_slice::<ApiError>(&bytes),
            Err(error) => return error,
        };
        match (refusal, self.header(LOCATION)) {
            (Ok(refusal), _) => refusal.into(),
            // This is how a proxy says that the relay behind it is away.
            _ if status.is_server_error() => lost(&self.url, format_args!("HTTP {status}")),
            (_, Some(location)) => self.odd(format_args!("it redirects to {location:.200}")),
            _ => self.odd(format_args!("HTTP {status}")),
        }
    }
}
