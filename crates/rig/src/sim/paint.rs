//! Procedural textures, solid throughout the model's space.

use whatsit_core::frame::Vec3;

use super::noise::{hashed, smooth_noise};

/// Where a paint shows its second colour.
#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// Nowhere.
    Plain,
    /// Level rings.
    Stripes {
        /// From one ring to the next.
        period_m: f32,
    },
    /// Every other cube of a grid.
    Checks {
        /// Of one cube.
        side_m: f32,
    },
    /// A ball in each cube of a grid.
    Spots {
        /// From one spot to the next.
        spacing_m: f32,
    },
    /// A level band with print on it.
    Label {
        /// The height of its lower edge.
        from_m: f32,
        /// The height of its upper edge.
        to_m: f32,
    },
    /// Soft waves, as in wood.
    Grain,
    /// Soft clouds, as on fruit, stone or carpet. Long ones are the streaks of wood.
    Mottle {
        /// Of one cloud, along x, y and z.
        size_m: [f32; 3],
    },
    /// Sharp patches, as on a tablecloth.
    Blots {
        /// Of one patch.
        size_m: f32,
    },
    /// Streaky boards along x, with a dark seam between each two.
    Boards {
        /// Of one board.
        width_m: f32,
        /// How far the seam's colour is from the boards' towards black, from 0 to 1.
        seam_darkness: f32,
    },
    /// Panels, pictures and lettering in several colours, as on a package.
    Print {
        /// Of the largest panels.
        panel_m: f32,
        /// Another seed gives another print.
        seed: u32,
    },
}

/// What a surface does to light, and so to a depth camera. Only [`super::Scene::shoot_under`] heeds it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Finish {
    /// It gives depth everywhere.
    #[default]
    Matte,
    /// It has highlights, and gives no depth over this share of it.
    Glossy(f32),
    /// It mirrors the room, and gives depth only in patches.
    Metal,
    /// What is behind shows through, and it gives next to no depth.
    Glass,
}

/// Two colours, and the pattern in which they lie.
#[derive(Clone, Copy, Debug)]
pub struct Paint {
    base: Vec3,
    accent: Vec3,
    pattern: Pattern,
    pub(super) finish: Finish,
}

impl Paint {
    /// `pattern` lies in `accent` on a ground of `base`.
    pub fn new(base: [u8; 3], accent: [u8; 3], pattern: Pattern) -> Self {
        Self {
            base: base.map(f32::from).into(),
            accent: accent.map(f32::from).into(),
            pattern,
            finish: Finish::Matte,
        }
    }

    /// One colour all over.
    pub fn plain(colour: [u8; 3]) -> Self {
        Self::new(colour, colour, Pattern::Plain)
    }

    /// The same colours on another kind of surface.
    pub fn finished(self, finish: Finish) -> Self {
        Self { finish, ..self }
    }

    /// The colour, from 0 to 255, at a point of the model.
    #[inline(always)]
    pub(super) fn at(&self, point: &Vec3) -> Vec3 {
        // Shifted so that casts round down, and so that no flat face lies on the border between two cells.
        let cells = |side_m: f32| point.map(|along| along / side_m + 1000.37);
        let fraction = |cell: f32| cell - cell as i32 as f32;
        let accent = match self.pattern {
            Pattern::Plain => 0.0,
            Pattern::Stripes { period_m } => f32::from(fraction(cells(period_m).z) < 0.4),
            Pattern::Checks { side_m } => (cells(side_m).map(|cell| cell as i32).sum() & 1) as f32,
            Pattern::Spots { spacing_m } => {
                f32::from(cells(spacing_m).map(|cell| fraction(cell) - 0.5).norm_squared() < 0.16)
            }
            Pattern::Label { from_m, to_m } => {
                let letter = cells(0.008).map(|cell| cell as u32);
                let is_ink = letter.z % 2 == 0 && (letter.x * 7 + letter.y * 11 + letter.z * 3) % 5 < 3;
                f32::from((from_m..to_m).contains(&point.z) && !is_ink)
            }
            Pattern::Grain => {
                let wave = (fraction(cells(0.4).x) - 0.5).abs();
                (fraction(cells(0.035).y + wave) - 0.5).abs() * 2.0
            }
            Pattern::Mottle { size_m } => {
                let place = point.component_div(&Vec3::from(size_m));
                0.65 * smooth_noise(place, 0) + 0.35 * smooth_noise(place * 3.1, 1)
            }
            Pattern::Blots { size_m } => f32::from(smooth_noise(point / size_m, 0) > 0.58),
            Pattern::Boards { width_m, seam_darkness } => {
                let across = cells(width_m).y;
                if fraction(across) * width_m < 0.003 {
                    return self.base * (1.0 - seam_darkness);
                }
                let streak = smooth_noise(Vec3::new(point.x / 0.15, point.y / 0.008, 0.0), across as u32);
                0.7 * streak + 0.3 * hashed([across as u32, 0, 0], 0)
            }
            Pattern::Print { panel_m, seed } => return self.printed(point, panel_m, seed),
        };
        self.base.lerp(&self.accent, accent)
    }

    /// Large panels lie under round pictures, and those under lettering.
    fn printed(&self, point: &Vec3, panel_m: f32, seed: u32) -> Vec3 {
        let cell = |side_m: f32, layer: u32| {
            let shift = hashed([layer, 0, 0], seed);
            point.map(|along| (along / side_m + 1000.0 + shift) as u32).into()
        };
        let ink = |choice: f32| match (choice * 10.0) as u32 {
            0..4 => self.accent,
            4..7 => Vec3::repeat(235.0),
            7 => Vec3::repeat(30.0),
            _ => Vec3::from_fn(|channel, _| 255.0 * hashed([channel as u32, choice.to_bits(), 0], seed)),
        };
        let text = hashed(cell(0.45 * panel_m, 1), seed + 1);
        if text < 0.25 && hashed(cell(0.003 + 0.02 * text, 2), seed) < 0.4 {
            return ink(4.0 * text);
        }
        let picture = smooth_noise(point / (0.5 * panel_m), seed);
        if picture > 0.7 {
            return ink(hashed([3, 0, 0], seed)) * (0.5 + 0.5 * smooth_noise(point / 0.008, seed));
        }
        let panel = hashed(cell(panel_m, 4), seed);
        if panel < 0.35 { ink(panel / 0.35) } else { self.base }
    }
}
