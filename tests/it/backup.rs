//! `hailwire admin backup` and `restore`, run against the real binary.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use crate::support::{RelayProcess, TestStore, files_under, hailwire, soon};

/// Runs `hailwire admin VERB FILE --data DIR`. Returns its output, or its complaint.
pub async fn admin(verb: &str, file: &Path, data: &Path) -> Result<String, String> {
    let run = hailwire().args(["admin", verb]).arg(file).arg("--data").arg(data).output();
    let output = soon(run).await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// A running relay, and a folder with the name for its backup.
struct Scene {
    relay: RelayProcess,
    backup: PathBuf,
    spare: TempDir,
}

impl Scene {
    async fn new() -> Self {
        let mut relay = RelayProcess::prepare(&["--limit", "rates=off"]).await;
        relay.store = TestStore::embedded();
        relay.resume().await;
        let spare = TempDir::new().unwrap();
        let backup = spare.path().join("relay backup.tar");
        Self { relay, backup, spare }
    }

    async fn back_up(&self) -> String {
        admin("backup", &self.backup, &self.relay.store.data).await.unwrap()
    }

    /// Kills the relay, loses its folder and restores it. Returns the master key.
    async fn lose_and_restore(&mut self) -> Vec<u8> {
        self.relay.kill().await;
        let data = &self.relay.store.data;
        let key = fs::read(data.join("master.key")).unwrap();
        fs::remove_dir_all(data).unwrap();
        assert!(admin("restore", &self.backup, data).await.unwrap().contains("master.key"));
        key
    }

    async fn resume_with(&mut self, key: &[u8]) {
        fs::write(self.relay.store.data.join("master.key"), key).unwrap();
        self.relay.resume().await;
    }
}

#[tokio::test]
async fn a_restored_relay_has_its_agents_mail_rooms_and_files() {
    let mut scene = Scene::new().await;
    let (alice, bob) = (scene.relay.agent("alice").await, scene.relay.held_agent("bob").await);
    let upload = alice.post_raw("/v1/files", "the attachment").await.created();
    let file = json!({"id": upload["id"], "sha256": upload["sha256"], "size": upload["size"]});
    let send = json!({"to": "bob", "body": "see", "files": [file], "idempotency_key": "once"});
    let first = alice.send_with(send.clone()).await;
    bob.ack(&[first]).await;
    let (opener, joiner) = scene.relay.room().await;
    opener.send("waiting").await;
    let inbox = bob.inbox().await;

    assert!(scene.back_up().await.contains("master key is not in the backup"));
    let key = scene.lose_and_restore().await;
    let secret = key.trim_ascii();
    assert_eq!(memchr::memmem::find(&fs::read(&scene.backup).unwrap(), secret), None);
    let start = soon(scene.relay.command().output()).await.unwrap();
    assert!(!start.status.success());
    assert!(String::from_utf8_lossy(&start.stderr).contains("master.key"));

    scene.resume_with(&key).await;
    assert_eq!(bob.inbox().await, inbox);
    let path = format!("/v1/files/{}", upload["id"].as_str().unwrap());
    assert_eq!(bob.get(&path).await.is(200).text(), "the attachment");
    assert_eq!(alice.post("/v1/messages", send).await.ok()["id"], first);
    assert_eq!(joiner.texts().await, ["waiting"]);
    let reply = bob.reply(&alice, first, "signed by the relay").await;
    assert_eq!(alice.ids(&format!("/v1/threads/{first}")).await, [first, reply]);
}

#[tokio::test]
async fn no_id_that_was_given_out_after_the_backup_is_given_out_again() {
    let mut scene = Scene::new().await;
    let [alice, bob] = scene.relay.agents(["alice", "bob"]).await;
    let (opener, _) = scene.relay.room().await;
    scene.back_up().await;
    let (mut cursor, mut payloads) =
        (alice.send(&bob, "lost").await, vec![opener.send("lost").await]);

    for _same_backup_again in [false, true] {
        let key = scene.lose_and_restore().await;
        scene.resume_with(&key).await;
        let id = alice.send(&bob, "new").await;
        assert_eq!(bob.ids(&format!("/v1/inbox?after_id={cursor}")).await, [id]);
        assert!(id < 1 << 53, "JavaScript could not read {id}");
        cursor = id;
        let payload = opener.send("new").await;
        assert!(!payloads.contains(&payload));
        payloads.push(payload);
    }
}

#[tokio::test]
async fn a_backup_under_load_has_all_that_was_answered_before_it_and_no_gap() {
    let mut scene = Scene::new().await;
    let [alice, bob] = scene.relay.agents(["alice", "bob"]).await;
    let text = "x".repeat(60_000);
    let mut sent = Vec::new();
    for _ in 0..80 {
        sent.push(alice.send(&bob, &text).await);
    }
    let keep_sending = async {
        loop {
            sent.push(alice.send(&bob, "meanwhile").await);
        }
    };
    tokio::select! { _ = scene.back_up() => (), () = keep_sending => () }

    let key = scene.lose_and_restore().await;
    scene.resume_with(&key).await;
    let kept = bob.ids("/v1/inbox?after_id=0&limit=200").await;
    assert!(kept.len() >= 80 && kept.iter().zip(&sent).all(|(kept, sent)| kept == sent));
}

#[tokio::test]
async fn neither_command_overwrites_what_is_not_its_own() {
    let mut scene = Scene::new().await;
    let alice = scene.relay.agent("alice").await;
    scene.back_up().await;
    let data = scene.relay.store.data.clone();
    assert!(admin("restore", &scene.backup, &data).await.unwrap_err().contains("not empty"));
    for precious in ["hailwire.db", "master.key", "files"] {
        let complaint = admin("backup", &data.join(precious), &data).await.unwrap_err();
        assert!(complaint.contains("not an earlier backup"), "{complaint}");
    }
    let nowhere = scene.spare.path().join("nowhere");
    assert!(
        admin("backup", &scene.backup, &nowhere).await.unwrap_err().contains("no embedded store")
    );
    assert!(
        admin("backup", &nowhere.join("b.tar"), &data)
            .await
            .unwrap_err()
            .contains("does not exist")
    );
    let id = alice.send(&alice, "still here").await;

    // An earlier backup is replaced, and the relay need not be running.
    scene.relay.kill().await;
    scene.back_up().await;
    assert_eq!(files_under(scene.spare.path()), [scene.backup.as_path()]);
    scene.relay.resume().await;
    let key = scene.lose_and_restore().await;
    scene.resume_with(&key).await;
    assert_eq!(alice.ids("/v1/inbox").await, [id]);
}

#[tokio::test]
async fn a_damaged_or_foreign_archive_is_refused_and_the_folder_stays_empty() {
    let scene = Scene::new().await;
    let alice = scene.relay.agent("alice").await;
    alice.send(&alice, "original").await;
    scene.back_up().await;
    let sound = fs::read(&scene.backup).unwrap();
    let find = |text: &str| memchr::memmem::find(&sound, text.as_bytes()).unwrap();
    let mut flipped = sound.clone();
    flipped[find("original")] ^= 1;
    let of_names = |names: &[&str]| {
        let mut tar = tar::Builder::new(Vec::new());
        for name in names {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_size(0);
            header.set_cksum();
            tar.append(&header, std::io::empty()).unwrap();
        }
        tar.into_inner().unwrap()
    };

    let (bad, data) = (scene.spare.path().join("bad.tar"), scene.spare.path().join("data"));
    for (bytes, cause) in [
        (Vec::new(), "not a Hailwire backup"),
        (b"SQLite format 3\0".to_vec(), "not a Hailwire backup"),
        (sound[..sound.len() / 2].to_vec(), "damaged"),
        (sound[..find("SHA256SUMS")].to_vec(), "damaged"),
        (flipped, "damaged"),
        (of_names(&["hailwire-backup-2"]), "newer release"),
        (of_names(&["hailwire-backup-1", "files/../../escaped"]), "no part of a backup"),
    ] {
        fs::write(&bad, bytes).unwrap();
        let complaint = admin("restore", &bad, &data).await.unwrap_err();
        assert!(complaint.contains(cause), "{complaint}");
        assert_eq!(data.read_dir().unwrap().count(), 0);
    }
    admin("restore", &scene.backup, &data).await.unwrap();
}

#[cfg(unix)]
#[tokio::test]
async fn the_backup_and_the_restored_folder_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let mut scene = Scene::new().await;
    scene.relay.agent("alice").await.post_raw("/v1/files", "bytes").await.created();
    scene.back_up().await;
    scene.lose_and_restore().await;
    let mode = |path: &PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    let data = &scene.relay.store.data;
    assert_eq!([&scene.backup, data, &data.join("files")].map(mode), [0o600, 0o700, 0o700]);
    assert_eq!(Vec::from_iter(files_under(data).iter().map(mode)), [0o600; 2]);
}
