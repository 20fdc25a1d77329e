//! Finds the surface that things stand on, and the things on it.
//!
//! All work is on the `grid`, a thinned frame. `planes`, `choice` and `table` find the table, and `bare` how it would
//! look if it were empty. `cues` says how each cell differs from that, and `foreground` which belong to things.
//! `pieces` cuts those small, `joining` puts them together again, and `things` drops the scraps. The last three
//! decisions are each a small `network`'s. `labels` goes back to the frame's pixels.

mod background;
mod bare;
mod bin;
mod blanks;
mod border;
mod choice;
mod colour;
mod cues;
mod fit;
mod foreground;
mod grid;
mod hull;
mod joining;
mod labels;
mod moments;
mod network;
mod outline;
mod pieces;
mod planes;
mod region;
mod table;
mod things;
mod twins;

use std::sync::Arc;

use serde::Deserialize;

pub use background::Background;
pub use fit::LITTER;
pub use network::Networks;
pub use outline::Outline;
pub use table::LARGEST_OBJECT_M;

use crate::frame::{Frame, Image, LabelImage, OrientedBox, Plane, Rect, Vec3, View};
use background::Remembered;
use cues::Cues;
use foreground::Evidence;
use grid::Grid;
use table::Table;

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

    /// A box that is drawn round the things may leave out the surface just under them.
    fn is_near(&self, point: &Vec3) -> bool {
        const MARGIN_M: f32 = 0.1;
        Self { min_m: self.min_m.map(|low| low - MARGIN_M), max_m: self.max_m.map(|high| high + MARGIN_M) }
            .contains(point)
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
    /// It has no height to speak of, so it may be a mark on what it lies on.
    pub is_flat: bool,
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
        self.segments.iter().map(|segment| self.view(frame, segment)).collect()
    }

    /// Where nothing in a segment's box has depth, what is around it gets the depth of its place on the table.
    pub fn view(&self, frame: &Frame, segment: &Segment) -> View {
        let view = frame.cut(&self.labels, segment.label, segment.bbox_px).expect("a segment has pixels");
        if view.depth().pixels().iter().any(|&depth| depth != 0) {
            return view;
        }
        let (steps, mask) =
            ((segment.bounds.centre_m.z / frame.intrinsics().depth_unit_m) as u16, view.mask());
        let mut depth = mask.map(|&is_thing| if is_thing { 0 } else { steps });
        // A phone may fill its box.
        depth[(0, 0)] = steps;
        let corner = [segment.bbox_px.x, segment.bbox_px.y];
        View::new(view.rgb().clone(), depth, mask.clone(), corner, *frame.intrinsics())
            .expect("it was a view before")
    }
}

/// Segments the frames of one camera, and remembers the surface from one to the next.
#[derive(Clone, Default)]
pub struct Segmenter {
    settings: Settings,
    background: Option<Arc<Remembered>>,
    /// `None` for those that are built in.
    networks: Option<Arc<Networks>>,
    outline: Option<Outline>,
    surface: Option<Surface>,
}

impl Segmenter {
    /// It starts without a background or an outline.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// With other networks than those that are built in, to try a new fit.
    pub fn with_networks(self, networks: Arc<Networks>) -> Self {
        Self { networks: Some(networks), ..self }
    }

    /// A background applies only to frames of the camera that it was taken with. Returns whether it is a new one.
    pub fn set_background(&mut self, background: Option<&Background>) -> bool {
        let grid = background.map(|background| Arc::new(Remembered::new(background)));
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
        let Some(evidence) = self.evidence(frame) else {
            let [width, height] = frame.depth().size();
            return Segmentation {
                surface: None,
                labels: Image::filled(width, height, 0),
                segments: Vec::new(),
            };
        };
        let mut things = things::find(&evidence, &self.networks.clone().unwrap_or_else(Networks::shipped));
        if let Some(workspace) = &self.settings.workspace {
            things.retain(|thing| workspace.contains(&thing.bounds.centre_m));
        }
        if let Some(outline) = self.outline_for(frame) {
            things.retain(|thing| {
                outline.contains(&evidence.table.plane(thing.on_platter).foot_m(&thing.bounds.centre_m))
            });
        }
        let (labels, segments) = labels::draw(frame, &evidence, &things);
        Segmentation { surface: self.surface, labels, segments }
    }

    /// Finds the surface, remembers it, and measures every cell against it.
    fn evidence(&mut self, frame: &Frame) -> Option<Evidence> {
        let (grid, before) = (Grid::new(frame.rgb(), frame.depth(), frame.intrinsics()), self.surface.take());
        let outline = self.outline_for(frame);
        let is_in_workspace = |point: &Vec3| {
            self.settings.workspace.is_none_or(|workspace| workspace.is_near(point))
                && outline.is_none_or(|outline| outline.contains(point))
        };
        let table = Table::find(&grid, before.as_ref(), is_in_workspace)?;
        let background = self.background.as_deref().filter(|background| background.grid.matches(&grid));
        let cues = Cues::new(&grid, &table, background)?;
        self.surface = Some(table.surface);
        Some(Evidence { grid, table, cues })
    }
}
