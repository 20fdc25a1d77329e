//! Sparse distance learning (Lai, Bo, Ren and Fox, ICRA 2011).

/// The `[distance]` table of the config.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DistanceSettings {}
