//! Cuts the object of a capture out of a frame, or says why that would not give a clean view.

use super::pick::by_likelihood;
use super::{LeftOut, complete, flaws};
use crate::describe::{Appearance, MIN_POINTS};
use crate::frame::{DepthImage, Frame, Mask, Plane, Rect, RgbImage, Vec3, View};
use crate::library::{Stand, Tripod};
use crate::pose::Axis;
use crate::segment::{Platter, Segment, Segmentation, Segmenter, Settings};

/// Below this likeness of colours to every view so far, it is another object.
const LEAST_LIKENESS: f32 = 0.45;

/// The object in one frame.
pub(super) struct Cutout {
    /// Of the whole frame.
    pub mask: Mask,
    pub view: View,
    pub stand: Stand,
    pub tripod: Tripod,
}

/// Cuts one object out of the frames of one camera position.
pub(super) struct Cutter {
    segmenter: Segmenter,
    /// Once seen it stays, although the object may hide most of it.
    platter: Option<Platter>,
    /// The colours of the views that were kept.
    looks: Vec<Vec<f32>>,
    /// Of the latest frame that gave a view.
    clean_depth: Option<DepthImage>,
    pub empty_platter: Option<RgbImage>,
    /// From the latest frame that showed a table.
    pub tripod: Option<Tripod>,
    /// A part of the object will do.
    pub may_be_cut_off: bool,
}

impl Cutter {
    /// With a picture of the empty platter, masks are completed from colour.
    pub fn new(settings: Settings, empty_platter: Option<RgbImage>) -> Self {
        Self {
            segmenter: Segmenter::new(settings),
            platter: None,
            looks: Vec::new(),
            clean_depth: None,
            empty_platter,
            tripod: None,
            may_be_cut_off: false,
        }
    }

    /// From now on, only what is like this view or the others that were remembered is cut out.
    pub fn remember(&mut self, view: &View) {
        self.looks.extend(colours(view));
    }

    /// Forgets how the object has looked so far.
    pub fn forget(&mut self) {
        self.looks.clear();
    }

    /// The object in `frame`, or why the frame gives no view.
    pub fn cut(&mut self, frame: &Frame) -> Result<Cutout, LeftOut> {
        // What is too near has no depth, and so looks like anything but that.
        self.find(frame).map_err(|reason| if flaws::is_blinded(frame) { LeftOut::TooClose } else { reason })
    }

    fn find(&mut self, frame: &Frame) -> Result<Cutout, LeftOut> {
        let mut segmentation = self.segmenter.segment(frame);
        // Platters carry tape and markers.
        segmentation.segments.retain(|segment| !segment.is_flat);
        let surface = segmentation.surface.ok_or(LeftOut::NoTable)?;
        let tripod = Tripod::over(&surface.table);
        let has_stayed = self.tripod.replace(tripod).is_some_and(|before| before.is_like(&tripod));
        self.platter = surface.platter.or(self.platter.filter(|_| has_stayed));
        let (stand, parts) = match self.platter {
            Some(platter) => on_platter(&platter, &segmentation),
            None => self.on_table(frame, &surface.table, &segmentation)?,
        };
        let stand = levelled(stand, frame);
        let (plane, labels) = (stand.plane(), &segmentation.labels);
        let mut mask = Mask::filled(labels.width(), labels.height(), false);
        for part in &parts {
            for at in part.bbox_px.pixels().filter(|&at| labels[at] == part.label) {
                mask[at] = frame.point(at).is_none_or(|point| plane.height_m(&point) > 0.002);
            }
        }
        if flaws::is_too_close(frame, &mask) {
            return Err(LeftOut::TooClose);
        }
        let is_cut_off = parts.iter().any(|part| part.cut_off);
        // Without a platter, an arm cannot be told from an object that runs out of the frame.
        if (self.platter.is_some() || !is_cut_off)
            && flaws::is_handled(frame, &mask, &stand, self.clean_depth.as_ref())
        {
            return Err(LeftOut::Hand);
        }
        complete::add_what_has_no_depth(&mut mask, frame, &stand, self.empty_platter.as_ref());
        let view = frame.masked(&mask).map_err(|_| LeftOut::EmptyPlatter)?;
        let (bbox, [width, height]) = (view.bbox_px(), mask.size());
        let is_at_edge =
            bbox.x == 0 || bbox.y == 0 || bbox.columns().end == width || bbox.rows().end == height;
        if (is_cut_off || is_at_edge) && !self.may_be_cut_off {
            Err(LeftOut::CutOff)
        } else if view.mask().count() < 2 * MIN_POINTS {
            Err(LeftOut::TooSmall)
        } else if self.likeness(&view) < LEAST_LIKENESS {
            Err(LeftOut::AnotherObject)
        } else {
            self.clean_depth = Some(frame.depth().clone());
            Ok(Cutout { mask, view, stand, tripod })
        }
    }

    /// Of the things near the middle of the picture, the first that is like the object.
    fn on_table<'a>(
        &self,
        frame: &Frame,
        table: &Plane,
        segmentation: &'a Segmentation,
    ) -> Result<(Stand, Vec<&'a Segment>), LeftOut> {
        let segments = by_likelihood(frame, segmentation);
        let is_like = |segment: &&&Segment| {
            frame
                .cut(&segmentation.labels, segment.label, segment.bbox_px)
                .is_ok_and(|view| self.likeness(&view) > 0.7)
        };
        let main = *segments.iter().take(4).find(is_like).or(segments.first()).ok_or(LeftOut::Empty)?;
        let centre_m = table.foot_m(&main.bounds.centre_m);
        let stand = Stand { normal: table.normal.into(), centre_m: centre_m.into(), platter_radius_m: None };
        // A jointed thing may come in pieces, one above the other.
        let is_part =
            |segment: &&Segment| stand.reach_m(&segment.bounds.centre_m) < 0.4 * main.bounds.size_m[1];
        Ok((stand, segments.into_iter().filter(is_part).collect()))
    }

    /// From 0 to 1.
    fn likeness(&self, view: &View) -> f32 {
        let Some(own) = (!self.looks.is_empty()).then(|| colours(view)).flatten() else { return 1.0 };
        self.looks.iter().map(|look| look.iter().zip(&own).map(|(a, b)| a * b).sum()).fold(0.0, f32::max)
    }
}

fn colours(view: &View) -> Option<Vec<f32>> {
    Some(Appearance::of(view)?.colour)
}

/// All that is on the platter is one object, however it was segmented.
fn on_platter<'a>(platter: &Platter, segmentation: &'a Segmentation) -> (Stand, Vec<&'a Segment>) {
    let stand = Stand {
        normal: platter.plane.normal.into(),
        centre_m: platter.centre_m.into(),
        platter_radius_m: Some(platter.radius_m),
    };
    let is_on_it = |segment: &&Segment| {
        let centre_m = &segment.bounds.centre_m;
        segment.on_platter
            || (stand.reach_m(centre_m) < platter.radius_m && platter.plane.height_m(centre_m) > 0.0)
    };
    (stand, segmentation.segments.iter().filter(is_on_it).collect())
}

/// Fits the stand's plane again to every pixel of it. A tenth of a degree moves the camera's pose by a millimetre.
fn levelled(stand: Stand, frame: &Frame) -> Stand {
    let radius_m = stand.platter_radius_m.map_or(0.2, |radius_m| 0.9 * radius_m);
    let mut points: Vec<Vec3> = frame
        .bounds()
        .pixels()
        .filter_map(|at| frame.point(at))
        .filter(|point| stand.reach_m(point) < radius_m)
        .collect();
    let mut plane = stand.plane();
    for tolerance_m in [0.005, 0.003, 0.003] {
        points.retain(|point| plane.height_m(point).abs() < tolerance_m);
        plane = Plane::fit(&points)
            .filter(|fit| points.len() > 500 && fit.normal.dot(&plane.normal) > 0.999)
            .unwrap_or(plane);
    }
    Stand { normal: plane.normal.into(), centre_m: plane.foot_m(&stand.centre_m.into()).into(), ..stand }
}

/// The axis as one frame suggests it. The rim of a platter gives it roughly, and a mere object hardly at all.
pub(super) fn axis_of(stand: &Stand) -> Axis {
    Axis::through(
        &stand.plane(),
        &stand.centre_m.into(),
        if stand.platter_radius_m.is_some() { 0.01 } else { 0.06 },
    )
}

/// What can be seen of the platter, well away from the object in `bbox_px` and from the rim, where colours mix.
pub(super) fn bare_platter(frame: &Frame, bbox_px: Rect, stand: &Stand) -> Option<View> {
    let (plane, radius_m, [width, height]) = (stand.plane(), stand.platter_radius_m?, frame.depth().size());
    let taken = bbox_px.grown(8, [width, height]);
    let is_bare = |x: usize, y: usize| {
        let is_on_it =
            |point: Vec3| plane.height_m(&point).abs() < 0.005 && stand.reach_m(&point) < 0.95 * radius_m;
        !(taken.columns().contains(&x) && taken.rows().contains(&y))
            && frame.point((x, y)).is_some_and(is_on_it)
    };
    frame.masked(&Mask::from_fn(width, height, is_bare)).ok()
}
