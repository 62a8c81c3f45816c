//! A PostgreSQL server in a temporary folder.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::programs::{self, as_owner_of, disown, output};

/// Waits for its input to close, which happens however the test process ends, and then cleans up.
const JANITOR: &str = r#"read -r _; "$1/pg_ctl" stop -s -m immediate -D data; rm -rf "$2""#;
/// Another process may take a free port before the server does.
const PORT_TRIES: usize = 5;

/// A running server. It is stopped and erased when this is dropped or the process ends.
#[derive(Debug)]
pub struct Server {
    home: PathBuf,
    port: u16,
    janitor: Child,
}

impl Server {
    /// Starts a server with these lines in its configuration.
    ///
    /// Without PostgreSQL it says once that its tests are skipped and returns `None`, unless
    /// `CI=true`.
    pub fn start(settings: &[&str]) -> Option<Self> {
        let mut server = Self::in_new_folder()?;
        let options = ["-U", "postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "-N"];
        // Where it can, it sorts text as English does, so that tests notice a lost byte order.
        let english = [&options[..], &["--locale-provider=icu", "--icu-locale=en"]].concat();
        server
            .run("initdb", &english)
            .or_else(|_| server.run("initdb", &options))
            .expect("initdb succeeds");
        server.launch(settings);
        Some(server)
    }

    /// Starts a standby, without which this server confirms no commit from now on.
    pub fn synchronous_standby(&self) -> Self {
        let mut standby = Self::in_new_folder().expect("PostgreSQL is installed");
        let options = ["--dbname", &self.url(), "--write-recovery-conf", "--checkpoint=fast", "-N"];
        standby.run("pg_basebackup", &options).expect("pg_basebackup succeeds");
        standby.launch(&[]);
        self.reconfigure(&["synchronous_standby_names = '*'"]);
        standby
    }

    /// Adds lines to the configuration, and restarts.
    pub fn reconfigure(&self, settings: &[&str]) {
        self.configure(settings);
        self.run("pg_ctl", &["restart", "--log=log", "--mode=fast"]).expect("the server restarts");
    }

    /// Ends the server at once, as a crash would.
    pub fn kill(&self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]).expect("the server stops");
    }

    /// Makes a standby the primary.
    pub fn promote(&self) {
        self.run("pg_ctl", &["promote"]).expect("the standby is promoted");
    }

    /// Puts a file where the configuration can name it.
    pub fn add_file(&self, name: &str, source: &Path) {
        let path = self.home.join("data").join(name);
        fs::copy(source, &path).expect("the file is copied");
        disown(&path);
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The URL of its first database.
    pub fn url(&self) -> String {
        crate::url(self.port, "postgres")
    }

    /// Runs SQL in its first database, and returns the rows as lines.
    pub fn sql(&self, sql: &str) -> String {
        programs::psql(&self.url(), sql).expect("the SQL runs")
    }

    fn in_new_folder() -> Option<Self> {
        let programs = programs::folder()?;
        let home = tempfile::Builder::new().prefix("hailwire-postgres-").tempdir();
        let home = home.expect("a temporary folder can be made").keep();
        disown(&home);
        let janitor = as_owner_of(&home, Command::new("sh"))
            .args(["-c", JANITOR, "janitor"])
            .args([programs, &home])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("sh starts");
        Some(Self { home, port: 0, janitor })
    }

    fn launch(&mut self, settings: &[&str]) {
        self.configure(&["listen_addresses = '127.0.0.1'", "unix_socket_directories = ''"]);
        self.configure(settings);
        for _ in 0..PORT_TRIES {
            let free = TcpListener::bind("127.0.0.1:0").and_then(|socket| socket.local_addr());
            self.port = free.expect("a port is free").port();
            self.configure(&[&format!("port = {}", self.port)]);
            if self.run("pg_ctl", &["start", "--log=log"]).is_ok() {
                return;
            }
        }
        panic!("PostgreSQL did not start: {:?}", fs::read_to_string(self.home.join("log")));
    }

    fn configure(&self, settings: &[&str]) {
        let file = fs::File::options().append(true).open(self.home.join("data/postgresql.conf"));
        file.and_then(|mut file| writeln!(file, "{}", settings.join("\n")))
            .expect("the configuration can be written");
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<String, String> {
        let mut command = as_owner_of(&self.home, programs::command(program));
        output(command.args(["-D", "data"]).args(arguments).env("LC_ALL", "C"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the janitor's input first.
        drop(self.janitor.wait());
    }
}
