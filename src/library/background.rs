//! What the user has declared to be background.

use std::fs;

use serde::{Deserialize, Serialize};

use super::{Error, Store, at, if_found, read_json, to_json};
use crate::durable;
use crate::formats::{self, png};
use crate::frame::Intrinsics;
use crate::segment::Background;

const RECORD: &str = "background.json";

#[derive(Serialize, Deserialize)]
struct Record {
    /// Names the depth image. Each has its own name, so that replacing the record replaces both at once.
    id: uuid::Uuid,
    intrinsics: Intrinsics,
}

impl Store {
    /// The empty scene, if one has been declared.
    pub fn background(&self) -> Result<Option<Background>, Error> {
        let _lock = self.read_lock()?;
        let Some(record) = self.background_record()? else { return Ok(None) };
        Ok(Some(Background {
            depth: formats::read(&self.depth_path(&record), png::decode_depth)?,
            intrinsics: record.intrinsics,
        }))
    }

    /// `None` forgets it.
    pub fn set_background(&self, background: Option<&Background>) -> Result<(), Error> {
        self.writer()?.change(|| {
            let (path, old) = (self.root().join(RECORD), self.background_record().ok().flatten());
            match background {
                Some(background) => {
                    let record = Record { id: uuid::Uuid::new_v4(), intrinsics: background.intrinsics };
                    durable::replace(&self.depth_path(&record), &png::encode_depth(&background.depth))
                        .map_err(at(self.root()))?;
                    durable::replace(&path, &to_json(&record)).map_err(at(&path))?;
                }
                None if path.exists() => fs::remove_file(&path).map_err(at(&path))?,
                None => {}
            }
            // An image that stays behind does no harm.
            let _ = old.map(|old| fs::remove_file(self.depth_path(&old)));
            Ok(())
        })
    }

    fn background_record(&self) -> Result<Option<Record>, Error> {
        if_found(read_json(&self.root().join(RECORD)))
    }

    fn depth_path(&self, record: &Record) -> std::path::PathBuf {
        self.root().join(format!("background-{}.png", record.id))
    }
}
