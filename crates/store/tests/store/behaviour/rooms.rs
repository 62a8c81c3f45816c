//! Rooms and their payloads.

use futures_util::future::join_all;
use hailwire_protocol::Sha256;
use hailwire_protocol::wire::{Seat, Stats};
use hailwire_store::*;

use crate::backend::on_every_store;
use crate::world::*;

fn join() -> RoomAction {
    let occupant = Occupant { token: Sha256::of("b"), active_until: START };
    RoomAction::Join { occupant, idle_at: START }
}

#[tokio::test]
async fn one_of_many_who_race_takes_the_second_seat() {
    on_every_store(async |world| {
        let room = world.open_room("room").await;
        assert_eq!(world.room(room).await, Some(new_room(START)));
        let changes = world.observe();
        let outcomes = join_all((0..8).map(|_| world.act(room, join()))).await;
        let count = |outcome| outcomes.iter().filter(|other| **other == outcome).count();
        assert_eq!((count(Ok(RoomEffect::Joined)), count(Err(RoomRefusal::Full))), (1, 7));
        assert!(changes.lock().contains(&Change::Room(room)));
        assert_eq!(world.act(Sha256::of("unknown"), join()).await, Err(RoomRefusal::Gone));
    })
    .await;
}

#[tokio::test]
async fn payloads_wait_across_a_restart_until_they_are_settled() {
    on_every_store(async |world| {
        let room = world.open_room("room").await;
        world.act(room, join()).await.unwrap();
        let texts = ["", "first", "\0", &"é".repeat(500_000), ""].map(str::to_owned);
        for text in &texts {
            world.act(room, payload(text, None)).await.unwrap();
        }
        assert_eq!(world.act(room, settle(&[5, 1, 9])).await, Ok(RoomEffect::Removed(vec![1, 5])));
        let pending: Vec<_> = (2..).zip(texts[1..4].to_vec()).collect();
        for _restarted in [false, true] {
            assert_eq!(world.store.payloads(room, vec![4, 3, 2, 1]).await.unwrap(), pending);
            assert_eq!(world.store.payloads(room, vec![2]).await.unwrap(), pending[..1]);
            let stats =
                Stats { sessions: 1, paired: 1, messages: 5, bytes: 1_000_006, ..Stats::default() };
            assert_eq!(world.store.stats().await, Ok(stats));
            world.restart().await;
        }
    })
    .await;
}

#[tokio::test]
async fn sends_that_race_do_not_overfill_a_room() {
    on_every_store(async |world| {
        let room = world.open_room("room").await;
        let outcomes = join_all((0..12).map(|_| world.act(room, payload("hi", None)))).await;
        let refused = outcomes.iter().filter(|outcome| **outcome == Err(RoomRefusal::MailboxFull));
        assert_eq!((refused.count(), world.room(room).await.unwrap().pending.len()), (4, 8));
    })
    .await;
}

#[tokio::test]
async fn a_key_is_remembered_for_as_long_as_its_room_lives() {
    on_every_store(async |world| {
        let (room, other) = (world.open_room("room").await, world.open_room("other").await);
        let send = |number: u64, text| payload(text, Some(&number.to_string()));
        for number in 1..=70 {
            assert_eq!(world.act(room, send(number, "hi")).await, Ok(RoomEffect::Stored(number)));
            world.act(room, settle(&[number])).await.unwrap();
        }
        world.restart().await;
        for number in [1, 64, 70] {
            assert_eq!(world.act(room, send(number, "hi")).await, Ok(RoomEffect::Repeated(number)));
            assert_eq!(world.act(room, send(number, "other")).await, Err(RoomRefusal::KeyReused));
        }
        assert_eq!(world.act(other, send(70, "hi")).await, Ok(RoomEffect::Stored(1)));
    })
    .await;
}

#[tokio::test]
async fn closing_destroys_a_room_but_not_its_unread_payloads_by_accident() {
    on_every_store(async |world| {
        let room = world.open_room("room").await;
        world.act(room, payload("hi", None)).await.unwrap();
        assert_eq!(
            world.act(room, RoomAction::Close { force: false }).await,
            Err(RoomRefusal::Unread)
        );
        let changes = world.observe();
        assert_eq!(
            world.act(room, RoomAction::Close { force: true }).await,
            Ok(RoomEffect::Closed)
        );
        assert!(changes.lock().contains(&Change::Room(room)));
        for _restarted in [false, true] {
            assert_eq!(world.room(room).await, None);
            assert_eq!(world.store.payloads(room, vec![1]).await, Ok(vec![]));
            world.restart().await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_touch_keeps_a_room_from_idling_but_not_from_ending() {
    on_every_store(async |world| {
        let (kept, idle) = (world.open_room("kept").await, world.open_room("idle").await);
        let touch = Touch { seat: Seat::A, idle_at: START + DAY, active_until: START + MINUTE };
        world.store.touch_room(kept, touch).await;
        world.advance(10 * MINUTE);
        assert_eq!(world.room(idle).await, None);
        assert_eq!(world.act(idle, join()).await, Err(RoomRefusal::Gone));
        assert_eq!(world.store.usage(world.now).await.unwrap().rooms, 1);
        world.sweep().await;
        world.restart().await;
        assert_eq!(world.room(kept).await.unwrap().opener.active_until, touch.active_until);

        world.advance(20 * MINUTE);
        assert_eq!(world.room(kept).await, None);
    })
    .await;
}

#[tokio::test]
async fn only_live_rooms_count_against_the_most() {
    on_every_store(async |world| {
        let opened_of_five = async |world: &World| {
            let key = |number: i64| Sha256::of((world.now.0 + number).to_string());
            let opens =
                (0..5).map(|n| world.store.open_room(key(n), new_room(world.now), 3, world.now));
            join_all(opens).await.iter().filter(|outcome| **outcome == Ok(true)).count()
        };
        assert_eq!(opened_of_five(world).await, 3);
        world.advance(10 * MINUTE);
        assert_eq!(opened_of_five(world).await, 3);
        assert_eq!(world.store.stats().await.unwrap().sessions, 6);
    })
    .await;
}
