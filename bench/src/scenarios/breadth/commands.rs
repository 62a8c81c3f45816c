//! The command line, from the start of its process to the end.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hailwire_protocol::wire::Receipt;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use super::world::World;
use crate::fleet::{Credential, usual_body};
use crate::server::peak_memory;
use crate::table::mebibytes;
use crate::{Settings, load};

const FILE_BYTES: usize = 100 << 20;
/// Time for a `wait` to start and park.
const SETTLE: Duration = Duration::from_millis(50);

/// Someone with a home of their own.
struct User<'a> {
    world: &'a World,
    program: std::path::PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl<'a> User<'a> {
    fn new(settings: &Settings, world: &'a World, name: &str) -> Result<Self> {
        let variables =
            vec![("HAILWIRE_URL", world.url()), ("HAILWIRE_HOME", world.server.site.path(name))];
        Ok(Self { world, program: settings.relay_program()?, variables })
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(words).envs(self.variables.clone()).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    async fn run(&self, words: &[&str]) -> Result<Vec<u8>> {
        finish(self.command(words).spawn()?).await
    }

    async fn time(&self, name: &str, words: &[&str]) -> Result<()> {
        self.world.stopwatch.time(name, async || self.run(words).await.map(drop)).await
    }
}

async fn finish(child: Child) -> Result<Vec<u8>> {
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

pub async fn run(settings: &Settings, world: &World) -> Result<()> {
    let (alice, bob) = (User::new(settings, world, "alice")?, User::new(settings, world, "bob")?);
    alice.run(&["register", "alice"]).await?;
    bob.run(&["register", "bob"]).await?;
    world
        .stopwatch
        .time_part("`wait`, from the send's answer to its exit", async || wait(world, &bob).await)
        .await?;
    alice.time("`whoami`", &["whoami"]).await?;
    alice.time("`agents review`", &["agents", "review"]).await?;
    alice.time("`send`, 1 KiB sealed", &["send", "bob", &load::text(1024)]).await?;
    bob.time("`inbox --limit 50`, sealed", &["inbox", "--limit", "50"]).await?;
    alice.time("`send`, 63 KiB sealed", &["send", "bob", &load::text(63 << 10)]).await?;
    alice.time("`ask echo`", &["ask", "echo", "hello"]).await?;
    alice.time("`room open`", &["room", "open"]).await?;
    mcp(&alice).await?;

    let mut swamped = User::new(settings, world, "swamped")?;
    if let Credential::Token(token) = &world.swamped.credential {
        swamped.variables.push(("HAILWIRE_TOKEN", token.expose().into()));
    }
    swamped.time("`wait`, 100,000 unread", &["wait"]).await?;
    export(settings, world).await?;
    file(world, &alice, &bob).await
}

async fn wait(world: &World, bob: &User<'_>) -> Result<Duration> {
    let (waiting, mut http) = (bob.command(&["wait"]).spawn()?, world.connect().await?);
    tokio::time::sleep(SETTLE).await;
    let sent: Receipt = http.json(world.signer.send("bob".parse()?, &usual_body())?).await?;
    let answered = Instant::now();
    let took = finish(waiting).await.map(|_| answered.elapsed())?;
    bob.run(&["ack", &sent.id.to_string()]).await.map(|_| took)
}

async fn mcp(user: &User<'_>) -> Result<()> {
    let mut server = user.command(&["mcp"]).stdin(Stdio::piped()).spawn()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
    let mut lines = BufReader::new(output).lines();
    let mut call = async |method: &str, params: &Value| {
        let request = json!({"jsonrpc": "2.0", "id": rand::random::<u32>(), "method": method, "params": params});
        input.write_all(format!("{request}\n").as_bytes()).await?;
        let answer: Value = serde_json::from_str(&lines.next_line().await?.context("it ended")?)?;
        ensure!(answer["result"].is_object() && answer["result"]["isError"] != true, "{answer}");
        Ok(())
    };
    let host = json!({"name": "bench", "version": "1"});
    call(
        "initialize",
        &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": host}),
    )
    .await?;
    let send =
        || json!({"name": "send_message", "arguments": {"to": "bob", "text": load::text(1024)}});
    user.world
        .stopwatch
        .time("`mcp`: `send_message`, 1 KiB sealed", async || call("tools/call", &send()).await)
        .await
}

async fn export(settings: &Settings, world: &World) -> Result<()> {
    let (mut debater, path) =
        (User::new(settings, world, "debater")?, world.server.site.path("export"));
    if let Credential::Token(token) = &world.debater.credential {
        debater.variables.push(("HAILWIRE_TOKEN", token.expose().into()));
    }
    let export = async || {
        finish(debater.command(&["export"]).stdout(File::create(&path)?).spawn()?).await.map(drop)
    };
    world.stopwatch.time("`export`, 10,000 messages", export).await?;
    debater.time("`verify`, the same", &["verify", &path]).await
}

async fn file(world: &World, alice: &User<'_>, bob: &User<'_>) -> Result<()> {
    let (path, out) = (world.server.site.path("file"), world.server.site.path("saved"));
    fs::write(&path, load::text(1 << 20).repeat(FILE_BYTES >> 20))?;
    File::open(&path)?.sync_all()?;
    let (before, mut relay_peak, mut client_peak) = (world.server.memory()?, 0, 0);
    let mut watched = async |user: &User<'_>, words: &[&str]| {
        let mut child = user.command(words).spawn()?;
        while let Some(id) = child.try_wait()?.map_or(child.id(), |_| None) {
            client_peak = client_peak.max(peak_memory(id).unwrap_or(0));
            relay_peak = relay_peak.max(world.server.memory()?);
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        finish(child).await
    };
    let mut sent = Vec::new();
    let send = async || {
        watched(alice, &["send", "bob", "a file", "--attach", &path, "--json"])
            .await
            .map(|out| sent = out)
    };
    world.stopwatch.time("`send --attach`, 100 MiB sealed", send).await?;
    let id = serde_json::from_slice::<Receipt>(&sent)?.id.to_string();
    world
        .stopwatch
        .time("`save`, the same", async || {
            watched(bob, &["save", &id, "--out", &out]).await.map(drop)
        })
        .await?;
    let relay_growth = mebibytes(relay_peak.saturating_sub(before));
    world.stopwatch.note("MiB that this file adds to the relay", relay_growth);
    world.stopwatch.note("MiB of the whole client, with this file", mebibytes(client_peak));
    Ok(())
}
