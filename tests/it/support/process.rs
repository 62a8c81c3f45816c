//! The built binary, run as a child process.

use std::fs;
use std::ops::{Deref, DerefMut};
use std::process::Stdio;
use std::sync::Arc;

use hailwire_relay::SystemClock;
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::{Site, soon};

/// The `hailwire` command, without the developer's own settings. It dies with its test.
pub fn hailwire() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hailwire"));
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"HAILWIRE_") {
            command.env_remove(name);
        }
    }
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// `hailwire serve` on a free port, with a store of its own and the system's clock.
pub struct RelayProcess {
    /// Its standard output is kept open, so that printing cannot fail.
    running: Option<(Child, Lines<BufReader<ChildStdout>>)>,
    log: NamedTempFile,
    site: Site,
}

impl RelayProcess {
    /// Starts one with just these flags.
    pub async fn with(flags: &[&str]) -> Self {
        let mut relay = Self::prepare(flags).await;
        relay.resume().await;
        relay
    }

    /// One that has not been started.
    pub async fn prepare(flags: &[&str]) -> Self {
        let site = Site::new(flags, Arc::new(SystemClock)).await;
        Self { running: None, log: NamedTempFile::new().unwrap(), site }
    }

    /// The command that starts it.
    pub fn command(&self) -> Command {
        let mut command = hailwire();
        command
            .arg("serve")
            .args(self.serve_flags())
            .envs(self.store.variables().into_iter().flatten());
        command
    }

    /// Starts it on the same port and store, with `flags` as they are now.
    pub async fn resume(&mut self) {
        self.launch(&mut self.command()).await;
    }

    /// Starts it by `command`, and returns the URL on which it says it listens.
    pub async fn launch(&mut self, command: &mut Command) -> String {
        let log = fs::File::options().append(true).open(self.log.path()).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        while let Some(line) = soon(lines.next_line()).await.unwrap() {
            if let Some(url) = line.strip_prefix("listening on ") {
                self.running = Some((child, lines));
                return url.into();
            }
        }
        panic!("the relay did not start:\n{}", self.log());
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.running.as_ref().and_then(|(child, _)| child.id()).expect("it is running")
    }

    /// Ends it with SIGKILL.
    pub async fn kill(&mut self) {
        self.running.take().expect("it is running").0.kill().await.unwrap();
    }

    /// Sends it SIGTERM and waits for it to exit.
    #[cfg(unix)]
    pub async fn terminate(&mut self) -> std::process::ExitStatus {
        let signal = format!("kill -TERM {}", self.id());
        assert!(Command::new("sh").args(["-c", &signal]).status().await.unwrap().success());
        soon(self.running.take().expect("it is running").0.wait()).await.unwrap()
    }

    /// All that it has logged, over every start.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Deref for RelayProcess {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl DerefMut for RelayProcess {
    fn deref_mut(&mut self) -> &mut Site {
        &mut self.site
    }
}
