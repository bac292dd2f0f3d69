//! Finding the line of a tool's output that says what went wrong.

use stella_sessions::model::Text;

/// The most characters of recorded text that a finding quotes.
const QUOTE_CHARS: usize = 240;

/// What announces an error, in lower case.
const LABELS: &[&str] = &[
    "error: ",
    "error[",
    "error ts",
    "err! ",
    "exception: ",
    "fatal: ",
    "panic: ",
    "panicked at",
    "conflict (",
    "[rejected]",
    ": no such file",
    "command not found",
    ": permission denied",
    "× ",
    "❌",
];
/// What an error's sentence often holds, in lower case.
const WORDS: &[&str] = &[
    "error",
    "fail",
    "not found",
    "no such",
    "cannot",
    "can't",
    "could not",
    "couldn't",
    "unable",
    "denied",
    "refused",
    "rejected",
    "blocked",
    "invalid",
    "unknown",
    "undefined",
    "timed out",
    "timeout",
    "does not exist",
    "not recognized",
];
/// How the lines start that tell of no error, whatever words they hold. In lower case.
const HARMLESS: &[&str] = &[
    "(pass)", "✓", "✔", "ok ", "pass ", "--- pass", "--- skip", "=== ", "warning", "warn ",
    "npm warn", "hint:", "$ ", "> ", "+ ", "//", "#",
];
/// What a line holds that only sums up errors which other lines state. In lower case.
const SUMMARIES: &[&str] =
    &["[build failed]", "[setup failed]", "exited with code", "error: found "];
/// How test runners and compilers start the line that names a failure.
const FAILED: &[&str] = &[
    "--- FAIL",
    "FAIL ",
    "FAIL: ",
    "FAILED ",
    "(fail) ",
    "not ok ",
    "test result: FAILED",
    "BUILD FAILED",
    "[INFO] BUILD FAILURE",
    "Failed! ",
    "error[E",
    "error: could not compile",
];

/// One line of output, without colour codes.
struct Line {
    text: String,
    is_indented: bool,
}

/// The lines of `text` that hold something, less what agents say of the exit status.
fn lines(text: &Text) -> impl Iterator<Item = Line> {
    text.as_str().split(['\n', '\r']).filter_map(|raw| {
        let mut line = raw.replace('\t', " ");
        if line.contains('\x1b') {
            line = strip_ansi_escapes::strip_str(line);
        }
        let text = line.trim();
        let is_status = text.len() < 20 && is_exit_status(text);
        let is_indented = line.starts_with(' ');
        (!text.is_empty() && !is_status).then(|| Line { text: text.to_owned(), is_indented })
    })
}

/// Whether `line` is only `Exit code 1`, `[exit code: 1]` or the like.
fn is_exit_status(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    let code = lower.trim_matches(['[', ']']).strip_prefix("exit code");
    code.is_some_and(|code| code.trim_matches([':', ' ']).parse::<i64>().is_ok())
}

/// Whether a command printed nothing.
pub(super) fn is_blank(text: &Text) -> bool {
    lines(text).next().is_none()
}

/// The start of `text` on one line, without colour codes.
pub(super) fn opening(text: &Text) -> Option<String> {
    let all = Vec::from_iter(lines(text).take(QUOTE_CHARS).map(|line| line.text)).join(" ");
    (!all.is_empty()).then(|| Text::from(all).headline(QUOTE_CHARS))
}

/// The line of a command's `output` that states its error, or else its last line.
pub(super) fn command_error(output: &Text) -> Option<String> {
    let lines: Vec<_> = lines(output).collect();
    let last = if output.is_whole() { lines.len().checked_sub(1)? } else { 0 };
    quote(&lines, clearest(&lines).unwrap_or(last))
}

/// The line of a command's `output` that states its error, if any does.
pub(super) fn stated_error(output: &Text) -> Option<String> {
    let lines: Vec<_> = lines(output).collect();
    quote(&lines, clearest(&lines)?)
}

/// The line of another tool's `output` that states its error. Such a tool says so first, and may
/// then repeat its input.
pub(super) fn tool_error(output: &Text) -> Option<String> {
    let lines: Vec<_> = lines(output).collect();
    let says_it_first = clarity(lines.first()?) > 0 && lines[0].text.split(' ').count() > 2;
    quote(&lines, if says_it_first { 0 } else { clearest(&lines).unwrap_or(0) })
}

/// What an agent says has failed, and why. A long `reason` is a heading and a program's output, as
/// in `Stop hook failed: …`, and gives the line of that output which states the error.
pub(super) fn agent_error(reason: &Text) -> (String, Option<String>) {
    match reason.as_str().split_once(": ") {
        Some((heading, output))
            if heading.len() < 60 && output.len() > QUOTE_CHARS && output.contains('\n') =>
        {
            (opening(&heading.into()).unwrap_or_default(), command_error(&output.into()))
        }
        _ => (String::new(), opening(reason)),
    }
}

/// The line in which a test runner or a compiler reports a failure, if there is one.
pub(super) fn reported_failure(output: &Text) -> Option<String> {
    let lines: Vec<_> = lines(output).collect();
    let named =
        lines.iter().any(|line| names_failure(&line.text)).then(|| clearest(&lines)).flatten();
    quote(&lines, named.or_else(|| lines.iter().position(|line| counts_failures(&line.text)))?)
}

fn names_failure(line: &str) -> bool {
    FAILED.iter().any(|start| line.starts_with(start))
        || line.contains("): error TS")
        || line.starts_with("test ") && line.ends_with("... FAILED")
}

/// Whether `line` is a summary such as `2 failed, 7 passed` or `Failures: 2`.
fn counts_failures(line: &str) -> bool {
    let lower = line.to_lowercase();
    let words = lower.split(|c: char| c.is_whitespace() || ",;|=()".contains(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let is_count = |word: &str| word.parse::<u32>().is_ok_and(|count| count > 0);
    let is_summary = words.len() == 2
        || ["passed", "passing", "total", "examples", "example", "tests", "tests:", "test", "in"]
            .iter()
            .any(|word| words.contains(word));
    let counts = |(at, pair): (usize, &[&str])| {
        let follows_label = at > 0 && matches!(words[at - 1], "passed:" | "pass" | "attempt");
        is_count(pair[0])
            && !follows_label
            && matches!(pair[1], "failed" | "failing" | "fail" | "failure" | "failures")
            || matches!(pair[0], "failures:" | "failed:") && is_count(pair[1])
    };
    line == "FAIL" || is_summary && !is_harmless(&lower) && words.windows(2).enumerate().any(counts)
}

fn is_harmless(lower: &str) -> bool {
    HARMLESS.iter().any(|start| lower.starts_with(start))
}

/// The first of the lines that most clearly state an error.
fn clearest(lines: &[Line]) -> Option<usize> {
    let ranked = lines.iter().map(clarity).enumerate().filter(|(_, clarity)| *clarity > 0);
    ranked.min_by_key(|(_, clarity)| std::cmp::Reverse(*clarity)).map(|(place, _)| place)
}

/// How clearly `line` states an error; 0 if not at all. An indented line is often quoted source.
fn clarity(line: &Line) -> u8 {
    let lower = line.text.to_lowercase();
    let first_word = lower.split(' ').next().unwrap_or_default();
    let is_listing = first_word.starts_with(|c: char| c.is_ascii_digit());
    let counts_none = ["0 fail", "0 error"]
        .iter()
        .any(|none| lower.starts_with(none) || lower.contains(&format!(" {none}")));
    if SUMMARIES.iter().any(|summary| lower.contains(summary)) {
        2
    } else if names_failure(&line.text) {
        5
    } else if is_harmless(&lower) || counts_none || lower.contains(" warning") {
        0
    } else if !is_listing && LABELS.iter().any(|label| lower.contains(label)) {
        if line.is_indented { 3 } else { 4 }
    } else if is_source_position(first_word) {
        3
    } else if WORDS.iter().any(|word| lower.contains(word)) {
        if line.is_indented || is_listing { 1 } else { 2 }
    } else {
        0
    }
}

/// Whether `word` is `path:line:column:`, as compilers and linters start a complaint.
fn is_source_position(word: &str) -> bool {
    let numbers = word.trim_end_matches(':').rsplit(':').take_while(|n| n.parse::<u32>().is_ok());
    numbers.count() == 2 && !word.starts_with(|c: char| c.is_ascii_digit())
}

/// The line at `place`, with what follows a closing colon or an open bracket. A long one is cut around its error.
fn quote(lines: &[Line], place: usize) -> Option<String> {
    let mut text = lines.get(place)?.text.clone();
    let goes_on = if text.ends_with(['[', '{']) { 20 } else { usize::from(text.ends_with(':')) };
    for next in lines[place + 1..].iter().take(goes_on) {
        text.extend([" ", &next.text]);
    }
    let lower = text.to_ascii_lowercase();
    let first = |marks: &[&str]| marks.iter().filter_map(|mark| lower.find(mark)).min();
    let at = first(LABELS).or_else(|| first(WORDS)).unwrap_or(0);
    if text.len() > QUOTE_CHARS && at > QUOTE_CHARS / 2 {
        text = format!("…{}", &text[text.floor_char_boundary(at - QUOTE_CHARS / 6)..]);
    }
    Some(Text::from(text).headline(QUOTE_CHARS))
}
