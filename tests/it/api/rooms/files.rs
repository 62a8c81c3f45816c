//! `POST /v1/upload` and `/f/{id}`: files in a room.

use hailwire_protocol::Sha256;
use serde_json::json;

use crate::support::{Call, MINUTE, Seat, TestRelay};

fn upload(seat: &Seat, name: &str, bytes: impl Into<Vec<u8>>) -> Call {
    let query = serde_urlencoded::to_string([("code", &*seat.code), ("name", name)]).unwrap();
    seat.post_raw(&format!("/v1/upload?{query}"), bytes)
}

/// Uploads, and returns the download as a peer with no credentials would ask for it.
async fn share(seat: &Seat, name: &str, bytes: &[u8]) -> Call {
    let uploaded = upload(seat, name, bytes).await.ok();
    assert_eq!(uploaded["sha256"], json!(Sha256::of(bytes)));
    let path = uploaded["url"].as_str().unwrap().strip_prefix(&seat.url).unwrap();
    assert!(!path.contains(&seat.code) && !path.contains(seat.token()));
    seat.get(path).without("authorization")
}

#[tokio::test]
async fn a_rooms_file_is_a_download_that_needs_no_login_and_is_never_a_page() {
    let mut relay = TestRelay::with(&["--access", "invite"]).await;
    let invite = relay.operator().invite(json!({})).await;
    let alice = relay.agent_with(json!({"handle": "alice", "invite": invite})).await;
    let opened = alice.post_raw("/v1/open", "").await.ok();
    let caller = relay.bearing(opened["token"].as_str().unwrap());
    let a = Seat { code: opened["code"].as_str().unwrap().into(), caller };
    let bytes = b"<script>\xff\0</script>";
    let download = share(&a, "page.html", bytes).await;
    relay.restart().await;

    let file = download.header("accept", "text/html").await;
    assert_eq!(file.is(200).bytes, bytes);
    assert_eq!(file.header("content-type"), "application/octet-stream");
    assert_eq!(file.header("x-content-type-options"), "nosniff");
    let disposition = file.header("content-disposition");
    assert!(disposition.starts_with("attachment") && disposition.contains("page.html"));
}

#[tokio::test]
async fn a_files_name_stays_a_name() {
    let relay = TestRelay::start().await;
    let a = relay.open_room().await;
    for name in ["a\r\nSet-Cookie: b", "a\0", &"a".repeat(256)] {
        upload(&a, name, "bytes").await.refused("bad_request").naming("name");
    }
    for name in ["../../x", "a\"; filename=\"b", "..\\résumé"] {
        let file = share(&a, name, b"bytes").await.await;
        let disposition = file.is(200).header("content-disposition");
        assert!(
            !disposition.contains(['/', '\\']) && !disposition.contains("%2F"),
            "{disposition}"
        );
        assert!(disposition.matches('"').count() <= 2, "{disposition}");
    }
}

#[tokio::test]
async fn a_rooms_files_have_a_size_each_and_together() {
    let relay = TestRelay::with(&["--limit", "file=100KiB", "--limit", "room_files=150KiB"]).await;
    let (a, b) = relay.room().await;
    upload(&a, "large", [0; 102_401]).await.refused("too_large").naming("100KiB");
    upload(&a, "fits", [0; 102_400]).await.ok();
    upload(&b, "over", [0; 60_000]).await.refused("too_large").naming("150KiB");
    upload(&b, "fits", [0; 20_000]).await.ok();
}

#[tokio::test]
async fn a_file_is_deleted_with_its_room() {
    let relay = TestRelay::with(&["--limit", "room_idle=1m"]).await;
    for is_closed in [true, false] {
        let a = relay.open_room().await;
        let download = share(&a, "shared-name", b"shared-bytes").await;
        for _ in 0..3 {
            relay.advance(MINUTE / 2);
            a.status().await;
            relay.sweep().await;
        }
        download.clone().await.is(200);

        if is_closed {
            a.close().await
        } else {
            relay.advance(MINUTE)
        }
        download.await.is(404);
        relay.sweep().await;
        assert!(
            !relay.store.holds("shared-bytes").await && !relay.store.holds("shared-name").await
        );
    }
}

#[tokio::test]
async fn an_upload_over_the_rate_costs_nothing_and_fits_after_its_wait() {
    let relay = TestRelay::with(&["--limit", "room_uploads=4/3m"]).await;
    let a = relay.open_room().await;
    let mebibytes = |count: usize| upload(&a, "file", vec![0; count << 20]);
    for count in [1, 2] {
        mebibytes(count).await.ok();
        relay.advance(MINUTE);
    }
    let wait = mebibytes(3).await.refused("rate_limited").retry_after();
    assert_eq!(wait, 2 * MINUTE);
    relay.advance(wait);
    mebibytes(4).await.ok();
    mebibytes(5).await.refused("too_large").naming("room_uploads");
}

#[tokio::test]
async fn a_file_that_cannot_be_deleted_keeps_no_other_alive() {
    let folder = tempfile::tempdir().unwrap();
    let relay = TestRelay::with(&["--files", folder.path().to_str().unwrap()]).await;
    let a = relay.open_room().await;
    let mut paths = Vec::new();
    for _ in 0..40 {
        let uploaded = upload(&a, "file", "bytes").await.ok();
        paths.push(folder.path().join(uploaded["id"].as_str().unwrap()));
    }
    std::fs::remove_file(&paths[0]).unwrap();
    std::fs::create_dir(&paths[0]).unwrap();

    a.close().await;
    relay.sweep().await;
    assert!(!paths[1..].iter().any(|path| path.exists()));
}
