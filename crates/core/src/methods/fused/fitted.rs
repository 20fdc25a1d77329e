//! The constants of `fused`. They are the same for every library, which keeps objects independent.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::blocks::{BLOCKS, MODEL};
use super::whitening::Whitening;
use crate::methods::{Descriptor, Trained};
use crate::sparse::Dictionary;

pub(super) type PerBlock = [f32; BLOCKS.len()];

/// Where the verdicts change, for one set of blocks.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Limits {
    /// The greatest misfit that is given a name.
    pub object: f32,
    pub category: f32,
    /// The log odds that a view at the limit shows the object and no stranger, and how fast they fall beyond it.
    pub known_odds: f32,
    pub known_slope: f32,
    /// How fast the odds of the first candidate against the second rise with the gap between their misfits.
    pub lead_slope: f32,
}

/// What `scripts/fit_fused.rs` fits to a set of turntable views.
#[derive(Clone, Debug)]
pub struct Fitted {
    pub(super) version: String,
    pub(super) whitenings: Vec<Whitening>,
    /// The mean log loss of a taught object in a new view.
    pub(super) object_losses: PerBlock,
    /// The same for a taught view that was left out of the dictionary.
    pub(super) own_losses: PerBlock,
    /// The same for a new member of a taught category.
    pub(super) category_losses: PerBlock,
    /// Without the model, and with it.
    pub(super) limits: [Limits; 2],
}

impl Fitted {
    pub(super) fn shipped() -> Arc<Self> {
        static SHIPPED: LazyLock<Arc<Fitted>> = LazyLock::new(|| {
            Arc::new(Fitted::from_bytes(include_bytes!("fitted.safetensors")).expect("the file is sound"))
        });
        SHIPPED.clone()
    }

    pub(super) fn limits(&self, blocks: usize) -> &Limits {
        &self.limits[usize::from(blocks > MODEL)]
    }

    /// The first blocks of a descriptor.
    pub(super) fn whiten(&self, raw: &[Vec<f32>]) -> Descriptor {
        raw.iter().zip(&self.whitenings).flat_map(|(raw, whitening)| whitening.apply(raw)).collect()
    }

    /// In the form in which they are built into the program.
    pub fn to_bytes(&self) -> Vec<u8> {
        let scales: PerBlock = std::array::from_fn(|block| self.whitenings[block].scale);
        let blocks = [scales, self.object_losses, self.own_losses, self.category_losses].concat();
        let limits = self.limits.map(|limits| {
            [limits.object, limits.category, limits.known_odds, limits.known_slope, limits.lead_slope]
        });
        let whitenings = BLOCKS
            .iter()
            .zip(&self.whitenings)
            .map(|(block, whitening)| (block.name, whitening.rows.clone()));
        let tables = [
            ("blocks", Dictionary::new(BLOCKS.len(), blocks)),
            ("limits", Dictionary::new(5, limits.concat())),
        ];
        whitenings.chain(tables).collect::<Trained>().to_bytes(&BTreeMap::new())
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (file, _) = Trained::from_bytes(bytes).ok()?;
        let per_block = |row: usize| PerBlock::try_from(file.get("blocks")?.atom(row)).ok();
        let limits = |row: usize| {
            let [object, category, known_odds, known_slope, lead_slope] =
                file.get("limits")?.atom(row).try_into().ok()?;
            Some(Limits { object, category, known_odds, known_slope, lead_slope })
        };
        let whitenings = BLOCKS
            .iter()
            .zip(per_block(0)?)
            .map(|(block, scale)| Some(Whitening { rows: file.get(block.name)?.clone(), scale }));
        Some(Self {
            version: blake3::hash(bytes).to_hex()[..8].into(),
            whitenings: whitenings.collect::<Option<_>>()?,
            object_losses: per_block(1)?,
            own_losses: per_block(2)?,
            category_losses: per_block(3)?,
            limits: [limits(0)?, limits(1)?],
        })
    }
}
