//! The manual says what the program does. `UPDATE_MANUAL=1` rewrites it to do so.
#![allow(clippy::unwrap_used)]
#![cfg(all(
    feature = "stella",
    feature = "claude",
    feature = "codex",
    feature = "gemini",
    feature = "astra"
))]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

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
fn the_table_of_what_agents_record_is_the_readers_own() {
    let sources: Value = serde_json::from_str(&inspect("sources --format json")).unwrap();
    let agents = sources["agents"].as_array().unwrap();
    let facts = |agent: &Value, when: &str| agent[when].as_array().unwrap().clone();
    assert_current("docs/agents.md", |page| {
        let titles: Vec<_> = agents.iter().map(|agent| agent["title"].as_str().unwrap()).collect();
        let (before, table) =
            page.split_once(&format!("| Needed for | {} |\n", titles.join(" | "))).unwrap();
        for fact in agents.iter().flat_map(|a| [facts(a, "always"), facts(a, "sometimes")].concat())
        {
            assert!(
                table.contains(&format!("\n| `{}` |", fact.as_str().unwrap())),
                "no row for {fact}"
            );
        }
        let rows = table.lines().map(|row| {
            let cells: Vec<_> = row.split('|').map(str::trim).collect();
            let Some(fact) = cells[1].strip_prefix('`') else { return format!("{row}\n") };
            let fact = Value::from(fact.trim_end_matches('`'));
            let words = agents.iter().map(|agent| {
                let found = [("always", "yes"), ("sometimes", "some")].into_iter();
                found
                    .filter(|(when, _)| facts(agent, when).contains(&fact))
                    .map(|(_, word)| word)
                    .next()
                    .unwrap_or("no")
            });
            format!("| {} | {} | {} |\n", cells[1], cells[2], words.collect::<Vec<_>>().join(" | "))
        });
        format!("{before}| Needed for | {} |\n{}", titles.join(" | "), rows.collect::<String>())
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
