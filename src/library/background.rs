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
    /// Names the images. Each background has its own, so that replacing the record replaces all at once.
    id: uuid::Uuid,
    intrinsics: Intrinsics,
}

impl Store {
    /// The empty scene, if one has been declared.
    pub fn background(&self) -> Result<Option<Background>, Error> {
        let _lock = self.read_lock()?;
        let Some(record) = self.background_record()? else { return Ok(None) };
        let [depth, rgb] = self.image_paths(&record);
        Ok(Some(Background {
            depth: formats::read(&depth, png::decode_depth)?,
            // Format 1 allows a background without colour.
            rgb: rgb.exists().then(|| formats::read(&rgb, png::decode_rgb)).transpose()?,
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
                    let images = [
                        Some(png::encode_depth(&background.depth)),
                        background.rgb.as_ref().map(png::encode_rgb),
                    ];
                    for (path, image) in self.image_paths(&record).iter().zip(images) {
                        image
                            .map_or(Ok(()), |image| durable::replace(path, &image))
                            .map_err(at(self.root()))?;
                    }
                    durable::replace(&path, &to_json(&record)).map_err(at(&path))?;
                }
                None if path.exists() => fs::remove_file(&path).map_err(at(&path))?,
                None => {}
            }
            // An image that stays behind does no harm.
            for image in old.iter().flat_map(|old| self.image_paths(old)) {
                let _ = fs::remove_file(image);
            }
            Ok(())
        })
    }

    fn background_record(&self) -> Result<Option<Record>, Error> {
        if_found(read_json(&self.root().join(RECORD)))
    }

    /// Of the depth and of the colour.
    fn image_paths(&self, record: &Record) -> [std::path::PathBuf; 2] {
        ["", "-rgb"].map(|kind| self.root().join(format!("background-{}{kind}.png", record.id)))
    }
}
