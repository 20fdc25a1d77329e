//! Where the camera was, found from the object's own shape and colours.
//!
//! `patch` prepares a view, and `fit` says how well two views agree at some poses and which way is better. On those
//! stand `turn` for two views, `orbit` for a whole pass, and `register` for two passes.

mod fit;
mod orbit;
mod patch;
mod register;
mod turn;

use nalgebra::{Isometry3, Matrix4, Rotation3, Translation3};
use serde::{Deserialize, Serialize};

pub use orbit::{Clock, Orbit, Stop};
pub use patch::Patch;
pub use register::{Posed, register};
pub use turn::Turn;

use crate::frame::{Plane, Vec3};

/// A rigid motion, in metres.
pub type Pose = Isometry3<f32>;

/// A [`Pose`] as files and the API have it: a 4×4 matrix, row by row, in metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Matrix(pub [[f32; 4]; 4]);

impl From<Pose> for Matrix {
    fn from(pose: Pose) -> Self {
        Self(pose.to_homogeneous().transpose().into())
    }
}

impl From<Matrix> for Pose {
    fn from(Matrix(rows): Matrix) -> Self {
        let matrix = Matrix4::from(rows).transpose();
        let mut rotation = nalgebra::UnitQuaternion::from(Rotation3::from_matrix_unchecked(
            matrix.fixed_view::<3, 3>(0, 0).into(),
        ));
        rotation.renormalize();
        Self::from_parts(Translation3::from(Vec3::from(matrix.fixed_view::<3, 1>(0, 3))), rotation)
    }
}

/// The line about which a platter turns.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// The platter's frame stands still. Its origin is on the platter, z is up and x is to the camera's right.
    pub camera_from_platter: Pose,
    /// How far the true axis may be from this one.
    pub error_m: f32,
}

impl Axis {
    /// The axis that is square to `plane` and passes through `point_m`.
    pub fn through(plane: &Plane, point_m: &Vec3, error_m: f32) -> Self {
        let [east, north] = plane.tangents();
        let origin_m = plane.foot_m(point_m);
        let rotation = Rotation3::from_basis_unchecked(&[east, north, plane.normal]);
        Self { camera_from_platter: Pose::from_parts(origin_m.into(), rotation.into()), error_m }
    }

    /// The pose of an object whose frame is the platter's at an angle of 0. Anticlockwise, seen from above.
    pub fn camera_from_object(&self, angle_deg: f32) -> Pose {
        self.camera_from_platter * Pose::rotation(Vec3::z() * angle_deg.to_radians())
    }

    /// The angle between the platter and the line from its middle to the camera.
    pub fn elevation_deg(&self) -> f32 {
        self.camera_from_platter.inverse().translation.vector.normalize().z.asin().to_degrees()
    }
}

/// The same angle, from −180° to 180°.
pub fn wrapped_deg(angle_deg: f32) -> f32 {
    (angle_deg + 180.0).rem_euclid(360.0) - 180.0
}
