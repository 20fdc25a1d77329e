//! Users' text in a CSV file.

use std::borrow::Cow;

/// A spreadsheet would run a cell that begins like a formula, unless an apostrophe comes first.
pub fn text_cell(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}
