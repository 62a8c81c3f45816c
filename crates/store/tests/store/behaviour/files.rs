//! The records of files.

use hailwire_protocol::wire::Attachment;
use hailwire_protocol::{FileId, Sha256};
use hailwire_store::*;

use crate::backend::on_every_store;
use crate::world::*;

fn upload(owner: FileOwner, size: u64) -> FileRecord {
    let (id, name) = (FileId::generate(), Some("notes.txt".into()));
    FileRecord { id, owner, size, sha256: None, name, message: None, expires_at: START + HOUR }
}

async fn uploaded(world: &World, owner: FileOwner) -> Attachment {
    let (file, sha256) = (upload(owner, 9000), Sha256::of("bytes"));
    assert_eq!(world.store.reserve_file(file.clone(), None).await, Ok(true));
    assert_eq!(world.store.file(file.id, world.now).await, Ok(Some(file.clone())));
    assert_eq!(world.store.complete_file(file.id, 5, sha256, world.now).await, Ok(true));
    Attachment { id: file.id, sha256, size: 5, name: None }
}

#[tokio::test]
async fn a_message_takes_its_senders_upload_once_and_gives_it_its_life() {
    on_every_store(async |world| {
        let [alice, bob] = world.agents(["alice", "bob"]).await;
        let file = uploaded(world, FileOwner::Agent(alice.id)).await;
        let with = |from, file: &Attachment| NewMessage {
            files: vec![file.clone()],
            ..world.draft(from, bob, "see")
        };
        let refused = Ok(Sending::BadFile(file.id));
        assert_eq!(world.store.send(with(bob, &file)).await, refused);
        assert_eq!(
            world.store.send(with(alice, &Attachment { size: 6, ..file.clone() })).await,
            refused
        );
        let receipt = world.send(with(alice, &file)).await;
        assert_eq!(world.store.send(with(alice, &file)).await, refused);

        world.advance(HOUR);
        let record = world.store.file(file.id, world.now).await.unwrap().unwrap();
        assert_eq!((record.message, record.expires_at), (Some(receipt.id), receipt.expires_at));
        assert_eq!(world.store.expired_files(9, world.now).await, Ok(vec![]));
        assert_eq!(world.store.expired_files(9, receipt.expires_at).await, Ok(vec![file.id]));
    })
    .await;
}

#[tokio::test]
async fn a_file_counts_against_its_owner_until_it_is_forgotten() {
    on_every_store(async |world| {
        let [alice] = world.agents(["alice"]).await;
        let (owner, allowance) = (FileOwner::Agent(alice.id), Some(10_000));
        let first = uploaded(world, owner).await;
        world.restart().await;
        assert_eq!(world.store.usage(world.now).await.unwrap().file_bytes, 5);
        let too_much = upload(owner, 10_001 - FileRecord::weight(5));
        assert_eq!(world.store.reserve_file(too_much.clone(), allowance).await, Ok(false));
        let heavy = NewMessage { allowance, ..world.draft(alice, alice, &"x".repeat(6000)) };
        assert_eq!(world.store.send(heavy).await, Ok(Sending::OverAllowance));

        world.advance(HOUR);
        assert_eq!(world.store.file(first.id, world.now).await, Ok(None));
        assert_eq!(
            world.store.complete_file(first.id, 5, first.sha256, world.now).await,
            Ok(false)
        );
        world.store.forget_files(vec![first.id, first.id, FileId::generate()]).await.unwrap();
        assert_eq!(world.store.usage(world.now).await.unwrap().file_bytes, 0);
        assert_eq!(world.store.expired_files(9, world.now).await, Ok(vec![]));
        assert_eq!(world.store.reserve_file(too_much, allowance).await, Ok(true));
    })
    .await;
}

#[tokio::test]
async fn a_rooms_files_share_an_allowance_and_end_with_it() {
    on_every_store(async |world| {
        let (closed, idle) = (world.open_room("closed").await, world.open_room("idle").await);
        let first = uploaded(world, FileOwner::Room(closed)).await.id;
        let second = uploaded(world, FileOwner::Room(idle)).await.id;
        let one_more = upload(FileOwner::Room(idle), 1);
        assert_eq!(
            world.store.reserve_file(one_more, Some(2 * FileRecord::weight(1) - 1)).await,
            Ok(false)
        );

        world.act(closed, RoomAction::Close { force: false }).await.unwrap();
        assert_eq!(world.store.file(first, world.now).await, Ok(None));
        assert_eq!(world.store.expired_files(9, world.now).await, Ok(vec![first]));
        world.advance(10 * MINUTE);
        assert_eq!(world.store.file(second, world.now).await, Ok(None));
        world.sweep().await;
        assert_eq!(world.store.expired_files(9, world.now).await.unwrap().len(), 2);
        assert_eq!(world.store.expired_files(1, world.now).await.unwrap().len(), 1);
    })
    .await;
}
