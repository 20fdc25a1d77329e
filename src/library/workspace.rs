//! The part of the picture that the user has drawn as the workspace.

use super::{Error, Store, at, if_found, read_json, to_json};
use crate::durable;
use crate::segment::Outline;

const RECORD: &str = "workspace.json";

impl Store {
    /// The outline that was drawn on the picture, if any.
    pub fn workspace(&self) -> Result<Option<Outline>, Error> {
        Ok(if_found(read_json(&self.root().join(RECORD)))?.flatten())
    }

    /// `None` removes the outline.
    pub fn set_workspace(&self, outline: Option<&Outline>) -> Result<(), Error> {
        let path = self.root().join(RECORD);
        self.writer()?.change(|| durable::replace(&path, &to_json(&outline)).map_err(at(&path)))
    }
}
