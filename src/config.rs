//! The config file. `config/whatsit.toml` explains every key.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::library::{MethodName, Recipe};
use crate::methods::{CovarianceSettings, DistanceSettings};
use crate::{camera, fleet, formats, history, http, model, pipeline, segment, turntable};

/// Why a config file could not be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: {cause}", path.display())]
    Syntax { path: PathBuf, cause: String },
}

/// The config file. `config/whatsit.toml` explains every key.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub data: Option<PathBuf>,
    #[serde(deserialize_with = "crate::any_case::keyword")]
    pub method: MethodName,
    pub server: http::Settings,
    pub robot: Option<pipeline::Robot>,
    pub history: history::Settings,
    pub fleet: Option<fleet::Settings>,
    pub camera: camera::Settings,
    pub turntable: turntable::Settings,
    pub model: model::Settings,
    pub segment: segment::Settings,
    pub covariance: CovarianceSettings,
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

    /// Reads and checks the file.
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
