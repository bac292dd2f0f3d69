//! What changed in the context since an earlier call.

use stella_sessions::context::{Baseline, Comparison, Part, Role};
use stella_sessions::model::{Depth, Fidelity};
use stella_sessions::{Finder, Selection};

use crate::build::{Home, Script};

/// Applies `check` to the newest call beside its baseline, in a session of these prompts.
fn compare(prompts: &[&str], part: Part, check: impl Fn(Comparison<'_>)) {
    let mut script = Script::new("chat");
    prompts.iter().for_each(|prompt| _ = script.exchange(prompt));
    let home = Home::with([&script]);
    let finder = Finder::new(home.catalog());
    let (found, session, mut contexts) = finder.open_newest_call(Depth::Totals).unwrap();
    let call = Selection::whole(found, &session).last_call().unwrap();
    check(Comparison::since(Baseline::Prev, found, call, &mut *contexts, part));
}

#[test]
fn a_new_prompt_is_an_addition() {
    compare(&["One", "Two"], Part::Role(Role::User), |both| {
        assert_eq!(both.old.call.unwrap().address().to_string(), "chat:1:1");
        assert_eq!(
            both.diff(0).unwrap().to_string(),
            "@@ -2,0 +3,3 @@ One\n+\n+── user ──\n+Two\n"
        );
    });
}

#[test]
fn a_first_call_is_compared_with_its_whole_prompt() {
    let prompt = "A line of a long prompt.\n".repeat(2000);
    compare(&[&prompt], Part::Messages, |both| {
        assert!(both.old.call.is_none() && both.old.document.as_ref() == Some(&prompt));
        assert_eq!(both.diff(0).unwrap().removed, 0);
    });
}

#[test]
fn what_is_not_recorded_has_no_difference() {
    compare(&["One", "Two"], Part::Tools, |both| {
        assert_eq!((both.diff(3).is_none(), both.fidelity()), (true, Fidelity::Unknown));
        assert_eq!(
            both.notes().next().unwrap(),
            "The tool definitions are not recorded for chat:2:1."
        );
    });
}
