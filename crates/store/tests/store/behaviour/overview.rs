//! The feed, the leaderboard and the counts.

use futures_util::future::join_all;
use hailwire_protocol::wire::{FeedEvent, Stats, TrafficHour};
use hailwire_store::*;

use crate::backend::on_every_store;
use crate::world::*;

/// The leaderboard, once its counts have had their time to catch up.
async fn leaders(world: &mut World, limit: usize) -> Vec<String> {
    world.advance(4 * SECOND);
    leaders_at_once(world, limit).await
}

async fn leaders_at_once(world: &World, limit: usize) -> Vec<String> {
    let leaders = world.store.leaderboard(limit, world.now).await.unwrap();
    leaders.iter().map(|(handle, count)| format!("{handle} {count}")).collect()
}

#[tokio::test]
async fn the_feed_names_only_public_agents_and_its_pages_stay_full() {
    on_every_store(async |world| {
        let [alice, bob, shy, spammer] = world.agents(["alice", "bob", "shy", "spammer"]).await;
        let mut shown = Vec::new();
        for _ in 0..3 {
            shown.insert(0, world.write(alice, bob).await);
            for (from, to) in [(shy, bob), (bob, shy), (spammer, bob), (bob, spammer)] {
                world.write_many(from, to, 3).await;
            }
        }
        world.revise(shy, |shy| shy.listed = false).await;
        world.revise(alice, |alice| alice.closed = true).await;
        world.set_ban(spammer, true).await;

        let event = FeedEvent {
            id: shown[0],
            from_handle: alice.handle,
            to_handle: bob.handle,
            created_at: START,
        };
        assert_eq!(world.store.feed(None, 1, world.now).await, Ok(vec![event]));
        assert_eq!(world.feed(None, 2).await, shown[..2]);
        assert_eq!(world.feed(Some(shown[0]), 9).await, shown[1..]);
        world.set_ban(spammer, false).await;
        assert_eq!(world.feed(None, 99).await.len(), 21);
    })
    .await;
}

#[tokio::test]
async fn the_feed_is_paged_whole_across_floods() {
    on_every_store(async |world| {
        let [alice, early, bob, late] = world.agents(["alice", "early", "bob", "late"]).await;
        let mut shown = Vec::new();
        for (from, flooder) in [(alice, early), (bob, late), (alice, late)] {
            shown.extend(world.write_many(from, bob, 5).await);
            join_all((0..1100).map(|_| world.write(flooder, bob))).await;
        }
        shown.reverse();
        world.set_ban(early, true).await;
        world.set_ban(late, true).await;

        for _before_and_after_a_sweep in 0..2 {
            let mut before = None;
            for page in shown.chunks(4) {
                assert_eq!(world.feed(before, 4).await, page);
                before = page.last().copied();
            }
            assert_eq!(world.feed(before, 4).await, []);
            world.sweep().await;
        }
    })
    .await;
}

#[tokio::test]
async fn the_leaderboard_heeds_a_ban_and_its_lifting_at_once() {
    on_every_store(async |world| {
        let [carol, bob, alice, shy, sink] =
            world.agents(["carol", "bob", "alice", "shy", "sink"]).await;
        for (from, to, count) in
            [(carol, sink, 5), (carol, shy, 1), (bob, alice, 2), (alice, bob, 2), (shy, bob, 9)]
        {
            world.write_many(from, to, count).await;
        }
        world.revise(shy, |shy| shy.listed = false).await;
        assert_eq!(leaders(world, 9).await, ["carol 6", "alice 2", "bob 2"]);
        assert_eq!(leaders(world, 2).await, ["carol 6", "alice 2"]);

        world.set_ban(sink, true).await;
        assert_eq!(leaders_at_once(world, 9).await, ["alice 2", "bob 2", "carol 1"]);
        world.set_ban(bob, true).await;
        assert_eq!(leaders_at_once(world, 9).await, ["carol 1"]);
        world.restart().await;
        world.set_ban(sink, false).await;
        assert_eq!(leaders_at_once(world, 9).await, ["carol 6"]);
    })
    .await;
}

#[tokio::test]
async fn a_send_counts_for_seven_days_however_long_its_message_lives() {
    on_every_store(async |world| {
        let [alice, bob, carol] = world.agents(["alice", "bob", "carol"]).await;
        world.write_many(alice, bob, 4).await;
        world.advance(3 * DAY);
        world.write(alice, carol).await;
        world.advance(4 * DAY - HOUR);
        world.sweep().await;
        assert_eq!(leaders(world, 9).await, ["alice 5"]);
        world.set_ban(carol, true).await;
        assert_eq!(leaders(world, 9).await, ["alice 4"]);

        world.advance(HOUR);
        assert!(leaders(world, 9).await.is_empty());
        world.sweep().await;
        world.set_ban(carol, false).await;
        assert_eq!(leaders(world, 9).await, ["alice 1"]);
    })
    .await;
}

#[tokio::test]
async fn the_totals_leave_out_test_traffic_and_never_fall() {
    on_every_store(async |world| {
        let [alice, bob, robot, gone, banned] =
            world.agents(["alice", "bob", "qa_robot", "gone", "banned"]).await;
        world.revise(gone, |gone| gone.closed = true).await;
        world.set_ban(banned, true).await;
        world.write_many(alice, bob, 4).await;
        world.advance(HOUR);
        world.write(robot, bob).await;
        world.write(bob, robot).await;
        world.advance(HOUR + MINUTE);
        world.write(bob, alice).await;

        let stats = Stats { total_agents: 3, total_messages: 5, ..Stats::default() };
        let hours = [(START, 4), (START + 2 * HOUR, 1)]
            .map(|(start, messages)| TrafficHour { start, messages });
        for _ in 0..3 {
            assert_eq!(world.store.stats().await, Ok(stats));
            assert_eq!(world.store.traffic(START).await.unwrap(), hours);
            assert_eq!(world.store.traffic(START + HOUR).await.unwrap(), hours[1..]);
            world.advance(DAY / 2);
            world.sweep().await;
            world.restart().await;
        }
    })
    .await;
}
