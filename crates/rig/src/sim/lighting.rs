//! The light of a room: lamps with soft shadows, highlights, glare, and things mirrored in the table.

use fastrand::Rng;
use nalgebra::{Isometry3, Vector4};
use whatsit_core::frame::{Image, Vec3};

use super::noise::{Draw, hills, smooth_noise};
use super::render::Hit;
use super::{Finish, Scene};

/// A lamp's view of the scene is this many pixels square, and takes in 1.3 m of the table.
const SHADOW_MAP_PX: usize = 200;
const LAMP_DISTANCE_M: f32 = 2.0;
/// A point is in shadow if the lamp sees something this much nearer. It covers a shadow map's coarseness.
const SHADOW_BIAS_M: f32 = 0.008;

/// How a scene is lit.
#[derive(Clone, Debug)]
pub struct Lighting {
    /// The elevation and the azimuth of each lamp.
    lamps_deg: Vec<[f32; 2]>,
    /// The share of the light that comes from all round.
    ambient: f32,
    /// Of that light. The lamps are white.
    ambient_tint: Vec3,
    shadow_blur_px: usize,
    /// How much the light varies across the picture.
    unevenness: f32,
    /// The brightest of a lamp's broad reflection in the furniture, from 0 to 255.
    glare: f32,
    /// How much things darken the table close round them, and how much of their colour it mirrors.
    contact_shadow: f32,
    mirroring: f32,
    contact_px: usize,
    seed: u32,
}

impl Lighting {
    /// One of endlessly many rooms, from one hard lamp to diffuse daylight.
    pub fn random(rng: &mut Rng) -> Self {
        let (elevation_deg, azimuth_deg, spread) =
            (rng.between(35.0, 85.0), rng.within(180.0), rng.scaled(0.03, 1.0));
        let lamp = |_| {
            [
                (elevation_deg + rng.within(30.0 * spread)).clamp(25.0, 90.0),
                azimuth_deg + rng.within(150.0 * spread),
            ]
        };
        let lamps_deg = (0..3).map(lamp).collect();
        let warmth = rng.between(-0.12, 0.25);
        Self {
            lamps_deg,
            ambient: rng.between(0.3, 0.85),
            ambient_tint: Vec3::new(1.0 + warmth, 1.0 + rng.within(0.04), 1.0 - warmth),
            shadow_blur_px: rng.usize(1..5),
            unevenness: rng.between(0.0, 0.5),
            glare: if rng.chance(0.5) { rng.between(10.0, 130.0) } else { 0.0 },
            contact_shadow: rng.between(0.1, 1.0),
            mirroring: if rng.chance(0.3) { rng.between(0.05, 0.35) } else { 0.0 },
            contact_px: rng.usize(2..7),
            seed: rng.u32(..1 << 30),
        }
    }

    /// The colour of each pixel, from 0 to 255 and beyond.
    pub(super) fn shade(&self, scene: &Scene, hits: &Image<Hit>) -> Image<Vec3> {
        let ([width, height], lens) = (hits.size(), &scene.intrinsics);
        let lamps: Vec<Lamp> =
            self.lamps_deg.iter().map(|&angles_deg| Lamp::over(scene, angles_deg)).collect();
        // Shadows are soft, so every other pixel is enough.
        let lit = Image::from_fn(width.div_ceil(2), height.div_ceil(2), |x, y| {
            let hit = &hits[(2 * x, 2 * y)];
            let point = lens.backproject(2.0 * x as f32, 2.0 * y as f32, hit.z_m) + hit.normal * 0.003;
            lamps.iter().filter(|lamp| lamp.reaches(&point)).count() as f32 / lamps.len() as f32
        });
        let lit = lit.blurred(self.shadow_blur_px).blurred(1);
        let near_things = hits
            .map(|hit| {
                if hit.label == 0 || hit.finish == Finish::Glass {
                    Vector4::zeros()
                } else {
                    hit.albedo.push(1.0)
                }
            })
            .blurred(self.contact_px);
        let unevenness = hills(hits.size(), 230.0, self.seed);
        let glare = hills(hits.size(), 130.0, self.seed + 1);
        let up = scene.world_from_camera.inverse_transform_vector(&Vec3::z());
        let diffuse = |normal: &Vec3| {
            lamps.iter().map(|lamp| normal.dot(&lamp.direction).max(0.0)).sum::<f32>() / lamps.len() as f32
        };
        let on_table = diffuse(&up);

        Image::from_fn(width, height, |x, y| {
            let (hit, lit) = (&hits[(x, y)], lit[(x / 2, y / 2)]);
            let normal = if hit.finish == Finish::Glass { up } else { hit.normal };
            let from_lamps = (1.0 - self.ambient) * lit * diffuse(&normal) / on_table;
            let light = (self.ambient_tint * self.ambient * (0.8 + 0.2 * normal.dot(&up)))
                .add_scalar(from_lamps)
                * (1.0 + self.unevenness * (unevenness[(x, y)] - 0.6));
            let colour = hit.albedo.component_mul(&light);
            if hit.label != 0 {
                return self.finished(
                    colour,
                    hit,
                    &lens.backproject(x as f32, y as f32, 1.0).normalize(),
                    &lamps,
                );
            }
            // What darkens the table, and is mirrored in it, stands just above in the picture.
            let near = near_things[(x, y.saturating_sub(self.contact_px * 2 / 3))];
            let shade = self.contact_shadow * near.w;
            let darkened =
                colour.zip_map(&self.ambient_tint, |channel, tint| channel * (1.0 - shade / tint).max(0.1));
            let mirrored = darkened * (1.0 - self.mirroring * near.w) + near.xyz() * self.mirroring;
            mirrored.add_scalar(self.glare * glare[(x, y)].powi(4) * (0.5 + 0.5 * lit))
        })
    }

    /// Adds what a thing's surface reflects to its matte colour.
    fn finished(&self, colour: Vec3, hit: &Hit, ray: &Vec3, lamps: &[Lamp]) -> Vec3 {
        if hit.finish == Finish::Matte {
            return colour;
        }
        let facing = -hit.normal.dot(ray);
        let mirrored = ray + hit.normal * 2.0 * facing;
        let highlight = lamps.iter().map(|lamp| mirrored.dot(&lamp.direction).max(0.0).powi(32)).sum::<f32>();
        let room = smooth_noise(mirrored * 3.0 + ray * 25.0, self.seed);
        let colour = match hit.finish {
            Finish::Metal => colour * (0.1 + 1.8 * room * room),
            Finish::Glass => {
                colour.lerp(&Vec3::repeat(300.0 * room * room), 0.15 + 0.8 * (1.0 - facing).powi(2))
            }
            _ => colour,
        };
        colour.add_scalar(70.0 * highlight)
    }
}

/// A lamp, and the depths at which it sees the scene.
struct Lamp {
    /// Towards it, in the camera's frame.
    direction: Vec3,
    lamp_from_camera: Isometry3<f32>,
    view: Scene,
    hits: Image<Hit>,
}

impl Lamp {
    fn over(scene: &Scene, [elevation_deg, azimuth_deg]: [f32; 2]) -> Self {
        let mut view = scene
            .clone()
            .seen_from(LAMP_DISTANCE_M, elevation_deg, azimuth_deg)
            .with_lens([SHADOW_MAP_PX; 2], 1.5 * SHADOW_MAP_PX as f32);
        // A wall would put the whole table in the dark.
        view.placed.retain(|placed| placed.label != 0);
        let lamp_from_camera = view.world_from_camera.inv_mul(&scene.world_from_camera);
        let direction = lamp_from_camera.inverse_transform_vector(&-Vec3::z());
        Self { direction, lamp_from_camera, hits: view.hits(), view }
    }

    fn reaches(&self, point_in_camera: &Vec3) -> bool {
        let point = self.lamp_from_camera.transform_point(&(*point_in_camera).into()).coords;
        let [x, y] =
            self.view.intrinsics.project(&point).map(|along| ((along + 0.5) as usize).min(SHADOW_MAP_PX - 1));
        let hit = &self.hits[(x, y)];
        hit.z_m == 0.0 || hit.finish == Finish::Glass || hit.z_m > point.z - SHADOW_BIAS_M
    }
}
