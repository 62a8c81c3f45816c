//! Saves a file under a name that a peer chose: inside the chosen folder, and over nothing.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};
use tokio::io::AsyncWriteExt;

use crate::printable::is_hazard;
use crate::{Client, Download, Error, Mail, Result};

/// Leaves room for a number within the 255 bytes that file systems allow.
const LONGEST_STEM: usize = 180;
/// A longer ending is not an extension.
const LONGEST_EXTENSION: usize = 20;
/// A folder with this many files of one name is being flooded.
const MOST_NAMESAKES: u32 = 10_000;

/// The last part of `name`, with nothing that a file system, a shell or a terminal would act on.
pub(super) fn safe_name(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = name.replace(|sign| is_hazard(sign) || "<>:\"|?*".contains(sign), "_");
    let (stem, extension) = split_extension(name.trim_start().trim_end_matches(['.', ' ']));
    let stem = &stem[..stem.floor_char_boundary(LONGEST_STEM)];
    match stem {
        "" => "file".into(),
        // A hidden file may be some program's settings, and a leading hyphen reads as an option.
        _ if stem.starts_with(['.', '-']) || is_device(stem) => format!("_{stem}{extension}"),
        _ => format!("{stem}{extension}"),
    }
}

fn split_extension(name: &str) -> (&str, &str) {
    let dot = name.rfind('.').filter(|dot| *dot > 0 && name.len() - dot <= LONGEST_EXTENSION);
    name.split_at(dot.unwrap_or(name.len()))
}

/// Whether Windows would take this for a device.
fn is_device(stem: &str) -> bool {
    let word = stem.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let is_port = word.chars().count() == 4
        && word.ends_with(char::is_numeric)
        && (word.starts_with("com") || word.starts_with("lpt"));
    is_port || ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&word.as_str())
}

/// Gives `file` the first free name among `name`, `name-2`, `name-3` and so on.
fn place(mut file: TempPath, folder: &Path, name: &str) -> Result<PathBuf> {
    let (stem, extension) = split_extension(name);
    let numbered = (2..=MOST_NAMESAKES).map(|number| format!("{stem}-{number}{extension}"));
    for name in [name.to_owned()].into_iter().chain(numbered) {
        let path = folder.join(name);
        match file.persist_noclobber(&path) {
            Ok(()) => return Ok(path),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.path,
            Err(failed) => return Err(Error::at(path)(failed.error)),
        }
    }
    Err(Error::at(folder.join(name))(ErrorKind::AlreadyExists.into()))
}

impl Download {
    /// Saves it in `folder`, which is made if need be, and gives its path. The file appears only
    /// once it is whole and checked. If its name is taken, it gets a number.
    pub async fn save_in(mut self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = folder.as_ref();
        tokio::fs::create_dir_all(folder).await.map_err(Error::at(folder))?;
        let (file, path) = NamedTempFile::new_in(folder).map_err(Error::at(folder))?.into_parts();
        let mut file = tokio::fs::File::from_std(file);
        while let Some(chunk) = self.chunk().await? {
            file.write_all(&chunk).await.map_err(Error::at(folder))?;
        }
        file.flush().await.map_err(Error::at(folder))?;
        place(path, folder, self.name())
    }
}

impl Client {
    /// Saves every file of `mail` as [`Download::save_in`] does, and gives their paths.
    pub async fn save_files(&self, mail: &Mail, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for index in 0..mail.files.len() {
            paths.push(self.download(mail, index).await?.save_in(folder.as_ref()).await?);
        }
        Ok(paths)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder_or_pose_as_something_else() {
        for (sent, saved) in [
            ("résumé 2.tar.gz", "résumé 2.tar.gz"),
            ("../../etc/passwd", "passwd"),
            ("C:\\Windows\\win.ini", "win.ini"),
            ("C:evil", "C_evil"),
            ("..", "file"),
            ("dir/", "file"),
            (".bashrc", "_.bashrc"),
            ("-rf", "_-rf"),
            ("NUL.tar.gz", "_NUL.tar.gz"),
            ("com1", "_com1"),
            ("a\n\u{202e}gpj.exe. ", "a__gpj.exe"),
        ] {
            assert_eq!(safe_name(sent), saved);
        }
        assert_eq!(
            safe_name(&format!("{}.txt", "é".repeat(500))),
            format!("{}.txt", "é".repeat(90))
        );
    }
}
