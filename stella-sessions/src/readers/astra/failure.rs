//! What the words of a tool's result say of a failure.

pub(super) const SAFETY_GUARD: &str = "safety_guard";
pub(super) const PERMISSION_DENIED: &str = "permission_denied";
pub(super) const TOOL_ERROR: &str = "tool_error";

/// Astra's categories of failure, each with the words that put an error in it. The first wins.
const CATEGORIES: [(&str, &[&str]); 4] = [
    (SAFETY_GUARD, &["safety guard", "shell_obfuscation"]),
    (
        PERMISSION_DENIED,
        &[
            "dangerous command",
            "dangerous pattern",
            "permission denied",
            "denied by rule",
            "blocked by default",
        ],
    ),
    (TOOL_ERROR, &["error:", "failed:"]),
    (TOOL_ERROR, &BAD_ARGUMENTS),
];

const BAD_ARGUMENTS: [&str; 7] = [
    "invalid input:",
    "invalid argument",
    "missing field",
    "missing required",
    "is required",
    "unknown action",
    "unknown tool",
];

/// The category of `error`, which is in lower case.
pub(super) fn category(error: &str) -> &'static str {
    let row = CATEGORIES.iter().find(|(_, words)| words.iter().any(|word| error.contains(word)));
    row.map_or("unknown", |(category, _)| category)
}

/// Whether `error`, which is in lower case, blames the call's arguments.
pub(super) fn blames_arguments(error: &str) -> bool {
    BAD_ARGUMENTS.iter().any(|word| error.contains(word)) && !error.contains("approval")
}

/// Whether `result` is Astra's message that a person refused the call.
pub(super) fn is_persons_refusal(result: &str) -> bool {
    let start = result[..result.floor_char_boundary(40)].to_ascii_lowercase();
    let start = start.trim_start_matches("error:").trim_start().trim_start_matches("the ");
    ["user rejected", "user denied"].iter().any(|words| start.starts_with(words))
}

/// Whether `preview`, the start of a result, reports an error.
pub(super) fn reports_error(preview: &str) -> bool {
    preview.contains("⚠ ") && preview.contains("returned an error") || is_error_object(preview)
}

/// Whether `preview`, which may be cut short, starts a JSON object that reports an error.
fn is_error_object(preview: &str) -> bool {
    let Some(members) = preview.trim_start().strip_prefix('{') else { return false };
    let start: String = preview.trim_start().chars().take(400).collect();
    let mut statuses = start.split("\"status\"").skip(1);
    members.trim_start().starts_with("\"error\"")
        || statuses.any(|after| {
            let value = after.trim_start().strip_prefix(':').unwrap_or_default().trim_start();
            value.starts_with("\"failed\"") || value.starts_with("\"error\"")
        })
}
