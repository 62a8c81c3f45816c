//! The doctor's checks. None of them stores anything on the relay.

use std::time::{Duration, SystemTime};

use hailwire_client::protocol::{Limits, Timestamp};
use hailwire_client::wire::About;
use hailwire_client::{Client, Error, ErrorCode, RelayUrl};

use super::Check;

/// Clocks that are kept in step differ by much less, even with the round trip counted in.
const NOTICEABLE_SKEW: Duration = Duration::from_secs(30);
/// Enough to meet any proxy's default limit, without a long upload on a relay that allows more.
const MOST_SENT: u64 = 16 << 20;

pub(super) async fn all(client: &Client) -> Vec<Check> {
    let (url, described) =
        (client.url(), async { Ok((client.limits().await?, client.about().await?)) });
    let (limits, about) = match described.await {
        Ok(described) => described,
        Err(error) => return vec![unreachable(url, &error)],
    };
    let mut checks = vec![
        Check::ok("reachable", format!("Hailwire {} at {url}", about.version)),
        clock(&about, &limits),
        public_url(url, &about),
        encryption(url),
        readiness(client).await,
    ];
    checks.extend(proxy(client).await);
    let (request, file) = (limits.largest_room_send().min(MOST_SENT), limits.file.bytes());
    checks.push(size("body size", request, client.probe_request_size(request).await));
    checks.push(size("file size", file, client.probe_file_size(file).await));
    checks
}

fn unreachable(url: &RelayUrl, error: &Error) -> Check {
    let advice = match error {
        _ if error.is(ErrorCode::Forbidden) => {
            format!("start the relay with --public-url {url}")
        }
        Error::Unreachable { cause, .. } if cause.contains("certificate") => {
            "serve a certificate for this name with its whole chain; for a private authority, set SSL_CERT_FILE here".into()
        }
        Error::Unreachable { .. } => {
            "see that the relay runs, that its --listen is not 127.0.0.1 unless a proxy is in front, and that the firewall lets this port through".into()
        }
        _ => "give --url the relay's base URL, and have the proxy pass every path under it".into(),
    };
    Check::fail("reachable", error, advice)
}

fn clock(about: &About, limits: &Limits) -> Check {
    let (here, there) = (Timestamp::from(SystemTime::now()), about.server_time);
    let skew = here.since(there).max(there.since(here));
    let way = if there > here { "ahead of" } else { "behind" };
    let found = format!("the relay is {:.1} s {way} this machine", skew.as_secs_f64());
    let advice = "turn on time synchronisation on both machines: past the limit `signature_window`, signatures are refused";
    match skew {
        _ if skew > limits.signature_window.duration() => Check::fail("clock", found, advice),
        _ if skew > NOTICEABLE_SKEW => Check::warn("clock", found, advice),
        _ => Check::ok("clock", found),
    }
}

fn public_url(url: &RelayUrl, about: &About) -> Check {
    let found = format!("links are made under {}", about.url);
    if about.url == *url || about.aliases.contains(url) {
        return Check::ok("public URL", found);
    }
    let advice = format!("requests signed for this URL are refused: add --public-url {url}");
    Check::fail("public URL", found, advice)
}

fn encryption(url: &RelayUrl) -> Check {
    if url.is_https() {
        Check::ok("encryption", "the certificate is trusted here")
    } else if hailwire_protocol::is_loopback(url.as_str()) {
        Check::ok("encryption", "not needed on this machine's own address")
    } else {
        let advice = "use --acme, --tls-cert or a proxy that ends TLS: see /docs/deploying";
        Check::warn("encryption", "tokens and room codes travel in clear", advice)
    }
}

async fn readiness(client: &Client) -> Check {
    match client.get_text("/readyz").await {
        Ok(_) => Check::ok("ready", "the store can write"),
        Err(error) => Check::fail("ready", error, "read the relay's log, and look at its disk"),
    }
}

async fn proxy(client: &Client) -> Vec<Check> {
    let unbuffer =
        "turn off the proxy's buffering and compression of answers (nginx: proxy_buffering off)";
    let (probe, is_flowing) = match client.probe().await {
        Ok(probed) => probed,
        Err(error) => return vec![Check::fail("streams", error, unbuffer)],
    };
    let streams = if is_flowing {
        Check::ok("streams", "events arrive as they are sent")
    } else {
        Check::fail("streams", "events are held back on the way", unbuffer)
    };
    let found = format!("the relay sees this machine as {}", probe.address);
    let address = if probe.is_untrusted_proxy {
        let advice = format!(
            "that is a proxy, and all its clients share one rate: if it is yours, add --trusted-proxy {}",
            probe.address
        );
        Check::fail("client address", found, advice)
    } else {
        Check::ok("client address", found)
    };
    vec![streams, address]
}

fn size(name: &'static str, bytes: u64, outcome: Result<(), Error>) -> Check {
    let mebibytes = bytes.div_ceil(1 << 20);
    let cause = match outcome {
        Ok(()) => return Check::ok(name, format!("{bytes} bytes reach the relay")),
        Err(refusal @ Error::Refused(_)) => return Check::warn(name, refusal, "try again later"),
        Err(Error::BadAnswer { cause, .. } | Error::Unreachable { cause, .. }) => cause,
        Err(error) => error.to_string(),
    };
    let advice = format!(
        "raise the proxy's limit on a request to {mebibytes} MiB or more (nginx: client_max_body_size 0)"
    );
    Check::fail(name, format!("{bytes} bytes do not reach the relay: {cause}"), advice)
}
