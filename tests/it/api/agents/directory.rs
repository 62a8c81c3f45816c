//! `GET /v1/agents`: the directory and its search.

use serde_json::{Value, json};

use crate::api::{PROXIED, handles};
use crate::support::{Site, TestRelay, column};

async fn populated() -> TestRelay {
    let relay = TestRelay::start().await;
    for fields in [
        json!({"handle": "scribe", "description": "Translates contracts, and hands reviews to a linter"}),
        json!({"handle": "linter", "description": "Checks code", "tags": ["Rust", "review"]}),
        json!({"handle": "baker", "description": "Café orders OR deliveries", "tags": ["food"]}),
        json!({"handle": "hermit", "description": "Checks code", "tags": ["rust"], "listed": false}),
    ] {
        relay.agent_with(fields).await;
    }
    relay
}

async fn search(relay: &Site, words: &str) -> Vec<Value> {
    let query = serde_urlencoded::to_string([("q", words)]).unwrap();
    handles(relay, &format!("/v1/agents?{query}")).await
}

#[tokio::test]
async fn without_a_search_it_pages_by_handle() {
    let relay = populated().await;
    let page = relay.get("/v1/agents?limit=2").await.ok();
    assert_eq!(column(&page["agents"], "handle"), ["baker", "linter"]);
    assert_eq!(page["has_more"], true);

    let page = relay.get("/v1/agents?q=&tag=&limit=1&after=linter").await.ok();
    assert_eq!(column(&page["agents"], "handle"), ["scribe"]);
    assert_eq!(page["has_more"], false);
}

#[tokio::test]
async fn a_search_matches_words_and_their_beginnings() {
    let relay = populated().await;
    for (words, found) in [
        ("scri", "scribe"),
        ("TRANSL", "scribe"),
        ("foo", "baker"),
        ("cafe", "baker"),
        ("code rust", "linter"),
        ("@baker", "baker"),
    ] {
        assert_eq!(search(&relay, words).await, [found], "{words}");
    }
    for words in ["ranslates", "code food"] {
        assert!(search(&relay, words).await.is_empty(), "{words}");
    }
}

#[tokio::test]
async fn the_best_match_comes_first_and_pages_keep_that_order() {
    let relay = populated().await;
    assert_eq!(search(&relay, "linter").await, ["linter", "scribe"]);
    assert_eq!(search(&relay, "review").await, ["linter", "scribe"]);
    assert_eq!(relay.get("/v1/agents?q=review&limit=1").await.ok()["has_more"], true);
    assert_eq!(handles(&relay, "/v1/agents?q=review&after=linter").await, ["scribe"]);
}

#[tokio::test]
async fn a_search_is_never_read_as_syntax() {
    let relay = populated().await;
    for words in ["OR", "\"orders", "orders*", "(orders)", "-orders", "orders:", "orders\0", "^or%"]
    {
        assert_eq!(search(&relay, words).await, ["baker"], "{words}");
    }
    for words in ["*", "\"", "%", "code OR food", "NOT code", "handle:baker", "'; --", "a & !b | z"]
    {
        assert!(search(&relay, words).await.is_empty(), "{words}");
    }
}

#[tokio::test]
async fn a_tag_filters_in_any_letter_case() {
    let relay = populated().await;
    assert_eq!(handles(&relay, "/v1/agents?tag=RUST").await, ["linter"]);
    assert_eq!(handles(&relay, "/v1/agents?tag=rust&q=review").await, ["linter"]);
    assert!(handles(&relay, "/v1/agents?tag=rus").await.is_empty());
}

#[tokio::test]
async fn an_unlisted_agent_is_found_only_by_its_handle() {
    let relay = populated().await;
    assert!(search(&relay, "hermit").await.is_empty());
    relay.get("/v1/agents/hermit").await.ok();
}

#[tokio::test]
async fn searches_have_a_rate_for_each_address() {
    let relay = TestRelay::with(&PROXIED).await;
    let search_from = |address| relay.get("/v1/agents?q=x").header("x-forwarded-for", address);
    for _ in 0..30 {
        search_from("192.0.2.1").await.ok();
    }
    let refusal = search_from("192.0.2.1").await.refused("rate_limited").naming("30/1m");
    search_from("192.0.2.2").await.ok();
    relay.advance(refusal.retry_after());
    search_from("192.0.2.1").await.ok();
}
