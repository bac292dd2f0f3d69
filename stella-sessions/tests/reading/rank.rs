//! Ranking sessions by words.

use serde_json::json;

use stella_sessions::search::{Ranked, Ranking, Search};
use stella_sessions::{Finder, Window};

use crate::build::{Home, PROJECT, Script, time};

fn find(home: &Home, words: &str, limit: usize) -> Ranked {
    Ranking::of(words).unwrap().limit(limit).across(&Finder::new(home.catalog()))
}

fn ids(home: &Home, words: &str) -> Vec<String> {
    find(home, words, 10).sessions.into_iter().map(|found| found.id).collect()
}

fn asked(id: &str, prompt: &str) -> Script {
    Script::new(id).user(prompt).reply(id, "Done.").clone()
}

fn ran(id: &str, output: &str) -> Script {
    Script::new(id)
        .user("Go")
        .tool(id, "t", "Bash", json!({"command": "ls"}))
        .result("t", output)
        .clone()
}

#[test]
fn titles_and_prompts_rank_above_replies_and_replies_above_tool_text() {
    let mut titled = asked("title", "Go");
    titled.side(json!({"type": "custom-title", "customTitle": "Walrus", "sessionId": "title"}));
    let mut prompt = asked("prompt", "Go");
    prompt.user(format!("walrus {}", "and so on ".repeat(500)));
    let mut reply = Script::new("reply");
    reply.user("Go").reply("r", &"walrus ".repeat(20));
    let tool = ran("tool", &"walrus ".repeat(500));
    let home = Home::with([&titled, &prompt, &reply, &tool, &asked("none", "Go")]);
    assert_eq!(ids(&home, "WALRUS"), ["title", "prompt", "reply", "tool"]);
}

#[test]
fn words_in_one_turn_win_and_that_exchange_is_shown() {
    let (mut together, mut apart) = (Script::new("together"), Script::new("apart"));
    together
        .exchange("Hello")
        .user("Why is the login test flaky?")
        .reply("a", "Looking.")
        .reply("b", "A race.");
    apart.exchange("Hi").exchange("login").exchange("flaky").exchange("tests");
    let ranked = find(&Home::with([&together, &apart]), "flaky, test login walrus", 1);
    let best = &ranked.sessions[0];
    assert_eq!((best.address.to_string(), ranked.omitted), ("together:2".to_owned(), 1));
    assert_eq!(best.prompt.as_deref(), Some("Why is the login test flaky?"));
    assert_eq!(
        (best.answer.as_deref(), &best.missing[..]),
        (Some("A race."), &["walrus".to_owned()][..])
    );
}

#[test]
fn any_script_is_found_in_any_case_however_it_is_escaped() {
    let home = Home::with([
        &asked("ja", "ログイン画面の設定を直して"),
        &asked("en", "locate the catalog"),
    ]);
    let escaped =
        asked("ru", "WORD").text().replace("WORD", r"\u041E\u0448\u0438\u0431\u043a\u0430");
    home.write(&format!("{PROJECT}/ru.jsonl"), escaped);
    for (words, expected) in [
        ("設定画面", &["ja"][..]),
        ("直", &["ja"]),
        ("ошибка", &["ru"]),
        ("catal", &["en"]),
        ("cat", &[]),
    ] {
        assert_eq!(ids(&home, words), expected, "{words}");
    }
    assert!(Ranking::of(" ?! ").is_err());
}

#[test]
fn of_many_large_sessions_only_the_promising_are_parsed() {
    let output = format!("walrus {} tusk", "x".repeat(1 << 20));
    let mut scripts: Vec<_> = (0..10).map(|n| ran(&format!("large{n}"), &output)).collect();
    scripts.push(asked("wanted", "Measure the walrus tusk"));
    let ranked = find(&Home::with(&scripts), "tusk walrus", 1);
    assert_eq!(ranked.sessions[0].id, "wanted");
    assert!(ranked.omitted_sessions > 0);
    assert_eq!(ranked.omitted + ranked.omitted_sessions, 10);
}

#[test]
fn only_the_texts_within_a_window_are_ranked_or_found() {
    let mut script = asked("s", "Count the animals in the harbour");
    script.exchange("The walrus and the otter");
    script.clock = 3600;
    script.exchange("Feed the walrus");
    let home = Home::with([&script]);
    let (finder, late) =
        (Finder::new(home.catalog()), Window { since: Some(time(1800)), until: None });
    let best = &Ranking::of("walrus otter").unwrap().during(late).across(&finder).sessions[0];
    assert_eq!((best.address.turn, &best.missing[..]), (Some(3), &["otter".to_owned()][..]));
    let hits = Search::text("walrus").unwrap().during(late).across(&finder).rows;
    assert!(!hits.is_empty() && hits.iter().all(|hit| hit.address.turn == Some(3)));
}
