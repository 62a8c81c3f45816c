//! ListTasks.

use futures_util::future::join_all;
use serde_json::json;

use super::{Pair, message, state};
use crate::support::{MINUTE, SECOND, TestRelay, column};

#[tokio::test]
async fn tasks_are_listed_by_their_latest_change_filtered_and_paged() {
    let relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let (first, mail) = pair.submit(message("m1", "One")).await;
    let (second, _) = pair.submit(message("m2", "Two")).await;
    let (third, _) = pair.submit(message("m3", "Three")).await;
    pair.alice.send(&pair.bob, "plain mail is no task").await;
    relay.advance(SECOND);
    pair.bob.reply(&pair.alice, mail, "Done").await;

    let page = pair.call("ListTasks", json!({"pageSize": 2})).await;
    assert_eq!(column(&page["tasks"], "id"), [first["id"].clone(), third["id"].clone()]);
    assert_eq!((&page["totalSize"], page["tasks"][0].get("artifacts")), (&json!(3), None));
    let rest = pair.call("ListTasks", json!({"pageToken": page["nextPageToken"]})).await;
    assert_eq!(column(&rest["tasks"], "id"), [second["id"].clone()]);
    assert_eq!(rest["nextPageToken"], "");

    for (filter, found) in [
        (json!({"status": "TASK_STATE_COMPLETED"}), &first),
        (json!({"statusTimestampAfter": relay.now()}), &first),
        (json!({"contextId": second["contextId"]}), &second),
    ] {
        let listed = pair.call("ListTasks", filter).await;
        assert_eq!(column(&listed["tasks"], "id"), [found["id"].clone()]);
    }
}

#[tokio::test]
async fn a_listed_task_is_the_one_that_get_task_shows_however_busy_the_inbox() {
    for other_mail in [0, 250] {
        let relay = TestRelay::start().await;
        let (pair, eve) = (Pair::on(&relay).await, relay.agent("eve").await);
        let (_, early) = pair.submit(message("early", "One")).await;
        pair.bob.reply(&pair.alice, early, "At once").await;
        let (long, _) = pair.submit(message("long", "Two")).await;
        let (dropped, too_late) = pair.submit(message("dropped", "Three")).await;
        let (_, taken) = pair.submit(message("taken", "Four")).await;
        eve.reply(&pair.alice, taken, "Not the agent's").await;
        join_all((0..other_mail).map(|_| eve.send(&pair.alice, "Noise"))).await;

        let mut addition = message("more", "And this");
        addition["taskId"] = long["id"].clone();
        let (_, addition) = pair.submit(addition).await;
        pair.bob.reply(&pair.alice, addition, "Both done").await;
        pair.call("CancelTask", json!({"id": dropped["id"]})).await;
        pair.bob.reply(&pair.alice, too_late, "Done anyway").await;
        pair.bob.ack(&[taken]).await;
        pair.submit(message("new", "Five")).await;

        let listed = pair.call("ListTasks", json!({"includeArtifacts": true})).await;
        let tasks = listed["tasks"].as_array().unwrap();
        let states: Vec<_> = tasks.iter().map(state).collect();
        assert_eq!(states, ["SUBMITTED", "WORKING", "CANCELED", "COMPLETED", "COMPLETED"]);
        for task in tasks {
            assert_eq!(*task, pair.now(task).await);
        }
    }
}

#[tokio::test]
async fn a_list_takes_fewer_of_the_callers_requests_than_it_has_tasks() {
    let relay = TestRelay::with(&["--limit", "rates=off", "--limit", "agent_requests=8/1m"]).await;
    let pair = Pair::on(&relay).await;
    for number in 0..10 {
        pair.submit(message(&format!("m{number}"), "Hello")).await;
        relay.advance(2 * MINUTE);
    }
    assert_eq!(pair.call("ListTasks", json!({})).await["totalSize"], 10);
}
