//! Keeping a database: the rows that may be copied, as one moment had them.

use std::borrow::Cow;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use foldhash::HashMap;
use rusqlite::types::ValueRef;

use super::inputs::Input;
use super::{Needs, Step, compare, secrets};
use crate::Problem;
use crate::platform::sqlite_lock::sidecar;
use crate::reader::Table;
use crate::reader::sqlite::{Cell, Database, Transaction};
use crate::records::{Version, json};

/// A write within so long of another may leave a file's time as it is.
const TICK: Duration = Duration::from_millis(20);

pub(super) fn needs(input: &Input, tables: &'static [Table], archive: &Path) -> io::Result<Needs> {
    let (rows, copy) =
        (Rows { database: Database::new(&input.from), tables }, archive.join(&input.to));
    let files = rows.database.files();
    let modified = files.iter().filter_map(|file| Some(Version::at(file).ok()?.modified)).max();
    let kept = Version::at(&copy).ok().map(|kept| kept.modified);
    if kept.is_some() && kept == modified && !sidecar(&copy, "-journal").exists() {
        return Ok(Needs::nothing());
    }
    let is_settled =
        |at: &std::time::SystemTime| at.elapsed().unwrap_or_else(|ahead| ahead.duration()) > TICK;
    let modified = modified.filter(is_settled);
    let anew = kept.is_some() && tables.iter().any(|it| reuses_keys(it, &rows.database, &copy));
    let step = Step::Rows { from: Box::new(rows), to: input.to.clone(), anew, modified };
    Ok(Needs { is_lossy: anew, ..Needs::step(step) })
}

/// Whether `table` has a row under the key of another row of the `copy`.
fn reuses_keys(table: &'static Table, database: &Database, copy: &Path) -> bool {
    if table.fixed.is_empty() {
        return false;
    }
    let problems = &mut Vec::new();
    let Some(shape) = database.read(problems, |view| Shape::of(view, table)).flatten() else {
        return false;
    };
    let fixed = table.fixed.iter().filter_map(|name| shape.columns.iter().find(|it| it.0 == *name));
    let columns =
        Vec::from_iter(shape.key.iter().chain(fixed.map(|(name, _)| name)).map(|it| &**it));
    let mut rows_of = |database: &Database| {
        database.read(problems, |view| {
            let mut rows = HashMap::default();
            each_row(view, table, &columns, &mut |row| {
                let (key, fixed) = row.split_at(shape.key.len());
                let text =
                    |value: &Value<'_>| (*value != Value::Null).then(|| format!("{value:?}"));
                rows.insert(format!("{key:?}"), Vec::from_iter(fixed.iter().map(text)));
                ControlFlow::Continue(())
            });
            rows
        })
    };
    let (Some(new), Some(old)) = (rows_of(database), rows_of(&Database::new(copy))) else {
        return false;
    };
    let mut both =
        old.iter().filter_map(|(key, old)| Some(old.iter().zip(new.get(key)?))).flatten();
    both.any(|(old, new)| old.is_some() && old != new)
}

/// The rows of an agent's database that may be copied.
#[derive(Debug)]
pub struct Rows {
    database: Database,
    tables: &'static [Table],
}

/// What [`Rows::read`] comes to next.
#[derive(Debug)]
#[non_exhaustive]
pub enum Row<'a> {
    /// A reading starts. Any before it was disturbed by a writer, and must be forgotten.
    Start,
    /// The rows that follow are of this table.
    Table(&'a Shape),
    /// A row, with a value for each column.
    Values(&'a [Value<'a>]),
}

impl Rows {
    /// Gives `visit` the tables and their rows, all of one transaction, until it breaks. Says
    /// whether there was such a reading. What could not be read is added to `problems`.
    pub fn read(
        &self,
        problems: &mut Vec<Problem>,
        visit: &mut dyn FnMut(Row<'_>) -> ControlFlow<()>,
    ) -> bool {
        let read = self.database.read(problems, |view| {
            visit(Row::Start)?;
            for table in self.tables {
                let Some(shape) = Shape::of(view, table) else { continue };
                visit(Row::Table(&shape))?;
                let columns = Vec::from_iter(shape.columns.iter().map(|(name, _)| &**name));
                each_row(view, table, &columns, &mut |row| visit(Row::Values(row)));
            }
            ControlFlow::Continue(())
        });
        read.is_some()
    }
}

/// Gives `visit` these `columns` of the rows that may be copied, until it breaks.
fn each_row(
    view: &Transaction<'_>,
    table: &Table,
    columns: &[&str],
    visit: &mut dyn FnMut(&[Value<'_>]) -> ControlFlow<()>,
) {
    let list = Vec::from_iter(columns.iter().map(|name| Shape::quote(name))).join(", ");
    let sql = format!("SELECT {list} FROM {} WHERE {}", Shape::quote(table.name), table.rows);
    view.rows(&sql, &[], &mut |row| {
        let value = |index| Value::of(row.get_ref(index).unwrap_or(ValueRef::Null), table.secrets);
        visit(&Vec::from_iter((0..columns.len()).map(value)))
    });
}

/// A table's columns and indexes, without its constraints: a copy holds rows of different times.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shape {
    /// Its name.
    pub name: &'static str,
    /// The name and the declared type of each column.
    pub columns: Vec<(String, String)>,
    /// The columns that tell its rows apart. Two rows can still have the same.
    pub key: Vec<String>,
    /// The columns of each index.
    pub indexes: Vec<Vec<String>>,
    /// A column to add to the copy, for the time at which a row is found to be gone.
    pub deletions: Option<&'static str>,
}

impl Shape {
    /// A name as SQL spells it.
    pub fn quote(name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    /// The name of a copy's index on these `columns`. It shows which are the key, for a copy of the copy.
    pub fn index_name(&self, columns: &[String]) -> String {
        let role = if columns == self.key { "key" } else { "index" };
        format!("{role} of {} on {}", self.name, columns.join(", "))
    }

    fn of(view: &Transaction<'_>, table: &Table) -> Option<Self> {
        let pairs = |sql: &str| {
            let mut pairs = Vec::new();
            view.rows(sql, &[table.name.into()], &mut |row| {
                pairs.push([0, 1].map(|index| Cell::of(row, index).text().into_owned()).into());
                ControlFlow::Continue(())
            });
            pairs
        };
        let lists = |sql: &str| {
            let pairs: Vec<(String, String)> = pairs(sql);
            let lists = pairs.chunk_by(|a, b| a.0 == b.0);
            let lists = lists.map(|list| Vec::from_iter(list.iter().map(|it| it.1.clone())));
            // An index of an expression has a column with no name.
            Vec::from_iter(lists.filter(|list| list.iter().all(|name| !name.is_empty())))
        };
        if !view.has(table.name, &[]) {
            return None;
        }
        let columns = pairs("SELECT name, iif(type = 'ANY', '', type) FROM pragma_table_xinfo(?1)");
        let primary = lists("SELECT '', name FROM pragma_table_info(?1) WHERE pk ORDER BY pk");
        let indexes_where = |condition| {
            lists(&format!(
                "SELECT i.name, c.name FROM pragma_index_list(?1) i, pragma_index_info(i.name) c \
                 WHERE {condition} ORDER BY i.seq DESC, c.seqno"
            ))
        };
        let unique = indexes_where("i.[unique] AND NOT i.partial OR i.name GLOB 'key of *'");
        let indexes = indexes_where("TRUE");
        let names = Vec::from_iter(columns.iter().map(|(name, _)| name.clone()));
        let declared = Vec::from_iter(table.key.iter().map(|name| name.to_string()));
        let is_usable =
            |key: &Vec<String>| !key.is_empty() && key.iter().all(|it| names.contains(it));
        let key = [declared].into_iter().chain(primary).chain(unique).find(is_usable);
        let deletions = table.deletions.filter(|column| !names.iter().any(|name| name == column));
        Some(Self { name: table.name, columns, key: key.unwrap_or(names), indexes, deletions })
    }
}

/// One value of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// None.
    Null,
    /// An integer.
    Integer(i64),
    /// Any other number.
    Real(f64),
    /// A text, which need not be valid.
    Text(Cow<'a, [u8]>),
    /// Bytes.
    Blob(Cow<'a, [u8]>),
}

impl<'a> Value<'a> {
    fn of(value: ValueRef<'a>, secrets: &[&str]) -> Self {
        let cleaned =
            |bytes| secrets::without(bytes, secrets).map_or(Cow::Borrowed(bytes), Cow::Owned);
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) => Self::Real(number),
            ValueRef::Text(bytes) => Self::Text(cleaned(bytes)),
            ValueRef::Blob(bytes) => Self::Blob(cleaned(bytes)),
        }
    }

    /// Whether nothing is lost if this takes the place of `old` in a column of this `name`.
    pub fn holds(&self, old: &Value<'_>, name: &str) -> bool {
        let as_json = |value: &Value<'_>| match value {
            Value::Null => Some(serde_json::Value::Null),
            Value::Integer(number) => Some((*number).into()),
            Value::Real(number) => Some((*number).into()),
            Value::Text(bytes) | Value::Blob(bytes) => {
                json::parse_owned(bytes).ok().or_else(|| Some(str::from_utf8(bytes).ok()?.into()))
            }
        };
        self == old
            || as_json(self)
                .zip(as_json(old))
                .is_some_and(|(new, old)| compare::holds(&new, &old, name))
    }
}
