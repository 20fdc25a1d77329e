//! Times in queries.

use std::time::{Duration, SystemTime};

use super::problem::Problem;

pub(super) fn parse_time(text: &str) -> Result<SystemTime, Problem> {
    let from_seconds =
        || SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(text.parse().ok()?).ok()?);
    // A plus sign that was not escaped arrives as a space.
    let from_date =
        || text.parse::<jiff::Timestamp>().or_else(|_| text.replace(' ', "+").parse()).ok()?.try_into().ok();
    (text == "now").then(SystemTime::now).or_else(from_seconds).or_else(from_date).ok_or_else(|| {
        Problem::bad_request(format!(
            "{text:?} is not a time; give a scene's time, any RFC 3339 time, Unix seconds or \"now\""
        ))
    })
}
