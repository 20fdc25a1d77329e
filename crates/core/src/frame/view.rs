use super::{DepthImage, Error, Intrinsics, Mask, Rect, RgbImage, Vec3, require_same_size};

/// Fewer pixels than this say nothing of what a thing is.
const MIN_AREA_PX: usize = 32;
/// Where less of an object than this has depth, the readings are mostly strays along its outline.
const MIN_SHARE_WITH_DEPTH: f32 = 0.05;

/// One object cut from a frame, cropped to its mask.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    rgb: RgbImage,
    depth: DepthImage,
    mask: Mask,
    origin_px: [usize; 2],
    intrinsics: Intrinsics,
}

impl View {
    /// `origin_px` is the images' top left corner in the frame that `intrinsics` describe.
    pub fn new(
        rgb: RgbImage,
        depth: DepthImage,
        mask: Mask,
        origin_px: [usize; 2],
        intrinsics: Intrinsics,
    ) -> Result<Self, Error> {
        require_same_size(&rgb, "depth", &depth)?;
        require_same_size(&rgb, "the mask", &mask)?;
        intrinsics.check()?;
        let tight = mask.bounds().ok_or(Error::EmptyMask)?;
        if [tight.width, tight.height] == mask.size() {
            return Ok(Self { rgb, depth, mask, origin_px, intrinsics });
        }
        Ok(Self {
            rgb: rgb.crop(tight),
            depth: depth.crop(tight),
            mask: mask.crop(tight),
            origin_px: [origin_px[0] + tight.x, origin_px[1] + tight.y],
            intrinsics,
        })
    }

    /// All of [`Self::bbox_px`], with the background that is in it.
    pub fn rgb(&self) -> &RgbImage {
        &self.rgb
    }

    /// Like [`Self::rgb`], in steps of [`Intrinsics::depth_unit_m`], with 0 for no reading.
    pub fn depth(&self) -> &DepthImage {
        &self.depth
    }

    /// It touches all four sides.
    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    /// The intrinsics of the whole frame.
    pub fn intrinsics(&self) -> &Intrinsics {
        &self.intrinsics
    }

    /// The view's place in its frame.
    pub fn bbox_px(&self) -> Rect {
        let [x, y] = self.origin_px;
        Rect { x, y, width: self.mask.width(), height: self.mask.height() }
    }

    /// The object's point at a pixel of the view, unless that is background or has no depth.
    #[inline(always)]
    pub fn point(&self, x: usize, y: usize) -> Option<Vec3> {
        let depth = self.depth[(x, y)];
        (self.mask[(x, y)] && depth != 0).then(|| {
            let z_m = f32::from(depth) * self.intrinsics.depth_unit_m;
            self.intrinsics.backproject((self.origin_px[0] + x) as f32, (self.origin_px[1] + y) as f32, z_m)
        })
    }

    /// How many of the object's pixels have depth.
    pub fn point_count(&self) -> usize {
        self.mask
            .pixels()
            .iter()
            .zip(self.depth.pixels())
            .filter(|&(&set, &depth)| set & (depth != 0))
            .count()
    }

    /// `None` if no pixel of the object has depth.
    pub fn median_depth_m(&self) -> Option<f32> {
        let pixels = self.mask.pixels().iter().zip(self.depth.pixels());
        self.median_m(pixels.filter(|&(&is_object, _)| is_object).map(|(_, &depth)| depth))
    }

    /// How far away the object is, along the optical axis. Glass, black and shiny things give next to no depth, and
    /// are taken to be as far as what is around them. `None` if nothing in the view's box has depth.
    pub fn distance_m(&self) -> Option<f32> {
        if self.point_count() as f32 >= MIN_SHARE_WITH_DEPTH * self.mask.count() as f32 {
            self.median_depth_m()
        } else {
            self.median_m(self.depth.pixels().iter().copied())
        }
    }

    /// Whether it shows enough to be taught or named: some pixels, and a [distance](Self::distance_m).
    pub fn is_usable(&self) -> bool {
        self.mask.count() >= MIN_AREA_PX && self.depth.pixels().iter().any(|&depth| depth != 0)
    }

    fn median_m(&self, depths: impl Iterator<Item = u16>) -> Option<f32> {
        let mut readings: Vec<u16> = depths.filter(|&depth| depth != 0).collect();
        let middle = readings.len().checked_sub(1)? / 2;
        Some(f32::from(*readings.select_nth_unstable(middle).1) * self.intrinsics.depth_unit_m)
    }

    /// The object's points, thinned evenly to about `most` if there are more.
    pub fn sample_points(&self, most: usize) -> Vec<Vec3> {
        let stride = (self.point_count() as f32 / most as f32).sqrt().round().max(1.0) as usize;
        let columns = (0..self.mask.width()).step_by(stride);
        (0..self.mask.height())
            .step_by(stride)
            .flat_map(|y| columns.clone().filter_map(move |x| self.point(x, y)))
            .collect()
    }
}
