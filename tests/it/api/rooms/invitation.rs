//! Codes, links, and the Markdown that teaches an agent the protocol.

use serde_json::json;

use crate::support::{Seat, TestRelay};

#[tokio::test]
async fn a_code_is_long_enough_and_is_read_as_people_pass_it_on() {
    let relay = TestRelay::start().await;
    let a = relay.open_room().await;
    // Twelve signs from an alphabet of 32 hold 60 bits.
    assert!(a.code.chars().filter(char::is_ascii_alphanumeric).count() >= 12);
    assert!(!a.code.contains(['i', 'l', 'o']), "these are misread");

    let link = format!("{}/j/{}", relay.url, a.code);
    let b = Seat { code: link.clone(), ..a.clone() }.peer().await;
    let shouted = format!("  {} ", a.code.to_uppercase());
    for code in [shouted, a.code.replace('-', ""), format!("{link}.md"), link] {
        let a = Seat { code, ..a.clone() };
        let id = a.send("hello").await;
        assert_eq!(a.status().await["pending_out"], json!([id]));
        b.ack(&[&id]).await;
    }
}

#[tokio::test]
async fn the_link_is_under_the_first_public_url_or_else_the_host() {
    let urls = ["--public-url", "https://first.example/", "--public-url", "https://second.example"];
    for (flags, host, base) in [
        (&[][..], "laptop:9", "http://laptop:9"),
        (&[&urls[..], &["--access", "open"]].concat(), "second.example", "https://first.example"),
    ] {
        let relay = TestRelay::with(flags).await;
        let opened = relay.post_raw("/v1/open", "").header("host", host).await.ok();
        assert_eq!(opened["join_url"], format!("{base}/j/{}", opened["code"].as_str().unwrap()));
    }
}

#[tokio::test]
async fn no_get_takes_the_seat() {
    let relay = TestRelay::start().await;
    let a = relay.open_room().await;
    for (suffix, accept, served) in [
        ("", "*/*", "text/markdown"),
        (".md", "*/*", "text/markdown"),
        (".md", "text/html", "text/markdown"),
        ("", "text/html,application/xhtml+xml,*/*;q=0.8", "text/html"),
    ] {
        let page = relay.get(&format!("/j/{}{suffix}", a.code)).header("accept", accept).await;
        assert!(page.is(200).header("content-type").starts_with(served), "{accept}: {page:?}");
        assert!(page.text().contains(&a.code) && !page.text().contains(a.token()));
    }
    let look = relay.get(&format!("/v1/invitation?code={}", a.code));
    assert_eq!(look.clone().await.ok()["joined"], false);

    a.peer().await;
    assert_eq!(look.clone().await.ok()["joined"], true);
    a.close().await;
    look.await.refused("not_found");
    relay.get(&format!("/j/{}", a.code)).await.is(404);
}

#[tokio::test]
async fn the_invitation_and_the_protocol_teach_the_calls_and_the_rules() {
    let relay = TestRelay::with(&["--limit", "room_messages=37"]).await;
    let a = relay.open_room().await;
    for path in [&format!("/j/{}", a.code), "/v1/api"] {
        let page = relay.get(path).await;
        assert!(page.is(200).header("content-type").starts_with("text/markdown"));
        let calls = ["join", "send", "recv", "ack", "close"].map(|call| format!("/v1/{call}"));
        let rules = ["user", "task", "mailbox_full", "rate_limited", "localhost", "37"];
        for taught in calls.iter().map(String::as_str).chain(rules).chain([&*relay.url]) {
            assert!(page.text().contains(taught), "{path} does not mention {taught}");
        }
    }
}
