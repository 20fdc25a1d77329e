//! A simulated rig: a table, a platter and textured objects, seen by a Kinect-like camera.
//!
//! The world's origin is the middle of the table top, with x to the right, y away from the camera and z up.

pub mod catalogue;
pub mod clutter;
mod faults;
mod lighting;
mod noise;
mod paint;
mod render;
mod sensor;
pub mod show;
mod solid;
mod things;

use std::sync::Arc;

use nalgebra::{Isometry3, Point3, Rotation3};

pub use faults::Faults;
pub use lighting::Lighting;
pub use paint::{Finish, Paint, Pattern};
pub use render::Shot;
pub use solid::{Part, Solid};

use whatsit_core::frame::{Intrinsics, Vec3};
use whatsit_core::mesh::Mesh;
use whatsit_core::segment::LITTER;

/// The angle of the simulated platter, shared between the turntable that sets it and the camera that shows it.
#[derive(Clone, Default)]
pub struct Angle(Arc<parking_lot::Mutex<f64>>);

impl Angle {
    /// Anticlockwise, seen from above. It runs on past 360.
    pub fn degrees(&self) -> f64 {
        *self.0.lock()
    }

    /// Every clone sees the new angle.
    pub fn set_degrees(&self, degrees: f64) {
        *self.0.lock() = degrees;
    }
}

/// A rigid thing, modelled with its origin in the middle of its underside.
#[derive(Clone, Debug)]
pub struct Model {
    /// What it is taught as.
    pub name: String,
    /// Models of one category have one shape.
    pub category: String,
    /// They may overlap.
    pub parts: Vec<Part>,
    /// Beside the parts, or instead of them.
    pub scan: Option<Scan>,
}

impl Model {
    /// A scanned thing, in its mesh's own coordinates.
    pub fn scanned(name: &str, mesh: Arc<Mesh>) -> Self {
        let scan = Some(Scan { mesh, scale: 1.0, paint: None });
        Self { name: name.into(), category: name.into(), parts: Vec::new(), scan }
    }
}

/// A mesh as a part of a model.
#[derive(Clone)]
pub struct Scan {
    /// In metres, with z up.
    pub mesh: Arc<Mesh>,
    /// 1 for its true size.
    pub scale: f32,
    /// `None` for its own colours.
    pub paint: Option<Paint>,
}

impl std::fmt::Debug for Scan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Scan of {} triangles", self.mesh.triangles.len())
    }
}

#[derive(Clone, Debug)]
struct Placed {
    parts: Vec<Part>,
    scan: Option<Scan>,
    world_from_model: Isometry3<f32>,
    /// 0 for furniture.
    label: u16,
}

/// What the camera looks at, and from where.
#[derive(Clone, Debug)]
pub struct Scene {
    placed: Vec<Placed>,
    world_from_camera: Isometry3<f32>,
    size_px: [usize; 2],
    intrinsics: Intrinsics,
}

impl Scene {
    /// How far the top of [`Self::with_platter`]'s disc is above the table.
    pub const PLATTER_HEIGHT_M: f32 = 0.05;
    const PLATTER_DIAMETER_M: f32 = 0.26;

    /// Nothing at all, seen by a 640×480 camera 0.8 m away that looks down at 45°.
    pub fn void() -> Self {
        let intrinsics = Intrinsics { fx: 570.0, fy: 570.0, cx: 319.5, cy: 239.5, depth_unit_m: 0.001 };
        Self { placed: Vec::new(), world_from_camera: Isometry3::identity(), size_px: [640, 480], intrinsics }
            .seen_from(0.8, 45.0, 0.0)
    }

    /// An empty table of 1.2 by 0.9 m, above a floor.
    pub fn table() -> Self {
        let wood = Paint::new([168, 132, 96], [150, 114, 80], Pattern::Grain);
        Self::void()
            .with_furniture(Part::new(Solid::cuboid([1.2, 0.9, 0.03]).moved([0.0, 0.0, -0.03]), wood))
            .with_furniture(Part::new(
                Solid::cuboid([8.0, 8.0, 0.01]).moved([0.0, 0.0, -0.75]),
                Paint::plain([84, 88, 96]),
            ))
    }

    /// Adds a turntable in the middle of the table.
    pub fn with_platter(self) -> Self {
        let disc =
            Solid::cylinder(Self::PLATTER_DIAMETER_M, 0.01).moved([0.0, 0.0, Self::PLATTER_HEIGHT_M - 0.01]);
        self.with_furniture(Part::new(disc, Paint::plain([214, 214, 210]))).with_furniture(Part::new(
            Solid::cylinder(0.16, Self::PLATTER_HEIGHT_M - 0.01),
            Paint::plain([60; 3]),
        ))
    }

    /// Adds a wall that faces the camera, `distance_m` behind the middle of the table.
    pub fn with_wall(self, distance_m: f32) -> Self {
        let wall = Solid::cuboid([6.0, 0.02, 3.0]).moved([0.0, distance_m + 0.01, -0.75]);
        self.with_furniture(Part::new(wall, Paint::plain([205, 200, 188])))
    }

    /// Adds something that is not an object, given in the world's frame.
    pub fn with_furniture(mut self, part: Part) -> Self {
        self.placed.push(Placed {
            parts: vec![part],
            scan: None,
            world_from_model: Isometry3::identity(),
            label: 0,
        });
        self
    }

    /// Adds something that stands out and yet is no object, such as a cable or a hand. Its label is [`LITTER`].
    pub fn with_litter(mut self, part: Part) -> Self {
        self.placed.push(Placed {
            parts: vec![part],
            scan: None,
            world_from_model: Isometry3::identity(),
            label: LITTER,
        });
        self
    }

    /// Adds an object. In [`Shot::labels`], objects count from 1 in the order in which they were added.
    pub fn with(self, model: &Model, at_m: [f32; 3], heading_deg: f32) -> Self {
        self.with_posed(model, Isometry3::new(at_m.into(), Vec3::z() * heading_deg.to_radians()))
    }

    /// [`Self::with`], for an object that need not stand upright.
    pub fn with_posed(mut self, model: &Model, world_from_model: Isometry3<f32>) -> Self {
        let label =
            self.placed.iter().filter(|placed| ![0, LITTER].contains(&placed.label)).count() as u16 + 1;
        self.placed.push(Placed {
            parts: model.parts.clone(),
            scan: model.scan.clone(),
            world_from_model,
            label,
        });
        self
    }

    /// Aims the camera just above the middle of the table. At 90° of elevation it looks straight down.
    pub fn seen_from(mut self, distance_m: f32, elevation_deg: f32, azimuth_deg: f32) -> Self {
        let world_from_level = Rotation3::from_axis_angle(&Vec3::z_axis(), azimuth_deg.to_radians());
        let level_from_camera =
            Rotation3::from_axis_angle(&Vec3::x_axis(), (-90.0 - elevation_deg).to_radians());
        let rotation = world_from_level * level_from_camera;
        let eye = Point3::new(0.0, 0.0, 0.05) - rotation * Vec3::z() * distance_m;
        self.world_from_camera = Isometry3::from_parts(eye.into(), rotation.into());
        self
    }

    /// Turns the camera about its own axis.
    pub fn rolled(mut self, roll_deg: f32) -> Self {
        self.world_from_camera *= Isometry3::rotation(Vec3::z() * roll_deg.to_radians());
        self
    }

    /// Changes the camera's size and focal length.
    pub fn with_lens(mut self, size_px: [usize; 2], focal_px: f32) -> Self {
        let [cx, cy] = size_px.map(|side| (side as f32 - 1.0) / 2.0);
        self.intrinsics = Intrinsics { fx: focal_px, fy: focal_px, cx, cy, ..self.intrinsics };
        self.size_px = size_px;
        self
    }

    /// The true pose, for tests to check against.
    pub fn camera_from_world(&self) -> Isometry3<f32> {
        self.world_from_camera.inverse()
    }

    /// Where a point of the world is in the camera's frame.
    pub fn in_camera(&self, point_in_world: [f32; 3]) -> Vec3 {
        self.world_from_camera.inverse_transform_point(&point_in_world.into()).coords
    }
}
