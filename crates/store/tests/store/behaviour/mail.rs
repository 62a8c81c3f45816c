//! Reading and acknowledging mail.

use hailwire_protocol::MessageId;
use hailwire_protocol::wire::Custody;
use hailwire_store::*;

use crate::backend::on_every_store;
use crate::world::*;

#[tokio::test]
async fn a_message_is_read_byte_for_byte_by_its_two_parties_alone() {
    on_every_store(async |world| {
        let [alice, bob, eve] = world.agents(["alice", "bob", "eve"]).await;
        let changes = world.observe();
        let mut message = world.draft(alice, bob, &"{\"b\":1.0,\"a\":\"\0é\"}".repeat(5000));
        message.proof.signed_by = Custody::Relay;
        let receipt = world.send(message.clone()).await;
        assert_eq!(receipt, message.receipt(receipt.id, None));
        assert!(changes.lock().contains(&Change::Mail(bob.id)));
        world.restart().await;

        let (from, to, proof) = (alice.handle, bob.handle, message.proof);
        let stored = StoredMessage { receipt, from, to, depth: 0, acked_at: None, proof };
        assert_eq!(world.message(alice, receipt.id).await.as_ref(), Some(&stored));
        assert_eq!(world.message(eve, receipt.id).await, None);
        assert_eq!(world.message(bob, MessageId(i64::MAX)).await, None);
        let inbox = world.store.mail(whole(bob, Folder::Inbox), world.now).await.unwrap();
        assert_eq!(inbox.messages, [stored]);
    })
    .await;
}

#[tokio::test]
async fn folders_are_paged_in_both_directions() {
    on_every_store(async |world| {
        let [alice, bob, carol] = world.agents(["alice", "bob", "carol"]).await;
        let mut ids = Vec::new();
        for _ in 0..7 {
            ids.push(world.write(alice, bob).await);
            world.write(bob, carol).await;
        }
        for all in
            [whole(bob, Folder::Inbox), whole(bob, Folder::Unread), whole(alice, Folder::Outbox)]
        {
            let page = async |after: Option<usize>, before: Option<usize>, limit| {
                let id = |place: usize| ids[place].0;
                let (found, has_more) = world
                    .page(MailLookup { after: after.map(id), before: before.map(id), limit, ..all })
                    .await;
                (found.iter().map(|id| ids.binary_search(id).unwrap()).collect(), has_more)
            };
            assert_eq!(page(None, None, 2).await, (vec![6, 5], true));
            assert_eq!(page(None, Some(2), 2).await, (vec![1, 0], false));
            assert_eq!(page(Some(0), None, 3).await, (vec![1, 2, 3], true));
            assert_eq!(page(Some(1), Some(5), 3).await, (vec![2, 3, 4], false));
            assert_eq!(page(Some(5), Some(1), 3).await, (vec![], false));
            assert_eq!(page(Some(6), None, 3).await, (vec![], false));
            assert_eq!(
                world.page(MailLookup { after: Some(i64::MAX), ..all }).await,
                (vec![], false)
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_long_folder_is_read_whole_in_either_order() {
    on_every_store(async |world| {
        let [alice, bob] = world.agents(["alice", "bob"]).await;
        let mut ids = world.write_many(alice, bob, 600).await;
        assert_eq!(world.ids(bob, Folder::Inbox).await, ids);
        assert_eq!(world.unread(bob).await, 600);
        ids.reverse();
        assert_eq!(
            world.page(MailLookup { after: None, ..whole(bob, Folder::Unread) }).await.0,
            ids
        );
    })
    .await;
}

#[tokio::test]
async fn a_page_of_large_messages_ends_early() {
    on_every_store(async |world| {
        let [alice, bob] = world.agents(["alice", "bob"]).await;
        for _ in 0..3 {
            world.send(world.draft(alice, bob, &"x".repeat(PAGE_BYTES / 2))).await;
        }
        let (ids, has_more) = world.page(whole(bob, Folder::Inbox)).await;
        assert_eq!((ids.len(), has_more), (2, true));
    })
    .await;
}

#[tokio::test]
async fn only_its_recipient_settles_a_message_and_only_once() {
    on_every_store(async |world| {
        let [alice, bob] = world.agents(["alice", "bob"]).await;
        let ids = world.write_many(alice, bob, 8).await;
        assert_eq!(world.ack(alice, &ids).await, 0);
        assert_eq!(world.ack(bob, &[ids[7], ids[0], ids[0], MessageId(i64::MAX)]).await, 2);
        world.advance(MINUTE);
        assert_eq!(world.ack(bob, &ids[..2]).await, 1);
        world.restart().await;

        assert_eq!(world.ids(bob, Folder::Unread).await, ids[2..7]);
        assert_eq!(world.unread(bob).await, 5);
        assert_eq!(world.ids(bob, Folder::Inbox).await, ids);
        assert_eq!(world.message(alice, ids[0]).await.unwrap().acked_at, Some(START));
    })
    .await;
}

#[tokio::test]
async fn a_ban_hides_what_is_unacknowledged_until_it_is_lifted() {
    on_every_store(async |world| {
        let [spammer, alice, bob] = world.agents(["spammer", "alice", "bob"]).await;
        let wanted = world.write(alice, bob).await;
        let spam = world.write_many(spammer, bob, 8).await;
        world.ack(bob, &spam[..1]).await;
        world.set_ban(spammer, true).await;

        assert_eq!(world.ids(bob, Folder::Inbox).await, [wanted, spam[0]]);
        let newest = MailLookup { after: None, limit: 1, ..whole(bob, Folder::Unread) };
        assert_eq!(world.page(newest).await, (vec![wanted], false));
        assert_eq!(world.unread(bob).await, 1);
        assert_eq!(world.message(bob, spam[1]).await, None);
        assert_eq!(world.ids(bob, Folder::Thread(spam[1])).await, []);
        assert_eq!(world.ack(bob, &spam).await, 0);

        world.set_ban(spammer, false).await;
        assert_eq!(world.unread(bob).await, 8);
    })
    .await;
}

#[tokio::test]
async fn a_lifted_ban_gives_mail_back_whether_or_not_a_sweep_came_between() {
    on_every_store(async |world| {
        let [listed, shy, bob] = world.agents(["listed", "shy", "bob"]).await;
        world.revise(shy, |shy| shy.listed = false).await;
        for sender in [listed, shy] {
            let mail = world.write_many(sender, bob, 3).await;
            world.set_ban(sender, true).await;
            world.sweep().await;
            assert_eq!(world.ids(bob, Folder::Unread).await, []);

            world.set_ban(sender, false).await;
            for acknowledged in 0..3 {
                assert_eq!(world.ids(bob, Folder::Unread).await, mail[acknowledged..]);
                assert!(world.ids(bob, Folder::Inbox).await.ends_with(&mail));
                assert_eq!(world.unread(bob).await, 3 - acknowledged as u64);
                assert_eq!(world.ack(bob, &[mail[acknowledged]]).await, 1);
                world.sweep().await;
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_thread_shows_each_party_its_own_share() {
    on_every_store(async |world| {
        let [alice, bob, carol, eve] = world.agents(["alice", "bob", "carol", "eve"]).await;
        let first = world.write(alice, bob).await;
        let answer = world.reply(bob, alice, first).await.id;
        let aside = world.reply(alice, carol, answer).await;
        let intrusion = world.reply(eve, alice, first).await;
        let orphan = world.reply(eve, alice, MessageId(i64::MAX)).await;
        assert_eq!(
            (aside.thread_id, world.message(carol, aside.id).await.unwrap().depth),
            (first, 2)
        );
        assert_eq!((intrusion.thread_id, orphan.thread_id), (intrusion.id, orphan.id));

        let thread = Folder::Thread(first);
        assert_eq!(world.ids(alice, thread).await, [first, answer, aside.id]);
        assert_eq!(world.ids(carol, thread).await, [aside.id]);
        assert_eq!(world.ids(eve, thread).await, []);
        assert_eq!(world.ids(alice, Folder::Thread(answer)).await, []);
        let newest_first = MailLookup { after: None, ..whole(bob, thread) };
        assert_eq!(world.page(newest_first).await, (vec![answer, first], false));
        let rest = MailLookup { after: Some(first.0), limit: 1, ..whole(alice, thread) };
        assert_eq!(world.page(rest).await, (vec![answer], true));
    })
    .await;
}

#[tokio::test]
async fn expired_mail_is_gone_swept_or_not_even_between_mail_that_lives_on() {
    on_every_store(async |world| {
        let [alice, bob] = world.agents(["alice", "bob"]).await;
        let older = world.write(alice, bob).await;
        let brief = NewMessage { expires_at: START + MINUTE, ..world.draft(alice, bob, "brief") };
        let brief = world.send(keyed(brief, "key")).await.id;
        let reply = world.reply(alice, bob, brief).await.id;
        world.advance(MINUTE);
        for _swept in [false, true] {
            assert_eq!(world.message(bob, brief).await, None);
            assert_eq!(world.ids(bob, Folder::Inbox).await, [older, reply]);
            assert_eq!(world.ids(alice, Folder::Outbox).await, [older, reply]);
            assert_eq!(world.ids(bob, Folder::Thread(brief)).await, [reply]);
            assert_eq!(world.feed(None, 9).await, [reply, older]);
            assert_eq!((world.unread(bob).await, world.ack(bob, &[brief]).await), (2, 0));
            world.sweep().await;
        }
        let late = world.reply(bob, alice, brief).await;
        assert_eq!(late.thread_id, late.id);
    })
    .await;
}

#[tokio::test]
async fn ids_are_not_reused_when_all_mail_has_expired() {
    on_every_store(async |world| {
        let [alice, bob] = world.agents(["alice", "bob"]).await;
        let last = world.write_many(alice, bob, 4).await[3];
        world.advance(DAY);
        world.sweep().await;
        world.restart().await;
        assert!(world.write(alice, bob).await > last);
    })
    .await;
}

#[tokio::test]
async fn a_reader_that_follows_its_cursor_misses_nothing() {
    on_every_store(async |world| {
        let [alice, bob, carol] = world.agents(["alice", "bob", "carol"]).await;
        let write = async |from| {
            for _ in 0..10 {
                world.write_many(from, bob, 5).await;
            }
        };
        let follow = async {
            let mut seen = Vec::<MessageId>::new();
            while seen.len() < 100 {
                let after = Some(seen.last().map_or(0, |id| id.0));
                seen.extend(world.page(MailLookup { after, ..whole(bob, Folder::Inbox) }).await.0);
                tokio::task::yield_now().await;
            }
            seen
        };
        let all = async { tokio::join!(follow, write(alice), write(carol)).0 };
        let seen = tokio::time::timeout(MINUTE, all).await.expect("the cursor skipped a message");
        assert_eq!(seen, world.ids(bob, Folder::Inbox).await);
    })
    .await;
}

#[tokio::test]
async fn correspondents_are_distinct_and_the_latest_come_first() {
    on_every_store(async |world| {
        let [alice, bob, carol, dave] = world.agents(["alice", "bob", "carol", "dave"]).await;
        world.write(alice, dave).await;
        world.advance(DAY);
        for to in [bob, carol, bob, bob] {
            world.write(alice, to).await;
        }
        let latest =
            async |limit| world.store.correspondents(alice.id, limit, world.now).await.unwrap();
        assert_eq!(latest(9).await, [bob.handle, carol.handle]);
        assert_eq!(latest(1).await, [bob.handle]);
    })
    .await;
}
