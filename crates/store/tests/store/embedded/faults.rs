//! A disk that is full, fails or hangs: writes are refused, reads go on, and the store recovers.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use hailwire_store::*;
use rand::RngExt;

use super::disk::{Condition, Disk};
use super::embedded;
use super::load::Load;
use crate::backend::HURRIED;
use crate::shared::eventually;
use crate::world::*;

async fn on_a_disk() -> (World, Arc<Disk>, [Party; 2]) {
    let (mut world, dir) = embedded(Pace::default()).await;
    let disk = Disk::under(&mut world, dir).await;
    let agents = world.agents(["alice", "bob"]).await;
    (world, disk, agents)
}

fn is_unavailable<T>(answer: Result<T>) -> bool {
    matches!(answer, Err(StoreError::Unavailable(_)))
}

#[tokio::test]
async fn a_refused_write_leaves_no_trace_and_the_store_recovers_by_itself() {
    for fault in [Condition::Full(0), Condition::FailingWrites, Condition::FailingSyncs] {
        let (mut world, disk, [alice, bob]) = on_a_disk().await;
        let (first, room) = (world.write(alice, bob).await, world.open_room("room").await);
        // A small write would fit in a log that has room left over.
        world.restart().await;
        let charge = Some(charge(Subject::Agent(alice.id), "1/1h"));
        let message = NewMessage { charge, ..keyed(world.draft(alice, bob, "hi"), "key") };
        let (stats, changes) = (world.store.stats().await, world.observe());

        disk.set(fault);
        let (store, now) = (&world.store, world.now);
        assert!(is_unavailable(store.send(message.clone()).await), "{fault:?}");
        assert!(is_unavailable(store.acknowledge(bob.id, vec![first], now).await));
        assert!(is_unavailable(store.change_room(room, payload("hi", Some("key")), now).await));
        assert!(is_unavailable(store.register(new_agent("carol"), now).await));
        assert!(is_unavailable(store.check_writable().await));
        assert_eq!(world.ids(bob, Folder::Unread).await, [first]);
        assert_eq!(world.room(room).await, Some(new_room(now)));
        assert_eq!((store.stats().await, changes.lock().len()), (stats, 0));

        disk.set(Condition::Sound);
        assert_eq!(store.check_writable().await, Ok(()));
        let second = world.send(message).await.id;
        assert_eq!(world.act(room, payload("hi", Some("key"))).await, Ok(RoomEffect::Stored(1)));
        world.agents(["carol"]).await;
        world.restart().await;
        assert_eq!(world.ids(bob, Folder::Unread).await, [first, second]);
    }
}

#[tokio::test]
async fn a_write_that_does_not_fit_takes_none_of_its_batch_with_it() {
    let (world, disk, [alice, bob]) = on_a_disk().await;
    disk.set(Condition::Full(1 << 20));
    let huge = "x".repeat(3 << 20);
    let sends =
        ["before", &huge, "after"].map(|text| world.store.send(world.draft(alice, bob, text)));
    let stored: Vec<_> = join_all(sends).await.iter().map(Result::is_ok).collect();
    assert_eq!(stored, [true, false, true]);

    let inbox = world.store.mail(whole(bob, Folder::Inbox), world.now).await.unwrap();
    let texts: Vec<_> = inbox.messages.iter().map(|message| &message.proof.request).collect();
    assert_eq!(texts, ["before", "after"]);
}

#[tokio::test]
async fn a_write_that_is_at_fault_takes_none_of_its_batch_with_it() {
    let (world, _disk, [alice, bob]) = on_a_disk().await;
    let with_token =
        |handle| NewAgent { token: Some(token("same", START, None)), ..new_agent(handle) };
    let (first, second, _) = tokio::join!(
        world.store.register(with_token("carol"), world.now),
        world.store.register(with_token("dave"), world.now),
        world.write(alice, bob),
    );
    assert!(first.is_ok() != second.is_ok());
    assert_eq!(world.store.stats().await.unwrap().total_agents, 3);
    assert_eq!(world.unread(bob).await, 1);
}

#[tokio::test]
async fn a_failed_read_is_an_error_and_not_an_empty_inbox() {
    let (world, disk, [alice, bob]) = on_a_disk().await;
    let id = world.write(alice, bob).await;
    disk.set(Condition::FailingReads);
    assert!(is_unavailable(world.store.mail(whole(bob, Folder::Inbox), world.now).await));
    disk.set(Condition::Sound);
    assert_eq!(world.ids(bob, Folder::Inbox).await, [id]);
}

#[tokio::test]
async fn a_disk_that_hangs_is_unavailable_and_nothing_unsynced_is_read() {
    let (world, disk, [alice, bob]) = on_a_disk().await;
    let first = world.write(alice, bob).await;
    disk.set(Condition::Hanging);
    let answer = world.store.send(world.draft(alice, bob, "hi")).await;
    let inbox = world.ids(bob, Folder::Inbox).await;
    let next = world.message(bob, hailwire_protocol::MessageId(first.0 + 1)).await;
    disk.set(Condition::Sound);
    assert!(is_unavailable(answer));
    assert_eq!((inbox, next), (vec![first], None));
    assert_eq!(world.store.check_writable().await, Ok(()));
}

#[tokio::test]
async fn a_read_that_hangs_is_unavailable() {
    let (world, disk, [alice, bob]) = on_a_disk().await;
    world.write(alice, bob).await;
    disk.set(Condition::HangingReads);
    let answer = world.store.mail(whole(bob, Folder::Inbox), world.now).await;
    disk.set(Condition::Sound);
    assert!(is_unavailable(answer));
}

#[tokio::test]
async fn indexing_goes_on_after_the_sender_who_waited_for_it_has_given_up() {
    let (mut world, dir) = embedded(Pace::default()).await;
    let [alice, bob] = world.agents(["alice", "bob"]).await;
    world.write_many(alice, bob, 100).await;
    world.store.close().await;
    world.store = Arc::new(SqliteStore::open_paced(&dir, HURRIED).unwrap());

    assert_eq!(world.store.send(world.draft(alice, bob, "hi")).now_or_never(), None);
    let db = rusqlite::Connection::open(dir.join("hailwire.db")).unwrap();
    let watermark = || db.query_row("SELECT watermark FROM totals", [], |row| row.get(0));
    eventually("the mail was indexed", async || watermark() == Ok(100)).await;
}

#[tokio::test]
async fn faults_that_come_and_go_under_load_change_no_answer() {
    let (mut world, dir) = embedded(HURRIED).await;
    let mut load = Load::new(&world, 3).await;
    let disk = Disk::under(&mut world, dir).await;
    let mut refused = 0;
    for _ in 0..60 {
        let nearly_full = Condition::Full(load.rng.random_range(0..200_000));
        let faults =
            [Condition::Sound, nearly_full, Condition::FailingWrites, Condition::FailingSyncs];
        disk.set(faults[load.rng.random_range(0..faults.len())]);
        let failed = load.round(&mut world).await;
        refused += failed.len();
        load.ledger.compare(&world, &load.agents).await;
        disk.set(Condition::Sound);
        assert!(load.take(&world, failed).await.is_empty());
    }
    world.restart().await;
    load.ledger.compare(&world, &load.agents).await;
    assert!(refused > 0);
}
