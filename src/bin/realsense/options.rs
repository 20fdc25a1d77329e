//! A live camera's preset, laser and exposure. They are set anew at every start.

use anyhow::Result;
use realsense_rust::device::Device;
use realsense_rust::kind::{Rs2Option, Rs2StreamKind};
use realsense_rust::sensor::Sensor;
use whatsit::camera::driver::ExposureSearch;
use whatsit::camera::{Preset, Settings};
use whatsit::frame::RgbImage;

/// The colour sensor, if its exposure is yet to be locked at what the camera chooses.
pub struct Exposure {
    sensor: Option<Sensor>,
    search: Option<ExposureSearch>,
}

fn sensor_of(device: &Device, stream: Rs2StreamKind) -> Option<Sensor> {
    device
        .sensors()
        .into_iter()
        .find(|sensor| sensor.stream_profiles().iter().any(|profile| profile.kind() == stream))
}

/// An option that the camera refuses is a warning: a picture is better than none.
pub fn apply(device: &Device, settings: &Settings, warnings: &mut Vec<String>) -> Exposure {
    let wanted = &settings.realsense;
    let mut set = |sensor: &mut Sensor, option: Rs2Option, value: Option<f32>| {
        if let Some(value) = value
            && let Err(error) = sensor.set_option(option, value)
        {
            let range = sensor
                .get_option_range(option)
                .map(|range| format!(", which runs from {} to {}", range.min, range.max));
            warnings.push(format!("{option:?}{} was not set to {value}: {error}", range.unwrap_or_default()));
        }
    };
    if let Some(mut depth) = sensor_of(device, Rs2StreamKind::Depth) {
        // The preset comes first, since it resets the laser.
        let preset =
            wanted.preset.or(depth.supports_option(Rs2Option::VisualPreset).then_some(Preset::Default));
        set(&mut depth, Rs2Option::VisualPreset, preset.map(|preset| f32::from(preset as u8)));
        set(&mut depth, Rs2Option::LaserPower, wanted.laser_power_mw);
    }
    let Some(mut colour) = sensor_of(device, Rs2StreamKind::Color) else {
        return Exposure { sensor: None, search: None };
    };
    // A D405 takes colour with its depth sensor, which counts in microseconds and not in hundreds of them.
    let step_us = if colour.supports_option(Rs2Option::DepthUnits) { 1.0 } else { 100.0 };
    let is_manual = wanted.exposure_us.is_some() || wanted.gain.is_some();
    let options = [
        // Otherwise the frame rate drops in dim light.
        (
            Rs2Option::AutoExposurePriority,
            colour.supports_option(Rs2Option::AutoExposurePriority).then_some(0.0),
        ),
        (
            Rs2Option::PowerLineFrequency,
            wanted.mains_hz.map(|mains| if mains.hertz() == 50 { 1.0 } else { 2.0 }),
        ),
        (Rs2Option::EnableAutoExposure, Some(f32::from(!is_manual))),
        (Rs2Option::Exposure, wanted.exposure_us.map(|exposure_us| (exposure_us / step_us).round())),
        (Rs2Option::Gain, wanted.gain),
        (
            Rs2Option::EnableAutoWhiteBalance,
            Some(f32::from(wanted.white_balance_k.is_none() && !settings.lock_exposure)),
        ),
        (Rs2Option::WhiteBalance, wanted.white_balance_k),
    ];
    options.into_iter().for_each(|(option, value)| set(&mut colour, option, value));
    Exposure { sensor: (settings.lock_exposure && !is_manual).then_some(colour), search: None }
}

impl Exposure {
    /// Takes each picture once the automatic exposure has settled. False while the lock is still being found.
    pub fn is_ready(&mut self, rgb: &RgbImage) -> Result<bool> {
        let Some(sensor) = &mut self.sensor else { return Ok(true) };
        let Some(search) = &mut self.search else {
            sensor.set_option(Rs2Option::EnableAutoExposure, 0.0)?;
            self.search =
                Some(ExposureSearch::new(rgb, sensor.get_option(Rs2Option::Exposure).unwrap_or(156.0)));
            return Ok(false);
        };
        if let (Some(exposure), Some(range)) =
            (search.step(rgb), sensor.get_option_range(Rs2Option::Exposure))
        {
            sensor.set_option(Rs2Option::Exposure, exposure.round().clamp(range.min, range.max))?;
        }
        if search.is_done() {
            self.sensor = None;
        }
        Ok(false)
    }
}
