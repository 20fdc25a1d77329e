use std::path::Path;

use serde::Serialize;

use super::{CameraKind, Obstacle, attribute, entries, node_obstacles};

const MICROSOFT: u16 = 0x045e;
const KINECT_CAMERAS: [u16; 2] = [0x02ae, 0x02bf];
/// These need no more power than USB gives.
const KINECT_MOTORS: [u16; 2] = [0x02b0, 0x02c2];
const INTEL: u16 = 0x8086;
const NAMED_D400: [(u16, &str); 5] =
    [(0x0ad3, "D415"), (0x0b07, "D435"), (0x0b3a, "D435i"), (0x0b5b, "D405"), (0x0b5c, "D455")];
const OTHER_D400: [u16; 17] = [
    0x0ad1, 0x0ad2, 0x0ad4, 0x0ad5, 0x0ad6, 0x0af2, 0x0af6, 0x0afe, 0x0aff, 0x0b00, 0x0b01, 0x0b03, 0x0b0c,
    0x0b49, 0x0b4b, 0x0b52, 0x1155,
];
const RECOVERING_D400: [u16; 2] = [0x0adb, 0x0adc];

/// A camera that is plugged in.
#[derive(Clone, Debug, Serialize)]
pub struct UsbCamera {
    /// Which driver it needs.
    pub kind: CameraKind,
    /// Such as `RealSense D435`.
    pub model: String,
    /// Where it is plugged in, as the kernel names that.
    pub port: String,
    /// Of a Kinect. A RealSense tells USB another number than the one on its label.
    pub serial: Option<String>,
    /// Empty if it is ready for use.
    pub obstacles: Vec<Obstacle>,
}

/// The depth cameras on USB.
pub fn cameras(root: &Path) -> Vec<UsbCamera> {
    let mut found = Vec::new();
    let mut motors = Vec::new();
    for device in entries(&root.join("sys/bus/usb/devices")) {
        let hexadecimal = |name: &str| u16::from_str_radix(&attribute(&device, name)?, 16).ok();
        let number = |name: &str| {
            attribute(&device, name).and_then(|text| text.parse::<f32>().ok()).unwrap_or(0.0) as u32
        };
        let (Some(vendor), Some(product)) = (hexadecimal("idVendor"), hexadecimal("idProduct")) else {
            continue;
        };
        let port = device.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let named = NAMED_D400.iter().find(|(known, _)| *known == product).map(|(_, name)| *name);
        let (kind, model, fault) = match vendor {
            MICROSOFT if KINECT_MOTORS.contains(&product) => {
                motors.push(port);
                continue;
            }
            MICROSOFT if KINECT_CAMERAS.contains(&product) => (CameraKind::Kinect, "Kinect".into(), None),
            INTEL if RECOVERING_D400.contains(&product) => {
                (CameraKind::RealSense, "RealSense".into(), Some(Obstacle::Recovery))
            }
            INTEL if named.is_some() || OTHER_D400.contains(&product) => (
                CameraKind::RealSense,
                format!("RealSense {}", named.unwrap_or("D400")),
                (number("speed") < 5000).then_some(Obstacle::Usb2),
            ),
            _ => continue,
        };
        let node = root.join(format!("dev/bus/usb/{:03}/{:03}", number("busnum"), number("devnum")));
        let obstacles = node_obstacles(root, &node, "plugdev")
            .into_iter()
            .chain(fault)
            .chain(kind.driver().err())
            .collect();
        found.push(UsbCamera {
            kind,
            model,
            port,
            serial: attribute(&device, "serial").filter(|_| kind == CameraKind::Kinect),
            obstacles,
        });
    }
    let powered = found.iter().filter(|camera| camera.kind == CameraKind::Kinect).count();
    let unpowered = |port: String| UsbCamera {
        kind: CameraKind::Kinect,
        model: "Kinect".into(),
        port,
        serial: None,
        obstacles: vec![Obstacle::NoPower],
    };
    found.extend(motors.into_iter().skip(powered).map(unpowered));
    found
}
