use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where frames come from.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "String")]
pub enum Source {
    /// Whichever camera is plugged in.
    #[default]
    Auto,
    /// Through `whatsit-kinect`.
    Kinect,
    /// Through `whatsit-realsense`.
    RealSense,
    /// The simulated rig.
    Sim,
    /// Another program posts the frames.
    Push,
    /// A recording, or a RealSense `.bag` file.
    Path(PathBuf),
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        match text.trim().to_lowercase().as_str() {
            "auto" => Self::Auto,
            "kinect" => Self::Kinect,
            "realsense" => Self::RealSense,
            "sim" => Self::Sim,
            "push" => Self::Push,
            _ => Self::Path(text.into()),
        }
    }
}

/// The `[camera]` table of the config. `config/whatsit.toml` explains each key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `--source` comes before it.
    #[serde(skip_serializing)]
    pub source: Source,
    /// An executable in place of the usual one.
    #[serde(skip_serializing)]
    pub driver: Option<PathBuf>,
    /// Which camera, if there are several of a kind.
    pub serial: Option<String>,
    /// Likewise, counted from 0. It counts only without a serial.
    pub index: usize,
    /// Holds the exposure and the white balance once they have settled.
    pub lock_exposure: bool,
    /// `[camera.kinect]`.
    pub kinect: KinectSettings,
    /// `[camera.realsense]`.
    pub realsense: RealSenseSettings,
    /// `[camera.sim]`.
    #[serde(skip_serializing)]
    pub sim: SimSettings,
}

/// The simulated rig, while it has the simulated turntable.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimSettings {
    /// A name for [`crate::sim::catalogue::any`]. Without one, the object is the command's choice.
    pub on_platter: Option<String>,
    /// How far the object is from the platter's middle.
    pub offset_m: [f32; 2],
    /// How steeply the camera looks down.
    pub elevation_deg: f32,
}

impl Default for SimSettings {
    fn default() -> Self {
        Self { on_platter: None, offset_m: [0.0; 2], elevation_deg: 45.0 }
    }
}

/// A Kinect does not tell its intrinsics.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KinectSettings {
    /// Both across and down.
    pub focal_px: f32,
    /// The column and the row of the optical axis.
    pub centre_px: [f32; 2],
}

impl Default for KinectSettings {
    fn default() -> Self {
        Self { focal_px: 525.0, centre_px: [319.5, 239.5] }
    }
}

/// The options of a RealSense.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RealSenseSettings {
    /// Width and height. `None` leaves them to [`Self::modes`].
    pub depth_size: Option<[usize; 2]>,
    /// Likewise. Frames have this size.
    pub colour_size: Option<[usize; 2]>,
    /// Likewise, for both streams.
    pub fps: Option<usize>,
    /// `None` is [`Preset::Default`], on a camera that has presets.
    #[serde(
        deserialize_with = "whatsit_core::any_case::some_keyword",
        skip_serializing_if = "Option::is_none"
    )]
    pub preset: Option<Preset>,
    /// `None` leaves it to the preset.
    pub laser_power_mw: Option<f32>,
    /// Of the colour camera. It turns automatic exposure off.
    pub exposure_us: Option<f32>,
    /// Of the colour camera, in its own unit. It turns automatic exposure off.
    pub gain: Option<f32>,
    /// It turns automatic white balance off.
    pub white_balance_k: Option<f32>,
    /// `None` leaves the camera as it is.
    pub mains_hz: Option<Mains>,
}

/// Each has the number that librealsense gives it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Clean edges, and little stray depth.
    Default = 1,
    /// For hands and gestures.
    Hand = 2,
    /// Fewer readings, but surer ones.
    HighAccuracy = 3,
    /// As few holes as possible.
    HighDensity = 4,
    /// Between accuracy and density.
    MediumDensity = 5,
}

/// The frequency at which lamps flicker.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub struct Mains(u32);

impl TryFrom<u32> for Mains {
    type Error = &'static str;

    fn try_from(hertz: u32) -> Result<Self, Self::Error> {
        if [50, 60].contains(&hertz) { Ok(Self(hertz)) } else { Err("mains_hz is 50 or 60") }
    }
}

impl Mains {
    /// 50 or 60.
    pub fn hertz(self) -> u32 {
        self.0
    }
}

/// What a RealSense is asked to stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode {
    /// Width and height, in pixels.
    pub depth_size: [usize; 2],
    /// Width and height, in pixels.
    pub colour_size: [usize; 2],
    /// For both streams.
    pub fps: usize,
}

impl RealSenseSettings {
    /// The modes to try, best first. The later ones are for USB 2. What the config sets is never changed.
    pub fn modes(&self) -> Vec<Mode> {
        let usual = [
            ([848, 480], [848, 480], 30),
            ([640, 480], [640, 480], 30),
            ([640, 480], [640, 480], 15),
            ([480, 270], [424, 240], 15),
            ([640, 480], [640, 480], 6),
        ];
        let mode = |(depth_size, colour_size, fps)| Mode {
            depth_size: self.depth_size.unwrap_or(depth_size),
            colour_size: self.colour_size.unwrap_or(colour_size),
            fps: self.fps.unwrap_or(fps),
        };
        let mut modes: Vec<Mode> = usual.map(mode).into();
        modes.dedup();
        modes
    }
}
