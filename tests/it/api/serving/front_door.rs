//! The checks before every route: `Host`, `Origin`, and who the client is behind a proxy.

use crate::support::{Call, Site, TestRelay};

const PUBLIC: [&str; 4] = ["--public-url", "https://relay.example", "--access", "open"];

#[tokio::test]
async fn a_tunnel_cannot_publish_a_relay_that_is_open_only_by_default() {
    let (by_default, by_choice) =
        (TestRelay::with(&[]).await, TestRelay::with(&["--access", "open"]).await);
    for (name, value) in [("forwarded", "for=192.0.2.1"), ("x-forwarded-for", "192.0.2.1")] {
        let answer = by_default.get("/v1/stats").header(name, value).await;
        answer.refused("forbidden").naming("--access").naming("--public-url");
        by_default.get("/").header(name, value).await.is(403);
        by_choice.get("/v1/stats").header(name, value).await.ok();
    }
}

#[tokio::test]
async fn a_host_must_be_public_undotted_or_an_address() {
    let relay = TestRelay::with(&PUBLIC).await;
    let as_host = |path, host| relay.get(path).header("host", host);
    for host in
        ["relay.example", "RELAY.example:443", "localhost:1", "relay", "192.0.2.1:80", "[::1]:1"]
    {
        as_host("/v1/stats", host).await.ok();
    }
    for host in ["evil.example", "relay.example.evil.example", "127.0.0.1.evil.example"] {
        as_host("/v1/stats", host).await.refused("forbidden").naming("--public-url");
        as_host("/", host).await.is(403);
        as_host("/healthz", host).await.is(200);
        as_host("/readyz", host).await.is(200);
    }
}

#[tokio::test]
async fn a_trusted_proxy_may_send_any_host() {
    let relay = TestRelay::with(&[&PUBLIC[..], &["--trusted-proxy", "127.0.0.0/8"]].concat()).await;
    relay.get("/v1/stats").header("host", "relay.svc.cluster.local").await.ok();
}

#[tokio::test]
async fn a_foreign_origin_reads_but_changes_nothing_and_cannot_reach_mcp() {
    let relay = TestRelay::with(&PUBLIC).await;
    let alice = relay.held_agent("alice").await;
    for origin in
        ["https://evil.example", "null", "http://127.0.0.1:1", "https://relay.example:8443"]
    {
        for call in [relay.post_raw("/v1/open", ""), alice.delete("/v1/me"), relay.get("/mcp")] {
            call.header("origin", origin).await.refused("forbidden").naming("origin");
        }
        assert_eq!(relay.get("/v1/stats").header("origin", origin).await.ok()["sessions"], 0);
    }
    for origin in ["https://relay.example", &relay.url] {
        relay.post_raw("/v1/open", "").header("origin", origin).await.ok();
    }
}

/// An open relay on which each client gets one search.
async fn one_search_each(flags: &[&str]) -> TestRelay {
    TestRelay::with(&[flags, &["--access", "open", "--limit", "searches=1/1h"]].concat()).await
}

fn search_via(relay: &Site, lines: &[&str]) -> Call {
    lines
        .iter()
        .fold(relay.get("/v1/agents?q=x"), |call, line| call.header("x-forwarded-for", line))
}

#[tokio::test]
async fn without_a_trusted_proxy_the_client_is_the_socket() {
    let relay = one_search_each(&["--trusted-proxy", "10.0.0.0/8"]).await;
    search_via(&relay, &["192.0.2.1"]).await.ok();
    search_via(&relay, &["192.0.2.2"]).await.refused("rate_limited");
}

#[tokio::test]
async fn behind_trusted_proxies_the_client_is_the_rightmost_stranger() {
    let relay =
        one_search_each(&["--trusted-proxy", "127.0.0.1", "--trusted-proxy", "10.0.0.0/8"]).await;
    search_via(&relay, &["192.0.2.1"]).await.ok();
    for same_client in [
        &["198.51.100.7, 192.0.2.1"][..],
        &["198.51.100.7", "192.0.2.1"],
        &["nonsense, 192.0.2.1,10.1.1.1", "10.2.2.2"],
        &["192.0.2.1:5555"],
        &["::ffff:192.0.2.1"],
    ] {
        search_via(&relay, same_client).await.refused("rate_limited");
    }
    search_via(&relay, &["192.0.2.1, 192.0.2.2"]).await.ok();
}

#[tokio::test]
async fn an_ipv6_client_is_its_whole_slash_64() {
    let relay = one_search_each(&["--trusted-proxy", "127.0.0.1/32"]).await;
    search_via(&relay, &["2001:db8:0:1::1"]).await.ok();
    search_via(&relay, &["2001:db8:0:1:ffff::2"]).await.refused("rate_limited");
    search_via(&relay, &["2001:db8:0:2::1"]).await.ok();
}
