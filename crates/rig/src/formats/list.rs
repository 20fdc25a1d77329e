//! A list of objects to capture, as a spreadsheet saves it.

use super::{Fault, text};
use whatsit_core::name::Name;

/// One row of a capture list.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The object to capture.
    pub name: Name,
    /// `None` if the cell is empty, or there is no such column.
    pub category: Option<Name>,
    /// The side that it rests on.
    pub side: Option<Name>,
}

/// The header is the first row with a cell `name`. `category` and `side` are optional, and other columns are ignored.
pub fn decode(bytes: &[u8]) -> Result<Vec<Entry>, Fault> {
    // Cells that were pasted from a web page bring no-break spaces, which nobody can see or type.
    let text = text(bytes).replace('\u{a0}', " ");
    let rows_by = |delimiter: u8| {
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let mut rows = reader.into_records().flatten().skip_while(|row| column(row, "name").is_none());
        Some((rows.next()?, rows))
    };
    // Of equals the last wins, so a single column is split by tabs and keeps its commas.
    let (header, rows) = [b',', b';', b'\t']
        .into_iter()
        .filter_map(rows_by)
        .max_by_key(|(header, _)| header.len())
        .ok_or_else(|| Fault::List("there is no header with a column \"name\"".into()))?;
    let mut entries = Vec::<Entry>::new();
    let mut categories = std::collections::BTreeMap::new();
    for row in rows.filter(|row| row.iter().any(|cell| !cell.is_empty()) && *row != header && !is_fence(row))
    {
        let refusal =
            |why: &dyn std::fmt::Display| Fault::List(format!("line {}: {why}", line_of(&row, &text)));
        let cell = |title: &str| match column(&header, title)
            .and_then(|column| row.get(column))
            .filter(|cell| !cell.is_empty())
        {
            Some(cell) if cell.contains(char::REPLACEMENT_CHARACTER) => {
                Err(refusal(&"the text is not UTF-8; save the list as CSV UTF-8"))
            }
            cell => {
                cell.map(|cell| unquoted(cell).parse::<Name>()).transpose().map_err(|fault| refusal(&fault))
            }
        };
        if row.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            return Err(refusal(&"it has more cells than the header; put quotes around a name with a comma"));
        }
        let name = cell("name")?.ok_or_else(|| refusal(&"the name is missing"))?;
        let entry = Entry { name, category: cell("category")?, side: cell("side")? };
        if let Some(other) = entry
            .category
            .clone()
            .and_then(|new| categories.insert(entry.name.clone(), new.clone()).filter(|old| *old != new))
        {
            return Err(refusal(&format_args!(
                "{:?} has the category {:?} further up",
                entry.name.as_str(),
                other.as_str()
            )));
        }
        entries.push(entry);
    }
    if entries.is_empty() { Err(Fault::List("it lists no object".into())) } else { Ok(entries) }
}

/// A list that was copied from Markdown may still have the line that closes its block.
fn is_fence(row: &csv::StringRecord) -> bool {
    row.get(0).is_some_and(|cell| cell.starts_with("```") || cell.starts_with("~~~"))
}

/// Counted from 1. The reader's own count stops short of a CRLF's second half, and of empty lines before the row.
fn line_of(row: &csv::StringRecord, text: &str) -> u64 {
    let Some(position) = row.position() else { return 0 };
    let breaks = text.bytes().skip(position.byte() as usize).take_while(|byte| b"\r\n".contains(byte));
    position.line() + breaks.filter(|&byte| byte == b'\n').count() as u64
}

fn column(header: &csv::StringRecord, title: &str) -> Option<usize> {
    header.iter().position(|cell| unquoted(cell).eq_ignore_ascii_case(title))
}

/// After a space, as in `a, "b"`, the reader leaves the quotes on.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|inner| !inner.contains('"'))
        .unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(256))]

        #[test]
        fn a_list_reads_the_same_however_a_spreadsheet_saves_it(
            names in prop::collection::btree_set("[a-mü碗][a-z ,;\"]{0,8}[a-z]", 1..6), delimiter in "[,;\t]", mark in "\u{feff}?",
            end in "\r?\n", header in "name|Name|NAME| name ", top in "(Objects\n)?(sep=;\n)?",
        ) {
            let rows = names.iter().map(|name| format!("7{delimiter}\"{}\"{delimiter}Cups{end}{delimiter}{delimiter}{end}{end}", name.replace('"', "\"\"")));
            let text = format!("{mark}{top}no.{delimiter}{header}{delimiter}Category{end}{}", rows.collect::<String>());
            let entry = |name: &String| Entry { name: name.parse().unwrap(), category: "Cups".parse().ok(), side: None };
            prop_assert_eq!(decode(text.as_bytes()).unwrap(), names.iter().map(entry).collect::<Vec<_>>());
        }

        #[test]
        fn no_bytes_make_it_panic(bytes: Vec<u8>) {
            let _ = decode(&[b"name,side\n", &bytes[..]].concat());
        }
    }

    #[test]
    fn a_markdown_fence_is_no_object() {
        for list in ["```csv\nname,category\nmug,\n```\n", "~~~\r\nname\r\nmug\r\n~~~"] {
            let mug = Entry { name: "mug".parse().unwrap(), category: None, side: None };
            assert_eq!(decode(list.as_bytes()).unwrap(), [mug]);
        }
    }

    #[test]
    fn a_no_break_space_is_a_space() {
        let list = "name,category\nblue\u{a0}mug,tea\u{a0}cups";
        assert_eq!(decode(list.as_bytes()).unwrap(), decode(b"name,category\nblue mug,tea cups").unwrap());
    }

    #[test]
    fn a_doubtful_list_is_refused_with_the_line() {
        for (list, words) in [
            (&b"mug,cups\n"[..], "no header"),
            (b"name\n\n", "no object"),
            (b"name,category\n,cups", "line 2: the name is missing"),
            (b"name,category\r\n,cups\r\n", "line 2: the name is missing"),
            (b"name,category\r\nmug,cups\r\n\r\n\r\n,cups", "line 5: the name is missing"),
            (b"name\nM\xfcsli", "line 2: the text is not UTF-8"),
            (b"name,category\nmug, blue,cups", "line 2: it has more cells"),
            (b"name;category\nmug;cups\nmug;pots", "line 3: \"mug\" has the category \"cups\""),
        ] {
            let error = decode(list).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
