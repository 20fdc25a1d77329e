//! Procedural textures, solid throughout the model's space.

use whatsit_core::frame::Vec3;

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
}

/// Two colours, and the pattern in which they lie.
#[derive(Clone, Copy, Debug)]
pub struct Paint {
    base: Vec3,
    accent: Vec3,
    pattern: Pattern,
}

impl Paint {
    /// `pattern` lies in `accent` on a ground of `base`.
    pub fn new(base: [u8; 3], accent: [u8; 3], pattern: Pattern) -> Self {
        Self { base: base.map(f32::from).into(), accent: accent.map(f32::from).into(), pattern }
    }

    /// One colour all over.
    pub fn plain(colour: [u8; 3]) -> Self {
        Self::new(colour, colour, Pattern::Plain)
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
        };
        self.base.lerp(&self.accent, accent)
    }
}
