//! One consistent view of a database.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use rusqlite::{Connection, params_from_iter};

use super::link::Failure;
use super::{Cell, Database, Parameter, Query};
use crate::{Problem, ProblemKind, Stop};

/// What a connection has learnt of one version of its database.
#[derive(Debug, Default)]
pub(super) struct Knowledge {
    version: i64,
    /// The columns of each table that was asked about; `None` if there is no such table.
    tables: RefCell<HashMap<&'static str, Option<Arc<HashSet<String>>>>>,
    /// Each query's text, by the query's address.
    statements: RefCell<Vec<(usize, Option<Arc<str>>)>>,
    derived: RefCell<Vec<(TypeId, Arc<dyn Any + Send + Sync>)>>,
}

/// One consistent view of a database. A query that fails costs its remaining rows, and is reported.
#[derive(Debug)]
pub struct Transaction<'a> {
    connection: &'a Connection,
    knowledge: &'a Knowledge,
    database: &'a Database,
    problems: RefCell<Vec<Problem>>,
}

impl Transaction<'_> {
    pub(super) fn run<T>(
        connection: &Connection,
        knowledge: &mut Option<Knowledge>,
        database: &Database,
        read: &mut impl FnMut(&Transaction<'_>) -> T,
    ) -> rusqlite::Result<(T, Vec<Problem>)> {
        connection.prepare_cached("BEGIN")?.execute([])?;
        // This first read fixes the view, and meets whatever a writer has in the way.
        let version =
            connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        if knowledge.take_if(|known| known.version != version).is_some() || knowledge.is_none() {
            connection.prepare_cached("SELECT 1 FROM sqlite_master")?.exists([])?;
        }
        let knowledge =
            knowledge.get_or_insert_with(|| Knowledge { version, ..Knowledge::default() });
        let answer = Self::run_known(connection, knowledge, database, read);
        if !connection.is_autocommit() {
            connection.prepare_cached("ROLLBACK")?.execute([])?;
        }
        Ok(answer)
    }

    /// Runs `read` on a connection whose view cannot have changed since `knowledge` was made.
    pub(super) fn run_known<T>(
        connection: &Connection,
        knowledge: &Knowledge,
        database: &Database,
        read: &mut impl FnMut(&Transaction<'_>) -> T,
    ) -> (T, Vec<Problem>) {
        let transaction =
            Transaction { connection, knowledge, database, problems: RefCell::default() };
        (read(&transaction), transaction.problems.into_inner())
    }

    /// Gives `visit` each row.
    pub fn each<const N: usize>(
        &self,
        query: &'static Query<N>,
        params: &[Parameter<'_>],
        mut visit: impl FnMut([Cell<'_>; N]),
    ) {
        self.search(query, params, |row| {
            visit(row);
            None::<()>
        });
    }

    /// What `map` makes of each row that it accepts.
    pub fn collect<const N: usize, T>(
        &self,
        query: &'static Query<N>,
        params: &[Parameter<'_>],
        mut map: impl FnMut([Cell<'_>; N]) -> Option<T>,
    ) -> Vec<T> {
        let mut items = Vec::new();
        self.each(query, params, |row| items.extend(map(row)));
        items
    }

    /// What `map` makes of the first row that it accepts.
    pub fn search<const N: usize, T>(
        &self,
        query: &'static Query<N>,
        params: &[Parameter<'_>],
        mut map: impl FnMut([Cell<'_>; N]) -> Option<T>,
    ) -> Option<T> {
        let sql = self.statement(query)?;
        let mut found = None;
        self.rows(&sql, params, &mut |row| {
            if Cell::of(row, N).flag() == Some(true) {
                self.report_oversized(query.table);
            }
            found = map(std::array::from_fn(|index| Cell::of(row, index)));
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    }

    /// Whether the table exists and has all these columns.
    pub fn has(&self, table: &'static str, columns: &[&str]) -> bool {
        self.columns(table)
            .is_some_and(|present| columns.iter().all(|name| present.contains(*name)))
    }

    /// What the database lacks of `query`: its table, or else each column as `table.column`.
    pub fn lacks<const N: usize>(&self, query: &Query<N>) -> Vec<String> {
        let Some(present) = self.columns(query.table) else { return vec![query.table.to_owned()] };
        let lacking = query.columns.into_iter().chain(query.required());
        lacking
            .filter(|name| !present.contains(*name))
            .map(|name| format!("{}.{name}", query.table))
            .collect()
    }

    /// The value that `derive` makes, which is kept until the database changes.
    pub fn derived<T: Any + Send + Sync>(&self, derive: impl FnOnce(&Self) -> T) -> Arc<T> {
        let kept = &self.knowledge.derived;
        let known = kept.borrow().iter().find(|(id, _)| *id == TypeId::of::<T>()).cloned();
        known.and_then(|(_, value)| value.downcast().ok()).unwrap_or_else(|| {
            let value = Arc::new(derive(self));
            kept.borrow_mut().push((TypeId::of::<T>(), value.clone()));
            value
        })
    }

    /// Reports something about the database that could not be read.
    pub fn report(&self, kind: ProblemKind, message: impl std::fmt::Display) {
        self.add(Problem::new(kind, self.database.path(), message));
    }

    fn add(&self, problem: Problem) {
        let mut problems = self.problems.borrow_mut();
        if problems.last() != Some(&problem) {
            problems.push(problem);
        }
    }

    #[cold]
    fn report_oversized(&self, table: &str) {
        let why = format!("a value in `{table}` is over the limit of 128 MiB, and was skipped");
        self.report(ProblemKind::TooLarge, why);
    }

    pub(crate) fn rows(
        &self,
        sql: &str,
        params: &[Parameter<'_>],
        step: &mut dyn FnMut(&rusqlite::Row<'_>) -> ControlFlow<()>,
    ) {
        let mut run = || {
            let mut statement = self.connection.prepare_cached(sql)?;
            let mut rows = statement.query(params_from_iter(params.iter().map(|it| it.bound())))?;
            while let Some(row) = rows.next()?
                && step(row).is_continue()
            {
                Stop::check();
            }
            Ok(())
        };
        if let Err(error) = run() {
            self.add(Failure::Sqlite(error).problem(self.database));
        }
    }

    fn statement<const N: usize>(&self, query: &'static Query<N>) -> Option<Arc<str>> {
        let address = std::ptr::from_ref(query).addr();
        let mut statements = self.knowledge.statements.borrow_mut();
        if let Some((_, sql)) = statements.iter().find(|(known, _)| *known == address) {
            return sql.clone();
        }
        let sql = self.columns(query.table).and_then(|present| query.sql(&present));
        statements.push((address, sql.clone()));
        sql
    }

    fn columns(&self, table: &'static str) -> Option<Arc<HashSet<String>>> {
        // A view is not taken for a table, since it could compute without end.
        const COLUMNS: &str = "SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c \
                               WHERE t.type = 'table' AND t.name = ?1";
        let probe = || {
            let mut names = HashSet::new();
            self.rows(COLUMNS, &[table.into()], &mut |row| {
                names.extend(Cell::of(row, 0).string());
                ControlFlow::Continue(())
            });
            (!names.is_empty()).then(|| Arc::new(names))
        };
        self.knowledge.tables.borrow_mut().entry(table).or_insert_with(probe).clone()
    }
}
