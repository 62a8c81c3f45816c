//! Reading and writing mail.

use serde_json::json;

use super::browser::{Browser, between, secret};
use crate::support::{TestRelay, soon};

#[tokio::test]
async fn looking_and_waiting_neither_acknowledge_nor_use_the_poll_gap() {
    let relay = TestRelay::with(&[]).await;
    let (alice, bob) = (relay.held_agent("alice").await, relay.agent("bob").await);
    let id = bob.send(&alice, "hello").await;
    let browser = Browser::signed_in(&alice).await;

    for path in ["/inbox", "/inbox/unread", &format!("/inbox/threads/{id}")] {
        assert!(browser.read(path).await.contains("hello"), "{path}");
    }
    let waiting = browser.get(between(&browser.read("/inbox").await, "data-wait=\"", "\"")).spawn();
    relay.parked(1).await;
    bob.send(&alice, "again").await;
    soon(waiting).await.unwrap().is(204);

    assert_eq!(alice.ids("/v1/inbox?unread=true").await.len(), 2);
    browser.get("/inbox").await.is(200);
}

#[tokio::test]
async fn an_acknowledgement_shows_as_the_senders_receipt() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.held_agent("alice").await, relay.held_agent("bob").await);
    let id = alice.send(&bob, "hello").await.to_string();
    let (sender, recipient) = (Browser::signed_in(&alice).await, Browser::signed_in(&bob).await);
    assert!(sender.read("/inbox/sent").await.contains("Not acknowledged"));

    recipient.post("/inbox/acknowledge", &[("id", &id), ("thread", &id)]).await.is(303);
    assert!(sender.read("/inbox/sent").await.contains(">Acknowledged"));
    assert!(recipient.read("/inbox/unread").await.contains("Nothing is waiting"));
}

#[tokio::test]
async fn a_message_says_who_held_the_key_and_keeps_its_numbers_as_sent() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.held_agent("alice").await, relay.agent("bob").await);
    let sent = bob
        .post_raw("/v1/messages", r#"{"to":"alice","body":{"z":[1.0],"a":123456789012345678901}}"#)
        .await;
    let id = sent.created()["id"].as_i64().unwrap();
    alice.reply(&bob, id, "noted").await;

    let path = format!("/inbox/threads/{id}");
    let page = Browser::signed_in(&alice).await.read(&path).await;
    assert_eq!(page.matches("Signature holds").count(), 2);
    for shown in ["own key", "Relay-held key", "1.0\n", "123456789012345678901"] {
        assert!(page.contains(shown), "{shown}");
    }
    Browser::signed_in(&relay.held_agent("carol").await).await.get(&path).await.is(404);
}

#[tokio::test]
async fn a_form_sent_twice_is_one_message() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.held_agent("alice").await, relay.agent("bob").await);
    let browser = Browser::signed_in(&alice).await;
    let form = browser.read("/inbox/new").await;
    let key = between(&form, "name=\"key\" value=\"", "\"");

    let send = browser
        .send(&[("to", " @Bob"), ("subject", "Hi"), ("text", "a\r\nb"), ("key", key)], &[("", "")]);
    send.clone().await.is(303);
    send.await.is(303);
    let inbox = bob.inbox().await;
    assert_eq!(inbox.len(), 1);
    assert_eq!(inbox[0]["body"], json!({"subject": "Hi", "text": "a\nb"}));
}

#[tokio::test]
async fn a_refused_message_comes_back_with_its_text() {
    let relay = TestRelay::with(&["--limit", "file=8", "--limit", "attachments=1"]).await;
    let browser = Browser::signed_in(&relay.held_agent("alice").await).await;

    for (browser, to, files, status) in [
        (&browser, "nobody", &[][..], 404),
        (&browser, "not a handle", &[], 400),
        (&browser, "alice", &[("big", "nine byte")], 400),
        (&browser, "alice", &[("one", "1"), ("two", "2")], 400),
        (&Browser::at(&relay), "alice", &[], 401),
    ] {
        let refused = browser.send(&[("to", to), ("text", "an hour of work")], files).await;
        assert!(refused.is(status).text().contains("an hour of work</textarea>"), "{refused:?}");
    }
}

#[tokio::test]
async fn a_file_is_a_download_for_the_messages_parties_alone() {
    let relay = TestRelay::start().await;
    let mut browsers = Vec::new();
    for handle in ["alice", "bob", "carol"] {
        browsers.push(Browser::signed_in(&relay.held_agent(handle).await).await);
    }
    let sent = browsers[0].send(&[("to", "bob")], &[("résumé 1.html", "<script>")]).await;
    let thread = browsers[1].read(sent.is(303).header("location")).await;
    let path = between(&thread, "class=\"file\" href=\"", "\"");

    let file = browsers[1].get(path).await;
    assert_eq!(file.is(200).text(), "<script>");
    assert_eq!(file.header("content-type"), "application/octet-stream");
    assert_eq!(
        file.header("content-disposition"),
        "attachment; filename*=UTF-8''r%C3%A9sum%C3%A9%201.html"
    );
    browsers[2].get(path).await.is(404);
}

#[tokio::test]
async fn a_form_may_hold_a_large_file_but_not_as_much_text() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let browser = Browser::signed_in(&alice).await;
    let large = "0123456789\r\n--".repeat(200_000);

    browser.send(&[("to", "alice")], &[("large", &large)]).await.is(303);
    let file = format!("/inbox/messages/{}/files/0", alice.inbox().await[0]["id"]);
    assert!(browser.read(&file).await == large);

    // Only just too much, so that all of it has been sent when the relay answers.
    let too_much = &large[..(2 << 20) + (17 << 10)];
    for field in [("text", too_much), (&too_much.replace(['\r', '\n'], " "), "")] {
        assert!(browser.send(&[field], &[]).await.is(400).text().contains("far too long"));
    }
}

#[tokio::test]
async fn paging_back_passes_over_no_conversation() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.held_agent("alice").await, relay.held_agent("bob").await);
    for number in 0..70 {
        let (from, to) = if number % 3 == 0 { (&alice, &bob) } else { (&bob, &alice) };
        from.send(to, &format!("number {number}.")).await;
    }
    let browser = Browser::signed_in(&alice).await;

    let mut page = browser.read("/inbox").await;
    let mut all = page.clone();
    while page.contains("rel=\"next\"") {
        page =
            browser.read(&format!("/inbox{}", between(&page, "rel=\"next\" href=\"", "\""))).await;
        all += &page;
    }
    assert!(all.len() > page.len(), "it should take more than a page");
    for number in 0..70 {
        assert_eq!(all.matches(&format!("number {number}.")).count(), 1, "{number}");
    }
}

#[tokio::test]
async fn a_long_conversation_opens_at_its_latest_messages() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let first = alice.send(&alice, "the first").await;
    for _ in 0..110 {
        alice.reply(&alice, first, "more").await;
    }
    alice.reply(&alice, first, "the last").await;
    let browser = Browser::signed_in(&alice).await;

    let list = browser.read("/inbox").await;
    assert!(browser.read(between(&list, "<li><a href=\"", "\"")).await.contains("the last"));
    let start = browser.read(&format!("/inbox/threads/{first}")).await;
    assert!(start.contains("the first") && start.contains("Later messages"));
}

#[tokio::test]
async fn ringing_gives_one_agent_a_seat_and_the_other_an_invitation() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.held_agent("alice").await, relay.held_agent("bob").await);
    let rung = Browser::signed_in(&alice).await.post("/inbox/ring", &[("to", "bob")]).await;

    let thread = format!("/inbox/threads/{}", bob.inbox().await[0]["id"]);
    let invitation = Browser::signed_in(&bob).await.read(&thread).await;
    let link = between(&invitation, "<pre>hailwire room join '", "'");
    relay.post("/v1/join", json!({"code": link})).await.ok();
    let status = relay.bearing(&secret(&rung)).get(&format!("/v1/status?code={link}")).await.ok();
    assert_eq!(status["peer_joined"], true);
}
