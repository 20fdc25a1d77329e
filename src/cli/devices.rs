use std::path::Path;

use serde_json::json;

use super::Context;
use super::output::{or_dash, table};
use crate::devices::{self, CameraKind, Obstacle};

pub(super) fn run(context: &Context) -> anyhow::Result<()> {
    let (cameras, ports) = (devices::cameras(Path::new("/")), devices::serial_ports(Path::new("/")));
    let drivers = [CameraKind::Kinect, CameraKind::RealSense].map(|kind| (kind, kind.driver()));
    let state = |obstacles: &[Obstacle]| match obstacles {
        [] => "ready".into(),
        obstacles => obstacles.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
    };
    let mut rows = Vec::new();
    for camera in &cameras {
        rows.push([
            camera.model.clone(),
            format!("USB {}", camera.port),
            or_dash(camera.serial.as_ref()),
            state(&camera.obstacles),
        ]);
    }
    rows.extend(ports.iter().map(|port| {
        ["serial port".into(), port.path.display().to_string(), "-".into(), state(&port.obstacles)]
    }));
    for (what, is_absent) in [("camera", cameras.is_empty()), ("serial port", ports.is_empty())] {
        rows.extend(is_absent.then(|| [what.into(), "-".into(), "-".into(), "none is plugged in".into()]));
    }
    for (kind, driver) in &drivers {
        let place = or_dash(driver.as_ref().ok().map(|path| path.display()));
        rows.push([
            format!("{} driver", kind.name()),
            place,
            "-".into(),
            state(driver.clone().err().as_slice()),
        ]);
    }
    let drivers = drivers.map(|(kind, driver)| {
        json!({"kind": kind, "path": driver.as_ref().ok(), "obstacles": driver.as_ref().err().as_slice()})
    });
    let report = json!({"cameras": cameras, "serial_ports": ports, "drivers": drivers});
    Ok(context.output.either(&report, table(["DEVICE", "WHERE", "SERIAL", "STATE"], rows))?)
}
