use stella_diff::Op;
use stella_sessions::context::{Context, Contexts, Message, Role, ToolDefinition};
use stella_sessions::model::{CacheMissReason, CallRef, Event, Fidelity, History, Session};
use stella_tendencies::Usd;
use stella_tendencies::cache::{Cause, Loss, Miss, Options, Section, explain_all};

use crate::build::*;

/// The context of each turn's calls.
struct ByTurn(Vec<Context>);

impl Contexts for ByTurn {
    fn rebuild(&mut self, call: CallRef<'_>) -> Context {
        self.0[call.turn.number as usize - 1].clone()
    }
}

/// An exact context of one tool, a system prompt and these user messages.
fn context(system: &str, messages: &[&str]) -> Context {
    with(|context: &mut Context| {
        context.messages.push(Message::new(Role::System, system));
        context.messages.extend(messages.iter().map(|text| Message::new(Role::User, *text)));
        context.tools = Some(vec![ToolDefinition::new("bash", "Runs it.")]);
        (context.system_recorded, context.fidelity) = (true, Fidelity::Exact);
    })
}

fn first() -> Context {
    context("Be brief.", &["one", "two"])
}

fn grown() -> Context {
    context("Be brief.", &["one", "two", "three"])
}

fn explain_last(session: &Session, contexts: Vec<Context>) -> Miss {
    let loss = Loss::in_session(session).last().unwrap();
    loss.explain(&mut ByTurn(contexts), &prices(), &Options::default())
}

/// The miss of a second turn with these events and this context.
fn miss(events: Vec<Event>, second: Context) -> Miss {
    explain_last(&session("s", vec![vec![call(1000, 0)], events]), vec![first(), second])
}

fn lines(miss: &Miss) -> Vec<(Op, &str)> {
    let lines = &miss.first_change.as_ref().unwrap().lines;
    lines.iter().map(|line| (line.op, line.text.as_str())).collect()
}

fn losses(session: &Session) -> Vec<String> {
    let misses = Loss::in_session(session).filter(|loss| loss.is_miss(&Options::default()));
    misses
        .map(|l| format!("{} after {}: {}", l.at.address(), l.previous.address(), l.lost_tokens))
        .collect()
}

#[test]
fn the_loss_is_the_shared_input_less_the_read() {
    let cut = call(0, 0).with_call(|call| call.usage = None);
    let calls = vec![call(1000, 0), call(1500, 745), call(2000, 1244), cut, call(900, 100)];
    assert_eq!(
        losses(&session("s", vec![calls])),
        ["s:1:3 after s:1:2: 256", "s:1:5 after s:1:3: 800"]
    );
}

#[test]
fn no_first_call_is_a_miss_nor_is_a_sum_of_calls() {
    let summariser = call(9000, 0).with_call(|call| call.role = "summarization".into());
    let sum = call(9000, 0).with_call(|call| call.is_aggregate = true);
    let inherited = vec![call(9000, 0).inherited(), call(9000, 0).inherited()];
    let own = vec![call(9000, 0), call(9000, 0).by("sub"), summariser, sum, call(9000, 0)];
    assert_eq!(losses(&session("fork", vec![inherited, own])), [""; 0]);
}

#[test]
fn the_cause_is_the_first_that_applies() {
    let late = || call(1200, 0).second(301);
    let mut all_changed = context("Be kind.", &["uno", "two"]);
    all_changed.tools = Some(vec![]);
    let switched = late().with_call(|call| call.model = Some("n".into()));
    let worst = miss(vec![compaction(2, 1), switched], all_changed.clone());
    assert_eq!(worst.cause, Cause::ModelChanged);
    assert_eq!(
        worst.also,
        [Cause::ToolsChanged, Cause::SystemChanged, Cause::Compaction, Cause::Expired]
    );
    for (events, second, cause) in [
        (vec![late()], all_changed, Cause::ToolsChanged),
        (vec![compaction(2, 1), late()], context("Be kind.", &["so far"]), Cause::SystemChanged),
        (vec![compaction(2, 1), late()], context("Be brief.", &["so far"]), Cause::Compaction),
        (vec![compaction(2, 1), late()], Context::unknown(""), Cause::Compaction),
        (vec![late()], context("Be brief.", &["uno", "two"]), Cause::MessageChanged),
        (vec![late()], grown(), Cause::Expired),
        (vec![call(1200, 0).second(300)], grown(), Cause::PrefixUnchanged),
    ] {
        assert_eq!(miss(events, second).cause, cause);
    }
}

#[test]
fn what_is_not_proved_is_never_called_unchanged() {
    type Doubt = fn(&mut Context);
    let doubts: [(Doubt, &[Section]); 4] = [
        (|context| context.fidelity = Fidelity::Approximate, &[]),
        (|context| context.tools = None, &[Section::Tools]),
        (
            |context| (_, context.system_recorded) = (context.messages.remove(0), false),
            &[Section::System],
        ),
        (
            |context| *context = Context::unknown(""),
            &[Section::Tools, Section::System, Section::Messages],
        ),
    ];
    for (doubt, lacking) in doubts {
        let mut second = grown();
        doubt(&mut second);
        let miss = miss(vec![call(1200, 0)], second);
        assert_eq!(
            (miss.cause, &miss.not_recorded[..], miss.first_change),
            (Cause::NotRecorded, lacking, None)
        );
    }
}

#[test]
fn additions_at_the_end_change_no_prefix() {
    let mut second = context("Be brief.", &["one", "two\nand more"]);
    second.messages.push(Message::new(Role::System, "A late developer message."));
    assert_eq!(miss(vec![call(1200, 0)], second).cause, Cause::PrefixUnchanged);
}

#[test]
fn a_compaction_of_a_sub_agent_or_a_rewound_turn_is_not_the_cause() {
    let last = vec![compaction(2, 1).by("sub"), call(1200, 0)];
    let mut session = session("s", vec![vec![call(1000, 0)], vec![compaction(2, 1)], last]);
    session.turns[1].history = History::Abandoned;
    assert_eq!(explain_last(&session, vec![Context::unknown(""); 3]).cause, Cause::NotRecorded);
}

#[test]
fn what_was_written_for_an_hour_expires_after_an_hour() {
    let cause = |idle| {
        let write = call(1000, 0)
            .with_usage(|u| (u.cache_write_tokens, u.cache_write_1h_tokens) = (900, 900));
        let session = session("s", vec![vec![write], vec![call(1200, 0).second(idle)]]);
        explain_last(&session, vec![first(), grown()]).cause
    };
    assert_eq!([3600, 3601].map(cause), [Cause::PrefixUnchanged, Cause::Expired]);
}

#[test]
fn the_cost_is_what_the_lost_tokens_cost_above_a_read() {
    let written =
        call(1200, 0).with_usage(|u| (u.cache_write_tokens, u.cache_write_1h_tokens) = (700, 100));
    // 100 × (20 − 1) + 600 × (12.5 − 1) + 300 × (10 − 1), per million.
    assert_eq!(miss(vec![written.clone()], grown()).cost_usd, Usd::new(0.0115));
    let unpriced = written.with_call(|call| call.model = Some("n".into()));
    assert_eq!(miss(vec![unpriced], grown()).cost_usd, None);
}

#[test]
fn the_first_change_names_its_place_and_counts_what_it_leaves_out() {
    let miss = miss(vec![call(1200, 0)], context("Be brief.", &["one\na\nb\nc\nd\ne\nf", "zwei"]));
    let change = miss.first_change.as_ref().unwrap();
    assert_eq!(
        (change.section, change.message, change.role),
        (Section::Messages, Some(2), Some(Role::User))
    );
    assert_eq!((change.line, change.omitted_lines), (2, 2));
    assert_eq!(lines(&miss)[..2], [(Op::Equal, "one"), (Op::Add, "a")]);
}

#[test]
fn a_long_line_is_cut_to_where_it_differs() {
    let prompt = |day| format!("{} today is {day} {}", "é".repeat(500), "é".repeat(500));
    let session = session("s", vec![vec![call(1000, 0)], vec![call(1000, 0)]]);
    let miss =
        explain_last(&session, ["Monday", "Friday"].map(|day| context(&prompt(day), &[])).into());
    let [(Op::Remove, was), (Op::Add, is)] = lines(&miss)[..] else { panic!("{miss:?}") };
    assert!(was.contains("today is Monday") && is.contains("today is Friday"));
    assert!(is.starts_with('…') && is.ends_with('…') && is.len() < 210);
}

#[test]
fn a_new_tool_shows_by_name_and_a_changed_one_by_its_text() {
    let with_tools = |tools: &[(&str, &str)]| {
        let mut second = grown();
        second.tools =
            Some(tools.iter().map(|&(name, text)| ToolDefinition::new(name, text)).collect());
        miss(vec![call(1200, 0)], second)
    };
    let added = with_tools(&[("bash", "Runs it."), ("web", "Fetches it.")]);
    assert_eq!(lines(&added), [(Op::Equal, "bash"), (Op::Add, "web")]);
    let changed = with_tools(&[("bash", "Runs.")]);
    assert_eq!(lines(&changed), [(Op::Remove, "Runs it."), (Op::Add, "Runs.")]);
    assert_eq!(changed.first_change.unwrap().tool.as_deref(), Some("bash"));
}

#[test]
fn a_small_first_change_does_not_hide_the_next() {
    let session = session("s", vec![vec![call(1000, 0)], vec![call(1000, 0)]]);
    let contexts =
        ["a\nmodel: m\nb\nc\nd", "a\nb\nc\nd\nRemember the tax."].map(|s| context(s, &[]));
    let change = explain_last(&session, contexts.into()).first_change.unwrap();
    let lines: Vec<_> = change.lines.iter().map(|line| (line.op, line.line)).collect();
    use Op::*;
    assert_eq!(lines, [(Equal, 1), (Remove, 2), (Equal, 5), (Add, 5)]);
}

#[test]
fn the_last_block_is_rounding_and_is_smaller_where_the_provider_bills_writes() {
    let after = |second| losses(&session("s", vec![vec![call(70_000, 0), second]])).len();
    let written = call(71_000, 68_400).with_usage(|usage| usage.cache_write_tokens = 2_000);
    assert_eq!([call(71_000, 68_400), call(71_000, 67_000), written].map(after), [0, 1, 1]);
}

#[test]
fn a_prefix_that_was_mostly_read_has_not_expired() {
    let cause = |read| miss(vec![call(2000, read).second(9000)], grown()).cause;
    assert_eq!([cause(400), cause(600)], [Cause::Expired, Cause::PrefixUnchanged]);
}

#[test]
fn the_providers_reason_comes_first() {
    let reason = Some(CacheMissReason::SystemChanged);
    let stated = call(2000, 0).second(9000).with_call(|call| call.cache_miss_reason = reason);
    let miss = miss(vec![stated], grown());
    assert_eq!((miss.cause, miss.cause_is_stated), (Cause::SystemChanged, true));
    assert_eq!(miss.also, [Cause::Expired]);
}

#[test]
fn the_work_of_explaining_follows_the_length_of_the_session() {
    /// Adds up the lengths that the contexts would have.
    struct Work(usize);
    impl Contexts for Work {
        fn rebuild(&mut self, call: CallRef<'_>) -> Context {
            self.0 += call.call.number as usize;
            first()
        }
    }
    let explain = |count| {
        let mut calls = vec![call(1000, 500); count];
        calls[9] = call(1000, 0);
        let (session, mut work) = (session("s", vec![calls]), Work(0));
        let losses = Vec::from_iter(Loss::in_session(&session));
        let misses = explain_all(&losses, &mut work, &prices(), &Options::default());
        (work.0, [misses[0].cause, misses[8].cause])
    };
    assert_eq!(explain(100).1, [Cause::PrefixUnchanged; 2]);
    let ((short, _), (long, causes)) = (explain(2_000), explain(20_000));
    assert!(long < 10 * short, "{short} and {long}");
    assert_eq!(causes, [Cause::NotCompared, Cause::PrefixUnchanged]);
}

#[test]
fn whole_contexts_are_rebuilt_only_to_place_a_change() {
    /// Abridges by leaving out the first message after the system prompt, and counts whole contexts.
    struct Abridging(ByTurn, usize);
    impl Contexts for Abridging {
        fn rebuild(&mut self, call: CallRef<'_>) -> Context {
            self.1 += 1;
            self.0.rebuild(call)
        }

        fn abridge(&mut self, earlier: CallRef<'_>, later: CallRef<'_>) -> Option<[Context; 2]> {
            let mut both = [earlier, later].map(|call| self.0.rebuild(call));
            both.iter_mut().for_each(|context| drop(context.messages.remove(1)));
            Some(both)
        }
    }
    let session = session("s", vec![vec![call(1000, 0)], vec![call(1000, 0)]]);
    let losses = Vec::from_iter(Loss::in_session(&session));
    for (second, rebuilt) in [(grown(), 0), (context("Be brief.", &["one", "2"]), 2)] {
        let whole = explain_last(&session, vec![first(), second.clone()]);
        let mut contexts = Abridging(ByTurn(vec![first(), second]), 0);
        assert_eq!(explain_all(&losses, &mut contexts, &prices(), &Options::default()), [whole]);
        assert_eq!(contexts.1, rebuilt);
    }
}
