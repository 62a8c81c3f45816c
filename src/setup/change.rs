//! A change to one of the user's files: worked out in full, then written in one step.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hailwire_protocol::Sha256;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::part::{Launch, Part};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What a file held before `setup`, kept so that undoing it can give back the very same bytes.
#[derive(Serialize, Deserialize)]
struct Original {
    /// `None` if there was no file.
    text: Option<String>,
    /// Of what `setup` left. Once the file differs, undoing has to edit it instead.
    written: Sha256,
}

/// A file's text now and after the change. `None` is no file.
pub struct Change {
    /// The file, as the host names it.
    pub path: PathBuf,
    /// What Hailwire keeps in it.
    pub parts: &'static [Part],
    before: Option<String>,
    after: Option<String>,
    /// Where the [`Original`] is kept, and what it is to be from now on.
    backup: (PathBuf, Option<Original>),
}

impl Change {
    /// Works out how to add `parts` to the file at `path`, or to take them out.
    pub fn plan(
        (path, parts): (PathBuf, &'static [Part]),
        launch: &Launch,
        backups: &Path,
        undo: bool,
    ) -> Result<Self> {
        let name = format!("{}.v1.json", Sha256::of(path.as_os_str().as_encoded_bytes()));
        let mut change =
            Self { path, parts, before: None, after: None, backup: (backups.join(name), None) };
        change.work_out(launch, undo).with_context(|| {
            format!("nothing was changed, because {} cannot be edited", change.path.display())
        })?;
        Ok(change)
    }

    fn work_out(&mut self, launch: &Launch, undo: bool) -> Result<()> {
        self.before = read(&self.path)?;
        let text = self.before.as_deref().unwrap_or_default();
        let original = read(&self.backup.0)?
            .and_then(|json| serde_json::from_str::<Original>(&json).ok())
            .filter(|original| original.written == Sha256::of(text))
            .map(|original| original.text);
        let without = edit(text, self.parts, |part, text| part.remove(text, launch))?;
        if undo {
            self.after = match original {
                Some(original) => original,
                None if without == text => self.before.clone(),
                None => Some(without).filter(|left| !left.is_empty()),
            };
        } else {
            let with = edit(text, self.parts, |part, text| part.add(text, launch))?;
            let original = original.or_else(|| (without == text).then(|| self.before.clone()));
            self.backup.1 = original.map(|text| Original { text, written: Sha256::of(&with) });
            self.after = Some(with);
        }
        let read_only = fs::metadata(&self.path).is_ok_and(|file| file.permissions().readonly());
        ensure!(
            !read_only || self.before == self.after,
            "it is read-only; --print shows what to add by hand"
        );
        Ok(())
    }

    /// What the change does to the file, in a word.
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (before, after) if before == after => "unchanged",
            (None, _) => "created",
            (_, None) => "removed",
            _ => "updated",
        }
    }

    /// Makes the change.
    pub fn apply(&self) -> Result<()> {
        if self.before == self.after {
            return Ok(());
        }
        let (backup, original) = &self.backup;
        let original = original.as_ref().map(serde_json::to_string).transpose()?;
        let write = || {
            ensure!(read(&self.path)? == self.before, "it changed meanwhile; run this again");
            replace(&self.path, self.after.as_deref())?;
            Ok(replace(backup, original.as_deref())?)
        };
        write().with_context(|| format!("could not write {}", self.path.display()))
    }
}

/// Applies `step` for each part, behind any byte order mark.
pub fn edit(
    text: &str,
    parts: &[Part],
    step: impl Fn(Part, &str) -> Result<String>,
) -> Result<String> {
    let rest = text.trim_start_matches(BYTE_ORDER_MARK);
    let edited = parts.iter().try_fold(rest.to_owned(), |text, part| step(*part, &text))?;
    Ok(text[..text.len() - rest.len()].to_owned() + &edited)
}

/// The file's text, or `None` if there is no file.
pub fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// Makes a folder and its parents, for their owner alone.
pub fn make_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Replaces or deletes a file in one step, behind any symbolic links and with its permissions.
/// A new file is private.
pub fn replace(path: &Path, text: Option<&str>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    // A loop of links has already failed to be read.
    if let Ok(target) = fs::read_link(path) {
        return replace(&folder.join(target), text);
    }
    let Some(text) = text else {
        return if path.exists() { fs::remove_file(path) } else { Ok(()) };
    };
    make_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
