//! The camera and the turntable that the flags and the config name.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use clap::Args;
use parking_lot::Mutex;
use serde_json::json;

use super::Context;
use super::client::Daemon;
use super::inputs::LensFlags;
use crate::camera::{Camera, Replay, SimSettings, Simulated, Source, Supervised};
use crate::devices::CameraKind;
use crate::library::Store;
use crate::name::Name;
use crate::sim::{Angle, Model, catalogue, show};
use crate::turntable::{Choice, Drive, Kind, Settings};

#[derive(Args, Default)]
pub(super) struct RigFlags {
    /// Where frames come from: kinect, realsense, sim, push, a .bag file or the folder of a recording [default: the camera that is plugged in]
    #[arg(long, global = true)]
    source: Option<Source>,
    /// grbl, fluidnc, marlin, horus or sketch, each with an optional :PORT; or command, free, manual or sim
    #[arg(long, global = true, value_name = "KIND")]
    turntable: Option<Choice>,
    #[command(flatten)]
    lens: LensFlags,
}

pub(super) struct Rig<'a> {
    context: &'a Context,
    flags: &'a RigFlags,
    sim_angle: Angle,
    sim_object: Arc<Mutex<Model>>,
    is_for_capture: bool,
}

impl<'a> Rig<'a> {
    pub fn new(context: &'a Context, flags: &'a RigFlags) -> Self {
        // Calibration needs an object that shows how it turns.
        let on_platter = context.config.camera.sim.on_platter.as_deref().unwrap_or("cereal box");
        let sim_object = Arc::new(Mutex::new(catalogue::any(on_platter)));
        Self { context, flags, sim_angle: Angle::default(), sim_object, is_for_capture: false }
    }

    /// The simulated camera then comes with its turntable, since its objects would otherwise keep changing.
    pub fn for_capture(self) -> Self {
        Self { is_for_capture: true, ..self }
    }

    /// False unless the rig is the simulated one.
    pub fn put_on_simulated_platter(&self, name: &Name) -> bool {
        *self.sim_object.lock() = catalogue::any(name.as_str());
        *self.source() == Source::Sim
    }

    /// Readies the simulated platter for a capture of `name`, or for a picture with nothing on it.
    pub fn lay_simulated_platter(&self, name: Option<&Name>) {
        let is_known = |name: &Name| catalogue::object(&name.as_str().to_lowercase()).is_some();
        match name {
            None => self.sim_object.lock().parts.clear(),
            Some(name) if is_known(name) && self.context.config.camera.sim.on_platter.is_none() => {
                self.put_on_simulated_platter(name);
            }
            Some(_) => {}
        }
    }

    fn named_source(&self) -> &Source {
        self.flags.source.as_ref().unwrap_or(&self.context.config.camera.source)
    }

    fn turntable_kind(&self) -> Option<Kind> {
        let named = self.flags.turntable.as_ref().map(|choice| choice.kind);
        match self.named_source() {
            Source::Sim if self.is_for_capture => named.or(Some(Kind::Sim)),
            // The bench's motor has no part in a recording.
            Source::Path(_) if self.is_for_capture && self.flags.source.is_some() => named,
            _ => named.or(self.context.config.turntable.kind),
        }
    }

    fn source(&self) -> &Source {
        match self.named_source() {
            // No real camera can watch the simulated platter.
            Source::Auto if self.turntable_kind() == Some(Kind::Sim) => &Source::Sim,
            source => source,
        }
    }

    pub fn own_camera(&self) -> anyhow::Result<Box<dyn Camera>> {
        let (settings, angle) = (&self.context.config.camera, self.sim_angle.clone());
        let (object, SimSettings { offset_m, elevation_deg, .. }) = (self.sim_object.clone(), &settings.sim);
        let (offset_m, elevation_deg) = (*offset_m, *elevation_deg);
        let turntable =
            move |angle_deg: f32| show::turntable(&object.lock(), offset_m, elevation_deg, angle_deg);
        Ok(match self.source() {
            Source::Auto => Box::new(Supervised::device(None, settings)),
            Source::Kinect => Box::new(Supervised::device(Some(CameraKind::Kinect), settings)),
            Source::RealSense => Box::new(Supervised::device(Some(CameraKind::RealSense), settings)),
            Source::Sim if self.turntable_kind() == Some(Kind::Sim) => {
                Box::new(Simulated::new(move |_| turntable(angle.degrees() as f32)))
            }
            Source::Sim if self.turntable_kind() == Some(Kind::Free) && self.is_for_capture => {
                Box::new(Simulated::new(move |secs| turntable(30.0 * secs)))
            }
            Source::Push => Box::new(crate::camera::Pushed::default()),
            Source::Sim => Box::new(Simulated::new(show::at)),
            Source::Path(path)
                if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bag")) =>
            {
                std::fs::File::open(path).with_context(|| path.display().to_string())?;
                if settings.driver.is_none() {
                    CameraKind::RealSense.driver()?;
                }
                Box::new(Supervised::bag(path, settings))
            }
            Source::Path(path) => Box::new(Replay::with_lens(path, &self.flags.lens.lens())?),
        })
    }

    /// The daemon's camera, unless `--source` names another.
    pub fn camera(&self, daemon: Option<&Daemon>) -> anyhow::Result<Box<dyn Camera>> {
        let is_watching_own_sim = self.flags.turntable.is_some() && self.turntable_kind() == Some(Kind::Sim);
        match daemon {
            Some(daemon) if !is_watching_own_sim && self.is_daemons_camera(daemon)? => {
                Ok(Box::new(daemon.camera()?))
            }
            _ => self.own_camera(),
        }
    }

    /// Whether the daemon has all the devices that are meant.
    pub fn is_daemons(&self, daemon: &Daemon) -> anyhow::Result<bool> {
        Ok(self.is_daemons_camera(daemon)?
            && (self.flags.turntable.is_none() || self.is_daemons_turntable(daemon)?))
    }

    fn is_daemons_camera(&self, daemon: &Daemon) -> anyhow::Result<bool> {
        let theirs =
            Source::from(daemon.get("status")?["camera"]["source"].as_str().unwrap_or_default().to_owned());
        let is_device = |source: &Source| matches!(source, Source::Auto | Source::Kinect | Source::RealSense);
        let is_theirs = |named: &Source| {
            *named == theirs
                || (is_device(named) && is_device(&theirs) && [named, &theirs].contains(&&Source::Auto))
        };
        Ok(self.flags.source.as_ref().is_none_or(is_theirs))
    }

    pub fn own_turntable(&self, store: &Store) -> anyhow::Result<Option<Drive>> {
        let Some(kind) = self.turntable_kind() else { return Ok(None) };
        let configured = &self.context.config.turntable;
        let port = self
            .flags
            .turntable
            .as_ref()
            .and_then(|choice| choice.port.clone())
            .or_else(|| configured.port.clone());
        Ok(Some(Drive::new(
            kind,
            &Settings { port, ..configured.clone() },
            store.calibration(kind)?,
            self.sim_angle.clone(),
        )?))
    }

    /// Whether the daemon has the turntable that is meant.
    pub fn is_daemons_turntable(&self, daemon: &Daemon) -> anyhow::Result<bool> {
        let theirs = &daemon.get("status")?["turntable"];
        let (kind, port): (Option<Kind>, Option<PathBuf>) =
            serde_json::from_value(json!([theirs["kind"], theirs["port"]]))?;
        let resolved = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let is_theirs = |choice: &Choice| {
            Some(choice.kind) == kind
                && choice
                    .port
                    .as_ref()
                    .zip(port.as_ref())
                    .is_none_or(|(named, theirs)| resolved(named) == resolved(theirs))
        };
        Ok(kind.is_some() && self.flags.turntable.as_ref().is_none_or(is_theirs))
    }
}
