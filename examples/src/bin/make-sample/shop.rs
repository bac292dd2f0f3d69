//! The workspace, and the home around it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::Result;
use crate::stella::journal::Journal;
use crate::stella::store::Store;

/// Where the workspace is said to have been.
pub const RECORDED_PATH: &str = "/home/dev/shop";
const WORKSPACE_ID: &str = "7c1e52a4-90b3-4d6f-8a21-5e0c3b9d47f8";
const MEMORIES: [&str; 2] = [".stella/memories/money.md", ".stella/memories/tests.md"];

const FILES: [(&str, &str); 6] = [
    ("README.md", "# Shop\n\nThe cart and the receipts of a small tea shop.\n"),
    (MEMORIES[0], "Prices are whole cents, never floats.\nRound half a cent up.\n"),
    (MEMORIES[1], "Run the tests with `python3 -m unittest`.\n"),
    (
        "cart.py",
        r#""""A shopping cart. Prices are in cents."""


class Cart:
    def __init__(self) -> None:
        self.lines: list[tuple[str, int, int]] = []

    def add(self, name: str, cents: int, quantity: int = 1) -> None:
        self.lines.append((name, cents, quantity))

    def total(self) -> int:
        return sum(cents for _, cents, _ in self.lines)
"#,
    ),
    (
        "receipt.py",
        r#""""The receipt that is mailed to a customer."""

from cart import Cart


def render(cart: Cart) -> str:
    rows = [f"<li>{quantity} x {name}</li>" for name, _, quantity in cart.lines]
    return f"<ul>{''.join(rows)}</ul><p>{cart.total() / 100:.2f} EUR</p>"
"#,
    ),
    (
        "test_cart.py",
        r#"import unittest

from cart import Cart


class CartTest(unittest.TestCase):
    def test_total_counts_quantities(self) -> None:
        cart = Cart()
        cart.add("Sencha", 450, quantity=3)
        self.assertEqual(cart.total(), 1350)
"#,
    ),
];

pub const INSTRUCTIONS: &str = "\
You are the coding assistant of a small tea shop's developers.

Read a file before you change it, and keep each change small.
Run the tests after a change, and report what they printed.
";

#[derive(Serialize)]
struct Marker {
    id: &'static str,
    path: &'static str,
}

/// The workspace `shop`, with its store and its work journal.
pub struct Shop {
    home: PathBuf,
    folder: PathBuf,
    pub store: Store,
    pub journal: Journal,
}

impl Shop {
    pub fn create(home: &Path) -> Result<Self> {
        let folder = home.join("shop");
        for (path, content) in FILES {
            write(&folder.join(path), content)?;
        }
        let marker = serde_json::to_string(&Marker { id: WORKSPACE_ID, path: RECORDED_PATH })?;
        write(&folder.join(".stella/private/local-id.json"), &marker)?;
        let store = Store::create(&folder.join(".stella/private/store.db"))?;
        let journal =
            Journal::create(home.join(format!(".stella/work/{WORKSPACE_ID}.git")), &folder)?;
        Ok(Self { home: home.to_owned(), folder, store, journal })
    }

    pub fn read(&self, path: &str) -> Result<String> {
        Ok(fs::read_to_string(self.folder.join(path))?)
    }

    pub fn write(&self, path: &str, content: &str) -> Result {
        write(&self.folder.join(path), content)
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) -> Result {
        let content = self.read(path)?;
        if content.matches(old).count() != 1 {
            return Err(format!("{path} does not hold `{old}` exactly once").into());
        }
        self.write(path, &content.replace(old, new))
    }

    /// The system prompt of a process that starts now.
    pub fn system_prompt(&self) -> Result<String> {
        let memories = MEMORIES.iter().map(|path| self.read(path)).collect::<Result<String>>()?;
        Ok(format!("{INSTRUCTIONS}\nMemories\n{}", memories.trim_end()))
    }

    pub fn register(&self, session: &str, record: &impl Serialize) -> Result {
        let text = serde_json::to_string_pretty(record)? + "\n";
        self.write_in_home(&format!(".stella/sessions/{session}.json"), &text)
    }

    pub fn write_in_home(&self, path: &str, content: &str) -> Result {
        write(&self.home.join(path), content)
    }

    /// Adds a line to the transcript at `path` under the home.
    pub fn append(&self, path: &str, record: &impl Serialize) -> Result {
        let path = self.home.join(path);
        let before = if path.exists() { fs::read_to_string(&path)? } else { String::new() };
        write(&path, &format!("{before}{}\n", serde_json::to_string(record)?))
    }

    pub fn close(self) -> Result {
        self.journal.pack()?;
        self.store.close()
    }
}

fn write(path: &Path, content: &str) -> Result {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(path, content)?)
}
