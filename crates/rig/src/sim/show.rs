//! What the simulated rig shows when nobody directs it.

use super::{Model, Scene, catalogue};
use whatsit_core::frame::View;

const ACT_SECS: f32 = 8.0;

/// Places on the table around the platter.
const PLACES_M: [[f32; 2]; 5] = [[-0.27, 0.12], [0.28, 0.13], [-0.24, -0.12], [0.25, -0.11], [0.0, -0.22]];

/// The bench with nothing on it.
pub fn bench() -> Scene {
    Scene::table().with_platter().with_wall(0.45).seen_from(0.85, 45.0, 0.0)
}

/// One object on the platter, which has turned by `angle_deg`.
pub fn on_platter(bench: Scene, model: &Model, angle_deg: f32) -> Scene {
    bench.with(model, [0.0, 0.0, Scene::PLATTER_HEIGHT_M], angle_deg)
}

/// Views of one object, evenly around it and from two heights, cut out by their true masks.
pub fn true_views(model: &Model, count: usize) -> Vec<View> {
    let view = |index: usize| {
        let camera = Scene::void().with_lens([160, 160], 570.0).seen_from(0.8, [35.0, 55.0][index % 2], 0.0);
        camera.with(model, [0.0; 3], 360.0 * index as f32 / count as f32).shoot(index as u64).view(1)
    };
    (0..count).filter_map(view).collect()
}

/// One object turns on the platter among five others. Every few seconds they all change.
pub fn at(secs: f32) -> Scene {
    let (act, objects) = ((secs / ACT_SECS) as usize, catalogue::objects());
    let cast = usual_cast(&objects, act);
    around_platter(on_platter(bench(), cast(0), 30.0 * secs), act, cast)
}

/// Like [`at`], with the platter turned further by `angle_deg`. `guest` stays in front, so that there is time to name it.
pub fn with_guest(guest: &Model, secs: f32, angle_deg: f32) -> Scene {
    let mut objects = catalogue::objects();
    objects.retain(|model| model.name != guest.name);
    let act = (secs / ACT_SECS) as usize;
    let cast =
        |role: usize| if role == PLACES_M.len() { guest } else { &objects[(act + 2 * role) % objects.len()] };
    around_platter(on_platter(bench(), cast(0), 30.0 * secs + angle_deg), act, cast)
}

/// One object on the platter, `offset_m` from its middle, among five others that stay.
pub fn turntable(model: &Model, offset_m: [f32; 2], elevation_deg: f32, angle_deg: f32) -> Scene {
    const ACT: usize = 2;
    let at_m = nalgebra::Rotation2::new(angle_deg.to_radians()) * nalgebra::Vector2::from(offset_m);
    let scene = bench().seen_from(0.85, elevation_deg, 0.0);
    let scene = scene.with(model, [at_m.x, at_m.y, Scene::PLATTER_HEIGHT_M], angle_deg);
    around_platter(scene, ACT, usual_cast(&catalogue::objects(), ACT))
}

/// `cast` gives the object for each place, counted from 1.
fn around_platter<'a>(scene: Scene, act: usize, cast: impl Fn(usize) -> &'a Model) -> Scene {
    (1..)
        .zip(PLACES_M)
        .fold(scene, |scene, (role, [x, y])| scene.with(cast(role), [x, y, 0.0], 50.0 * (act + role) as f32))
}

fn usual_cast<'a>(objects: &'a [Model], act: usize) -> impl Fn(usize) -> &'a Model {
    // Three has no factor in common with the number of objects, so none is in two places.
    move |role| &objects[(act + 3 * role) % objects.len()]
}
