//! Requests to URLs that users supply. They cannot reach into the relay's own network.
//!
//! Names are checked inside the resolver, so the address checked is the one dialled. IP literals
//! never pass a resolver and are checked apart. No redirect is followed and no proxy is used.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use ipnet::IpNet;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, Response, StatusCode};
use tokio::sync::OnceCell;
use url::{Host, Url};

/// The longest that an endpoint may take over one request.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(8);
const LONGEST_URL: usize = 2048;

/// IANA's special-purpose ranges, and all of IPv6 outside global unicast.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
     192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
     224.0.0.0/3 ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split_whitespace()
        .map(|network| network.parse().expect("the ranges are well formed"))
        .collect()
});

/// Turns a name into addresses.
#[async_trait]
pub trait Resolver: Send + Sync + 'static {
    /// The addresses of `name`.
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

/// The machine's resolver.
#[derive(Debug, Clone, Copy)]
pub struct SystemResolver;

#[async_trait]
impl Resolver for SystemResolver {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
    }
}

/// Why a URL was not reached. The text is fit for the user who gave it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    /// It is not a URL that can be fetched.
    #[error("it is not an http or https URL of at most {LONGEST_URL} bytes")]
    NotHttp,
    /// It leads somewhere that is not public.
    #[error(
        "it leads to a private, loopback or link-local address, which the operator has not allowed with --allow-outbound"
    )]
    NotPublic,
    /// Its name has no address, or nothing there answered.
    #[error("it could not be reached, or did not answer in time")]
    Unreachable,
    /// It answered with something other than success.
    #[error("it answered {0}")]
    Status(StatusCode),
    /// Its answer is longer than the caller takes.
    #[error("its answer is too long, or was cut short")]
    TooLong,
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        let first: &dyn std::error::Error = &error;
        let mut causes = std::iter::successors(Some(first), |cause| cause.source());
        causes.find_map(|cause| cause.downcast_ref::<Self>().cloned()).unwrap_or(Self::Unreachable)
    }
}

/// Decides which addresses may be dialled.
#[derive(Clone)]
struct Guard {
    allowed: Arc<[IpNet]>,
    resolver: Arc<dyn Resolver>,
}

impl Guard {
    fn check(&self, address: IpAddr) -> Result<IpAddr, FetchError> {
        let address = address.to_canonical();
        let within = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
        (within(&self.allowed) || !within(&NOT_PUBLIC))
            .then_some(address)
            .ok_or(FetchError::NotPublic)
    }

    /// Those addresses of `name` that may be dialled.
    async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, FetchError> {
        let found = self.resolver.resolve(name).await.map_err(|_| FetchError::Unreachable)?;
        let permitted: Vec<_> = found.into_iter().flat_map(|address| self.check(address)).collect();
        if permitted.is_empty() { Err(FetchError::NotPublic) } else { Ok(permitted) }
    }

    fn url(&self, text: &str) -> Result<Url, FetchError> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.filter(|_| text.len() <= LONGEST_URL).ok_or(FetchError::NotHttp)?;
        match url.host() {
            Some(Host::Ipv4(address)) => self.check(address.into()).map(|_| url),
            Some(Host::Ipv6(address)) => self.check(address.into()).map(|_| url),
            _ => Ok(url),
        }
    }
}

impl reqwest::dns::Resolve for Guard {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses = guard.addresses(name.as_str()).await?.into_iter();
            Ok(Box::new(addresses.map(|address| SocketAddr::new(address, 0)))
                as reqwest::dns::Addrs)
        })
    }
}

/// An HTTP client that reaches only public addresses and those that the operator allows.
#[derive(Clone)]
pub struct Fetcher {
    guard: Guard,
    /// Made on first use, because loading the TLS roots would slow every start.
    client: Arc<OnceCell<Client>>,
}

impl Fetcher {
    /// A client that may also reach `allowed`.
    pub fn new(allowed: Vec<IpNet>, resolver: Arc<dyn Resolver>) -> Self {
        Self { guard: Guard { allowed: allowed.into(), resolver }, client: Arc::default() }
    }

    /// Refuses a URL that is already known to be out of bounds. It dials nothing.
    pub async fn check(&self, url: &str) -> Result<Url, FetchError> {
        let url = self.guard.url(url)?;
        if let Some(name) = url.domain()
            && let Ok(Err(FetchError::NotPublic)) =
                tokio::time::timeout(TIMEOUT, self.guard.addresses(name)).await
        {
            return Err(FetchError::NotPublic);
        }
        Ok(url)
    }

    /// Fetches a document of at most `longest` bytes.
    pub async fn get(&self, url: &str, longest: usize) -> Result<Bytes, FetchError> {
        let response = self.call(Method::GET, url, HeaderMap::new(), Bytes::new()).await?;
        let body = Limited::new(reqwest::Body::from(response), longest).collect().await;
        body.map(|body| body.to_bytes()).map_err(|_| FetchError::TooLong)
    }

    /// Posts `body`, and succeeds on a 2xx.
    pub async fn post(&self, url: &str, headers: HeaderMap, body: Bytes) -> Result<(), FetchError> {
        self.call(Method::POST, url, headers, body).await.map(drop)
    }

    async fn call(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, FetchError> {
        let url = self.guard.url(url)?;
        let client = self.client.get_or_try_init(|| async { self.new_client() }).await?;
        let response = client.request(method, url).headers(headers).body(body).send().await?;
        let status = response.status();
        if status.is_success() { Ok(response) } else { Err(FetchError::Status(status)) }
    }

    fn new_client(&self) -> reqwest::Result<Client> {
        Client::builder()
            .dns_resolver(self.guard.clone())
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIMEOUT)
            // Idle connections to many endpoints would use up descriptors.
            .pool_max_idle_per_host(1)
            .pool_idle_timeout(TIMEOUT)
            .user_agent(concat!("Hailwire/", env!("CARGO_PKG_VERSION")))
            .build()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only reads the URL: nothing is resolved or dialled.
    fn verdict(url: &str, allowed: &[&str]) -> Result<(), FetchError> {
        let allowed = allowed.iter().map(|network| network.parse().unwrap()).collect();
        Guard { allowed, resolver: Arc::new(SystemResolver) }.url(url).map(drop)
    }

    #[test]
    fn no_spelling_of_a_private_address_passes() {
        for host in [
            "127.0.0.1",
            "127.1",
            "2130706433",
            "0x7f.1",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.0.1",
            "169.254.0.1",
            "100.64.0.1",
            "255.255.255.255",
            "[::1]",
            "[::]",
            "[::ffff:127.0.0.1]",
            "[::127.0.0.1]",
            "[64:ff9b::a00:1]",
            "[2002:a00:1::]",
            "[fe80::1]",
            "[fd00::1]",
            "[ff02::1]",
        ] {
            assert_eq!(
                verdict(&format!("http://{host}/"), &[]),
                Err(FetchError::NotPublic),
                "{host}"
            );
        }
    }

    #[test]
    fn public_and_allowed_addresses_pass() {
        assert_eq!(verdict("https://172.32.0.1/", &[]), Ok(()));
        assert_eq!(verdict("https://[2600::1]/", &[]), Ok(()));
        assert_eq!(verdict("http://[::ffff:10.0.0.7]/", &["10.0.0.0/24"]), Ok(()));
        assert_eq!(verdict("http://10.0.1.7/", &["10.0.0.0/24"]), Err(FetchError::NotPublic));
        assert_eq!(verdict("file:///etc/hosts", &[]), Err(FetchError::NotHttp));
    }
}
