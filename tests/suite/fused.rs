//! What `fused` excuses in a taught object's view, and what it never does.

use std::sync::Arc;

use whatsit_core::frame::{DepthImage, Image, Mask, View};
use whatsit_core::methods::{Fused, Method, Scores, Trained};
use whatsit_rig::sim::{Model, Paint, Pattern, Scene, catalogue, show};

const RED: [u8; 3] = [190, 36, 40];
const WHITE: [u8; 3] = [236, 234, 226];

/// The simulator's objects, each taught all round from two heights as the demo does it.
struct Taught {
    models: Vec<Model>,
    trained: Vec<Arc<Trained>>,
}

fn seen(model: &Model, distance_m: f32, elevation_deg: f32, heading_deg: f32) -> View {
    let scene = Scene::table().with_lens([320, 320], 570.0).seen_from(distance_m, elevation_deg, 0.0);
    scene.with(model, [0.0; 3], heading_deg).shoot(heading_deg as u64).view(1).unwrap()
}

fn learned(views: impl Iterator<Item = View>) -> Arc<Trained> {
    let method = Fused::new(None);
    Arc::new(method.train_object(&views.map(|view| method.describe(&view).unwrap()).collect::<Vec<_>>()))
}

fn all_round(model: &Model) -> impl Iterator<Item = View> {
    (0..20).map(|stop| seen(model, 0.8, [35.0, 58.0][stop / 10], 36.0 * stop as f32))
}

fn score(view: &View, trained: &[Arc<Trained>]) -> Scores {
    let method = Fused::new(None);
    method.score(&method.describe(view).unwrap(), trained, &[])
}

impl Taught {
    fn get() -> &'static Self {
        static TAUGHT: std::sync::LazyLock<Taught> = std::sync::LazyLock::new(|| {
            let models = catalogue::objects();
            Taught { trained: models.iter().map(|model| learned(all_round(model))).collect(), models }
        });
        &TAUGHT
    }

    fn name(&self, view: &View) -> Option<&str> {
        let scores = score(view, &self.trained);
        scores.doubt.is_none().then(|| self.models[scores.objects[0].0].name.as_str())
    }

    /// The objects that lose their name when `change` happens to a new view of each.
    fn lost_by(&self, change: impl Fn(&View) -> View) -> Vec<&str> {
        let is_lost =
            |model: &&Model| self.name(&change(&seen(model, 0.85, 45.0, 17.0))) != Some(&model.name);
        self.models.iter().filter(is_lost).map(|model| model.name.as_str()).collect()
    }
}

fn remade(view: &View, rgb: Image<[u8; 3]>, depth: DepthImage, mask: Mask) -> View {
    View::new(rgb, depth, mask, [view.bbox_px().x, view.bbox_px().y], *view.intrinsics()).unwrap()
}

fn without_depth(view: &View) -> View {
    let [width, height] = view.mask().size();
    let depth =
        Image::from_fn(width, height, |x, y| if view.mask()[(x, y)] { 0 } else { view.depth()[(x, y)] });
    remade(view, view.rgb().clone(), depth, view.mask().clone())
}

fn rolled(view: &View, angle_deg: f32) -> View {
    let [width, height] = view.mask().size().map(|side| side as f32);
    let (side, (sin, cos)) = (width.hypot(height), angle_deg.to_radians().sin_cos());
    let sources = Image::from_fn(side as usize, side as usize, |x, y| {
        let [dx, dy] = [x, y].map(|at| at as f32 - side / 2.0);
        let (x, y) = (width / 2.0 + cos * dx - sin * dy, height / 2.0 + sin * dx + cos * dy);
        ((0.0..width).contains(&x) && (0.0..height).contains(&y)).then_some((x as usize, y as usize))
    });
    remade(
        view,
        sources.map(|source| source.map_or([0; 3], |at| view.rgb()[at])),
        sources.map(|source| source.map_or(0, |at| view.depth()[at])),
        sources.map(|source| source.is_some_and(|at| view.mask()[at])),
    )
}

/// A third of its pixels are behind a straight edge.
fn a_third_hidden(view: &View, from_deg: f32) -> View {
    let (sin, cos) = from_deg.to_radians().sin_cos();
    let along = |(x, y): (usize, usize)| x as f32 * cos + y as f32 * sin;
    let mut places: Vec<f32> = view.mask().set_pixels().map(along).collect();
    places.sort_by(f32::total_cmp);
    let [width, height] = view.mask().size();
    let mask = Image::from_fn(width, height, |x, y| {
        view.mask()[(x, y)] && along((x, y)) >= places[places.len() / 3]
    });
    remade(view, view.rgb().clone(), view.depth().clone(), mask)
}

#[test]
fn a_rolled_camera_names_the_same_things() {
    for angle_deg in [30.0, 90.0, 135.0, 180.0] {
        assert_eq!(Taught::get().lost_by(|view| rolled(view, angle_deg)), [""; 0], "at {angle_deg}°");
    }
}

#[test]
fn dim_warm_light_changes_no_name() {
    let relit = |view: &View| {
        let rgb =
            view.rgb().map(|pixel| [0, 1, 2].map(|at| (f32::from(pixel[at]) * [0.8, 0.72, 0.62][at]) as u8));
        remade(view, rgb, view.depth().clone(), view.mask().clone())
    };
    assert_eq!(Taught::get().lost_by(relit), [""; 0]);
}

#[test]
fn most_things_are_named_with_a_third_hidden_and_none_wrongly() {
    let taught = Taught::get();
    let mut named = 0;
    for model in &taught.models {
        for from_deg in [0.0, 90.0, 180.0, 270.0] {
            let name = taught.name(&a_third_hidden(&seen(model, 0.85, 45.0, 17.0), from_deg));
            assert!(name.is_none_or(|name| name == model.name), "{} is taken for {name:?}", model.name);
            named += usize::from(name.is_some());
        }
    }
    assert!(named >= 32, "{named} of 40");
}

#[test]
fn a_thing_without_depth_is_taught_and_named_at_the_distance_of_its_surroundings() {
    let can = catalogue::object("soup can").unwrap();
    let view = without_depth(&seen(&can, 0.9, 45.0, 17.0));
    assert!(view.point_count() == 0 && view.is_usable());
    assert!((view.distance_m().unwrap() - 0.9).abs() < 0.1, "{:?}", view.distance_m());
    assert_eq!(score(&view, &[learned(all_round(&can).map(|view| without_depth(&view)))]).doubt, None);

    let blind = remade(&view, view.rgb().clone(), view.depth().map(|_| 0), view.mask().clone());
    assert!(!blind.is_usable() && Fused::new(None).describe(&blind).is_none());
}

#[test]
fn most_things_that_were_taught_from_one_height_are_named_from_another() {
    let mut lost = catalogue::objects();
    lost.retain(|model| {
        let trained = learned((0..10).map(|stop| seen(model, 0.8, 30.0, 36.0 * stop as f32)));
        score(&seen(model, 0.8, 60.0, 17.0), &[trained]).doubt.is_some()
    });
    // From above, a can is mostly a lid that was barely seen.
    assert!(lost.iter().all(|model| model.category == "can"), "{lost:?}");
}

#[test]
fn one_view_is_enough_to_name_a_thing_from_nearby() {
    let mug = catalogue::object("blue mug").unwrap();
    let trained = learned([seen(&mug, 0.8, 45.0, 0.0)].into_iter());
    assert!(Fused::new(None).is_sound(&trained));
    assert_eq!(score(&seen(&mug, 0.9, 50.0, 20.0), &[trained]).doubt, None);
}

#[test]
fn the_demos_objects_are_named_wherever_its_show_puts_them() {
    let taught = Taught::get();
    let mut names = Vec::new();
    for act in 0..10 {
        let shot = show::at(8.0 * act as f32 + 1.0).shoot(act as u64);
        for role in 0..6 {
            let truth = &taught.models[(act + 3 * role) % taught.models.len()].name;
            names.push((truth, taught.name(&shot.view(role as u16 + 1).unwrap())));
        }
    }
    names.retain(|&(truth, name)| name != Some(truth));
    assert!(names.len() <= 1, "of 60: {names:?}");
}

/// Near, and from far away and high up, where the most is excused.
fn assert_never_named(impostor: &Model, taught: &str) {
    let trained = [learned(all_round(&catalogue::object(taught).unwrap()))];
    for (distance_m, elevation_deg) in [(0.8, 45.0), (1.4, 75.0)] {
        let scores = score(&seen(impostor, distance_m, elevation_deg, 17.0), &trained);
        assert!(scores.doubt.is_some() && scores.confidence.unwrap() < 0.01, "{}: {scores:?}", impostor.name);
    }
}

#[test]
fn a_blue_ball_is_never_the_orange_one() {
    let paint = Paint::new([28, 120, 238], [16, 52, 120], Pattern::Spots { spacing_m: 0.014 });
    assert_never_named(&catalogue::ball("blue ball", 0.078, paint), "orange ball");
}

#[test]
fn a_can_of_half_or_twice_the_size_is_never_the_taught_one() {
    for (name, scale) in [("half", 0.5), ("twice", 2.0)] {
        let paint = Paint::new(RED, WHITE, Pattern::Label { from_m: 0.012 * scale, to_m: 0.055 * scale });
        assert_never_named(&catalogue::can(name, 0.068 * scale, 0.102 * scale, paint), "soup can");
    }
}

#[test]
fn views_that_are_added_to_a_pack_count_with_those_that_it_was_learned_from() {
    let (method, carton) = (Fused::new(None), catalogue::object("cereal box").unwrap());
    let side = |heading_deg: f32| seen(&carton, 0.8, 35.0, heading_deg);
    let front = learned([-10.0, 0.0, 10.0].into_iter().map(side));
    let narrow_side = [80.0, 90.0, 100.0].map(|heading_deg| method.describe(&side(heading_deg)).unwrap());
    let both = [Arc::new(method.extend(&front, &narrow_side))];
    assert!(method.is_sound(&both[0]));
    assert_eq!([5.0, 95.0].map(|heading_deg| score(&side(heading_deg), &both).doubt), [None; 2]);
}
