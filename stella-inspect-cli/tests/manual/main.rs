//! The manual says what the program does. `UPDATE_MANUAL=1` rewrites it to do so.
#![allow(clippy::unwrap_used)]
#![cfg(feature = "default")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use stella_sessions::model::{Agent, Facts};
use stella_sessions::{Catalog, Environment};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// What `inspect` prints on the sample.
fn inspect(args: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_inspect"));
    command.env_clear().envs([("TZ", "UTC"), ("COLUMNS", "100")]).current_dir(root());
    command.args(["--home", "examples/home", "-C", "examples/home/shop"]);
    let ended = command.args(args.split_whitespace()).output().unwrap();
    assert!(ended.status.success(), "inspect {args}: {}", String::from_utf8_lossy(&ended.stderr));
    String::from_utf8(ended.stdout).unwrap()
}

/// Holds a page to what `rewrite` makes of it.
fn assert_current(page: &str, rewrite: impl Fn(&str) -> String) {
    let path = root().join(page);
    let written = fs::read_to_string(&path).unwrap();
    let current = rewrite(&written);
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        fs::write(path, current).unwrap();
    } else {
        let diff = stella_diff::unified_diff(&written, &current, 2);
        assert!(diff.hunks.is_empty(), "{page} is out of date:\n{diff}");
    }
}

#[test]
fn the_readmes_output_is_real() {
    assert_current("README.md", |readme| {
        let mut parts = readme.split("```console\n");
        let mut rewritten = parts.next().unwrap().to_owned();
        for (block, after) in parts.map(|part| part.split_once("```\n").unwrap()) {
            let commands = block.lines().filter_map(|line| line.strip_prefix("$ inspect"));
            let runs: Vec<_> =
                commands.map(|args| format!("$ inspect{args}\n{}", inspect(args))).collect();
            rewritten += &format!("```console\n{}```\n{after}", runs.join("\n"));
        }
        assert!(rewritten.contains("\n@@ "));
        rewritten
    });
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
    let listed =
        |folder: &str| fs::read_dir(root().join(folder)).unwrap().map(|e| e.unwrap().path());
    let pages = ["", "docs", "docs/agents", "examples"].into_iter().flat_map(listed);
    let link = regex::Regex::new(r"\]\(([^)#:]+)[)#]").unwrap();
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = page.with_file_name(&found[1]);
            assert!(target.exists(), "{} links to {}", page.display(), &found[1]);
        }
    }
}
