//! Users' text in a CSV file.

/// A spreadsheet would run a cell that begins like a formula, unless an apostrophe comes first.
pub fn text_cell(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}
