//! `hailwire admin backup` and `restore`. Each works in a scratch folder and renames its result
//! into place, so neither leaves something half-made under the name that was asked for.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use hailwire_protocol::Timestamp;
use hailwire_store::SqliteStore;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;
use tempfile::{NamedTempFile, TempDir};

use super::archive::{self, FILES};
use crate::commands::{Output, count};
use crate::data_folder::{DataFolder, MASTER_KEY, OPERATOR_TOKEN, keep_private, sync_folder};

/// What a backup holds.
#[derive(Serialize)]
struct Contents {
    bytes: u64,
    files: usize,
    /// Recorded, but not in the data folder.
    absent_files: usize,
}

/// Writes the embedded store in `folder` and its files to `target`.
pub fn backup(target: &Path, folder: &DataFolder, output: Output) -> Result<()> {
    let name = target.display();
    let contents =
        write_backup(target, folder).with_context(|| format!("cannot back up to {name}"))?;
    if contents.absent_files > 0 {
        output.remark(&format!(
            "left out {} not found in {}: if the relay runs with --files, back that place up too",
            count(contents.absent_files, "file"),
            folder.files().display()
        ));
    }
    output.show(&contents, || {
        format!(
            "Wrote {name} ({}): the database and {}.\n\
             The master key is not in the backup, and a restored relay needs it: \
             keep {} (or {}) safe in another place.",
            HumanBytes(contents.bytes),
            count(contents.files, "file"),
            folder.path().join(MASTER_KEY.file).display(),
            MASTER_KEY.variable
        )
    })
}

fn write_backup(target: &Path, folder: &DataFolder) -> Result<Contents> {
    if let Ok(existing) = target.metadata() {
        ensure!(
            existing.is_file() && (existing.len() == 0 || archive::is_backup(target)?),
            "it exists and is not an earlier backup: name a new file"
        );
    }
    let target = std::path::absolute(target)?;
    let place =
        target.parent().filter(|place| place.is_dir()).context("its folder does not exist")?;
    let scratch = scratch_in(place)?;

    let database = scratch.path().join(SqliteStore::FILE);
    let progress = progress_bar("copying the database");
    let ids = SqliteStore::copy(folder.path(), &database, |done, total| {
        progress.set_length(total);
        progress.set_position(done);
    })?;
    drop(progress);

    let mut parts = vec![(SqliteStore::FILE.to_owned(), database)];
    parts.extend(
        ids.iter().map(|id| (format!("{FILES}/{id}"), folder.files().join(id.to_string()))),
    );
    let progress = progress_bar("writing the archive");
    progress.set_length(
        parts.iter().flat_map(|(_, path)| path.metadata()).map(|file| file.len()).sum(),
    );
    let output = NamedTempFile::new_in(scratch.path())?;
    let mut writer = archive::Writer::new(output.as_file(), now().seconds() as u64)?;
    let mut absent_files = 0;
    for (name, path) in parts {
        match File::open(&path) {
            Ok(file) => writer.add(&name, file.metadata()?.len(), progress.wrap_read(file))?,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => absent_files += 1,
            Err(cause) => return Err(cause).context(format!("cannot read {}", path.display())),
        }
    }
    writer.finish()?;
    output.as_file().sync_all()?;
    let bytes = output.persist(&target)?.metadata()?.len();
    sync_folder(place)?;
    Ok(Contents { bytes, files: ids.len() - absent_files, absent_files })
}

/// Fills the empty `folder` from the backup `source`.
pub async fn restore(source: &Path, folder: &DataFolder, output: Output) -> Result<()> {
    let next_id = fill(source, folder)
        .await
        .with_context(|| format!("cannot restore {}", source.display()))?;
    output.show(&json!({"next_id": next_id}), || {
        format!(
            "Restored into {}. New messages have ids from {next_id}.\n\
             Before you start the relay, put the old {} there, or set {}. \
             Without the old {}, the relay makes a new one.",
            folder.path().display(),
            MASTER_KEY.file,
            MASTER_KEY.variable,
            OPERATOR_TOKEN.file
        )
    })
}

async fn fill(source: &Path, folder: &DataFolder) -> Result<i64> {
    let dir = folder.path();
    // The root of a new file system has `lost+found`.
    let mut names =
        fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
    if let Some(name) = names.find(|name| name != "lost+found") {
        bail!("{} is not empty (it holds {name:?}): name an empty or new folder", dir.display());
    }
    folder.create()?;
    // Should this fail, the folder is left empty for the next try.
    fs::remove_dir(folder.files())?;
    let scratch = scratch_in(dir)?;
    let staged = DataFolder::locate(Some(scratch.path()))?;
    staged.create()?;
    archive::unpack(source, staged.path(), &progress_bar("unpacking"))?;
    let next_id = SqliteStore::move_ids_ahead(staged.path(), now()).await?;
    sync_folder(&staged.files())?;
    fs::rename(staged.files(), folder.files())?;
    fs::rename(staged.path().join(SqliteStore::FILE), dir.join(SqliteStore::FILE))?;
    sync_folder(dir)?;
    Ok(next_id)
}

fn scratch_in(place: &Path) -> io::Result<TempDir> {
    let scratch = TempDir::with_prefix_in("hailwire-unfinished-", place)?;
    keep_private(scratch.path()).map(|()| scratch)
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

/// Shown on standard error if that is a terminal.
fn progress_bar(doing: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left");
    ProgressBar::no_length()
        .with_style(style.expect("the template is well formed"))
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear)
}
