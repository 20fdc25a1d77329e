//! Where an object is, for a robot that has to reach for it.

use nalgebra::{Quaternion, Rotation3, UnitQuaternion};
use serde::{Deserialize, Serialize};

use crate::frame::{OrientedBox, Plane, Vec3};
use crate::pose::{Axis, Matrix, Pose};

/// The `[robot]` table of the config: the camera's pose in the robot's frame.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Mount")]
pub struct Robot(pub Pose);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mount {
    camera_position_m: [f32; 3],
    camera_rotation_xyzw: [f32; 4],
}

impl TryFrom<Mount> for Robot {
    type Error = &'static str;

    fn try_from(mount: Mount) -> Result<Self, Self::Error> {
        let rotation = Quaternion::from(mount.camera_rotation_xyzw);
        if (rotation.norm() - 1.0).abs() < 0.02
            && mount.camera_position_m.iter().all(|along| along.is_finite())
        {
            Ok(Self(Pose::from_parts(
                mount.camera_position_m.into(),
                UnitQuaternion::from_quaternion(rotation),
            )))
        } else {
            Err(
                "camera_rotation_xyzw has to be a quaternion of length 1, and camera_position_m three numbers",
            )
        }
    }
}

/// The table's frame has its origin below the camera, x to the camera's right, y away from it and z up.
pub fn camera_from_table(table: &Plane) -> Pose {
    Axis::through(table, &Vec3::zeros(), 0.0).camera_from_platter
}

/// Where an object is, for a robot that reaches for it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Placement {
    /// The oriented box: its origin is `position_m`, and x, y and z run along the sides of `size_m`.
    pub camera_from_box: Matrix,
    /// Null if no table is in view.
    pub on_table: Option<OnTable>,
    /// Null unless the config says where the camera is on the robot.
    pub robot: Option<ForRobot>,
}

/// In the table's frame: the origin is below the camera, x is to its right, y away from it and z up.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OnTable {
    /// Of the box's centre.
    pub position_m: [f32; 3],
    /// Of the box's longer level side, anticlockwise from x, from 0° to 180°.
    pub heading_deg: f32,
}

/// In the robot's frame.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ForRobot {
    /// Of the box's centre.
    pub position_m: [f32; 3],
    /// The oriented box, with the axes of `camera_from_box`.
    pub robot_from_box: Matrix,
}

impl Placement {
    /// `bounds` and `table` are in the camera's frame.
    pub fn new(bounds: &OrientedBox, table: Option<&Plane>, robot: Option<Robot>) -> Self {
        let [x, y, _] = bounds.axes;
        let camera_from_box = Pose::from_parts(
            bounds.centre_m.into(),
            Rotation3::from_basis_unchecked(&[x, y, x.cross(&y)]).into(),
        );
        let on_table = |table: &Plane| {
            let table_from_camera = camera_from_table(table).inverse();
            let along = table_from_camera * if x.dot(&table.normal).abs() < 0.7 { x } else { y };
            OnTable {
                position_m: (table_from_camera * camera_from_box).translation.vector.into(),
                heading_deg: along.y.atan2(along.x).to_degrees().rem_euclid(180.0),
            }
        };
        let for_robot = |Robot(robot_from_camera): Robot| {
            let robot_from_box = robot_from_camera * camera_from_box;
            ForRobot {
                position_m: robot_from_box.translation.vector.into(),
                robot_from_box: robot_from_box.into(),
            }
        };
        Self {
            camera_from_box: camera_from_box.into(),
            on_table: table.map(on_table),
            robot: robot.map(for_robot),
        }
    }
}
