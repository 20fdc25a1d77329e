//! File writes that a crash leaves either done or not begun.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A hidden file that is deleted unless it is published. It has the permissions of any new file.
pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Gives a draft its name, once its content is on the disk.
pub fn publish(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    sync(folder_of(path))
}

/// Creates or replaces a file.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(draft_of(path, bytes)?, path)
}

/// [`replace`] for many files.
pub fn replace_all(files: &[(PathBuf, Vec<u8>)]) -> io::Result<()> {
    let drafts: Vec<_> = files
        .iter()
        .map(|(path, bytes)| Ok(draft_of(path, bytes)?.into_temp_path()))
        .collect::<io::Result<_>>()?;
    sync_all(&drafts.iter().map(|draft| draft.to_path_buf()).collect::<Vec<_>>())?;
    drafts.into_iter().zip(files).try_for_each(|(draft, (path, _))| draft.persist(path))?;
    sync_all(&files.iter().map(|(path, _)| folder_of(path).into()).collect::<Vec<_>>())
}

/// Creates or replaces a file that can be made again. Readers see it whole, but a power cut may spoil it.
pub fn replace_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    draft_of(path, bytes)?.persist(path).map(drop).map_err(Into::into)
}

/// Waits until a file's content, or a folder's list of names, is on the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// [`sync`] for many files. Asked at once, the file system serves them with a few journal commits.
pub fn sync_all(paths: &[PathBuf]) -> io::Result<()> {
    std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(16).max(1));
        let waits: Vec<_> =
            shares.map(|share| scope.spawn(|| share.iter().try_for_each(|path| sync(path)))).collect();
        waits.into_iter().try_for_each(|wait| wait.join().expect("syncing does not panic"))
    })
}

fn draft_of(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = draft_in(folder_of(path))?;
    draft.write_all(bytes)?;
    Ok(draft)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
