//! Frames, views and the geometry that goes with them.

mod geometry;
mod image;
mod view;

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub(crate) use geometry::principal_axes;
pub use geometry::{OrientedBox, Plane, Vec3};
pub use image::{DepthImage, Image, LabelImage, Mask, Rect, RgbImage};
pub use view::View;

/// Why some images and intrinsics do not make a frame or a view.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The images are not of one size.
    #[error("colour is {}×{} but {other} is {}×{}; they must be aligned, pixel for pixel", rgb[0], rgb[1], size[0], size[1])]
    SizeMismatch {
        /// The colour image's width and height.
        rgb: [usize; 2],
        /// Which image differs from it.
        other: &'static str,
        /// That one's width and height.
        size: [usize; 2],
    },
    /// See [`Intrinsics::check`].
    #[error("{name} is {value}, but it must be {expected}")]
    BadIntrinsics {
        /// The key in `camera.json`.
        name: &'static str,
        /// What was given for it.
        value: f32,
        /// What it may be, in words.
        expected: &'static str,
    },
    /// A view needs at least one pixel.
    #[error("the mask is empty")]
    EmptyMask,
}

/// A pinhole camera and the unit of its depth image: the content of `camera.json`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intrinsics {
    /// The focal length across, in pixels.
    pub fx: f32,
    /// The focal length down, in pixels.
    pub fy: f32,
    /// The column of the optical axis. Pixels have their centres at whole numbers.
    pub cx: f32,
    /// The row of the optical axis.
    pub cy: f32,
    /// One step of the depth image: 0.001 for millimetres.
    pub depth_unit_m: f32,
}

impl Intrinsics {
    /// The point seen at a pixel, in the camera's frame: x right, y down, z forward.
    #[inline(always)]
    pub fn backproject(&self, x_px: f32, y_px: f32, z_m: f32) -> Vec3 {
        Vec3::new((x_px - self.cx) * z_m / self.fx, (y_px - self.cy) * z_m / self.fy, z_m)
    }

    /// The pixel at which a point in front of the camera is seen.
    pub fn project(&self, point: &Vec3) -> [f32; 2] {
        [self.cx + self.fx * point.x / point.z, self.cy + self.fy * point.y / point.z]
    }

    /// Refuses values that no camera has, such as a focal length in metres.
    pub fn check(&self) -> Result<(), Error> {
        const FOCAL: &str = "a focal length in pixels, from 20 to 20000";
        const CENTRE: &str = "a position in pixels, from -20000 to 20000";
        [
            ("fx", self.fx, 20.0..=2e4, FOCAL),
            ("fy", self.fy, 20.0..=2e4, FOCAL),
            ("cx", self.cx, -2e4..=2e4, CENTRE),
            ("cy", self.cy, -2e4..=2e4, CENTRE),
            ("depth_unit_m", self.depth_unit_m, 1e-6..=0.01, "metres per depth step: 0.001 for millimetres"),
        ]
        .into_iter()
        .find(|(_, value, range, _)| !range.contains(value))
        .map_or(Ok(()), |(name, value, _, expected)| Err(Error::BadIntrinsics { name, value, expected }))
    }
}

/// Aligned colour and depth, with intrinsics and the time of capture.
#[derive(Clone, Debug)]
pub struct Frame {
    rgb: RgbImage,
    depth: DepthImage,
    intrinsics: Intrinsics,
    /// When it was taken.
    pub time: SystemTime,
}

impl Frame {
    /// A frame captured now.
    pub fn new(rgb: RgbImage, depth: DepthImage, intrinsics: Intrinsics) -> Result<Self, Error> {
        require_same_size(&rgb, "depth", &depth)?;
        intrinsics.check()?;
        Ok(Self { rgb, depth, intrinsics, time: SystemTime::now() })
    }

    /// As large as [`Self::depth`].
    pub fn rgb(&self) -> &RgbImage {
        &self.rgb
    }

    /// In steps of [`Intrinsics::depth_unit_m`], with 0 for no reading.
    pub fn depth(&self) -> &DepthImage {
        &self.depth
    }

    /// They hold for both images.
    pub fn intrinsics(&self) -> &Intrinsics {
        &self.intrinsics
    }

    /// The whole picture.
    pub fn bounds(&self) -> Rect {
        Rect { x: 0, y: 0, width: self.rgb.width(), height: self.rgb.height() }
    }

    /// The point seen at a pixel, if that has depth.
    #[inline(always)]
    pub fn point(&self, (x, y): (usize, usize)) -> Option<Vec3> {
        let z_m = f32::from(self.depth[(x, y)]) * self.intrinsics.depth_unit_m;
        (z_m > 0.0).then(|| self.intrinsics.backproject(x as f32, y as f32, z_m))
    }

    /// The last of some frames of a still scene, with their median depth. A pixel needs `least` readings to have any.
    pub fn median(frames: &[&Self], least: usize) -> Option<Self> {
        let last = *frames.last()?;
        let alike = frames
            .iter()
            .filter(|frame| frame.depth.size() == last.depth.size() && frame.intrinsics == last.intrinsics);
        let depths: Vec<&[u16]> = alike.map(|frame| frame.depth.pixels()).collect();
        let (mut median, mut readings) = (last.clone(), Vec::new());
        for (pixel, depth) in median.depth.pixels_mut().iter_mut().enumerate() {
            readings.clear();
            readings.extend(depths.iter().map(|depths| depths[pixel]).filter(|&depth| depth != 0));
            readings.sort_unstable();
            *depth = match readings.len() {
                count if count < least.max(1) => 0,
                // Always taking the upper of two middle readings would push every surface back.
                count => readings[(count - pixel % 2) / 2],
            };
        }
        Some(median)
    }

    /// Cuts out the pixels of a mask of the whole frame.
    pub fn masked(&self, mask: &Mask) -> Result<View, Error> {
        require_same_size(&self.rgb, "the mask", mask)?;
        let bbox = mask.bounds().ok_or(Error::EmptyMask)?;
        View::new(
            self.rgb.crop(bbox),
            self.depth.crop(bbox),
            mask.crop(bbox),
            [bbox.x, bbox.y],
            self.intrinsics,
        )
    }

    /// Cuts out the pixels within `bbox_px` that carry `label`.
    pub fn cut(&self, labels: &LabelImage, label: u16, bbox_px: Rect) -> Result<View, Error> {
        let mask = labels.crop(bbox_px).map(|&pixel| pixel == label);
        let origin_px = [bbox_px.x, bbox_px.y];
        View::new(self.rgb.crop(bbox_px), self.depth.crop(bbox_px), mask, origin_px, self.intrinsics)
    }
}

fn require_same_size<T>(rgb: &RgbImage, other: &'static str, image: &Image<T>) -> Result<(), Error> {
    if rgb.size() == image.size() {
        Ok(())
    } else {
        Err(Error::SizeMismatch { rgb: rgb.size(), other, size: image.size() })
    }
}
