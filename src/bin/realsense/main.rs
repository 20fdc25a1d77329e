//! The RealSense driver. whatsit starts it; see `whatsit::camera::wire`.

mod open;
mod options;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use realsense_rust::frame::{ColorFrame, CompositeFrame, DepthFrame, FrameEx, PixelKind};
use realsense_rust::kind::{Rs2DistortionModel, Rs2StreamKind};
use realsense_rust::pipeline::FrameWaitError;
use realsense_rust::processing_blocks::align::Align;
use whatsit::camera::driver::{self, Link, Undistortion};
use whatsit::camera::wire::{Counters, Order, Report};
use whatsit::frame::{Frame, Image, Intrinsics};

const WAIT: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_millis(1500);
const SILENCE: Duration = Duration::from_secs(8);
/// A camera's first frames are dark.
const WARM_UP_FRAMES: u32 = 30;

fn main() {
    driver::run(stream)
}

fn stream(order: &Order, link: &mut Link) -> Result<()> {
    let (mut pipeline, mut device) = open::start(order)?;
    let is_live = order.file.is_none();
    let mut exposure =
        is_live.then(|| options::apply(pipeline.profile().device(), &order.settings, &mut device.warnings));
    link.send(&Report::Opened(device.clone()))?;

    let mut align = Align::new(Rs2StreamKind::Color, 1)?;
    let mut lens: Option<Option<Undistortion>> = None;
    let (mut pairs, mut last_number, mut last_pair) = (0, None::<u64>, Instant::now());
    // Two free-running sensors are up to half a frame apart. The SDK fills a set with an older frame when one is late.
    let (mut allowed_skew, mut least_skew) = (0.75, f64::MAX);
    loop {
        ensure!(
            last_pair.elapsed() < SILENCE,
            "no colour and depth of one moment have come for {} seconds",
            SILENCE.as_secs()
        );
        let set = match pipeline.wait(Some(WAIT)) {
            Err(FrameWaitError::DidTimeoutBeforeFrameArrival) => continue,
            set => set.context("the camera failed")?,
        };
        let Some((colour, depth)) = halves(&set) else { continue };
        let skew = skew_in_frames(&colour, &depth);
        least_skew = least_skew.min(skew);
        // Some files hold no better pair. A still scene can do with one that is a little apart.
        if allowed_skew < least_skew && least_skew < 3.0 && last_pair.elapsed() > PATIENCE {
            allowed_skew = least_skew + 0.1;
            device.warnings.push(format!(
                "colour and depth are {least_skew:.1} frames apart, so what moves is seen wrongly"
            ));
            link.send(&Report::Opened(device.clone()))?;
        }
        if skew > allowed_skew {
            continue;
        }
        let depth_unit_m = depth.depth_units().context("the depth unit is unknown")?;
        let number = depth.frame_number();
        // A file loops, and need not number its frames one by one.
        let lost =
            last_number.replace(number).filter(|_| is_live).map_or(0, |last| number.saturating_sub(last + 1));
        let counters = Counters { numbers: [colour.frame_number(), number], lost };
        align.queue(set)?;
        let (_, depth) = halves(&align.wait(WAIT)?).context("aligning lost a frame")?;

        let frame = frame_of(&colour, &depth, depth_unit_m)?;
        (pairs, last_pair) = (pairs + 1, Instant::now());
        if let Some(exposure) = &mut exposure
            && (pairs < WARM_UP_FRAMES || !exposure.is_ready(frame.rgb())?)
        {
            continue;
        }
        if lens.is_none() {
            lens = Some(undistortion(&colour, frame.intrinsics())?);
        }
        let frame = match lens.as_ref().and_then(Option::as_ref) {
            Some(lens) => lens.apply(&frame)?,
            None => frame,
        };
        link.send(&Report::Frame(frame, counters))?;
    }
}

fn halves(set: &CompositeFrame) -> Option<(ColorFrame, DepthFrame)> {
    Some((set.frames_of_type().pop()?, set.frames_of_type().pop()?))
}

fn skew_in_frames(colour: &ColorFrame, depth: &DepthFrame) -> f64 {
    let fps = f64::from(depth.stream_profile().framerate().min(colour.stream_profile().framerate()));
    // Without the kernel's help, the two may be stamped by different clocks. Then the SDK's pairing has to do.
    let is_comparable = colour.timestamp_domain() == depth.timestamp_domain();
    if is_comparable { (colour.timestamp() - depth.timestamp()).abs() * fps / 1000.0 } else { 0.0 }
}

fn frame_of(colour: &ColorFrame, aligned: &DepthFrame, depth_unit_m: f32) -> Result<Frame> {
    let lens = colour.stream_profile().intrinsics()?;
    let rgb = colour.iter().map(|pixel| match pixel {
        PixelKind::Rgb8 { r, g, b }
        | PixelKind::Bgr8 { r, g, b }
        | PixelKind::Rgba8 { r, g, b, .. }
        | PixelKind::Bgra8 { r, g, b, .. } => Some([*r, *g, *b]),
        _ => None,
    });
    let rgb = rgb.collect::<Option<_>>().with_context(|| {
        format!("colour is {:?}, and RGB or BGR is needed", colour.stream_profile().format())
    })?;
    let depth = aligned.iter().map(|pixel| if let PixelKind::Z16 { depth } = pixel { *depth } else { 0 });
    let intrinsics =
        Intrinsics { fx: lens.fx(), fy: lens.fy(), cx: lens.ppx(), cy: lens.ppy(), depth_unit_m };
    Ok(Frame::new(
        Image::new(colour.width(), colour.height(), rgb),
        Image::new(aligned.width(), aligned.height(), depth.collect()),
        intrinsics,
    )?)
}

fn undistortion(colour: &ColorFrame, intrinsics: &Intrinsics) -> Result<Option<Undistortion>> {
    let distortion = colour.stream_profile().intrinsics()?.distortion();
    let is_modified = match distortion.model {
        Rs2DistortionModel::None => return Ok(None),
        Rs2DistortionModel::BrownConrady => false,
        Rs2DistortionModel::BrownConradyModified | Rs2DistortionModel::BrownConradyInverse => true,
        other => bail!("the lens model {other:?} is not supported"),
    };
    Ok(Undistortion::new(intrinsics, [colour.width(), colour.height()], distortion.coeffs, is_modified))
}
