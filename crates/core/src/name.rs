//! Names of objects and categories.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// Why some text cannot be a [`Name`].
#[derive(Debug, thiserror::Error)]
#[error("a name {0}")]
pub struct BadName(&'static str);

/// What a user calls an object or a category. It is only ever a label: no path is made from it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    /// Trimmed, never empty, and in Unicode form NFC.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Another name, for when this one is taken.
    pub fn with_suffix(&self, suffix: impl fmt::Display) -> Self {
        Self(format!("{} ({suffix})", self.0.chars().take(180).collect::<String>()))
    }

    /// For a file's name: lower-case ASCII letters and digits, with underscores between words. Names may share one.
    pub fn slug(&self) -> String {
        let plain = self.0.nfkd().filter(char::is_ascii).take(40).collect::<String>().to_lowercase();
        let words: Vec<&str> = plain
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        if words.is_empty() { "object".into() } else { words.join("_") }
    }
}

impl FromStr for Name {
    type Err = BadName;

    /// Names that look the same are the same: outer spaces go, and accents take one Unicode form.
    fn from_str(text: &str) -> Result<Self, BadName> {
        let name: String = text.trim().nfc().collect();
        match name.chars().count() {
            0 => Err(BadName("cannot be empty")),
            201.. => Err(BadName("cannot be longer than 200 characters")),
            _ if name.contains(char::is_control) => {
                Err(BadName("cannot hold line breaks or other control characters"))
            }
            _ => Ok(Self(name)),
        }
    }
}

impl TryFrom<String> for Name {
    type Error = BadName;

    fn try_from(text: String) -> Result<Self, BadName> {
        text.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
