//! Reads the config's keywords, such as `GRBL`, in any letter case.

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

/// For `deserialize_with`.
pub fn keyword<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::deserialize(String::deserialize(deserializer)?.trim().to_lowercase().into_deserializer())
}

/// [`keyword`], for a key that may be left out.
pub fn some_keyword<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    keyword(deserializer).map(Some)
}
