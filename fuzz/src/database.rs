//! A SQLite database as lines of JSON, so that mutations reach its cells.

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::types::Value as Cell;
use rusqlite::{Connection, params_from_iter};
use serde::Deserialize;
use serde_json::value::RawValue;

/// One row. An object or an array is stored as its text, and `{"hex": "00ff"}` as a blob.
#[derive(Deserialize)]
struct Row<'a> {
    table: String,
    #[serde(borrow)]
    cells: BTreeMap<String, &'a RawValue>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Plain {
    Null(()),
    Integer(i64),
    Real(f64),
    Text(String),
    Blob { hex: String },
}

pub fn is_one(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| ["db", "sqlite", "sqlite3", "vscdb"].iter().any(|it| end == *it))
}

/// Makes a database of the rows in `lines`. Each table has the columns of its first row.
pub fn write(path: &Path, lines: &[u8]) -> Option<()> {
    let lines = lines.split(|&byte| byte == b'\n');
    let rows: Vec<Row<'_>> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let database = Connection::open(path).ok()?;
    database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN").ok()?;
    for Row { table, cells } in &rows {
        let columns = Vec::from_iter(cells.keys().map(|name| quoted(name))).join(",");
        let (table, marks) = (quoted(table), vec!["?"; cells.len()].join(","));
        // A statement that SQLite refuses only leaves that row out.
        let _ = database.execute(&format!("CREATE TABLE IF NOT EXISTS {table} ({columns})"), []);
        let insert = format!("INSERT INTO {table} ({columns}) VALUES ({marks})");
        let _ = database.execute(&insert, params_from_iter(cells.values().map(|json| cell(json))));
    }
    database.execute_batch("COMMIT").ok()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn cell(json: &RawValue) -> Cell {
    match serde_json::from_str(json.get()) {
        Ok(Plain::Null(())) => Cell::Null,
        Ok(Plain::Integer(number)) => Cell::Integer(number),
        Ok(Plain::Real(number)) => Cell::Real(number),
        Ok(Plain::Text(text)) => Cell::Text(text),
        Ok(Plain::Blob { hex }) => Cell::Blob(hex::decode(&hex).unwrap_or_else(|_| hex.into())),
        Err(_) => Cell::Text(json.get().to_owned()),
    }
}
