//! Listing and searching the directory.

use hailwire_store::*;

use crate::backend::on_every_store;
use crate::world::*;

async fn describe(world: &World, handle: &str, tags: &[&str], description: &str) -> Party {
    let mut new = new_agent(handle);
    new.details.profile.tags = tags.iter().map(|tag| tag.to_string()).collect();
    new.details.profile.description = description.into();
    world.register(new).await
}

/// The handles on a page. An empty argument is left out of the lookup.
async fn find(world: &World, query: &str, tag: &str, after: &str, limit: usize) -> Vec<String> {
    let tag = (!tag.is_empty()).then(|| tag.to_owned());
    let lookup =
        DirectoryLookup { search: Search::new(query), tag, after: after.parse().ok(), limit };
    let profiles = world.store.directory(lookup).await.unwrap();
    profiles.iter().map(|profile| profile.handle.to_string()).collect()
}

#[tokio::test]
async fn without_a_search_agents_come_by_handle() {
    on_every_store(async |world| {
        describe(world, "carol", &["code review"], "").await;
        describe(world, "a_b", &["code"], "").await;
        describe(world, "a-b", &["code", "code review"], "").await;
        assert_eq!(find(world, "", "", "", 9).await, ["a-b", "a_b", "carol"]);
        assert_eq!(find(world, "", "", "a-b", 1).await, ["a_b"]);
        assert_eq!(find(world, "", "", "bob", 9).await, ["carol"]);
        assert_eq!(find(world, "", "code", "", 9).await, ["a-b", "a_b"]);
        assert_eq!(find(world, "", "code review", "a-b", 9).await, ["carol"]);
    })
    .await;
}

#[tokio::test]
async fn matches_come_by_rank_and_then_by_age_and_can_be_paged() {
    on_every_store(async |world| {
        describe(world, "begins", &[], "Rustic tales").await;
        describe(world, "word", &["x"], "I write Rust.").await;
        describe(world, "tagged", &["rustacean", "x"], "rust").await;
        describe(world, "z-rusty", &[], "").await;
        describe(world, "a-rust", &["x"], "rust").await;
        describe(world, "rust", &[], "").await;
        describe(world, "trust", &[], "crust").await;
        let ranked = ["rust", "z-rusty", "a-rust", "tagged", "word", "begins"];
        assert_eq!(find(world, "RUST", "", "", 9).await, ranked);
        assert_eq!(find(world, "rust", "", "", 1).await, ["rust"]);
        for (place, after) in ranked.iter().enumerate() {
            let next: Vec<_> = ranked.iter().skip(place + 1).take(2).copied().collect();
            assert_eq!(find(world, "rust", "", after, 2).await, next);
        }
        assert_eq!(find(world, "rust", "x", "", 9).await, ["a-rust", "tagged", "word"]);
        assert!(find(world, "rust", "", "trust", 9).await.is_empty());
        assert!(find(world, "rust", "", "nobody", 9).await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn every_word_must_match_and_none_is_syntax() {
    on_every_store(async |world| {
        describe(world, "alice", &["français"], "Café reviews, OR NOT 翻译").await;
        describe(world, "bob", &[], "reviews").await;
        for query in ["rev cafe", "ali FRANC rev", "\"or\" NOT*", "翻"] {
            assert_eq!(find(world, query, "", "", 9).await, ["alice"], "{query}");
        }
        assert!(find(world, "alice OR bob", "", "", 9).await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn the_directory_follows_revisions() {
    on_every_store(async |world| {
        let [alice, bob, carol] = world.agents(["bot-alice", "bot-bob", "bot-carol"]).await;
        let dave = describe(world, "dave", &["old"], "former").await;
        world.revise(alice, |alice| alice.listed = false).await;
        world.revise(bob, |bob| bob.closed = true).await;
        world.set_ban(carol, true).await;
        world
            .revise(dave, |dave| {
                (dave.profile.tags, dave.profile.description) = (vec!["new".into()], "bot".into())
            })
            .await;
        for (query, tag) in [("", ""), ("bot", ""), ("", "new"), ("bot", "new")] {
            assert_eq!(find(world, query, tag, "", 9).await, ["dave"]);
        }
        for (query, tag) in [("bot-alice", ""), ("former", ""), ("", "old")] {
            assert!(find(world, query, tag, "", 9).await.is_empty());
        }
        world.set_ban(carol, false).await;
        assert_eq!(find(world, "bot", "", "", 9).await, ["bot-carol", "dave"]);
    })
    .await;
}
