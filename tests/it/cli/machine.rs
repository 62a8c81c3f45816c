//! A person's computer: a scratch home and working folder, and the real binary run in them.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use crate::support::{Site, hailwire, soon};

/// Variables by which the developer's own folders could be reached.
const FOLDER_VARIABLES: [&str; 5] =
    ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

pub struct Machine {
    home: TempDir,
    url: Option<String>,
}

impl Machine {
    /// One on which no relay is named.
    pub fn offline() -> Self {
        Self { home: TempDir::new().unwrap(), url: None }
    }

    /// One whose `HAILWIRE_URL` names `relay`.
    pub fn on(relay: &Site) -> Self {
        Self { url: Some(relay.url.clone()), ..Self::offline() }
    }

    /// One on which `handle` has registered.
    pub async fn of(relay: &Site, handle: &str) -> Self {
        let machine = Self::on(relay);
        machine.run(&["register", handle]).await.ok();
        machine
    }

    /// A path under the home folder, which is also the working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Points `command` at this machine.
    pub fn adopt(&self, mut command: Command) -> Command {
        for name in FOLDER_VARIABLES {
            command.env_remove(name);
        }
        command.env("HOME", self.home.path()).env("USERPROFILE", self.home.path());
        command.env("HAILWIRE_HOME", self.path("hailwire")).current_dir(self.home.path());
        command.envs(self.url.iter().map(|url| ("HAILWIRE_URL", url)));
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.adopt(hailwire());
        command.args(args);
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::start(&mut self.command(args))
    }

    pub async fn run(&self, args: &[&str]) -> Ended {
        self.spawn(args).ended().await
    }

    pub async fn feed(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ended {
        self.spawn(args).fed(input).await.ended().await
    }

    /// Runs a command that must succeed, with `--json`.
    pub async fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).await.ok().json()
    }

    /// Sends with these arguments and returns the message's id.
    pub async fn send(&self, args: &[&str]) -> String {
        self.json(&[&["send"], args].concat()).await["id"].to_string()
    }

    /// The messages that a command lists.
    pub async fn messages(&self, args: &[&str]) -> Vec<Value> {
        self.json(args).await["messages"].as_array().unwrap().clone()
    }

    /// The texts of the unread mail.
    pub async fn unread(&self) -> Vec<Value> {
        self.messages(&["inbox"]).await.iter().map(|each| each["body"]["text"].clone()).collect()
    }

    /// Opens a room with these arguments and returns its code and link.
    pub async fn open_room(&self, args: &[&str]) -> (String, String) {
        let opened = self.json(&[&["room", "open"], args].concat()).await;
        (opened["code"].as_str().unwrap().into(), opened["join_url"].as_str().unwrap().into())
    }
}

/// A command that is running. It is killed when this is dropped.
pub struct Process {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// Gives it all of its standard input. It need not read it.
    pub async fn fed(mut self, input: impl AsRef<[u8]>) -> Self {
        self.child.stdin.take().unwrap().write_all(input.as_ref()).await.ok();
        self
    }

    pub async fn line(&mut self) -> String {
        let mut line = String::new();
        assert!(soon(self.stdout.read_line(&mut line)).await.unwrap() > 0, "it has ended");
        line
    }

    pub async fn ended(mut self) -> Ended {
        let mut stdout = String::new();
        let both = async {
            tokio::try_join!(self.stdout.read_to_string(&mut stdout), self.child.wait_with_output())
        };
        let (_, output) = soon(both).await.unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        Ended { code: output.status.code(), stdout, stderr }
    }
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exited(0)
    }

    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Checks its standard output.
    #[track_caller]
    pub fn showing(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// Checks its standard error.
    #[track_caller]
    pub fn saying(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn never_mentioning(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in {self:#?}"
        );
        self
    }

    /// Its standard output, which must be one document.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
