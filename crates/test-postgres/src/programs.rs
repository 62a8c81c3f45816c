//! Finds and runs PostgreSQL's programs.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, io};

/// The folder of the programs. Debian keeps them off the `PATH`, in one folder for each release.
static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let path = env::var_os("PATH").unwrap_or_default();
    let releases = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = env::split_paths(&path).chain(releases.map(|entry| entry.path().join("bin")));
    let found = folders
        .filter_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
        .find(|folder| folder.join("psql").exists());
    if found.is_none() {
        assert!(env::var("CI").as_deref() != Ok("true"), "in CI, PostgreSQL must be installed");
        // The test harness would swallow `eprintln!`.
        drop(writeln!(io::stderr(), "SKIPPED: the tests on PostgreSQL, which is not installed"));
    }
    found
});

pub fn folder() -> Option<&'static Path> {
    FOLDER.as_deref()
}

pub fn command(program: &str) -> Command {
    Command::new(folder().expect("PostgreSQL is installed").join(program))
}

/// Makes `command` run in `home` as its owner.
pub fn as_owner_of(home: &Path, mut command: Command) -> Command {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        use std::os::unix::process::CommandExt;
        // In a group of its own, it outlives a Ctrl-C for long enough to clean up.
        command.uid(fs::metadata(home).expect("the folder exists").uid()).process_group(0);
    }
    command.current_dir(home);
    command
}

/// PostgreSQL refuses to run as root, so root's files go to `nobody`.
pub fn disown(path: &Path) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        const NOBODY: u32 = 65534;
        if fs::metadata(path).expect("the path exists").uid() == 0 {
            chown(path, Some(NOBODY), None).expect("root can give files away");
        }
    }
}

/// What `command` prints, or its complaint.
pub fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

pub fn psql(url: &str, sql: &str) -> Result<String, String> {
    output(command("psql").args(["--no-psqlrc", "-qAt", "--dbname", url, "--command", sql]))
}
