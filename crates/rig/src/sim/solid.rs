//! Convex solids, and where a ray meets them.

use nalgebra::{Affine3, Isometry3, Matrix4, Point3, UnitQuaternion};

use super::Paint;
use whatsit_core::frame::Vec3;

/// A shape within the cube from -1 to 1.
#[derive(Clone, Copy, Debug)]
enum Shape {
    Cube,
    /// The points with x² + y² + a·z² + b·z + c ≤ 0.
    Revolved {
        a: f32,
        b: f32,
        c: f32,
    },
}

/// A convex solid. Each starts out standing on the origin.
#[derive(Clone, Copy, Debug)]
pub struct Solid {
    shape: Shape,
    model_from_unit: Affine3<f32>,
}

impl Solid {
    fn new(shape: Shape, size_m: [f32; 3]) -> Self {
        let half = Vec3::from(size_m) / 2.0;
        let matrix = Matrix4::new_nonuniform_scaling(&half).append_translation(&(Vec3::z() * half.z));
        Self { shape, model_from_unit: Affine3::from_matrix_unchecked(matrix) }
    }

    /// With these sides along x, y and z.
    pub fn cuboid(size_m: [f32; 3]) -> Self {
        Self::new(Shape::Cube, size_m)
    }

    /// Upright.
    pub fn cylinder(diameter_m: f32, height_m: f32) -> Self {
        Self::new(Shape::Revolved { a: 0.0, b: 0.0, c: -1.0 }, [diameter_m, diameter_m, height_m])
    }

    /// With these diameters along x, y and z.
    pub fn ellipsoid(size_m: [f32; 3]) -> Self {
        Self::new(Shape::Revolved { a: 1.0, b: 0.0, c: -1.0 }, size_m)
    }

    /// The outside of a bowl: a paraboloid with a flat foot.
    pub fn dish(diameter_m: f32, height_m: f32) -> Self {
        Self::new(Shape::Revolved { a: 0.0, b: -0.42, c: -0.58 }, [diameter_m, diameter_m, height_m])
    }

    /// The outside of a cup, whose foot is `foot_share` as wide as its rim.
    pub fn tapered(diameter_m: f32, height_m: f32, foot_share: f32) -> Self {
        let b = (foot_share * foot_share - 1.0) / 2.0;
        Self::new(Shape::Revolved { a: 0.0, b, c: -1.0 - b }, [diameter_m, diameter_m, height_m])
    }

    /// A cylinder from one point to another.
    pub fn rod(from_m: Vec3, to_m: Vec3, diameter_m: f32) -> Self {
        let along = to_m - from_m;
        let turn = UnitQuaternion::rotation_between(&Vec3::z(), &along).unwrap_or_default();
        Self::cylinder(diameter_m, along.norm()).transformed(&Isometry3::from_parts(from_m.into(), turn))
    }

    /// Turns the solid about the z axis.
    pub fn turned(self, angle_deg: f32) -> Self {
        self.transformed(&Isometry3::rotation(Vec3::z() * angle_deg.to_radians()))
    }

    /// Shifts the solid along x, y and z.
    pub fn moved(self, by_m: [f32; 3]) -> Self {
        self.transformed(&Isometry3::new(by_m.into(), Vec3::zeros()))
    }

    /// Turns the solid about the x axis.
    pub fn tipped(self, angle_deg: f32) -> Self {
        self.transformed(&Isometry3::rotation(Vec3::x() * angle_deg.to_radians()))
    }

    pub(super) fn transformed(self, motion: &Isometry3<f32>) -> Self {
        Self { model_from_unit: motion * self.model_from_unit, ..self }
    }

    pub(super) fn corners(&self) -> [Vec3; 8] {
        let side = |corner: usize, bit: usize| if corner >> bit & 1 == 0 { -1.0 } else { 1.0 };
        std::array::from_fn(|i| {
            (self.model_from_unit * Point3::new(side(i, 0), side(i, 1), side(i, 2))).coords
        })
    }

    /// Points of its surface, whose convex hull is nearly all of it.
    pub(super) fn extremes(&self) -> Vec<Vec3> {
        const AROUND: usize = 16;
        let Shape::Revolved { a, b, c } = self.shape else { return self.corners().into() };
        let levels: &[f32] = if a == 0.0 { &[-1.0, 1.0] } else { &[-1.0, -0.7, 0.0, 0.7, 1.0] };
        let ring = |z: f32| {
            let radius = (-(a * z * z + b * z + c)).max(0.0).sqrt();
            (0..AROUND).map(move |step| {
                let (sin, cos) = (step as f32 * std::f32::consts::TAU / AROUND as f32).sin_cos();
                (self.model_from_unit * Point3::new(radius * cos, radius * sin, z)).coords
            })
        };
        levels.iter().flat_map(|&z| ring(z)).collect()
    }

    /// Prepares for rays that start at the origin.
    pub(super) fn target(&self) -> Target {
        let unit_from_model = self.model_from_unit.inverse();
        Target {
            shape: self.shape,
            eye: (unit_from_model * Point3::origin()).coords,
            unit_from_model: unit_from_model.matrix().fixed_view::<3, 3>(0, 0).into(),
        }
    }
}

/// A painted solid, perhaps with another carved out of it.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub(super) solid: Solid,
    pub(super) cavity: Option<Solid>,
    pub(super) paint: Paint,
}

impl Part {
    /// Without a cavity.
    pub fn new(solid: Solid, paint: Paint) -> Self {
        Self { solid, cavity: None, paint }
    }

    /// With `cavity` cut out of it.
    pub fn hollowed(self, cavity: Solid) -> Self {
        Self { cavity: Some(cavity), ..self }
    }
}

/// A solid as the camera's rays meet it.
pub(super) struct Target {
    shape: Shape,
    eye: Vec3,
    unit_from_model: nalgebra::Matrix3<f32>,
}

impl Target {
    /// The multiples of `ray` at which it enters and leaves the solid.
    #[inline(always)]
    pub(super) fn span(&self, ray: &Vec3) -> Option<(f32, f32)> {
        let (eye, ray) = (&self.eye, self.unit_from_model * ray);
        let slab = |axis: usize| {
            let per_step = ray[axis].recip();
            let middle = -eye[axis] * per_step;
            (middle - per_step.abs(), middle + per_step.abs())
        };
        let both = |a: (f32, f32), b: (f32, f32)| (a.0.max(b.0), a.1.min(b.1));
        let sides = match self.shape {
            Shape::Cube => both(slab(0), slab(1)),
            Shape::Revolved { a, b, c } => {
                let square = (ray.x * ray.x + ray.y * ray.y + a * ray.z * ray.z).max(1e-6);
                let half_linear = eye.x * ray.x + eye.y * ray.y + (a * eye.z + b / 2.0) * ray.z;
                let constant = eye.x * eye.x + eye.y * eye.y + (a * eye.z + b) * eye.z + c;
                let discriminant = half_linear * half_linear - square * constant;
                if discriminant < 0.0 {
                    return None;
                }
                let root = discriminant.sqrt();
                ((-half_linear - root) / square, (-half_linear + root) / square)
            }
        };
        Some(both(sides, slab(2))).filter(|(enter, leave)| 0.0 < *enter && enter < leave)
    }

    /// The outward unit normal at a point of the surface.
    #[inline(always)]
    pub(super) fn normal(&self, point: &Vec3) -> Vec3 {
        let unit = self.eye + self.unit_from_model * point;
        let gradient = match self.shape {
            Shape::Revolved { a, b, .. } if unit.z.abs() < 0.999 => {
                Vec3::new(unit.x, unit.y, a * unit.z + b / 2.0)
            }
            Shape::Revolved { .. } => Vec3::z() * unit.z,
            Shape::Cube => Vec3::ith(unit.iamax(), unit[unit.iamax()]),
        };
        self.unit_from_model.tr_mul(&gradient).normalize()
    }
}
