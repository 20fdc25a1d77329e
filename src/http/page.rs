//! Lists come a page at a time.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::problem::Problem;

const MOST: usize = 1000;

#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// From 1 to 1000. Without it a page has 100, but `objects` is listed whole.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Page {
    pub total: usize,
    /// The cursor of the next page. Null on the last.
    pub next: Option<usize>,
}

impl Paging {
    pub fn limit(&self) -> Result<usize, Problem> {
        Some(self.limit.unwrap_or(100))
            .filter(|limit| (1..=MOST).contains(limit))
            .ok_or_else(|| Problem::bad_request(format!("limit has to be from 1 to {MOST}")))
    }

    pub fn cut<T>(&self, all: impl ExactSizeIterator<Item = T>) -> Result<(Vec<T>, Page), Problem> {
        Ok(self.take(all, self.limit()?))
    }

    pub fn take<T>(&self, all: impl ExactSizeIterator<Item = T>, most: usize) -> (Vec<T>, Page) {
        let (total, start) = (all.len(), self.cursor.unwrap_or(0));
        let next = Some(start.saturating_add(most)).filter(|&next| next < total);
        (all.skip(start).take(most).collect(), Page { total, next })
    }
}
