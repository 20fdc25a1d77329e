//! The cameras and serial ports that are plugged in, and what stands in the way of each.
//!
//! `root` is `/`, or a copy of its `sys`, `dev` and `proc` in a test.

mod usb;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use usb::{UsbCamera, cameras};

/// The families of cameras that have a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CameraKind {
    /// The first Kinect, through libfreenect.
    Kinect,
    /// Intel's D400 series, through librealsense.
    RealSense,
}

impl CameraKind {
    /// As `--source` and Cargo's features have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kinect => "kinect",
            Self::RealSense => "realsense",
        }
    }

    /// The driver executable: beside this program, in the package's folder, or on the `PATH`.
    pub fn driver(self) -> Result<PathBuf, Obstacle> {
        let own_folder = std::env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
        let near = own_folder.into_iter().flat_map(|folder| [folder.join("../lib/whatsit"), folder]);
        let on_path: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect();
        let mut candidates =
            near.chain(on_path).map(|folder| folder.join(format!("whatsit-{}", self.name())));
        candidates.find(|path| path.is_file()).ok_or(Obstacle::NoDriver(self.name()))
    }
}

/// What keeps a device from working, or from working well.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    /// This user may not read and write the device.
    #[error("no permission to open {}; install udev/60-whatsit.rules, join the group {group}, and log in again", path.display())]
    Permission {
        /// Its node under `/dev`.
        path: PathBuf,
        /// The group that is given access.
        group: &'static str,
    },
    /// A program has the device open.
    #[error("it is in use by {program} (process {pid})")]
    Held {
        /// Its name, as the kernel has it.
        program: String,
        /// Its process.
        pid: u32,
    },
    /// A RealSense works there, but not at its best.
    #[error("it is on USB 2, which allows only small or slow modes; use a USB 3 port and cable")]
    Usb2,
    /// The executable for this kind of camera was not found.
    #[error("the driver whatsit-{0} is missing; install the .deb, or build with `--features {0}`")]
    NoDriver(&'static str),
    /// A Kinect's camera needs more power than USB gives.
    #[error("only its motor is on the bus; plug in its 12 V power supply")]
    NoPower,
    /// A RealSense has no firmware to start.
    #[error("it is in recovery mode; write its firmware again with rs-fw-update")]
    Recovery,
}

impl Serialize for Obstacle {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A port that may lead to a turntable.
#[derive(Clone, Debug, Serialize)]
pub struct SerialPort {
    /// Under `/dev/serial/by-id` if it is there, since that name does not change.
    pub path: PathBuf,
    /// Empty if it is ready for use.
    pub obstacles: Vec<Obstacle>,
}

/// The serial ports on USB.
pub fn serial_ports(root: &Path) -> Vec<SerialPort> {
    let is_usb = |path: &PathBuf| {
        path.file_name().is_some_and(|name| {
            ["ttyUSB", "ttyACM"].iter().any(|kind| name.to_string_lossy().starts_with(kind))
        })
    };
    let links = entries(&root.join("dev/serial/by-id"));
    let port = |node: PathBuf| {
        let obstacles = node_obstacles(root, &node, "dialout");
        let link = links.iter().find(|link| link.canonicalize().ok() == node.canonicalize().ok());
        SerialPort { path: link.cloned().unwrap_or(node), obstacles }
    };
    entries(&root.join("dev")).into_iter().filter(is_usb).map(port).collect()
}

/// What keeps this user from opening a device node. Only root sees other users' programs.
pub fn node_obstacles(root: &Path, node: &Path, group: &'static str) -> Vec<Obstacle> {
    let is_denied = rustix::fs::access(node, rustix::fs::Access::READ_OK | rustix::fs::Access::WRITE_OK)
        == Err(rustix::io::Errno::ACCESS);
    let target = node.canonicalize().unwrap_or_else(|_| node.into());
    let holder = |process: PathBuf| {
        let pid = process.file_name()?.to_str()?.parse().ok()?;
        let holds = entries(&process.join("fd"))
            .iter()
            .any(|descriptor| descriptor.read_link().is_ok_and(|open| open == target));
        holds.then(|| Obstacle::Held { program: attribute(&process, "comm").unwrap_or_default(), pid })
    };
    let denial = is_denied.then(|| Obstacle::Permission { path: node.into(), group });
    denial.into_iter().chain(entries(&root.join("proc")).into_iter().filter_map(holder)).collect()
}

/// Sorted. A folder that cannot be read has none.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn attribute(folder: &Path, name: &str) -> Option<String> {
    std::fs::read_to_string(folder.join(name)).ok().map(|text| text.trim().into())
}
