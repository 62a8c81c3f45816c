//! An MCP host, on either transport.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::cli::Machine;
use crate::support::{Call, Caller, Site, soon};

const REVISION: &str = "2025-11-25";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Transport {
    Stdio,
    Http,
}

pub const BOTH: [Transport; 2] = [Transport::Stdio, Transport::Http];

pub struct Host {
    line: Line,
    /// The computer that a stdio server runs on, if it is this host's alone.
    _machine: Option<Machine>,
}

enum Line {
    Pipes(Box<(Child, Lines<BufReader<ChildStdout>>)>),
    Http(Caller),
}

pub fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

pub fn tool_call(tool: &str, arguments: Value) -> Value {
    request("tools/call", json!({"name": tool, "arguments": arguments}))
}

/// One request to an MCP endpoint.
pub fn post(caller: &Caller, path: &str, request: Value) -> Call {
    caller
        .post(path, request)
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", REVISION)
}

impl Transport {
    /// The host of a new agent.
    pub async fn agent(self, relay: &Site, handle: &str) -> Host {
        match self {
            Self::Stdio => Host::owning(Machine::of(relay, handle).await).await,
            Self::Http => Host::remote(&relay.held_agent(handle).await.caller),
        }
    }

    /// A host with no identity.
    pub async fn stranger(self, relay: &Site) -> Host {
        match self {
            Self::Stdio => Host::owning(Machine::on(relay)).await,
            Self::Http => Host::remote(relay),
        }
    }
}

impl Host {
    /// One that calls `/mcp` with the caller's credentials.
    pub fn remote(caller: &Caller) -> Self {
        Self { line: Line::Http(caller.clone()), _machine: None }
    }

    /// One that runs `hailwire mcp` with `flags` on `machine`.
    pub async fn local(machine: &Machine, flags: &[&str]) -> Self {
        let mut command = machine.command(&[&["mcp"], flags].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut host = Self { line: Line::Pipes(Box::new((child, answers))), _machine: None };
        let name = json!({"name": "tests", "version": "1"});
        let hello = json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": name});
        host.ask(request("initialize", hello)).await;
        host.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        host
    }

    async fn owning(machine: Machine) -> Self {
        let host = Self::local(&machine, &[]).await;
        Self { _machine: Some(machine), ..host }
    }

    async fn write(&mut self, message: Value) {
        let Line::Pipes(pipes) = &mut self.line else { panic!("it has no pipes") };
        let input = pipes.0.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    /// The result of a request that must have one.
    pub async fn ask(&mut self, request: Value) -> Value {
        let mut answer: Value = if let Line::Http(caller) = &self.line {
            post(caller, "/mcp", request).await.ok()
        } else {
            self.write(request).await;
            let Line::Pipes(pipes) = &mut self.line else { unreachable!() };
            serde_json::from_str(&soon(pipes.1.next_line()).await.unwrap().unwrap()).unwrap()
        };
        assert!(answer["result"].is_object(), "{answer}");
        answer["result"].take()
    }

    pub async fn tools(&mut self) -> Value {
        self.ask(request("tools/list", json!({}))).await["tools"].take()
    }

    async fn outcome(&mut self, tool: &str, arguments: Value, fails: bool) -> String {
        let result = self.ask(tool_call(tool, arguments)).await;
        assert_eq!(result["isError"], fails, "{tool}: {result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// The answer of a call that must succeed, as the model reads it.
    pub async fn read(&mut self, tool: &str, arguments: Value) -> String {
        self.outcome(tool, arguments, false).await
    }

    /// The answer of a call that must succeed.
    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.read(tool, arguments).await).unwrap()
    }

    /// The answer of a call that must fail with `code`.
    pub async fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let answer = self.outcome(tool, arguments, true).await;
        let answer: Value = serde_json::from_str(&answer).unwrap();
        assert_eq!(answer["error"], code, "{answer}");
        answer
    }

    /// A long text, read page by page. `item` points to it in each answer.
    pub async fn whole(&mut self, tool: &str, mut arguments: Value, item: &str) -> String {
        let mut whole = String::new();
        loop {
            let text = self.read(tool, arguments.clone()).await;
            assert!(text.len() < 25_000, "a page of {} bytes", text.len());
            let answer: Value = serde_json::from_str(&text).unwrap();
            let page = answer.pointer(item).unwrap();
            whole += page["untrusted"]["text"].as_str().unwrap();
            let Some(offset) = page.get("next_offset") else { return whole };
            arguments["offset"] = offset.clone();
        }
    }

    /// Opens a room, has `guest` join it, and returns the two seats.
    pub async fn meet(&mut self, guest: &mut Self, how: Value) -> (Value, Value) {
        let opened = self.call("open_room", how).await;
        let joined = guest.call("join_room", json!({"code": opened["join_url"]})).await;
        (opened["seat"].clone(), joined["seat"].clone())
    }
}
