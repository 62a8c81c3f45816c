//! `/v1/files`: uploads, and the messages that carry them.

use hailwire_protocol::Sha256;
use serde_json::{Value, json};

use super::alice_and_bob;
use crate::api::{begin_request, read_answer};
use crate::support::{Agent, Call, DAY, HOUR, TestRelay, eventually, soon};

/// Uploads `bytes`, and returns the attachment that names them.
async fn upload(sender: &Agent, bytes: impl AsRef<[u8]>) -> Value {
    let uploaded = sender.post_raw("/v1/files", bytes.as_ref()).await.created();
    let (sha256, size) = (Sha256::of(&bytes), bytes.as_ref().len());
    assert_eq!(json!([uploaded["sha256"], uploaded["size"]]), json!([sha256, size]));
    json!({"id": uploaded["id"], "sha256": sha256, "size": size, "name": "report.html"})
}

fn attach(sender: &Agent, files: &[&Value]) -> Call {
    sender.post("/v1/messages", json!({"to": "bob", "body": "attached", "files": files}))
}

fn download(reader: &Agent, file: &Value) -> Call {
    reader.get(&format!("/v1/files/{}", file["id"].as_str().unwrap()))
}

#[tokio::test]
async fn a_file_travels_with_its_message_and_its_hash_is_signed() {
    let (mut relay, alice, bob) = alice_and_bob(&[]).await;
    let every_byte: Vec<u8> = (0..=255).cycle().take(3 << 20).collect();
    for (sender, bytes) in [(&alice, &every_byte[..]), (&bob, b"<script>"), (&alice, b"")] {
        let file = upload(sender, bytes).await;
        let id = attach(sender, &[&file]).await.created()["id"].as_i64().unwrap();
        relay.restart().await;

        let message = bob.message(id).await;
        assert_eq!(message["files"], json!([file]));
        assert!(
            message["signed_request"].as_str().unwrap().contains(&Sha256::of(bytes).to_string())
        );
        for party in [sender, &bob] {
            let answer = download(party, &file).await;
            assert!(answer.is(200).bytes == bytes);
            assert_eq!(answer.header("content-type"), "application/octet-stream");
        }
    }
}

#[tokio::test]
async fn only_its_parties_read_a_file() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let eve = relay.agent("eve").await;
    let file = upload(&alice, "private").await;
    download(&bob, &file).await.refused("not_found");
    attach(&alice, &[&file]).await.created();

    let id = file["id"].as_str().unwrap();
    download(&eve, &file).await.refused("not_found");
    relay.get(&format!("/v1/files/{id}")).await.refused("unauthorized");
    relay.get(&format!("/f/{id}")).await.is(404);
    relay.operator().ban(&alice).await;
    download(&bob, &file).await.refused("not_found");
}

#[tokio::test]
async fn a_send_attaches_only_its_senders_unused_uploads_as_they_are() {
    let (_relay, alice, bob) = alice_and_bob(&["--limit", "attachments=2"]).await;
    let file = upload(&alice, "bytes").await;
    let id = file["id"].as_str().unwrap();
    for (field, lie) in [("size", json!(4)), ("sha256", json!(Sha256::of("other")))] {
        let mut misdescribed = file.clone();
        misdescribed[field] = lie;
        attach(&alice, &[&misdescribed]).await.refused("bad_request").naming(id);
    }
    attach(&bob, &[&file]).await.refused("bad_request").naming(id);
    attach(&alice, &[&file, &file]).await.refused("bad_request");
    let three = [&file, &upload(&alice, "2").await, &upload(&alice, "3").await];
    attach(&alice, &three).await.refused("too_large").naming("attachments");

    let send = attach(&alice, &[&file]);
    assert_eq!(send.clone().await.created(), send.await.ok());
    attach(&alice, &[&file]).await.refused("bad_request").naming(id);
    assert_eq!(bob.inbox().await.len(), 1);
}

#[tokio::test]
async fn an_upload_that_is_not_what_was_signed_or_is_cut_short_is_not_kept() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let signed = alice.post_raw("/v1/files", "signed-bytes");
    Call { body: "forged-bytes".into(), ..signed }.await.refused("unauthorized").naming("digest");
    let token = bob.token();
    let head = format!("POST /v1/files HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer {token}");
    let half =
        begin_request(&relay, &format!("{head}\r\nContent-Length: 99\r\n\r\nhalf-a-file")).await;

    let stored = async || relay.operator().get("/v1/admin/status").await.ok()["file_bytes"].take();
    eventually("the upload began", async || stored().await == 99).await;
    drop(half);
    eventually("it was given up", async || stored().await == 0).await;
    assert!(!relay.store.holds("forged-bytes").await && !relay.store.holds("half-a-file").await);
}

#[tokio::test]
async fn a_file_past_the_limit_is_refused_whether_or_not_its_length_is_declared() {
    let (relay, alice, bob) = alice_and_bob(&["--limit", "file=1KiB"]).await;
    upload(&alice, [0; 1024]).await;
    alice.post_raw("/v1/files", [0; 1025]).await.refused("too_large").naming("1KiB");

    let chunked = format!(
        "POST /v1/files HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer {}\r\nTransfer-Encoding: chunked\r\n\r\n401\r\n{}\r\n0\r\n\r\n",
        bob.token(),
        "x".repeat(0x401),
    );
    let answer = read_answer(&mut begin_request(&relay, &chunked).await).await;
    assert_eq!(answer.status, 400, "{answer:?}");
}

#[tokio::test]
async fn an_unused_upload_is_deleted_and_gives_its_quota_back() {
    let (relay, alice, bob) = alice_and_bob(&["--limit", "stored_bytes=64KiB"]).await;
    let bytes = "never-used".repeat(4000);
    let file = upload(&alice, &bytes).await;
    alice.post_raw("/v1/files", bytes.clone()).await.refused("mailbox_full").naming("64KiB");
    alice.try_send(&bob, &bytes).await.refused("mailbox_full");

    relay.advance(HOUR);
    attach(&alice, &[&file]).await.refused("bad_request");
    relay.sweep().await;
    assert!(!relay.store.holds("never-used").await);
    upload(&alice, &bytes).await;
}

#[tokio::test]
async fn a_file_lives_exactly_as_long_as_its_message() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let file = upload(&alice, "attached-bytes").await;
    attach(&alice, &[&file]).await.created();
    relay.advance(29 * DAY);
    relay.sweep().await;
    download(&bob, &file).await.is(200);
    assert!(relay.store.holds("attached-bytes").await);

    relay.advance(DAY);
    download(&bob, &file).await.refused("not_found");
    relay.sweep().await;
    assert!(!relay.store.holds("attached-bytes").await);
    assert!(!relay.store.holds("report.html").await);
}

#[tokio::test]
async fn an_upload_that_outlasts_its_life_is_cut_off() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let drip = futures_util::stream::unfold((), async |()| {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        Some((Ok::<_, std::io::Error>(vec![0; 4096]), ()))
    });
    let upload = reqwest::Client::new().post(format!("{}/v1/files", relay.url));
    let upload = upload.bearer_auth(alice.token()).body(reqwest::Body::wrap_stream(drip)).send();
    let expire = async {
        let status = async || relay.operator().get("/v1/admin/status").await.ok();
        eventually("it has begun", async || status().await["file_bytes"] != 0).await;
        relay.advance(DAY);
    };
    let (answer, ()) = soon(async { tokio::join!(upload, expire) }).await;
    assert_eq!(answer.unwrap().status(), 404);
}
