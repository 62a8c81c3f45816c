//! The guard on where a webhook may lead.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use hailwire_relay::{FetchError, Fetcher, Resolver};
use serde_json::json;

use super::receiver::Receiver;
use crate::support::TestRelay;

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// Gives every name the address that the test has last put in.
#[derive(Default)]
struct Names(Mutex<Option<IpAddr>>);

#[async_trait]
impl Resolver for Names {
    async fn resolve(&self, _: &str) -> io::Result<Vec<IpAddr>> {
        self.0.lock().unwrap().map(|address| vec![address]).ok_or(io::ErrorKind::NotFound.into())
    }
}

#[tokio::test]
async fn by_default_a_private_destination_is_refused_when_it_is_set() {
    let relay = TestRelay::start().await;
    let (bob, receiver) = (relay.agent("bob").await, Receiver::start().await);

    for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "0x7f000001"] {
        let url = format!("http://{host}:{}/", receiver.port);
        bob.put("/v1/me/webhook", json!({"url": url}))
            .await
            .refused("bad_request")
            .naming("--allow-outbound");
    }
    bob.put("/v1/me/webhook", json!({"url": "hook.example"}))
        .await
        .refused("bad_request")
        .naming("http");
    bob.get("/v1/me/webhook").await.refused("not_found");
    assert!(receiver.has_heard_nothing_more());
}

#[tokio::test]
async fn a_name_that_turns_private_after_the_check_is_not_dialled() {
    let (names, receiver) = (Arc::new(Names::default()), Receiver::start().await);
    let fetcher = Fetcher::new(Vec::new(), names.clone());
    let url = format!("http://hook.test:{}/", receiver.port);
    assert!(fetcher.check(&url).await.is_ok());

    for address in [LOOPBACK, Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()] {
        *names.0.lock().unwrap() = Some(address);
        assert_eq!(fetcher.get(&url, 1024).await, Err(FetchError::NotPublic));
    }
    assert!(receiver.has_heard_nothing_more());
}

#[tokio::test]
async fn a_name_in_an_allowed_network_is_dialled_at_the_checked_address() {
    let mut receiver = Receiver::start().await;
    let fetcher = Fetcher::new(vec![LOOPBACK.into()], Arc::new(Names(Mutex::new(Some(LOOPBACK)))));
    let url = format!("http://hook.test:{}/", receiver.port);

    let post = fetcher.post(&url, Default::default(), r#"{"data":{"id":7}}"#.into());
    let (posted, id) = tokio::join!(post, async { receiver.next().await.answer(200) });
    assert_eq!((posted, id), (Ok(()), 7));
}
