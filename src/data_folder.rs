//! The relay's data folder: where it is, and the small private files in it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::ProjectDirs;

/// A secret that is in a variable or, failing that, in a file of the data folder.
#[derive(Debug, Clone, Copy)]
pub struct SecretSource {
    pub variable: &'static str,
    pub file: &'static str,
}

pub const OPERATOR_TOKEN: SecretSource =
    SecretSource { variable: "HAILWIRE_OPERATOR_TOKEN", file: "operator.token" };
pub const MASTER_KEY: SecretSource =
    SecretSource { variable: "HAILWIRE_MASTER_KEY", file: "master.key" };
/// Holds the URL at which the relay last listened, for `hailwire admin`.
pub const ADDRESS_FILE: &str = "address";

impl SecretSource {
    /// The variable's value, if it is set.
    pub fn in_environment(self) -> Option<String> {
        std::env::var(self.variable).ok().filter(|value| !value.trim().is_empty())
    }
}

#[derive(Debug, Clone)]
pub struct DataFolder(PathBuf);

impl DataFolder {
    /// The folder that `--data` names, or else the platform's.
    pub fn locate(chosen: Option<&Path>) -> Result<Self> {
        let platform =
            || Some(ProjectDirs::from("", "", "hailwire")?.data_local_dir().join("relay"));
        let path = chosen.map(Path::to_owned).or_else(platform);
        path.map(Self).context("this account has no home folder: name a data folder with --data")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where files' bytes go by default.
    pub fn files(&self) -> PathBuf {
        self.0.join("files")
    }

    /// Makes the folder, for its owner alone. One that already holds something keeps its mode.
    pub fn create(&self) -> Result<()> {
        let create = || {
            for folder in [&self.0, &self.files()] {
                fs::create_dir_all(folder)?;
                if fs::read_dir(folder)?.next().is_none() {
                    keep_private(folder)?;
                }
            }
            sync_folder(&self.0)?;
            self.0.canonicalize()?.parent().map_or(Ok(()), sync_folder)
        };
        create().with_context(|| format!("cannot make the data folder {}", self.0.display()))
    }

    /// Makes the folder `name` in this one, for its owner alone.
    pub fn private_subfolder(&self, name: &str) -> Result<PathBuf> {
        self.create()?;
        let path = self.0.join(name);
        let made = fs::create_dir_all(&path).and_then(|()| keep_private(&path));
        made.with_context(|| format!("cannot make {}", path.display())).and(Ok(path))
    }

    pub fn secret(&self, source: SecretSource) -> Result<Option<String>> {
        source.in_environment().map_or_else(|| self.read(source.file), |value| Ok(Some(value)))
    }

    /// The one line in the file `name`, if there is such a file.
    pub fn read(&self, name: &str) -> Result<Option<String>> {
        let path = self.0.join(name);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').trim().to_owned())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Replaces the file `name` with one line, durably and for its owner alone.
    pub fn write(&self, name: &str, line: &str) -> Result<()> {
        let path = self.0.join(name);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            writeln!(file, "{line}")?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            sync_folder(&self.0)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

#[cfg(unix)]
pub fn keep_private(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
}

#[cfg(unix)]
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    fs::File::open(folder)?.sync_all()
}

/// A folder in the user's profile is private already.
#[cfg(not(unix))]
pub fn keep_private(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Windows cannot open a folder to sync it.
#[cfg(not(unix))]
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}
