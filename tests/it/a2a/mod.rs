//! A2A's JSON-RPC binding, with the called agent played through the mail API.

mod cards;
mod listing;
mod tasks;

use serde_json::{Value, json};

use crate::support::{Agent, Call, Site};

/// `alice`, who calls `bob` by A2A.
struct Pair {
    alice: Agent,
    bob: Agent,
}

fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
}

fn message(id: &str, text: &str) -> Value {
    json!({"messageId": id, "role": "ROLE_USER", "parts": [{"text": text}]})
}

fn state(task: &Value) -> &str {
    task["status"]["state"].as_str().unwrap().trim_start_matches("TASK_STATE_")
}

impl Pair {
    async fn on(relay: &Site) -> Self {
        Self { alice: relay.held_agent("alice").await, bob: relay.agent("bob").await }
    }

    fn post(&self, method: &str, params: Value) -> Call {
        self.alice.post("/a2a/bob", rpc(method, params)).header("a2a-version", "1.0")
    }

    async fn call(&self, method: &str, params: Value) -> Value {
        let answer = self.post(method, params).await.ok();
        assert!(answer["result"].is_object(), "{answer}");
        answer["result"].clone()
    }

    /// The code of the JSON-RPC error that a call ends in.
    async fn error(&self, method: &str, params: Value) -> Value {
        self.post(method, params).await.ok()["error"]["code"].clone()
    }

    /// Sends `message` without waiting, and returns its task and the mail that `bob` got last.
    async fn submit(&self, message: Value) -> (Value, i64) {
        let params = json!({"message": message, "configuration": {"returnImmediately": true}});
        let task = self.call("SendMessage", params).await["task"].clone();
        (task, self.bob.inbox().await[0]["id"].as_i64().unwrap())
    }

    async fn now(&self, task: &Value) -> Value {
        self.call("GetTask", json!({"id": task["id"]})).await
    }
}
