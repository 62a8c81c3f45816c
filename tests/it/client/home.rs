//! The home folder, and the choice of an identity.

use std::fs;
use std::path::Path;

use hailwire_client::{Error, ErrorCode, Home, Settings};

use super::*;
use crate::support::{TestRelay, files_under};

fn settings(url: &str, home: &Path) -> Settings {
    Settings { url: Some(url.parse().unwrap()), home: Some(home.into()), ..Settings::default() }
}

#[tokio::test]
async fn an_identity_is_never_guessed() {
    let (relay, folder) = (TestRelay::start().await, tempfile::tempdir().unwrap());
    let unnamed = settings(&relay.url, folder.path());
    assert!(unnamed.client().unwrap_err().to_string().contains("hailwire register"));

    register(unnamed.unregistered().unwrap(), "alice").await;
    relay.agent("taken").await;
    let refused =
        unnamed.unregistered().unwrap().register(Registration::new(handle("taken"))).await;
    assert_eq!(refused.unwrap_err().code(), Some(ErrorCode::Conflict));
    assert_eq!(unnamed.client().unwrap().handle(), Some(handle("alice")));

    register(unnamed.unregistered().unwrap(), "bob").await;
    assert!(unnamed.client().unwrap_err().to_string().contains("(alice, bob)"));
    let named = Settings { agent: Some(handle("bob")), ..unnamed };
    assert_eq!(named.client().unwrap().me().await.unwrap().profile.handle, handle("bob"));

    let elsewhere = settings("http://other", folder.path()).client().unwrap_err();
    assert!(elsewhere.to_string().contains(&relay.url), "{elsewhere}");
}

#[tokio::test]
async fn registrations_that_race_in_one_folder_agree_on_one_key() {
    let (relay, folder) = (TestRelay::start().await, tempfile::tempdir().unwrap());
    let racers = [(); 6].map(|()| {
        let client = stranger(&relay.url).with_home(Home::at(folder.path()));
        tokio::task::spawn_blocking(|| {
            tokio::runtime::Handle::current().block_on(register(client, "alice")).identity()
        })
    });
    let identities = futures_util::future::try_join_all(racers).await.unwrap();
    let kept = settings(&relay.url, folder.path()).client().unwrap().identity();
    assert!(identities.iter().all(|identity| *identity == kept));
}

#[cfg(unix)]
#[tokio::test]
async fn a_home_is_for_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;

    let (relay, parent) = (TestRelay::start().await, tempfile::tempdir().unwrap());
    let made_by_hand = parent.path().join("by hand");
    fs::create_dir(&made_by_hand).unwrap();
    for home in [made_by_hand, parent.path().join("new/home")] {
        let room = settings(&relay.url, &home).guest().unwrap().open_room(true).await.unwrap();
        room.send("kept", None).await.unwrap();
        let files = files_under(&home);
        assert_eq!(files.len(), 3);
        for path in
            files.iter().flat_map(|file| file.ancestors()).filter(|path| path.starts_with(&home))
        {
            let mode = path.metadata().unwrap().permissions().mode() & 0o777;
            assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
        }
    }
}

#[tokio::test]
async fn a_key_gives_an_identity_with_no_folder() {
    let relay = TestRelay::start().await;
    let (alice, bob) = alice_and_bob(&relay.url).await;
    say(&alice, "bob", "to the old key").await;
    bob.rotate_key().await.unwrap();

    let key = Some(bob.identity().unwrap().to_secret());
    let container = Settings { url: Some(bob.url().clone()), key, ..Settings::default() };
    let bob = container.client().unwrap();
    assert_eq!(bob.home().folder(), None);
    assert_eq!(unread_texts(&bob).await, ["to the old key"]);
}

#[tokio::test]
async fn a_damaged_or_newer_identity_is_named_and_never_replaced() {
    let (relay, folder) = (TestRelay::start().await, tempfile::tempdir().unwrap());
    let settings = settings(&relay.url, folder.path());
    register(settings.unregistered().unwrap(), "alice").await;
    let mut files = files_under(folder.path()).into_iter();
    let path = files.find(|path| path.ends_with("identities/@alice.json")).unwrap();
    let good = fs::read_to_string(&path).unwrap();

    let newer = good.replace(r#""version":1"#, r#""version":2"#);
    for (bad, advice) in [(&good[..good.len() / 2], "backup"), (&newer, "upgrade")] {
        fs::write(&path, bad).unwrap();
        let again =
            settings.unregistered().unwrap().register(Registration::new(handle("alice"))).await;
        let error = again.unwrap_err();
        assert!(
            matches!(error, Error::File { .. }) && error.to_string().contains(advice),
            "{error}"
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), bad);
    }
}

#[test]
fn a_home_in_the_first_format_still_opens() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/client/fixtures/home-1");
    let alice = settings(Settings::DEFAULT_URL, &folder).client().unwrap();
    let own = alice.identity().unwrap();
    assert_eq!(own.public_key().to_string(), "A6EHv/POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg=");
    assert_eq!(alice.pinned_key(handle("alice")).unwrap(), Some(own.public_key()));
    let room = alice.room("7k3m-9xq2-d4hv-01zt", None).unwrap();
    assert!(room.is_sealed());
    assert_eq!(room.transcript().unwrap()[0].text, "hello");
}
