//! The objects of the simulated rig.

use fastrand::Rng;

use super::{Model, Paint, Part, Pattern, Solid};

const WHITE: [u8; 3] = [236, 234, 226];

/// Ten objects in five categories.
pub fn objects() -> Vec<Model> {
    let label = |from_m: f32, to_m: f32| Pattern::Label { from_m, to_m };
    let stripes = |period_m: f32| Pattern::Stripes { period_m };
    let spots = |spacing_m: f32| Pattern::Spots { spacing_m };
    let checks = |side_m: f32| Pattern::Checks { side_m };
    vec![
        mug("blue mug", 0.082, 0.095, Paint::new([40, 78, 176], WHITE, stripes(0.03))),
        mug("spotted mug", 0.09, 0.08, Paint::new(WHITE, [200, 48, 44], spots(0.022))),
        carton(
            "cereal box",
            [0.14, 0.05, 0.19],
            Paint::new([236, 184, 36], [180, 40, 32], label(0.06, 0.15)),
        ),
        carton("tea box", [0.12, 0.07, 0.07], Paint::new([36, 120, 72], [190, 216, 150], checks(0.02))),
        can("soup can", 0.068, 0.102, Paint::new([190, 36, 40], WHITE, label(0.012, 0.055))),
        can("coffee can", 0.1, 0.13, Paint::new([70, 44, 30], [214, 168, 72], stripes(0.045))),
        ball("orange ball", 0.078, Paint::new([238, 120, 28], [120, 52, 16], spots(0.014))),
        ball("purple ball", 0.1, Paint::new([120, 60, 168], [230, 220, 90], stripes(0.026))),
        bowl("teal bowl", 0.15, 0.06, Paint::new([36, 156, 160], WHITE, stripes(0.02))),
        bowl("pink bowl", 0.13, 0.065, Paint::new([228, 130, 164], [110, 40, 76], spots(0.02))),
    ]
}

/// The one of [`objects`] with this name.
pub fn object(name: &str) -> Option<Model> {
    objects().into_iter().find(|model| model.name == name)
}

/// The one of [`objects`] with this name, or else one that the name alone decides.
pub fn any(name: &str) -> Model {
    let number = name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(131).wrapping_add(byte.into()));
    object(&name.trim().to_lowercase()).unwrap_or_else(|| random(number.into()))
}

/// One of endlessly many objects, in 51 categories. Those of a category have one shape and like sizes.
pub fn random(number: u64) -> Model {
    let kind = number % 51;
    let (mut of_kind, mut rng) = (Rng::with_seed(kind).fork(), Rng::with_seed(number + 51).fork());
    let [x, y, z] = [(); 3].map(|()| (0.05 + 0.07 * of_kind.f32()) * (0.88 + 0.24 * rng.f32()));
    let scale_m = 0.012 + 0.03 * rng.f32();
    let patterns = [
        Pattern::Stripes { period_m: scale_m },
        Pattern::Checks { side_m: scale_m },
        Pattern::Spots { spacing_m: scale_m },
        Pattern::Label { from_m: 0.3 * z - 0.3 * scale_m, to_m: 0.6 * z + 0.3 * scale_m },
    ];
    let [base, accent] = [(); 2].map(|()| [(); 3].map(|()| rng.u8(20..240)));
    let (name, paint) =
        (format!("thing {number}"), Paint::new(base, accent, patterns[rng.usize(..patterns.len())]));
    let model = match kind % 5 {
        0 => mug(&name, x.max(0.07), z, paint),
        1 => carton(&name, [x, y, z], paint),
        2 => can(&name, x, z, paint),
        3 => model(&name, "", vec![Part::new(Solid::ellipsoid([x, y, z]), paint)]),
        _ => bowl(&name, 0.05 + x, 0.6 * z, paint),
    };
    Model { category: format!("kind {kind}"), ..model }
}

pub(super) fn model(name: &str, category: &str, parts: Vec<Part>) -> Model {
    Model { name: name.into(), category: category.into(), parts, scan: None }
}

/// A hollow cylinder with a handle.
pub fn mug(name: &str, diameter_m: f32, height_m: f32, paint: Paint) -> Model {
    let inside = Solid::cylinder(diameter_m - 0.01, height_m).moved([0.0, 0.0, 0.006]);
    let upright_disc = |across_m: f32, thick_m: f32| {
        Solid::cylinder(across_m, thick_m).tipped(90.0).moved([
            diameter_m / 2.0 + 0.008,
            thick_m / 2.0,
            height_m / 2.0,
        ])
    };
    let body = Part::new(Solid::cylinder(diameter_m, height_m), paint).hollowed(inside);
    let handle = Part::new(upright_disc(0.052, 0.014), paint).hollowed(upright_disc(0.032, 0.02));
    model(name, "mug", vec![body, handle])
}

/// A box.
pub fn carton(name: &str, size_m: [f32; 3], paint: Paint) -> Model {
    model(name, "box", vec![Part::new(Solid::cuboid(size_m), paint)])
}

/// A cylinder with a lid.
pub fn can(name: &str, diameter_m: f32, height_m: f32, paint: Paint) -> Model {
    let lid = Solid::cylinder(diameter_m, 0.003).moved([0.0, 0.0, height_m - 0.003]);
    let body = Part::new(Solid::cylinder(diameter_m, height_m - 0.003), paint);
    model(name, "can", vec![body, Part::new(lid, Paint::plain([176, 178, 184]))])
}

/// A sphere.
pub fn ball(name: &str, diameter_m: f32, paint: Paint) -> Model {
    model(name, "ball", vec![Part::new(Solid::ellipsoid([diameter_m; 3]), paint)])
}

/// A hollow [`Solid::dish`].
pub fn bowl(name: &str, diameter_m: f32, height_m: f32, paint: Paint) -> Model {
    let inside = Solid::dish(diameter_m - 0.008, height_m).moved([0.0, 0.0, 0.006]);
    model(name, "bowl", vec![Part::new(Solid::dish(diameter_m, height_m), paint).hollowed(inside)])
}
