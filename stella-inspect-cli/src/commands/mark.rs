//! Bookmarking a session, a turn or a call. Only the command line has this.

use stella_sessions::marks::{Mark, Marks};
use stella_sessions::model::{Depth, Session};
use stella_sessions::{Address, Position, Target};

use super::marks::{MarkList, MarksQuery};
use crate::error::{Error, Result};
use crate::query::marks::tidy_tags;
use crate::query::{Filter, MarkRow, Query, Request};
use crate::run::Invocation;
use crate::write;

/// Bookmark a session, turn or call with tags and a note; with no target, list the marks
#[derive(Clone, Debug, clap::Args)]
#[command(after_help = "\
Examples:
  inspect mark last:2 --tag bug --note 'It deleted the test here'
  inspect mark --tag bug               the marks with that tag
  inspect usage --tag bug              what their sessions cost
  inspect mark last:2 --remove")]
pub struct MarkArguments {
    /// The session, turn or call
    target: Option<String>,
    /// Add this tag, or with no target list its marks; repeatable
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    tag: Vec<String>,
    /// Set the note; an empty one takes it away
    #[arg(long, value_name = "TEXT", requires = "target", allow_hyphen_values = true)]
    note: Option<String>,
    /// Remove the mark, or with --tag only that tag
    #[arg(long, requires = "target", conflicts_with = "note")]
    remove: bool,
}

impl MarkArguments {
    pub fn run(self, invocation: &Invocation) -> Result<()> {
        let Some(target) = self.target else { return invocation.show(&MarksQuery {}) };
        // Here the tags are what is written, and choose no sessions.
        let filter = Filter { tag: Vec::new(), ..invocation.cli.filter.clone() };
        let tags = tidy_tags(&self.tag)?;
        if self.remove {
            invocation.show_within(&filter, &Remove { target, tags })
        } else {
            invocation.show_within(&filter, &Add { target, tags, note: self.note })
        }
    }
}

struct Add {
    target: String,
    tags: Vec<String>,
    note: Option<String>,
}

impl Query for Add {
    type Answer = MarkList;

    fn answer(&self, request: &Request<'_>) -> Result<MarkList> {
        let located = request.locate(&self.target)?;
        let session = request.read(located.found, Depth::Totals);
        let selection = located.select(&session)?;
        let row = write::marks::change(request, |marks| {
            let mark = marks.add(selection, &self.tags, request.machine.now());
            if let Some(note) = &self.note {
                mark.note = (!note.trim().is_empty()).then(|| note.clone());
            }
            Ok(MarkRow::of(mark, Some(&session)))
        })?;
        Ok(MarkList::new(request, vec![row]))
    }
}

struct Remove {
    target: String,
    tags: Vec<String>,
}

impl Query for Remove {
    type Answer = MarkList;

    fn answer(&self, request: &Request<'_>) -> Result<MarkList> {
        // A mark can outlive its record, and even its session.
        let (session, address) = match request.finder.resolve(&self.target) {
            Ok(located) => {
                let session = request.read(located.found, Depth::Totals);
                let address = located.select(&session).ok().map(|selection| selection.address());
                (Some(session), address)
            }
            Err(stella_sessions::Error::UnknownSession { .. }) => (None, None),
            Err(error) => return Err(error.into()),
        };
        let session = session.as_ref();
        write::marks::change(request, |marks| {
            let is_there = |mark: &Mark| address.is_some() && find(mark, session) == address;
            let is_lost =
                |mark: &Mark| find(mark, session).is_none() && self.names_lost(mark, session);
            let is_meant: &dyn Fn(&Mark) -> bool =
                if marks.all().iter().any(is_there) { &is_there } else { &is_lost };
            let rows = |marks: &mut dyn Iterator<Item = &Mark>| -> Vec<_> {
                marks.filter(|mark| is_meant(mark)).map(|mark| MarkRow::of(mark, session)).collect()
            };
            self.check(marks, is_meant)?;
            let removed = rows(&mut marks.remove(&self.tags, is_meant).iter());
            Ok(MarkList { removed, ..MarkList::new(request, rows(&mut marks.all().iter())) })
        })
    }
}

fn find(mark: &Mark, session: Option<&Session>) -> Option<Address> {
    mark.find(session?)
}

impl Remove {
    /// Whether the target is the address that `mark` was made under.
    fn names_lost(&self, mark: &Mark, session: Option<&Session>) -> bool {
        let Ok(Target::Session { name, turn, call }) = self.target.parse() else { return false };
        let Address { session: id, turn: old_turn, call: old_call, .. } = mark.marked_as();
        let is_named = match session {
            Some(session) => id == session.agents_id(),
            None => id.starts_with(&name) || id.ends_with(&name),
        };
        is_named && [turn, call] == [old_turn, old_call].map(|number| number.map(Position::Number))
    }

    /// Refuses a target that would remove nothing, or the marks of several sessions.
    fn check(&self, marks: &Marks, is_meant: &dyn Fn(&Mark) -> bool) -> Result<()> {
        let (target, tags) = (&self.target, &self.tags);
        let meant: Vec<_> = marks.all().iter().filter(|mark| is_meant(mark)).collect();
        let why = match &meant[..] {
            [] => format!("`{target}` has no mark"),
            [first, rest @ ..] if rest.iter().any(|mark| mark.session != first.session) => {
                format!("`{target}` names the marks of several sessions")
            }
            _ if tags.is_empty() || meant.iter().any(|mark| mark.has_any(tags)) => return Ok(()),
            _ => format!("the mark on `{target}` has no tag `{}`", tags.join("` or `")),
        };
        Err(Error::not_found(why).hint("`inspect mark --all` lists every mark"))
    }
}
