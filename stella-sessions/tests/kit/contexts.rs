use stella_sessions::context::Role;
use stella_sessions::model::Trigger::Prompt;
use stella_sessions::model::{Depth, Fidelity, ToolOutcome};
use stella_sessions::reader::{Builder, Json};

use crate::found;
use crate::support::{Home, sent};

fn last(describe: impl Fn(&mut Builder) + Send + Sync + 'static) -> Vec<String> {
    sent(&found(describe)).pop().unwrap()
}

fn say(out: &mut Builder, text: &str) {
    out.mark(text);
    out.turn(Prompt, text);
}

#[test]
fn a_reply_is_one_message_ahead_of_its_results() {
    let describe = |as_asked: bool| {
        last(move |out| {
            if as_asked {
                out.send_results_as_asked();
            }
            out.call();
            out.tool("a", "sh", "{}");
            out.tool("b", "sh", "{}");
            out.result("b", ToolOutcome::Failed, "no");
            out.reply("Hm.");
            out.result("a", ToolOutcome::Ok, "yes");
            out.call();
        })
    };
    let reply = "assistant: → tool_call a sh {}\n→ tool_call b sh {}\nHm.";
    let (a, b) = ("tool: ← tool_result a\nyes", "tool: ← tool_result b\nerror: no");
    assert_eq!([describe(false), describe(true)], [[reply, b, a], [reply, a, b]]);
}

#[test]
fn only_the_latest_compaction_is_sent_ahead_of_what_it_keeps() {
    let context = last(|out| {
        ["a", "b"].into_iter().for_each(|text| say(out, text));
        out.compaction("first", Some("b"));
        say(out, "c");
        out.compaction("second", Some("b"));
        say(out, "d");
        out.call();
    });
    assert_eq!(context, ["user: second", "user: b", "user: c", "user: d"]);
}

#[test]
fn a_change_reaches_only_the_later_calls_of_its_branch() {
    let contexts = sent(&found(|out| {
        out.system("rules", Some("Be brief."));
        out.system("date", Some("Monday"));
        ["a", "b"].into_iter().for_each(|text| say(out, text));
        out.call();
        out.mark("changes");
        out.system("rules", Some("Be kind."));
        out.rewrite("a", "");
        out.rewrite("b", "B");
        out.unsent(|out| out.steering("shown"));
        out.send(Role::User, "sent");
        out.call();
        out.rewind_to("changes");
        out.call();
    }));
    assert_eq!(contexts[0], ["system: Be brief.\n\nMonday", "user: a", "user: b"]);
    assert_eq!(contexts[1], ["system: Be kind.\n\nMonday", "user: B", "user: sent"]);
    assert_eq!(contexts[2], contexts[0]);
}

#[test]
fn reasoning_goes_back_only_to_its_own_model() {
    let contexts = sent(&found(|out| {
        out.call().model = Some("a".into());
        out.reasoning("", "Hm.");
        out.reply("Yes.");
        out.call().model = Some("a".into());
        out.call().model = Some("b".into());
    }));
    assert_eq!(contexts[1..], [["assistant: Hm.\nYes."], ["assistant: Yes."]]);
}

/// Emptying the file shows which texts are read from it again, and which are not.
#[test]
fn a_text_is_read_once_for_all_calls_and_never_from_a_rewritten_file() {
    let home = Home::new();
    let line = format!("\"{}\"\n", "long ".repeat(50));
    let file = home.write("log", line.repeat(2));
    let session = found(move |out| {
        out.each_line(&file, |out, line| {
            let text = out.parse::<Json<'_>>(line).unwrap();
            out.turn(Prompt, text);
            out.call();
        });
    });
    let (session, mut contexts) = session.open(Depth::Totals);
    let first = contexts.rebuild(session.calls().next().unwrap());
    home.write("log", line.to_uppercase().repeat(2));
    let second = contexts.rebuild(session.calls().next_back().unwrap());
    assert_eq!((&second.messages[0], second.fidelity), (&first.messages[0], Fidelity::Approximate));
    assert_eq!((&*second.messages[1].content, second.problems.len()), ("[unreadable]", 1));
}
