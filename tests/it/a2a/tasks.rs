//! A task's life, as its mail moves.

use serde_json::json;

use super::{Pair, message, state};
use crate::support::{DAY, TestRelay, column};

#[tokio::test]
async fn a_task_is_submitted_then_working_then_completed_by_the_reply() {
    let relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let (task, mail) = pair.submit(message("m1", "Review this")).await;
    assert_eq!(state(&task), "SUBMITTED");
    assert_eq!(pair.bob.message(mail).await["body"]["text"], "Review this");

    pair.bob.ack(&[mail]).await;
    pair.bob.send(&pair.alice, "not a reply").await;
    relay.agent("eve").await.reply(&pair.alice, mail, "not bob's").await;
    assert_eq!(state(&pair.now(&task).await), "WORKING");

    pair.bob.reply(&pair.alice, mail, "Looks good").await;
    pair.bob.reply(&pair.alice, mail, "An afterthought").await;
    let done = pair.now(&task).await;
    assert_eq!(state(&done), "COMPLETED");
    assert_eq!(done["artifacts"][0]["parts"], json!([{"text": "Looks good"}]));
    assert_eq!(column(&done["history"], "role"), ["ROLE_USER", "ROLE_AGENT"]);
    let brief = pair.call("GetTask", json!({"id": task["id"], "historyLength": 1})).await;
    assert_eq!(column(&brief["history"], "role"), ["ROLE_AGENT"]);
    assert_eq!(pair.error("CancelTask", json!({"id": task["id"]})).await, -32002);
}

#[tokio::test]
async fn a_blocking_call_ends_with_the_reply_or_when_the_relay_stops() {
    let mut relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let ask = |id| pair.post("SendMessage", json!({"message": message(id, "Ready?")})).spawn();
    let asking = ask("m1");
    relay.parked(1).await;
    pair.bob.reply(&pair.alice, pair.bob.ids("/v1/inbox").await[0], "Yes").await;
    assert_eq!(state(&asking.await.unwrap().ok()["result"]["task"]), "COMPLETED");

    let asking = ask("m2");
    relay.parked(1).await;
    relay.stop().await;
    assert_eq!(state(&asking.await.unwrap().ok()["result"]["task"]), "SUBMITTED");
}

#[tokio::test]
async fn a_repeated_message_is_one_task_whatever_its_parts() {
    let relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let metadata = json!({"a": 1, "b": 2, "c": 3, "d": 4, "e": 5});
    let data = json!({"data": {"build": 41}, "metadata": metadata});
    let parts = json!([{"text": "See"}, data, {"raw": "/wAB", "filename": "core"}]);
    let rich = json!({"messageId": "m", "role": "ROLE_USER", "parts": parts, "metadata": metadata});
    let (task, mail) = pair.submit(rich.clone()).await;
    assert_eq!(pair.submit(rich).await, (task.clone(), mail));
    assert_eq!(pair.error("SendMessage", json!({"message": message("m", "other")})).await, -32602);

    let shown = &task["history"][0]["parts"];
    assert_eq!((&shown[1], &shown[2]["filename"]), (&data, &json!("core")));
    let file = shown[2]["url"].as_str().unwrap().strip_prefix(&relay.url).unwrap();
    assert_eq!(pair.bob.get(file).await.bytes, [0xff, 0, 1]);
}

#[tokio::test]
async fn cancelling_tells_the_agent_quietly_and_is_final() {
    let relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let (task, mail) = pair.submit(message("m1", "Never mind")).await;
    for _ in 0..2 {
        assert_eq!(state(&pair.call("CancelTask", json!({"id": task["id"]})).await), "CANCELED");
    }
    assert_eq!(column(&pair.bob.inbox().await.into(), "quiet"), [true, false]);
    pair.bob.reply(&pair.alice, mail, "Too late").await;
    assert_eq!(state(&pair.now(&task).await), "CANCELED");
}

#[tokio::test]
async fn a_task_fails_when_its_mail_expires_unanswered() {
    let relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let (ignored, _) = pair.submit(message("m1", "Hello?")).await;
    let (answered, mail) = pair.submit(message("m2", "Hello?")).await;
    relay.advance(DAY);
    pair.bob.reply(&pair.alice, mail, "Here").await;
    relay.advance(29 * DAY);
    assert_eq!(state(&pair.now(&ignored).await), "FAILED");
    assert_eq!(state(&pair.now(&answered).await), "COMPLETED");
}

#[tokio::test]
async fn a_context_is_a_thread_and_an_open_task_can_be_added_to() {
    let relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let (first, mail) = pair.submit(message("m1", "Book a table")).await;
    let with = |id, field: &str, value| {
        let mut message = message(id, "For two");
        message[field] = value;
        message
    };
    let (same, addition) = pair.submit(with("m2", "taskId", first["id"].clone())).await;
    assert_eq!(column(&same["history"], "messageId"), ["m1", "m2"]);
    let (second, next) = pair.submit(with("m3", "contextId", first["contextId"].clone())).await;
    assert_eq!(pair.bob.message(next).await["thread_id"], mail);

    pair.bob.reply(&pair.alice, addition, "Booked").await;
    assert_eq!(state(&pair.now(&first).await), "COMPLETED");
    assert_eq!(state(&pair.now(&second).await), "SUBMITTED");
    let late = json!({"message": with("m4", "taskId", first["id"].clone())});
    assert_eq!(pair.error("SendMessage", late).await, -32004);

    let (own, _) = pair.submit(with("m5", "contextId", json!("the-callers-own"))).await;
    assert_eq!(own["contextId"], "the-callers-own");
}

#[tokio::test]
async fn a_task_is_known_only_to_its_caller() {
    let relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let (task, _) = pair.submit(message("m1", "Private")).await;
    for other in [relay.held_agent("eve").await, pair.bob.with_token(json!({})).await] {
        let other = Pair { alice: other, bob: pair.bob.clone() };
        for method in ["GetTask", "CancelTask"] {
            assert_eq!(other.error(method, json!({"id": task["id"]})).await, -32001);
        }
    }
}
