//! The fitted constants of `fused`. They are the same for every library, which keeps objects independent.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::blocks::BLOCKS;
use super::whitening::Whitening;
use crate::methods::Trained;
use crate::sparse::Dictionary;

const SCALES: &str = "scales";

/// The whitening of each block, which `crates/rig/examples/fit_fused.rs` fits to turntable views.
#[derive(Clone, Debug)]
pub struct Fitted {
    pub(super) version: String,
    pub(super) whitenings: Vec<Whitening>,
}

impl Fitted {
    pub(super) fn shipped() -> &'static Self {
        static SHIPPED: LazyLock<Fitted> = LazyLock::new(|| {
            Fitted::from_bytes(include_bytes!("fitted.safetensors")).expect("the file is sound")
        });
        &SHIPPED
    }

    /// In the form in which they are built into the program.
    pub fn to_bytes(&self) -> Vec<u8> {
        let scales = self.whitenings.iter().map(|whitening| whitening.scale).collect();
        let rows = BLOCKS
            .iter()
            .zip(&self.whitenings)
            .map(|(block, whitening)| (block.name, whitening.rows.clone()));
        rows.chain([(SCALES, Dictionary::new(BLOCKS.len(), scales))])
            .collect::<Trained>()
            .to_bytes(&BTreeMap::new())
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (file, _) = Trained::from_bytes(bytes).ok()?;
        let whitenings = BLOCKS
            .iter()
            .zip(file.get(SCALES)?.values())
            .map(|(block, &scale)| Some(Whitening { rows: file.get(block.name)?.clone(), scale }));
        Some(Self {
            version: blake3::hash(bytes).to_hex()[..8].into(),
            whitenings: whitenings.collect::<Option<_>>()?,
        })
    }
}
