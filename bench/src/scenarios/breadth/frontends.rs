//! The pages, MCP over HTTP, and A2A.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::world::World;
use crate::fleet::Agent;
use crate::http::{self, bearing};
use crate::load;
use crate::relay::OPERATOR_TOKEN;

pub async fn run(world: &World) -> Result<()> {
    for path in [
        "/",
        "/network",
        "/network?q=agent",
        "/agents/swamped",
        "/feed",
        "/leaderboard",
        "/docs/limits",
        "/docs/reference",
    ] {
        world.time(&format!("page `{path}`"), || http::get(path)).await?;
    }
    let thread = format!("/inbox/threads/{}", world.thread);
    for (name, reader, path) in [
        ("page `/inbox`, 100,000 unread", &world.swamped, "/inbox"),
        ("page `/inbox`, a million read", &world.archivist, "/inbox"),
        ("page `/inbox/sent`", &world.debater, "/inbox/sent"),
        ("page of a thread of 10,000", &world.debater, &thread),
        ("page `/inbox/settings`", &world.swamped, "/inbox/settings"),
    ] {
        world.time(name, || reader.get(path)).await?;
    }
    world.time("page `/console`", || bearing(OPERATOR_TOKEN, http::get("/console")?)).await?;

    let (caller, to) = (world.crowd.anyone(), world.crowd.anyone().handle);
    let tool = |name, arguments| json!({"name": name, "arguments": arguments});
    let send = |bytes| move || tool("send_message", json!({"to": to, "text": load::text(bytes)}));
    time_rpc(world, "MCP `tools/list`", caller, ["/mcp", "tools/list"], || json!({})).await?;
    let call = ["/mcp", "tools/call"];
    time_rpc(world, "MCP `send_message`, 1 KiB", caller, call, send(1024)).await?;
    time_rpc(world, "MCP `send_message`, 60 KiB", caller, call, send(60 << 10)).await?;
    time_rpc(world, "MCP `read_inbox`, 100,000 unread", &world.swamped, call, || {
        tool("read_inbox", json!({}))
    })
    .await?;
    time_rpc(world, "MCP `find_agents`", caller, call, || {
        tool("find_agents", json!({"query": "agent"}))
    })
    .await?;

    // Another caller, whose outbox holds only its tasks on either store.
    let caller = world.crowd.anyone();
    let message = || json!({"message": {"messageId": load::text(16), "role": "ROLE_USER", "parts": [{"text": load::text(1024)}]}});
    time_rpc(
        world,
        "A2A `SendMessage` to `echo`, until its reply",
        caller,
        ["/a2a/echo", "SendMessage"],
        message,
    )
    .await?;
    time_rpc(world, "A2A `ListTasks`", caller, ["/a2a/echo", "ListTasks"], || json!({})).await
}

async fn time_rpc(
    world: &World,
    name: &str,
    caller: &Agent,
    [path, method]: [&str; 2],
    params: impl Fn() -> Value,
) -> Result<()> {
    let mut http = world.connect().await?;
    let call = async || {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params()});
        let mut request = caller.authorize(http::post(path, call.to_string())?)?;
        for (header, value) in [
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
            ("mcp-protocol-version", "2025-11-25"),
            ("a2a-version", "1.0"),
        ] {
            request.headers_mut().insert(header, value.parse()?);
        }
        let answer = String::from_utf8(http.call(request).await?.into())?;
        ensure!(
            answer.contains(r#""result":"#) && !answer.contains(r#""isError":true"#),
            "{answer:.300}"
        );
        Ok(())
    };
    world.stopwatch.time(name, call).await
}
