//! `testinstance_ids.txt`: under a heading for each trial, the objects that it holds out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Dataset, Error, Level, Split};
use whatsit_rig::formats;

const FILE_NAME: &str = "testinstance_ids.txt";

/// The splits that a file gives.
pub struct HeldOut {
    /// One for each trial, in the file's order.
    pub splits: Vec<Split>,
    /// The objects that it names and the dataset lacks, as a part of the full dataset would.
    pub absent: BTreeSet<String>,
}

impl HeldOut {
    /// The file in a dataset's folder, if it has one.
    pub fn file_in(folder: &Path) -> Option<PathBuf> {
        let named = folder
            .read_dir()
            .ok()?
            .flatten()
            .filter(|entry| entry.file_name().eq_ignore_ascii_case(FILE_NAME));
        named.map(|entry| entry.path()).min()
    }

    /// Reads a `testinstance_ids.txt`, and matches its names to the dataset's objects.
    pub fn read(path: &Path, dataset: &Dataset, seed: u64) -> Result<Self, Error> {
        let invalid = |why: String| Error::HeldOut { path: path.into(), why };
        let trials = formats::read(path, |bytes| Ok(parse(&formats::text(bytes))))?.map_err(invalid)?;
        let mut held_out = Self { splits: Vec::new(), absent: BTreeSet::new() };
        for (number, names) in (1..).zip(trials) {
            let mut objects = BTreeSet::new();
            for name in names {
                match dataset.objects.iter().position(|object| object.to_lowercase() == name) {
                    Some(object) => objects.insert(object),
                    None => held_out.absent.insert(name),
                };
            }
            let split = Split::leaving_out(dataset, &objects, seed.wrapping_add(number));
            if split.test.is_empty() {
                return Err(invalid(format!("trial {number} names no object of this dataset")));
            }
            let categories = |views: &[usize]| {
                BTreeSet::from_iter(views.iter().map(|&view| dataset.label(view, Level::Category)))
            };
            if let Some(&category) = categories(&split.test).difference(&categories(&split.train)).next() {
                let name = &dataset.categories[category];
                return Err(invalid(format!("trial {number} leaves no object of {name} to train on")));
            }
            held_out.splits.push(split);
        }
        Ok(held_out)
    }
}

/// The names of each trial, in lower case.
fn parse(text: &str) -> Result<Vec<Vec<String>>, String> {
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    let mut trials = Vec::<Vec<String>>::new();
    for (number, typed) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let line = typed.trim().to_lowercase();
        let bare = line.trim_matches(|letter: char| !letter.is_alphanumeric());
        let is_heading = bare.strip_prefix("trial").is_some_and(|rest| is_number(rest.trim()));
        let is_name = line.rsplit_once('_').is_some_and(|(category, instance)| {
            is_number(instance)
                && !category.split([' ', '\t', ',', ';']).rev().skip(1).any(|word| word.contains('_'))
        });
        let shown: String = typed.trim().chars().take(40).collect();
        match trials.last_mut() {
            _ if bare.is_empty() => {}
            _ if is_heading => trials.push(Vec::new()),
            Some(names) if is_name => names.push(line),
            Some(_) => {
                return Err(format!("line {number} should be one object, such as apple_1, but is {shown:?}"));
            }
            None => {
                return Err(format!(
                    "line {number} should be a heading, such as \"*** trial 1 ***\", but is {shown:?}"
                ));
            }
        }
    }
    if trials.is_empty() { Err("it has no trial".into()) } else { Ok(trials) }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config::with_cases(128))]

        #[test]
        fn trials_read_however_they_are_typed(
            trials in vec(vec("[a-z]{1,8}(_[a-z]{1,5})?_[1-9][0-9]?", 1..5), 1..4),
            stars in "[*=# ]{0,7}", gap in "[ \t]{0,2}", end in "(\r\n|\n|\r){1,2}", is_upper: bool,
        ) {
            let mut text = String::new();
            for (number, names) in trials.iter().enumerate() {
                text += &format!("{stars} trial {number} {stars}{end}");
                names.iter().for_each(|name| text += &format!("{gap}{name}{gap}{end}"));
            }
            prop_assert_eq!(parse(&if is_upper { text.to_uppercase() } else { text }), Ok(trials));
        }
    }

    #[test]
    fn a_line_that_is_neither_is_refused_by_its_number() {
        for (text, words) in [
            ("", "no trial"),
            ("apple_1", "line 1"),
            ("trial 1\r\n\r\napple", "line 3"),
            ("trial 1\na_1, b_2", "line 2"),
        ] {
            assert!(parse(text).unwrap_err().contains(words), "{text:?}");
        }
    }
}
