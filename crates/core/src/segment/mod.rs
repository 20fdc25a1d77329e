//! Finds the surface that things stand on, and the objects on it.
//!
//! All work is on the image grid: `grid` thins the depth image, `planes` and `stage` find the table, the
//! platter and the walls, `relief` keeps what stands out, `regions` splits that at steps and concave creases,
//! `assemble` joins the pieces that cannot stand alone and parts `twins`, and `labels` goes back to the frame's pixels.

mod assemble;
mod background;
mod grid;
mod hull;
mod labels;
mod occlusion;
mod outline;
mod planes;
mod regions;
mod relief;
mod shape;
mod stage;
mod twins;

use std::sync::Arc;

use serde::Deserialize;

pub use background::Background;
pub use outline::Outline;
pub use stage::LARGEST_OBJECT_M;

use crate::frame::{Frame, Image, LabelImage, OrientedBox, Plane, Rect, Vec3, View};
use grid::Grid;
use relief::Relief;
use stage::Stage;

/// The `[segment]` table of the config.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `None` reports objects wherever they are.
    pub workspace: Option<Workspace>,
}

/// A box in the camera's frame. An object whose centre is outside it is not reported.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workspace {
    /// The least x, y and z.
    pub min_m: [f32; 3],
    /// The greatest x, y and z.
    pub max_m: [f32; 3],
}

impl Workspace {
    fn contains(&self, point: &Vec3) -> bool {
        (0..3).all(|axis| (self.min_m[axis]..=self.max_m[axis]).contains(&point[axis]))
    }
}

/// What things stand on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Surface {
    /// In the camera's frame.
    pub table: Plane,
    /// `None` if no raised disc is seen on the table.
    pub platter: Option<Platter>,
}

/// The top of a turntable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Platter {
    /// In the camera's frame.
    pub plane: Plane,
    /// On `plane`.
    pub centre_m: Vec3,
    /// Out to the rim.
    pub radius_m: f32,
}

/// One object in a frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// Its value in [`Segmentation::labels`].
    pub label: u16,
    /// Tight around its pixels.
    pub bbox_px: Rect,
    /// Upright on what it stands on.
    pub bounds: OrientedBox,
    /// Most of it is over the platter.
    pub on_platter: bool,
    /// It runs into the edge of what the camera sees.
    pub cut_off: bool,
}

/// The objects of one frame.
#[derive(Clone, Debug)]
pub struct Segmentation {
    /// `None` if the frame shows nothing to stand on; then there are no segments.
    pub surface: Option<Surface>,
    /// As large as the frame.
    pub labels: LabelImage,
    /// Labelled from 1, largest first.
    pub segments: Vec<Segment>,
}

impl Segmentation {
    /// The view of each segment, in order. `frame` is the one that was segmented.
    pub fn views(&self, frame: &Frame) -> Vec<View> {
        let cut = |segment: &Segment| {
            frame.cut(&self.labels, segment.label, segment.bbox_px).expect("a segment has pixels")
        };
        self.segments.iter().map(cut).collect()
    }
}

/// Segments the frames of one camera, and remembers the surface from one to the next.
#[derive(Clone, Default)]
pub struct Segmenter {
    settings: Settings,
    background: Option<Arc<Grid>>,
    outline: Option<Outline>,
    surface: Option<Surface>,
}

impl Segmenter {
    /// It starts without a background or an outline.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// A background applies only to frames of the camera that it was taken with. Returns whether it is a new one.
    pub fn set_background(&mut self, background: Option<&Background>) -> bool {
        let grid =
            background.map(|background| Arc::new(Grid::new(&background.depth, &background.intrinsics)));
        std::mem::replace(&mut self.background, grid) != self.background
    }

    /// Only what stands inside it is reported.
    pub fn set_outline(&mut self, outline: Option<Outline>) {
        self.outline = outline;
    }

    /// The outline, if it was drawn for this frame's camera.
    pub fn outline_for(&self, frame: &Frame) -> Option<&Outline> {
        self.outline.as_ref().filter(|outline| outline.intrinsics == *frame.intrinsics())
    }

    /// Those that it was made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whether one is set, for whichever camera.
    pub fn has_background(&self) -> bool {
        self.background.is_some()
    }

    /// Finds the objects that stand on the table or the platter.
    pub fn segment(&mut self, frame: &Frame) -> Segmentation {
        let grid = Grid::new(frame.depth(), frame.intrinsics());
        let stage = Stage::find(&grid, self.surface.as_ref());
        self.surface = stage.as_ref().map(|stage| stage.surface);
        let Some(stage) = stage else {
            let [width, height] = frame.depth().size();
            return Segmentation {
                surface: None,
                labels: Image::filled(width, height, 0),
                segments: Vec::new(),
            };
        };
        let background = self.background.as_deref().filter(|background| background.matches(&grid));
        let relief = Relief::new(&grid, &stage, background);
        let mut objects = assemble::objects(
            regions::split(&grid, &relief, &stage.surface.table.normal),
            &relief,
            &grid,
            &stage,
        );
        if let Some(workspace) = &self.settings.workspace {
            objects.retain(|object| workspace.contains(&object.bounds.centre_m));
        }
        if let Some(outline) = self.outline_for(frame) {
            let foot_m = |centre_m: Vec3| centre_m - stage.surface.table.normal * stage.height_m(&centre_m);
            objects.retain(|object| outline.contains(&foot_m(object.bounds.centre_m)));
        }
        let (labels, segments) = labels::draw(frame, &grid, &stage, &objects);
        Segmentation { surface: self.surface, labels, segments }
    }
}
