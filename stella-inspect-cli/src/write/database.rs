//! Adding the rows of an agent's database to an archive's copy of it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, params_from_iter};
use stella_sessions::archive::{Row, Rows, Shape, Value};

use super::Folder;
use super::archive::{Failure, Tally};
use super::folder::{Staged, private_file};

/// How long to wait for those who are reading the copy.
const PATIENCE: Duration = Duration::from_secs(60);

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Unwritten(io::Error::other(error))
    }
}

/// Takes a step [of this kind](stella_sessions::archive::Step::Rows).
pub(super) fn add_rows(
    folder: &Folder,
    rows: &Rows,
    to: &Path,
    anew: bool,
    modified: Option<SystemTime>,
    tally: &mut Tally,
) -> Result<(), Failure> {
    let target = folder.prepare(to)?;
    recover(&target)?;
    let staged = (anew || !target.exists()).then(|| folder.stage(to)).transpose()?;
    let connection = open(staged.as_ref().map_or(&target, |staged| staged.path()))?;
    if staged.is_some() {
        connection.execute_batch("PRAGMA journal_mode = MEMORY")?;
    }

    let mut merge = Merge { connection: &connection, tables: Vec::new(), bytes: None };
    let (mut problems, mut outcome) = (Vec::new(), Ok(()));
    let was_read = rows.read(&mut problems, &mut |row| {
        if outcome.is_ok() {
            outcome = merge.take(row);
        }
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    outcome?;
    // The rest of a damaged database is kept, but takes the place of no other.
    if !was_read || anew && !problems.is_empty() {
        return Err(Failure::Unread(problems));
    }
    if problems.is_empty() {
        merge.tables.iter().try_for_each(|table| table.note_deletions(&connection))?;
    }
    connection.execute_batch("COMMIT")?;
    let written = merge.bytes.or(staged.as_ref().map(|_| 0));
    drop(connection);
    staged.map_or(Ok(()), Staged::commit)?;
    tally.count(written);
    if !problems.is_empty() {
        return Err(Failure::Unread(problems));
    }
    Ok(modified.map_or(Ok(()), |time| private_file().open(&target)?.set_modified(time))?)
}

/// Undoes what a killed run left unfinished in `file`, if that is a database.
pub(super) fn recover(file: &Path) -> Result<(), Failure> {
    let mut journal = file.as_os_str().to_owned();
    journal.push("-journal");
    if file.exists() && Path::new(&journal).exists() {
        // Only a write removes a journal that was killed before it was of any use.
        open(file)?.execute_batch("PRAGMA user_version = 0")?;
    }
    Ok(())
}

fn open(file: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(PATIENCE)?;
    connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536")?;
    Ok(connection)
}

/// One transaction on the copy.
struct Merge<'c> {
    connection: &'c Connection,
    /// The last is the one that is being read.
    tables: Vec<Table>,
    /// The size of the rows that were written, if any were.
    bytes: Option<u64>,
}

impl Merge<'_> {
    fn take(&mut self, row: Row<'_>) -> rusqlite::Result<()> {
        match (row, self.tables.last_mut()) {
            (Row::Start, _) => {
                let undo = if self.connection.is_autocommit() { "" } else { "ROLLBACK;" };
                self.connection.execute_batch(&format!("{undo} BEGIN IMMEDIATE"))?;
                (self.tables, self.bytes) = (Vec::new(), None);
            }
            (Row::Table(shape), _) => self.tables.push(Table::new(self.connection, shape)?),
            (Row::Values(values), Some(table)) => {
                let is_written = table.add(self.connection, values)?;
                if is_written {
                    *self.bytes.get_or_insert(0) += values.iter().map(size).sum::<u64>();
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// A table of the copy.
struct Table {
    shape: Shape,
    /// Its columns, as SQL lists them.
    list: String,
    /// The places of the key's columns, of those that the copy had before.
    key: Vec<usize>,
    find: String,
    insert: String,
    update: String,
    /// The copy's rows that stand for a row of the original already.
    taken: HashSet<i64>,
}

impl Table {
    fn new(connection: &Connection, shape: &Shape) -> rusqlite::Result<Self> {
        let (name, earlier) =
            (Shape::quote(shape.name), widen(connection, shape.name, &shape.columns)?);
        for columns in shape.indexes.iter().chain([&shape.key]) {
            let (index, list) = (Shape::quote(&shape.index_name(columns)), list_of(columns));
            connection
                .execute(&format!("CREATE INDEX IF NOT EXISTS {index} ON {name} ({list})"), [])?;
        }
        let columns = Vec::from_iter(shape.columns.iter().map(|(column, _)| column.clone()));
        let is_key =
            |&place: &usize| [&shape.key, &earlier].iter().all(|it| it.contains(&columns[place]));
        let key = Vec::from_iter((0..columns.len()).filter(is_key));
        let tests = key.iter().map(|&place| format!("{} IS ?", Shape::quote(&columns[place])));
        let (list, marks) = (list_of(&columns), vec!["?"; columns.len()].join(", "));
        Ok(Self {
            find: format!(
                "SELECT _rowid_, {list} FROM {name} WHERE {}",
                Vec::from_iter(tests).join(" AND ")
            ),
            insert: format!("INSERT INTO {name} ({list}) VALUES ({marks})"),
            update: format!("UPDATE {name} SET ({list}) = ({marks}) WHERE _rowid_ = ?"),
            shape: shape.clone(),
            list,
            key,
            taken: HashSet::new(),
        })
    }

    /// Adds a row or brings it up to date, and says whether it needed either.
    fn add(&mut self, connection: &Connection, values: &[Value<'_>]) -> rusqlite::Result<bool> {
        let bound = || values.iter().map(borrowed);
        let Some((id, kept)) = self.find(connection, values)? else {
            connection.prepare_cached(&self.insert)?.execute(params_from_iter(bound()))?;
            self.taken.extend((!self.key.is_empty()).then(|| connection.last_insert_rowid()));
            return Ok(true);
        };
        self.taken.insert(id);
        if kept == Kept::Rewritten {
            let Self { shape, list, .. } = self;
            let replaced = format!("replaced {}", shape.name);
            widen(connection, &replaced, &shape.columns)?;
            let [index, replaced, name] =
                [&format!("key of {replaced}"), &replaced, shape.name].map(Shape::quote);
            let key = list_of(&shape.key);
            let sql = format!("CREATE INDEX IF NOT EXISTS {index} ON {replaced} ({key})");
            connection.prepare_cached(&sql)?.execute([])?;
            let sql = format!(
                "INSERT INTO {replaced} ({list}) SELECT {list} FROM {name} WHERE _rowid_ = ?"
            );
            connection.prepare_cached(&sql)?.execute([id])?;
        }
        if kept != Kept::Same {
            let parameters = params_from_iter(bound().chain([ValueRef::Integer(id)]));
            connection.prepare_cached(&self.update)?.execute(parameters)?;
        }
        Ok(kept != Kept::Same)
    }

    /// Gives a time to the rows that the original has just lost, if the table asks for that.
    fn note_deletions(&self, connection: &Connection) -> rusqlite::Result<()> {
        let Some(column) = self.shape.deletions.filter(|_| !self.key.is_empty()) else {
            return Ok(());
        };
        widen(connection, self.shape.name, &[(column.to_owned(), String::new())])?;
        let [name, column] = [self.shape.name, column].map(Shape::quote);
        let mut select =
            connection.prepare(&format!("SELECT _rowid_, {column} NOTNULL FROM {name}"))?;
        let rows: Vec<(i64, bool)> =
            select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let mut update =
            connection.prepare(&format!("UPDATE {name} SET {column} = ? WHERE _rowid_ = ?"))?;
        let now = jiff::Timestamp::now().as_millisecond();
        for (id, was_gone) in
            rows.into_iter().filter(|(id, was_gone)| *was_gone == self.taken.contains(id))
        {
            update.execute(((!was_gone).then_some(now), id))?;
        }
        Ok(())
    }

    /// The copy's row for these `values`, and how it stands.
    fn find(
        &self,
        connection: &Connection,
        values: &[Value<'_>],
    ) -> rusqlite::Result<Option<(i64, Kept)>> {
        if self.key.is_empty() {
            return Ok(None);
        }
        let mut statement = connection.prepare_cached(&self.find)?;
        let mut rows =
            statement.query(params_from_iter(self.key.iter().map(|&it| borrowed(&values[it]))))?;
        while let Some(row) = rows.next()? {
            let id = row.get(0)?;
            if !self.taken.contains(&id) {
                let mut kept = Kept::Same;
                for (place, (new, (name, _))) in values.iter().zip(&self.shape.columns).enumerate()
                {
                    let old = value(row.get_ref(place + 1)?);
                    if *new != old {
                        kept = kept.max(if new.holds(&old, name) {
                            Kept::Behind
                        } else {
                            Kept::Rewritten
                        });
                    }
                }
                return Ok(Some((id, kept)));
            }
        }
        Ok(None)
    }
}

/// How a row of the copy stands to its original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kept {
    Same,
    /// The original has all that it has, and more.
    Behind,
    /// It has something that the original has lost.
    Rewritten,
}

/// Gives the table `name` all these `columns` and their types, and says which it had before.
fn widen(
    connection: &Connection,
    name: &str,
    columns: &[(String, String)],
) -> rusqlite::Result<Vec<String>> {
    let mut statement = connection.prepare_cached("SELECT name FROM pragma_table_info(?)")?;
    let earlier: Vec<String> =
        statement.query_map([name], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let is_new =
        |(column, _): &&(String, String)| !earlier.iter().any(|it| it.eq_ignore_ascii_case(column));
    let declare = |(column, kind): &(String, String)| match kind.as_str() {
        "" => Shape::quote(column),
        _ => format!("{} {}", Shape::quote(column), Shape::quote(kind)),
    };
    let (name, new) = (Shape::quote(name), columns.iter().filter(is_new).map(declare));
    let sql = match earlier.is_empty() {
        true => format!("CREATE TABLE {name} ({})", Vec::from_iter(new).join(", ")),
        false => new.map(|column| format!("ALTER TABLE {name} ADD {column};")).collect(),
    };
    connection.execute_batch(&sql)?;
    Ok(earlier)
}

fn list_of(columns: &[String]) -> String {
    Vec::from_iter(columns.iter().map(|column| Shape::quote(column))).join(", ")
}

fn size(value: &Value<'_>) -> u64 {
    match value {
        Value::Null => 0,
        Value::Integer(_) | Value::Real(_) => 8,
        Value::Text(bytes) | Value::Blob(bytes) => bytes.len() as u64,
    }
}

fn borrowed<'a>(value: &'a Value<'_>) -> ValueRef<'a> {
    match value {
        Value::Null => ValueRef::Null,
        Value::Integer(number) => ValueRef::Integer(*number),
        Value::Real(number) => ValueRef::Real(*number),
        Value::Text(bytes) => ValueRef::Text(bytes),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
    }
}

fn value(stored: ValueRef<'_>) -> Value<'_> {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(bytes) => Value::Text(Cow::Borrowed(bytes)),
        ValueRef::Blob(bytes) => Value::Blob(Cow::Borrowed(bytes)),
    }
}
