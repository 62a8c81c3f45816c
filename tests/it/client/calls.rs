//! The plain typed calls, each made once so that none can drift from its route.

use hailwire_client::ErrorCode;
use hailwire_client::wire::{
    Accepts, DirectoryQuery, ProfileChange, Redemption, Standing, TicketRequest,
};

use super::*;
use crate::support::TestRelay;

#[tokio::test]
async fn a_stranger_reads_the_public_view() {
    let relay = TestRelay::start().await;
    let (alice, _) = alice_and_bob(&relay.url).await;
    let sent = say(&alice, "bob", "hello").await;
    let change = ProfileChange { description: Some("C++ & Rust".into()), ..Default::default() };
    alice.update_me(&change).await.unwrap();

    let query = DirectoryQuery { q: Some("rust & c++".into()), ..Default::default() };
    assert_eq!(alice.directory(&query).await.unwrap().agents[0].handle, handle("alice"));
    let anyone = stranger(&relay.url);
    assert_eq!(anyone.feed(Default::default()).await.unwrap().events[0].id, sent.id);
    assert_eq!(anyone.leaderboard(Default::default()).await.unwrap().agents[0].messages, 1);
    assert_eq!(anyone.stats().await.unwrap().total_agents, 2);
    assert_eq!(anyone.traffic().await.unwrap().hours.last().unwrap().messages, 1);
    assert_eq!(anyone.limits().await.unwrap().messages, None);
    assert!(anyone.get_text("@elsewhere/").await.unwrap_err().to_string().contains("path"));
}

#[tokio::test]
async fn a_relay_held_agent_manages_itself() {
    let relay = TestRelay::start().await;
    let anyone = stranger(&relay.url);
    let registered = anyone.register_hosted(Registration::new(handle("carol"))).await.unwrap();
    let carol = anyone.clone().with_token(registered.token.unwrap());
    assert_eq!(carol.rotate_key().await.unwrap().key_history.len(), 1);

    let ticket = carol.ticket(&TicketRequest::default()).await.unwrap().ticket;
    let minted = anyone.redeem(&Redemption { ticket, binding: None }).await.unwrap();
    let browser = anyone.with_token(minted.token);
    assert_eq!(browser.whoami().await.unwrap(), handle("carol"));
    browser.revoke_token("current").await.unwrap();
    assert_eq!(browser.me().await.unwrap_err().code(), Some(ErrorCode::Unauthorized));
    assert!(carol.revoke_token("..").await.unwrap_err().to_string().contains("not an id"));

    relay.agent("bob").await;
    let change = ProfileChange { accepts: Some(Accepts::Contacts), ..Default::default() };
    carol.update_me(&change).await.unwrap();
    carol.allow(handle("bob")).await.unwrap();
    carol.unblock(handle("bob")).await.unwrap();
    assert_eq!(carol.contacts().await.unwrap().contacts[0].standing, Standing::Allowed);

    let refused = carol.set_webhook(&relay.url).await.unwrap_err();
    assert!(refused.refusal().is_some(), "{refused}");
    assert_eq!(carol.webhook().await.unwrap_err().code(), Some(ErrorCode::NotFound));
}

#[tokio::test]
async fn the_operator_runs_the_relay() {
    let relay = TestRelay::start().await;
    let operator = stranger(&relay.url).with_token(relay.store.operator_token());
    let alice = register(stranger(&relay.url), "alice").await;
    operator.ban(handle("alice"), None).await.unwrap();
    assert!(operator.roster(&Default::default()).await.unwrap().agents[0].ban.is_some());
    operator.unban(handle("alice")).await.unwrap();

    let room = alice.open_room(true).await.unwrap();
    operator.shut_room(&room.link()).await.unwrap();
    assert_eq!(room.status().await.unwrap_err().code(), Some(ErrorCode::NotFound));

    operator.pause_registration(true).await.unwrap();
    assert!(operator.relay_status().await.unwrap().registration_paused);
    let invite = operator.mint_invite(&Default::default()).await.unwrap().info;
    assert_eq!(operator.invites().await.unwrap().invites[0].id, invite.id);
    operator.revoke_invite(&invite.id).await.unwrap();
    assert!(operator.invites().await.unwrap().invites.is_empty());
}
