//! Tokens, invites, and the memory of signed writes.

use futures_util::future::join_all;
use hailwire_protocol::Sha256;
use hailwire_store::*;

use super::agents::invite;
use crate::backend::on_every_store;
use crate::world::*;

#[tokio::test]
async fn a_token_opens_its_agent_until_it_lapses_and_then_makes_room() {
    on_every_store(async |world| {
        let [alice] = world.agents(["alice"]).await;
        let brief = token("brief", START, Some(START + MINUTE));
        let lasting = token("lasting", START + SECOND, None);
        let third = token("third", START + MINUTE, None);
        for (token, is_added) in [(&lasting, true), (&brief, true), (&third, false)] {
            assert_eq!(
                world.store.add_token(alice.id, token.clone(), 2, world.now).await,
                Ok(is_added)
            );
        }
        assert_eq!(
            world.store.token(brief.hash, world.now).await,
            Ok(Some((alice.handle, brief.clone())))
        );
        assert_eq!(
            world.store.tokens(alice.id, world.now).await,
            Ok(vec![brief.clone(), lasting.clone()])
        );

        world.advance(MINUTE);
        assert_eq!(world.store.token(brief.hash, world.now).await, Ok(None));
        assert_eq!(world.store.add_token(alice.id, third.clone(), 2, world.now).await, Ok(true));
        world.sweep().await;
        assert_eq!(world.store.tokens(alice.id, world.now).await, Ok(vec![lasting, third]));
    })
    .await;
}

#[tokio::test]
async fn a_token_is_removed_once_and_only_by_its_agent() {
    on_every_store(async |world| {
        let ticket = token("ticket", START, None);
        let alice =
            world.register(NewAgent { token: Some(ticket.clone()), ..new_agent("alice") }).await;
        let [bob] = world.agents(["bob"]).await;
        let changes = world.observe();
        assert_eq!(world.store.remove_token(bob.id, "ticket").await, Ok(false));

        let outcomes = join_all((0..8).map(|_| world.store.remove_token(alice.id, "ticket"))).await;
        assert_eq!(outcomes.iter().filter(|outcome| **outcome == Ok(true)).count(), 1);
        assert_eq!(world.store.token(ticket.hash, world.now).await, Ok(None));
        assert!(changes.lock().contains(&Change::Agent(alice.id)));
    })
    .await;
}

#[tokio::test]
async fn invites_are_listed_until_they_lapse_or_are_removed() {
    on_every_store(async |world| {
        let (late, soon) = (invite("late", 1, DAY), invite("soon", 3, MINUTE));
        for invite in [&late, &soon] {
            world.store.add_invite(invite.clone()).await.unwrap();
        }
        assert_eq!(world.store.invites(world.now).await, Ok(vec![soon.clone(), late.clone()]));
        world.register(NewAgent { invite: Some(soon.hash), ..new_agent("alice") }).await;
        assert_eq!(world.store.invite(soon.hash, world.now).await.unwrap().unwrap().info.uses, 2);

        world.advance(MINUTE);
        assert_eq!(world.store.invite(soon.hash, world.now).await, Ok(None));
        assert_eq!(world.store.remove_invite("late").await, Ok(true));
        assert_eq!(world.store.remove_invite("late").await, Ok(false));
        assert_eq!(world.store.invites(world.now).await, Ok(vec![]));
    })
    .await;
}

#[tokio::test]
async fn a_signed_write_is_claimed_once_across_sweeps_and_restarts() {
    on_every_store(async |world| {
        let request = SignedRequest { created: START, hash: Sha256::of("base") };
        let until = START + 5 * MINUTE;
        let outcomes = join_all((0..8).map(|_| world.store.claim_request(request, until))).await;
        assert_eq!(outcomes.iter().filter(|outcome| **outcome == Ok(true)).count(), 1);

        world.advance(4 * MINUTE);
        world.sweep().await;
        world.restart().await;
        assert_eq!(world.store.claim_request(request, until).await, Ok(false));
        let other = SignedRequest { hash: Sha256::of("other"), ..request };
        assert_eq!(world.store.claim_request(other, until).await, Ok(true));
    })
    .await;
}
