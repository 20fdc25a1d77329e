//! Chooses a device and a mode, or opens a file.

use std::ffi::CString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use realsense_rust::config::Config;
use realsense_rust::context::Context;
use realsense_rust::device::Device;
use realsense_rust::kind::{Rs2CameraInfo, Rs2Format, Rs2StreamKind};
use realsense_rust::pipeline::{ActivePipeline, InactivePipeline};
use whatsit::camera::wire::Order;
use whatsit::camera::{DeviceInfo, Settings};

pub fn start(order: &Order) -> Result<(ActivePipeline, DeviceInfo)> {
    let context = Context::new()?;
    let (config, warnings) = match &order.file {
        Some(file) => (from_file(file)?, Vec::new()),
        None => from_device(&context, order)?,
    };
    let pipeline = InactivePipeline::try_from(&context)?.start(Some(config)).with_context(|| match &order
        .file
    {
        Some(file) => format!("{} is not a RealSense recording with both colour and depth", file.display()),
        None => "the RealSense could not be started".into(),
    })?;
    let device = pipeline.profile().device();
    let model = info(device, Rs2CameraInfo::Name).unwrap_or_else(|| "RealSense".into());
    let device = DeviceInfo { model, serial: info(device, Rs2CameraInfo::SerialNumber), warnings };
    Ok((pipeline, device))
}

fn info(device: &Device, kind: Rs2CameraInfo) -> Option<String> {
    device.info(kind).map(|text| text.to_string_lossy().into_owned())
}

fn from_file(file: &Path) -> Result<Config> {
    let mut config = Config::new();
    config.enable_device_from_file(file, true)?;
    config.enable_stream(Rs2StreamKind::Depth, None, 0, 0, Rs2Format::Z16, 0)?.enable_stream(
        Rs2StreamKind::Color,
        None,
        0,
        0,
        Rs2Format::Any,
        0,
    )?;
    Ok(config)
}

fn choose(context: &Context, settings: &Settings) -> Result<Device> {
    let mut devices = context.query_devices(Default::default());
    ensure!(!devices.is_empty(), "no RealSense was found");
    // The SDK's own order changes from run to run.
    devices.sort_by_key(|device| info(device, Rs2CameraInfo::SerialNumber));
    let serials: Vec<String> =
        devices.iter().map(|device| info(device, Rs2CameraInfo::SerialNumber).unwrap_or_default()).collect();
    let index = settings
        .serial
        .as_ref()
        .map_or(Some(settings.index), |serial| serials.iter().position(|other| other == serial));
    let wanted = settings
        .serial
        .as_ref()
        .map_or(format!("index {}", settings.index), |serial| format!("the serial {serial}"));
    index
        .and_then(|index| devices.into_iter().nth(index))
        .with_context(|| format!("no RealSense has {wanted}; found: {}", serials.join(", ")))
}

fn from_device(context: &Context, order: &Order) -> Result<(Config, Vec<String>)> {
    let settings = &order.settings;
    if order.reset_first {
        choose(context, settings)?.hardware_reset();
        // It leaves the bus and comes back.
        std::thread::sleep(Duration::from_secs(5));
    }
    let device = choose(context, settings)?;
    let serial =
        CString::new(info(&device, Rs2CameraInfo::SerialNumber).context("the RealSense tells no serial")?)?;
    let usb = info(&device, Rs2CameraInfo::UsbTypeDescriptor).unwrap_or_default();
    let (probe, modes) = (InactivePipeline::try_from(context)?, settings.realsense.modes());
    for mode in &modes {
        let ([depth_width, depth_height], [width, height]) = (mode.depth_size, mode.colour_size);
        let mut config = Config::new();
        config
            .enable_device_from_serial(&serial)?
            .enable_stream(Rs2StreamKind::Depth, None, depth_width, depth_height, Rs2Format::Z16, mode.fps)?
            .enable_stream(Rs2StreamKind::Color, None, width, height, Rs2Format::Rgb8, mode.fps)?;
        if probe.can_resolve(&config) {
            let slow = usb.starts_with('2').then(|| {
                format!("it is on USB {usb}, so it runs at {width}×{height} and {} frames a second", mode.fps)
            });
            return Ok((config, Vec::from_iter(slow)));
        }
    }
    bail!(
        "on USB {usb} this RealSense has no such mode as {:?}; `rs-enumerate-devices` lists those that it has",
        modes[0]
    )
}
