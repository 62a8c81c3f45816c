//! No read scans the mail. Pages fetched from the disk show it, where timings would waver.

use hailwire_store::*;

use super::disk::Disk;
use super::embedded;
use crate::world::*;

/// Some 150 pages of rows, and 40 of each list.
const FLOOD: usize = 20_000;
/// A few for each table that a read has to look into.
const MOST_PAGES: u64 = 24;

async fn in_few_pages<T>(disk: &Disk, read: impl Future<Output = T>) -> T {
    let before = disk.reads();
    let answer = read.await;
    let pages = disk.reads() - before;
    assert!(pages <= MOST_PAGES, "it read {pages} pages");
    answer
}

#[tokio::test]
async fn a_flood_that_is_banned_or_acknowledged_is_passed_over_unread() {
    let (mut world, dir) = embedded(Pace { stretch: 4000, slice: 1024 }).await;
    let [alice, bob, spammer] = world.agents(["alice", "bob", "spammer"]).await;
    let wanted = world.write(alice, bob).await;
    let mut flood = Vec::new();
    while flood.len() < FLOOD {
        flood.extend(world.write_many(spammer, bob, 1000).await);
    }
    world.set_ban(spammer, true).await;
    let disk = Disk::under(&mut world, dir).await;
    // The first read also loads the schema.
    assert!(world.message(bob, wanted).await.is_some());

    assert_eq!(in_few_pages(&disk, world.feed(None, 50)).await, [wanted]);
    assert_eq!(in_few_pages(&disk, world.ids(bob, Folder::Inbox)).await, [wanted]);
    assert_eq!(in_few_pages(&disk, world.unread(bob)).await, 1);

    world.set_ban(spammer, false).await;
    let middle = FLOOD / 2;
    let lookup =
        MailLookup { after: Some(flood[middle].0), limit: 5, ..whole(bob, Folder::Unread) };
    assert_eq!(in_few_pages(&disk, world.page(lookup)).await.0, flood[middle + 1..][..5]);

    assert_eq!(in_few_pages(&disk, world.ack(alice, &flood)).await, 0);
    assert_eq!(world.ack(bob, &flood).await, FLOOD as u64);
    assert_eq!(in_few_pages(&disk, world.ids(bob, Folder::Unread)).await, [wanted]);
    assert_eq!(in_few_pages(&disk, world.unread(bob)).await, 1);
}
