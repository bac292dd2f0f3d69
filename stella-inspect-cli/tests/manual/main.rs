//! The manual says what the program does. `UPDATE_MANUAL=1` rewrites it to do so.
#![allow(clippy::unwrap_used)]
#![cfg(feature = "default")]

#[cfg(unix)]
mod console;

use std::fs;
use std::path::{Path, PathBuf};

use stella_sessions::model::{Agent, Facts};
use stella_sessions::{Catalog, Environment};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Every page of the manual.
fn pages() -> Vec<PathBuf> {
    let folders = ["", "docs", "docs/agents", "examples"].map(|folder| root().join(folder));
    let entries = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// Holds a page to what `rewrite` makes of it.
fn assert_current(page: impl AsRef<Path>, rewrite: impl Fn(&str) -> String) {
    let path = root().join(page);
    let written = fs::read_to_string(&path).unwrap();
    let current = rewrite(&written);
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        fs::write(path, current).unwrap();
    } else {
        let diff = stella_diff::unified_diff(&written, &current, 2);
        assert!(diff.hunks.is_empty(), "{} is out of date:\n{diff}", path.display());
    }
}

#[test]
fn the_table_of_agents_is_the_readers_own() {
    const HEADING: &str = "| Always records | Some sessions record |\n|---|---|---|---|\n";
    assert_current("docs/agents.md", |page| {
        let listed = |facts: Facts| {
            let words = facts.iter().map(|fact| serde_json::to_string(&fact).unwrap());
            let words = Vec::from_iter(words.map(|word| word.replace('"', "`")));
            for word in &words {
                assert!(page.contains(&format!("\n| {word} |")), "no row for {word}");
            }
            words.join(", ")
        };
        let mut agents = Vec::from_iter(Catalog::new(Environment::at(root())).agents());
        agents.sort_by_key(|agent| agent.title.to_lowercase());
        let rows = agents.into_iter().map(|&Agent { name, title, always, sometimes, .. }| {
            let (always, sometimes) = (listed(always), listed(sometimes));
            format!("| [{title}](agents/{name}.md) | `{name}` | {always} | {sometimes} |\n")
        });
        let (before, table) = page.split_once(HEADING).unwrap();
        let after = table.split_inclusive('\n').skip_while(|line| line.starts_with('|'));
        format!("{before}{HEADING}{}{}", String::from_iter(rows), String::from_iter(after))
    });
}

#[test]
fn the_reader_that_teaches_is_the_example() {
    let example = root().join("examples/src/bin/outside-reader/parrot.rs");
    assert_current("docs/adding-an-agent.md", |page| {
        let (before, code) = page.split_once("\n````rust\n").unwrap();
        let after = code.split_once("\n````\n").unwrap().1;
        format!("{before}\n````rust\n{}````\n{after}", fs::read_to_string(&example).unwrap())
    });
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let anchor = found.get(2).map(|anchor| anchor.as_str());
            let is_there = target.exists() && anchor.is_none_or(|it| has_heading(&target, it));
            assert!(is_there, "{} links to {}", page.display(), &found[0]);
        }
    }
}

/// Whether a page has the heading that GitHub gives this anchor.
fn has_heading(page: &Path, anchor: &str) -> bool {
    fs::read_to_string(page).unwrap().lines().filter(|line| line.starts_with('#')).any(|line| {
        let words = line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "") == anchor
    })
}
