//! ListTasks.

use serde_json::json;

use super::{Pair, message};
use crate::support::{SECOND, TestRelay, column};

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
