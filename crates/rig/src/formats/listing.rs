//! A folder as people really have it: names in any letter case, and strays among them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{At, Error, Fault};

/// For one name, the first of these wins.
const PICTURES: [&str; 3] = [".png", ".jpg", ".jpeg"];

pub(super) fn is_stray(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

pub(super) fn folded_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A folder's entries by their names in lower case.
pub(super) struct Listing {
    pub folder: PathBuf,
    entries: BTreeMap<String, Vec<PathBuf>>,
}

impl Listing {
    pub fn of(folder: &Path) -> Result<Self, Error> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for entry in folder.join(".").read_dir().at(folder)? {
            let name = entry.at(folder)?.file_name();
            if !is_stray(&name) {
                let path = folder.join(name);
                entries.entry(folded_name(&path)).or_default().push(path);
            }
        }
        Ok(Self { folder: folder.to_owned(), entries })
    }

    pub fn get(&self, name: &str) -> Result<Option<PathBuf>, Error> {
        match self.entries.get(name).map(Vec::as_slice) {
            Some([first, second, ..]) => Err(Fault::Ambiguous(second.display().to_string())).at(first),
            paths => Ok(paths.and_then(<[_]>::first).cloned()),
        }
    }

    /// The first of `names` that is a folder here.
    pub fn subfolder(&self, names: &[&str]) -> Result<Option<Self>, Error> {
        let paths =
            names.iter().filter_map(|name| self.get(name).transpose()).collect::<Result<Vec<_>, _>>()?;
        paths.iter().find(|path| path.is_dir()).map(|path| Self::of(path)).transpose()
    }

    /// The entries whose names end in `suffix`, by the rest of their names.
    pub fn ending_in(&self, suffix: &str) -> Result<BTreeMap<&str, PathBuf>, Error> {
        let names = self.entries.keys().filter_map(|name| Some((name.strip_suffix(suffix)?, name)));
        names.filter_map(|(stem, name)| Some(self.get(name).transpose()?.map(|path| (stem, path)))).collect()
    }

    /// The PNG and JPEG files whose names end in `suffix` before the extension.
    pub fn pictures(&self, suffix: &str) -> Result<BTreeMap<&str, PathBuf>, Error> {
        let kinds = PICTURES.iter().rev().map(|extension| self.ending_in(&format!("{suffix}{extension}")));
        Ok(kinds.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}
