//! Saying in one line what a session was about, by the same rules for every agent.

use super::markup::Element;
use super::{History, Session, Text, Trigger, Turn};

const TITLE_CHARS: usize = 140;
const SUMMARY_CHARS: usize = 240;

/// How a provider's refusal opens. An agent that asks a model for a title can record one as that.
const ERRORS: &[&str] = &[
    "API Error:",
    "API Error (",
    "[API Error",
    "Invalid API key ·",
    "Invalid API key.",
    "Not logged in ·",
    "Please run /login",
    "OAuth token has expired",
    "OAuth token revoked",
    "Credit balance is too low",
    "Claude AI usage limit reached",
    "Claude usage limit reached",
    "5-hour limit reached",
    "Session limit reached",
    "Weekly limit reached",
    "You've hit your ",
    "You're out of extra usage",
];

/// Refusals that a longer title could open with, and what agents write for want of a title.
const NON_TITLES: &[&str] = &[
    "invalid api key",
    "prompt is too long",
    "request timed out",
    "no response requested",
    "no prompt",
    "(no content)",
];

/// How the line opens that an agent writes above a plan that a person has accepted.
const PLAN_PREAMBLES: &[&str] = &[
    "implement the following plan",
    "please implement this plan",
    "a previous agent produced the plan below",
];

/// How texts open that an agent writes whole in a person's name.
const BOILERPLATE: &[&str] = &[
    "This session is being continued from a previous conversation",
    "Caveat: The messages below were generated",
    "# AGENTS.md instructions",
    "# Context from my IDE setup",
    "[Request interrupted by user",
];

/// Words that greet or agree, and name no subject.
const SMALL_TALK: &[&str] = &[
    "ahead", "and", "continue", "go", "hello", "hey", "hi", "n", "no", "ok", "okay", "on",
    "please", "proceed", "resume", "sure", "thanks", "there", "y", "yep", "yes",
];

/// The recorded title if it is one, or else the subject of the first prompt that has one.
pub(super) fn title(session: &Session) -> Option<String> {
    if let Some(recorded) = session.title.as_deref().filter(|title| is_title(title)) {
        // Some agents record the first prompt as the title.
        match subject(recorded) {
            Some(subject) if subject == recorded.trim() => return Some(recorded.to_owned()),
            Some(subject) => return Some(Text::from(subject).headline(TITLE_CHARS)),
            None => {}
        }
    }
    let inherited = session.turns.iter().filter(|turn| turn.history == History::Inherited);
    let notified = session.own_turns().filter(|turn| turn.trigger == Trigger::Notification);
    let mut turns = session.own_turns().chain(inherited).filter(is_typed).chain(notified);
    let best = turns.find_map(|turn| Some((turn, about(turn, TITLE_CHARS)?)));
    let Some((turn, title)) = best else {
        return Some(session.own_turns().find(is_typed)?.prompt.headline(TITLE_CHARS));
    };
    // A command with no argument, such as `/review`, is about the work on its branch.
    let is_bare_command = turn.trigger == Trigger::Command && !title.contains(' ');
    match turn.branch.as_deref() {
        Some("main" | "master") | None => Some(title),
        Some(branch) if is_bare_command => Some(format!("{title} on {branch}")),
        Some(_) => Some(title),
    }
}

/// The recorded summary if it is one, or else the start of the latest prompt.
pub(super) fn summary(session: &Session) -> Option<String> {
    if let Some(recorded) = session.summary.as_ref().filter(|summary| is_title(summary)) {
        return Some(recorded.clone());
    }
    let latest = session.own_turns().rfind(is_typed)?;
    about(latest, SUMMARY_CHARS).or_else(|| Some(latest.prompt.headline(SUMMARY_CHARS)))
}

/// Whether what an agent recorded as a title is one, and not an error or a placeholder.
pub(crate) fn is_title(recorded: &str) -> bool {
    let recorded = recorded.trim().trim_end_matches('.');
    !recorded.is_empty()
        && !ERRORS.iter().any(|error| recorded.starts_with(error))
        && !NON_TITLES.iter().any(|other| recorded.eq_ignore_ascii_case(other))
}

/// Whether a session can take its title from `turn`.
#[cfg(feature = "codex")]
pub(crate) fn can_title(turn: &Turn) -> bool {
    is_typed(&turn) && about(turn, TITLE_CHARS).is_some()
}

fn is_typed(turn: &&Turn) -> bool {
    matches!(turn.trigger, Trigger::Prompt | Trigger::Command)
}

/// What a turn's prompt is about, unless it says nothing. Only the start of the prompt is looked
/// at, which every depth keeps.
fn about(turn: &Turn, chars: usize) -> Option<String> {
    let subject = subject(turn.prompt.preview()).filter(|subject| !is_small_talk(subject))?;
    let words = subject.split_whitespace().take(chars);
    let words: Vec<String> = words.map(|word| short_link(word).unwrap_or(word.into())).collect();
    Some(Text::from(words.join(" ")).headline(chars))
}

/// `text` without what an agent or an editor put before and around it.
fn subject(text: &str) -> Option<&str> {
    let text = without_markup(text)?;
    if BOILERPLATE.iter().any(|opening| text.starts_with(opening)) {
        return None;
    }
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    if PLAN_PREAMBLES.iter().any(|preamble| strip_opening(first, preamble).is_some()) {
        let after_colon = first.split_once(": ").map(|(_, plan)| plan);
        return after_colon.into_iter().chain(rest.lines()).find_map(plan_name).or(Some(text));
    }
    Some(heading(text).unwrap_or(text)).filter(|text| !text.is_empty())
}

/// What follows the elements and the marks of images that `text` opens with, or else what is within
/// the last element.
fn without_markup(mut text: &str) -> Option<&str> {
    loop {
        text = text.trim();
        if let Some(rest) = after_image_mark(text) {
            text = rest;
            continue;
        }
        let Some(element) = Element::opening(text) else { return Some(text) };
        // An agent's tags have names of several words. Others can be code that a person asks about.
        let is_agents = element.name.contains(['-', '_']);
        text = match element.rest {
            Some(rest) if rest.trim().is_empty() && is_context(element.name) => return None,
            Some(rest) if rest.trim().is_empty() => element.inner,
            Some(rest) if is_agents || element.name == "image" => rest,
            None if is_context(element.name) => return None,
            None if is_agents || element.name == "task" => element.inner,
            _ => return Some(text),
        };
    }
}

/// Whether an element of this name holds surroundings or standing orders, and no request.
fn is_context(name: &str) -> bool {
    let endings = ["context", "reminder", "instructions", "details", "caveat", "hook"];
    name.starts_with("ide_")
        || name.contains(['-', '_']) && endings.iter().any(|ending| name.ends_with(ending))
}

fn after_image_mark(text: &str) -> Option<&str> {
    let (detail, rest) = strip_opening(text, "[image")?.split_once(']')?;
    (detail.is_empty() || detail.starts_with([' ', ':'])).then_some(rest)
}

/// The text after the marks of a Markdown heading.
fn heading(text: &str) -> Option<&str> {
    text.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')
}

/// The name that this line of a plan gives it, unless it only says that it is a plan.
fn plan_name(line: &str) -> Option<&str> {
    let line = heading(line.trim()).unwrap_or(line).trim();
    let labels = ["plan", "implementation plan", "context", "summary", "overview", "goal"];
    let after_label = labels.iter().find_map(|label| match strip_opening(line, label)? {
        "" => Some(""),
        rest => rest.trim_start().strip_prefix([':', '-', '–', '—']),
    });
    Some(after_label.unwrap_or(line).trim()).filter(|name| name.contains(char::is_alphanumeric))
}

fn strip_opening<'a>(text: &'a str, opening: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(opening.len())?;
    start.eq_ignore_ascii_case(opening).then_some(rest)
}

fn is_small_talk(text: &str) -> bool {
    let mut words = text.split(|letter: char| !letter.is_alphanumeric());
    words.all(|word| {
        word.bytes().all(|byte| byte.is_ascii_digit())
            || SMALL_TALK.iter().any(|small| word.eq_ignore_ascii_case(small))
    })
}

/// `shop#12` for a link to an issue or a pull request on GitHub, which would fill a line.
fn short_link(word: &str) -> Option<String> {
    let mut parts = word.strip_prefix("https://github.com/")?.split(['/', '#', '?']).skip(1);
    let (repository, sort, number) = (parts.next()?, parts.next()?, parts.next()?);
    let is_numbered = number.starts_with(|first: char| first.is_ascii_digit());
    (matches!(sort, "issues" | "pull") && is_numbered).then(|| format!("{repository}#{number}"))
}

#[cfg(test)]
mod tests {
    use super::super::{Agent, Depth, Facts};
    use super::*;

    static AGENT: Agent = Agent::new("any", "Any", Facts::of(&[]), Facts::of(&[]));

    fn session(recorded: Option<&str>, prompts: &[&str]) -> Session {
        let turn = |prompt: &&str| Turn { prompt: Text::from(*prompt), ..Turn::default() };
        let (title, turns) = (recorded.map(String::from), prompts.iter().map(turn).collect());
        Session { title, turns, ..Session::new(&AGENT, "s") }
    }

    #[test]
    fn a_title_leaves_out_what_is_not_the_subject() {
        for (prompt, expected) in [
            ("Implement the following plan:\n\n# Plan: Add tax\n\nSteps", "Add tax"),
            ("PLEASE IMPLEMENT THIS PLAN:\n# Plan\n## Context\nTax is missing", "Tax is missing"),
            ("Implement the following plan: # Planets", "Planets"),
            ("<editor_state>a.rs</editor_state>\n<task>Add tax</task>", "Add tax"),
            ("[Image #1] [image] Add tax", "Add tax"),
            ("## Add tax\nnow", "Add tax now"),
            ("https://github.com/o/shop/issues/7#c-1 fix it", "shop#7 fix it"),
            ("<b>Total</b> is not bold", "<b>Total</b> is not bold"),
            ("<div> is not closed", "<div> is not closed"),
            ("#7 is back", "#7 is back"),
            ("API Error: 500, why?", "API Error: 500, why?"),
            ("税を追加", "税を追加"),
            ("Hi there!", "next"),
            ("1", "next"),
            ("<turn_context>Linux</turn_context>", "next"),
            ("This session is being continued from a previous conversation.", "next"),
        ] {
            assert_eq!(title(&session(None, &[prompt, "next"])).unwrap(), expected);
        }
        assert_eq!(title(&session(None, &["hi", "ok"])).unwrap(), "hi");
    }

    #[test]
    fn a_recorded_title_stands_unless_it_is_an_error_or_a_preamble() {
        for (recorded, expected) in [
            ("API Error handling", "API Error handling"),
            ("Invalid API key is not reported", "Invalid API key is not reported"),
            ("API Error: 529 overloaded", "typed"),
            ("Prompt is too long", "typed"),
            (" ", "typed"),
            ("Implement the following plan:\n# Add tax", "Add tax"),
        ] {
            assert_eq!(title(&session(Some(recorded), &["typed"])).unwrap(), expected);
        }
    }

    #[test]
    fn a_bare_command_names_its_branch() {
        let mut session = session(None, &["/review"]);
        (session.turns[0].trigger, session.turns[0].branch) =
            (Trigger::Command, Some("tax".into()));
        assert_eq!(title(&session).unwrap(), "/review on tax");
    }

    #[test]
    fn every_depth_gives_one_title() {
        let prompt = format!("<ide_selection>{}</ide_selection> Add tax", "x".repeat(2000));
        let titles = [Depth::Totals, Depth::Full].map(|depth| {
            let mut session = session(None, &["", "next"]);
            session.turns[0].prompt = depth.keep(None, &prompt);
            title(&session)
        });
        assert_eq!(titles[0], titles[1]);
    }
}
