use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Home, items};
use crate::transcript::{OPUS, SONNET, Transcript};

/// A hit, a model switch, a pause of twenty minutes, and a compaction.
fn home() -> Home {
    let home = Home::new();
    Transcript::new('a', "2026-03-01T10:00:00Z")
        .prompt("Fix the cart")
        .reply("1", SONNET, (0, 20_000))
        .prompt("And the menu")
        .reply("2", SONNET, (19_900, 1_100))
        .prompt("Think harder")
        .reply("3", OPUS, (0, 22_000))
        .wait(20)
        .prompt("Back again")
        .reply("4", OPUS, (0, 23_000))
        .prompt("Go on")
        .compact(23_000, 5_000)
        .reply("5", OPUS, (4_000, 1_000))
        .save(&home);
    home
}

fn causes(home: &Home, args: &[&str]) -> Value {
    let reply = home.json(&[&["cache"], args].concat());
    items(&reply["rows"]).iter().map(|row| row["cause"].clone()).collect()
}

#[test]
fn misses_are_summed_by_cause_and_ranked_by_cost() {
    assert_snapshot!(home().run(&["cache"]), @r"
    3 of 4 calls paid again for 256 tokens or more that the call before had sent.

    CAUSE          MISSES  LOST TOKENS  EXTRA COST
    expired             1       22,000     $0.1265
    model_changed       1       21,000     $0.1207
    compaction          1        1,000     $0.0057
    total               3       44,000     $0.2530

    aaaaaaaa:4:1  expired  lost 22,000 of 23,000 tokens  $0.1265  2026-03-01 10:20
      Since aaaaaaaa:3:1, 20m02s passed.

    aaaaaaaa:3:1  model_changed  lost 21,000 of 22,000 tokens  $0.1207  2026-03-01 10:00
      Since aaaaaaaa:2:1, the model went from claude-sonnet-4-6 to claude-opus-4-6.

    aaaaaaaa:5:1  compaction  lost 1,000 of 5,000 tokens  $0.0057  2026-03-01 10:20
      Since aaaaaaaa:4:1, the context was compacted.
      First change (approximate): line 1 of message 1 (user)
         1 -Fix the cart
         1 +So far: the cart is fixed.
      inspect aaaaaaaa:5:1 --diff
    ");
}

#[test]
fn a_target_or_a_window_keeps_its_calls_and_still_compares_with_earlier_ones() {
    let home = home();
    assert_eq!(causes(&home, &["last:3"]), json!(["model_changed"]));
    assert_eq!(causes(&home, &["last:1:1"]), json!([]));
    assert_eq!(causes(&home, &["--since", "2026-03-01T10:10"]), json!(["expired", "compaction"]));
}

#[test]
fn the_thresholds_are_options_and_are_echoed() {
    let home = home();
    assert_eq!(causes(&home, &["last:4", "--expiry", "1h"]), json!(["not_recorded"]));
    assert_eq!(causes(&home, &["last:2", "--min-lost", "100"]), json!(["not_recorded"]));
    let reply = home.json(&["cache", "--limit", "1", "--expiry", "90s"]);
    let figures = [
        &reply["min_lost"],
        &reply["expiry_seconds"],
        &reply["omitted"],
        &reply["totals"]["misses"],
    ];
    assert_eq!(figures, [256, 90, 2, 3]);
    assert_eq!(home.run(&["cache", "--expiry", "soon"]).code, Some(2));
}

#[test]
fn the_command_that_a_miss_gives_shows_its_change() {
    let home = home();
    let row = &home.json(&["cache", "last:5"])["rows"][0];
    let args: Vec<_> = row["command"].as_str().unwrap().split(' ').skip(1).collect();
    assert!(home.run(&args).stdout.contains("\n+So far: the cart is fixed.\n"));
}
