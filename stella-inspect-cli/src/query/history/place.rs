//! A work tree as `commits` uses it.

use std::path::Path;

use stella_journal::Repository;
use stella_journal::history::WorkTree;
use stella_sessions::Problem;
use stella_sessions::model::{Event, Turn};

use crate::query::Request;

pub struct Place(WorkTree);

impl Place {
    pub fn of(request: &Request<'_>, recorded: Option<&Path>) -> Self {
        Self(request.with_loader(|loader| loader.work_tree(recorded)))
    }

    pub fn repository(&self, request: &Request<'_>) -> Option<Repository> {
        request.with_loader(|loader| loader.work_tree(self.0.top()).repository())
    }

    pub fn touched<'a>(&'a self, turn: &'a Turn) -> impl Iterator<Item = (&'a Event, String)> {
        self.0.touched(turn)
    }
}

pub fn problem(error: stella_journal::Error) -> Problem {
    error.into()
}
