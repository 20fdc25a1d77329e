//! The config file. `config/whatsit.toml` explains every key.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::library::{MethodName, Recipe};
use crate::methods::{CovarianceSettings, DistanceSettings};
use crate::name::Name;
use crate::recognise::{Confidence, Naming};
use crate::{camera, fleet, formats, history, http, model, pipeline, segment, turntable};

/// Why a config file could not be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be read.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The config file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// It is no TOML, or has an unknown key or a wrong value.
    #[error("{}: {cause}", path.display())]
    Syntax {
        /// The config file.
        path: PathBuf,
        /// The line's number and the fault, without the line's text.
        cause: String,
    },
}

/// Every setting. What the file leaves out has its default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The data folder. `None` for the usual one; see [`Self::data_folder`].
    pub data: Option<PathBuf>,
    /// How to recognise, unless `--method` says otherwise.
    #[serde(deserialize_with = "crate::any_case::keyword")]
    pub method: MethodName,
    /// A name is given exactly when it is at least this sure. `None` leaves that to the method.
    pub min_confidence: Option<Confidence>,
    /// Only these objects can be there. Empty for all.
    pub among: Vec<Name>,
    /// Where the daemon listens, and who may call it.
    pub server: http::Settings,
    /// Where the camera is in a robot's frame, if one is to be told.
    pub robot: Option<pipeline::Robot>,
    /// What is kept of sightings, and for review.
    pub history: history::Settings,
    /// `None` for a station on its own.
    pub fleet: Option<fleet::Settings>,
    /// Where frames come from.
    pub camera: camera::Settings,
    /// Its controller and its gearing.
    pub turntable: turntable::Settings,
    /// Whether DINOv2 is used, and where it is kept.
    pub model: model::Settings,
    /// What counts as an object on the table.
    pub segment: segment::Settings,
    /// For the method of that name.
    pub covariance: CovarianceSettings,
    /// For `idl`, `idl-sparse`, `nic` and `eb-local`.
    pub distance: DistanceSettings,
}

impl Config {
    /// Reads the file at `path`. Without one, it is the user's or else the system's file, if there is one.
    pub fn find(path: Option<&Path>) -> Result<Self, Error> {
        let usual = dirs::config_dir()
            .into_iter()
            .chain(["/etc".into()])
            .map(|folder| folder.join("whatsit/whatsit.toml"));
        match path.map(Path::to_owned).or_else(|| usual.into_iter().find(|path| path.exists())) {
            Some(path) => Self::read(&path),
            None => Ok(Self::default()),
        }
    }

    /// Reads and checks the file. Relative paths in it start at its folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = std::fs::read(path).map_err(|cause| Error::Io { path: path.into(), cause })?;
        let text = formats::text(&bytes);
        // The parser's own report quotes the line, which may hold a secret.
        let mut config: Self = toml::from_str(&text).map_err(|fault| {
            let line = text
                .bytes()
                .take(fault.span().map_or(0, |span| span.start))
                .filter(|&byte| byte == b'\n')
                .count()
                + 1;
            Error::Syntax { path: path.into(), cause: format!("line {line}: {}", fault.message()) }
        })?;
        let recording = match &mut config.camera.source {
            camera::Source::Path(recording) => Some(recording),
            _ => None,
        };
        for named in
            [config.data.as_mut(), Some(&mut config.model.folder), recording, config.camera.driver.as_mut()]
                .into_iter()
                .flatten()
                .chain(config.fleet.iter_mut().flat_map(fleet::Settings::paths_mut))
        {
            *named = match (named.strip_prefix("~"), dirs::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => path.parent().unwrap_or(Path::new("")).join(&named),
            };
        }
        Ok(config)
    }

    /// The data folder: the one that is named, or `whatsit` in the user's data folder.
    pub fn data_folder(&self) -> PathBuf {
        self.data.clone().unwrap_or_else(|| dirs::data_dir().unwrap_or_default().join("whatsit"))
    }

    /// The part that a [`pipeline::Station`] needs.
    pub fn station(&self) -> pipeline::Settings {
        pipeline::Settings { segment: self.segment.clone(), history: self.history.clone(), robot: self.robot }
    }

    /// The part that says what is asked of names.
    pub fn naming(&self) -> Naming {
        Naming { min_confidence: self.min_confidence, among: self.among.clone() }
    }

    /// The part that chooses and sets up the method.
    pub fn recipe(&self) -> Recipe {
        Recipe {
            name: self.method,
            model: self.model.clone(),
            covariance: self.covariance,
            distance: self.distance,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../config/whatsit.toml");

    #[test]
    fn the_sample_holds_the_defaults() {
        assert_eq!(toml::from_str::<Config>(SAMPLE).unwrap(), Config::default());
    }

    #[test]
    fn keywords_may_be_in_any_letter_case() {
        let text =
            "method = 'covariance'\nturntable.kind = 'fluidnc'\ncamera.realsense.preset = 'high-density'\n";
        let typed =
            text.replace("'covariance", "'Covariance").replace("fluidnc", "FluidNC").replace("high", " HIGH");
        assert_eq!(toml::from_str::<Config>(&typed).unwrap(), toml::from_str(text).unwrap());
    }

    #[test]
    fn every_key_that_the_sample_comments_out_is_known() {
        let switched_on = SAMPLE
            .lines()
            .map(|line| line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line));
        let config: Config = toml::from_str(&switched_on.collect::<Vec<_>>().join("\n")).unwrap();
        assert!(
            config.data.is_some() && config.segment.workspace.is_some() && config.turntable.kind.is_some()
        );
    }
}
