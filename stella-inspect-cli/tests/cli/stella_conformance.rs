//! Drilling down and listing, beside what Stella's own tools answered on a real store.

use std::collections::HashSet;

use serde_json::Value;

use crate::support::{Home, expected, expected_lines, items};

/// Each JSON answer of `stella inspect` whose file starts so: its name, arguments and body.
fn answers(start: &str) -> Vec<(String, Vec<String>, Value)> {
    let index = expected_lines("stella", "shop/index.jsonl");
    let answers = index.iter().filter_map(|entry| {
        let file = entry["file"].as_str()?.trim_end_matches(".gz");
        let name = file.strip_prefix("inspect/")?.strip_suffix(".json")?.strip_prefix(start)?;
        let args = items(&entry["args"])[1..].iter().map(|arg| arg.as_str().unwrap().to_owned());
        let args = args.filter(|arg| arg != "--format" && arg != "json").collect();
        Some((name.to_owned(), args, expected("stella", &format!("shop/{file}"))))
    });
    answers.collect()
}

fn ask(home: &Home, args: &[String]) -> Value {
    home.json(&args.iter().map(String::as_str).collect::<Vec<_>>())
}

/// The calls, as `eN-tT-sS-cC`, whose context Stella itself rebuilds rightly.
fn sound_calls() -> HashSet<String> {
    let requests = expected_lines("stella", "../requests/index.jsonl");
    let overwritten = requests.iter().filter(|request| request["overwritten"] == true);
    let name = |r: &Value| {
        format!("e{}-t{}-s{}-c{}", r["execution_id"], r["turn"], r["step"], r["call_seq"])
    };
    let overwritten: HashSet<_> = overwritten.map(name).collect();
    let verified = answers("step-").into_iter().filter(|(_, _, theirs)| theirs["verified"] == true);
    verified.map(|(name, ..)| name).filter(|name| !overwritten.contains(name)).collect()
}

fn assert_has_keys(ours: &Value, theirs: &Value, what: &str) {
    for key in theirs.as_object().unwrap().keys() {
        assert!(ours.get(key).is_some(), "{what} lacks `{key}`");
    }
}

/// `ours` has each key of `theirs` but the `faulty` ones, with the same value.
fn assert_agrees(ours: &Value, theirs: &Value, faulty: &[&str], what: &str) {
    assert_has_keys(ours, theirs, what);
    for (key, value) in theirs.as_object().unwrap().iter().filter(|(k, _)| !faulty.contains(&&***k))
    {
        match (&ours[key], value) {
            (Value::Number(ours), Value::Number(theirs)) => {
                let gap = ours.as_f64().unwrap() - theirs.as_f64().unwrap();
                assert!(gap.abs() < 1e-9, "{what} `{key}`: {ours} against {theirs}");
            }
            (ours, Value::Object(_)) => assert_agrees(ours, value, faulty, what),
            // Stella's stand-ins for the first and last of no turns.
            (Value::Null, theirs) if theirs == "" || theirs == 0 && key.ends_with("_id") => {}
            (ours, theirs) => assert_eq!(ours, theirs, "{what} `{key}`"),
        }
    }
}

#[test]
#[ignore = "needs the recordings"]
fn contexts_agree_wherever_stella_is_right() {
    let (home, sound) = (Home::recording("stella"), sound_calls());
    assert!(sound.len() >= 50);
    for (name, args, theirs) in answers("step-") {
        let ours = ask(&home, &args);
        assert_has_keys(&ours, &theirs, &name);
        assert_eq!(ours["fidelity"], "exact", "{name}");
        if sound.contains(&name) {
            assert_agrees(&ours, &theirs, &[], &name);
        }
    }
}

#[test]
#[ignore = "needs the recordings"]
fn diffs_agree_wherever_stella_is_right() {
    let (home, sound) = (Home::recording("stella"), sound_calls());
    let mut compared = 0;
    for (name, args, theirs) in answers("diff-") {
        let ours = ask(&home, &args);
        assert_has_keys(&ours, &theirs, &name);
        let target = name.rsplitn(3, '-').last().unwrap();
        let label = theirs["base_label"].as_str().unwrap();
        let mut numbers: Vec<_> = label.split(' ').filter(|w| w.parse::<u32>().is_ok()).collect();
        if numbers.len() == 3 {
            numbers.insert(0, &args[0]);
        }
        let base_is_sound = match numbers[..] {
            [e, t, s, c] => sound.contains(&format!("e{e}-t{t}-s{s}-c{c}")),
            _ => true,
        };
        // Stella's baseline crosses between a lane and its session.
        let is_beside_lane = ["38", "40"].contains(&&*args[0]);
        if sound.contains(target) && base_is_sound && theirs["minimal"] == true && !is_beside_lane {
            assert_agrees(&ours, &theirs, &["hunks"], &name);
            compared += 1;
        }
    }
    assert!(compared >= 90, "{compared}");
}

#[test]
#[ignore = "needs the recordings"]
fn diffs_are_right_where_stella_is_wrong() {
    let home = Home::recording("stella");
    assert_eq!(home.json(&["3", "--diff"])["removed"], 0);
    let long = home.json(&["46", "--step", "0", "--diff", "--only", "system"]);
    assert_eq!((&long["added"], &long["removed"]), (&2.into(), &3.into()));
    let drift = home.run(&["16", "--step", "0", "--diff", "--only", "system"]).stdout;
    assert!(drift.contains("\n+### release\n"), "{drift}");
    let parent = home.json(&["14", "--step", "0"]);
    assert!(parent["actor"].is_null() && items(&parent["messages"]).len() > 2);
    assert_eq!(home.json(&["38", "--step", "0", "--diff"])["base"], "prompt");
    let verdict = home.json(&["43", "--turn", "3", "--step", "0", "--diff"]);
    assert_eq!(verdict["base_label"], "turn 1 · step 0 · seq 0 (verdict)");
    let after_lane = home.json(&["40", "--step", "0", "--diff"]);
    assert!(after_lane["base_label"].as_str().unwrap().starts_with("execution 37 "));
}

#[test]
#[ignore = "needs the recordings"]
fn lists_of_turns_and_calls_have_stellas_rows() {
    let home = Home::recording("stella");
    let ours = home.json(&[]);
    for theirs in items(&expected("stella", "shop/inspect/list.json")["rows"]) {
        let mut rows = items(&ours["rows"]).iter();
        let row = rows.find(|row| row["execution_id"] == theirs["execution_id"]).unwrap();
        // Stella counts receipts, of which a sub-agent overwrites some and a cut call has none.
        assert_agrees(row, theirs, &["calls"], "a recent turn");
    }
    for (name, args, theirs) in answers("calls-").into_iter().filter(|(name, ..)| name != "e14") {
        let ours = ask(&home, &args);
        let mut rows: Vec<_> =
            items(&ours["rows"]).iter().filter(|r| !r["step"].is_null()).collect();
        rows.sort_by_key(|row| ["turn_instance", "step", "call_seq"].map(|key| row[key].as_u64()));
        assert_eq!(rows.len(), items(&theirs["rows"]).len(), "{name}");
        rows.iter().zip(items(&theirs["rows"])).for_each(|(a, b)| assert_agrees(a, b, &[], &name));
    }
}

#[test]
#[ignore = "needs the recordings"]
fn sessions_agree_with_the_dashboard() {
    let home = Home::recording("stella");
    let (ours, theirs) = (home.json(&["sessions"]), expected("stella", "shop/api/sessions.json"));
    let labels = expected("stella", "sessions.json");
    assert_eq!(items(&ours["sessions"]).len(), items(&theirs["sessions"]).len());
    for (ours, theirs) in items(&ours["sessions"]).iter().zip(items(&theirs["sessions"])) {
        let (label, _) =
            labels.as_object().unwrap().iter().find(|(_, id)| **id == theirs["id"]).unwrap();
        let faulty: &[&str] = match label.as_str() {
            "deck-lanes" => &["turns", "resolved"],
            "goal" => &["resolved"],
            _ => &[],
        };
        assert_agrees(ours, theirs, faulty, label);

        let detail = home.json(&[theirs["id"].as_str().unwrap()]);
        let theirs = expected("stella", &format!("shop/api/session-{label}.json"));
        assert_agrees(&detail, &theirs, &["turns", "lessons"], label);
        let faulty = ["files_touched", "lines_added", "lines_removed", "receipts"];
        for (list, faulty) in [("turns", &faulty[..]), ("lessons", &[])] {
            assert_eq!(items(&detail[list]).len(), items(&theirs[list]).len(), "{label}");
            let pairs = items(&detail[list]).iter().zip(items(&theirs[list]));
            pairs.for_each(|(ours, theirs)| assert_agrees(ours, theirs, faulty, label));
        }
    }
    let killed = &ours["sessions"][0];
    assert_eq!((&killed["crashed"], &killed["last_id"]), (&true.into(), &53.into()));
}
